/* Whole messages on the socket of a connection that libpq has made, with or without TLS. */
#pragma once

#include "base/eager.h"
#include "wire/codec.h"

#include <openssl/types.h>

struct pg_channel {
    int socket;
    SSL *tls; /* libpq's, or NULL */
    struct eager eager;
    struct buf in, out;
    size_t start; /* of the unread part of `in` */
    size_t skip;  /* the current message: dropped when the next one is asked for */
    bool broken;  /* for good: every call fails */
};

void pg_channel_open(struct pg_channel *channel, int socket, SSL *tls);
/* Leaves the socket open, and as libpq expects it. */
void pg_channel_close(struct pg_channel *channel);
/* Ends the conversation, so that the server rolls back. Returns false. */
bool pg_channel_break(struct pg_channel *channel);

/* Sends and empties `out`. */
MUST_CHECK bool pg_channel_flush(struct pg_channel *channel);
/* The type and size of the next message. A body that is never loaded is never held in memory. */
MUST_CHECK bool pg_channel_next(struct pg_channel *channel, struct wire_message *message);
/* Fills in the current message's body, cut to a message of `most` bytes. Valid until the next call.
 */
MUST_CHECK bool pg_channel_load(struct pg_channel *channel, struct wire_message *message,
                                size_t most);
/* Whether the message after the current one has yet to arrive whole. */
bool pg_channel_runs_dry(const struct pg_channel *channel);
/* Without waiting: whether a message after the current one has begun to arrive, or none can. */
bool pg_channel_has_input(struct pg_channel *channel);
/* Gives back the memory that a large message took. */
void pg_channel_trim(struct pg_channel *channel);
