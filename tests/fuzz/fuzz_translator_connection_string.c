/* A hostDsn, a NUL and a password, on their way into a driver's connection string. */
#include "fuzz.h"

#include "translator/odbc/connection_string.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const drivers[] = {"psqlodbcw.so", "libmaodbc.so", "libsqlite3odbc.so",
                                          "x.so"};
    struct arena arena = {0};
    const char *dsn = arena_copy(&arena, data, size), *why = NULL;
    const char *password = strlen(dsn) < size ? dsn + strlen(dsn) + 1 : NULL;
    struct odbc_source source;

    if (odbc_source_parse(dsn, &arena, &source, &why)) {
        REQUIRE(!source.dsn != !source.driver);
        for (size_t i = 0; i < COUNT_OF(drivers); i++) {
            struct buf out = {0};

            odbc_connection_string(&source, drivers[i], password, &out);
            REQUIRE(!out.failed && strlen(buf_text(&out)) == out.length);
            buf_wipe(&out);
        }
    } else {
        REQUIRE(why);
    }
    arena_free(&arena);
    return 0;
}
