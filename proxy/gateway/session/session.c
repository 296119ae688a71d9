/* A session's life: start-up, the loop over the client's messages, and the end. */
#include "proxy/gateway/session/session.h"

#include "base/bounds.h"
#include "base/clock.h"
#include "base/memory.h"
#include "proxy/common/log.h"
#include "proxy/gateway/session/extended.h"
#include "proxy/gateway/session/host_call.h"
#include "proxy/gateway/session/input.h"
#include "proxy/gateway/session/record.h"
#include "proxy/gateway/session/reply.h"
#include "proxy/gateway/session/simple.h"
#include "proxy/gateway/session/startup.h"
#include "proxy/gateway/session/state.h"

#include <limits.h>
#include <stdlib.h>

enum {
    /* A message is its statement or parameter data, and this much for names, types and lengths. */
    FRAMING_BYTES = 1 << 20,
    SQL_MESSAGE_BYTES = MAX_STATEMENT_BYTES + FRAMING_BYTES,
    SMALL_MESSAGE_BYTES = 10000,
};

/* For the last words when memory runs out; a process has one session. */
static struct session *only_session;

static bool sync_point(struct session *session, struct wire_reader body)
{
    return wire_at_end(&body) || input_malformed(session, "malformed Sync message");
}

static bool terminate(struct session *session, struct wire_reader body)
{
    (void)body;
    session->said_goodbye = true;
    return input_client_left(session);
}

/* Records and refuses a request that holds no statement that the gate could read. */
static bool refuse_request(struct session *session, const char *reason)
{
    struct audit_record record = {
        .event = AUDIT_STATEMENT,
        .decision = decision_name(DECISION_DENY),
        .reason = reason,
        .detail = session->fault.message,
    };

    link_count(session->setup.link, METRIC_STATEMENTS_REFUSED, 1);
    session->seq = record_append(session, &record, AUDIT_WRITTEN);
    return false;
}

static bool refuse_function_call(struct session *session, struct wire_reader body)
{
    (void)body;
    fault_set(&session->fault, "0A000",
              "the function-call message is not supported; call the function in a SELECT");
    return refuse_request(session, reason_code(REASON_UNCLASSIFIABLE));
}

static bool refuse_copy(struct session *session, struct wire_reader body)
{
    (void)body;
    return session_fatal(session, "0A000", "COPY is not supported; use SELECT or INSERT");
}

/* An empty slot is a protocol error. */
static const struct handler {
    bool (*handle)(struct session *session, struct wire_reader body);
    size_t max_bytes;
    bool ends_with_ready;
} handlers[UCHAR_MAX + 1] = {
    ['Q'] = {simple_query, SQL_MESSAGE_BYTES, true},
    ['P'] = {extended_parse, SQL_MESSAGE_BYTES},
    ['B'] = {extended_bind, MAX_PARAMETER_BYTES + FRAMING_BYTES},
    ['D'] = {extended_describe, SMALL_MESSAGE_BYTES},
    ['E'] = {extended_execute, SMALL_MESSAGE_BYTES},
    ['C'] = {extended_close, SMALL_MESSAGE_BYTES},
    ['H'] = {extended_flush, SMALL_MESSAGE_BYTES},
    ['S'] = {sync_point, SMALL_MESSAGE_BYTES, true},
    ['X'] = {terminate, SMALL_MESSAGE_BYTES},
    ['F'] = {refuse_function_call, SQL_MESSAGE_BYTES, true},
    ['d'] = {refuse_copy, SQL_MESSAGE_BYTES},
    ['c'] = {refuse_copy, SMALL_MESSAGE_BYTES},
    ['f'] = {refuse_copy, SMALL_MESSAGE_BYTES},
};

static void report_error(struct session *session)
{
    if (session->ending)
        return;
    wire_put_fault(&session->client.out, WIRE_ERROR, &session->fault);
    transaction_fail(session);
}

/* Refused by its header. The rest is dropped as it arrives, so the session can go on. */
static void refuse_oversized(struct session *session, const struct wire_message *message,
                             size_t max_bytes)
{
    if (max_bytes == SMALL_MESSAGE_BYTES) {
        input_malformed(session, "invalid message length");
        return;
    }
    fault_set(
        &session->fault, "54000",
        "limit_exceeded: a statement may have %d MiB and its parameters %d MiB; send less at a "
        "time",
        MAX_STATEMENT_BYTES >> 20, MAX_PARAMETER_BYTES >> 20);
    refuse_request(session, reason_code(REASON_LIMIT_EXCEEDED));
    report_error(session);
    client_flush(&session->client);
    session->skipping = message->type == 'P' || message->type == 'B';
    if (!input_discard(session, message->size))
        session->ending = true;
}

static void serve_message(struct session *session)
{
    bool was_waiting = client_unread(&session->client).length == 0;
    struct wire_message message;

    if (!input_still_serving(session) || !input_peek_header(session, 0, &message))
        return;
    /* A cancel that came while nothing ran is not meant for what comes next. */
    if (was_waiting)
        watchdog_take_cancel(session->watchdog);

    const struct handler *handler = &handlers[(unsigned char)message.type];
    if (!handler->handle) {
        input_malformed(session, "unknown message type");
        return;
    }
    if (session->skipping && message.type != 'S' && message.type != 'X') {
        session->ending = !input_discard(session, message.size);
        return;
    }
    if (message.size > handler->max_bytes) {
        refuse_oversized(session, &message, handler->max_bytes);
    } else if (input_peek_body(session, 0, &message)) {
        session->client.consumed += message.size;
        session->skipping = !handler->handle(session, message.body);
        if (session->skipping)
            report_error(session);
    }
    if (session->ending)
        return;
    if (handler->ends_with_ready) {
        session->skipping = false;
        approval_forget(&session->approved);
        if (!transaction_settle(session))
            report_error(session);
        if (!session->ending)
            reply_ready(session);
    } else if (session->skipping) {
        /* The client may be waiting on a Flush, which is now skipped. */
        client_flush(&session->client);
    } else {
        reply_bytes(session, "", 0);
    }
}

static void out_of_memory(void)
{
    struct fault fault;

    fault_set(&fault, "53200",
              "the session reached its memory limit (--session-memory); ask for less");
    client_send_last_words(&only_session->client, &fault);
}

/* The host lets go before the client hears, so that a client who reconnects finds no lock held. */
static void end_session(struct session *session)
{
    struct audit_record record = {
        .event = AUDIT_DISCONNECT,
        .detail = session->said_goodbye ? NULL : session->fault.message,
    };

    link_set_deadline(session->setup.link, clock_ms() + 2 * CANCEL_GRACE_MS);
    portals_free(&session->portals);
    catalog_free(session->catalog);
    host_close(session->host);
    if (!session->is_recorded || record_append(session, &record, AUDIT_WRITTEN))
        link_finished(session->setup.link);
    if (session->ending) {
        session->client.patience_ms = 0;
        wire_put_fault(&session->client.out, WIRE_FATAL, &session->fault);
        client_flush(&session->client);
    }
    watchdog_free(session->watchdog);
    client_close(&session->client);
    transaction_free(&session->transaction);
    approval_forget(&session->approved);
    memo_free(&session->memo);
    buf_free(&session->rows);
    arena_free(&session->grant.arena);
    arena_free(&session->arena);
    arena_free(&session->lifetime);
    free(session);
}

int session_main(const struct session_setup *setup)
{
    struct session *session = only_session = memory_alloc(sizeof *session);

    session->setup = *setup;
    log_set_session(setup->id);
    client_open(&session->client, setup->fd);
    memory_on_exhausted(out_of_memory);
    session->watchdog = watchdog_new(&session->client, host_call_give_up, session);
    if (!session->watchdog)
        session_fatal(session, "53000",
                      "the gateway is out of threads or descriptors; try again later");
    else if (startup_run(session))
        while (!session->ending) {
            serve_message(session);
            if (session->client.broken && !session->ending)
                session_fatal(session, "08006", "the client left, or stopped reading");
            buf_clear(&session->rows);
            arena_reset(&session->arena);
        }
    end_session(session);
    return EXIT_SUCCESS;
}
