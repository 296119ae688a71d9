/*
 * Works out what a write would do, with queries that are derived from its checked text. They only
 * read, take no row locks and call nothing volatile. Their rows and errors are for the approver.
 */
#pragma once

#include "translator/catalog/catalog.h"
#include "translator/preview/impact.h"
#include "translator/twin/twins.h"

/* The bound values of one execution. */
struct preview_values {
    const struct parameter *parameters;
    size_t count;
};

struct preview_request {
    struct host *host;
    struct twins *twins;
    struct catalog *catalog;
    const struct policy *policy;
    const struct policy_rule *rule;
    const struct statement *statement; /* allowed, and on the trail */
    const struct host_facts *facts;    /* a preview resolves names, so these do not outlast it */
    const struct preview_values *executions;
    size_t execution_count;

    /* If the host has a transaction open: its level, and a savepoint's number that is not in use.
     * Else both are 0. */
    enum isolation isolation;
    unsigned savepoint;
    int64_t timeout_ms;        /* for all of it; the caller calls host_cancel on time */
    int64_t engine_timeout_ms; /* a statement's usual one, since the engine's timer stays set */
    bool counts_only;          /* no sample, cascades or triggers */
    struct arena *arena;
};

/* What cannot be worked out is IMPACT_UNKNOWN. This fails only if the connection or the client's
 * transaction is lost. In any case, preview_end has to follow once no cancel is on its way. */
MUST_CHECK bool preview_run(const struct preview_request *request, struct impact *impact,
                            struct host_error *error);
/* Leaves the client's transaction as it was. */
MUST_CHECK bool preview_end(const struct preview_request *request, struct host_error *error);
