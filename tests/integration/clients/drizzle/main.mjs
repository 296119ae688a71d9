// Prints the library's books as JSON. With the argument "write" it migrates and fills it first,
// from the folder "drizzle" that drizzle-kit has generated.
import { eq } from "drizzle-orm";
import { drizzle } from "drizzle-orm/node-postgres";
import { migrate } from "drizzle-orm/node-postgres/migrator";
import * as schema from "./second.mjs";

const { author, book } = schema;
const db = drizzle(process.env.DATABASE_URL, { schema });

if (process.argv[2] === "write") {
  await migrate(db, { migrationsFolder: "drizzle" });
  await db.transaction(async (transaction) => {
    const [zoe, bo, gone] = await transaction.insert(author)
      .values([{ name: "Zoë O'Neil" }, { name: "Bo" }, { name: "Gone" }]).returning();
    await transaction.insert(book).values([
      { author_id: zoe.id, title: "Dikes 😀", price: "12.25" },
      { author_id: bo.id, title: "Tides", price: "0.10" },
      { author_id: gone.id, title: "Lost", price: "1" }]);
    await transaction.update(book).set({ pages: 320 }).where(eq(book.author_id, zoe.id));
  });
  await db.delete(author).where(eq(author.name, "Gone"));
}

const books = await db.query.book.findMany({ with: { author: true }, orderBy: book.title });
console.log(JSON.stringify(books.map((row) => [row.author.name, row.title, row.price, row.pages])));
await db.$client.end();
