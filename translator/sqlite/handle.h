/* Gets at the SQLite ODBC driver's own database handle, and closes its ways to files. */
#pragma once

#include <sqlite3.h>

/* Between these two calls, notes the database that a driver opens. NULL if it opened none, or did
 * so with a SQLite of its own. */
void sqlite_capture_begin(void);
sqlite3 *sqlite_capture_end(void);

/* Takes away extension loading, ATTACH, the driver's file functions and its trace. */
void sqlite_confine(sqlite3 *database);
