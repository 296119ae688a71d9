/* How clients prove who they are: the TLS context and the --clients file. */
#pragma once

#include "base/fault.h"

/* NULL for a flag that was not given. */
struct security_options {
    const char *tls_cert, *tls_key, *tls_client_ca, *clients_file;
    bool trust_network;
    bool has_network_listener;
};

struct security;

/* Loaded once, before any fork. NULL on failure. */
struct security *security_load(const struct security_options *options, struct fault *fault);
void security_free(struct security *security);
/* Whether a listener may be opened on an address that is not local. */
bool security_covers_network(const struct security *security);
