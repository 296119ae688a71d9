/*
 * Sends pipelines and reads their answers. At the proxy any error fails the transaction, whereas
 * ODBC programs expect to carry on, so inside a transaction each statement gets a savepoint.
 */
#include "odbc-shim/exchange.h"

#include "odbc-shim/diagnostics.h"
#include "odbc-shim/statement.h"
#include "wire/types.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#define SAVEPOINT "SAVEPOINT levee_odbc"

struct pipeline {
    PGconn *proxy;
    bool sent;                   /* all so far was queued */
    size_t steps;                /* queued so far */
    size_t first_body, end_body; /* the steps whose results the caller wants */
    size_t steps_done;           /* those that succeeded */
    bool begins, saves;          /* what the first step does */
    PGresult *error;             /* the first */
};

void odbc_receive_notice(void *connection, const PGresult *notice)
{
    struct handle *listener = ((struct connection *)connection)->listener;
    const char *message = PQresultErrorField(notice, PG_DIAG_MESSAGE_PRIMARY);

    /* By the time the application could read that a write waits, it no longer does. */
    if (listener && message && !strstr(message, "waiting for approval"))
        odbc_diagnose(listener, "01000", "%s", message);
}

static void queue(struct pipeline *pipeline, const char *sql)
{
    pipeline->sent &= PQsendQueryParams(pipeline->proxy, sql, 0, NULL, NULL, NULL, NULL, 0);
    pipeline->steps++;
}

/* The proxy keeps the time, so that waiting for an approval does not count. It refuses a timeout
 * above the policy's, which applies anyway. */
static void queue_timeout(struct pipeline *pipeline, struct connection *connection, SQLULEN seconds)
{
    const char *ceiling = PQparameterStatus(pipeline->proxy, "levee.query_timeout_ms");
    SQLULEN wanted = seconds * 1000;
    char sql[64];

    if (ceiling && wanted >= strtoul(ceiling, NULL, 10))
        wanted = 0;
    if (wanted == connection->timeout_ms && !connection->timeout_unknown)
        return;
    snprintf(sql, sizeof sql, "SET statement_timeout = %lu", wanted);
    queue(pipeline, wanted ? sql : "RESET statement_timeout");
    connection->timeout_ms = wanted;
    connection->timeout_touched = true;
    connection->timeout_unknown = false;
}

static void queue_rows(struct pipeline *pipeline, const struct odbc_request *request)
{
    const struct odbc_batch *batch = request->batch;
    size_t count = (size_t)request->parameter_count;
    const Oid *types = (const Oid *)batch->types.data;
    const char *bytes = batch->bytes.data;
    const char **values = calloc(count + 1, sizeof *values);
    int *formats = calloc(count + 1, sizeof *formats);

    pipeline->sent &= values && formats;
    for (size_t row = 0; pipeline->sent && row < batch->row_count; row++) {
        const int *lengths = count ? (const int *)batch->lengths.data + row * count : NULL;
        for (size_t i = 0; i < count; i++) {
            formats[i] = types && types[i] == OID_BYTEA;
            values[i] = lengths[i] < 0 ? NULL : bytes;
            if (values[i])
                bytes += lengths[i] + 1;
        }
        pipeline->sent &=
            PQsendQueryPrepared(pipeline->proxy, "", (int)count, values, lengths, formats, 0);
        pipeline->steps++;
    }
    free(values);
    free(formats);
}

static void queue_request(struct pipeline *pipeline, struct statement *statement,
                          const struct odbc_request *request)
{
    struct connection *connection = statement->connection;
    PGTransactionStatusType status = PQtransactionStatus(pipeline->proxy);
    bool ordinary = request->kind == SQL_KIND_ORDINARY;

    pipeline->begins =
        status == PQTRANS_IDLE && connection->manual_commit && request->purpose == PURPOSE_EXECUTE;
    pipeline->saves = status == PQTRANS_INTRANS && ordinary;
    pipeline->sent = PQenterPipelineMode(pipeline->proxy);
    if (pipeline->begins || pipeline->saves)
        queue(pipeline, pipeline->begins ? "BEGIN" : SAVEPOINT);
    if (ordinary)
        queue_timeout(pipeline, connection, statement->timeout);
    pipeline->sent &= PQsendPrepare(pipeline->proxy, "", request->sql, request->parameter_count,
                                    (const Oid *)request->batch->types.data);
    pipeline->first_body = ++pipeline->steps;
    if (request->purpose == PURPOSE_DESCRIBE) {
        pipeline->sent &= PQsendDescribePrepared(pipeline->proxy, "");
        pipeline->steps++;
    } else {
        queue_rows(pipeline, request);
    }
    pipeline->end_body = pipeline->steps;
    if (pipeline->saves)
        queue(pipeline, "RELEASE " SAVEPOINT);
}

/* False if the link broke before the Sync was answered. */
static bool collect(struct pipeline *pipeline, struct buf *results)
{
    /* One NULL ends each step; two in a row mean that nothing more will come. */
    for (int nulls = 0; nulls < 2;) {
        PGresult *result = PQgetResult(pipeline->proxy);
        ExecStatusType status = PQresultStatus(result);

        nulls = result ? 0 : nulls + 1;
        if (status == PGRES_PIPELINE_SYNC) {
            PQclear(result);
            return PQexitPipelineMode(pipeline->proxy);
        }
        if (!result || pipeline->error) {
            PQclear(result);
            if (PQstatus(pipeline->proxy) == CONNECTION_BAD)
                break;
        } else if (status == PGRES_FATAL_ERROR) {
            pipeline->error = result;
        } else {
            size_t step = pipeline->steps_done++;
            if (step >= pipeline->first_body && step < pipeline->end_body)
                buf_put(results, &result, sizeof result);
            else
                PQclear(result);
        }
    }
    return false;
}

static void set_running(struct connection *connection, struct statement *statement)
{
    pthread_mutex_lock(&connection->cancel_lock);
    connection->running = statement;
    if (statement)
        connection->cancelled = false;
    pthread_mutex_unlock(&connection->cancel_lock);
}

bool odbc_interrupt(struct statement *statement)
{
    struct connection *connection = statement->connection;
    char ignored[256];
    bool delivered = true;

    /* The lock is held until the proxy has the request, so that it cannot hit a later statement. */
    pthread_mutex_lock(&connection->cancel_lock);
    if (connection->running == statement) {
        connection->cancelled = true;
        delivered = PQcancel(connection->canceller, ignored, sizeof ignored);
    }
    pthread_mutex_unlock(&connection->cancel_lock);
    return delivered;
}

static SQLRETURN rolled_back(struct handle *handle)
{
    return odbc_error(handle, "25S03",
                      "nothing was committed: an earlier error had failed the transaction, so it "
                      "was rolled back");
}

static bool is_rollback(PGresult *result)
{
    return strcmp(PQcmdStatus(result), "ROLLBACK") == 0;
}

static void recover(const struct pipeline *pipeline, struct handle *handle)
{
    if (PQtransactionStatus(pipeline->proxy) != PQTRANS_INERROR)
        return;
    if (pipeline->begins)
        PQclear(PQexec(pipeline->proxy, "ROLLBACK"));
    else if (pipeline->saves && pipeline->steps_done)
        PQclear(PQexec(pipeline->proxy, "ROLLBACK TO " SAVEPOINT "; RELEASE " SAVEPOINT));
    if (PQtransactionStatus(pipeline->proxy) == PQTRANS_INERROR)
        odbc_diagnose(handle, "25000", "the whole transaction has failed; roll it back");
}

SQLRETURN odbc_exchange(struct statement *statement, const struct odbc_request *request,
                        struct buf *results, struct handle *handle)
{
    struct connection *connection = statement->connection;
    struct pipeline pipeline = {connection->proxy};
    SQLRETURN outcome = SQL_SUCCESS;

    /* With the room taken first, no result of a write that ran can be lost for want of memory. */
    if (!buf_reserve(results, (request->batch->row_count + 1) * sizeof(PGresult *)))
        return odbc_no_memory(handle);
    connection->listener = handle;
    set_running(connection, statement);
    queue_request(&pipeline, statement, request);
    /* A Sync after half of the rows would commit them; ending the link commits nothing. */
    if (!pipeline.sent)
        shutdown(PQsocket(pipeline.proxy), SHUT_RDWR);
    PQpipelineSync(pipeline.proxy);
    bool complete = collect(&pipeline, results) && pipeline.sent;
    set_running(connection, NULL);
    connection->listener = NULL;

    if (pipeline.error || !complete) {
        outcome = odbc_proxy_error(handle, pipeline.proxy, pipeline.error, connection->cancelled);
        recover(&pipeline, handle);
    } else if (request->kind == SQL_KIND_COMMIT && is_rollback(*(PGresult **)results->data)) {
        outcome = rolled_back(handle);
    }
    if (outcome != SQL_SUCCESS || request->kind != SQL_KIND_ORDINARY)
        connection->timeout_unknown = connection->timeout_touched;
    PQclear(pipeline.error);
    return outcome;
}

PGresult *odbc_exchange_one(struct statement *statement, const struct odbc_request *request,
                            struct handle *handle)
{
    struct buf results = {0};
    SQLRETURN outcome = odbc_exchange(statement, request, &results, handle);
    PGresult *result = results.length ? *(PGresult **)results.data : NULL;

    buf_free(&results);
    if (outcome == SQL_SUCCESS)
        return result;
    PQclear(result);
    return NULL;
}

SQLRETURN odbc_command(struct connection *connection, const char *sql, struct handle *handle)
{
    SQLRETURN outcome = SQL_SUCCESS;

    connection->listener = handle;
    PGresult *result = PQexec(connection->proxy, sql);
    connection->listener = NULL;
    if (PQresultStatus(result) != PGRES_COMMAND_OK)
        outcome = odbc_proxy_error(handle, connection->proxy, result, false);
    else if (!strcmp(sql, "COMMIT") && is_rollback(result))
        outcome = rolled_back(handle);
    PQclear(result);
    return outcome;
}

SQLRETURN odbc_send_modes(struct connection *connection)
{
    static const char *const levels[] = {
        [0] = "",
        [SQL_TXN_READ_UNCOMMITTED] = ", ISOLATION LEVEL READ UNCOMMITTED",
        [SQL_TXN_READ_COMMITTED] = ", ISOLATION LEVEL READ COMMITTED",
        [SQL_TXN_REPEATABLE_READ] = ", ISOLATION LEVEL REPEATABLE READ",
        [SQL_TXN_SERIALIZABLE] = ", ISOLATION LEVEL SERIALIZABLE",
    };
    char sql[128];

    snprintf(sql, sizeof sql, "SET SESSION CHARACTERISTICS AS TRANSACTION READ %s%s",
             connection->read_only ? "ONLY" : "WRITE", levels[connection->isolation]);
    return odbc_command(connection, sql, &connection->handle);
}

SQLRETURN odbc_end_transaction(struct connection *connection, bool commit)
{
    if (PQtransactionStatus(connection->proxy) == PQTRANS_IDLE)
        return SQL_SUCCESS;
    SQLRETURN outcome =
        odbc_command(connection, commit ? "COMMIT" : "ROLLBACK", &connection->handle);
    if (!commit || outcome != SQL_SUCCESS)
        connection->timeout_unknown = connection->timeout_touched;
    return outcome;
}
