// Describes the library as JSON. With the argument "write" it fills it first.
import { DataTypes, Sequelize } from "sequelize";

const { DECIMAL, INTEGER, STRING } = DataTypes;
const sequelize = new Sequelize(process.env.DATABASE_URL, {
  logging: false, define: { freezeTableName: true, timestamps: false },
});
const Author = sequelize.define("author", { name: STRING });
const Book = sequelize.define("book", { title: STRING, price: DECIMAL, pages: INTEGER });
Author.hasMany(Book, { foreignKey: "author_id" });
Book.belongsTo(Author, { foreignKey: "author_id" });

if (process.argv[2] === "write") {
  await sequelize.transaction(async (transaction) => {
    const create = (name, title, price) =>
      Author.create({ name, books: [{ title, price, pages: 0 }] }, { include: Book, transaction });
    const zoe = await create("Zoë O'Neil", "Dikes 😀", "12.25");
    await create("Bo", "Tides", "0.10");
    await create("Gone", "Lost", 1);
    await zoe.books[0].update({ pages: 320 }, { transaction });
  });
  await Author.destroy({ where: { name: "Gone" } });
}

const catalog = sequelize.getQueryInterface();
const keys = await catalog.getForeignKeyReferencesForTable("book");
const books = await Book.findAll({ include: Author, order: ["title"] });
console.log(JSON.stringify({
  tables: await catalog.showAllTables(),
  columns: Object.keys(await catalog.describeTable("book")),
  references: keys.map((key) => [key.columnName, key.referencedTableName]),
  indexes: (await catalog.showIndex("book")).map((index) => index.name),
  books: books.map((book) => [book.author.name, book.title, book.price, book.pages]),
}));
await sequelize.close();
