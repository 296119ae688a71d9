// Describes the library as JSON. With the argument "write" it migrates and fills it first.
import { DataSource, EntitySchema } from "typeorm";
import * as migrations from "./migrations.mjs";

const id = { type: "int", primary: true, generated: true };
const Author = new EntitySchema({ name: "author", columns: { id, name: { type: "varchar" } } });
const Book = new EntitySchema({
  name: "book",
  columns: {
    id, title: { type: "varchar" }, price: { type: "numeric" }, pages: { type: "int", default: 0 },
  },
  relations: {
    author: { type: "many-to-one", target: "author", joinColumn: { name: "author_id" },
              cascade: true },
  },
});
const source = await new DataSource({
  type: "postgres", url: process.env.DATABASE_URL, entities: [Author, Book],
  migrations: Object.values(migrations),
}).initialize();

if (process.argv[2] === "write") {
  await source.runMigrations();
  const [dikes] = await source.manager.save(Book, [
    { author: { name: "Zoë O'Neil" }, title: "Dikes 😀", price: "12.25" },
    { author: { name: "Bo" }, title: "Tides", price: "0.10" },
    { author: { name: "Gone" }, title: "Lost", price: "1" }]);
  await source.manager.save(Book, { id: dikes.id, pages: 320 });
  await source.manager.delete(Author, { name: "Gone" });
}

const runner = source.createQueryRunner();
const tables = await runner.getTables(["author", "book", "secret", "migrations"]);
const book = tables.find((table) => table.name === "book");
const books = await source.manager.find(Book, {
  relations: { author: true }, order: { title: "ASC" }, take: 10,
});
console.log(JSON.stringify({
  tables: tables.map((table) => table.name),
  columns: book.columns.map((column) => column.name),
  references: book.foreignKeys.map((key) => [...key.columnNames, key.referencedTableName]),
  indexes: book.indices.map((index) => index.name),
  books: books.map((row) => [row.author.name, row.title, row.price, row.pages]),
}));
await runner.release();
await source.destroy();
