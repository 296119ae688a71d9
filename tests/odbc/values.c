/* Conversions to and from the C types, arrays of rows and parameters, and data at execution. */
#include "fixture.h"

#include "base/macros.h"

#include <stdio.h>

struct conversion {
    const char *sql, *sqlstate;
    SQLSMALLINT c_type, sql_type;
    const void *value;
    size_t size;
};

#define VALUE(type, ...) &(type){__VA_ARGS__}, sizeof(type)

/* A row with an SQL type is also sent as a parameter, which must equal its expression. */
static const struct conversion conversions[] = {
    {"-128", "", SQL_C_STINYINT, SQL_TINYINT, VALUE(int8_t, -128)},
    {"128", "22003", SQL_C_STINYINT},
    {"65535", "", SQL_C_USHORT, SQL_INTEGER, VALUE(uint16_t, 65535)},
    {"-1", "22003", SQL_C_ULONG},
    {"18446744073709551615", "", SQL_C_UBIGINT, SQL_BIGINT, VALUE(uint64_t, UINT64_MAX)},
    {"-9223372036854775808", "", SQL_C_SBIGINT, SQL_BIGINT, VALUE(int64_t, INT64_MIN)},
    {"-7.9", "01S07", SQL_C_SLONG, 0, VALUE(int32_t, -7)},
    {"' 42 '", "", SQL_C_SLONG, 0, VALUE(int32_t, 42)},
    {"'4x'", "22018", SQL_C_SLONG},
    {"true", "", SQL_C_BIT, SQL_BIT, VALUE(uint8_t, 1)},
    {"2", "22003", SQL_C_BIT},
    {"0.1::float8", "", SQL_C_DOUBLE, SQL_DOUBLE, VALUE(double, 0.1)},
    {"0.1::float4", "", SQL_C_FLOAT, SQL_REAL, VALUE(float, 0.1F)},
    {"1e300", "22003", SQL_C_FLOAT},
    {"-2.56", "", SQL_C_NUMERIC, SQL_NUMERIC, VALUE(SQL_NUMERIC_STRUCT, 38, 2, 0, {0, 1})},
    {"date '2024-02-29'", "", SQL_C_TYPE_DATE, SQL_TYPE_DATE, VALUE(SQL_DATE_STRUCT, 2024, 2, 29)},
    {"time '23:59:58'", "", SQL_C_TYPE_TIME, SQL_TYPE_TIME, VALUE(SQL_TIME_STRUCT, 23, 59, 58)},
    {"timestamp '2024-01-02 03:04:05.000006'", "", SQL_C_TYPE_TIMESTAMP, SQL_TYPE_TIMESTAMP,
     VALUE(SQL_TIMESTAMP_STRUCT, 2024, 1, 2, 3, 4, 5, 6000)},
    {"timestamp '2024-01-02 03:04'", "01S07", SQL_C_TYPE_DATE, 0,
     VALUE(SQL_DATE_STRUCT, 2024, 1, 2)},
    {"date '2024-01-02'", "07006", SQL_C_SLONG},
    {"uuid '00000001-0002-0003-0405-060708090a0b'", "", SQL_C_GUID, SQL_GUID,
     VALUE(SQLGUID, 1, 2, 3, {4, 5, 6, 7, 8, 9, 10, 11})},
};

TEST(values_convert_exactly_or_say_what_was_lost)
{
    for (const struct conversion *row = conversions; row < conversions + COUNT_OF(conversions);
         row++) {
        char sql[128], out[32] = {0};

        snprintf(sql, sizeof sql, "SELECT %s", row->sql);
        fetch_row(sql);
        SQLGetData(statement, 1, row->c_type, out, 0, NULL);
        assert_string_equal(sqlstate_of(SQL_HANDLE_STMT, statement), row->sqlstate);
        if (row->value)
            assert_memory_equal(out, row->value, row->size);
        if (!row->sql_type)
            continue;
        OK(SQLBindParameter(statement, 1, SQL_PARAM_INPUT, row->c_type, row->sql_type, 0, 0, out, 0,
                            NULL));
        snprintf(sql, sizeof sql, "SELECT ? = %s", row->sql);
        fetch_row(sql);
        assert_string_equal(text_of(1), "1");
    }
}

TEST(a_number_is_never_cut_to_another_number)
{
    char out[4];

    fetch_row("SELECT 12345, 1.2345");
    FAILS("22003", SQLGetData(statement, 1, SQL_C_CHAR, out, sizeof out, NULL));
    WARNS("01004", SQLGetData(statement, 2, SQL_C_CHAR, out, sizeof out, NULL));
    assert_string_equal(out, "1.2");
}

static void set(SQLINTEGER attribute, SQLULEN value)
{
    OK(SQLSetStmtAttr(statement, attribute, (SQLPOINTER)value, 0));
}

TEST(rows_arrive_in_arrays_by_row_and_scroll)
{
    struct {
        SQLINTEGER id;
        char name[6];
        SQLLEN length;
    } rows[2];
    SQLUSMALLINT statuses[2];
    SQLULEN fetched;

    set(SQL_ATTR_CURSOR_TYPE, SQL_CURSOR_STATIC);
    set(SQL_ATTR_ROW_ARRAY_SIZE, 2);
    set(SQL_ATTR_ROW_BIND_TYPE, sizeof *rows);
    set(SQL_ATTR_ROW_STATUS_PTR, (SQLULEN)statuses);
    set(SQL_ATTR_ROWS_FETCHED_PTR, (SQLULEN)&fetched);
    OK(SQLBindCol(statement, 1, SQL_C_SLONG, &rows->id, 0, NULL));
    OK(SQLBindCol(statement, 2, SQL_C_CHAR, rows->name, sizeof rows->name, &rows->length));
    OK(SQLExecDirect(statement, SQL_TEXT("SELECT id, name FROM item ORDER BY id")));

    WARNS("01004", SQLFetch(statement));
    assert_true(fetched == 2 && rows[1].id == 2 && rows[1].length == strlen("café 😀"));
    assert_true(statuses[0] == SQL_ROW_SUCCESS && statuses[1] == SQL_ROW_SUCCESS_WITH_INFO);
    OK(SQLFetch(statement));
    assert_true(fetched == 1 && statuses[1] == SQL_ROW_NOROW);
    assert_string_equal(rows[0].name, "water");
    assert_int_equal(SQLFetch(statement), SQL_NO_DATA);
    WARNS("01004", SQLFetchScroll(statement, SQL_FETCH_ABSOLUTE, -2));
    assert_true(rows[0].id == 2 && rows[1].id == 3);
}

TEST(arrays_by_column_go_in_and_come_back)
{
    SQLINTEGER ids[] = {1, 2, 3}, read[3] = {0};
    SQLUSMALLINT skipped[] = {SQL_PARAM_PROCEED, SQL_PARAM_IGNORE, SQL_PARAM_PROCEED}, statuses[3];
    SQLLEN count;

    set(SQL_ATTR_PARAMSET_SIZE, 3);
    set(SQL_ATTR_PARAM_OPERATION_PTR, (SQLULEN)skipped);
    set(SQL_ATTR_PARAM_STATUS_PTR, (SQLULEN)statuses);
    OK(SQLBindParameter(statement, 1, SQL_PARAM_INPUT, SQL_C_SLONG, SQL_INTEGER, 0, 0, ids, 0,
                        NULL));
    OK(SQLExecDirect(statement, SQL_TEXT("INSERT INTO note (id) VALUES (?)")));
    OK(SQLRowCount(statement, &count));
    assert_true(count == 2 && statuses[1] == SQL_PARAM_UNUSED && statuses[2] == SQL_PARAM_SUCCESS);

    ids[0] = 9;
    FAILS("23000", SQLExecDirect(statement, SQL_TEXT("INSERT INTO note (id) VALUES (?)")));
    assert_true(statuses[0] == SQL_PARAM_UNUSED && statuses[2] == SQL_PARAM_ERROR);

    set(SQL_ATTR_ROW_ARRAY_SIZE, 3);
    OK(SQLBindCol(statement, 1, SQL_C_SLONG, read, 0, NULL));
    fetch_row("SELECT id FROM note ORDER BY id");
    assert_true(read[0] == 1 && read[1] == 3 && read[2] == 0);
}

TEST(data_at_execution_joins_its_pieces)
{
    SQLWCHAR text[] = {'a', 0xD83D, 0xDE00};
    SQLLEN later = SQL_DATA_AT_EXEC;
    SQLPOINTER token;

    OK(SQLBindParameter(statement, 1, SQL_PARAM_INPUT, SQL_C_WCHAR, SQL_WLONGVARCHAR, 0, 0, text, 0,
                        &later));
    assert_int_equal(SQLExecDirect(statement, SQL_TEXT("SELECT ?")), SQL_NEED_DATA);
    assert_int_equal(SQLParamData(statement, &token), SQL_NEED_DATA);
    assert_ptr_equal(token, text);
    OK(SQLPutData(statement, text, 2 * sizeof *text));
    OK(SQLPutData(statement, text + 2, sizeof *text));
    OK(SQLParamData(statement, &token));
    OK(SQLFetch(statement));
    assert_string_equal(text_of(1), "a😀");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONNECTED(values_convert_exactly_or_say_what_was_lost),
        CONNECTED(a_number_is_never_cut_to_another_number),
        CONNECTED(rows_arrive_in_arrays_by_row_and_scroll),
        CONNECTED(arrays_by_column_go_in_and_come_back),
        CONNECTED(data_at_execution_joins_its_pieces),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
