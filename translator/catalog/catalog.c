/* Sends each catalog query to the snapshot, or through the filters to a PostgreSQL host. */
#include "translator/catalog/catalog.h"

#include "base/memory.h"
#include "policy/pattern.h"
#include "translator/catalog/filter.h"
#include "translator/catalog/snapshot.h"

#include <stdlib.h>

struct catalog {
    struct snapshot snapshot;
    struct filter filter;
    struct views *views;
};

struct catalog *catalog_new(struct host *host)
{
    struct catalog *catalog = memory_alloc(sizeof *catalog);

    catalog->snapshot.host = catalog->filter.host = host;
    catalog->views = catalog->snapshot.views = catalog->filter.visible.views = views_new(host);
    return catalog;
}

void catalog_free(struct catalog *catalog)
{
    if (!catalog)
        return;
    snapshot_close(&catalog->snapshot);
    filter_close(&catalog->filter);
    views_free(catalog->views);
    free(catalog);
}

void catalog_invalidate(struct catalog *catalog)
{
    catalog->snapshot.loaded_at = 0;
    catalog->filter.visible.loaded_at = 0;
    views_invalidate(catalog->views);
}

void catalog_cancel(struct catalog *catalog)
{
    catalog->snapshot.cancelled = true;
}

bool catalog_resolve_views(struct catalog *catalog, const struct policy_rule *rule,
                           const struct statement *statement, struct arena *arena,
                           struct host_facts *facts, struct host_error *error)
{
    views_begin(catalog->views, rule);
    return views_resolve(catalog->views, statement, arena, facts, error);
}

bool catalog_admits_schema(struct catalog *catalog, const struct policy_rule *rule,
                           const char *name, struct arena *arena, bool *admits,
                           struct host_error *error)
{
    static const char sql[] = "SELECT oid FROM pg_catalog.pg_namespace WHERE nspname = $1";
    const struct dotted_name any_table = {{"any other table", name}};
    struct filter *filter = &catalog->filter;
    struct host_rows rows;
    struct oid_set shown;

    *admits = policy_table_allowed(rule, name, any_table.parts[0]);
    if (*admits)
        return true;
    if (!host_query(filter->host, sql, (const char *[]){name, NULL}, arena, &rows, error))
        return false;
    if (rows.count == 0) {
        *admits = !patterns_cover(&rule->tables_deny, &any_table);
        return true;
    }
    if (!visible_refresh(&filter->visible, filter->host, rule, error) ||
        !visible_set(&filter->visible, filter->host, "pg_namespace", &shown, error))
        return false;
    *admits = oid_set_has(&shown, (uint32_t)strtoul(rows.cells[0], NULL, 10));
    return true;
}

bool catalog_edit(struct catalog *catalog, const struct catalog_viewer *viewer,
                  struct host_request *request, struct editor *editor, struct host_error *error)
{
    catalog->filter.viewer = viewer;
    return filter_edit(&catalog->filter, request, editor, error);
}

bool catalog_describe(struct catalog *catalog, const struct catalog_viewer *viewer,
                      const struct host_request *request, struct arena *arena,
                      struct description *description, struct host_error *error)
{
    catalog->snapshot.viewer = viewer;
    return snapshot_describe(&catalog->snapshot, request, arena, description, error);
}

bool catalog_run(struct catalog *catalog, const struct catalog_viewer *viewer,
                 const struct host_request *request, struct result *result,
                 struct host_error *error)
{
    catalog->snapshot.viewer = viewer;
    return snapshot_run(&catalog->snapshot, request, result, error);
}
