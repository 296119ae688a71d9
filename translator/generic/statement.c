/* Binds parameters to an ODBC statement, and reads its columns and values. */
#include "base/memory.h"
#include "base/text.h"
#include "translator/generic/generic.h"
#include "translator/handles/sqlite.h"
#include "translator/odbc/rows.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    FIRST_CHUNK_BYTES = 512,
    NAME_BYTES = 1024,
    /* SQL Server's longest VARCHAR and VARBINARY, beyond which a long type is needed. */
    LONGEST_SHORT_VALUE = 4000,
};

/* Every other type arrives as text. */
static const struct {
    int sql_type;
    uint32_t oid, unsigned_oid;
} types[] = {
    {SQL_BIT, OID_BOOL},
    {SQL_TINYINT, OID_INT2},
    {SQL_SMALLINT, OID_INT2, OID_INT4},
    {SQL_INTEGER, OID_INT4, OID_INT8},
    {SQL_BIGINT, OID_INT8, OID_NUMERIC},
    {SQL_DECIMAL, OID_NUMERIC},
    {SQL_NUMERIC, OID_NUMERIC},
    {SQL_REAL, OID_FLOAT4},
    {SQL_FLOAT, OID_FLOAT8},
    {SQL_DOUBLE, OID_FLOAT8},
    {SQL_BINARY, OID_BYTEA},
    {SQL_VARBINARY, OID_BYTEA},
    {SQL_LONGVARBINARY, OID_BYTEA},
    {SQL_TYPE_DATE, OID_DATE},
    {SQL_TYPE_TIME, OID_TIME},
    {SQL_TYPE_TIMESTAMP, OID_TIMESTAMP},
};

SQLHSTMT generic_new_statement(struct generic_host *generic, struct host_error *error)
{
    struct odbc_link *link = &generic->odbc.link;
    SQLHSTMT statement = NULL;

    if (link->lost) {
        odbc_abandon(link, "the connection to the host is lost", error);
        return NULL;
    }
    if (!generic_check(generic, NULL, SQLAllocHandle(SQL_HANDLE_STMT, link->connection, &statement),
                       error))
        return NULL;
    SQLSetStmtAttr(statement, SQL_ATTR_NOSCAN, odbc_integer(SQL_NOSCAN_ON), 0);
    return statement;
}

void generic_free_statement(SQLHSTMT statement)
{
    if (statement)
        SQLFreeHandle(SQL_HANDLE_STMT, statement);
}

bool generic_check(struct generic_host *generic, SQLHSTMT statement, SQLRETURN outcome,
                   struct host_error *error)
{
    /* An UPDATE of no rows finds no data. */
    if (SQL_SUCCEEDED(outcome) || outcome == SQL_NO_DATA)
        return true;
    odbc_fail(&generic->odbc.link, statement, error);
    /* SQLite's driver has one state for all of the engine's errors. */
    if (generic->sqlite && strcmp(error->fault.sqlstate, "XX000") == 0)
        snprintf(error->fault.sqlstate, sizeof error->fault.sqlstate, "%s",
                 sqlite_last_sqlstate(generic->sqlite));
    return false;
}

struct binding {
    SQLSMALLINT c_type, sql_type, scale;
    SQLULEN size;
    void *value;
};

static struct binding as_digits(int64_t integer, struct arena *arena)
{
    char *digits = arena_printf(arena, "%" PRId64, integer);
    bool is_large = integer < INT32_MIN || integer > INT32_MAX;

    return (struct binding){SQL_C_CHAR, is_large ? SQL_DECIMAL : SQL_INTEGER, 0, strlen(digits),
                            digits};
}

static struct binding binding_of(struct odbc_argument *argument)
{
    char *bytes = (char *)argument->bytes.data;
    SQLULEN length = argument->bytes.length ? argument->bytes.length : 1;
    bool is_long = length > LONGEST_SHORT_VALUE;

    switch (argument->kind) {
    case ARGUMENT_BOOLEAN:
        return (struct binding){SQL_C_CHAR, SQL_BIT, 0, 1, argument->integer ? "1" : "0"};
    case ARGUMENT_INTEGER:
        return (struct binding){SQL_C_SBIGINT, SQL_BIGINT, 0, 0, &argument->integer};
    case ARGUMENT_REAL:
        return (struct binding){SQL_C_DOUBLE, SQL_DOUBLE, 0, 0, &argument->real};
    case ARGUMENT_DECIMAL: {
        const char *point = strchr(bytes, '.');
        size_t scale = point ? strspn(point + 1, "0123456789") : 0;

        if (!strpbrk(bytes, "eE") && scale <= INT16_MAX)
            return (struct binding){SQL_C_CHAR, SQL_DECIMAL, (SQLSMALLINT)scale,
                                    length - (point != NULL), bytes};
        return (struct binding){SQL_C_CHAR, SQL_VARCHAR, 0, length, bytes};
    }
    default:
        if (argument->kind == ARGUMENT_BYTES || argument->type == OID_BYTEA)
            return (struct binding){SQL_C_BINARY, is_long ? SQL_LONGVARBINARY : SQL_VARBINARY, 0,
                                    length, bytes};
        return (struct binding){SQL_C_CHAR, is_long ? SQL_LONGVARCHAR : SQL_VARCHAR, 0, length,
                                bytes};
    }
}

/* The type that the engine expects for each parameter, or zeros where that does not matter. */
static SQLSMALLINT *ask_places(struct generic_host *generic, const struct odbc_sql *sql,
                               struct host_error *error)
{
    SQLSMALLINT *places = arena_array(&generic->odbc.scratch, sql->count + 1, sizeof *places);

    if (!generic->engine->misreads_text_dates || sql->count == 0)
        return places;
    SQLHSTMT asked = generic_new_statement(generic, error);
    if (!asked)
        return NULL;
    bool done =
        generic_check(generic, asked, SQLPrepare(asked, (SQLCHAR *)sql->text, SQL_NTS), error);
    for (size_t i = 0; done && i < sql->count; i++) {
        SQLSMALLINT scale, nullable;
        SQLULEN size;

        done = generic_check(
            generic, asked,
            SQLDescribeParam(asked, (SQLUSMALLINT)(i + 1), &places[i], &size, &scale, &nullable),
            error);
    }
    generic_free_statement(asked);
    return done ? places : NULL;
}

bool generic_bind(struct generic_host *generic, SQLHSTMT statement, const struct odbc_sql *sql,
                  struct host_error *error)
{
    SQLLEN *lengths = arena_array(&generic->odbc.scratch, sql->count, sizeof *lengths);

    if (sql->count > INT16_MAX)
        return host_refuse(error, "54000", "ODBC takes at most %d parameters; send fewer",
                           INT16_MAX);
    const SQLSMALLINT *places = ask_places(generic, sql, error);
    if (!places)
        return false;
    for (size_t i = 0; i < sql->count; i++) {
        struct odbc_argument *argument = &sql->arguments[i];
        bool spells = argument->kind == ARGUMENT_INTEGER && generic->engine->has_loose_integers;
        struct binding binding =
            spells ? as_digits(argument->integer, &generic->odbc.scratch) : binding_of(argument);

        bool wants_moment = places[i] >= SQL_TYPE_DATE && places[i] <= SQL_TYPE_TIMESTAMP;
        if (wants_moment && binding.c_type == SQL_C_CHAR)
            binding.sql_type = places[i];
        lengths[i] = argument->kind == ARGUMENT_NULL      ? SQL_NULL_DATA
                     : argument->kind == ARGUMENT_BOOLEAN ? 1
                     : spells                             ? (SQLLEN)binding.size
                                                          : (SQLLEN)argument->bytes.length;
        if (!generic_check(generic, statement,
                           SQLBindParameter(statement, (SQLUSMALLINT)(i + 1), SQL_PARAM_INPUT,
                                            binding.c_type, binding.sql_type, binding.size,
                                            binding.scale, binding.value, (SQLLEN)binding.size,
                                            &lengths[i]),
                           error))
            return false;
    }
    return true;
}

struct odbc_type generic_type(const struct generic_host *generic, int sql_type, const char *name,
                              long size, long scale)
{
    bool is_unsigned = strcasestr(name, "unsigned");

    /* SQLite's driver calls a declared DECIMAL a VARCHAR. */
    if (generic->sqlite && odbc_type_named(DIALECT_SQLITE, name).oid == OID_NUMERIC)
        return (struct odbc_type){OID_NUMERIC, -1};
    if (generic->engine->has_loose_integers &&
        (sql_type == SQL_SMALLINT || sql_type == SQL_INTEGER || strcmp(name, "BIGINT") == 0))
        return (struct odbc_type){OID_INT8, -1};
    if ((sql_type == SQL_VARCHAR || sql_type == SQL_WVARCHAR) && strcasestr(name, "varchar"))
        return odbc_type_sized(OID_VARCHAR, size, 0);
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i].sql_type == sql_type)
            return is_unsigned && types[i].unsigned_oid
                       ? (struct odbc_type){types[i].unsigned_oid, -1}
                       : odbc_type_sized(types[i].oid, size, scale);
    return (struct odbc_type){OID_TEXT, -1};
}

struct wire_column *generic_columns(struct generic_host *generic, SQLHSTMT statement,
                                    struct arena *arena, size_t *count, struct host_error *error)
{
    SQLSMALLINT total = 0;

    if (!generic_check(generic, statement, SQLNumResultCols(statement, &total), error))
        return NULL;
    *count = total > 0 ? (size_t)total : 0;
    struct wire_column *columns = arena_array(arena, *count, sizeof *columns);
    for (size_t i = 0; i < *count; i++) {
        char name[NAME_BYTES] = "", type_name[NAME_BYTES] = "";
        SQLSMALLINT length, sql_type = 0, scale = 0, nullable;
        SQLUSMALLINT number = (SQLUSMALLINT)(i + 1);
        SQLLEN is_unsigned = SQL_FALSE;
        SQLULEN size = 0;

        if (!generic_check(generic, statement,
                           SQLDescribeCol(statement, number, (SQLCHAR *)name, sizeof name - 1,
                                          &length, &sql_type, &size, &scale, &nullable),
                           error))
            return NULL;
        SQLColAttribute(statement, number, SQL_DESC_TYPE_NAME, type_name, sizeof type_name - 1,
                        &length, NULL);
        SQLColAttribute(statement, number, SQL_DESC_UNSIGNED, NULL, 0, NULL, &is_unsigned);
        const char *spelled =
            is_unsigned == SQL_TRUE ? arena_printf(arena, "%s unsigned", type_name) : type_name;
        struct odbc_type type = generic_type(generic, sql_type, spelled, (long)size, scale);
        /* Drivers make up a length for a result's text that has none. */
        if (type.oid == OID_VARCHAR)
            type.modifier = -1;
        columns[i] = odbc_column(odbc_copy_name(arena, name), type);
    }
    return columns;
}

/* Reads a value of any length: a column's reported size is no limit. Valid until the next call. */
static bool get_bytes(struct generic_host *generic, SQLHSTMT statement, size_t column,
                      SQLSMALLINT c_type, struct wire_value *value, struct host_error *error)
{
    struct buf *bytes = &generic->value;
    size_t terminator = c_type == SQL_C_WCHAR ? sizeof(uint32_t) : c_type == SQL_C_CHAR;

    buf_clear(bytes);
    for (size_t room = FIRST_CHUNK_BYTES;;) {
        char *chunk = buf_reserve(bytes, room + sizeof(uint32_t));
        SQLLEN left = 0;

        if (!chunk)
            memory_exhausted();
        SQLRETURN outcome = SQLGetData(statement, (SQLUSMALLINT)(column + 1), c_type, chunk,
                                       (SQLLEN)(room + terminator), &left);
        if (!generic_check(generic, statement, outcome, error))
            return false;
        bool is_null = outcome != SQL_NO_DATA && left == SQL_NULL_DATA;
        if (is_null || outcome == SQL_NO_DATA || (left >= 0 && (size_t)left <= room)) {
            bytes->length += is_null || outcome == SQL_NO_DATA ? 0 : (size_t)left;
            bytes->data[bytes->length] = '\0';
            *value = (struct wire_value){is_null ? NULL : bytes->data, bytes->length};
            return true;
        }
        bytes->length += room;
        room = left < 0 ? 2 * room : (size_t)left - room;
    }
}

/* What a driver calls a number need not be one: SQLite keeps anything in any column. */
static enum odbc_value_kind kind_of(uint32_t type, struct wire_value value)
{
    const char *digits = value.data + (*value.data == '-');

    if (type == OID_BYTEA)
        return VALUE_BYTES;
    if (!(odbc_is_number(type) || type == OID_BOOL) || !*digits)
        return VALUE_TEXT;
    if (!digits[strspn(digits, "0123456789")] && type != OID_NUMERIC)
        return VALUE_INTEGER;
    return digits[strspn(digits, "0123456789.")] ? VALUE_TEXT : VALUE_DECIMAL;
}

static bool put_real(struct generic_host *generic, SQLHSTMT statement, size_t column,
                     struct odbc_rows *rows, struct host_error *error)
{
    SQLLEN length = 0;
    double real = 0;

    if (!generic_check(generic, statement,
                       SQLGetData(statement, (SQLUSMALLINT)(column + 1), SQL_C_DOUBLE, &real,
                                  sizeof real, &length),
                       error))
        return false;
    if (length == SQL_NULL_DATA)
        odbc_rows_put(rows, VALUE_NULL, (struct wire_value){0});
    else
        odbc_rows_put_real(rows, real);
    return true;
}

/* Virtuoso keeps a time of day with a date that came as a parameter. */
static struct wire_value without_midnight(struct wire_value date)
{
    size_t length = strlen("2000-01-01");

    if (date.length > length && strcmp(date.data + length, " 00:00:00") == 0)
        date.length = length;
    return date;
}

static bool is_utf32(const struct generic_host *generic, SQLHSTMT statement, size_t column)
{
    SQLSMALLINT type = 0;

    if (generic->engine->has_utf32_columns)
        SQLDescribeCol(statement, (SQLUSMALLINT)(column + 1), NULL, 0, NULL, &type, NULL, NULL,
                       NULL);
    return type == SQL_WCHAR || type == SQL_WVARCHAR || type == SQL_WLONGVARCHAR;
}

/* No character is longer in UTF-8, so the value is converted where it lies. */
static bool put_utf32(struct generic_host *generic, SQLHSTMT statement, size_t column,
                      struct odbc_rows *rows, struct host_error *error)
{
    struct wire_value value;
    size_t length = 0;

    if (!get_bytes(generic, statement, column, SQL_C_WCHAR, &value, error))
        return false;
    for (size_t at = 0; value.data && at + sizeof(uint32_t) <= value.length;
         at += sizeof(uint32_t)) {
        uint32_t code_point;

        memcpy(&code_point, value.data + at, sizeof code_point);
        size_t written = text_encode(generic->value.data + length, code_point);
        if (written == 0)
            return host_refuse(error, "22021", "column %zu holds text that is not Unicode",
                               column + 1);
        length += written;
    }
    odbc_rows_put(rows, value.data ? VALUE_TEXT : VALUE_NULL,
                  (struct wire_value){value.data, length});
    return true;
}

bool generic_put_row(struct generic_host *generic, SQLHSTMT statement,
                     const struct wire_column *columns, struct odbc_rows *rows,
                     struct host_error *error)
{
    for (size_t i = 0; i < rows->column_count; i++) {
        uint32_t type = columns[i].type;
        struct wire_value value;

        /* As text, many drivers cut a double to 15 digits. */
        if ((type == OID_FLOAT4 || type == OID_FLOAT8) && !generic->sqlite) {
            if (!put_real(generic, statement, i, rows, error))
                return false;
        } else if (is_utf32(generic, statement, i)) {
            if (!put_utf32(generic, statement, i, rows, error))
                return false;
        } else if (get_bytes(generic, statement, i, type == OID_BYTEA ? SQL_C_BINARY : SQL_C_CHAR,
                             &value, error)) {
            if (type == OID_DATE && value.data)
                value = without_midnight(value);
            odbc_rows_put(rows, value.data ? kind_of(type, value) : VALUE_NULL, value);
        } else {
            return false;
        }
    }
    return true;
}

static bool collect_row(struct generic_host *generic, SQLHSTMT statement, struct arena *arena,
                        struct host_rows *rows, struct host_error *error)
{
    size_t cell_count = rows->count++ * rows->columns;

    for (size_t i = 0; i < rows->columns; i++) {
        struct wire_value value;

        if (!get_bytes(generic, statement, i, SQL_C_CHAR, &value, error))
            return false;
        *ARENA_PUSH(arena, rows->cells, cell_count) =
            value.data ? odbc_copy_name(arena, value.data) : NULL;
    }
    return true;
}

bool generic_collect(struct generic_host *generic, SQLHSTMT statement, SQLRETURN outcome,
                     struct arena *arena, struct host_rows *rows, struct host_error *error)
{
    SQLSMALLINT columns = 0;
    bool done = generic_check(generic, statement, outcome, error) &&
                generic_check(generic, statement, SQLNumResultCols(statement, &columns), error);

    *rows = (struct host_rows){.columns = columns > 0 ? (size_t)columns : 0};
    while (done && columns > 0 && (outcome = SQLFetch(statement)) != SQL_NO_DATA)
        done = generic_check(generic, statement, outcome, error) &&
               collect_row(generic, statement, arena, rows, error);
    generic_free_statement(statement);
    return done;
}
