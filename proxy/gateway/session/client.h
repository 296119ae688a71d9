/* The client's socket: buffered messages in and out, with or without TLS. */
#pragma once

#include "base/eager.h"
#include "wire/backend.h"

#include <openssl/ssl.h>
#include <pthread.h>

struct client {
    int fd;
    SSL *tls;
    const char *tls_failure; /* why the handshake failed; NULL if it did not */
    struct eager eager;
    struct buf in, out;
    size_t consumed;     /* bytes of `in` that are dealt with */
    bool broken;         /* nothing more can be sent */
    int64_t patience_ms; /* how long a client may go without reading what it is sent */
    pthread_mutex_t sending;
};

void client_open(struct client *client, int fd);
void client_close(struct client *client);

enum client_input { CLIENT_SENT, CLIENT_QUIET, CLIENT_GONE };
/* Reads once, waiting for a moment at most. Pointers into earlier input die here. */
MUST_CHECK enum client_input client_receive(struct client *client);
/* The input that is not yet consumed. */
struct wire_value client_unread(const struct client *client);
/* Whether the client has closed its end, even if its last bytes are still unread. */
bool client_hung_up(const struct client *client);

/* Sends `out`. A failure shows as `broken`. */
void client_flush(struct client *client);
/* Sends one FATAL ahead of `out`, unless a send is in progress. Safe from any thread, and with no
 * memory left. */
void client_send_last_words(struct client *client, const struct fault *fault);

MUST_CHECK bool client_start_tls(struct client *client, SSL_CTX *context, int64_t deadline_ms);
