// Queries, parameters and transactions through node-postgres. Prints what it reads as JSON.
import pg from "pg";
import Cursor from "pg-cursor";

const client = new pg.Client(process.argv[2]);
await client.connect();
const seen = {};
const select = "SELECT id, name, price, photo FROM item WHERE id = $1 LIMIT $2";
seen.row = (await client.query(select, [1, 5])).rows[0];
seen.named = (await client.query({ name: "select", text: select, values: [2, 1] })).rows[0].name;

const insert = "INSERT INTO item (id, name) VALUES ($1, $2)";
for (const [id, end] of [[10, "COMMIT"], [11, "ROLLBACK"]]) {
  await client.query("BEGIN");
  seen.inserted = (await client.query(insert, [id, "it's"])).rowCount;
  await client.query(end);
}

const cursor = client.query(new Cursor("SELECT id FROM item ORDER BY id"));
seen.pages = [];
for (let rows; (rows = await cursor.read(2)).length; ) seen.pages.push(rows.map((row) => +row.id));
await cursor.close();

seen.refused = await client.query("SELECT * FROM secret").catch((error) => error.code);
await client.end();
console.log(JSON.stringify(seen));
