/* Binds a session to its alias's rule, and keeps it bound as the policy changes. */
#pragma once

#include "proxy/gateway/security.h"
#include "proxy/gateway/session/outcome.h"
#include "proxy/gateway/session/session.h"
#include "translator/catalog/catalog.h"

/* Who the client is and what the policy grants it. Only the grantor changes it. */
struct grant {
    const char *alias;
    const struct identity *identity; /* NULL where nobody has to authenticate */
    bool is_reserved;                /* this is the database `levee`, which has no host */
    uint64_t generation;
    uint64_t hides_more_since;   /* the last generation that added or changed a mask or filter */
    const struct policy *policy; /* NULL while there is none, as `rule` is */
    const struct policy_rule *rule;
    int64_t query_timeout_ms, idle_transaction_ms; /* the rule's, kept while there is none */
    struct catalog_viewer viewer;                  /* without its settings */
};

struct grantor *grantor_new(const struct session_setup *setup, struct outcome *outcome,
                            struct arena *lifetime);
void grantor_close(struct grantor *grantor);
const struct grant *grantor_grant(const struct grantor *grantor);

/* Takes the names that the client came with. `database` must outlive the grantor. */
void grant_name(struct grantor *grantor, const char *database, const struct identity *identity);
/* Finds the rule for those names. `console_rows` is the cap on the operator's console. */
MUST_CHECK bool grant_open(struct grantor *grantor, uint64_t console_rows);
bool grant_is_stale(const struct grantor *grantor);
/* Takes up the new policy; pointers into the old one die. Ends the session if its alias is gone or
 * leads elsewhere. Without any policy, the session stays, with no rule. */
MUST_CHECK bool grant_renew(struct grantor *grantor);
/* The rule that grant_renew would find in `policy`, or NULL and the cause. It changes nothing, so
 * the watchdog's thread may call it. */
const struct policy_rule *grant_foresee(const struct grantor *grantor, const struct policy *policy,
                                        struct arena *arena, struct outcome *outcome);
/* Refuses if the operator has ended the session or paused its alias. */
MUST_CHECK bool grant_is_in_force(const struct grantor *grantor);

bool grant_refuse_no_policy(struct outcome *outcome);
bool grant_refuse_killed(const struct link *link, struct outcome *outcome);
bool grant_refuse_paused(const struct grant *grant, struct outcome *outcome);
