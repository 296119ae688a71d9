/*
 * Socket input and output for a PostgreSQL host. libpq would copy each row twice, allocate for it,
 * poll before every read and hold a value of any size, so after the login Levee does this itself.
 */
#include "translator/postgres/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

enum { READ_BYTES = 64 * 1024 };

static void set_blocking(int socket, bool blocking)
{
    int flags = fcntl(socket, F_GETFL);

    fcntl(socket, F_SETFL, blocking ? flags & ~O_NONBLOCK : flags | O_NONBLOCK);
}

void pg_channel_open(struct pg_channel *channel, int socket, SSL *tls)
{
    *channel = (struct pg_channel){.socket = socket, .tls = tls};
    /* OpenSSL has no way to write without waiting on a blocking socket, and channel_flush must. */
    if (tls)
        SSL_set_read_ahead(tls, 1);
    else
        set_blocking(socket, true);
}

void pg_channel_close(struct pg_channel *channel)
{
    set_blocking(channel->socket, false);
    buf_free(&channel->in);
    buf_free(&channel->out);
}

bool pg_channel_break(struct pg_channel *channel)
{
    shutdown(channel->socket, SHUT_RDWR);
    channel->broken = true;
    return false;
}

/* The events that happened; 0 if a signal came first. */
static int await(const struct pg_channel *channel, short events)
{
    struct pollfd watched = {.fd = channel->socket, .events = events};

    return poll(&watched, 1, -1) > 0 ? watched.revents : 0;
}

/* These return the bytes moved, 0 for none yet, or -1 when the connection has ended. */
static ssize_t socket_outcome(ssize_t count)
{
    if (count > 0)
        return count;
    return count < 0 && (errno == EINTR || errno == EAGAIN) ? 0 : -1;
}

static ssize_t tls_outcome(const struct pg_channel *channel, int status, size_t count)
{
    int why = SSL_get_error(channel->tls, status);

    if (why == SSL_ERROR_NONE)
        return (ssize_t)count;
    return why == SSL_ERROR_WANT_READ || why == SSL_ERROR_WANT_WRITE ? 0 : -1;
}

static ssize_t send_some(struct pg_channel *channel, const char *bytes, size_t length)
{
    size_t count = 0;

    if (!channel->tls)
        return socket_outcome(send(channel->socket, bytes, length, MSG_NOSIGNAL | MSG_DONTWAIT));
    ERR_clear_error();
    int status = SSL_write_ex(channel->tls, bytes, length, &count);
    return tls_outcome(channel, status, count);
}

static ssize_t receive_some(struct pg_channel *channel)
{
    struct buf *in = &channel->in;
    size_t count = 0;
    ssize_t outcome;

    buf_consume(in, channel->start);
    channel->start = 0;
    char *room = buf_reserve(in, READ_BYTES);
    if (!room)
        return -1;
    if (channel->tls) {
        ERR_clear_error();
        int status = SSL_read_ex(channel->tls, room, READ_BYTES, &count);
        outcome = tls_outcome(channel, status, count);
    } else {
        outcome = socket_outcome(eager_receive(&channel->eager, channel->socket, room, READ_BYTES));
    }
    if (outcome > 0)
        in->length += (size_t)outcome;
    return outcome;
}

bool pg_channel_flush(struct pg_channel *channel)
{
    struct buf *out = &channel->out;

    for (size_t sent = 0; !channel->broken && sent < out->length;) {
        ssize_t count = send_some(channel, out->data + sent, out->length - sent);
        /* A server that cannot get rid of its replies stops reading. */
        if (count == 0 && (await(channel, POLLIN | POLLOUT) & POLLIN) && receive_some(channel) < 0)
            count = -1;
        if (count < 0)
            pg_channel_break(channel);
        else
            sent += (size_t)count;
    }
    buf_clear(out);
    return !channel->broken;
}

static size_t unread(const struct pg_channel *channel)
{
    return channel->in.length - channel->start;
}

static bool fill(struct pg_channel *channel, size_t length)
{
    while (!channel->broken && unread(channel) < length) {
        ssize_t count = receive_some(channel);
        if (count < 0)
            pg_channel_break(channel);
        else if (count == 0)
            await(channel, POLLIN);
    }
    return !channel->broken;
}

bool pg_channel_next(struct pg_channel *channel, struct wire_message *message)
{
    while (channel->skip > unread(channel)) {
        channel->skip -= unread(channel);
        channel->start = channel->in.length;
        if (!fill(channel, 1))
            return false;
    }
    channel->start += channel->skip;
    channel->skip = 0;
    if (!fill(channel, WIRE_HEADER_BYTES))
        return false;
    if (wire_peek_message(channel->in.data + channel->start, unread(channel), message) ==
        WIRE_BAD_LENGTH)
        return pg_channel_break(channel);
    channel->skip = message->size;
    return true;
}

bool pg_channel_load(struct pg_channel *channel, struct wire_message *message, size_t most)
{
    size_t size = message->size < most ? message->size : most;

    if (!fill(channel, size))
        return false;
    message->body.at = channel->in.data + channel->start + WIRE_HEADER_BYTES;
    message->body.left = size - WIRE_HEADER_BYTES;
    return true;
}

bool pg_channel_runs_dry(const struct pg_channel *channel)
{
    struct wire_message next;

    return channel->skip >= unread(channel) ||
           wire_peek_message(channel->in.data + channel->start + channel->skip,
                             unread(channel) - channel->skip, &next) != WIRE_COMPLETE;
}

bool pg_channel_has_input(struct pg_channel *channel)
{
    struct pollfd watched = {.fd = channel->socket, .events = POLLIN};

    /* With TLS the socket does not block, and OpenSSL may have read ahead. */
    if (!channel->broken && unread(channel) <= channel->skip &&
        (channel->tls || poll(&watched, 1, 0) > 0) && receive_some(channel) < 0)
        pg_channel_break(channel);
    return channel->broken || unread(channel) > channel->skip;
}

void pg_channel_trim(struct pg_channel *channel)
{
    if (channel->skip == unread(channel)) {
        buf_clear(&channel->in);
        channel->start = channel->skip = 0;
    }
}
