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

/* `items` follows SELECT, and `tested` is what LIKE applies to. */
static const struct {
    const char *items, *mariadb_items, *mysql_items, *from, *tested;
} listings[] = {
    [SHOW_ENGINES] =
        {"engine AS \"Engine\", support AS \"Support\", comment AS \"Comment\","
         " transactions AS \"Transactions\", xa AS \"XA\", savepoints AS \"Savepoints\"",
         "", "", "information_schema.engines", "engine ILIKE"},
    [SHOW_CHARACTER_SETS] = {"character_set_name AS \"Charset\", description AS \"Description\","
                             " default_collate_name AS \"Default collation\", maxlen AS \"Maxlen\"",
                             "", "", "information_schema.character_sets",
                             "character_set_name ILIKE"},
    [SHOW_COLLATIONS] = {"collation_name AS \"Collation\", character_set_name AS \"Charset\","
                         " id AS \"Id\", is_default AS \"Default\", is_compiled AS \"Compiled\","
                         " sortlen AS \"Sortlen\"",
                         "", "", "information_schema.collations", "collation_name ILIKE"},
    [SHOW_SCHEMAS] = {"schema_name AS \"Database\"", "", "", "information_schema.schemata",
                      "schema_name LIKE"},
    [SHOW_TABLES] = {NULL, "", "", "information_schema.tables", "table_name LIKE"},
    [SHOW_TABLE_STATUS] =
        {"table_name AS \"Name\", engine AS \"Engine\", version AS \"Version\","
         " row_format AS \"Row_format\", table_rows AS \"Rows\", avg_row_length AS "
         "\"Avg_row_length\","
         " data_length AS \"Data_length\", max_data_length AS \"Max_data_length\","
         " index_length AS \"Index_length\", data_free AS \"Data_free\","
         " auto_increment AS \"Auto_increment\", create_time AS \"Create_time\","
         " update_time AS \"Update_time\", check_time AS \"Check_time\","
         " table_collation AS \"Collation\", checksum AS \"Checksum\","
         " create_options AS \"Create_options\", table_comment AS \"Comment\"",
         ", max_index_length AS \"Max_index_length\", temporary AS \"Temporary\"", "",
         "information_schema.tables", "table_name LIKE"},
    [SHOW_COLUMNS] = {NULL, "", "", "levee_catalog.shown_columns", "field ILIKE"},
    [SHOW_INDEXES] =
        {"table_name AS \"Table\", non_unique AS \"Non_unique\", index_name AS \"Key_name\","
         " seq_in_index AS \"Seq_in_index\", column_name AS \"Column_name\","
         " collation AS \"Collation\", cardinality AS \"Cardinality\", sub_part AS \"Sub_part\","
         " packed AS \"Packed\", nullable AS \"Null\", index_type AS \"Index_type\","
         " comment AS \"Comment\", index_comment AS \"Index_comment\"",
         ", ignored AS \"Ignored\"", ", is_visible AS \"Visible\", expression AS \"Expression\"",
         "information_schema.statistics", "column_name ILIKE"},
    [SHOW_CREATE_TABLE] = {"name AS \"Table\", create_text AS \"Create Table\"", "", "",
                           "levee_catalog.shown_tables"},
    [SHOW_CREATE_VIEW] = {"name AS \"View\", create_text AS \"Create View\","
                          " client_set AS character_set_client,"
                          " client_collation AS collation_connection",
                          "", "", "levee_catalog.shown_views"},
};

static void put_items(struct buf *sql, const struct catalog_show *show, const char *schema,
                      struct arena *arena)
{
    if (show->what == SHOW_TABLES)
        buf_printf(sql, "table_name AS %s%s",
                   arena_quote(arena, arena_printf(arena, "Tables_in_%s", schema), '"'),
                   show->full ? ", table_type AS \"Table_type\"" : "");
    else if (show->what == SHOW_COLUMNS)
        buf_printf(sql,
                   "field AS \"Field\", type AS \"Type\",%s nullable AS \"Null\","
                   " column_key AS \"Key\", shown_default AS \"Default\", extra AS \"Extra\"%s",
                   show->full ? " collation AS \"Collation\"," : "",
                   show->full ? ", privileges AS \"Privileges\", comment AS \"Comment\"" : "");
    else
        buf_puts(sql, listings[show->what].items);
}

const char *snapshot_show_query(const struct catalog_show *show, const struct tokens *tokens,
                                const struct snapshot *snapshot, struct arena *arena)
{
    const char *schema = show->of.schema ? show->of.schema : snapshot->facts.default_schema;
    struct buf sql = {0};

    buf_puts(&sql, "SELECT ");
    put_items(&sql, show, schema, arena);
    buf_printf(&sql, "%s FROM %s WHERE true",
               snapshot_is_mariadb(snapshot) ? listings[show->what].mariadb_items
                                             : listings[show->what].mysql_items,
               listings[show->what].from);
    if (show->what >= SHOW_TABLES)
        buf_printf(&sql, " AND table_schema = %s", arena_quote(arena, schema, '\''));
    if (show->of.name)
        buf_printf(&sql, " AND table_name = %s", arena_quote(arena, show->of.name, '\''));
    if (show->pattern)
        buf_printf(&sql, " AND %s %s", listings[show->what].tested,
                   arena_quote(arena, show->pattern, '\''));
    if (show->where) {
        buf_puts(&sql, " AND (");
        put_condition(&sql, tokens, show->where, arena);
        buf_putc(&sql, ')');
    }
    if (show->what == SHOW_TABLES || show->what == SHOW_TABLE_STATUS)
        buf_puts(&sql, " ORDER BY 1");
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
