/* How clients prove who they are: the TLS context and the --clients file. */
#pragma once

#include "base/fault.h"
#include "policy/policy.h"
#include "proxy/common/scram.h"

#include <openssl/ssl.h>

/* NULL for a flag that was not given. */
struct security_options {
    const char *tls_cert, *tls_key, *tls_client_ca, *clients_file;
    bool trust_network;
    bool has_network_listener;
};

struct identity {
    const char *name; /* a user name, or a certificate's common name */
    bool by_certificate, has_password;
    struct scram_verifier verifier;
    struct string_list aliases;
};

struct security {
    struct arena arena;
    SSL_CTX *tls; /* NULL declines SSL requests */
    bool trust_network, has_network_listener;
    bool has_clients, has_passwords;
    struct identity *identities;
    size_t identity_count;
    unsigned char decoy_secret[SCRAM_KEY_BYTES];
};

/* Loaded once, before any fork. NULL on failure. */
struct security *security_load(const struct security_options *options, struct fault *fault);
void security_free(struct security *security);
/* Whether a listener may be opened on an address that is not local. */
bool security_covers_network(const struct security *security);

const struct identity *security_find(const struct security *security, const char *name);
/* `identity` is NULL for a client that did not have to authenticate. */
bool identity_may_use(const struct identity *identity, const char *alias);
