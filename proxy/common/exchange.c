/* Sends and receives whole messages on a blocking socket. */
#include "proxy/common/exchange.h"

#include <errno.h>
#include <sys/socket.h>

bool exchange_send(int fd, struct buf *message)
{
    bool sending = !message->failed;

    for (size_t at = 0; sending && at < message->length;) {
        ssize_t sent = send(fd, message->data + at, message->length - at, MSG_NOSIGNAL);
        if (sent >= 0)
            at += (size_t)sent;
        else
            sending = errno == EINTR;
    }
    buf_free(message);
    return sending;
}

static bool receive_up_to(int fd, struct buf *storage, size_t length)
{
    if (!buf_reserve(storage, length - storage->length))
        return false;
    while (storage->length < length) {
        ssize_t got = recv(fd, storage->data + storage->length, length - storage->length, 0);
        if (got > 0)
            storage->length += (size_t)got;
        else if (got == 0 || errno != EINTR)
            return false;
    }
    return true;
}

bool exchange_receive(int fd, struct buf *storage, struct wire_message *message)
{
    buf_clear(storage);
    return receive_up_to(fd, storage, WIRE_HEADER_BYTES) &&
           wire_peek_message(storage->data, storage->length, message) != WIRE_BAD_LENGTH &&
           receive_up_to(fd, storage, message->size) &&
           wire_peek_message(storage->data, storage->length, message) == WIRE_COMPLETE;
}
