/* A trail's file, through the reader and the verifier. */
#include "fuzz.h"

#include "audit/audit.h"
#include "audit/verify.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static char folder[] = "/tmp/levee-fuzz-XXXXXX", path[64];

static void clean_up(void)
{
    unlink(path);
    rmdir(folder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct audit_verdict verdict;
    size_t length, lines = 0;
    struct fault fault;

    if (!*path) {
        REQUIRE(mkdtemp(folder) && atexit(clean_up) == 0);
        snprintf(path, sizeof path, "%s/audit.jsonl", folder);
    }
    unlink(path);
    FILE *file = fopen(path, "w");
    REQUIRE(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);

    struct audit_reader *reader = audit_reader_open(folder, AUDIT_FROM_FIRST, &fault);
    REQUIRE(reader);
    for (const char *line; (line = audit_reader_next(reader, &length)); lines++)
        REQUIRE(length < size && !memchr(line, '\n', length));
    audit_reader_close(reader);
    if (audit_verify(folder, NULL, NULL, &verdict, &fault))
        REQUIRE(verdict.records <= lines + 1);
    return 0;
}
