/* What the steps of the gate know about the statement that they pass on to each other. */
#pragma once

#include "proxy/gateway/session/call.h"
#include "proxy/gateway/session/hold.h"
#include "proxy/gateway/session/parts.h"
#include "proxy/gateway/session/variables.h"

/* A statement on its way through. */
struct passage {
    const struct session *session;
    const struct call *call;
    const struct statement *statement;
    struct host_facts facts;
    struct verdict verdict;
    struct allowance allowance; /* of its approval */
    bool may_recall;  /* old facts will do, if the host confirms them before it runs anything */
    bool is_boarding; /* it is tried for a flight, so the host is not asked and no refusal counts */
    const struct host_request *in_flight; /* what its flight has for it, once it is its turn */
    enum { TRAIL_UNASKED, TRAIL_ACCEPTED, TRAIL_REFUSED } trail; /* its last record */
};

static inline bool passage_writes(const struct passage *passage)
{
    return passage->statement->verbs & VERBS_WRITING;
}

static inline int64_t passage_timeout_ms(const struct passage *passage)
{
    return variables_timeout_ms(passage->session->variables, SETTING_STATEMENT_TIMEOUT);
}

static inline enum counting_time passage_counted_at(const struct passage *passage)
{
    return hold_time(passage->session->grant->rule, passage->statement, &passage->facts,
                     &passage->allowance);
}
