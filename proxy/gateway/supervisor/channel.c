/* Reads and writes framed messages as the socket allows. */
#include "proxy/gateway/supervisor/channel.h"

#include "base/bounds.h"
#include "proxy/common/control.h"
#include "proxy/gateway/supervisor/unshared.h"

#include <endian.h>
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* The largest message is a card, in whose JSON a byte of a parameter may take six. */
enum { MAX_MESSAGE_BYTES = 8 * MAX_PARAMETER_BYTES };

struct channel_output {
    struct channel_output *next;
    size_t length, sent;
    char bytes[];
};

static void drop_oldest(struct channel *channel)
{
    struct channel_output *output = channel->oldest;

    channel->oldest = output->next;
    unshared_free(output, sizeof *output + output->length);
}

/* The reader then meets the end of the stream, and closes the channel from the loop. */
static void give_up(struct channel *channel)
{
    shutdown(channel->reader.fd, SHUT_RDWR);
    while (channel->oldest)
        drop_oldest(channel);
}

static void flush(struct channel *channel)
{
    for (struct channel_output *output; (output = channel->oldest);) {
        ssize_t sent = send(channel->writer.fd, output->bytes + output->sent,
                            output->length - output->sent, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent < 0 && errno == EAGAIN) {
            ev_io_start(channel->loop, &channel->writer);
            return;
        }
        if (sent < 0)
            give_up(channel);
        else if ((output->sent += (size_t)sent) == output->length)
            drop_oldest(channel);
    }
    ev_io_stop(channel->loop, &channel->writer);
}

static void on_writable(struct ev_loop *loop, ev_io *writer, int events)
{
    (void)loop, (void)events;
    flush(writer->data);
}

static void append(struct channel_output *output, const void *bytes, size_t length)
{
    if (length)
        memcpy(output->bytes + output->length, bytes, length);
    output->length += length;
}

static void enqueue(struct channel *channel, char type, const struct buf *head,
                    const struct wire_value *tail)
{
    size_t body = head->length + tail->length;
    uint32_t declared = htobe32((uint32_t)(sizeof declared + body));
    struct channel_output *output =
        head->failed ? NULL : unshared_alloc(sizeof *output + WIRE_HEADER_BYTES + body);

    if (!output) {
        give_up(channel);
        return;
    }
    append(output, &type, 1);
    append(output, &declared, sizeof declared);
    append(output, head->data, head->length);
    append(output, tail->data, tail->length);
    *(channel->oldest ? &channel->newest->next : &channel->oldest) = output;
    channel->newest = output;
    flush(channel);
}

void channel_send(struct channel *channel, char type, struct buf *head,
                  const struct wire_value *tail)
{
    if (channel->loop)
        enqueue(channel, type, head ? head : &(struct buf){0},
                tail ? tail : &(struct wire_value){0});
    if (head)
        buf_wipe(head);
}

void channel_send_result(struct channel *channel, bool succeeded, const char *text)
{
    struct buf head = {0};

    buf_putc(&head, succeeded ? 1 : 0);
    wire_put_string(&head, text);
    channel_send(channel, CONTROL_RESULT, &head, NULL);
}

enum progress { PROGRESS_BROKEN, PROGRESS_PARTIAL, PROGRESS_WHOLE };

static enum progress receive_up_to(struct channel *channel, char *bytes, size_t size)
{
    while (channel->received < size) {
        ssize_t got = recv(channel->reader.fd, bytes + channel->received, size - channel->received,
                           MSG_DONTWAIT);
        if (got <= 0)
            return got < 0 && errno == EAGAIN ? PROGRESS_PARTIAL : PROGRESS_BROKEN;
        channel->received += (size_t)got;
    }
    return PROGRESS_WHOLE;
}

static enum progress receive(struct channel *channel)
{
    if (!channel->incoming) {
        struct wire_message message;
        enum progress progress = receive_up_to(channel, channel->header, WIRE_HEADER_BYTES);

        if (progress != PROGRESS_WHOLE)
            return progress;
        if (wire_peek_message(channel->header, WIRE_HEADER_BYTES, &message) == WIRE_BAD_LENGTH ||
            message.size > MAX_MESSAGE_BYTES || !(channel->incoming = unshared_alloc(message.size)))
            return PROGRESS_BROKEN;
        channel->incoming_size = message.size;
        memcpy(channel->incoming, channel->header, WIRE_HEADER_BYTES);
    }
    return receive_up_to(channel, channel->incoming, channel->incoming_size);
}

static void forget_incoming(struct channel *channel)
{
    unshared_free(channel->incoming, channel->incoming_size);
    channel->incoming = NULL;
    channel->received = 0;
}

/* Whether a whole message was handled. After false the channel may have been freed. */
static bool take_message(struct channel *channel)
{
    struct wire_message message;
    enum progress progress = receive(channel);

    if (progress == PROGRESS_PARTIAL)
        return false;
    if (progress == PROGRESS_WHOLE &&
        wire_peek_message(channel->incoming, channel->incoming_size, &message) == WIRE_COMPLETE &&
        channel->on_message(channel->owner, &message)) {
        forget_incoming(channel);
        return true;
    }
    channel_close(channel);
    channel->on_closed(channel->owner);
    return false;
}

static void on_readable(struct ev_loop *loop, ev_io *reader, int events)
{
    (void)loop, (void)events;
    take_message(reader->data);
}

void channel_drain(struct channel *channel)
{
    if (!channel->loop)
        return;
    /* A process that has inherited the other end cannot keep this loop going. */
    shutdown(channel->reader.fd, SHUT_RD);
    while (take_message(channel))
        continue;
}

void channel_open(struct channel *channel, struct ev_loop *loop, int fd)
{
    channel->loop = loop;
    ev_io_init(&channel->reader, on_readable, fd, EV_READ);
    ev_io_init(&channel->writer, on_writable, fd, EV_WRITE);
    channel->reader.data = channel->writer.data = channel;
    ev_io_start(loop, &channel->reader);
}

void channel_close(struct channel *channel)
{
    if (!channel->loop)
        return;
    ev_io_stop(channel->loop, &channel->reader);
    ev_io_stop(channel->loop, &channel->writer);
    give_up(channel);
    close(channel->reader.fd);
    forget_incoming(channel);
    channel->loop = NULL;
}
