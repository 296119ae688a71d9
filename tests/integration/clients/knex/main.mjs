// Describes the library as JSON. With the argument "write" it migrates and fills it first.
import connect from "knex";

const knex = connect({ client: "pg", connection: process.env.DATABASE_URL });

if (process.argv[2] === "write") {
  await knex.migrate.latest();
  await knex.migrate.down();
  await knex.migrate.latest();
  await knex.transaction(async (transaction) => {
    const [zoe, bo, gone] = await transaction("author")
      .insert([{ name: "Zoë O'Neil" }, { name: "Bo" }, { name: "Gone" }], "id");
    await transaction("book").insert([
      { author_id: zoe.id, title: "Dikes 😀", price: "12.25" },
      { author_id: bo.id, title: "Tides", price: "0.10" },
      { author_id: gone.id, title: "Lost", price: 1 }]);
    await transaction("book").where({ author_id: zoe.id }).increment("pages", 320);
  });
  await knex("author").where({ name: "Gone" }).delete();
}

// Knex lists no tables or keys. It can only ask for a table by name, and for its columns.
const tables = {};
for (const name of ["author", "book", "secret"]) {
  tables[name] = {
    exists: await knex.schema.hasTable(name),
    columns: Object.keys(await knex(name).columnInfo()).sort(),
  };
}
const books = await knex("book").join("author", "author.id", "author_id")
  .select("name", "title", "price", "pages").orderBy("title");
console.log(JSON.stringify({
  tables, title: await knex("book").columnInfo("title"), books: books.map(Object.values),
}));
await knex.destroy();
