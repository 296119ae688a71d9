import { relations } from "drizzle-orm";
import { index, integer, numeric, pgTable, serial, varchar } from "drizzle-orm/pg-core";

export const author = pgTable("author", {
  id: serial().primaryKey(),
  name: varchar({ length: 40 }).notNull().unique(),
});

export const book = pgTable("book", {
  id: serial().primaryKey(),
  author_id: integer().notNull().references(() => author.id, { onDelete: "cascade" }),
  title: varchar({ length: 200 }).notNull(),
  price: numeric({ precision: 10, scale: 2 }).notNull(),
  pages: integer().notNull().default(0),
}, (table) => [index("book_title").on(table.title)]);

export const bookRelations = relations(book, ({ one }) => ({
  author: one(author, { fields: [book.author_id], references: [author.id] }),
}));
