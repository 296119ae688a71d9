/* A checked statement as an engine with `?` markers gets it. */
#pragma once

#include "translator/odbc/arguments.h"

struct odbc_sql {
    const char *text;
    size_t length;
    struct odbc_argument *arguments; /* one for each marker, in their order */
    size_t count;
};

struct odbc_rewriting {
    const char *prefix;         /* such as "EXPLAIN ", or NULL */
    size_t from;                /* the first token to keep */
    uint64_t limit;             /* rows that a SELECT is held to by its LIMIT; 0 to leave it */
    bool adds_limit;            /* also where it has no LIMIT */
    const char *instant_marker; /* stands for an ARGUMENT_INSTANT; NULL for a plain marker */
};

/* `arguments` are by $n, or NULL to describe the statement. Nothing of them enters the text. */
struct odbc_sql odbc_rewrite(const struct tokens *tokens, const struct row_limit *limit,
                             const struct odbc_argument *arguments,
                             const struct odbc_rewriting *rewriting, struct arena *arena);
/* The same for Levee's own SQL with the text arguments of host_query. */
MUST_CHECK bool odbc_rewrite_own(enum dialect dialect, const char *text,
                                 const char *const *arguments, struct arena *arena,
                                 struct odbc_sql *sql, struct host_error *error);
