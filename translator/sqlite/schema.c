/* Asks SQLite what a name is, and lists its tables with their columns, indexes and keys. */
#include "translator/odbc/inference.h"
#include "translator/odbc/listing.h"
#include "translator/sqlite/sqlite.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

int64_t sqlite_table_rows(struct host *host, const char *schema, const char *name,
                          struct arena *arena)
{
    const char *quoted_schema = arena_quote(arena, schema, '"');
    const char *table = arena_printf(arena, "%s.%s", quoted_schema, arena_quote(arena, name, '"'));
    /* Statistics go stale as a table grows, and its rowids do not: the larger counts. */
    const char *queries[] = {
        arena_printf(arena,
                     "SELECT max(CAST(stat AS INTEGER)) FROM %s.sqlite_stat1 WHERE tbl = $1 "
                     "COLLATE NOCASE",
                     quoted_schema),
        arena_printf(arena,
                     "SELECT CAST(ifnull((SELECT max(_rowid_) FROM %s) - (SELECT min(_rowid_) FROM "
                     "%s) + 1, 0) AS INTEGER)",
                     table, table),
    };
    int64_t largest = -1;

    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        struct host_error absent;
        struct host_rows rows;

        if (sqlite_query(host, queries[i], (const char *[]){name, NULL}, arena, &rows, &absent) &&
            rows.cells[0] && strtoll(rows.cells[0], NULL, 10) > largest)
            largest = strtoll(rows.cells[0], NULL, 10);
    }
    return largest;
}

static void set_owner(struct relation_fact *fact, const char *table, struct arena *arena)
{
    struct qualified_name *owner = arena_alloc(arena, sizeof *owner);

    *owner = (struct qualified_name){fact->schema, table};
    fact->owners = owner;
    fact->owner_count = 1;
}

/* A virtual table and a shadow table count as the tables that they show. */
static bool find_sources(struct host *host, const char *name, struct arena *arena,
                         struct relation_fact *fact, struct host_error *error)
{
    struct qualified_name *sources;
    struct sqlite_links links;

    if (!sqlite_read_links(host, arena, &links, error))
        return false;
    if (!sqlite_follow_links(&links, (struct qualified_name){fact->schema, name}, arena, &sources,
                             &fact->owner_count))
        return host_refuse(error, "0A000",
                           "Levee cannot tell which table this virtual table reads; the operator "
                           "can create it anew with plain names, such as content='t'");
    fact->owners = sources;
    fact->is_derived = fact->owner_count > 0;
    return true;
}

static bool find_relation(struct host *host, const struct table_ref *table, struct arena *arena,
                          struct relation_fact *fact, struct host_error *error)
{
    const struct object_name *name = &table->name;
    struct host_rows rows;

    if (!sqlite_query(host,
                      "SELECT schema, type, tbl_name, rootpage FROM " SQLITE_OBJECTS
                      " WHERE name = $1 COLLATE NOCASE AND $2 COLLATE NOCASE IN ('', schema) "
                      "AND (type <> 'trigger' OR $3) ORDER BY type = 'trigger', schema DESC",
                      (const char *[]){name->name, name->schema ? name->schema : "",
                                       table->role == TABLE_INDEX ? "1" : "0", NULL},
                      arena, &rows, error))
        return false;
    if (rows.count == 0)
        return true;
    const char *const *row = odbc_row(&rows, 0);
    fact->schema = row[0];
    if (strcmp(row[1], "view") == 0) {
        fact->kind = RELATION_VIEW;
    } else if (strcmp(row[1], "table") != 0) {
        fact->kind = RELATION_INDEX;
        set_owner(fact, row[2], arena);
    } else {
        fact->kind = RELATION_TABLE;
        /* A virtual table has no root page, and its module might scan to find a rowid. */
        if (!row[3] || strcmp(row[3], "0") == 0)
            return find_sources(host, row[2], arena, fact, error);
        fact->rows = sqlite_table_rows(host, row[0], row[2], arena);
        if (strchr(row[2], '_'))
            return find_sources(host, row[2], arena, fact, error);
    }
    return true;
}

static bool find_function(struct host *host, const struct object_name *name, bool is_bare,
                          struct arena *arena, struct function_fact *fact, struct host_error *error)
{
    struct host_rows rows;

    (void)is_bare;
    /* SQLite's bundled modules register their functions as an application would. */
    if (!sqlite_query(host,
                      "SELECT min(builtin OR name IN ('bm25', 'highlight', 'snippet', 'offsets', "
                      "'matchinfo', 'match')), max(type <> 's') FROM pragma_function_list "
                      "WHERE name = $1 COLLATE NOCASE",
                      (const char *[]){name->name, NULL}, arena, &rows, error))
        return false;
    if (rows.cells[0])
        *fact = (struct function_fact){
            .origin = *rows.cells[0] == '1' ? FUNCTION_BUILT_IN : FUNCTION_USER_DEFINED,
            .schema = "main",
            .is_aggregate = *rows.cells[1] == '1',
        };
    return true;
}

/* The SELECT of a view, or NULL. */
static const char *view_definition(struct host *host, struct qualified_name view,
                                   struct arena *arena)
{
    struct host_error error;
    struct lex_error lex_error;
    struct host_rows rows;
    struct tokens tokens;

    if (!sqlite_query(host,
                      "SELECT sql FROM " SQLITE_OBJECTS " WHERE type = 'view' AND schema = $1 AND "
                      "name = $2 COLLATE NOCASE",
                      (const char *[]){view.schema, view.name, NULL}, arena, &rows, &error) ||
        rows.count == 0)
        return NULL;
    /* The tokens before an error are enough. */
    bool whole =
        lex(DIALECT_SQLITE, rows.cells[0], strlen(rows.cells[0]), arena, &tokens, &lex_error);
    for (size_t at = 0; at + whole < tokens.count; at++)
        if (token_is(&tokens, at, "AS")) {
            const char *rest = rows.cells[0] + tokens.items[at].start + strlen("AS");

            return rest + strspn(rest, " \t\r\n");
        }
    return NULL;
}

/* A view's computed columns have no declared type, so its definition tells. That leads on to the
 * views in it, and SQLite accepts a view that names itself in a CTE which it does not use. */
static void type_view_columns(struct host *host, struct schema_table *view, struct arena *arena)
{
    enum { MOST_NESTED_VIEWS = 32 };
    struct sqlite_host *sqlite = (struct sqlite_host *)host;
    const struct statement *select =
        statement_analyse(DIALECT_SQLITE, view->definition, strlen(view->definition), arena);
    struct wire_column *columns = arena_array(arena, view->column_count, sizeof *columns);

    if (select->kind != STATEMENT_HOST || sqlite->view_depth == MOST_NESTED_VIEWS)
        return;
    for (size_t i = 0; i < view->column_count; i++)
        columns[i] = (struct wire_column){view->columns[i].name, view->columns[i].type};
    sqlite->view_depth++;
    odbc_infer_columns(host, select, NULL, INFER_UNSPECIFIED, columns, view->column_count, arena);
    sqlite->view_depth--;
    for (size_t i = 0; i < view->column_count; i++)
        view->columns[i].type = columns[i].type;
}

static bool read_columns(struct host *host, struct schema_table *table, struct arena *arena,
                         struct host_error *error)
{
    struct host_rows rows;

    /* An INTEGER PRIMARY KEY is the rowid, and so never NULL. */
    if (!sqlite_query(host,
                      "SELECT name, type, \"notnull\" OR (pk AND type = 'INTEGER' COLLATE NOCASE), "
                      "dflt_value, hidden > 1, pk > 0 FROM pragma_table_xinfo($2, $1) WHERE hidden "
                      "<> 1 ORDER BY cid",
                      (const char *[]){table->name.schema, table->name.name, NULL}, arena, &rows,
                      error))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        const char *const *row = odbc_row(&rows, i);
        struct odbc_type type = odbc_type_named(DIALECT_SQLITE, row[1]);

        *ARENA_PUSH(arena, table->columns, table->column_count) = (struct schema_column){
            row[0], row[1], type.oid, type.modifier, .nullable = *row[2] == '0',
            .generated = *row[4] == '1', .in_key = *row[5] == '1',
            /* A column without a type holds text as well as any other. */
            .kind = *row[1] ? odbc_column_kind(type.oid) : COLUMN_TEXT, .default_value = row[3]};
    }
    table->definition = table->is_view ? view_definition(host, table->name, arena) : NULL;
    if (table->definition)
        type_view_columns(host, table, arena);
    return table->is_view ? true : sqlite_read_definition(host, table, arena, error);
}

const struct odbc_lookups sqlite_lookups = {find_relation, find_function, read_columns};

bool sqlite_list_tables(struct host *host, struct arena *arena, struct schema *schema,
                        struct host_error *error)
{
    struct sqlite_links links;
    struct host_rows rows;

    /* Reading sqlite_master makes SQLite notice what other connections have changed. */
    if (!sqlite_query(host,
                      "SELECT schema, name, type FROM " SQLITE_OBJECTS
                      " WHERE type IN ('table', 'view') "
                      "AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\' AND (schema, name) NOT IN "
                      "(SELECT schema, name FROM pragma_table_list WHERE type = 'shadow') "
                      "ORDER BY schema, name",
                      NULL, arena, &rows, error))
        return false;
    if (!sqlite_read_links(host, arena, &links, error))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        const char *const *row = odbc_row(&rows, i);
        struct schema_table table = {{row[0], row[1]}, .is_view = strcmp(row[2], "view") == 0};

        if (sqlite_follow_links(&links, table.name, arena, &table.owners, &table.owner_count))
            *ARENA_PUSH(arena, schema->tables, schema->table_count) = table;
    }
    return true;
}

static bool read_keys(struct host *host, struct schema_table *table, struct arena *arena,
                      struct host_error *error)
{
    const char *const name[] = {table->name.schema, table->name.name, NULL};
    struct host_rows indexes, keys;

    /* A rowid key has no index, and SQLite keeps no names for constraints. A foreign key that names
     * no target columns means the target's primary key. */
    if (!sqlite_query(
            host,
            "SELECT $2 || '_pkey', 1, 1, name, pk, NULL FROM pragma_table_info($2, $1) "
            "WHERE pk UNION ALL SELECT i.name, i.\"unique\", 0, c.name, c.seqno, "
            "(SELECT substr(sql, instr(sql, '(')) FROM " SQLITE_OBJECTS
            " WHERE schema = $1 AND name = i.name AND "
            "(i.partial OR EXISTS (SELECT 1 FROM pragma_index_info(i.name, $1) WHERE cid = -2))) "
            "FROM pragma_index_list($2, $1) i, pragma_index_info(i.name, $1) c "
            "WHERE i.origin <> 'pk' ORDER BY 3 DESC, 1, 5",
            name, arena, &indexes, error) ||
        !sqlite_query(
            host,
            "SELECT $2 || '_' || first_value(k.\"from\") OVER (PARTITION BY k.id ORDER BY k.seq) "
            "|| '_fkey' || iif(k.id, k.id, ''), $1, "
            "k.\"table\", k.\"from\", "
            "ifnull((SELECT name FROM pragma_table_info(k.\"table\", $1) WHERE iif(k.\"to\" IS "
            "NULL, pk = k.seq + 1, name = k.\"to\" COLLATE NOCASE)), ifnull(k.\"to\", 'rowid')), "
            "k.on_update, k.on_delete FROM pragma_foreign_key_list($2, $1) k ORDER BY k.id, k.seq",
            name, arena, &keys, error))
        return false;
    for (size_t i = 0; i < indexes.count; i++) {
        odbc_add_index_column(table, odbc_row(&indexes, i), arena);
        table->indexes[table->index_count - 1].definition = odbc_row(&indexes, i)[5];
    }
    for (size_t i = 0; i < keys.count; i++)
        odbc_add_key_column(table, odbc_row(&keys, i), arena);
    return true;
}

bool sqlite_list_details(struct host *host, struct schema_table *const *tables, size_t count,
                         struct arena *arena, struct host_error *error)
{
    for (size_t i = 0; i < count; i++) {
        struct schema_table *table = tables[i];

        /* A view of a dropped table, or a table of a missing module, must not hide the others. */
        if (!read_columns(host, table, arena, error)) {
            if (strncmp(error->fault.sqlstate, "42", 2) != 0)
                return false;
        } else if (!table->is_view && !read_keys(host, table, arena, error)) {
            return false;
        }
        for (size_t j = 0; j < table->column_count; j++)
            if (!table->columns[j].type)
                table->columns[j].type = OID_TEXT;
    }
    return true;
}
