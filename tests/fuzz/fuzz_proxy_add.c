/* A data source as typed for `levee add`. It gives a hostDsn, or an error that says why not. */
#include "fuzz.h"

#include "proxy/tools/add/dsn.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    /* With a space before it, the text is the path of no file that the reader would open. */
    const char *typed = arena_printf(&arena, " %s", arena_copy(&arena, data, size));
    struct fault fault = {0};
    struct typed_dsn dsn;

    REQUIRE(add_read_dsn(typed, &arena, &dsn, &fault) ? dsn.host_dsn != NULL : *fault.message);
    arena_free(&arena);
    return 0;
}
