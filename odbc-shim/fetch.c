/* Moves the cursor, and delivers cells to bound columns and to SQLGetData. */
#include "odbc-shim/descriptors.h"
#include "odbc-shim/diagnostics.h"
#include "odbc-shim/statement.h"

#include <limits.h>

/* What a fetch is to fill, and where it reports. */
struct rowset {
    SQLULEN size;
    SQLULEN *fetched;
    SQLUSMALLINT *statuses;
};

static SQLRETURN need_cursor(struct statement *statement)
{
    if (statement->result)
        return SQL_SUCCESS;
    if (statement->executed)
        return odbc_error(&statement->handle, "24000", "the statement has no result");
    return odbc_error(&statement->handle, "HY010", "no statement has been executed");
}

static SQLRETURN deliver(struct statement *statement, SQLLEN row, int index,
                         struct odbc_target target)
{
    const PGresult *result = statement->result;
    struct wire_value cell = {PQgetvalue(result, (int)row, index),
                              (size_t)PQgetlength(result, (int)row, index)};

    if (!cell.length && PQgetisnull(result, (int)row, index))
        cell.data = NULL;
    return odbc_convert(&statement->handle, &statement->columns[index], cell, target,
                        &statement->reading);
}

static SQLRETURN fill_cell(struct statement *statement, SQLULEN slot, int index)
{
    const struct descriptor *bound = &statement->descriptors[APP_ROW];
    const struct record *record = &bound->records[index];

    if (!record->data && !record->indicator && !record->octet_length)
        return SQL_SUCCESS;
    if (index >= statement->column_count)
        return odbc_error(&statement->handle, "07009",
                          "column %d is bound, but the result has only %d", index + 1,
                          statement->column_count);
    const struct odbc_c_type *type = odbc_c_type(record->type);
    if (record->type == SQL_C_DEFAULT || !record->type)
        type = odbc_c_type(statement->columns[index].type->c_type);
    if (!type)
        return odbc_error(&statement->handle, "HY003", "C type %d is not supported", record->type);
    statement->reading.stage = READING_NEW;
    return deliver(statement, statement->position + (SQLLEN)slot, index,
                   odbc_bound_target(bound, record, type, slot));
}

static SQLUSMALLINT fill_row(struct statement *statement, SQLULEN slot)
{
    SQLUSMALLINT status = SQL_ROW_SUCCESS;

    if (statement->retrieve_data == SQL_RD_OFF)
        return status;
    for (int index = 0; index < statement->descriptors[APP_ROW].count; index++) {
        size_t mark = odbc_diagnostic_count(&statement->handle);
        SQLRETURN outcome = fill_cell(statement, slot, index);
        if (outcome == SQL_SUCCESS)
            continue;
        odbc_locate_diagnostics(&statement->handle, mark, (SQLLEN)slot + 1, index + 1);
        if (status != SQL_ROW_ERROR)
            status = outcome == SQL_ERROR ? SQL_ROW_ERROR : SQL_ROW_SUCCESS_WITH_INFO;
    }
    return status;
}

/* A step back that overshoots the start by less than a rowset stops at the first row. */
static SQLLEN step_back(struct statement *statement, SQLLEN from, SQLLEN rows, SQLLEN size)
{
    if (from >= rows)
        return from - rows;
    if (from <= 0 || rows > size)
        return -1;
    odbc_diagnose(&statement->handle, "01S06", "the fetch began before the first row");
    return 0;
}

static SQLLEN destination(struct statement *statement, SQLSMALLINT orientation, SQLLEN offset,
                          SQLLEN size)
{
    SQLLEN position = statement->position, total = statement->row_count;

    /* A result has at most INT_MAX rows, so this changes no answer and nothing below overflows. */
    offset = offset > INT_MAX ? INT_MAX : offset < -INT_MAX ? -INT_MAX : offset;
    switch (orientation) {
    case SQL_FETCH_NEXT:
        return position < 0 ? 0 : position + statement->stride;
    case SQL_FETCH_PRIOR:
        return step_back(statement, position, size, size);
    case SQL_FETCH_FIRST:
        return 0;
    case SQL_FETCH_LAST:
        return total > size ? total - size : 0;
    case SQL_FETCH_RELATIVE:
        return offset < 0 ? step_back(statement, position, -offset, size) : position + offset;
    default:
        return offset < 0 ? step_back(statement, total, -offset, size) : offset - 1;
    }
}

static SQLRETURN fetch(struct statement *statement, SQLSMALLINT orientation, SQLLEN offset,
                       struct rowset rowset)
{
    SQLLEN size = rowset.size < INT_MAX ? (SQLLEN)rowset.size : INT_MAX;
    SQLULEN filled = 0, failed = 0;

    if (need_cursor(statement))
        return SQL_ERROR;
    if (orientation < SQL_FETCH_NEXT || orientation > SQL_FETCH_RELATIVE ||
        (orientation != SQL_FETCH_NEXT && statement->cursor_type == SQL_CURSOR_FORWARD_ONLY))
        return odbc_error(&statement->handle, "HY106", "this cursor cannot be moved that way");
    SQLLEN position = destination(statement, orientation, offset, size);
    statement->position = position < statement->row_count ? position : statement->row_count;
    statement->stride = size;
    statement->reading_column = 0;
    for (; position >= 0 && position < statement->row_count && filled < rowset.size; position++) {
        SQLUSMALLINT status = fill_row(statement, filled);
        failed += status == SQL_ROW_ERROR;
        if (rowset.statuses)
            rowset.statuses[filled] = status;
        filled++;
    }
    for (SQLULEN slot = filled; rowset.statuses && slot < rowset.size; slot++)
        rowset.statuses[slot] = SQL_ROW_NOROW;
    odbc_store(rowset.fetched, sizeof *rowset.fetched, filled);
    if (!filled)
        return SQL_NO_DATA;
    return failed == filled ? SQL_ERROR : SQL_SUCCESS;
}

static SQLRETURN fetch_bound(struct statement *statement, SQLSMALLINT orientation, SQLLEN offset)
{
    const struct descriptor *report = &statement->descriptors[IMP_ROW];
    struct rowset rowset = {statement->descriptors[APP_ROW].array_size, report->processed,
                            report->statuses};

    return fetch(statement, orientation, offset, rowset);
}

SQLRETURN SQLFetch(SQLHSTMT handle)
{
    return ODBC_STATEMENT_CALL(handle, fetch_bound(handle, SQL_FETCH_NEXT, 0));
}

SQLRETURN SQLFetchScroll(SQLHSTMT handle, SQLSMALLINT orientation, SQLLEN offset)
{
    return ODBC_STATEMENT_CALL(handle, fetch_bound(handle, orientation, offset));
}

SQLRETURN SQLExtendedFetch(SQLHSTMT handle, SQLUSMALLINT orientation, SQLLEN offset,
                           SQLULEN *fetched, SQLUSMALLINT *statuses)
{
    struct statement *statement = handle;

    return ODBC_STATEMENT_CALL(handle,
                               fetch(statement, (SQLSMALLINT)orientation, offset,
                                     (struct rowset){statement->rowset_size, fetched, statuses}));
}

static SQLRETURN get_data(struct statement *statement, SQLUSMALLINT number,
                          struct odbc_target target)
{
    const struct descriptor *bound = &statement->descriptors[APP_ROW];
    struct handle *handle = &statement->handle;

    if (need_cursor(statement))
        return SQL_ERROR;
    if (statement->position < 0 || statement->position >= statement->row_count)
        return odbc_error(handle, "24000", "the cursor is not on a row; call SQLFetch");
    if (number < 1 || number > statement->column_count)
        return odbc_error(handle, "07009", "there is no column %u", number);
    if (statement->stride > 1)
        return odbc_unsupported(handle, "SQLGetData on a rowset of several rows");
    if (!target.data)
        return odbc_null_pointer(handle);
    if (target.type == SQL_ARD_TYPE) {
        if (number > bound->count)
            return odbc_error(handle, "07009", "the row descriptor has no record %u", number);
        const struct record *record = &bound->records[number - 1];
        target.type = record->type;
        target.precision = record->precision;
        target.scale = record->scale;
    }
    if (statement->reading_column != number)
        statement->reading.stage = READING_NEW;
    statement->reading_column = number;
    return deliver(statement, statement->position, number - 1, target);
}

SQLRETURN SQLGetData(SQLHSTMT handle, SQLUSMALLINT number, SQLSMALLINT type, SQLPOINTER data,
                     SQLLEN capacity, SQLLEN *indicator)
{
    struct odbc_target target = {type, .data = data, .capacity = capacity, .indicator = indicator,
                                 .octet_length = indicator};

    return ODBC_STATEMENT_CALL(handle, get_data(handle, number, target));
}
