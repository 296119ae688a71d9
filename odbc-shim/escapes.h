/*
 * Turns ODBC's SQL into the host's: `?` becomes $n and escapes in braces become plain SQL. This
 * enforces nothing. What it does not understand it leaves for the proxy to judge.
 */
#pragma once

#include "base/buf.h"
#include "base/fault.h"
#include "odbc-shim/dialects.h"

enum odbc_sql_kind {
    SQL_KIND_ORDINARY,
    SQL_KIND_COMMIT,
    SQL_KIND_TRANSACTION_CONTROL, /* any other statement that a savepoint around it would upset */
};

struct odbc_sql {
    struct buf text;
    int marker_count;
    enum odbc_sql_kind kind;
};

/* Replaces the content of `sql`. Without `escapes`, braces are left as they are. With
 * `standard_strings`, a backslash is an ordinary character in any dialect. */
MUST_CHECK bool odbc_translate(enum odbc_dialect dialect, bool standard_strings, const char *text,
                               bool escapes, struct odbc_sql *sql, struct fault *fault);
