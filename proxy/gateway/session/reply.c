/* Writes notices, rows and completions to the client. */
#include "proxy/gateway/session/reply.h"

#include "proxy/gateway/session/state.h"
#include "translator/errors.h"

#include <string.h>

/* Rows beyond this are sent at once; fewer wait to share a write with what follows. */
enum { FLUSH_BYTES = 64 * 1024 };

static void notify(struct session *session, const struct fault *notice)
{
    const char *least = variables_chosen(session, SETTING_CLIENT_MIN_MESSAGES);
    bool is_warning = strcmp(notice->sqlstate, "00000") != 0;

    if (least && (!strcmp(least, "error") || (!strcmp(least, "warning") && !is_warning)))
        return;
    wire_put_fault(&session->client.out, is_warning ? WIRE_WARNING : WIRE_NOTICE, notice);
}

void reply_warning(struct session *session, const char *sqlstate, const char *message)
{
    struct fault warning;

    fault_set(&warning, sqlstate, "%s", message);
    notify(session, &warning);
}

void reply_host_warnings(struct session *session, const struct statement *statement,
                         const struct result *result, uint64_t seq)
{
    for (size_t i = 0; i < result->warning_count; i++) {
        struct fault shown;

        host_error_for_client(&result->warnings[i], statement, session->grant.rule->verbatim_errors,
                              seq, &shown);
        notify(session, &shown);
    }
}

void reply_bytes(struct session *session, const char *messages, size_t length)
{
    buf_put(&session->client.out, messages, length);
    if (session->client.out.length >= FLUSH_BYTES)
        client_flush(&session->client);
}

void reply_rows(struct result *result)
{
    struct row_stream *stream = result->context;
    struct client *client = &stream->session->client;

    /* PostgreSQL's `SELECT FROM t` has rows without columns. */
    if (stream->needs_description && (result->columns.count || result->row_count)) {
        wire_put_row_description(&client->out, result->columns.items, result->columns.count,
                                 result->formats, result->format_count);
        stream->needs_description = false;
    }
    reply_bytes(stream->session, result->rows->data, result->rows->length);
    result->rows->length = 0;
}

void reply_drain(struct result *result)
{
    reply_rows(result);
    client_flush(&((struct row_stream *)result->context)->session->client);
}

void reply_complete(struct session *session, const char *tag, const struct fault *cut)
{
    /* Whatever client_min_messages says: a cut result always says so. */
    if (cut)
        wire_put_fault(&session->client.out, WIRE_WARNING, cut);
    if (tag)
        wire_put_command_complete(&session->client.out, tag);
    else
        wire_put_empty(&session->client.out, WIRE_EMPTY_QUERY);
}

void reply_ready(struct session *session)
{
    if (session->transaction.state == TRANSACTION_IDLE)
        portals_expire(&session->portals);
    variables_report(session);
    wire_put_ready(&session->client.out, transaction_status(&session->transaction));
    client_flush(&session->client);
    portals_sweep(&session->portals);
}
