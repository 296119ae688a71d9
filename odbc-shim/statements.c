/* Preparing, executing and cancelling statements. */
#include "odbc-shim/diagnostics.h"
#include "odbc-shim/exchange.h"
#include "odbc-shim/results.h"

#include <stdlib.h>
#include <string.h>

static SQLRETURN translate(struct handle *handle, const struct connection *connection,
                           struct odbc_input input, bool escapes, struct odbc_sql *sql)
{
    struct buf text = {0};
    struct fault fault;

    if (!input.data)
        return odbc_null_pointer(handle);
    const char *reported = PQparameterStatus(connection->proxy, "standard_conforming_strings");
    bool standard_strings = reported && strcmp(reported, "on") == 0;
    SQLRETURN outcome = odbc_read(handle, input, &text);
    if (outcome == SQL_SUCCESS && !odbc_translate(connection->dialect, standard_strings,
                                                  buf_text(&text), escapes, sql, &fault))
        outcome = odbc_error(handle, fault.sqlstate, "%s", fault.message);
    buf_free(&text);
    return outcome;
}

/* Nothing is sent: the proxy sees the statement when it is executed, or someone asks about it. */
static SQLRETURN prepare(struct statement *statement, struct odbc_input input)
{
    if (odbc_forget_statement(statement) ||
        translate(&statement->handle, statement->connection, input,
                  statement->no_scan == SQL_NOSCAN_OFF, &statement->sql))
        return SQL_ERROR;
    statement->prepared = true;
    return SQL_SUCCESS;
}

SQLRETURN SQLPrepare(SQLHSTMT handle, SQLCHAR *text, SQLINTEGER length)
{
    return ODBC_STATEMENT_CALL(handle, prepare(handle, odbc_narrow(text, length)));
}

SQLRETURN SQLPrepareW(SQLHSTMT handle, SQLWCHAR *text, SQLINTEGER length)
{
    return ODBC_STATEMENT_CALL(handle, prepare(handle, odbc_wide(text, length)));
}

/* An array runs whole or not at all, so after a failure no other row counts as used. `failed` is
 * past the end if no one row is to blame. */
static void report_rows(struct statement *statement, bool succeeded, SQLULEN failed)
{
    const struct descriptor *report = &statement->descriptors[IMP_PARAMETER];
    SQLULEN rows = odbc_batch_rows(statement);

    if (report->processed)
        *report->processed = failed < rows ? failed + 1 : rows;
    for (SQLULEN row = 0; report->statuses && row < rows; row++) {
        if (odbc_batch_ignores(statement, row))
            report->statuses[row] = SQL_PARAM_UNUSED;
        else if (succeeded)
            report->statuses[row] = SQL_PARAM_SUCCESS;
        else
            report->statuses[row] =
                row == failed || failed >= rows ? SQL_PARAM_ERROR : SQL_PARAM_UNUSED;
    }
    if (failed < rows && rows > 1)
        odbc_locate_diagnostics(&statement->handle, 0, (SQLLEN)failed + 1,
                                SQL_COLUMN_NUMBER_UNKNOWN);
}

/* The array's row that was sent after `sent` others. */
static SQLULEN row_after(const struct statement *statement, size_t sent)
{
    SQLULEN row = 0;

    while (row < odbc_batch_rows(statement) && (odbc_batch_ignores(statement, row) || sent--))
        row++;
    return row;
}

static bool is_searched_write(PGresult *result)
{
    const char *tag = PQcmdStatus(result);

    return PQresultStatus(result) == PGRES_COMMAND_OK &&
           (!strncmp(tag, "UPDATE ", strlen("UPDATE ")) ||
            !strncmp(tag, "DELETE ", strlen("DELETE ")));
}

static SQLRETURN run(struct statement *statement)
{
    const struct odbc_sql *sql = &statement->sql;
    struct odbc_request request = {PURPOSE_EXECUTE, buf_text(&statement->sql.text), sql->kind,
                                   sql->marker_count, &statement->batch};
    SQLRETURN outcome = odbc_exchange(statement, &request, &statement->results, &statement->handle);
    PGresult **results = (PGresult **)statement->results.data;
    size_t count = statement->results.length / sizeof *results;

    if (outcome != SQL_SUCCESS) {
        report_rows(statement, false, row_after(statement, count));
        odbc_close_cursor(statement);
        return outcome;
    }
    report_rows(statement, true, odbc_batch_rows(statement));
    statement->executed = true;
    statement->affected = count && !*PQcmdTuples(results[0]) ? -1 : 0;
    for (size_t i = 0; i < count; i++)
        statement->affected += strtol(PQcmdTuples(results[i]), NULL, 10);
    if (count && PQresultStatus(results[0]) == PGRES_TUPLES_OK)
        return odbc_open_next_result(statement);
    bool untouched = count && statement->affected == 0 && is_searched_write(results[0]);
    odbc_drop_results(statement);
    if (untouched && statement->connection->environment->version != SQL_OV_ODBC2)
        return SQL_NO_DATA;
    return SQL_SUCCESS;
}

/* Goes on from an attempt to gather the parameters. */
static SQLRETURN proceed(struct statement *statement, SQLRETURN gathered)
{
    struct odbc_batch *batch = &statement->batch;

    batch->stage = gathered == SQL_NEED_DATA ? BATCH_NEEDS_DATA : BATCH_IDLE;
    if (gathered == SQL_SUCCESS)
        return run(statement);
    if (gathered == SQL_ERROR)
        report_rows(statement, false, batch->row);
    else if (statement->descriptors[IMP_PARAMETER].processed)
        *statement->descriptors[IMP_PARAMETER].processed = batch->row + 1;
    return gathered;
}

static SQLRETURN need_prepared(struct statement *statement)
{
    if (!statement->prepared)
        return odbc_error(&statement->handle, "HY010", "no statement is prepared");
    return SQL_SUCCESS;
}

static SQLRETURN execute(struct statement *statement)
{
    if (need_prepared(statement) || odbc_need_no_cursor(statement))
        return SQL_ERROR;
    odbc_close_cursor(statement);
    return proceed(statement, odbc_batch_begin(statement));
}

SQLRETURN SQLExecute(SQLHSTMT handle)
{
    return ODBC_STATEMENT_CALL(handle, execute(handle));
}

static SQLRETURN execute_directly(struct statement *statement, struct odbc_input input)
{
    if (prepare(statement, input))
        return SQL_ERROR;
    statement->prepared = false;
    return proceed(statement, odbc_batch_begin(statement));
}

SQLRETURN SQLExecDirect(SQLHSTMT handle, SQLCHAR *text, SQLINTEGER length)
{
    return ODBC_STATEMENT_CALL(handle, execute_directly(handle, odbc_narrow(text, length)));
}

SQLRETURN SQLExecDirectW(SQLHSTMT handle, SQLWCHAR *text, SQLINTEGER length)
{
    return ODBC_STATEMENT_CALL(handle, execute_directly(handle, odbc_wide(text, length)));
}

static SQLRETURN next_parameter(struct statement *statement, SQLPOINTER *token)
{
    struct odbc_batch *batch = &statement->batch;

    if (batch->stage == BATCH_IDLE)
        return odbc_error(&statement->handle, "HY010", "no parameter is waiting for data");
    if (batch->stage == BATCH_TAKES_DATA) {
        SQLRETURN outcome = proceed(statement, odbc_batch_resume(statement));
        if (outcome != SQL_NEED_DATA)
            return outcome;
    }
    batch->stage = BATCH_TAKES_DATA;
    if (token)
        *token = odbc_batch_token(statement);
    return SQL_NEED_DATA;
}

SQLRETURN SQLParamData(SQLHSTMT handle, SQLPOINTER *token)
{
    return ODBC_CALL(handle, SQL_HANDLE_STMT, next_parameter(handle, token));
}

static SQLRETURN put_data(struct statement *statement, const void *data, SQLLEN length)
{
    if (statement->batch.stage != BATCH_TAKES_DATA)
        return odbc_error(&statement->handle, "HY010", "SQLParamData has asked for no data");
    if (odbc_batch_put_piece(statement, data, length))
        return proceed(statement, SQL_ERROR);
    return SQL_SUCCESS;
}

SQLRETURN SQLPutData(SQLHSTMT handle, SQLPOINTER data, SQLLEN length)
{
    return ODBC_CALL(handle, SQL_HANDLE_STMT, put_data(handle, data, length));
}

static SQLRETURN abandon_data(struct statement *statement)
{
    statement->batch.stage = BATCH_IDLE;
    return SQL_SUCCESS;
}

SQLRETURN SQLCancel(SQLHSTMT handle)
{
    struct statement *statement = handle;

    if (!statement || statement->handle.type != SQL_HANDLE_STMT)
        return SQL_INVALID_HANDLE;
    if (statement->batch.stage != BATCH_IDLE)
        return ODBC_CALL(handle, SQL_HANDLE_STMT, abandon_data(statement));
    return odbc_interrupt(statement) ? SQL_SUCCESS : SQL_ERROR;
}

static SQLRETURN count_parameters(struct statement *statement, SQLSMALLINT *count)
{
    if (!statement->executed && need_prepared(statement))
        return SQL_ERROR;
    odbc_store(count, sizeof *count, (uint64_t)statement->sql.marker_count);
    return SQL_SUCCESS;
}

SQLRETURN SQLNumParams(SQLHSTMT handle, SQLSMALLINT *count)
{
    return ODBC_STATEMENT_CALL(handle, count_parameters(handle, count));
}

static SQLRETURN describe_parameter(struct statement *statement, SQLUSMALLINT number,
                                    SQLSMALLINT *type, SQLULEN *size, SQLSMALLINT *digits,
                                    SQLSMALLINT *nullable)
{
    if (!statement->executed && need_prepared(statement))
        return SQL_ERROR;
    if (number < 1 || number > statement->sql.marker_count)
        return odbc_error(&statement->handle, "07009", "there is no parameter %u", number);
    if (odbc_need_description(statement, &statement->handle))
        return SQL_ERROR;
    struct odbc_column parameter =
        odbc_column_of(statement->connection, PQparamtype(statement->description, number - 1), -1);
    /* Size 0 is "no limit": programs would allocate any other for each row of an array. */
    if (odbc_is_variable(parameter.type->family))
        parameter.size = 0;
    if (parameter.type->family == FAMILY_DECIMAL)
        parameter.digits = ODBC_PARAMETER_SCALE;
    odbc_store(type, sizeof *type,
               (uint64_t)odbc_concise_type(statement->connection, parameter.type));
    odbc_store(size, sizeof *size, (uint64_t)parameter.size);
    odbc_store(digits, sizeof *digits, (uint64_t)parameter.digits);
    odbc_store(nullable, sizeof *nullable, SQL_NULLABLE);
    return SQL_SUCCESS;
}

SQLRETURN SQLDescribeParam(SQLHSTMT handle, SQLUSMALLINT number, SQLSMALLINT *type, SQLULEN *size,
                           SQLSMALLINT *digits, SQLSMALLINT *nullable)
{
    return ODBC_STATEMENT_CALL(handle,
                               describe_parameter(handle, number, type, size, digits, nullable));
}

static SQLRETURN native_sql(struct connection *connection, struct odbc_input input, void *text,
                            SQLINTEGER capacity, SQLINTEGER *length)
{
    struct odbc_sql sql = {0};

    if (!connection->proxy)
        return odbc_not_connected(&connection->handle);
    SQLRETURN outcome = translate(&connection->handle, connection, input, true, &sql);
    if (outcome == SQL_SUCCESS)
        outcome = odbc_write(&connection->handle, buf_text(&sql.text),
                             (struct odbc_output){text, capacity, input.width, .length = length});
    buf_free(&sql.text);
    return outcome;
}

SQLRETURN SQLNativeSql(SQLHDBC handle, SQLCHAR *in, SQLINTEGER in_length, SQLCHAR *out,
                       SQLINTEGER capacity, SQLINTEGER *length)
{
    return ODBC_CALL(handle, SQL_HANDLE_DBC,
                     native_sql(handle, odbc_narrow(in, in_length), out, capacity, length));
}

SQLRETURN SQLNativeSqlW(SQLHDBC handle, SQLWCHAR *in, SQLINTEGER in_length, SQLWCHAR *out,
                        SQLINTEGER capacity, SQLINTEGER *length)
{
    return ODBC_CALL(handle, SQL_HANDLE_DBC,
                     native_sql(handle, odbc_wide(in, in_length), out, capacity, length));
}
