/* Keeps diagnostic records, gives the proxy's errors ODBC's SQLSTATEs, and serves SQLGetDiag*. */
#include "odbc-shim/diagnostics.h"

#include "base/fault.h"
#include "odbc-shim/statement.h"

#include <stdarg.h>
#include <string.h>

/* A block fetch can warn about every cell. Errors have room of their own beyond the warnings. */
enum { MAX_WARNINGS = 64, MAX_RECORDS = 128 };

struct diagnostic {
    struct fault fault;
    SQLLEN row;
    SQLINTEGER column;
};

static struct diagnostic *records_of(const struct handle *handle)
{
    return (struct diagnostic *)handle->diagnostics.data;
}

size_t odbc_diagnostic_count(const struct handle *handle)
{
    return handle->diagnostics.length / sizeof(struct diagnostic);
}

static bool is_warning(const char *sqlstate)
{
    return strncmp(sqlstate, "01", 2) == 0;
}

bool odbc_diagnose(struct handle *handle, const char *sqlstate, const char *format, ...)
{
    struct diagnostic record = {.row = SQL_NO_ROW_NUMBER, .column = SQL_NO_COLUMN_NUMBER};
    char message[sizeof record.fault.message];
    va_list arguments;

    if (odbc_diagnostic_count(handle) >= (is_warning(sqlstate) ? MAX_WARNINGS : MAX_RECORDS))
        return false;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fault_set(&record.fault, sqlstate, "[Levee]%s", message);
    buf_put(&handle->diagnostics, &record, sizeof record);
    return !handle->diagnostics.failed;
}

void odbc_locate_diagnostics(struct handle *handle, size_t mark, SQLLEN row, SQLINTEGER column)
{
    for (; mark < odbc_diagnostic_count(handle); mark++) {
        records_of(handle)[mark].row = row;
        records_of(handle)[mark].column = column;
    }
}

static const char *odbc_sqlstate(const char *sqlstate)
{
    /* The first row whose prefix matches decides. NULL keeps a code that ODBC shares. */
    static const char *const rows[][2] = {
        {"42P01", "42S02"}, {"42703", "42S22"}, {"42P07", "42S01"}, {"42701", "42S21"},
        {"42", "42000"},    {"54", "42000"},    {"57014", "HYT00"}, {"55P03", "HYT00"},
        {"23", "23000"},    {"22P02", "22018"}, {"22P", "22000"},   {"22", NULL},
        {"21", "21000"},    {"0A", "HYC00"},    {"40", "40001"},    {"25", "25000"},
        {"2D", "25000"},    {"3B", "25000"},    {"3F", "3F000"},    {"44", "44000"},
        {"28", "28000"},    {"08P01", "HY000"}, {"08", "08S01"},    {"53200", "HY001"},
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (!strncmp(sqlstate, rows[i][0], strlen(rows[i][0])))
            return rows[i][1] ? rows[i][1] : sqlstate;
    return "HY000";
}

SQLRETURN odbc_proxy_error(struct handle *handle, const PGconn *proxy, const PGresult *result,
                           bool cancelled)
{
    const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    const char *severity = PQresultErrorField(result, PG_DIAG_SEVERITY_NONLOCALIZED);
    const char *hint = PQresultErrorField(result, PG_DIAG_MESSAGE_HINT);
    bool lost = PQstatus(proxy) == CONNECTION_BAD || (severity && !strcmp(severity, "FATAL"));

    if (!sqlstate || !message) {
        message = PQerrorMessage(proxy);
        return odbc_error(handle, lost ? "08S01" : "HY000", "%s%.*s",
                          lost ? "the link to the Levee proxy is lost; connect again: " : "",
                          (int)strcspn(message, "\n"), message);
    }
    const char *translated = lost ? "08S01" : odbc_sqlstate(sqlstate);
    if (cancelled && !lost && !strcmp(sqlstate, "57014"))
        translated = "HY008";
    return odbc_error(handle, translated, "%s%s%s (SQLSTATE %s)", message, hint ? "; " : "",
                      hint ? hint : "", sqlstate);
}

/* Record `number`, from 1, where errors rank before warnings. NULL past the last. */
static const struct diagnostic *ranked(const struct handle *handle, SQLSMALLINT number)
{
    for (int warnings = 0; warnings <= 1; warnings++)
        for (size_t i = 0; i < odbc_diagnostic_count(handle); i++)
            if (is_warning(records_of(handle)[i].fault.sqlstate) == warnings && --number == 0)
                return &records_of(handle)[i];
    return NULL;
}

static SQLRETURN get_record(SQLSMALLINT type, struct handle *handle, SQLSMALLINT number,
                            void *sqlstate, SQLINTEGER *native, struct odbc_output message)
{
    SQLRETURN outcome = number < 1 ? SQL_ERROR : SQL_NO_DATA;

    if (!odbc_lock(handle, type))
        return SQL_INVALID_HANDLE;
    const struct diagnostic *record = number < 1 ? NULL : ranked(handle, number);
    if (record) {
        odbc_write(NULL, record->fault.sqlstate,
                   odbc_characters_out(sqlstate, SQL_SQLSTATE_SIZE + 1, NULL, message.width));
        if (native)
            *native = 0;
        outcome = odbc_write(NULL, record->fault.message, message);
    }
    pthread_mutex_unlock(handle->lock);
    return outcome;
}

SQLRETURN SQLGetDiagRec(SQLSMALLINT type, SQLHANDLE handle, SQLSMALLINT number, SQLCHAR *sqlstate,
                        SQLINTEGER *native, SQLCHAR *message, SQLSMALLINT capacity,
                        SQLSMALLINT *length)
{
    return get_record(type, handle, number, sqlstate, native,
                      odbc_characters_out(message, capacity, length, NARROW));
}

SQLRETURN SQLGetDiagRecW(SQLSMALLINT type, SQLHANDLE handle, SQLSMALLINT number, SQLWCHAR *sqlstate,
                         SQLINTEGER *native, SQLWCHAR *message, SQLSMALLINT capacity,
                         SQLSMALLINT *length)
{
    return get_record(type, handle, number, sqlstate, native,
                      odbc_characters_out(message, capacity, length, WIDE));
}

static SQLRETURN record_field(const struct diagnostic *record, SQLSMALLINT field,
                              struct odbc_output out)
{
    const char *sqlstate = record->fault.sqlstate;

    switch (field) {
    case SQL_DIAG_SQLSTATE:
        return odbc_write(NULL, sqlstate, out);
    case SQL_DIAG_MESSAGE_TEXT:
        return odbc_write(NULL, record->fault.message, out);
    case SQL_DIAG_CLASS_ORIGIN:
        return odbc_write(NULL, "ISO 9075", out);
    case SQL_DIAG_SUBCLASS_ORIGIN:
        return odbc_write(NULL, strchr("ST", sqlstate[2]) ? "ODBC 3.0" : "ISO 9075", out);
    case SQL_DIAG_CONNECTION_NAME:
    case SQL_DIAG_SERVER_NAME:
        return odbc_write(NULL, "", out);
    case SQL_DIAG_NATIVE:
        return odbc_write_number(0, sizeof(SQLINTEGER), out);
    case SQL_DIAG_ROW_NUMBER:
        return odbc_write_number(record->row, sizeof(SQLLEN), out);
    case SQL_DIAG_COLUMN_NUMBER:
        return odbc_write_number(record->column, sizeof(SQLINTEGER), out);
    default:
        return SQL_ERROR;
    }
}

static SQLRETURN any_field(const struct handle *handle, SQLSMALLINT number, SQLSMALLINT field,
                           struct odbc_output out)
{
    const struct statement *statement =
        handle->type == SQL_HANDLE_STMT ? (const struct statement *)handle : NULL;

    if (field == SQL_DIAG_NUMBER)
        return odbc_write_number((SQLLEN)odbc_diagnostic_count(handle), sizeof(SQLINTEGER), out);
    if (field == SQL_DIAG_RETURNCODE)
        return odbc_write_number(handle->outcome, sizeof(SQLRETURN), out);
    if (statement && field == SQL_DIAG_ROW_COUNT)
        return odbc_write_number(statement->affected, sizeof(SQLLEN), out);
    if (statement && field == SQL_DIAG_CURSOR_ROW_COUNT)
        return odbc_write_number(statement->row_count, sizeof(SQLLEN), out);
    if (statement && field == SQL_DIAG_DYNAMIC_FUNCTION)
        return odbc_write(NULL, "", out);
    if (statement && field == SQL_DIAG_DYNAMIC_FUNCTION_CODE)
        return odbc_write_number(SQL_DIAG_UNKNOWN_STATEMENT, sizeof(SQLINTEGER), out);
    if (number < 1)
        return SQL_ERROR;
    const struct diagnostic *record = ranked(handle, number);
    if (!record)
        return SQL_NO_DATA;
    return record_field(record, field, out);
}

static SQLRETURN get_field(SQLSMALLINT type, struct handle *handle, SQLSMALLINT number,
                           SQLSMALLINT field, struct odbc_output out)
{
    if (!odbc_lock(handle, type))
        return SQL_INVALID_HANDLE;
    SQLRETURN outcome = any_field(handle, number, field, out);
    pthread_mutex_unlock(handle->lock);
    return outcome;
}

SQLRETURN SQLGetDiagField(SQLSMALLINT type, SQLHANDLE handle, SQLSMALLINT number, SQLSMALLINT field,
                          SQLPOINTER value, SQLSMALLINT capacity, SQLSMALLINT *length)
{
    return get_field(type, handle, number, field, odbc_bytes_out(value, capacity, length, NARROW));
}

SQLRETURN SQLGetDiagFieldW(SQLSMALLINT type, SQLHANDLE handle, SQLSMALLINT number,
                           SQLSMALLINT field, SQLPOINTER value, SQLSMALLINT capacity,
                           SQLSMALLINT *length)
{
    return get_field(type, handle, number, field, odbc_bytes_out(value, capacity, length, WIDE));
}
