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
