/* Sends each catalog query to the snapshot, or through the filters to a PostgreSQL host. */
#include "translator/catalog/catalog.h"

#include "base/memory.h"
#include "translator/catalog/filter.h"
#include "translator/catalog/snapshot.h"

#include <stdlib.h>

struct catalog {
    struct snapshot snapshot;
    struct filter filter;
};

struct catalog *catalog_new(struct host *host)
{
    struct catalog *catalog = memory_alloc(sizeof *catalog);

    catalog->snapshot.host = catalog->filter.host = host;
    return catalog;
}

void catalog_free(struct catalog *catalog)
{
    if (!catalog)
        return;
    snapshot_close(&catalog->snapshot);
    filter_close(&catalog->filter);
    free(catalog);
}

void catalog_invalidate(struct catalog *catalog)
{
    catalog->snapshot.loaded_at = 0;
    catalog->filter.visible.loaded_at = 0;
}

void catalog_cancel(struct catalog *catalog)
{
    catalog->snapshot.cancelled = true;
}

bool catalog_describe(struct catalog *catalog, const struct catalog_viewer *viewer,
                      const struct host_request *request, struct arena *arena,
                      struct description *description, struct host_error *error)
{
    catalog->snapshot.viewer = catalog->filter.viewer = viewer;
    if (request->statement->kind == STATEMENT_SNAPSHOT)
        return snapshot_describe(&catalog->snapshot, request, arena, description, error);
    return filter_describe(&catalog->filter, request, arena, description, error);
}

bool catalog_estimate(struct catalog *catalog, const struct catalog_viewer *viewer,
                      const struct host_request *request, uint64_t max_rows, struct arena *arena,
                      struct scan_estimate *estimate, struct host_error *error)
{
    *estimate = (struct scan_estimate){0};
    catalog->filter.viewer = viewer;
    return request->statement->kind == STATEMENT_SNAPSHOT ||
           filter_estimate(&catalog->filter, request, max_rows, arena, estimate, error);
}

bool catalog_run(struct catalog *catalog, const struct catalog_viewer *viewer,
                 const struct host_request *request, struct result *result,
                 struct host_error *error)
{
    catalog->snapshot.viewer = catalog->filter.viewer = viewer;
    if (request->statement->kind == STATEMENT_SNAPSHOT)
        return snapshot_run(&catalog->snapshot, request, result, error);
    return filter_run(&catalog->filter, request, result, error);
}
