/* How the data of a COPY is written: the options after STDIN or STDOUT, in either syntax. */
#pragma once

#include "policy/lexer.h"

enum copy_format { COPY_TEXT, COPY_CSV, COPY_BINARY };

struct copy_columns {
    const char **names;
    size_t count;
    bool all; /* written as a star */
};

/* With every default filled in. */
struct copy_options {
    enum copy_format format;
    enum { COPY_NO_HEADER, COPY_HEADER, COPY_MATCHED_HEADER } header;
    char delimiter, quote, escape;
    const char *null;
    struct copy_columns force_quote, force_not_null, force_null;
    bool is_recoded;  /* ENCODING names another one than UTF-8 */
    bool has_default; /* DEFAULT gives a marker */
};

/* Reads PostgreSQL's tokens from `*at` to a WHERE, a semicolon or the end, and checks the options
 * as PostgreSQL does. `options` comes zeroed but for its format. Returns NULL, or what is wrong,
 * with `*at` near it. */
const char *copy_options_read(const struct tokens *tokens, size_t *at, bool loads,
                              struct copy_options *options, struct arena *arena);

/* Whether the set has the column. Only PostgreSQL tells names apart by their case. */
bool copy_columns_have(const struct copy_columns *columns, const char *name, enum dialect dialect);
/* The first name of the set that is none of `copied`, or NULL. */
const char *copy_columns_stray(const struct copy_columns *columns,
                               const struct copy_columns *copied, enum dialect dialect);
