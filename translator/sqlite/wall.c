/* SQLite's second wall: whatever the gate believed of a statement, the engine itself checks it. */
#include "translator/sqlite/sqlite.h"

#include <string.h>
#include <strings.h>

/* The last three come with extensions that a DSN may load. */
static const char *const file_functions[] = {
    "load_extension", "blob_import", "blob_export", "fts3_tokenizer",
    "readfile",       "writefile",   "edit",
};

/* The full-text and R*Tree modules read these by themselves. */
static const char *const module_pragmas[] = {"data_version", "page_size"};

static bool is_among(const char *name, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(name, names[i]) == 0)
            return true;
    return false;
}

/* The authorizer sees through views, but a view is judged by its own name. It names the view in
 * `within`, except where no column is read. A write reads the tables of its foreign keys. */
static void note_read(struct sqlite_host *sqlite, const char *table, const char *column,
                      const char *schema, const char *within)
{
    struct string_list *denied = &sqlite->denied_reads;

    if (within || !schema || !*column || !sqlite->request->read_only ||
        policy_table_allowed(sqlite->request->rule, schema, table) ||
        is_among(table, denied->items, denied->count))
        return;
    *ARENA_PUSH(&sqlite->odbc.scratch, denied->items, denied->count) =
        arena_strdup(&sqlite->odbc.scratch, table);
}

static int authorize(void *context, int action, const char *first, const char *second,
                     const char *schema, const char *within)
{
    struct sqlite_host *sqlite = context;

    if (!sqlite->request)
        return SQLITE_OK;
    switch (action) {
    case SQLITE_ATTACH:
    case SQLITE_DETACH:
    case SQLITE_TRANSACTION:
    case SQLITE_SAVEPOINT:
        return SQLITE_DENY;
    case SQLITE_PRAGMA:
        /* ALTER TABLE checks new constraints with quick_check. */
        if (sqlite->request->statement->lead == VERB_ALTER && strcmp(first, "quick_check") == 0)
            return SQLITE_OK;
        return !second && is_among(first, module_pragmas, COUNT_OF(module_pragmas)) ? SQLITE_OK
                                                                                    : SQLITE_DENY;
    case SQLITE_FUNCTION:
        return is_among(second, file_functions, COUNT_OF(file_functions)) ? SQLITE_DENY : SQLITE_OK;
    case SQLITE_READ:
        note_read(sqlite, first, second, schema, within);
        return SQLITE_OK;
    default:
        return SQLITE_OK;
    }
}

void sqlite_raise_wall(struct sqlite_host *sqlite)
{
    sqlite3_set_authorizer(sqlite->database, authorize, sqlite);
}

/* Comes after preparing, since an authorizer may not query. A virtual table's module reads its
 * shadow tables and SQLite's own, which is none of the statement's doing. */
static bool check_reads(struct sqlite_host *sqlite, struct host_error *error)
{
    for (size_t i = 0; i < sqlite->denied_reads.count; i++) {
        struct host_rows ordinary;

        if (!sqlite_query(&sqlite->odbc.host,
                          "SELECT 1 FROM pragma_table_list($1) WHERE type <> 'shadow' AND name NOT "
                          "LIKE 'sqlite\\_%' ESCAPE '\\'",
                          (const char *[]){sqlite->denied_reads.items[i], NULL},
                          &sqlite->odbc.scratch, &ordinary, error))
            return false;
        if (ordinary.count > 0)
            return host_refuse(error, "42501",
                               "table_denied: the statement reads a table that this alias may not "
                               "use; name only permitted tables");
    }
    return true;
}

static bool check_prepared(struct sqlite_host *sqlite, sqlite3_stmt *prepared, const char *rest,
                           struct host_error *error)
{
    const struct host_request *request = sqlite->request;

    if (!prepared || rest[strspn(rest, " \t\r\n\f")])
        return host_refuse(error, "42501",
                           "multiple_statements: SQLite does not read this as one statement; send "
                           "one at a time");
    if (request->read_only && !sqlite3_stmt_readonly(prepared) && !sqlite3_stmt_isexplain(prepared))
        return host_refuse(error, "25006", "SQLite finds that this statement writes");
    if ((size_t)sqlite3_bind_parameter_count(prepared) > request->statement->parameter_count)
        return host_refuse(error, "42601", "write parameters as $1, $2 and so on");
    return check_reads(sqlite, error);
}

sqlite3_stmt *sqlite_prepare(struct sqlite_host *sqlite, const struct host_request *request,
                             const char *prefix, struct host_error *error)
{
    const char *sql = arena_printf(&sqlite->odbc.scratch, "%s%s", prefix, request->sql.text), *rest;
    sqlite3_stmt *prepared;

    sqlite->request = request;
    sqlite->denied_reads = (struct string_list){0};
    if (sqlite3_prepare_v2(sqlite->database, sql, -1, &prepared, &rest) != SQLITE_OK) {
        int offset = sqlite3_error_offset(sqlite->database) - (int)strlen(prefix);

        sqlite_fail(sqlite, error);
        if (offset >= 0 && (size_t)offset < request->sql.length)
            error->fault.position = (uint32_t)offset + 1;
        return NULL;
    }
    if (check_prepared(sqlite, prepared, rest, error))
        return prepared;
    sqlite3_finalize(prepared);
    return NULL;
}
