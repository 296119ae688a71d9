/*
 * Talking to the proxy. A statement and all that surrounds it (BEGIN, a savepoint, the timeout)
 * go as one pipeline with one Sync: one round trip, and for a parameter array one approval.
 */
#pragma once

#include "odbc-shim/buffers.h"
#include "odbc-shim/connection.h"
#include "odbc-shim/escapes.h"
#include "odbc-shim/parameters.h"

enum odbc_purpose {
    PURPOSE_EXECUTE,
    PURPOSE_DESCRIBE, /* runs nothing, and yields one result that describes the statement */
    PURPOSE_LIST,     /* the driver's own query, which opens no transaction */
};

struct odbc_request {
    enum odbc_purpose purpose;
    const char *sql;
    enum odbc_sql_kind kind;
    int parameter_count;
    const struct odbc_batch *batch;
};

/* Appends a PGresult pointer to `results` for each row of the batch that ran, also on failure; the
 * caller clears them. A failure undoes all rows, and leaves an open transaction usable. Errors and
 * notices go to `handle`. */
MUST_CHECK SQLRETURN odbc_exchange(struct statement *statement, const struct odbc_request *request,
                                   struct buf *results, struct handle *handle);
/* As odbc_exchange, for a request with one result, which the caller clears. NULL on failure. */
PGresult *odbc_exchange_one(struct statement *statement, const struct odbc_request *request,
                            struct handle *handle);

/* Runs a session statement of the driver's own. */
SQLRETURN odbc_command(struct connection *connection, const char *sql, struct handle *handle);
/* Tells the proxy the connection's isolation level and access mode, where they are set. */
SQLRETURN odbc_send_modes(struct connection *connection);
/* Commits or rolls back, if a transaction is open. A commit that rolled back is an error. */
SQLRETURN odbc_end_transaction(struct connection *connection, bool commit);
/* Cancels the statement if it is in an exchange. Takes only the cancel lock. */
MUST_CHECK bool odbc_interrupt(struct statement *statement);
/* libpq's notice receiver; its argument is the connection. */
void odbc_receive_notice(void *connection, const PGresult *notice);
