/* Captures the driver's database handle through SQLite's hook for extensions, and confines it. */
#include "translator/sqlite/handle.h"

#include <stddef.h>

/* The hook takes no context. A process connects from one thread. */
static sqlite3 *captured;

static int capture(sqlite3 *database, char **message, const struct sqlite3_api_routines *routines)
{
    (void)message;
    (void)routines;
    if (!captured)
        captured = database;
    return SQLITE_OK;
}

void sqlite_capture_begin(void)
{
    captured = NULL;
    sqlite3_auto_extension((void (*)(void))capture);
}

sqlite3 *sqlite_capture_end(void)
{
    sqlite3_cancel_auto_extension((void (*)(void))capture);
    return captured;
}

void sqlite_confine(sqlite3 *database)
{
    sqlite3_enable_load_extension(database, 0);
    sqlite3_db_config(database, SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER, 0, NULL);
    sqlite3_db_config(database, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    /* VACUUM INTO attaches its target too. */
    sqlite3_limit(database, SQLITE_LIMIT_ATTACHED, 0);
    sqlite3_create_function(database, "blob_import", -1, SQLITE_UTF8, NULL, NULL, NULL, NULL);
    sqlite3_create_function(database, "blob_import", 1, SQLITE_UTF8, NULL, NULL, NULL, NULL);
    sqlite3_create_function(database, "blob_export", -1, SQLITE_UTF8, NULL, NULL, NULL, NULL);
    sqlite3_create_function(database, "blob_export", 2, SQLITE_UTF8, NULL, NULL, NULL, NULL);
    sqlite3_trace_v2(database, 0, NULL, NULL);
}
