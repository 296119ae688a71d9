/* Gathers the values of one execution, for every row of a parameter array, before any is sent. */
#pragma once

#include "base/buf.h"
#include "odbc-shim/odbc.h"

#include <libpq-fe.h>

struct odbc_c_type;
struct statement;

/* What SQLDescribeParam says of a decimal, since the proxy gives a parameter no scale. Programs
 * pad their values to this scale, so for this one the zeros are taken off again. */
enum { ODBC_PARAMETER_SCALE = 18 };

enum odbc_batch_stage {
    BATCH_IDLE,
    BATCH_NEEDS_DATA, /* SQLParamData has yet to name the parameter */
    BATCH_TAKES_DATA,
};

struct odbc_batch {
    _Atomic enum odbc_batch_stage stage; /* SQLCancel reads it without the lock */
    /* The values, row after row: their lengths as ints, -1 for NULL, and their bytes, each with a
     * NUL after it. bytea is in the binary format, and all else is text. */
    struct buf lengths, bytes;
    struct buf types; /* an Oid for each parameter */
    size_t row_count; /* without those that are to be ignored */

    /* The value that is gathered next, and what SQLPutData has given of it. */
    SQLULEN row;
    int index;
    const struct odbc_c_type *piece_type;
    struct buf pieces;
    bool has_piece, is_null;
};

/* Sets batch.types from the bindings; the type of a parameter that has none is left open. */
MUST_CHECK SQLRETURN odbc_batch_set_types(struct statement *statement);
/* Both return SQL_NEED_DATA when they stop at a value that SQLPutData is to give. */
MUST_CHECK SQLRETURN odbc_batch_begin(struct statement *statement);
MUST_CHECK SQLRETURN odbc_batch_resume(struct statement *statement);
/* What the application bound for the value that the batch stopped at. */
SQLPOINTER odbc_batch_token(const struct statement *statement);
MUST_CHECK SQLRETURN odbc_batch_put_piece(struct statement *statement, const void *data,
                                          SQLLEN length);
/* The rows of the application's array, and whether it has marked one to be left out. */
SQLULEN odbc_batch_rows(const struct statement *statement);
bool odbc_batch_ignores(const struct statement *statement, SQLULEN row);
void odbc_batch_free(struct odbc_batch *batch);
