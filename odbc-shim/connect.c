/*
 * Connecting, disconnecting and ending transactions. Of all that an application passes, only the
 * alias counts: it cannot name another server, and has no credential to give.
 */
#include "base/connection_string.h"
#include "client/registration.h"
#include "odbc-shim/diagnostics.h"
#include "odbc-shim/exchange.h"

#include <odbcinst.h>
#include <string.h>
#include <strings.h>

/* A data source of any name can say its alias; else its name does. */
static void put_alias_of_source(struct buf *alias, const char *source)
{
    size_t prefix = strlen(ODBC_SOURCE_PREFIX);
    char stated[256] = "";

    SQLGetPrivateProfileString(source, "Alias", "", stated, sizeof stated, "odbc.ini");
    if (*stated)
        buf_puts(alias, stated);
    else
        buf_puts(alias, source + (strncasecmp(source, ODBC_SOURCE_PREFIX, prefix) ? 0 : prefix));
}

static const char *refusal_sqlstate(const char *sqlstate)
{
    if (!strncmp(sqlstate, "28", 2))
        return "28000";
    if (!strcmp(sqlstate, "HYT00") || !strcmp(sqlstate, "08001"))
        return sqlstate;
    /* The proxy was reached; it is the database that is down. */
    return strncmp(sqlstate, "08", 2) ? "08004" : "08001";
}

static void close_link(struct connection *connection)
{
    odbc_free_statements(connection);
    PQfreeCancel(connection->canceller);
    PQfinish(connection->proxy);
    connection->canceller = NULL;
    connection->proxy = NULL;
    connection->timeout_ms = 0;
    connection->timeout_touched = connection->timeout_unknown = false;
}

static SQLRETURN open_link(struct connection *connection, enum odbc_width width)
{
    struct handle *handle = &connection->handle;
    struct registration registration;
    struct fault fault;

    if (!connection->alias.length && connection->source.length)
        put_alias_of_source(&connection->alias, buf_text(&connection->source));
    if (connection->alias.failed || connection->source.failed)
        return odbc_no_memory(handle);
    if (!connection->alias.length)
        return odbc_error(handle, "28000",
                          "no alias is given; connect with DSN=" ODBC_SOURCE_PREFIX
                          "<alias> or Driver={" ODBC_DRIVER_NAME "};Alias=<alias>");
    registration_read(&registration);

    struct client_settings settings = registration_settings(&registration);
    settings.application = ODBC_DRIVER_NAME;
    settings.timeout_seconds = connection->login_timeout;
    connection->proxy = client_connect(buf_text(&connection->alias), &settings, &fault);
    if (!connection->proxy)
        return odbc_error(handle, refusal_sqlstate(fault.sqlstate), "%s", fault.message);
    PQsetNoticeReceiver(connection->proxy, odbc_receive_notice, connection);
    connection->canceller = PQgetCancel(connection->proxy);
    connection->dialect = odbc_dialect_named(PQparameterStatus(connection->proxy, "levee.dialect"));
    connection->wide = width == WIDE;
    if ((connection->read_only || connection->isolation) && odbc_send_modes(connection)) {
        close_link(connection);
        return SQL_ERROR;
    }
    return SQL_SUCCESS;
}

static SQLRETURN start_afresh(struct connection *connection)
{
    if (connection->proxy)
        return odbc_error(&connection->handle, "08002", "the connection is already open");
    buf_clear(&connection->alias);
    buf_clear(&connection->source);
    return SQL_SUCCESS;
}

static SQLRETURN connect_to_source(struct connection *connection, struct odbc_input source)
{
    if (start_afresh(connection) || odbc_read(&connection->handle, source, &connection->source))
        return SQL_ERROR;
    return open_link(connection, source.width);
}

SQLRETURN SQLConnect(SQLHDBC handle, SQLCHAR *source, SQLSMALLINT length, UNUSED SQLCHAR *user,
                     UNUSED SQLSMALLINT user_length, UNUSED SQLCHAR *password,
                     UNUSED SQLSMALLINT password_length)
{
    return ODBC_CALL(handle, SQL_HANDLE_DBC,
                     connect_to_source(handle, odbc_narrow(source, length)));
}

SQLRETURN SQLConnectW(SQLHDBC handle, SQLWCHAR *source, SQLSMALLINT length, UNUSED SQLWCHAR *user,
                      UNUSED SQLSMALLINT user_length, UNUSED SQLWCHAR *password,
                      UNUSED SQLSMALLINT password_length)
{
    return ODBC_CALL(handle, SQL_HANDLE_DBC, connect_to_source(handle, odbc_wide(source, length)));
}

static SQLRETURN connect_by_string(struct connection *connection, struct odbc_input input,
                                   struct odbc_output completed)
{
    struct handle *handle = &connection->handle;
    struct buf string = {0};
    char effective[128];

    if (start_afresh(connection))
        return SQL_ERROR;
    if (completed.capacity < 0 && completed.data)
        return odbc_bad_length(handle);

    SQLRETURN outcome = odbc_read(handle, input, &string);
    connection_string_value(buf_text(&string), "Alias", &connection->alias);
    connection_string_value(buf_text(&string), "DSN", &connection->source);
    /* It may hold a real database's password. */
    buf_wipe(&string);
    if (outcome != SQL_SUCCESS || open_link(connection, input.width))
        return SQL_ERROR;
    snprintf(effective, sizeof effective, "Driver={" ODBC_DRIVER_NAME "};Alias=%s",
             buf_text(&connection->alias));
    return odbc_write(handle, effective, completed);
}

SQLRETURN SQLDriverConnect(SQLHDBC handle, UNUSED SQLHWND window, SQLCHAR *string,
                           SQLSMALLINT length, SQLCHAR *out, SQLSMALLINT capacity,
                           SQLSMALLINT *out_length, UNUSED SQLUSMALLINT prompt)
{
    return ODBC_CALL(handle, SQL_HANDLE_DBC,
                     connect_by_string(handle, odbc_narrow(string, length),
                                       odbc_characters_out(out, capacity, out_length, NARROW)));
}

SQLRETURN SQLDriverConnectW(SQLHDBC handle, UNUSED SQLHWND window, SQLWCHAR *string,
                            SQLSMALLINT length, SQLWCHAR *out, SQLSMALLINT capacity,
                            SQLSMALLINT *out_length, UNUSED SQLUSMALLINT prompt)
{
    return ODBC_CALL(handle, SQL_HANDLE_DBC,
                     connect_by_string(handle, odbc_wide(string, length),
                                       odbc_characters_out(out, capacity, out_length, WIDE)));
}

/* The proxy rolls back what is open. */
static SQLRETURN disconnect(struct connection *connection)
{
    if (!connection->proxy)
        return odbc_not_connected(&connection->handle);
    close_link(connection);
    return SQL_SUCCESS;
}

SQLRETURN SQLDisconnect(SQLHDBC handle)
{
    return ODBC_CALL(handle, SQL_HANDLE_DBC, disconnect(handle));
}

static SQLRETURN end_transaction(struct connection *connection, SQLSMALLINT completion)
{
    if (completion != SQL_COMMIT && completion != SQL_ROLLBACK)
        return odbc_error(&connection->handle, "HY012", "a transaction commits or rolls back");
    if (!connection->proxy)
        return odbc_not_connected(&connection->handle);
    return odbc_end_transaction(connection, completion == SQL_COMMIT);
}

SQLRETURN SQLEndTran(SQLSMALLINT type, SQLHANDLE handle, SQLSMALLINT completion)
{
    /* The driver manager turns this into one call for each connection. */
    if (type == SQL_HANDLE_ENV)
        return ODBC_CALL(handle, type, odbc_unsupported(handle, "SQLEndTran on an environment"));
    return ODBC_CALL(handle, SQL_HANDLE_DBC, end_transaction(handle, completion));
}
