/* Runs a call's statements through the proxy, reporting progress and heeding cancellation. */
#include "proxy/tools/mcp/call.h"

#include "base/clock.h"
#include "proxy/tools/mcp/pool.h"

#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>

/* Clients give up on a silent call after a minute or so, and an approval may take five. */
enum { PROGRESS_MS = 5000 };

static void on_notice(void *context, const PGresult *notice)
{
    struct call *call = context;
    const char *sqlstate = PQresultErrorField(notice, PG_DIAG_SQLSTATE);
    const char *message = PQresultErrorField(notice, PG_DIAG_MESSAGE_PRIMARY);

    if (!call || !sqlstate || !message)
        return;
    if (!strcmp(sqlstate, "00000") && strstr(message, "waiting for approval")) {
        call->waiting = true;
        call->progress_due = 0;
        return;
    }
    call->truncated |= !strcmp(sqlstate, "01000") && strstr(message, "truncated");
    if (!call->warnings)
        call->warnings = cJSON_CreateArray();
    cJSON_AddItemToArray(call->warnings, cJSON_CreateString(message));
}

bool call_connect(struct call *call, const char *alias)
{
    call->connection = pool_take(alias);
    call->reused = call->connection != NULL;
    call->tainted = false;
    if (!call->connection)
        call->connection = client_connect(alias, call->settings, &call->fault);
    if (!call->connection)
        return false;
    PQsetNoticeReceiver(call->connection, on_notice, call);
    const char *dialect = PQparameterStatus(call->connection, "levee.dialect");
    call->dialect = arena_strdup(&call->arena, dialect ? dialect : "generic");
    call->progress_due = clock_ms() + PROGRESS_MS;
    return true;
}

void call_disconnect(struct call *call)
{
    if (!call->connection)
        return;
    PQsetNoticeReceiver(call->connection, on_notice, NULL);
    if (!call->tainted && PQtransactionStatus(call->connection) == PQTRANS_IDLE)
        pool_keep(call->connection);
    else
        PQfinish(call->connection);
    call->connection = NULL;
}

static void report_progress(struct call *call)
{
    call->progress_due = clock_ms() + PROGRESS_MS;
    if (!call->progress_token)
        return;
    cJSON *params = cJSON_CreateObject();
    cJSON_AddItemToObject(params, "progressToken", cJSON_Duplicate(call->progress_token, false));
    cJSON_AddNumberToObject(params, "progress", ++call->progress);
    cJSON_AddStringToObject(params, "message",
                            call->waiting ? "waiting for approval by the operator" : "running");
    rpc_send_notification("notifications/progress", params);
}

static bool may_go_on(struct call *call)
{
    if (call->stop == CALL_CANCELLED)
        return fault_set(&call->fault, "57014", "the call was cancelled");
    if (call->stop == CALL_INPUT_ENDED && call->waiting)
        return fault_set(&call->fault, "42501",
                         "the MCP client closed its input while the write was waiting for "
                         "approval, so it was withdrawn");
    return true;
}

static bool connection_lost(struct call *call)
{
    const char *text = PQerrorMessage(call->connection);

    return fault_set(&call->fault, "08003", "the connection to the Levee proxy was lost (%.*s)",
                     (int)strcspn(text, "\n"), text);
}

/* Waits until PQgetResult would not block. */
static bool await_result(struct call *call)
{
    while (PQisBusy(call->connection)) {
        struct pollfd watched[] = {{PQsocket(call->connection), POLLIN}, {call->wake, POLLIN}};
        int64_t pause = call->progress_due - clock_ms();
        eventfd_t ignored;

        if (!may_go_on(call))
            return false;
        if (pause <= 0) {
            report_progress(call);
        } else if (poll(watched, COUNT_OF(watched), (int)pause) > 0) {
            if (watched[1].revents)
                eventfd_read(call->wake, &ignored);
            if (watched[0].revents && !PQconsumeInput(call->connection))
                return connection_lost(call);
        }
    }
    return true;
}

static bool check_result(struct call *call, const PGresult *result)
{
    const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    const char *position = PQresultErrorField(result, PG_DIAG_STATEMENT_POSITION);

    if (PQresultStatus(result) == PGRES_TUPLES_OK || PQresultStatus(result) == PGRES_COMMAND_OK)
        return true;
    if (PQresultStatus(result) == PGRES_EMPTY_QUERY)
        return fault_set(&call->fault, "22023", "`sql` holds no statement");
    if (!sqlstate || !message)
        return connection_lost(call);
    call->tainted |= !strncmp(sqlstate, "08", 2);
    if (position)
        return fault_set(&call->fault, sqlstate, "%s (at character %s)", message, position);
    return fault_set(&call->fault, sqlstate, "%s", message);
}

/* Always by the extended protocol, so that text can never be taken for a second statement. */
PGresult *call_run(struct call *call, const char *sql, const struct call_parameters *parameters)
{
    static const struct call_parameters none;
    PGresult *result = NULL;

    if (!parameters)
        parameters = &none;
    bool ok = may_go_on(call) &&
              (PQsendQueryParams(call->connection, sql, (int)parameters->count, parameters->types,
                                 parameters->values, NULL, NULL, 0) ||
               connection_lost(call)) &&
              await_result(call);
    if (ok) {
        call->waiting = false;
        result = PQgetResult(call->connection);
        ok = check_result(call, result);
        /* A commit can still fail after the rows. The first error is the one to tell. */
        struct fault first = call->fault;
        bool ended = await_result(call);
        for (PGresult *more; ended && (more = PQgetResult(call->connection)); PQclear(more))
            ended = check_result(call, more) && await_result(call);
        if (!ok)
            call->fault = first;
        ok = ok && ended;
    }
    if (ok)
        return result;
    PQclear(result);
    return NULL;
}

bool call_command(struct call *call, const char *sql)
{
    PGresult *result = call_run(call, sql, NULL);
    bool ok = result != NULL;

    PQclear(result);
    return ok;
}
