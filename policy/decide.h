/* The decision: the checks that every statement passes, in order. */
#pragma once

#include "policy/host_facts.h"
#include "policy/policy.h"
#include "policy/statement.h"

enum decision { DECISION_DENY, DECISION_ALLOW, DECISION_APPROVE };

struct verdict {
    enum decision decision;
    enum reason reason;
    const char *key; /* the policy key behind a refusal or approval, or NULL */
    const char
        *message;      /* of a refusal: starts with the reason code, says what would be accepted */
    uint32_t position; /* of a refusal: character of the client's text, from 1; 0 for none */
    struct string_list tables; /* distinct, as written, for the audit trail and the operator */
    /* The same, each with the schema in which the host found it. Empty if that adds nothing. */
    struct string_list resolved_tables;
    struct string_list hiding; /* the masks and filters that apply, in words for the operator */
    bool uses_catalog;  /* needs the catalog's filters, so it must not run on the host as it is */
    bool calls_trusted; /* calls a function that only functions.allow lets through */
    bool locks_session; /* may take a lock that outlasts its transaction */
    /* The statement with a writing verb added, if it writes without one, as setval does. The
     * verdict is on that statement, which is the one to run. Else NULL. */
    const struct statement *as_write;
    /* A constraint in SET CONSTRAINTS that is missing or hidden, so that running it must fail. That
     * is no refusal, because an earlier statement of a batch may yet create it. Else NULL. */
    const char *absent_constraint;
};

/* `rule` is NULL for an alias without one. Strings live in `arena`. */
struct verdict policy_decide(const struct policy *policy, const struct policy_rule *rule,
                             const struct statement *statement, const struct host_facts *facts,
                             struct arena *arena);

/* A name as it stands in a verdict's `tables`. */
const char *decide_written_name(const struct object_name *name, struct arena *arena);
const char *decision_name(enum decision decision);
