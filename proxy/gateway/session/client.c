/* Blocking socket I/O that returns to its caller every so often. */
#include "proxy/gateway/session/client.h"

#include "base/bounds.h"
#include "base/clock.h"
#include "base/memory.h"

#include <errno.h>
#include <openssl/err.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

/* A busy session waits in recv, which saves a poll for each statement. This is how long it stays
 * there before it looks for other events. */
enum { MOMENT_MS = 100, READ_BYTES = 16 * 1024 };

void client_open(struct client *client, int fd)
{
    const struct timeval moment = {.tv_usec = MOMENT_MS * 1000};

    *client = (struct client){
        .fd = fd, .patience_ms = MAX_STARTUP_MS, .sending = PTHREAD_MUTEX_INITIALIZER};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &moment, sizeof moment);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &moment, sizeof moment);
}

void client_close(struct client *client)
{
    if (client->tls && !client->broken)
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

enum client_input client_receive(struct client *client)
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
    if (got <= 0)
        return may_retry(client, got) ? CLIENT_QUIET : CLIENT_GONE;
    client->in.length += (size_t)got;
    return CLIENT_SENT;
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

static bool send_all(struct client *client, const char *bytes, size_t length, int64_t patience_ms)
{
    for (int64_t stalled_ms = 0; length;) {
        size_t size = length < INT32_MAX ? length : INT32_MAX;
        ssize_t sent = client->tls ? SSL_write(client->tls, bytes, (int)size)
                                   : send(client->fd, bytes, size, MSG_NOSIGNAL);
        if (sent > 0) {
            bytes += sent;
            length -= (size_t)sent;
            stalled_ms = 0;
        } else if (!may_retry(client, sent) || (stalled_ms += MOMENT_MS) >= patience_ms) {
            return false;
        }
    }
    return true;
}

void client_flush(struct client *client)
{
    if (client->out.failed)
        memory_exhausted();
    pthread_mutex_lock(&client->sending);
    if (!client->broken)
        client->broken =
            !send_all(client, client->out.data, client->out.length, client->patience_ms);
    pthread_mutex_unlock(&client->sending);
    buf_clear(&client->out);
}

void client_send_last_words(struct client *client, const struct fault *fault)
{
    char room[2 * sizeof *fault];
    struct buf message = {.data = room, .capacity = sizeof room, .limit = sizeof room - 1};

    wire_put_fault(&message, WIRE_FATAL, fault);
    if (pthread_mutex_trylock(&client->sending) != 0)
        return;
    if (!client->broken)
        send_all(client, message.data, message.length, MOMENT_MS);
    client->broken = true;
    pthread_mutex_unlock(&client->sending);
}

bool client_start_tls(struct client *client, SSL_CTX *context, int64_t deadline_ms)
{
    const char *reason = NULL;

    client->tls = SSL_new(context);
    if (client->tls && SSL_set_fd(client->tls, client->fd) == 1) {
        int result;
        do {
            if ((result = SSL_accept(client->tls)) == 1)
                return true;
            reason = ERR_reason_error_string(ERR_peek_error());
        } while (may_retry(client, result) && clock_ms() < deadline_ms);
    }
    client->tls_failure = reason ? reason : "the client left or stalled";
    client->broken = true;
    return false;
}
