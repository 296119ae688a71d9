/* A statement: its text, its parameters and its cursor. */
#pragma once

#include "odbc-shim/connection.h"
#include "odbc-shim/descriptors.h"
#include "odbc-shim/escapes.h"
#include "odbc-shim/parameters.h"

struct statement {
    struct handle handle;
    struct connection *connection;
    struct statement *next, **link; /* `link` is what points at this one */
    struct descriptor descriptors[DESCRIPTOR_ROLES];
    SQLULEN timeout, max_rows, cursor_type, no_scan, rowset_size, retrieve_data;

    struct odbc_sql sql;
    bool prepared, executed;
    struct odbc_batch batch;
    PGresult *description; /* of the prepared statement, once someone has asked */

    struct buf results; /* PGresult pointers: one, or one for each row of a parameter array */
    size_t results_taken;
    PGresult *result; /* the open cursor, or NULL */
    SQLLEN affected;
    struct odbc_column *columns; /* of `result`, else of `description` */
    int column_count;

    SQLLEN row_count;
    SQLLEN position; /* of the rowset's first row: -1 before the start, row_count after the end */
    SQLLEN stride;   /* the size of the rowset last asked for */
    SQLUSMALLINT reading_column; /* which SQLGetData is part-way through; 0 for none */
    struct odbc_reading reading;
};

#define ODBC_STATEMENT_CALL(handle, call)                                                          \
    ODBC_CALL(handle, SQL_HANDLE_STMT, odbc_is_idle(handle) ? (call) : (SQLRETURN)SQL_ERROR)

/* False, with HY010, while the statement waits for SQLPutData. */
MUST_CHECK bool odbc_is_idle(struct statement *statement);
