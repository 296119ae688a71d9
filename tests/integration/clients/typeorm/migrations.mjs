import { Table, TableColumn, TableIndex } from "typeorm";

const id = { name: "id", type: "int", isPrimary: true, isGenerated: true,
             generationStrategy: "increment" };

// TypeORM orders migrations by the time that ends their names.
export class Create1700000000001 {
  async up(runner) {
    await runner.createTable(new Table({
      name: "author", columns: [id, { name: "name", type: "varchar", length: "40", isUnique: true }],
    }));
    await runner.createTable(new Table({
      name: "book",
      columns: [id, { name: "author_id", type: "int" },
                { name: "title", type: "varchar", length: "20", comment: "As printed" },
                { name: "cost", type: "numeric", precision: 10, scale: 2 },
                { name: "state", type: "enum", enum: ["draft", "done"] }],
      foreignKeys: [{ columnNames: ["author_id"], referencedTableName: "author",
                      referencedColumnNames: ["id"], onDelete: "CASCADE" }],
    }));
  }
}

export class Alter1700000000002 {
  async up(runner) {
    await runner.addColumn("book", new TableColumn({ name: "pages", type: "int", default: 0 }));
    await runner.changeColumn("book", "title",
                              new TableColumn({ name: "title", type: "varchar", length: "200" }));
    await runner.renameColumn("book", "cost", "price");
    await runner.dropColumn("book", "state");
    await runner.createIndex("book", new TableIndex({ name: "book_title", columnNames: ["title"] }));
  }
}
