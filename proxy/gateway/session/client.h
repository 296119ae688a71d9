/* The client's socket: buffered messages in and out, with or without TLS. */
#pragma once

#include "base/arena.h"
#include "wire/backend.h"

#include <openssl/ssl.h>

struct client *client_new(int fd, struct arena *lifetime);
void client_close(struct client *client);
/* Why nothing more can be sent, or NULL. */
const char *client_failure(const struct client *client);
/* Takes the client to have left. */
void client_abandon(struct client *client);

MUST_CHECK bool client_start_tls(struct client *client, SSL_CTX *context);
/* NULL without TLS. */
SSL *client_tls(const struct client *client);
/* When start-up must be over; 0 once client_identified has been called. */
int64_t client_startup_deadline(const struct client *client);
void client_identified(struct client *client);

/* Reads once, waiting for a moment at most. False if nothing came. Pointers into earlier input die
 * here. */
bool client_receive(struct client *client);
/* The input that is not yet consumed. */
struct wire_value client_unread(const struct client *client);
void client_consume(struct client *client, size_t length);
/* Consumes bytes that may be yet to arrive. */
void client_drop(struct client *client, size_t length);
/* Whether the client has closed its end, even if its last bytes are still unread. */
bool client_hung_up(const struct client *client);

/* Where whole messages wait for client_flush. */
struct buf *client_out(struct client *client);
void client_flush(struct client *client);
/* How long a client may go without reading what it is sent. */
void client_set_patience(struct client *client, int64_t patience_ms);
/* While held, a flush keeps what it has not sent and returns, so that a slow reader cannot keep an
 * interrupted statement running. Safe from any thread, as the next two are. */
void client_hold(struct client *client, bool held);
/* The time spent in sending so far, which is time spent waiting for the client to read. */
int64_t client_sending_ms(const struct client *client);
/* Sends one FATAL ahead of the waiting messages, unless one is half sent. It needs no memory. */
void client_send_last_words(struct client *client, const struct fault *fault);
