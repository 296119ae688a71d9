/* Holds a write until a person has said yes. */
#pragma once

#include "policy/decide.h"
#include "proxy/gateway/session/gate.h"

/* The executions that one yes covers, each once and in order. */
struct approved_batch {
    struct arena arena;
    const char *sql;
    struct string_list executions; /* each one's parameters, exactly as the operator saw them */
    size_t used;
};

/* True if this very execution is approved. */
MUST_CHECK bool approval_obtain(struct session *session, const struct call *call,
                                const struct verdict *verdict);
/* A yes does not outlive its pipeline. */
void approval_forget(struct approved_batch *batch);
