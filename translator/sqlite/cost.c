/* SQLite's cost guard: weighs the tables that a statement's program scans at a cost. */
#include "translator/sqlite/sqlite.h"

#include <inttypes.h>

/* Sets `estimate` to the size of the table that `scan` reads, if that is too large. */
static bool weigh(struct host *host, const struct host_request *request, struct sqlite_scan scan,
                  struct arena *arena, struct scan_estimate *estimate, struct host_error *error)
{
    const char *schema = scan.is_temporary ? "temp" : "main";
    uint64_t most = request->rule->max_scan_rows;
    struct host_rows table, beyond;

    if (!sqlite_query(host,
                      arena_printf(arena,
                                   "SELECT tbl_name FROM %s.sqlite_master WHERE rootpage = %d",
                                   schema, scan.root_page),
                      NULL, arena, &table, error))
        return false;
    if (table.count == 0)
        return true;
    int64_t rows = sqlite_table_rows(host, schema, table.cells[0], arena);
    if (rows >= 0 && (uint64_t)rows <= most)
        return true;
    /* Rowids can be sparse, and some tables have none. Skipping rows reads none of their values. */
    if (!sqlite_query(host,
                      arena_printf(arena, "SELECT 1 FROM %s.%s LIMIT 1 OFFSET %" PRIu64, schema,
                                   arena_quote(arena, table.cells[0], '"'), most),
                      NULL, arena, &beyond, error))
        return false;
    if (beyond.count > 0)
        *estimate = (struct scan_estimate){rows < 0 ? most + 1 : (uint64_t)rows,
                                           odbc_scan_name(request, table.cells[0])};
    return true;
}

bool sqlite_estimate(struct host *host, const struct host_request *request, uint64_t max_rows,
                     struct arena *arena, struct scan_estimate *estimate, struct host_error *error)
{
    struct sqlite_host *sqlite = (struct sqlite_host *)host;
    struct sqlite_scan *scans = NULL;
    size_t count = 0;

    (void)max_rows;
    if (host->info.lacks[PROTECTION_COST_GUARD] || !odbc_may_scan(request))
        return true;
    sqlite_enter(sqlite, request);
    sqlite3_stmt *explained = sqlite_prepare(sqlite, request, "EXPLAIN ", error);
    bool done = explained && sqlite_bind(sqlite, request, explained, error);
    if (done &&
        !sqlite_costly_scans(explained, &request->statement->tokens, request->rule->max_scan_rows,
                             &sqlite->odbc.scratch, &scans, &count))
        done = sqlite_fail(sqlite, error);
    sqlite3_finalize(explained);
    for (size_t i = 0; done && i < count && !estimate->rows; i++)
        done = weigh(host, request, scans[i], arena, estimate, error);
    sqlite_leave(sqlite);
    return done;
}
