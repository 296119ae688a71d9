/* The tables of types. */
#include "odbc-shim/types.h"

#include "odbc-shim/connection.h"
#include "wire/types.h"

#include <string.h>

#define EVERYWHERE(name) name, name, name, name, name

/* Names: PostgreSQL, SQLite, MySQL, T-SQL, generic. */
/* clang-format off */
const struct odbc_sql_type odbc_sql_types[] = {
    {SQL_GUID, FAMILY_GUID, OID_UUID, SQL_C_GUID, 36, 36,
     {"uuid", NULL, NULL, "uniqueidentifier"}},
    {SQL_WLONGVARCHAR, FAMILY_TEXT, 0, SQL_C_WCHAR, ODBC_UNBOUNDED, 0,
     {"text", "text", "longtext", "nvarchar(max)", "nclob"}},
    {SQL_WVARCHAR, FAMILY_TEXT, 0, SQL_C_WCHAR, ODBC_UNBOUNDED, 0,
     {"varchar", "varchar", "varchar", "nvarchar", "nvarchar"}},
    {SQL_WCHAR, FAMILY_TEXT, 0, SQL_C_WCHAR, 255, 0, {"char", "char", "char", "nchar", "nchar"}},
    {SQL_BIT, FAMILY_BIT, OID_BOOL, SQL_C_BIT, 1, 1,
     {"boolean", "boolean", "boolean", "bit", "boolean"}},
    {SQL_TINYINT, FAMILY_INTEGER, OID_INT2, SQL_C_STINYINT, 3, 4,
     {NULL, "tinyint", "tinyint", "tinyint"}},
    {SQL_BIGINT, FAMILY_INTEGER, OID_INT8, SQL_C_SBIGINT, 19, 20, {EVERYWHERE("bigint")}},
    {SQL_LONGVARBINARY, FAMILY_BINARY, OID_BYTEA, SQL_C_BINARY, ODBC_UNBOUNDED, 0,
     {"bytea", "blob", "longblob", "varbinary(max)", "blob"}},
    {SQL_VARBINARY, FAMILY_BINARY, OID_BYTEA, SQL_C_BINARY, ODBC_UNBOUNDED, 0,
     {"bytea", "blob", "blob", "varbinary(max)", "blob"}},
    {SQL_BINARY, FAMILY_BINARY, OID_BYTEA, SQL_C_BINARY, 255, 0, {NULL}},
    {SQL_LONGVARCHAR, FAMILY_TEXT, 0, SQL_C_CHAR, ODBC_UNBOUNDED, 0,
     {"text", "text", "longtext", "varchar(max)", "clob"}},
    {SQL_CHAR, FAMILY_TEXT, 0, SQL_C_CHAR, 255, 0, {EVERYWHERE("char")}},
    {SQL_NUMERIC, FAMILY_DECIMAL, OID_NUMERIC, SQL_C_CHAR, 38, 40, {EVERYWHERE("numeric")}},
    {SQL_DECIMAL, FAMILY_DECIMAL, OID_NUMERIC, SQL_C_CHAR, 38, 40, {EVERYWHERE("decimal")}},
    {SQL_INTEGER, FAMILY_INTEGER, OID_INT4, SQL_C_SLONG, 10, 11, {EVERYWHERE("integer")}},
    {SQL_SMALLINT, FAMILY_INTEGER, OID_INT2, SQL_C_SSHORT, 5, 6, {EVERYWHERE("smallint")}},
    {SQL_FLOAT, FAMILY_FLOAT, OID_FLOAT8, SQL_C_DOUBLE, 15, 24, {EVERYWHERE("double precision")}},
    {SQL_REAL, FAMILY_FLOAT, OID_FLOAT4, SQL_C_FLOAT, 7, 15,
     {"real", "real", "float", "real", "real"}},
    {SQL_DOUBLE, FAMILY_FLOAT, OID_FLOAT8, SQL_C_DOUBLE, 15, 24, {EVERYWHERE("double precision")}},
    {SQL_VARCHAR, FAMILY_TEXT, 0, SQL_C_CHAR, ODBC_UNBOUNDED, 0, {EVERYWHERE("varchar")}},
    {SQL_TYPE_DATE, FAMILY_DATE, OID_DATE, SQL_C_TYPE_DATE, 10, 10, {EVERYWHERE("date")}},
    {SQL_TYPE_TIME, FAMILY_TIME, OID_TIME, SQL_C_TYPE_TIME, 15, 15, {EVERYWHERE("time")}},
    {SQL_TYPE_TIMESTAMP, FAMILY_TIMESTAMP, OID_TIMESTAMP, SQL_C_TYPE_TIMESTAMP, 26, 26,
     {"timestamp", "timestamp", "datetime(6)", "datetime2", "timestamp"}},
    {0},
};
/* clang-format on */

/* The commonest first: SQLGetData looks here for every cell. */
static const struct odbc_c_type c_types[] = {
    {SQL_C_WCHAR, FAMILY_TEXT},
    {SQL_C_CHAR, FAMILY_TEXT},
    {SQL_C_LONG, FAMILY_INTEGER, sizeof(SQLINTEGER), true},
    {SQL_C_SBIGINT, FAMILY_INTEGER, sizeof(SQLBIGINT), true},
    {SQL_C_DOUBLE, FAMILY_FLOAT, sizeof(SQLDOUBLE)},
    {SQL_C_TYPE_TIMESTAMP, FAMILY_TIMESTAMP, sizeof(SQL_TIMESTAMP_STRUCT)},
    {SQL_C_SLONG, FAMILY_INTEGER, sizeof(SQLINTEGER), true},
    {SQL_C_BINARY, FAMILY_BINARY},
    {SQL_C_BIT, FAMILY_BIT, sizeof(SQLCHAR)},
    {SQL_C_TYPE_DATE, FAMILY_DATE, sizeof(SQL_DATE_STRUCT)},
    {SQL_C_TYPE_TIME, FAMILY_TIME, sizeof(SQL_TIME_STRUCT)},
    {SQL_C_NUMERIC, FAMILY_DECIMAL, sizeof(SQL_NUMERIC_STRUCT)},
    {SQL_C_FLOAT, FAMILY_FLOAT, sizeof(SQLREAL)},
    {SQL_C_GUID, FAMILY_GUID, sizeof(SQLGUID)},
    {SQL_C_UBIGINT, FAMILY_INTEGER, sizeof(SQLUBIGINT)},
    {SQL_C_ULONG, FAMILY_INTEGER, sizeof(SQLUINTEGER)},
    {SQL_C_SHORT, FAMILY_INTEGER, sizeof(SQLSMALLINT), true},
    {SQL_C_SSHORT, FAMILY_INTEGER, sizeof(SQLSMALLINT), true},
    {SQL_C_USHORT, FAMILY_INTEGER, sizeof(SQLUSMALLINT)},
    {SQL_C_TINYINT, FAMILY_INTEGER, sizeof(SQLSCHAR), true},
    {SQL_C_STINYINT, FAMILY_INTEGER, sizeof(SQLSCHAR), true},
    {SQL_C_UTINYINT, FAMILY_INTEGER, sizeof(SQLCHAR)},
};

/* Every other type is text. Unbounded text is not "long": programs cut long values by default. */
static const struct {
    uint32_t oid;
    SQLSMALLINT narrow, wide;
} mappings[] = {
    {OID_INT4, SQL_INTEGER},
    {OID_INT8, SQL_BIGINT},
    {OID_INT2, SQL_SMALLINT},
    {OID_OID, SQL_BIGINT},
    {OID_NUMERIC, SQL_NUMERIC},
    {OID_FLOAT8, SQL_DOUBLE},
    {OID_FLOAT4, SQL_REAL},
    {OID_BOOL, SQL_BIT},
    {OID_BYTEA, SQL_VARBINARY},
    {OID_DATE, SQL_TYPE_DATE},
    {OID_TIME, SQL_TYPE_TIME},
    {OID_TIMESTAMP, SQL_TYPE_TIMESTAMP},
    {OID_TIMESTAMPTZ, SQL_TYPE_TIMESTAMP},
    {OID_UUID, SQL_GUID},
    {OID_BPCHAR, SQL_CHAR, SQL_WCHAR},
};

enum {
    ODBC2_DATETIME_SHIFT = SQL_TYPE_DATE - SQL_DATE,
    MODIFIER_BIAS = 4, /* PostgreSQL adds this to a declared length or precision */
    SECOND_DIGITS = 6,
};

static SQLSMALLINT modern(SQLSMALLINT id)
{
    return (SQLSMALLINT)(id >= SQL_DATE && id <= SQL_TIMESTAMP ? id + ODBC2_DATETIME_SHIFT : id);
}

const struct odbc_sql_type *odbc_sql_type(SQLSMALLINT id)
{
    for (const struct odbc_sql_type *type = odbc_sql_types; type->size; type++)
        if (type->id == modern(id))
            return type;
    return NULL;
}

const struct odbc_c_type *odbc_c_type(SQLSMALLINT id)
{
    id = modern(id);
    for (size_t i = 0; i < COUNT_OF(c_types); i++)
        if (c_types[i].id == id)
            return &c_types[i];
    return NULL;
}

bool odbc_is_number(enum odbc_family family)
{
    return family == FAMILY_INTEGER || family == FAMILY_DECIMAL || family == FAMILY_FLOAT;
}

bool odbc_is_variable(enum odbc_family family)
{
    return family == FAMILY_TEXT || family == FAMILY_BINARY;
}

bool odbc_convertible(enum odbc_family sql, enum odbc_family c)
{
    if (sql == c || sql == FAMILY_TEXT || odbc_is_variable(c))
        return true;
    if (odbc_is_number(sql) || sql == FAMILY_BIT)
        return odbc_is_number(c) || c == FAMILY_BIT;
    if (sql == FAMILY_TIMESTAMP)
        return c == FAMILY_DATE || c == FAMILY_TIME;
    return c == FAMILY_TIMESTAMP && (sql == FAMILY_DATE || sql == FAMILY_TIME);
}

SQLSMALLINT odbc_datetime_code(SQLSMALLINT id)
{
    id = modern(id);
    if (id < SQL_TYPE_DATE || id > SQL_TYPE_TIMESTAMP)
        return 0;
    return (SQLSMALLINT)(id - SQL_TYPE_DATE + SQL_CODE_DATE);
}

SQLSMALLINT odbc_verbose_type(SQLSMALLINT id)
{
    return (SQLSMALLINT)(odbc_datetime_code(id) ? SQL_DATETIME : id);
}

SQLSMALLINT odbc_concise_type(const struct connection *connection, const struct odbc_sql_type *type)
{
    bool old = connection->environment->version == SQL_OV_ODBC2 && odbc_datetime_code(type->id);

    return (SQLSMALLINT)(old ? type->id - ODBC2_DATETIME_SHIFT : type->id);
}

static const struct odbc_sql_type *type_of(const struct connection *connection, uint32_t oid)
{
    SQLSMALLINT id = connection->wide ? SQL_WVARCHAR : SQL_VARCHAR;

    for (size_t i = 0; i < COUNT_OF(mappings); i++)
        if (mappings[i].oid == oid)
            id = (SQLSMALLINT)(connection->wide && mappings[i].wide ? mappings[i].wide
                                                                    : mappings[i].narrow);
    return odbc_sql_type(id);
}

struct odbc_column odbc_column_of(const struct connection *connection, uint32_t oid,
                                  int32_t modifier)
{
    const struct odbc_sql_type *type = type_of(connection, oid);
    struct odbc_column column = {type, oid, true, .size = type->size,
                                 .display_size = type->display_size};

    if ((oid == OID_VARCHAR || oid == OID_BPCHAR) && modifier > MODIFIER_BIAS) {
        column.size = column.display_size = modifier - MODIFIER_BIAS;
    } else if (type->family == FAMILY_DECIMAL && modifier >= MODIFIER_BIAS) {
        /* The scale is 11 bits with a sign; a negative one adds zeros before the point. */
        int scale = (((modifier - MODIFIER_BIAS) & 0x7FF) ^ 0x400) - 0x400;
        column.digits = (SQLSMALLINT)(scale > 0 ? scale : 0);
        column.size = ((modifier - MODIFIER_BIAS) >> 16) + (scale < 0 ? -scale : 0);
        column.display_size = column.size + 2;
    } else if (type->family == FAMILY_TIME || type->family == FAMILY_TIMESTAMP) {
        bool given = modifier >= 0 && modifier < SECOND_DIGITS;
        column.digits = (SQLSMALLINT)(given ? modifier : SECOND_DIGITS);
        column.size -= SECOND_DIGITS - column.digits + !column.digits;
        column.display_size = column.size + (oid == OID_TIMESTAMPTZ ? (SQLLEN)sizeof "00:00" : 0);
    } else if (odbc_is_variable(type->family) || type->family == FAMILY_DECIMAL) {
        column.declared = false;
    }
    return column;
}

SQLLEN odbc_octet_length(const struct odbc_column *column)
{
    enum { MOST_BYTES_A_CHARACTER = 4 };

    switch (column->type->family) {
    case FAMILY_TEXT:
        return column->size * MOST_BYTES_A_CHARACTER;
    case FAMILY_BINARY:
        return column->size;
    case FAMILY_DECIMAL:
        return column->display_size;
    default:
        return (SQLLEN)odbc_c_type(column->type->c_type)->size;
    }
}

const char *odbc_literal_prefix(const struct connection *connection, enum odbc_family family)
{
    if (family == FAMILY_BINARY)
        return odbc_syntaxes[connection->dialect].binary_prefix;
    return odbc_is_number(family) || family == FAMILY_BIT ? NULL : "'";
}

const char *odbc_literal_suffix(const struct connection *connection, enum odbc_family family)
{
    const char *prefix = odbc_literal_prefix(connection, family);

    return prefix && strchr(prefix, '\'') ? "'" : NULL;
}
