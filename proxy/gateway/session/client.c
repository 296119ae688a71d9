/* Blocking socket I/O that returns to its caller every so often. */
#include "proxy/gateway/session/client.h"

#include "base/bounds.h"
#include "base/clock.h"
#include "base/eager.h"
#include "base/memory.h"

#include <errno.h>
#include <openssl/err.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <unistd.h>

/* A busy session waits in recv, which saves a poll for each statement. This is how long it stays
 * there before it looks for other events. */
enum { MOMENT_MS = 100, READ_BYTES = 16 * 1024 };

struct client {
    int fd;
    SSL *tls;
    struct eager eager;
    struct buf in, out;
    size_t consumed; /* bytes of `in` that are dealt with */
    size_t unwanted; /* bytes that are dropped as they arrive */
    int64_t startup_deadline_ms, patience_ms;
    const char *_Atomic failure;
    atomic_bool held;
    _Atomic int64_t sending_ms;
    pthread_mutex_t sending;
    bool half_sent; /* `out` may start in the middle of a message */
};

struct client *client_new(int fd, struct arena *lifetime)
{
    const struct timeval moment = {.tv_usec = MOMENT_MS * 1000};
    struct client *client = arena_alloc(lifetime, sizeof *client);

    *client = (struct client){.fd = fd,
                              .startup_deadline_ms = clock_ms() + MAX_STARTUP_MS,
                              .patience_ms = MAX_STARTUP_MS,
                              .sending = PTHREAD_MUTEX_INITIALIZER};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &moment, sizeof moment);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &moment, sizeof moment);
    return client;
}

const char *client_failure(const struct client *client)
{
    return client->failure;
}

void client_abandon(struct client *client)
{
    if (!client->failure)
        client->failure = "the client left";
}

SSL *client_tls(const struct client *client)
{
    return client->tls;
}

int64_t client_startup_deadline(const struct client *client)
{
    return client->startup_deadline_ms;
}

void client_identified(struct client *client)
{
    client->startup_deadline_ms = 0;
}

void client_close(struct client *client)
{
    if (client->tls && !client->failure)
        SSL_shutdown(client->tls);
    SSL_free(client->tls);
    /* Closing over unread input resets the connection, which can overtake our last error. */
    shutdown(client->fd, SHUT_WR);
    char discarded[READ_BYTES];
    for (int i = 0; i < 64 && recv(client->fd, discarded, sizeof discarded, MSG_DONTWAIT) > 0;)
        i++;
    close(client->fd);
    buf_free(&client->in);
    buf_free(&client->out);
}

/* Whether the call that returned `result` only ran out of time. */
static bool may_retry(const struct client *client, ssize_t result)
{
    if (!client->tls)
        return result < 0 && (errno == EAGAIN || errno == EINTR);
    int error = SSL_get_error(client->tls, (int)result);
    /* The queue is shared with a TLS connection to the host. */
    ERR_clear_error();
    return error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE;
}

bool client_receive(struct client *client)
{
    if (client->consumed == client->in.length)
        buf_clear(&client->in);
    else if (client->consumed)
        buf_consume(&client->in, client->consumed);
    client->consumed = 0;

    char *room = buf_reserve(&client->in, READ_BYTES);
    if (!room)
        memory_exhausted();
    size_t size = client->in.capacity - client->in.length - 1;
    ssize_t got = client->tls ? SSL_read(client->tls, room, (int)size)
                              : eager_receive(&client->eager, client->fd, room, size);
    if (got > 0)
        client->in.length += (size_t)got;
    else if (!may_retry(client, got))
        client_abandon(client);
    client_drop(client, 0);
    return got > 0;
}

void client_consume(struct client *client, size_t length)
{
    client->consumed += length;
}

void client_drop(struct client *client, size_t length)
{
    size_t wanted = client->unwanted + length, here = client->in.length - client->consumed;
    size_t dropped = wanted < here ? wanted : here;

    client->consumed += dropped;
    client->unwanted = wanted - dropped;
}

struct wire_value client_unread(const struct client *client)
{
    size_t length = client->in.length - client->consumed;

    return (struct wire_value){length ? client->in.data + client->consumed : "", length};
}

bool client_hung_up(const struct client *client)
{
    return poll(&(struct pollfd){.fd = client->fd, .events = POLLRDHUP}, 1, 0) > 0;
}

struct buf *client_out(struct client *client)
{
    return &client->out;
}

void client_set_patience(struct client *client, int64_t patience_ms)
{
    client->patience_ms = patience_ms;
}

void client_hold(struct client *client, bool held)
{
    client->held = held;
}

int64_t client_sending_ms(const struct client *client)
{
    return client->sending_ms;
}

/* Sends what the socket takes in a moment, and returns how much that was. */
static size_t send_some(struct client *client, const char *bytes, size_t length)
{
    size_t size = length < INT32_MAX ? length : INT32_MAX;
    ssize_t sent = client->tls ? SSL_write(client->tls, bytes, (int)size)
                               : send(client->fd, bytes, size, MSG_NOSIGNAL);

    if (sent <= 0 && !may_retry(client, sent))
        client_abandon(client);
    return sent > 0 ? (size_t)sent : 0;
}

void client_flush(struct client *client)
{
    struct buf *out = &client->out;
    int64_t now = clock_ms(), last_read_ms = now;
    size_t done = 0;

    if (out->failed)
        memory_exhausted();
    pthread_mutex_lock(&client->sending);
    while (done < out->length && !client->failure && !client->held) {
        size_t sent = send_some(client, out->data + done, out->length - done);
        int64_t before = now;

        now = clock_ms();
        client->sending_ms += now - before;
        done += sent;
        client->half_sent = done < out->length;
        if (sent)
            last_read_ms = now;
        else if (!client->failure && now - last_read_ms >= client->patience_ms)
            client->failure = "the client stopped reading what it was sent";
    }
    pthread_mutex_unlock(&client->sending);
    if (done == out->length || client->failure)
        buf_clear(out);
    else if (done)
        buf_consume(out, done);
}

void client_send_last_words(struct client *client, const struct fault *fault)
{
    char room[2 * sizeof *fault];
    struct buf message = {.data = room, .capacity = sizeof room, .limit = sizeof room - 1};

    wire_put_fault(&message, WIRE_FATAL, fault);
    if (pthread_mutex_trylock(&client->sending) != 0)
        return;
    if (!client->failure && !client->half_sent)
        send_some(client, message.data, message.length);
    client_abandon(client);
    pthread_mutex_unlock(&client->sending);
}

bool client_start_tls(struct client *client, SSL_CTX *context)
{
    const char *reason = NULL;

    client->tls = SSL_new(context);
    if (client->tls && SSL_set_fd(client->tls, client->fd) == 1) {
        int result;
        /* A flush that was held goes on later, from a buffer that may have moved. */
        SSL_set_mode(client->tls,
                     SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
        do {
            if ((result = SSL_accept(client->tls)) == 1)
                return true;
            reason = ERR_reason_error_string(ERR_peek_error());
        } while (may_retry(client, result) && clock_ms() < client->startup_deadline_ms);
    }
    client->failure = reason ? reason : "the client left or stalled";
    return false;
}
