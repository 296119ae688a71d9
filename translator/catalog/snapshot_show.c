/* Statements that another query answers: MySQL's SHOW and DESCRIBE, and two of pgcli's. */
#include "translator/catalog/snapshot.h"

#include "policy/catalogs.h"

/* The client's WHERE goes from MySQL's quoting to PostgreSQL's. */
static void put_condition(struct buf *sql, const struct tokens *tokens, size_t at,
                          struct arena *arena)
{
    for (; at < tokens->count; at++) {
        enum token_kind kind = tokens->items[at].kind;
        const char *value = token_value(tokens, at, arena);

        buf_putc(sql, ' ');
        if (kind == TOKEN_STRING || kind == TOKEN_QUOTED_NAME)
            buf_put_quoted(sql, value, kind == TOKEN_STRING ? '\'' : '"');
        else
            buf_puts(sql, value);
    }
}

/* Returns the test that LIKE stands for. */
static const char *put_listing(struct buf *sql, const struct catalog_show *show, const char *schema,
                               struct arena *arena)
{
    const char *heading = syntax_quote(arena, arena_printf(arena, "Tables_in_%s", schema), '"');

    switch (show->what) {
    case SHOW_SCHEMAS:
        buf_puts(sql, "schema_name AS \"Database\" FROM information_schema.schemata WHERE true");
        return "schema_name LIKE";
    case SHOW_TABLES:
        buf_printf(sql, "table_name AS %s%s FROM information_schema.tables", heading,
                   show->full ? ", table_type AS \"Table_type\"" : "");
        break;
    case SHOW_COLUMNS:
        buf_printf(sql,
                   "column_name AS \"Field\", column_type AS \"Type\", is_nullable AS \"Null\","
                   " column_key AS \"Key\", column_default AS \"Default\", extra AS \"Extra\"%s"
                   " FROM information_schema.columns",
                   show->full ? ", column_comment AS \"Comment\"" : "");
        break;
    case SHOW_INDEXES:
        buf_puts(sql, "table_name AS \"Table\", non_unique AS \"Non_unique\","
                      " index_name AS \"Key_name\", seq_in_index AS \"Seq_in_index\","
                      " column_name AS \"Column_name\" FROM information_schema.statistics");
        break;
    }
    buf_printf(sql, " WHERE table_schema = %s", syntax_quote(arena, schema, '\''));
    if (!show->of.name)
        return "table_name LIKE";
    buf_printf(sql, " AND table_name = %s", syntax_quote(arena, show->of.name, '\''));
    return "column_name ILIKE";
}

const char *snapshot_show_query(const struct catalog_show *show, const struct tokens *tokens,
                                const char *default_schema, struct arena *arena)
{
    struct buf sql = {0};
    const char *test;

    buf_puts(&sql, "SELECT ");
    test = put_listing(&sql, show, show->of.schema ? show->of.schema : default_schema, arena);
    if (show->pattern)
        buf_printf(&sql, " AND %s %s", test, syntax_quote(arena, show->pattern, '\''));
    if (show->where) {
        buf_puts(&sql, " AND (");
        put_condition(&sql, tokens, show->where, arena);
        buf_putc(&sql, ')');
    }
    return syntax_keep(arena, &sql);
}

/* pgcli gives up all completion if one of its queries fails. Each is known by a column's alias. */
const char *snapshot_tool_query(const struct tokens *tokens)
{
    for (size_t at = 0; at < tokens->count; at++) {
        if (token_is(tokens, at, "parentcolumn"))
            return "SELECT target_schema AS parentschema, target_table AS parenttable,"
                   " target_column AS parentcolumn, table_schema AS childschema,"
                   " table_name AS childtable, column_name AS childcolumn"
                   " FROM levee_catalog.foreign_keys";
        if (token_is(tokens, at, "is_set_returning")) /* no function is offered for completion */
            return "SELECT amname AS func_name FROM pg_am WHERE false";
    }
    return NULL;
}
