/* Binds and runs the snapshot's INSERTs. */
#include "translator/catalog/inserter.h"

#include <stdarg.h>
#include <stddef.h>

struct inserter inserter_begin(sqlite3 *database, const char *sql)
{
    struct inserter inserter = {0};

    inserter.failed = sqlite3_prepare_v2(database, sql, -1, &inserter.statement, NULL);
    return inserter;
}

int64_t inserter_put(struct inserter *inserter, const char *types, ...)
{
    int64_t returned = 0;
    va_list values;
    int status;

    if (inserter->failed)
        return 0;
    va_start(values, types);
    for (int i = 0; types[i]; i++)
        if (types[i] == 's')
            sqlite3_bind_text(inserter->statement, i + 1, va_arg(values, const char *), -1,
                              SQLITE_STATIC);
        else
            sqlite3_bind_int64(inserter->statement, i + 1, va_arg(values, int64_t));
    va_end(values);
    while ((status = sqlite3_step(inserter->statement)) == SQLITE_ROW)
        returned = sqlite3_column_int64(inserter->statement, 0);
    inserter->failed = status != SQLITE_DONE;
    sqlite3_reset(inserter->statement);
    return returned;
}

bool inserter_end(struct inserter *inserter)
{
    sqlite3_finalize(inserter->statement);
    return !inserter->failed;
}
