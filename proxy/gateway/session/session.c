/* A session's life: start-up, the loop over the client's messages, and the end. */
#include "proxy/gateway/session/session.h"

#include "base/bounds.h"
#include "base/clock.h"
#include "base/memory.h"
#include "policy/memo.h"
#include "proxy/common/log.h"
#include "proxy/gateway/session/approval.h"
#include "proxy/gateway/session/budget.h"
#include "proxy/gateway/session/extended.h"
#include "proxy/gateway/session/flight.h"
#include "proxy/gateway/session/input.h"
#include "proxy/gateway/session/pipeline.h"
#include "proxy/gateway/session/reply.h"
#include "proxy/gateway/session/simple.h"
#include "proxy/gateway/session/startup.h"
#include "proxy/gateway/session/transaction.h"
#include "translator/errors.h"

#include <limits.h>
#include <stdlib.h>

enum {
    /* A message is its statement or parameter data, and this much for names, types and lengths. */
    FRAMING_BYTES = 1 << 20,
    SQL_MESSAGE_BYTES = MAX_STATEMENT_BYTES + FRAMING_BYTES,
    SMALL_MESSAGE_BYTES = 10000,
};

/* For the last words when memory runs out; a process has one session. */
static struct client *only_client;

static bool sync_point(const struct session *session, struct wire_reader body)
{
    return wire_at_end(&body) ? true : input_malformed(session, "malformed Sync message");
}

static bool terminate(const struct session *session, struct wire_reader body)
{
    (void)body;
    client_abandon(session->client);
    /* A goodbye leaves no cause for the trail. */
    return outcome_fatal(session->outcome, "00000", "%s", "");
}

/* Records and refuses a request that holds no statement that the gate could read. */
static bool refuse_request(const struct session *session)
{
    record_refusal(session->recorder, (struct audit_record){.event = AUDIT_STATEMENT}, NULL, NULL);
    return false;
}

static bool refuse_function_call(const struct session *session, struct wire_reader body)
{
    (void)body;
    outcome_refuse(session->outcome, reason_code(REASON_UNCLASSIFIABLE), "0A000",
                   "the function-call message is not supported; call the function in a SELECT");
    return refuse_request(session);
}

/* An empty slot is a protocol error. */
static const struct handler {
    bool (*handle)(const struct session *session, struct wire_reader body);
    size_t max_bytes;
    bool ends_with_ready;
    bool looks_ahead; /* at the next message */
    bool is_ignored;
} handlers[UCHAR_MAX + 1] = {
    ['Q'] = {simple_query, SQL_MESSAGE_BYTES, true},
    ['P'] = {extended_parse, SQL_MESSAGE_BYTES, .looks_ahead = true},
    ['B'] = {extended_bind, MAX_PARAMETER_BYTES + FRAMING_BYTES},
    ['D'] = {extended_describe, SMALL_MESSAGE_BYTES, .looks_ahead = true},
    ['E'] = {extended_execute, SMALL_MESSAGE_BYTES, .looks_ahead = true},
    ['C'] = {extended_close, SMALL_MESSAGE_BYTES},
    ['H'] = {extended_flush, SMALL_MESSAGE_BYTES},
    ['S'] = {sync_point, SMALL_MESSAGE_BYTES, true},
    ['X'] = {terminate, SMALL_MESSAGE_BYTES},
    ['F'] = {refuse_function_call, SQL_MESSAGE_BYTES, true},
    /* A client goes on sending the data of a COPY until it sees that the COPY has failed. */
    ['d'] = {.is_ignored = true},
    ['c'] = {.is_ignored = true},
    ['f'] = {.is_ignored = true},
};

/* Recording a failure masks the host's words. One that was not recorded is masked here. */
static void put_outcome(const struct session *session, enum wire_severity severity)
{
    const struct host_error *error = &session->outcome->error;
    struct fault shown = error->fault;

    if (!error->own)
        host_error_for_client(error, NULL, false, record_seq(session->recorder), &shown);
    wire_put_fault(client_out(session->client), severity, &shown);
}

static void report_error(const struct session *session)
{
    flight_abandon(session->flight);
    if (session->outcome->ends_session)
        return;
    put_outcome(session, WIRE_ERROR);
    session->outcome->reason = NULL;
    if (!transaction_fail(session->transaction) && !session->outcome->ends_session)
        put_outcome(session, WIRE_WARNING);
}

/* Refused by its header. The rest is dropped as it arrives, so the session can go on. */
static bool refuse_oversized(const struct session *session, const struct handler *handler)
{
    if (handler->max_bytes == SMALL_MESSAGE_BYTES)
        return input_malformed(session, "invalid message length");
    outcome_refuse(
        session->outcome, reason_code(REASON_LIMIT_EXCEEDED), "54000",
        "limit_exceeded: a statement may have %d MiB and its parameters %d MiB; send less at a "
        "time",
        MAX_STATEMENT_BYTES >> 20, MAX_PARAMETER_BYTES >> 20);
    return refuse_request(session);
}

/* Waits for all that the handler will read. From then on it runs under one policy to its end. */
static bool handle(const struct session *session, const struct handler *handler,
                   struct wire_message *message)
{
    struct wire_message next = {0};

    if (handler->looks_ahead && !input_peek_header(session, message->size, &next))
        return false;
    if (next.type == 'E' && next.size <= SMALL_MESSAGE_BYTES &&
        !input_await(session, message->size + next.size))
        return false;
    if (message->type == 'E' && (next.type == 'P' || next.type == 'B'))
        pipeline_await(session);
    if (!input_peek_body(session, 0, message) || !input_keep_current(session))
        return false;
    client_consume(session->client, message->size);
    return handler->handle(session, message->body);
}

static void show_idle(const struct session *session)
{
    activity_set_idle(link_activity(session->setup->link),
                      transaction_status(session->transaction));
}

/* ReadyForQuery, after the end of an implicit transaction and any ParameterStatus. */
static void become_ready(const struct session *session)
{
    approval_forget(session->approved);
    if (!approval_settle(session))
        report_error(session);
    if (session->outcome->ends_session)
        return;
    if (transaction_state(session->transaction) == TRANSACTION_IDLE)
        portals_end_transaction(session->portals, true);
    variables_report(session->variables);
    record_set_application(session->recorder,
                           variables_chosen(session->variables, SETTING_APPLICATION_NAME));
    show_idle(session);
    wire_put_ready(client_out(session->client), transaction_status(session->transaction));
    client_flush(session->client);
    portals_sweep(session->portals);
}

/* `*skipping` lasts from an error in the extended protocol to the next Sync. */
static void serve_message(const struct session *session, bool *skipping)
{
    bool was_waiting = client_unread(session->client).length == 0;
    struct wire_message message;

    if (!input_peek_header(session, 0, &message))
        return;
    /* A cancel that came while nothing ran is not meant for what comes next. */
    if (was_waiting)
        watchdog_take_cancel(session->watchdog);

    const struct handler *handler = &handlers[(unsigned char)message.type];
    if (handler->is_ignored) {
        client_drop(session->client, message.size);
        return;
    }
    if (!handler->handle) {
        input_malformed(session, "unknown message type");
        return;
    }
    bool is_skipped = *skipping && message.type != 'S' && message.type != 'X';
    bool is_oversized = message.size > handler->max_bytes;
    if (!is_skipped) {
        bool ok =
            is_oversized ? refuse_oversized(session, handler) : handle(session, handler, &message);
        if (!ok)
            report_error(session);
        *skipping = !ok && !handler->ends_with_ready;
        /* The client may be waiting on a Flush, which is now skipped, or be still sending. */
        if (*skipping || is_oversized)
            client_flush(session->client);
    }
    if (session->outcome->ends_session)
        return;
    if ((is_skipped || is_oversized) && !input_discard(session, message.size))
        return;
    if (handler->ends_with_ready && !is_skipped)
        become_ready(session);
    else
        reply_bytes(session->client, "", 0);
}

static void serve(const struct session *session)
{
    bool skipping = false;

    become_ready(session);
    while (!session->outcome->ends_session) {
        session->outcome->reason = NULL;
        if (client_failure(session->client))
            input_client_left(session);
        else
            serve_message(session, &skipping);
        show_idle(session);
        buf_clear(session->rows);
        arena_reset(session->arena);
    }
}

static void out_of_memory(void)
{
    struct fault fault;

    fault_set(&fault, "53200",
              "the session reached its memory limit (--session-memory); ask for less");
    client_send_last_words(only_client, &fault);
}

/* The host lets go before the client hears, so that a client who reconnects finds no lock held. */
static void end_session(const struct session *session)
{
    const char *cause = session->outcome->error.fault.message;

    flight_abandon(session->flight);
    flight_free(session->flight);
    link_set_deadline(session->setup->link, clock_ms() + 2 * CANCEL_GRACE_MS);
    portals_free(session->portals);
    upstream_close(session->upstream);
    transaction_clear(session->transaction);
    if (record_disconnect(session->recorder, *cause ? cause : NULL))
        link_finished(session->setup->link);
    if (session->outcome->ends_session) {
        client_set_patience(session->client, 0);
        put_outcome(session, WIRE_FATAL);
        client_flush(session->client);
    }
    watchdog_free(session->watchdog);
    client_close(session->client);
    approval_forget(session->approved);
    budget_close(session->budget);
    grantor_close(session->grantor);
    memo_free(session->memo);
    buf_free(session->rows);
    arena_free(session->arena);
    arena_free(session->lifetime);
}

int session_main(const struct session_setup *setup)
{
    struct arena lifetime = {0}, arena = {0};
    struct buf rows = {0};
    struct memo memo = {0};
    struct outcome outcome = {0};
    struct session parts = {setup, &lifetime, &arena, &rows, &memo, &outcome};

    log_set_session(setup->id);
    parts.client = only_client = client_new(setup->fd, &lifetime);
    memory_on_exhausted(out_of_memory);
    parts.grantor = grantor_new(setup, &outcome, &lifetime);
    parts.grant = grantor_grant(parts.grantor);
    parts.budget = budget_new(setup, parts.grant, &outcome, &lifetime);
    parts.recorder = recorder_new(setup, parts.grant, &outcome, &lifetime);
    parts.upstream =
        upstream_new(setup, parts.client, parts.grant, parts.recorder, &outcome, &lifetime);
    parts.watchdog = upstream_watchdog(parts.upstream);
    parts.variables =
        variables_new(parts.grant, parts.upstream, parts.client, &outcome, &arena, &lifetime);
    parts.portals = portals_new(parts.upstream, &lifetime);
    parts.ledger = ledger_new(setup->link, &lifetime);
    parts.transaction = transaction_new(parts.grant, parts.upstream, parts.variables, parts.portals,
                                        &outcome, parts.ledger, &lifetime);
    parts.flight = flight_new(parts.upstream, parts.recorder, &lifetime);
    parts.approved = approval_new(&lifetime);
    if (!parts.watchdog)
        outcome_fatal(&outcome, "53000",
                      "the gateway is out of threads or descriptors; try again later");
    else if (startup_run(&parts))
        serve(&parts);
    memory_on_exhausted(NULL);
    end_session(&parts);
    return EXIT_SUCCESS;
}
