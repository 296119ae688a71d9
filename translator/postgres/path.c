/*
 * Levee's own queries and the catalog's filters run under the client's search path. They qualify
 * every table, type and function, and pg_catalog is searched first. What is left to steer them is
 * an operator that fits its operands better than the built-in one, so no such may be on the path.
 */
#include "translator/postgres/lookup.h"

#include "base/bounds.h"
#include "base/clock.h"

#include <string.h>

#define EQUALS " OPERATOR(pg_catalog.=) "

/* An operator on an enum, a row or a range fits no value of the catalogs. */
static const char path_query[] =
    "SELECT s, EXISTS (SELECT FROM pg_catalog.pg_operator o, pg_catalog.pg_namespace n"
    " WHERE o.oid OPERATOR(pg_catalog.>=) '16384' AND n.oid" EQUALS "o.oprnamespace"
    " AND n.nspname" EQUALS "s AND EXISTS (SELECT FROM pg_catalog.pg_operator b"
    "  WHERE b.oprname" EQUALS "o.oprname AND b.oprnamespace" EQUALS "'11')"
    " AND NOT EXISTS (SELECT FROM pg_catalog.pg_depend d WHERE d.classid" EQUALS "o.tableoid"
    "  AND d.objid" EQUALS "o.oid AND d.deptype" EQUALS "'e')"
    " AND NOT EXISTS (SELECT FROM pg_catalog.pg_type t"
    "  WHERE t.oid" EQUALS "ANY (ARRAY[o.oprleft, o.oprright])"
    "  AND t.typtype" EQUALS "ANY ('{e,c,r}')))"
    " FROM pg_catalog.unnest(pg_catalog.current_schemas(false)) s";
enum { PATH_SCHEMA, PATH_STEERS };

static bool has_schema(const struct host_rows *rows, const char *schema)
{
    for (size_t i = 0; i < rows->count; i++)
        if (strcmp(postgres_cell(rows, i, PATH_SCHEMA), schema) == 0)
            return true;
    return false;
}

/* Others hold on to the default schema's name. Each is kept once, however often the path changes.
 */
static const char *keep_name(struct postgres *pg, const char *name)
{
    struct string_list *kept = &pg->path.default_schemas;

    for (size_t i = 0; i < kept->count; i++)
        if (strcmp(kept->items[i], name) == 0)
            return kept->items[i];
    name = arena_strdup(&pg->arena, name);
    *ARENA_PUSH(&pg->arena, kept->items, kept->count) = name;
    return name;
}

bool postgres_path_is_checked(const struct postgres_path *path)
{
    return !path->has_changed ||
           (path->checked_ms && clock_ms() - path->checked_ms < HOST_FACTS_MAX_AGE_MS);
}

bool postgres_path_check(struct postgres *pg, struct host_error *error)
{
    struct postgres_path *path = &pg->path;
    const char **default_schema = &pg->host.info.facts.default_schema;

    if (postgres_path_is_checked(path))
        return true;
    if (!host_announce_lookup(&pg->host))
        return false;
    path->checked_ms = 0;
    path->now = (struct host_rows){0};
    arena_reset(&path->arena);
    if (!postgres_query(&pg->host, path_query, NULL, &path->arena, &path->now, error))
        return false;
    for (size_t i = 0; i < path->now.count; i++) {
        const char *schema = postgres_cell(&path->now, i, PATH_SCHEMA);

        if (postgres_cell_flag(&path->now, i, PATH_STEERS) && !has_schema(&path->of_login, schema))
            return host_refuse(error, "42501",
                               "the schema \"%s\" redefines built-in operators, so it cannot be on "
                               "the search_path; RESET search_path, and write schema.table",
                               schema);
    }
    const char *first = postgres_cell(&path->now, 0, PATH_SCHEMA);
    if (strcmp(*default_schema, first) != 0)
        *default_schema = keep_name(pg, first);
    path->checked_ms = clock_ms();
    return true;
}

bool postgres_path_doubt(struct postgres *pg)
{
    struct postgres_path *path = &pg->path;

    if (!path->has_changed)
        return true;
    if (path->checked_ms && clock_ms() - path->checked_ms >= HOST_FACTS_MAX_AGE_MS)
        lookup_doubt(pg, (struct lookup_check){path_query, .rows = &path->now,
                                               .checked_ms = &path->checked_ms});
    return path->checked_ms != 0;
}

void postgres_path_invalidate(struct postgres_path *path)
{
    path->checked_ms = 0;
}

void postgres_path_close(struct postgres_path *path)
{
    arena_free(&path->arena);
}

void postgres_path_spread(const struct postgres_path *path, const char *name,
                          struct relation_fact *fact, struct arena *arena)
{
    struct qualified_name *owners = NULL;

    for (size_t i = 0; path->is_clients && i < path->now.count; i++)
        *ARENA_PUSH(arena, owners, fact->owner_count) = (struct qualified_name){
            arena_strdup(arena, postgres_cell(&path->now, i, PATH_SCHEMA)), name};
    fact->owners = owners;
}

bool postgres_path_setting(struct host *host, const char *name, const char *value,
                           struct arena *arena, const char **current, struct host_error *error)
{
    struct postgres *pg = postgres_of(host);
    struct postgres_path *path = &pg->path;

    if (!value || strcmp(name, "search_path") != 0)
        return postgres_setting(host, name, value, arena, current, error);
    if (!path->has_changed &&
        !postgres_query(host, path_query, NULL, &pg->arena, &path->of_login, error))
        return false;
    path->has_changed = path->is_clients = true;
    host_invalidate(host);
    if (!postgres_setting(host, name, value, arena, current, error))
        return false;
    path->is_clients = strcmp(value, host->info.facts.search_path) != 0;
    return true;
}

bool postgres_path_query(struct host *host, const char *sql, const char *const *arguments,
                         struct arena *arena, struct host_rows *rows, struct host_error *error)
{
    if (!postgres_path_check(postgres_of(host), error))
        return false;
    return postgres_query_without_jit(host, sql, arguments, arena, rows, error);
}

bool postgres_path_list_tables(struct host *host, struct arena *arena, struct schema *schema,
                               struct host_error *error)
{
    if (!postgres_path_check(postgres_of(host), error))
        return false;
    return postgres_list_tables(host, arena, schema, error);
}
