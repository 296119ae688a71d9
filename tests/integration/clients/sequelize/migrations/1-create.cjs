exports.up = async (schema, { DECIMAL, INTEGER, STRING }) => {
  const id = { type: INTEGER, primaryKey: true, autoIncrement: true };
  await schema.createTable("author", {
    id, name: { type: STRING(40), allowNull: false, unique: true },
  });
  await schema.createTable("book", {
    id,
    author_id: {
      type: INTEGER, allowNull: false, references: { model: "author" }, onDelete: "CASCADE",
    },
    title: { type: STRING(20), allowNull: false, comment: "As printed" },
    cost: { type: DECIMAL(10, 2), allowNull: false },
    draft: STRING,
  });
  await schema.createTable("note", { id });
};
