/* Reads the client's messages, within their limits. */
#include "proxy/gateway/session/input.h"

#include "base/bounds.h"
#include "base/clock.h"
#include "proxy/gateway/session/flight.h"
#include "proxy/gateway/session/transaction.h"

bool input_client_left(const struct session *session)
{
    return upstream_interrupted(session->upstream, INTERRUPT_HANG_UP, session->outcome);
}

bool input_malformed(const struct session *session, const char *what)
{
    return outcome_fatal(session->outcome, "08P01", "protocol error: %s", what);
}

bool input_keep_current(const struct session *session)
{
    if (watchdog_shutting_down(session->watchdog) || link_killed(session->setup->link))
        return upstream_interrupted(session->upstream, INTERRUPT_SHUTDOWN, session->outcome);
    /* A paused client must hold no lock, and have nothing to commit. */
    if (link_paused(session->setup->link) &&
        transaction_state(session->transaction) != TRANSACTION_IDLE) {
        session->outcome->ends_session = true;
        return grant_refuse_paused(session->grant, session->outcome);
    }
    /* A flight keeps the policy that it left under. A new one can only withdraw its statements. */
    if (!grant_is_stale(session->grantor) || flight_is_out(session->flight))
        return true;
    catalog_invalidate(upstream_catalog(session->upstream));
    twins_invalidate(upstream_twins(session->upstream));
    if (!grant_renew(session->grantor))
        return false;
    client_set_patience(session->client, session->grant->query_timeout_ms);
    return true;
}

/* Acts on whatever else is due. */
static bool attend(const struct session *session, int64_t since_ms)
{
    int64_t startup_ms = client_startup_deadline(session->client);

    if (startup_ms && clock_ms() >= startup_ms)
        return outcome_fatal(session->outcome, "54000", "start-up took more than %d seconds",
                             MAX_STARTUP_MS / 1000);
    if (startup_ms && link_evicted(session->setup->link))
        return outcome_fatal(session->outcome, "53300",
                             "start-up was slow while others were waiting; try again shortly");
    if (!input_keep_current(session))
        return false;
    return transaction_check_idle(session->transaction, since_ms);
}

static bool sleep_until_input(const struct session *session, int64_t since_ms)
{
    struct pollfd fds[] = {{0}, {session->setup->fd, POLLIN}};
    int64_t startup_ms = client_startup_deadline(session->client);

    while (attend(session, since_ms)) {
        if (fds[1].revents)
            return true;
        watchdog_wait(session->watchdog, fds, COUNT_OF(fds),
                      startup_ms ? startup_ms
                                 : transaction_idle_deadline(session->transaction, since_ms));
    }
    return false;
}

bool input_await(const struct session *session, size_t length)
{
    struct client *client = session->client;

    if (client_unread(client).length >= length)
        return true;
    for (int64_t since_ms = clock_ms();;) {
        bool received = client_receive(client);

        if (!received && client_failure(client))
            return input_client_left(session);
        if (client_unread(client).length >= length)
            return true;
        /* Also between the parts of a message, so that trickling cannot hold off the clocks. */
        if (!(received ? attend : sleep_until_input)(session, since_ms))
            return false;
    }
}

bool input_peek_header(const struct session *session, size_t offset, struct wire_message *message)
{
    if (!input_await(session, offset + WIRE_HEADER_BYTES))
        return false;

    struct wire_value unread = client_unread(session->client);
    if (wire_peek_message(unread.data + offset, unread.length - offset, message) == WIRE_BAD_LENGTH)
        return input_malformed(session, "invalid message length");
    return true;
}

bool input_peek_body(const struct session *session, size_t offset, struct wire_message *message)
{
    if (!input_await(session, offset + message->size))
        return false;
    message->body = (struct wire_reader){
        .at = client_unread(session->client).data + offset + WIRE_HEADER_BYTES,
        .left = message->size - WIRE_HEADER_BYTES,
    };
    return true;
}

bool input_discard(const struct session *session, size_t length)
{
    while (length) {
        if (!input_await(session, 1))
            return false;
        size_t unread = client_unread(session->client).length;
        size_t dropped = unread < length ? unread : length;
        client_consume(session->client, dropped);
        length -= dropped;
    }
    return true;
}
