/* Converts one cell of a result, which is PostgreSQL's text, into the C type that was asked for. */
#pragma once

#include "odbc-shim/buffers.h"
#include "odbc-shim/types.h"
#include "wire/codec.h"

/* The application's memory for one cell. Any of the pointers may be null. */
struct odbc_target {
    SQLSMALLINT type;
    SQLSMALLINT precision, scale; /* of SQL_C_NUMERIC; if both are 0, the value's own are used */
    void *data;
    SQLLEN capacity;
    SQLLEN *indicator, *octet_length;
};

/* How far a cell has been read. Set `stage` to READING_NEW for each cell. */
struct odbc_reading {
    enum { READING_NEW, READING_PART, READING_DONE } stage;
    SQLSMALLINT type;
    struct odbc_stream stream;
    struct buf scratch; /* kept from cell to cell; its owner frees it */
};

/* Delivers the cell, or its next piece; SQL_NO_DATA once it has all been delivered. */
SQLRETURN odbc_convert(struct handle *handle, const struct odbc_column *column,
                       struct wire_value cell, struct odbc_target target,
                       struct odbc_reading *reading);
