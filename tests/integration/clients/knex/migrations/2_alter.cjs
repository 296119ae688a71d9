exports.up = (knex) => knex.schema.alterTable("book", (table) => {
  table.integer("pages").notNullable().defaultTo(0);
  table.string("title", 200).notNullable().alter();
  table.renameColumn("cost", "price");
  table.dropColumn("state");
  table.index("title", "book_title");
});

exports.down = (knex) => knex.schema.alterTable("book", (table) => {
  table.dropIndex("title", "book_title");
  table.enu("state", ["draft", "done"]);
  table.renameColumn("price", "cost");
  table.dropColumn("pages");
});
