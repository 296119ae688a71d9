/*
 * Stops a running statement that is no longer allowed: its alias was paused, or a new policy would
 * not let it start. Any other change of the policy leaves it alone.
 */
#pragma once

#include "policy/decide.h"
#include "proxy/gateway/session/parts.h"

/* A statement that the gate has let through. */
struct admission {
    const struct session *session;
    const struct statement *statement;
    const struct host_facts *facts;
    enum decision decision;
    uint64_t generation; /* of the last policy that allowed it */
};

/* Between these two the watchdog's thread reads all that `admission` points to, and uses the link's
 * socket. */
void withdrawal_watch(struct admission *admission);
void withdrawal_unwatch(const struct session *session);
/* The same question, asked once by the session's own thread while nothing is watched. */
MUST_CHECK bool withdrawal_check(struct admission *admission);
