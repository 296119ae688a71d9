exports.up = (knex) => knex.schema
  .createTable("author", (table) => {
    table.increments();
    table.string("name", 40).notNullable().unique();
  })
  .createTable("book", (table) => {
    table.increments();
    table.integer("author_id").notNullable().references("author.id").onDelete("CASCADE");
    table.string("title", 20).notNullable().comment("As printed");
    table.decimal("cost", 10, 2).notNullable();
    table.enu("state", ["draft", "done"]);
  });

exports.down = (knex) => knex.schema.dropTable("book").dropTable("author");
