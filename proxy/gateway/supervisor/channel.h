/*
 * Framed messages on a socket that never blocks the supervisor. Bodies are kept in unshared
 * memory, so a session does not inherit what others sent.
 */
#pragma once

#include "wire/codec.h"

#include <ev.h>

struct channel {
    /* False closes the channel. The message is valid during the call. */
    bool (*on_message)(void *owner, struct wire_message *message);
    /* The peer has gone, or broke the protocol. The channel is closed, and may be freed. */
    void (*on_closed)(void *owner);
    void *owner;

    struct ev_loop *loop; /* NULL while closed */
    ev_io reader, writer;
    char header[WIRE_HEADER_BYTES];
    char *incoming; /* the whole message, once its header is known */
    size_t incoming_size, received;
    struct channel_output *oldest, *newest;
};

/* Takes `fd`. The caller has filled in the first three members and zeroed the rest. */
void channel_open(struct channel *channel, struct ev_loop *loop, int fd);
/* Handles the messages that a peer sent before it ended. Harmless on a closed channel. */
void channel_drain(struct channel *channel);
/* Does not call on_closed. Harmless on a closed channel. */
void channel_close(struct channel *channel);
/* Answers a request on the control socket. */
void channel_send_result(struct channel *channel, bool succeeded, const char *text);
/* Sends one message whose body is `head`, which is then wiped, followed by `tail`. Either may be
 * NULL. A failure closes the channel later, never during this call. */
void channel_send(struct channel *channel, char type, struct buf *head,
                  const struct wire_value *tail);
