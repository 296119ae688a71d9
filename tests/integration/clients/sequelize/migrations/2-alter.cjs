exports.up = async (schema, { INTEGER, STRING }) => {
  await schema.addColumn("book", "pages", { type: INTEGER, allowNull: false, defaultValue: 0 });
  await schema.changeColumn("book", "title", { type: STRING(200), allowNull: false });
  await schema.renameColumn("book", "cost", "price");
  await schema.removeColumn("book", "draft");
  await schema.addIndex("book", ["title"]);
  await schema.dropTable("note");
};
