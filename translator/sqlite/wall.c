/* SQLite's second wall: whatever the gate believed of a statement, the engine itself checks it. */
#include "translator/sqlite/sqlite.h"

#include "policy/hiding.h"
#include "policy/pattern.h"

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

/* The operator's filters may read any table. */
static bool is_read_by_filter(const struct host_request *request, const char *table)
{
    for (size_t i = 0; request->facts->relations && i < request->statement->table_count; i++) {
        const struct twin *twin = request->facts->relations[i].twin;

        if (twin && is_among(table, twin->filter_tables.items, twin->filter_tables.count))
            return true;
    }
    return false;
}

/* The authorizer sees through views, but a view is judged by its own name. It names the view or
 * trigger in `within`, except where no column is read. */
static void note_use(struct sqlite_host *sqlite, const char *table, const char *schema,
                     const char *within)
{
    struct arena *arena = &sqlite->odbc.scratch;

    if (within || !schema || !policy_has_table_rules(sqlite->request->rule))
        return;
    for (size_t i = sqlite->used_count; i-- > 0;)
        if (strcmp(sqlite->used[i].name, table) == 0 && strcmp(sqlite->used[i].schema, schema) == 0)
            return;
    *ARENA_PUSH(arena, sqlite->used, sqlite->used_count) =
        (struct qualified_name){arena_strdup(arena, schema), arena_strdup(arena, table)};
}

/* A module creates and drops its shadow tables by name, and would take over any of such a name. */
static bool is_denied(const struct sqlite_host *sqlite, const char *table, const char *schema)
{
    struct dotted_name name = {{table, schema}};

    return strncasecmp(table, "sqlite_", strlen("sqlite_")) != 0 &&
           patterns_cover(&sqlite->request->rule->tables_deny, &name);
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
        if (*second && !is_read_by_filter(sqlite->request, first))
            note_use(sqlite, first, schema, within);
        return SQLITE_OK;
    case SQLITE_INSERT:
    case SQLITE_UPDATE:
    case SQLITE_DELETE:
        note_use(sqlite, first, schema, within);
        return SQLITE_OK;
    case SQLITE_CREATE_TABLE:
    case SQLITE_DROP_TABLE:
        return is_denied(sqlite, first, schema) ? SQLITE_DENY : SQLITE_OK;
    default:
        return SQLITE_OK;
    }
}

void sqlite_raise_wall(struct sqlite_host *sqlite)
{
    sqlite3_set_authorizer(sqlite->database, authorize, sqlite);
}

/* Kept for as long as the facts about names are. NULL on failure. */
static const struct sqlite_links *recent_links(struct sqlite_host *sqlite, struct host_error *error)
{
    struct odbc_names *names = &sqlite->odbc.names;

    if (!names->engine) {
        struct sqlite_links *links = arena_alloc(&names->arena, sizeof *links);

        if (sqlite_read_links(&sqlite->odbc.host, &names->arena, links, error))
            names->engine = links;
    }
    return names->engine;
}

static bool shows_denied(struct sqlite_host *sqlite, const struct sqlite_links *links,
                         struct qualified_name table)
{
    struct qualified_name *sources;
    size_t count;

    if (!sqlite_follow_links(links, table, &sqlite->odbc.scratch, &sources, &count))
        return true;
    for (size_t i = 0; i < count; i++)
        if (!policy_table_allowed(sqlite->request->rule, sources[i].schema, sources[i].name))
            return true;
    return false;
}

/* Comes after preparing, since an authorizer may not query. A write is not judged by the names
 * that it reads, since those include the tables of its foreign keys. */
static bool find_denied(struct sqlite_host *sqlite, bool *found, struct host_error *error)
{
    const struct host_request *request = sqlite->request;

    *found = false;
    for (size_t i = 0; i < sqlite->used_count && !*found; i++) {
        const struct sqlite_links *links = recent_links(sqlite, error);
        struct qualified_name table = sqlite->used[i];
        struct host_rows stored = {0};

        if (!links)
            return false;
        if (request->read_only && !policy_table_allowed(request->rule, table.schema, table.name) &&
            !sqlite_query(&sqlite->odbc.host,
                          "SELECT 1 FROM pragma_table_list($1) WHERE name NOT LIKE 'sqlite\\_%' "
                          "ESCAPE '\\'",
                          (const char *[]){table.name, NULL}, &sqlite->odbc.scratch, &stored,
                          error))
            return false;
        *found = stored.count > 0 || shows_denied(sqlite, links, table);
    }
    return true;
}

static void forget_uses(struct sqlite_host *sqlite)
{
    sqlite->used = NULL;
    sqlite->used_count = 0;
}

/* A module reads its shadow tables when it is first used, which is none of the statement's doing.
 * What a second preparation uses is the statement's own. */
static bool check_uses(struct sqlite_host *sqlite, const char *sql, struct host_error *error)
{
    sqlite3_stmt *again;
    bool denied;

    if (!find_denied(sqlite, &denied, error))
        return false;
    if (!denied)
        return true;
    forget_uses(sqlite);
    if (sqlite3_prepare_v2(sqlite->database, sql, -1, &again, NULL) != SQLITE_OK)
        return sqlite_fail(sqlite, error);
    sqlite3_finalize(again);
    if (!find_denied(sqlite, &denied, error))
        return false;
    return !denied || host_refuse(error, "42501",
                                  "table_denied: the statement reads a table that this alias may "
                                  "not use; name only permitted tables");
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
    return check_uses(sqlite, sqlite3_sql(prepared), error);
}

sqlite3_stmt *sqlite_prepare(struct sqlite_host *sqlite, const struct host_request *request,
                             const char *prefix, struct host_error *error)
{
    const char *sql = arena_printf(&sqlite->odbc.scratch, "%s%s", prefix, request->sql.text), *rest;
    sqlite3_stmt *prepared;

    sqlite->request = request;
    forget_uses(sqlite);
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
