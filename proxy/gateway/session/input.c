/* Reads the client's messages, within their limits. */
#include "proxy/gateway/session/input.h"

#include "base/bounds.h"
#include "base/clock.h"
#include "proxy/gateway/session/grant.h"
#include "proxy/gateway/session/state.h"

bool input_client_left(struct session *session)
{
    session->client.broken = true;
    return session_fatal(session, "08006", "the client left");
}

bool input_malformed(struct session *session, const char *what)
{
    return session_fatal(session, "08P01", "protocol error: %s", what);
}

bool input_still_serving(struct session *session)
{
    return !watchdog_shutting_down(session->watchdog) ||
           session_fatal(session, "57P01", "the gateway is shutting down; connect again later");
}

/* Acts on whatever else is due. */
static bool attend(struct session *session, int64_t since_ms)
{
    if (session->startup_deadline_ms && clock_ms() >= session->startup_deadline_ms)
        return session_fatal(session, "54000", "start-up took more than %d seconds",
                             MAX_STARTUP_MS / 1000);
    if (session->startup_deadline_ms && link_evicted(session->setup.link))
        return session_fatal(session, "53300",
                             "start-up was slow while others were waiting; try again shortly");
    return input_still_serving(session) && grant_refresh(session) &&
           transaction_check_idle(session, since_ms);
}

static bool sleep_until_input(struct session *session, int64_t since_ms)
{
    struct pollfd fds[] = {{0}, {session->client.fd, POLLIN}};

    while (attend(session, since_ms)) {
        if (fds[1].revents)
            return true;
        watchdog_wait(session->watchdog, fds, COUNT_OF(fds),
                      session->startup_deadline_ms ? session->startup_deadline_ms
                                                   : transaction_idle_deadline(session, since_ms));
    }
    return false;
}

bool input_await(struct session *session, size_t length)
{
    struct client *client = &session->client;

    if (client_unread(client).length >= length)
        return true;
    for (int64_t since_ms = clock_ms();;) {
        enum client_input input = client_receive(client);

        if (input == CLIENT_GONE)
            return input_client_left(session);
        if (client_unread(client).length >= length)
            return true;
        /* Also between the parts of a message, so that trickling cannot hold off the clocks. */
        if (!(input == CLIENT_QUIET ? sleep_until_input : attend)(session, since_ms))
            return false;
    }
}

bool input_peek_header(struct session *session, size_t offset, struct wire_message *message)
{
    if (!input_await(session, offset + WIRE_HEADER_BYTES))
        return false;

    struct wire_value unread = client_unread(&session->client);
    return wire_peek_message(unread.data + offset, unread.length - offset, message) !=
               WIRE_BAD_LENGTH ||
           input_malformed(session, "invalid message length");
}

bool input_peek_body(struct session *session, size_t offset, struct wire_message *message)
{
    if (!input_await(session, offset + message->size))
        return false;
    message->body = (struct wire_reader){
        .at = client_unread(&session->client).data + offset + WIRE_HEADER_BYTES,
        .left = message->size - WIRE_HEADER_BYTES,
    };
    return true;
}

bool input_discard(struct session *session, size_t length)
{
    while (length) {
        if (!input_await(session, 1))
            return false;
        size_t unread = client_unread(&session->client).length;
        size_t dropped = unread < length ? unread : length;
        session->client.consumed += dropped;
        length -= dropped;
    }
    return true;
}
