/* Every buffer that the driver fills with text, at every size up to the exact one. Each is on the
 * heap and no larger than the driver is told, so AddressSanitizer sees any overrun. */
#include "fixture.h"

#include "base/macros.h"

#include <stdbool.h>
#include <uchar.h>

enum output {
    OUT_COMPLETED_STRING,
    OUT_NATIVE_SQL,
    OUT_COLUMN_NAME,
    OUT_DIAGNOSTIC_MESSAGE,
    /* From here on, sizes count bytes and not characters. */
    OUT_DIAGNOSTIC_FIELD,
    OUT_INFO,
    OUT_CONNECTION_ATTRIBUTE,
    OUT_COLUMN_ATTRIBUTE,
    OUT_DESCRIPTOR_FIELD,
    OUT_DATA,
    OUT_BOUND_COLUMN,
    OUTPUTS
};

static const char *const expected[OUTPUTS] = {
    [OUT_COMPLETED_STRING] = "Driver={LeveeODBC};Alias=libpq",
    [OUT_NATIVE_SQL] = "SELECT $1",
    [OUT_COLUMN_NAME] = "label",
    [OUT_DIAGNOSTIC_MESSAGE] = "[Levee]there is no column 9",
    [OUT_DIAGNOSTIC_FIELD] = "[Levee]there is no column 9",
    [OUT_INFO] = "LeveeODBC",
    [OUT_CONNECTION_ATTRIBUTE] = "libpq",
    [OUT_COLUMN_ATTRIBUTE] = "label",
    [OUT_DESCRIPTOR_FIELD] = "label",
    [OUT_DATA] = "value",
    [OUT_BOUND_COLUMN] = "value",
};

/* The calls report lengths in three widths. */
struct lengths {
    SQLSMALLINT small;
    SQLINTEGER medium;
    SQLLEN large;
};

static SQLRETURN connect_again(bool wide, void *out, SQLSMALLINT size, SQLSMALLINT *length)
{
    SQLHANDLE second;

    OK(SQLAllocHandle(SQL_HANDLE_DBC, environment, &second));
    SQLRETURN outcome = SQL_ERROR;
    if (wide)
        outcome = SQLDriverConnectW(second, NULL, u"Alias=libpq", SQL_NTS, out, size, length, 0);
    else
        outcome = SQLDriverConnect(second, NULL, SQL_TEXT("Alias=libpq"), out, size, length, 0);
    OK(SQLDisconnect(second));
    OK(SQLFreeHandle(SQL_HANDLE_DBC, second));
    return outcome;
}

static SQLRETURN fetch_bound(SQLSMALLINT type, void *out, SQLLEN size, SQLLEN *length)
{
    OK(SQLFreeStmt(statement, SQL_CLOSE));
    OK(SQLExecDirect(statement, SQL_TEXT("SELECT 'value'")));
    OK(SQLBindCol(statement, 1, type, out, size, length));
    SQLRETURN outcome = SQLFetch(statement);
    assert_string_equal(sqlstate_of(SQL_HANDLE_STMT, statement), outcome ? "01004" : "");
    OK(SQLFreeStmt(statement, SQL_UNBIND));
    return outcome;
}

#define EITHER(name, ...) (wide ? name##W(__VA_ARGS__) : name(__VA_ARGS__))

static SQLRETURN fill(enum output output, bool wide, void *out, SQLSMALLINT size,
                      struct lengths *lengths)
{
    SQLSMALLINT *small = lengths ? &lengths->small : NULL, type = wide ? SQL_C_WCHAR : SQL_C_CHAR;
    SQLINTEGER *medium = lengths ? &lengths->medium : NULL;
    SQLLEN *large = lengths ? &lengths->large : NULL;
    void *marked = wide ? (void *)u"SELECT ?" : "SELECT ?";
    SQLHANDLE descriptor;

    fetch_row("SELECT 'value' AS label");
    OK(SQLGetStmtAttr(statement, SQL_ATTR_IMP_ROW_DESC, &descriptor, 0, NULL));
    FAILS("07009", SQLColAttribute(statement, 9, SQL_DESC_NAME, NULL, 0, NULL, NULL));
    switch (output) {
    case OUT_COMPLETED_STRING:
        return connect_again(wide, out, size, small);
    case OUT_NATIVE_SQL:
        return EITHER(SQLNativeSql, connection, marked, SQL_NTS, out, size, medium);
    case OUT_COLUMN_NAME:
        return EITHER(SQLDescribeCol, statement, 1, out, size, small, NULL, NULL, NULL, NULL);
    case OUT_DIAGNOSTIC_MESSAGE:
        return EITHER(SQLGetDiagRec, SQL_HANDLE_STMT, statement, 1, NULL, NULL, out, size, small);
    case OUT_DIAGNOSTIC_FIELD:
        return EITHER(SQLGetDiagField, SQL_HANDLE_STMT, statement, 1, SQL_DIAG_MESSAGE_TEXT, out,
                      size, small);
    case OUT_INFO:
        return EITHER(SQLGetInfo, connection, SQL_DBMS_NAME, out, size, small);
    case OUT_CONNECTION_ATTRIBUTE:
        return EITHER(SQLGetConnectAttr, connection, SQL_ATTR_CURRENT_CATALOG, out, size, medium);
    case OUT_COLUMN_ATTRIBUTE:
        return EITHER(SQLColAttribute, statement, 1, SQL_DESC_LABEL, out, size, small, NULL);
    case OUT_DESCRIPTOR_FIELD:
        return EITHER(SQLGetDescField, descriptor, 1, SQL_DESC_NAME, out, size, medium);
    case OUT_DATA:
        return SQLGetData(statement, 1, type, out, size, large);
    default:
        return fetch_bound(type, out, size, large);
    }
}

/* `bytes` may end in the middle of a wide character. */
static void check_size(enum output output, size_t width, size_t bytes)
{
    const char *text = expected[output];
    size_t scale = output >= OUT_DIAGNOSTIC_FIELD ? 1 : width, room = bytes / width;
    unsigned char *block = malloc(bytes + 1), *out = block + 1; /* unaligned */
    struct lengths lengths = {0};

    assert_int_equal(fill(output, width == 2, out, (SQLSMALLINT)(bytes / scale), &lengths),
                     room > strlen(text) ? SQL_SUCCESS : SQL_SUCCESS_WITH_INFO);
    assert_int_equal(lengths.small + lengths.medium + lengths.large, strlen(text) * width / scale);
    for (size_t i = 0; i < room; i++) {
        char16_t unit = 0;
        memcpy(&unit, out + i * width, width);
        assert_int_equal(unit, i + 1 < room ? text[i] : 0);
    }
    free(block);
}

TEST(text_is_cut_and_terminated_at_every_size)
{
    for (enum output output = 0; output < OUTPUTS; output++)
        for (size_t width = 1; width <= 2; width++) {
            size_t exact = (strlen(expected[output]) + 1) * width;
            const size_t sizes[] = {0, 1, 2, exact - width, exact - 1, exact};

            for (size_t i = 0; i < COUNT_OF(sizes); i++)
                check_size(output, width, sizes[i]);
        }
}

TEST(the_buffer_or_the_length_may_be_null)
{
    for (enum output output = 0; output < OUTPUTS; output++)
        for (int wide = 0; wide <= 1; wide++) {
            char16_t out[64];
            struct lengths lengths = {0};

            OK(fill(output, wide, out, 64, NULL));
            if (output == OUT_DATA) {
                FAILS("HY009", fill(output, wide, NULL, 64, &lengths));
                continue;
            }
            assert_true(SQL_SUCCEEDED(fill(output, wide, NULL, 64, &lengths)));
            assert_true(lengths.small + lengths.medium + lengths.large >= 5);
        }
}

TEST(a_negative_size_is_an_error)
{
    char out[1];

    for (enum output output = OUT_NATIVE_SQL; output < OUT_BOUND_COLUMN; output++)
        assert_int_equal(fill(output, false, out, -7, NULL), SQL_ERROR);
    FAILS("HY090", SQLBindCol(statement, 1, SQL_C_CHAR, out, -7, NULL));
}

static void check_pieces(const char *sql, SQLSMALLINT type, size_t terminator, const void *whole,
                         size_t length)
{
    size_t step = terminator ? terminator : 1;

    for (size_t piece = step; piece <= length; piece += step) {
        char *out = malloc(piece + terminator);
        SQLLEN left;

        fetch_row(sql);
        for (size_t at = 0; at < length; at += piece) {
            assert_int_equal(
                SQLGetData(statement, 1, type, out, (SQLLEN)(piece + terminator), &left),
                length - at > piece ? SQL_SUCCESS_WITH_INFO : SQL_SUCCESS);
            assert_int_equal(left, length - at);
            assert_memory_equal(out, (const char *)whole + at,
                                length - at < piece ? length - at : piece);
        }
        assert_int_equal(SQLGetData(statement, 1, type, out, (SQLLEN)piece, &left), SQL_NO_DATA);
        free(out);
    }
}

TEST(pieces_of_any_size_join_to_the_value)
{
    check_pieces("SELECT 'a😀é😀'", SQL_C_CHAR, 1, "a😀é😀", strlen("a😀é😀"));
    check_pieces("SELECT 'a😀é😀'", SQL_C_WCHAR, 2, u"a😀é😀", sizeof u"a😀é😀" - 2);
    check_pieces("SELECT '\\x00ff5c00'::bytea", SQL_C_BINARY, 0, "\0\xff\\\0", 4);
    check_pieces("SELECT '\\x00ff5c00'::bytea", SQL_C_CHAR, 1, "00ff5c00", 8);
}

TEST(numbers_fill_exactly_their_width)
{
    SQLUSMALLINT *small = malloc(sizeof *small);
    SQLUINTEGER *medium = malloc(sizeof *medium);
    SQLULEN *large = malloc(sizeof *large);
    SQLUSMALLINT *all = malloc(SQL_API_ODBC3_ALL_FUNCTIONS_SIZE * sizeof *all);

    OK(SQLGetInfo(connection, SQL_MAX_IDENTIFIER_LEN, small, 0, NULL));
    OK(SQLGetConnectAttr(connection, SQL_ATTR_AUTOCOMMIT, medium, 0, NULL));
    OK(SQLGetStmtAttr(statement, SQL_ATTR_ROW_ARRAY_SIZE, large, 0, NULL));
    assert_true(*small == 128 && *medium == SQL_AUTOCOMMIT_ON && *large == 1);
    OK(SQLGetEnvAttr(environment, SQL_ATTR_ODBC_VERSION, medium, 0, NULL));
    assert_int_equal(*medium, SQL_OV_ODBC3);
    OK(SQLGetFunctions(connection, SQL_API_ODBC3_ALL_FUNCTIONS, all));
    assert_true(SQL_FUNC_EXISTS(all, SQL_API_SQLFETCHSCROLL));
    assert_false(SQL_FUNC_EXISTS(all, SQL_API_SQLSETPOS));
    free(small);
    free(medium);
    free(large);
    free(all);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONNECTED(text_is_cut_and_terminated_at_every_size),
        CONNECTED(the_buffer_or_the_length_may_be_null),
        CONNECTED(a_negative_size_is_an_error),
        CONNECTED(pieces_of_any_size_join_to_the_value),
        CONNECTED(numbers_fill_exactly_their_width),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
