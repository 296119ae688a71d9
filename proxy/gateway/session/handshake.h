/* The packets before a session has a protocol: encryption requests, cancels and start-up. */
#pragma once

#include "proxy/gateway/session/parts.h"

struct startup_option {
    const char *name, *value;
};

/* Lives as long as the session. */
struct startup_packet {
    const char *user, *database;
    bool wants_replication;
    struct startup_option *options; /* with those inside `options` spelled out */
    size_t option_count;
};

/* False for an error, and after serving a CancelRequest. */
MUST_CHECK bool handshake_run(const struct session *session, struct startup_packet *packet);
