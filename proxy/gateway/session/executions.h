/* The executions of one statement that share a card: a pipelined batch, or a parameter array. */
#pragma once

#include "proxy/gateway/session/call.h"
#include "proxy/gateway/session/parts.h"

struct execution {
    /* The first execution's are its call's own, and live no longer than that. */
    const struct parameter *parameters;
    size_t count;
    const char *json; /* the values exactly as the operator sees them */
};

struct executions {
    struct arena arena;
    const char *sql;
    struct execution *items;
    size_t count;
};

/* Fills the zeroed `executions` with `call`, and with those of its statement that the client has
 * sent ahead. This may wait for the client, and so take up a new policy. */
MUST_CHECK bool executions_gather(const struct session *session, const struct call *call,
                                  struct executions *executions);
/* A JSON array of each one's values. */
const char *executions_json(const struct executions *executions, struct arena *arena);
