/* How clients prove who they are: the TLS context and the --clients file. */
#pragma once

#include "proxy/gateway/identities.h"

#include <openssl/ssl.h>

#define CLIENTS_NOUN "clients file"

/* NULL for a flag that was not given. */
struct security_options {
    const char *tls_cert, *tls_key, *tls_client_ca, *clients_file;
    bool trust_network, clients_everywhere;
    bool has_network_listener;
};

struct security {
    SSL_CTX *tls; /* NULL declines SSL requests */
    bool trust_network, has_network_listener, clients_everywhere;
    struct identities *clients;                    /* NULL without --clients */
    unsigned char clients_digest[SCRAM_KEY_BYTES]; /* of their file */
    unsigned char decoy_secret[SCRAM_KEY_BYTES];
};

/* NULL on failure. A session keeps what was in force when it was forked. */
struct security *security_load(const struct security_options *options, struct fault *fault);
void security_free(struct security *security);
/* Whether a listener may be opened on an address that is not local. */
bool security_covers_network(const struct security *security);

/* Puts a clients file's text in force. If it fails, nothing has changed. */
MUST_CHECK bool security_offer_clients(struct security *security,
                                       const struct security_options *options, struct buf *text,
                                       struct fault *fault);
