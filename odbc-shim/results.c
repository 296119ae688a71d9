/* Opens and closes cursors, and says what their columns are. */
#include "odbc-shim/results.h"

#include "odbc-shim/diagnostics.h"
#include "odbc-shim/exchange.h"
#include "wire/types.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* The least size given for unbounded text, so that buffers sized once suit the next execution. */
enum { LEAST_UNBOUNDED_SIZE = 255 };

static void drop_columns(struct statement *statement)
{
    free(statement->columns);
    statement->columns = NULL;
    statement->column_count = 0;
}

static SQLRETURN set_columns(struct statement *statement, const PGresult *shape,
                             struct handle *handle)
{
    int count = PQnfields(shape);

    drop_columns(statement);
    statement->columns = calloc((size_t)count + 1, sizeof *statement->columns);
    if (!statement->columns)
        return odbc_no_memory(handle);
    for (int i = 0; i < count; i++)
        statement->columns[i] =
            odbc_column_of(statement->connection, PQftype(shape, i), PQfmod(shape, i));
    statement->column_count = count;
    return SQL_SUCCESS;
}

void odbc_drop_results(struct statement *statement)
{
    PGresult **results = (PGresult **)statement->results.data;

    for (size_t i = 0; i < statement->results.length / sizeof *results; i++)
        PQclear(results[i]);
    buf_clear(&statement->results);
    statement->results_taken = 0;
    statement->result = NULL;
    statement->row_count = 0;
    drop_columns(statement);
}

void odbc_close_cursor(struct statement *statement)
{
    odbc_drop_results(statement);
    statement->executed = false;
}

SQLRETURN odbc_open_next_result(struct statement *statement)
{
    PGresult **results = (PGresult **)statement->results.data;

    if (statement->results_taken == statement->results.length / sizeof *results) {
        odbc_close_cursor(statement);
        return SQL_NO_DATA;
    }
    PGresult *result = results[statement->results_taken++];
    if (set_columns(statement, result, &statement->handle)) {
        odbc_close_cursor(statement);
        return SQL_ERROR;
    }
    statement->result = result;
    statement->row_count = PQntuples(result);
    if (statement->max_rows && (SQLULEN)statement->row_count > statement->max_rows)
        statement->row_count = (SQLLEN)statement->max_rows;
    statement->position = -1;
    statement->reading_column = 0;
    return SQL_SUCCESS;
}

SQLRETURN odbc_need_no_cursor(struct statement *statement)
{
    if (statement->result)
        return odbc_error(&statement->handle, "24000", "a cursor is open; close it first");
    return SQL_SUCCESS;
}

SQLRETURN odbc_forget_statement(struct statement *statement)
{
    if (odbc_need_no_cursor(statement))
        return SQL_ERROR;
    odbc_close_cursor(statement);
    PQclear(statement->description);
    statement->description = NULL;
    statement->prepared = false;
    statement->sql.marker_count = 0;
    return SQL_SUCCESS;
}

SQLRETURN odbc_need_description(struct statement *statement, struct handle *handle)
{
    struct odbc_request request = {PURPOSE_DESCRIBE, buf_text(&statement->sql.text),
                                   SQL_KIND_ORDINARY, statement->sql.marker_count,
                                   &statement->batch};

    if (!statement->description && odbc_batch_set_types(statement) == SQL_SUCCESS)
        statement->description = odbc_exchange_one(statement, &request, handle);
    return statement->description ? SQL_SUCCESS : SQL_ERROR;
}

SQLRETURN odbc_need_columns(struct statement *statement, struct handle *handle)
{
    if (statement->executed || statement->columns)
        return SQL_SUCCESS;
    if (!statement->prepared || statement->batch.stage != BATCH_IDLE)
        return odbc_error(handle, "HY010", "no statement is prepared or executed");
    if (odbc_need_description(statement, handle))
        return SQL_ERROR;
    return set_columns(statement, statement->description, handle);
}

static SQLLEN larger(SQLLEN one, SQLLEN other)
{
    return one > other ? one : other;
}

static SQLSMALLINT most_fraction_digits(const struct statement *statement, int index)
{
    SQLLEN most = 0;

    for (int row = 0; row < statement->row_count; row++) {
        const char *point = strchr(PQgetvalue(statement->result, row, index), '.');
        most = larger(most, point ? (SQLLEN)strlen(point + 1) : 0);
    }
    return (SQLSMALLINT)(most < SHRT_MAX ? most : SHRT_MAX);
}

/* Programs size their buffers by what they are told, so that must cover the values at hand: a
 * column may have no declared size, or one in characters, or (on SQLite) one that is not kept. */
static const struct odbc_column *measured_column(struct statement *statement, int index)
{
    struct odbc_column *column = &statement->columns[index];
    enum odbc_family family = column->type->family;
    SQLLEN longest = 0;

    if (column->measured || !(odbc_is_variable(family) || family == FAMILY_DECIMAL))
        return column;
    column->measured = true;
    for (int row = 0; row < statement->row_count; row++)
        longest = larger(longest, PQgetlength(statement->result, row, index));
    if (!column->declared && family == FAMILY_DECIMAL) {
        column->size = larger(column->size, longest);
        column->digits = most_fraction_digits(statement, index);
    } else if (!column->declared) {
        column->size = larger(LEAST_UNBOUNDED_SIZE, family == FAMILY_TEXT ? longest : longest / 2);
        column->display_size = family == FAMILY_TEXT ? column->size : 2 * column->size;
    }
    column->display_size = larger(column->display_size, longest);
    return column;
}

static const char *column_name(const struct statement *statement, int index)
{
    return PQfname(statement->result ? statement->result : statement->description, index);
}

static const char *type_name(const struct connection *connection, const struct odbc_column *column)
{
    const struct wire_type *exact = wire_type_by_oid(column->oid);
    const char *name = column->type->names[connection->dialect];

    if (exact && (connection->dialect == ODBC_POSTGRES || !name))
        return exact->name;
    return name;
}

static const char *text_attribute(const struct statement *statement, int index, int field)
{
    const struct odbc_column *column = &statement->columns[index];
    const char *affix = NULL;

    switch (field) {
    case SQL_COLUMN_NAME:
    case SQL_DESC_NAME:
    case SQL_DESC_LABEL:
    case SQL_DESC_BASE_COLUMN_NAME:
        return column_name(statement, index);
    case SQL_DESC_TYPE_NAME:
    case SQL_DESC_LOCAL_TYPE_NAME:
        return type_name(statement->connection, column);
    case SQL_DESC_LITERAL_PREFIX:
        affix = odbc_literal_prefix(statement->connection, column->type->family);
        break;
    case SQL_DESC_LITERAL_SUFFIX:
        affix = odbc_literal_suffix(statement->connection, column->type->family);
        break;
    case SQL_DESC_TABLE_NAME:
    case SQL_DESC_BASE_TABLE_NAME:
    case SQL_DESC_SCHEMA_NAME:
    case SQL_DESC_CATALOG_NAME:
        break; /* the proxy does not say where a column comes from */
    default:
        return NULL;
    }
    return affix ? affix : "";
}

struct odbc_attribute odbc_column_attribute(struct statement *statement, int index, int field)
{
    const struct odbc_column *column = measured_column(statement, index);
    const struct odbc_sql_type *type = column->type;
    const size_t small = sizeof(SQLSMALLINT), medium = sizeof(SQLINTEGER), large = sizeof(SQLLEN);
    bool is_number = odbc_is_number(type->family);
    const struct {
        int field;
        size_t size;
        SQLLEN number;
    } numbers[] = {
        {SQL_DESC_UNSIGNED, small, !is_number},
        {SQL_DESC_CONCISE_TYPE, small, odbc_concise_type(statement->connection, type)},
        {SQL_DESC_TYPE, small, odbc_verbose_type(type->id)},
        {SQL_DESC_DATETIME_INTERVAL_CODE, small, odbc_datetime_code(type->id)},
        {SQL_DESC_LENGTH, large, column->size},
        {SQL_DESC_OCTET_LENGTH, large, odbc_octet_length(column)},
        {SQL_DESC_DISPLAY_SIZE, large, column->display_size},
        {SQL_DESC_PRECISION, small, odbc_datetime_code(type->id) ? column->digits : column->size},
        {SQL_DESC_SCALE, small, column->digits},
        {SQL_DESC_NUM_PREC_RADIX, medium, is_number ? 10 : 0},
        {SQL_DESC_NULLABLE, small, SQL_NULLABLE_UNKNOWN},
        {SQL_DESC_CASE_SENSITIVE, medium, type->family == FAMILY_TEXT},
        {SQL_DESC_SEARCHABLE, small, type->family == FAMILY_TEXT ? SQL_SEARCHABLE : SQL_PRED_BASIC},
        {SQL_DESC_UPDATABLE, small, SQL_ATTR_READWRITE_UNKNOWN},
        {SQL_DESC_AUTO_UNIQUE_VALUE, medium, SQL_FALSE},
        {SQL_DESC_FIXED_PREC_SCALE, small, SQL_FALSE},
        {SQL_DESC_ROWVER, small, SQL_FALSE},
        {SQL_DESC_UNNAMED, small, SQL_NAMED},
        /* ODBC 2's own. */
        {SQL_COLUMN_LENGTH, large, odbc_octet_length(column)},
        {SQL_COLUMN_PRECISION, large, column->size},
        {SQL_COLUMN_SCALE, small, column->digits},
        {SQL_COLUMN_NULLABLE, small, SQL_NULLABLE_UNKNOWN},
    };

    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (numbers[i].field == field)
            return (struct odbc_attribute){NULL, numbers[i].number, numbers[i].size};
    return (struct odbc_attribute){text_attribute(statement, index, field)};
}

static SQLRETURN need_column(struct statement *statement, SQLUSMALLINT number)
{
    if (odbc_need_columns(statement, &statement->handle))
        return SQL_ERROR;
    if (!statement->column_count)
        return odbc_error(&statement->handle, "07005", "the statement has no result");
    if (number < 1 || number > statement->column_count)
        return odbc_error(&statement->handle, "07009", "there is no column %u", number);
    return SQL_SUCCESS;
}

static SQLRETURN count_columns(struct statement *statement, void *count, size_t size)
{
    if (odbc_need_columns(statement, &statement->handle))
        return SQL_ERROR;
    odbc_store(count, size, (uint64_t)statement->column_count);
    return SQL_SUCCESS;
}

SQLRETURN SQLNumResultCols(SQLHSTMT handle, SQLSMALLINT *count)
{
    return ODBC_STATEMENT_CALL(handle, count_columns(handle, count, sizeof *count));
}

static SQLRETURN get_attribute(struct statement *statement, SQLUSMALLINT number, SQLUSMALLINT field,
                               struct odbc_output text, SQLLEN *value)
{
    if (field == SQL_DESC_COUNT || field == SQL_COLUMN_COUNT)
        return count_columns(statement, value, sizeof *value);
    if (need_column(statement, number))
        return SQL_ERROR;
    struct odbc_attribute attribute = odbc_column_attribute(statement, number - 1, field);
    if (attribute.text)
        return odbc_write(&statement->handle, attribute.text, text);
    if (!attribute.size)
        return odbc_error(&statement->handle, "HY091", "columns have no attribute %u", field);
    odbc_store(value, sizeof *value, (uint64_t)attribute.number);
    return SQL_SUCCESS;
}

SQLRETURN SQLColAttribute(SQLHSTMT handle, SQLUSMALLINT number, SQLUSMALLINT field, SQLPOINTER text,
                          SQLSMALLINT capacity, SQLSMALLINT *length, SQLLEN *value)
{
    struct odbc_output out = odbc_bytes_out(text, capacity, length, NARROW);

    return ODBC_STATEMENT_CALL(handle, get_attribute(handle, number, field, out, value));
}

SQLRETURN SQLColAttributeW(SQLHSTMT handle, SQLUSMALLINT number, SQLUSMALLINT field,
                           SQLPOINTER text, SQLSMALLINT capacity, SQLSMALLINT *length,
                           SQLLEN *value)
{
    struct odbc_output out = odbc_bytes_out(text, capacity, length, WIDE);

    return ODBC_STATEMENT_CALL(handle, get_attribute(handle, number, field, out, value));
}

static SQLRETURN describe(struct statement *statement, SQLUSMALLINT number, struct odbc_output name,
                          SQLSMALLINT *type, SQLULEN *size, SQLSMALLINT *digits,
                          SQLSMALLINT *nullable)
{
    if (need_column(statement, number))
        return SQL_ERROR;
    const struct odbc_column *column = measured_column(statement, number - 1);
    odbc_store(type, sizeof *type,
               (uint64_t)odbc_concise_type(statement->connection, column->type));
    odbc_store(size, sizeof *size, (uint64_t)column->size);
    odbc_store(digits, sizeof *digits, (uint64_t)column->digits);
    odbc_store(nullable, sizeof *nullable, SQL_NULLABLE_UNKNOWN);
    return odbc_write(&statement->handle, column_name(statement, number - 1), name);
}

SQLRETURN SQLDescribeCol(SQLHSTMT handle, SQLUSMALLINT number, SQLCHAR *name, SQLSMALLINT capacity,
                         SQLSMALLINT *length, SQLSMALLINT *type, SQLULEN *size, SQLSMALLINT *digits,
                         SQLSMALLINT *nullable)
{
    struct odbc_output out = odbc_characters_out(name, capacity, length, NARROW);

    return ODBC_STATEMENT_CALL(handle, describe(handle, number, out, type, size, digits, nullable));
}

SQLRETURN SQLDescribeColW(SQLHSTMT handle, SQLUSMALLINT number, SQLWCHAR *name,
                          SQLSMALLINT capacity, SQLSMALLINT *length, SQLSMALLINT *type,
                          SQLULEN *size, SQLSMALLINT *digits, SQLSMALLINT *nullable)
{
    struct odbc_output out = odbc_characters_out(name, capacity, length, WIDE);

    return ODBC_STATEMENT_CALL(handle, describe(handle, number, out, type, size, digits, nullable));
}

static SQLRETURN count_rows(struct statement *statement, SQLLEN *count)
{
    if (!statement->executed)
        return odbc_error(&statement->handle, "HY010", "no statement has been executed");
    odbc_store(count, sizeof *count, (uint64_t)statement->affected);
    return SQL_SUCCESS;
}

SQLRETURN SQLRowCount(SQLHSTMT handle, SQLLEN *count)
{
    return ODBC_STATEMENT_CALL(handle, count_rows(handle, count));
}

SQLRETURN SQLMoreResults(SQLHSTMT handle)
{
    return ODBC_STATEMENT_CALL(handle, odbc_open_next_result(handle));
}

static SQLRETURN close_open_cursor(struct statement *statement)
{
    if (!statement->result)
        return odbc_error(&statement->handle, "24000", "no cursor is open");
    odbc_close_cursor(statement);
    return SQL_SUCCESS;
}

SQLRETURN SQLCloseCursor(SQLHSTMT handle)
{
    return ODBC_STATEMENT_CALL(handle, close_open_cursor(handle));
}
