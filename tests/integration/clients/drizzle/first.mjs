// The schema before it is altered.
import { integer, numeric, pgTable, serial, text, varchar } from "drizzle-orm/pg-core";

export const author = pgTable("author", {
  id: serial().primaryKey(),
  name: varchar({ length: 40 }).notNull().unique(),
});

export const book = pgTable("book", {
  id: serial().primaryKey(),
  author_id: integer().notNull().references(() => author.id),
  title: varchar({ length: 20 }).notNull(),
  price: numeric({ precision: 10, scale: 2 }).notNull(),
  pages: integer(),
});

export const draft = pgTable("draft", { body: text() });
