/* Gets at the SQLite ODBC driver's own database handle, and closes its ways to files. */
#pragma once

#include "policy/lexer.h"

#include <sqlite3.h>

/* Between these two calls, notes the database that a driver opens. NULL if it opened none, or did
 * so with a SQLite of its own. */
void sqlite_capture_begin(void);
sqlite3 *sqlite_capture_end(void);

/* Takes away extension loading, ATTACH, the driver's file functions and its trace. False if this
 * SQLite keeps any of them. */
MUST_CHECK bool sqlite_confine(sqlite3 *database);

/* A scan of a whole table or index, which feeds a sort, aggregate, join or DISTINCT. */
struct sqlite_scan {
    bool is_temporary; /* in the schema temp */
    int root_page;
};

/* Steps `explained`, the EXPLAIN of the statement with these tokens, and lists the scans that may
 * feed more than `most_rows` that way. False if a step fails. */
MUST_CHECK bool sqlite_costly_scans(sqlite3_stmt *explained, const struct tokens *tokens,
                                    uint64_t most_rows, struct arena *arena,
                                    struct sqlite_scan **scans, size_t *count);
/* Whether sqlite_costly_scans understands the programs of this version of SQLite. */
bool sqlite_programs_are_known(struct arena *arena);

/* PostgreSQL's SQLSTATE for the last error on `database`. It is in translator/sqlite/errors.c. */
const char *sqlite_last_sqlstate(sqlite3 *database);
