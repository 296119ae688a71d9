/* What the driver must know of the host's SQL: how it quotes, and how it spells ODBC's escapes. */
#pragma once

#include "odbc-shim/odbc.h"

#include <stdbool.h>

enum odbc_dialect {
    ODBC_POSTGRES,
    ODBC_SQLITE,
    ODBC_MYSQL,
    ODBC_TSQL,
    ODBC_GENERIC,
    ODBC_DIALECTS
};

struct odbc_syntax {
    const char *name;
    const char *identifier_quote;
    SQLUSMALLINT identifier_case, quoted_identifier_case, null_collation, transaction_capability;
    SQLUINTEGER default_isolation;

    const char *quotes;           /* each opens a string or a name */
    const char *backslash_quotes; /* those in which a backslash escapes */
    const char *line_ends;
    bool nested_comments, hash_comments;
    bool spaced_dashes;    /* "--" starts a comment only before a space */
    bool postgres_strings; /* E'...' and $tag$...$tag$ */

    /* What stands before and after the literal of {d}, {t} and {ts}. */
    const char *date[2], *time[2], *timestamp[2];
    const char *binary_prefix; /* of a literal in hexadecimal; its quote, if any, closes it */
    const char *call;
    bool bare_arguments; /* a call has no parentheses */
};

extern const struct odbc_syntax odbc_syntaxes[ODBC_DIALECTS];

/* ODBC_GENERIC for NULL or an unknown name. */
enum odbc_dialect odbc_dialect_named(const char *name);
