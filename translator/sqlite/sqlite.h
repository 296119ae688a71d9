/*
 * The SQLite adapter. For a URL it opens the file itself. For a DSN the ODBC driver does, so that
 * the DSN's settings hold, and the adapter works on the driver's own handle, since the driver
 * changes statements, names and values.
 */
#pragma once

#include "translator/handles/sqlite.h"
#include "translator/odbc/markers.h"
#include "translator/odbc/odbc_host.h"

#include <stdatomic.h>

/* Both schemas, in the order in which a bare name is resolved. None can be attached. */
#define SQLITE_OBJECTS                                                                             \
    "(SELECT 'temp' AS schema, * FROM temp.sqlite_master "                                         \
    "UNION ALL SELECT 'main', * FROM main.sqlite_master)"

struct sqlite_host {
    struct odbc_host odbc;
    sqlite3 *database;
    bool query_only;
    unsigned view_depth; /* of the views whose columns are being typed */

    /* The client's statement that is being prepared or run; NULL during Levee's own SQL. */
    const struct host_request *request;
    struct qualified_name *used; /* that statement's tables, as the authorizer saw them */
    size_t used_count;

    int64_t deadline_ms; /* 0 between statements */
    int64_t busy_since_ms;
    atomic_bool waiting; /* for a lock; a cancel clears it, which ends any wait */
    atomic_bool cancelled;
    atomic_bool interruptible; /* never while a transaction is ended */
};

/* adapter.c */

/* Brackets the work on a client's statement, which a cancel or its timeout may stop. */
void sqlite_enter(struct sqlite_host *sqlite, const struct host_request *request);
void sqlite_leave(struct sqlite_host *sqlite);
/* Whether that statement has been cancelled, or its time is up. */
bool sqlite_must_stop(const struct sqlite_host *sqlite);
/* Runs Levee's own SQL. */
MUST_CHECK bool sqlite_execute(struct sqlite_host *sqlite, const char *sql,
                               struct host_error *error);

/* definition.c */

/* Gives a table's columns their collations and the expressions that generate them. */
MUST_CHECK bool sqlite_read_definition(struct host *host, struct schema_table *table,
                                       struct arena *arena, struct host_error *error);

/* errors.c */

/* Fills in `error` from the handle's last failure. Returns false. */
bool sqlite_fail(struct sqlite_host *sqlite, struct host_error *error);

/* links.c */

/* From each shadow table to its virtual table, and from that to the table that its module reads. */
struct sqlite_links {
    struct sqlite_link *items;
    size_t count;
};

MUST_CHECK bool sqlite_read_links(struct host *host, struct arena *arena,
                                  struct sqlite_links *links, struct host_error *error);
/* Every table that `table` shows something of. False if a definition on the way cannot be read. */
MUST_CHECK bool sqlite_follow_links(const struct sqlite_links *links, struct qualified_name table,
                                    struct arena *arena, struct qualified_name **sources,
                                    size_t *count);

/* hash.c */

/* Adds levee_hash(key, value), for the mask `hash`. If that fails, so does the mask. */
void sqlite_add_hash(sqlite3 *database);

/* wall.c */

void sqlite_raise_wall(struct sqlite_host *sqlite);
/* Prepares the client's statement after `prefix`, behind the wall. NULL on failure. */
sqlite3_stmt *sqlite_prepare(struct sqlite_host *sqlite, const struct host_request *request,
                             const char *prefix, struct host_error *error);

/* run.c */

bool sqlite_edit(struct host *host, struct host_request *request, struct editor *editor,
                 struct host_error *error);
bool sqlite_describe(struct host *host, const struct host_request *request, struct arena *arena,
                     struct description *description, struct host_error *error);
bool sqlite_run(struct host *host, const struct host_request *request, struct result *result,
                struct host_error *error);
bool sqlite_query(struct host *host, const char *sql, const char *const *arguments,
                  struct arena *arena, struct host_rows *rows, struct host_error *error);
MUST_CHECK bool sqlite_bind(struct sqlite_host *sqlite, const struct host_request *request,
                            sqlite3_stmt *prepared, struct host_error *error);

/* schema.c */

extern const struct odbc_lookups sqlite_lookups;
bool sqlite_list_tables(struct host *host, struct arena *arena, struct schema *schema,
                        struct host_error *error);
bool sqlite_list_details(struct host *host, struct schema_table *const *tables, size_t count,
                         struct arena *arena, struct host_error *error);
/* An estimate from statistics or rowids, or -1. */
int64_t sqlite_table_rows(struct host *host, const char *schema, const char *name,
                          struct arena *arena);

/* cost.c */

bool sqlite_estimate(struct host *host, const struct host_request *request, uint64_t max_rows,
                     struct arena *arena, struct scan_estimate *estimate, struct host_error *error);
