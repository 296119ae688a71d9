/* What the driver says of itself and of the host: SQLGetInfo and SQLGetFunctions. */
#include "base/bounds.h"
#include "client/registration.h"
#include "odbc-shim/buffers.h"
#include "odbc-shim/connection.h"
#include "odbc-shim/diagnostics.h"

#include <stdlib.h>
#include <string.h>

/* Text, or a number of `size` bytes. */
struct answer {
    SQLUSMALLINT id;
    const char *text;
    size_t size;
    SQLUINTEGER number;
};

#define SHORT(id, number)                                                                          \
    {                                                                                              \
        id, NULL, sizeof(SQLUSMALLINT), number                                                     \
    }
#define LONG(id, number)                                                                           \
    {                                                                                              \
        id, NULL, sizeof(SQLUINTEGER), number                                                      \
    }

/* What holds on every host. A limit of 0 is "unknown". */
static const struct answer constants[] = {
    {SQL_ACCESSIBLE_PROCEDURES, "N"},
    {SQL_ACCESSIBLE_TABLES, "N"},
    {SQL_CATALOG_NAME, "N"},
    {SQL_CATALOG_NAME_SEPARATOR, ""},
    {SQL_CATALOG_TERM, ""},
    {SQL_COLLATION_SEQ, ""},
    {SQL_COLUMN_ALIAS, "Y"},
    {SQL_DBMS_NAME, ODBC_DRIVER_NAME},
    {SQL_DESCRIBE_PARAMETER, "Y"},
    {SQL_DRIVER_NAME, "libleveeodbc.so"},
    {SQL_DRIVER_ODBC_VER, "03.80"},
    {SQL_EXPRESSIONS_IN_ORDERBY, "Y"},
    {SQL_INTEGRITY, "N"},
    {SQL_KEYWORDS, ""},
    {SQL_LIKE_ESCAPE_CLAUSE, "Y"},
    {SQL_MAX_ROW_SIZE_INCLUDES_LONG, "Y"},
    {SQL_MULT_RESULT_SETS, "N"},
    {SQL_MULTIPLE_ACTIVE_TXN, "Y"},
    {SQL_NEED_LONG_DATA_LEN, "N"},
    {SQL_ORDER_BY_COLUMNS_IN_SELECT, "N"},
    {SQL_OUTER_JOINS, "Y"},
    {SQL_PROCEDURE_TERM, "procedure"},
    {SQL_PROCEDURES, "N"},
    {SQL_ROW_UPDATES, "N"},
    {SQL_SCHEMA_TERM, "schema"},
    {SQL_SEARCH_PATTERN_ESCAPE, "\\"},
    {SQL_SERVER_NAME, "levee"},
    {SQL_SPECIAL_CHARACTERS, ""},
    {SQL_TABLE_TERM, "table"},
    {SQL_USER_NAME, "levee"},
    {SQL_XOPEN_CLI_YEAR, "1995"},

    SHORT(SQL_CONCAT_NULL_BEHAVIOR, SQL_CB_NULL),
    SHORT(SQL_CORRELATION_NAME, SQL_CN_ANY),
    SHORT(SQL_CURSOR_COMMIT_BEHAVIOR, SQL_CB_PRESERVE),
    SHORT(SQL_CURSOR_ROLLBACK_BEHAVIOR, SQL_CB_PRESERVE),
    SHORT(SQL_GROUP_BY, SQL_GB_GROUP_BY_CONTAINS_SELECT),
    SHORT(SQL_MAX_COLUMN_NAME_LEN, 128),
    SHORT(SQL_MAX_SCHEMA_NAME_LEN, 128),
    SHORT(SQL_MAX_TABLE_NAME_LEN, 128),
    SHORT(SQL_MAX_IDENTIFIER_LEN, 128),
    SHORT(SQL_NON_NULLABLE_COLUMNS, SQL_NNC_NON_NULL),
    SHORT(SQL_ODBC_API_CONFORMANCE, SQL_OAC_LEVEL1),
    SHORT(SQL_ODBC_SQL_CONFORMANCE, SQL_OSC_MINIMUM),

    LONG(SQL_AGGREGATE_FUNCTIONS, SQL_AF_ALL),
    LONG(SQL_CURSOR_SENSITIVITY, SQL_INSENSITIVE),
    LONG(SQL_FETCH_DIRECTION, SQL_FD_FETCH_NEXT | SQL_FD_FETCH_FIRST | SQL_FD_FETCH_LAST |
                                  SQL_FD_FETCH_PRIOR | SQL_FD_FETCH_ABSOLUTE |
                                  SQL_FD_FETCH_RELATIVE),
    LONG(SQL_FORWARD_ONLY_CURSOR_ATTRIBUTES1, SQL_CA1_NEXT),
    LONG(SQL_FORWARD_ONLY_CURSOR_ATTRIBUTES2,
         SQL_CA2_READ_ONLY_CONCURRENCY | SQL_CA2_MAX_ROWS_SELECT),
    LONG(SQL_GETDATA_EXTENSIONS, SQL_GD_ANY_COLUMN | SQL_GD_ANY_ORDER | SQL_GD_BOUND),
    LONG(SQL_INSERT_STATEMENT, SQL_IS_INSERT_LITERALS | SQL_IS_INSERT_SEARCHED),
    LONG(SQL_MAX_STATEMENT_LEN, MAX_STATEMENT_BYTES),
    LONG(SQL_NUMERIC_FUNCTIONS, SQL_FN_NUM_ABS | SQL_FN_NUM_ROUND),
    LONG(SQL_ODBC_INTERFACE_CONFORMANCE, SQL_OIC_CORE),
    LONG(SQL_OJ_CAPABILITIES, SQL_OJ_LEFT | SQL_OJ_NESTED | SQL_OJ_NOT_ORDERED | SQL_OJ_INNER |
                                  SQL_OJ_ALL_COMPARISON_OPS),
    LONG(SQL_PARAM_ARRAY_ROW_COUNTS, SQL_PARC_NO_BATCH),
    LONG(SQL_PARAM_ARRAY_SELECTS, SQL_PAS_BATCH),
    LONG(SQL_SCHEMA_USAGE, SQL_SU_DML_STATEMENTS | SQL_SU_TABLE_DEFINITION),
    LONG(SQL_SCROLL_CONCURRENCY, SQL_SCCO_READ_ONLY),
    LONG(SQL_SCROLL_OPTIONS, SQL_SO_FORWARD_ONLY | SQL_SO_STATIC),
    LONG(SQL_SQL_CONFORMANCE, SQL_SC_SQL92_ENTRY),
    LONG(SQL_SQL92_PREDICATES, SQL_SP_BETWEEN | SQL_SP_COMPARISON | SQL_SP_EXISTS | SQL_SP_IN |
                                   SQL_SP_ISNOTNULL | SQL_SP_ISNULL | SQL_SP_LIKE),
    LONG(SQL_SQL92_RELATIONAL_JOIN_OPERATORS,
         SQL_SRJO_CROSS_JOIN | SQL_SRJO_INNER_JOIN | SQL_SRJO_LEFT_OUTER_JOIN),
    LONG(SQL_SQL92_VALUE_EXPRESSIONS,
         SQL_SVE_CASE | SQL_SVE_CAST | SQL_SVE_COALESCE | SQL_SVE_NULLIF),
    LONG(SQL_STATIC_CURSOR_ATTRIBUTES1, SQL_CA1_NEXT | SQL_CA1_ABSOLUTE | SQL_CA1_RELATIVE),
    LONG(SQL_STATIC_CURSOR_ATTRIBUTES2, SQL_CA2_READ_ONLY_CONCURRENCY | SQL_CA2_MAX_ROWS_SELECT),
    LONG(SQL_STRING_FUNCTIONS, SQL_FN_STR_LCASE | SQL_FN_STR_LENGTH | SQL_FN_STR_LTRIM |
                                   SQL_FN_STR_REPLACE | SQL_FN_STR_RTRIM | SQL_FN_STR_UCASE),
    LONG(SQL_SUBQUERIES,
         SQL_SQ_COMPARISON | SQL_SQ_CORRELATED_SUBQUERIES | SQL_SQ_EXISTS | SQL_SQ_IN),
    LONG(SQL_SYSTEM_FUNCTIONS, SQL_FN_SYS_IFNULL),
    LONG(SQL_TIMEDATE_FUNCTIONS, SQL_FN_TD_CURDATE | SQL_FN_TD_CURTIME | SQL_FN_TD_NOW),
    LONG(SQL_TXN_ISOLATION_OPTION, SQL_TXN_READ_UNCOMMITTED | SQL_TXN_READ_COMMITTED |
                                       SQL_TXN_REPEATABLE_READ | SQL_TXN_SERIALIZABLE),
    LONG(SQL_UNION, SQL_U_UNION | SQL_U_UNION_ALL),
};

/* What is unknown or not supported, and so answers 0. */
static const SQLUSMALLINT short_zeros[] = {
    SQL_ACTIVE_ENVIRONMENTS,       SQL_CATALOG_LOCATION,        SQL_FILE_USAGE,
    SQL_MAX_CATALOG_NAME_LEN,      SQL_MAX_COLUMNS_IN_GROUP_BY, SQL_MAX_COLUMNS_IN_INDEX,
    SQL_MAX_COLUMNS_IN_ORDER_BY,   SQL_MAX_COLUMNS_IN_SELECT,   SQL_MAX_COLUMNS_IN_TABLE,
    SQL_MAX_CONCURRENT_ACTIVITIES, SQL_MAX_CURSOR_NAME_LEN,     SQL_MAX_DRIVER_CONNECTIONS,
    SQL_MAX_PROCEDURE_NAME_LEN,    SQL_MAX_TABLES_IN_SELECT,    SQL_MAX_USER_NAME_LEN,
};

static const SQLUSMALLINT long_zeros[] = {
    SQL_ALTER_DOMAIN,
    SQL_ALTER_TABLE,
    SQL_ASYNC_DBC_FUNCTIONS,
    SQL_ASYNC_MODE,
    SQL_BATCH_ROW_COUNT,
    SQL_BATCH_SUPPORT,
    SQL_BOOKMARK_PERSISTENCE,
    SQL_CATALOG_USAGE,
    SQL_CONVERT_FUNCTIONS,
    SQL_CONVERT_GUID,
    SQL_CONVERT_INTERVAL_DAY_TIME,
    SQL_CONVERT_INTERVAL_YEAR_MONTH,
    SQL_CONVERT_WCHAR,
    SQL_CONVERT_WLONGVARCHAR,
    SQL_CONVERT_WVARCHAR,
    SQL_CREATE_ASSERTION,
    SQL_CREATE_CHARACTER_SET,
    SQL_CREATE_COLLATION,
    SQL_CREATE_DOMAIN,
    SQL_CREATE_SCHEMA,
    SQL_CREATE_TABLE,
    SQL_CREATE_TRANSLATION,
    SQL_CREATE_VIEW,
    SQL_DATETIME_LITERALS,
    SQL_DDL_INDEX,
    SQL_DROP_ASSERTION,
    SQL_DROP_CHARACTER_SET,
    SQL_DROP_COLLATION,
    SQL_DROP_DOMAIN,
    SQL_DROP_SCHEMA,
    SQL_DROP_TABLE,
    SQL_DROP_TRANSLATION,
    SQL_DROP_VIEW,
    SQL_DYNAMIC_CURSOR_ATTRIBUTES1,
    SQL_DYNAMIC_CURSOR_ATTRIBUTES2,
    SQL_INDEX_KEYWORDS,
    SQL_INFO_SCHEMA_VIEWS,
    SQL_KEYSET_CURSOR_ATTRIBUTES1,
    SQL_KEYSET_CURSOR_ATTRIBUTES2,
    SQL_LOCK_TYPES,
    SQL_MAX_ASYNC_CONCURRENT_STATEMENTS,
    SQL_MAX_BINARY_LITERAL_LEN,
    SQL_MAX_CHAR_LITERAL_LEN,
    SQL_MAX_INDEX_SIZE,
    SQL_MAX_ROW_SIZE,
    SQL_POS_OPERATIONS,
    SQL_POSITIONED_STATEMENTS,
    SQL_SQL92_DATETIME_FUNCTIONS,
    SQL_SQL92_FOREIGN_KEY_DELETE_RULE,
    SQL_SQL92_FOREIGN_KEY_UPDATE_RULE,
    SQL_SQL92_GRANT,
    SQL_SQL92_NUMERIC_VALUE_FUNCTIONS,
    SQL_SQL92_REVOKE,
    SQL_SQL92_ROW_VALUE_CONSTRUCTOR,
    SQL_SQL92_STRING_FUNCTIONS,
    SQL_STANDARD_CLI_CONFORMANCE,
    SQL_STATIC_SENSITIVITY,
    SQL_TIMEDATE_ADD_INTERVALS,
    SQL_TIMEDATE_DIFF_INTERVALS,
};

/* Every entry point that the library exports, and no other. */
static const SQLUSMALLINT functions[] = {
    SQL_API_SQLALLOCHANDLE,    SQL_API_SQLBINDCOL,        SQL_API_SQLBINDPARAMETER,
    SQL_API_SQLCANCEL,         SQL_API_SQLCLOSECURSOR,    SQL_API_SQLCOLATTRIBUTE,
    SQL_API_SQLCOLUMNS,        SQL_API_SQLCONNECT,        SQL_API_SQLDESCRIBECOL,
    SQL_API_SQLDESCRIBEPARAM,  SQL_API_SQLDISCONNECT,     SQL_API_SQLDRIVERCONNECT,
    SQL_API_SQLENDTRAN,        SQL_API_SQLEXECDIRECT,     SQL_API_SQLEXECUTE,
    SQL_API_SQLEXTENDEDFETCH,  SQL_API_SQLFETCH,          SQL_API_SQLFETCHSCROLL,
    SQL_API_SQLFOREIGNKEYS,    SQL_API_SQLFREEHANDLE,     SQL_API_SQLFREESTMT,
    SQL_API_SQLGETCONNECTATTR, SQL_API_SQLGETDATA,        SQL_API_SQLGETDESCFIELD,
    SQL_API_SQLGETDIAGFIELD,   SQL_API_SQLGETDIAGREC,     SQL_API_SQLGETENVATTR,
    SQL_API_SQLGETFUNCTIONS,   SQL_API_SQLGETINFO,        SQL_API_SQLGETSTMTATTR,
    SQL_API_SQLGETTYPEINFO,    SQL_API_SQLMORERESULTS,    SQL_API_SQLNATIVESQL,
    SQL_API_SQLNUMPARAMS,      SQL_API_SQLNUMRESULTCOLS,  SQL_API_SQLPARAMDATA,
    SQL_API_SQLPREPARE,        SQL_API_SQLPRIMARYKEYS,    SQL_API_SQLPUTDATA,
    SQL_API_SQLROWCOUNT,       SQL_API_SQLSETCONNECTATTR, SQL_API_SQLSETDESCFIELD,
    SQL_API_SQLSETENVATTR,     SQL_API_SQLSETSTMTATTR,    SQL_API_SQLSPECIALCOLUMNS,
    SQL_API_SQLSTATISTICS,     SQL_API_SQLTABLES,
};

static bool is_among(SQLUSMALLINT id, const SQLUSMALLINT *ids, size_t count)
{
    while (count && ids[count - 1] != id)
        count--;
    return count != 0;
}

static const struct answer *find_answer(SQLUSMALLINT id, const struct answer *answers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (answers[i].id == id)
            return &answers[i];
    return NULL;
}

/* "0.1.0" as ODBC writes versions: "00.01.0000". */
static const char *odbc_version(const char *version, char text[static 40])
{
    char *rest = "";
    long major = version ? strtol(version, &rest, 10) : 0;
    long minor = strtol(rest + !!*rest, &rest, 10);

    snprintf(text, 40, "%02d.%02d.%04d", (int)major, (int)minor,
             (int)strtol(rest + !!*rest, NULL, 10));
    return text;
}

static SQLRETURN get_info(struct connection *connection, SQLUSMALLINT id, struct odbc_output out)
{
    const struct odbc_syntax *syntax = &odbc_syntaxes[connection->dialect];
    char ours[40], proxys[40];
    const struct answer of_connection[] = {
        {SQL_DATA_SOURCE_NAME, buf_text(&connection->source)},
        {SQL_DATA_SOURCE_READ_ONLY, connection->read_only ? "Y" : "N"},
        {SQL_DATABASE_NAME, buf_text(&connection->alias)},
        {SQL_DBMS_VER, odbc_version(PQparameterStatus(connection->proxy, "levee.version"), proxys)},
        {SQL_DRIVER_VER, odbc_version(LEVEE_VERSION, ours)},
        {SQL_IDENTIFIER_QUOTE_CHAR, syntax->identifier_quote},
        SHORT(SQL_IDENTIFIER_CASE, syntax->identifier_case),
        SHORT(SQL_NULL_COLLATION, syntax->null_collation),
        SHORT(SQL_QUOTED_IDENTIFIER_CASE, syntax->quoted_identifier_case),
        SHORT(SQL_TXN_CAPABLE, syntax->transaction_capability),
        LONG(SQL_DEFAULT_TXN_ISOLATION, syntax->default_isolation),
    };
    const struct answer *answer = find_answer(id, constants, COUNT_OF(constants));

    if (!answer && !connection->proxy)
        return odbc_not_connected(&connection->handle);
    if (answer || (answer = find_answer(id, of_connection, COUNT_OF(of_connection))))
        return answer->text ? odbc_write(&connection->handle, answer->text, out)
                            : odbc_write_number(answer->number, answer->size, out);
    if (is_among(id, short_zeros, COUNT_OF(short_zeros)))
        return odbc_write_number(0, sizeof(SQLUSMALLINT), out);
    if (is_among(id, long_zeros, COUNT_OF(long_zeros)) ||
        (id >= SQL_CONVERT_BIGINT && id <= SQL_CONVERT_LONGVARBINARY))
        return odbc_write_number(0, sizeof(SQLUINTEGER), out);
    return odbc_error(&connection->handle, "HY096", "information type %u is not known", id);
}

SQLRETURN SQLGetInfo(SQLHDBC handle, SQLUSMALLINT id, SQLPOINTER value, SQLSMALLINT capacity,
                     SQLSMALLINT *length)
{
    return ODBC_CALL(handle, SQL_HANDLE_DBC,
                     get_info(handle, id, odbc_bytes_out(value, capacity, length, NARROW)));
}

SQLRETURN SQLGetInfoW(SQLHDBC handle, SQLUSMALLINT id, SQLPOINTER value, SQLSMALLINT capacity,
                      SQLSMALLINT *length)
{
    return ODBC_CALL(handle, SQL_HANDLE_DBC,
                     get_info(handle, id, odbc_bytes_out(value, capacity, length, WIDE)));
}

static SQLRETURN get_functions(struct handle *handle, SQLUSMALLINT id, SQLUSMALLINT *supported)
{
    const SQLUSMALLINT odbc2_functions = 100;

    if (!supported)
        return odbc_null_pointer(handle);
    if (id == SQL_API_ODBC3_ALL_FUNCTIONS) {
        memset(supported, 0, SQL_API_ODBC3_ALL_FUNCTIONS_SIZE * sizeof *supported);
        for (size_t i = 0; i < COUNT_OF(functions); i++)
            supported[functions[i] / 16] |= (SQLUSMALLINT)(1U << functions[i] % 16);
    } else if (id == SQL_API_ALL_FUNCTIONS) {
        for (SQLUSMALLINT each = 0; each < odbc2_functions; each++)
            supported[each] = is_among(each, functions, COUNT_OF(functions));
    } else {
        *supported = is_among(id, functions, COUNT_OF(functions));
    }
    return SQL_SUCCESS;
}

SQLRETURN SQLGetFunctions(SQLHDBC handle, SQLUSMALLINT id, SQLUSMALLINT *supported)
{
    return ODBC_CALL(handle, SQL_HANDLE_DBC, get_functions(handle, id, supported));
}
