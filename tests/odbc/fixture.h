/* A connection to the alias `libpq` and a statement on it, both fresh for each test. */
#pragma once

#include "../unit/unit.h"
#include "odbc-shim/odbc.h"

#include <stdlib.h>
#include <string.h>

extern SQLHANDLE environment, connection, statement;

int open_handles(void **state);
int close_handles(void **state);
#define CONNECTED(test) cmocka_unit_test_setup_teardown(test, open_handles, close_handles)

#define SQL_TEXT(text) (SQLCHAR *)(text), SQL_NTS
#define OK(call) assert_int_equal((call), SQL_SUCCESS)

/* The SQLSTATE of the handle's first diagnostic, or "". */
const char *sqlstate_of(SQLSMALLINT type, SQLHANDLE handle);

#define ANSWERS(outcome, sqlstate, type, handle, call)                                             \
    do {                                                                                           \
        assert_int_equal((call), outcome);                                                         \
        assert_string_equal(sqlstate_of(type, handle), sqlstate);                                  \
    } while (0)
#define FAILS(sqlstate, call) ANSWERS(SQL_ERROR, sqlstate, SQL_HANDLE_STMT, statement, call)
#define WARNS(sqlstate, call)                                                                      \
    ANSWERS(SQL_SUCCESS_WITH_INFO, sqlstate, SQL_HANDLE_STMT, statement, call)

/* Closes any cursor, runs `sql`, and fetches its first row. */
void fetch_row(const char *sql);
/* A column of the current row. Valid until the next call. */
const char *text_of(SQLUSMALLINT column);
