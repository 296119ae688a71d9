/* A shell command. --allow-proxy only ever lets more through. */
#include "fuzz.h"

#include "proxy/tools/guard/guard.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct guard_proxy proxy = {"127.0.0.1", "5544"};
    struct arena arena = {0};
    const char *script = arena_copy(&arena, data, size);
    const char *strict = guard_judge(script, NULL, &arena);
    const char *lenient = guard_judge(script, &proxy, &arena);

    REQUIRE(strict ? *strict : !lenient);
    arena_free(&arena);
    return 0;
}
