/*
 * Holds a result's capped rows until all are known, and only then fixes the columns' types. SQLite
 * keeps any value in any column, and MariaDB has dates and times that PostgreSQL's types lack: a
 * client that parses by type would fail on those, or change them. A result that streams is passed
 * on in parts instead.
 */
#pragma once

#include "translator/host.h"
#include "translator/odbc/type_names.h"

enum odbc_value_kind {
    VALUE_NULL,
    VALUE_INTEGER,
    VALUE_REAL,
    VALUE_DECIMAL,
    VALUE_TEXT,
    VALUE_BYTES
};

struct odbc_rows {
    struct result *result;
    struct wire_column *columns;
    struct odbc_column_values *seen;
    size_t column_count, next_column;
    bool described, has_binary;
    bool has_more;
    uint64_t count, passed_count; /* all rows, and those of them that are no longer held */
    struct buf values, text;
};

/* `columns` live in result.arena and have the host's declared types, or OID_UNSPECIFIED. Fails if
 * they are not those that the client was told to expect. Else odbc_rows_free must follow. */
MUST_CHECK bool odbc_rows_start(struct odbc_rows *rows, const struct host_request *request,
                                struct wire_column *columns, size_t count, struct result *result,
                                struct host_error *error);
/* Call it when another row exists. If there is no room for one, the result will say that it is cut.
 */
MUST_CHECK bool odbc_rows_admit(struct odbc_rows *rows);
/* Each adds the row's next value. A number's text is followed by a NUL. */
void odbc_rows_put(struct odbc_rows *rows, enum odbc_value_kind kind, struct wire_value value);
void odbc_rows_put_integer(struct odbc_rows *rows, int64_t value);
void odbc_rows_put_real(struct odbc_rows *rows, double value);
/* Fixes the types and adds the rows to the result. */
MUST_CHECK bool odbc_rows_deliver(struct odbc_rows *rows, struct host_error *error);
void odbc_rows_free(struct odbc_rows *rows);

/* Adds a warning in Levee's own words. */
void odbc_warn(struct result *result, const char *message);
/* A copy of a name from the host that is sure to be UTF-8. */
const char *odbc_copy_name(struct arena *arena, const char *name);
