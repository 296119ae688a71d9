/* Calls out of sequence, null pointers and wrong handles. */
#include "fixture.h"

#define CONNECTION_FAILS(sqlstate, handle, call)                                                   \
    ANSWERS(SQL_ERROR, sqlstate, SQL_HANDLE_DBC, handle, call)

static SQLINTEGER number;
static SQLLEN at_execution = SQL_DATA_AT_EXEC;

static SQLRETURN bind_number(SQLLEN *indicator)
{
    return SQLBindParameter(statement, 1, SQL_PARAM_INPUT, SQL_C_SLONG, SQL_INTEGER, 0, 0, &number,
                            0, indicator);
}

static SQLRETURN get_number(SQLUSMALLINT column)
{
    return SQLGetData(statement, column, SQL_C_SLONG, &number, 0, NULL);
}

TEST(a_fresh_statement_has_nothing_to_give)
{
    FAILS("HY010", SQLExecute(statement));
    FAILS("HY010", SQLFetch(statement));
    FAILS("HY010", get_number(1));
    FAILS("HY010", SQLRowCount(statement, NULL));
    FAILS("HY010", SQLNumResultCols(statement, NULL));
    FAILS("HY010", SQLNumParams(statement, NULL));
    FAILS("HY010", SQLDescribeParam(statement, 1, NULL, NULL, NULL, NULL));
    FAILS("HY010", SQLParamData(statement, NULL));
    FAILS("HY010", SQLPutData(statement, &number, 0));
    FAILS("24000", SQLCloseCursor(statement));
    assert_int_equal(SQLMoreResults(statement), SQL_NO_DATA);
    OK(SQLCancel(statement));
}

TEST(a_cursor_must_be_on_a_row_and_closed_before_reuse)
{
    OK(SQLExecDirect(statement, SQL_TEXT("SELECT 1, NULL::int")));
    FAILS("24000", get_number(1));
    FAILS("24000", SQLExecDirect(statement, SQL_TEXT("SELECT 2")));
    FAILS("24000", SQLTables(statement, NULL, 0, NULL, 0, NULL, 0, NULL, 0));
    FAILS("HY106", SQLFetchScroll(statement, SQL_FETCH_LAST, 0));
    OK(SQLFetch(statement));
    FAILS("07009", get_number(0));
    FAILS("07009", get_number(3));
    FAILS("22002", get_number(2));
    assert_int_equal(SQLFetch(statement), SQL_NO_DATA);
    FAILS("24000", get_number(1));
}

TEST(a_statement_that_waits_for_data_takes_nothing_else)
{
    OK(bind_number(&at_execution));
    assert_int_equal(SQLExecDirect(statement, SQL_TEXT("SELECT ?")), SQL_NEED_DATA);
    FAILS("HY010", SQLPutData(statement, &number, 0));
    FAILS("HY010", SQLFetch(statement));
    FAILS("HY010", SQLFreeStmt(statement, SQL_RESET_PARAMS));
    FAILS("HY010", SQLFreeHandle(SQL_HANDLE_STMT, statement));
    assert_int_equal(SQLParamData(statement, NULL), SQL_NEED_DATA);
    OK(SQLCancel(statement));
    fetch_row("SELECT 1");
}

TEST(handles_are_freed_from_the_inside_out)
{
    SQLHANDLE closed, child;

    ANSWERS(SQL_ERROR, "HY010", SQL_HANDLE_ENV, environment,
            SQLFreeHandle(SQL_HANDLE_ENV, environment));
    CONNECTION_FAILS("HY010", connection, SQLFreeHandle(SQL_HANDLE_DBC, connection));
    CONNECTION_FAILS("08002", connection, SQLConnect(connection, SQL_TEXT("a"), NULL, 0, NULL, 0));
    OK(SQLAllocHandle(SQL_HANDLE_DBC, environment, &closed));
    CONNECTION_FAILS("08003", closed, SQLAllocHandle(SQL_HANDLE_STMT, closed, &child));
    CONNECTION_FAILS("08003", closed, SQLEndTran(SQL_HANDLE_DBC, closed, SQL_COMMIT));
    CONNECTION_FAILS("08003", closed, SQLDisconnect(closed));
    CONNECTION_FAILS("28000", closed, SQLDriverConnect(closed, NULL, NULL, 0, NULL, 0, NULL, 0));
    OK(SQLFreeHandle(SQL_HANDLE_DBC, closed));
}

TEST(required_pointers_and_lengths_are_checked)
{
    FAILS("HY009", SQLExecDirect(statement, NULL, SQL_NTS));
    FAILS("HY009", SQLPrepareW(statement, NULL, 3));
    FAILS("HY090", SQLPrepare(statement, (SQLCHAR *)"SELECT 1", -9));
    FAILS("HY090", SQLPrepare(statement, (SQLCHAR *)"SELECT\0 1", 9));
    FAILS("22018", SQLPrepareW(statement, (SQLWCHAR[]){'a', 0xD83D}, 2));
    FAILS("HY009", SQLPrimaryKeys(statement, NULL, 0, NULL, 0, NULL, 0));
    FAILS("HY009", SQLForeignKeys(statement, NULL, 0, NULL, 0, NULL, 0, NULL, 0, NULL, 0, NULL, 0));
    FAILS("HY009", SQLBindParameter(statement, 1, SQL_PARAM_INPUT, SQL_C_CHAR, SQL_CHAR, 0, 0, NULL,
                                    0, NULL));
    FAILS("HYC00", SQLBindParameter(statement, 1, SQL_PARAM_OUTPUT, SQL_C_SLONG, SQL_INTEGER, 0, 0,
                                    &number, 0, NULL));
    FAILS("07002", SQLExecDirect(statement, SQL_TEXT("SELECT ?")));
    CONNECTION_FAILS("HY009", connection, SQLAllocHandle(SQL_HANDLE_STMT, connection, NULL));
    CONNECTION_FAILS("HY009", connection, SQLGetFunctions(connection, SQL_API_SQLFETCH, NULL));
}

/* One of many calls on `handle`, with null pointers wherever ODBC allows them. */
static SQLRETURN some_call(SQLHANDLE handle, unsigned which)
{
    switch (which) {
    case 0:
        return SQLPrepare(handle, SQL_TEXT("SELECT ? + id, name FROM item"));
    case 1:
        return SQLExecDirect(handle, SQL_TEXT("SELECT * FROM item"));
    case 2:
        return SQLExecDirect(handle, SQL_TEXT("SELECT * FROM secret"));
    case 3:
        return SQLColumns(handle, NULL, 0, NULL, 0, SQL_TEXT("item"), NULL, 0);
    case 4:
        return SQLGetTypeInfo(handle, SQL_ALL_TYPES);
    case 5:
        return SQLExecute(handle);
    case 6:
        return SQLFetch(handle);
    case 7:
        return SQLExtendedFetch(handle, SQL_FETCH_NEXT, 0, NULL, NULL);
    case 8:
        return SQLGetData(handle, 2, SQL_C_WCHAR, &number, sizeof number, NULL);
    case 9:
        return SQLBindCol(handle, 3, SQL_C_CHAR, &number, sizeof number, NULL);
    case 10:
        return SQLDescribeCol(handle, 2, NULL, 0, NULL, NULL, NULL, NULL, NULL);
    case 11:
        return SQLColAttribute(handle, 1, SQL_DESC_DISPLAY_SIZE, NULL, 0, NULL, NULL);
    case 12:
        return SQLDescribeParam(handle, 1, NULL, NULL, NULL, NULL);
    case 13:
        return SQLParamData(handle, NULL);
    case 14:
        return SQLPutData(handle, &number, 0);
    case 15:
        return SQLCancel(handle);
    case 16:
        return SQLMoreResults(handle);
    case 17:
        return SQLCloseCursor(handle);
    case 18:
        return SQLRowCount(handle, NULL);
    default:
        return SQLFreeStmt(handle, which % 2 ? SQL_CLOSE : SQL_UNBIND);
    }
}

enum { CALLS = 21 };

TEST(a_null_handle_or_one_of_another_type_is_invalid)
{
    for (unsigned which = 0; which < CALLS; which++) {
        assert_int_equal(some_call(NULL, which), SQL_INVALID_HANDLE);
        assert_int_equal(some_call(connection, which), SQL_INVALID_HANDLE);
    }
    assert_int_equal(SQLDisconnect(statement), SQL_INVALID_HANDLE);
    assert_int_equal(SQLFreeHandle(SQL_HANDLE_ENV, NULL), SQL_INVALID_HANDLE);
}

TEST(calls_in_any_order_leave_a_diagnostic_or_succeed)
{
    unsigned seed = 5;

    for (int round = 0; round < 6000; round++) {
        if (round % 20 == 0)
            bind_number(rand_r(&seed) % 2 ? &at_execution : NULL);
        SQLRETURN outcome = some_call(statement, (unsigned)rand_r(&seed) % CALLS);
        if (outcome == SQL_ERROR || outcome == SQL_SUCCESS_WITH_INFO)
            assert_int_equal(strlen(sqlstate_of(SQL_HANDLE_STMT, statement)), SQL_SQLSTATE_SIZE);
    }
    OK(SQLCancel(statement));
    OK(SQLFreeStmt(statement, SQL_UNBIND));
    fetch_row("SELECT 'still here'");
    assert_string_equal(text_of(1), "still here");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONNECTED(a_fresh_statement_has_nothing_to_give),
        CONNECTED(a_cursor_must_be_on_a_row_and_closed_before_reuse),
        CONNECTED(a_statement_that_waits_for_data_takes_nothing_else),
        CONNECTED(handles_are_freed_from_the_inside_out),
        CONNECTED(required_pointers_and_lengths_are_checked),
        CONNECTED(a_null_handle_or_one_of_another_type_is_invalid),
        CONNECTED(calls_in_any_order_leave_a_diagnostic_or_succeed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
