/* Captures the driver's database handle through SQLite's hook for extensions, and confines it. */
#include "translator/handles/sqlite.h"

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

bool sqlite_confine(sqlite3 *database)
{
    int failed = sqlite3_enable_load_extension(database, 0);

    failed |= sqlite3_db_config(database, SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER, 0, NULL);
    failed |= sqlite3_db_config(database, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    failed |= sqlite3_trace_v2(database, 0, NULL, NULL);
    /* A function is removed for one number of arguments at a time; -1 stands for any. */
    for (int count = -1; count <= 2; count++) {
        failed |= sqlite3_create_function(database, "blob_import", count, SQLITE_UTF8, NULL, NULL,
                                          NULL, NULL);
        failed |= sqlite3_create_function(database, "blob_export", count, SQLITE_UTF8, NULL, NULL,
                                          NULL, NULL);
    }
    /* VACUUM INTO attaches its target too. */
    sqlite3_limit(database, SQLITE_LIMIT_ATTACHED, 0);
    return !failed && sqlite3_limit(database, SQLITE_LIMIT_ATTACHED, -1) == 0;
}
