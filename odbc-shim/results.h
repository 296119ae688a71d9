/*
 * A statement's results and their columns. The proxy caps a result, so the driver holds all of it:
 * any number of cursors can be open, and they outlive their transaction. A function that takes a
 * `handle` reports there, since a descriptor's calls need it too.
 */
#pragma once

#include "odbc-shim/statement.h"

/* Opens a cursor on the next of statement->results; SQL_NO_DATA if there is none. */
SQLRETURN odbc_open_next_result(struct statement *statement);
void odbc_drop_results(struct statement *statement);
/* Drops the results, and returns to the state before the execution. */
void odbc_close_cursor(struct statement *statement);
/* Makes way for another statement. Like odbc_need_no_cursor, 24000 if a cursor is open. */
MUST_CHECK SQLRETURN odbc_forget_statement(struct statement *statement);
MUST_CHECK SQLRETURN odbc_need_no_cursor(struct statement *statement);

/* Asks the proxy for statement->description, unless that was done. */
MUST_CHECK SQLRETURN odbc_need_description(struct statement *statement, struct handle *handle);
/* Makes statement->columns those of the result, or else of the prepared statement. */
MUST_CHECK SQLRETURN odbc_need_columns(struct statement *statement, struct handle *handle);

/* Text, or a number that has `size` bytes as a descriptor's field, or neither if unknown. */
struct odbc_attribute {
    const char *text;
    SQLLEN number;
    size_t size;
};

/* `index` counts from 0, and is that of one of statement->columns. */
struct odbc_attribute odbc_column_attribute(struct statement *statement, int index, int field);
