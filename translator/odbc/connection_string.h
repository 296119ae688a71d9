/* Turns a rule's hostDsn into the string that SQLDriverConnect gets. Nothing here looks outside. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"

struct odbc_attribute {
    const char *key;
    const char *value;   /* without its braces */
    const char *written; /* as the operator spelled it, which is how the driver gets it */
};

struct odbc_source {
    struct odbc_attribute *attributes;
    size_t count;
    const char *dsn, *driver; /* exactly one is set: the first that the string names */
    const char *password;     /* the string's own, or NULL */
};

/* Reads a DSN's bare name or a connection string. On failure `*why` quotes nothing of it. */
MUST_CHECK bool odbc_source_parse(const char *host_dsn, struct arena *arena,
                                  struct odbc_source *source, const char **why);

/* Writes the source with `password` (unless NULL) and the settings that Levee needs of the driver
 * whose file is `library`. `out` must be empty, and is released with buf_wipe. */
void odbc_connection_string(const struct odbc_source *source, const char *library,
                            const char *password, struct buf *out);
