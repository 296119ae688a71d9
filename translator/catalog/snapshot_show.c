/* Statements that another query answers: MySQL's SHOW and DESCRIBE, and two of pgcli's. */
#include "translator/catalog/snapshot.h"

#include "base/text.h"
#include "policy/catalogs.h"

#include <openssl/sha.h>
#include <string.h>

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
    const char *heading = arena_quote(arena, arena_printf(arena, "Tables_in_%s", schema), '"');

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
    buf_printf(sql, " WHERE table_schema = %s", arena_quote(arena, schema, '\''));
    if (!show->of.name)
        return "table_name LIKE";
    buf_printf(sql, " AND table_name = %s", arena_quote(arena, show->of.name, '\''));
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
        buf_printf(&sql, " AND %s %s", test, arena_quote(arena, show->pattern, '\''));
    if (show->where) {
        buf_puts(&sql, " AND (");
        put_condition(&sql, tokens, show->where, arena);
        buf_putc(&sql, ')');
    }
    return arena_keep(arena, &sql);
}

/* pgcli gives up all completion if one of its queries fails. Each is known by the SHA-256 of all
 * its tokens, with a space after each, so that no other query gets its answer. */
static const struct {
    const char *digest, *query;
} tool_queries[] = {
    /* Its foreign keys. */
    {"ef83baf7a47a0f413310dc7e9f9f94b8d4def9d1454a0021f9e1ac953ba9cc42",
     "SELECT target_schema AS parentschema, target_table AS parenttable,"
     " target_column AS parentcolumn, table_schema AS childschema, table_name AS childtable,"
     " column_name AS childcolumn FROM levee_catalog.foreign_keys"},
    /* Its functions, of which none is offered. */
    {"12ea14fcfa9383b9b833a85c1305fc86a238e410131f35cbbad44e9a173540bb",
     "SELECT amname AS func_name FROM pg_am WHERE false"},
};

const char *snapshot_tool_query(const struct tokens *tokens, struct arena *arena)
{
    unsigned char digest[SHA256_DIGEST_LENGTH] = {0};
    char hex[2 * sizeof digest + 1];
    struct buf spaced = {0};

    for (const struct token *token = tokens->items; token->kind != TOKEN_END; token++)
        buf_printf(&spaced, "%.*s ", (int)token->length, tokens->text + token->start);
    const char *text = arena_keep(arena, &spaced);

    SHA256((const unsigned char *)text, strlen(text), digest);
    text_hex(hex, digest, sizeof digest);
    for (size_t i = 0; i < COUNT_OF(tool_queries); i++)
        if (strcmp(tool_queries[i].digest, hex) == 0)
            return tool_queries[i].query;
    return NULL;
}
