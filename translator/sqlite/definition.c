/* What SQLite tells of a column only in its table's CREATE statement, or through its C interface.
 */
#include "policy/lexer.h"
#include "translator/sqlite/sqlite.h"

#include <string.h>
#include <strings.h>

/* The columns are the first items of the first bracket, in their order. */
static void find_generations(const struct tokens *tokens, struct schema_table *table,
                             struct arena *arena)
{
    size_t open = 0, column = 0;

    while (open < tokens->count && !token_is(tokens, open, "("))
        open++;
    for (size_t at = open + 1; open < tokens->count && at < tokens->items[open].partner;
         at = token_next(tokens, at)) {
        column += token_is(tokens, at, ",");
        if (column >= table->column_count || !token_is(tokens, at, "AS"))
            continue;
        struct span span = token_span(tokens, at + 1, token_next(tokens, at + 1));

        table->columns[column].generation =
            arena_copy(arena, tokens->text + span.start, span.length);
    }
}

bool sqlite_read_definition(struct host *host, struct schema_table *table, struct arena *arena,
                            struct host_error *error)
{
    sqlite3 *database = ((struct sqlite_host *)host)->database;
    bool has_generated = false;
    struct lex_error unreadable;
    struct host_rows rows = {0};
    struct tokens tokens;

    for (size_t i = 0; i < table->column_count; i++) {
        struct schema_column *column = &table->columns[i];
        const char *collation = NULL;

        has_generated |= column->generated;
        sqlite3_table_column_metadata(database, table->name.schema, table->name.name, column->name,
                                      NULL, &collation, NULL, NULL, NULL);
        if (collation && strcasecmp(collation, "BINARY") != 0)
            column->collation = arena_quote(arena, collation, '"');
    }
    if (has_generated &&
        !sqlite_query(host,
                      "SELECT sql FROM " SQLITE_OBJECTS
                      " WHERE type = 'table' AND schema = $1 AND name = $2 COLLATE NOCASE",
                      (const char *[]){table->name.schema, table->name.name, NULL}, arena, &rows,
                      error))
        return false;
    if (rows.count &&
        lex(DIALECT_SQLITE, rows.cells[0], strlen(rows.cells[0]), arena, &tokens, &unreadable))
        find_generations(&tokens, table, arena);
    return true;
}
