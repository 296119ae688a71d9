// Adds a book with postgres.js, and prints what it reads as JSON.
import postgres from "postgres";

const sql = postgres(process.env.DATABASE_URL);
const [added] = await sql.begin((transaction) => transaction`
  INSERT INTO book ${sql({ author_id: 2, title: "Weirs", price: "3.50" })} RETURNING id`);
const books = await sql`SELECT name, title, price, pages FROM book
  JOIN author ON author.id = author_id WHERE book.id = ANY(${[1, 2]}) ORDER BY title`.values();
const pages = [];
for await (const rows of sql`SELECT id FROM book ORDER BY id`.cursor(2)) {
  pages.push(rows.map((row) => row.id));
}
// Arrays are decoded only if the query for their types at connect was answered.
const [{ titles }] = await sql`SELECT array_agg(title ORDER BY id) AS titles FROM book`;
const refused = await sql`SELECT * FROM secret`.catch((error) => error.code);
console.log(JSON.stringify({ added: added.id, books, pages, titles, refused }));
await sql.end();
