/* The replies that both query protocols send. */
#pragma once

#include "proxy/gateway/session/client.h"
#include "translator/result.h"

/* How a result reaches the client; goes in result.context. */
struct row_stream {
    struct client *client;
    bool needs_description;
};

/* Whole messages, sent once enough have gathered. */
void reply_bytes(struct client *client, const char *messages, size_t length);
/* The description, if it is still due, and the rows so far. */
void reply_rows(struct result *result);
/* The same, sent at once. Fits result.drain. */
void reply_drain(struct result *result);
/* `cut` is the warning of a truncated result, or NULL. */
void reply_complete(struct client *client, const char *tag, const struct fault *cut);
