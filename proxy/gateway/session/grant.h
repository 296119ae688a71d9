/* Binds a session to its alias's rule, and keeps it bound as the policy changes. */
#pragma once

#include "base/macros.h"

#include <stdbool.h>

struct session;

/* Finds the rule for session.database. `*reason` is the audit trail's word for a refusal. */
MUST_CHECK bool grant_open(struct session *session, const char **reason);
/* Takes up a new policy, if there is one; pointers into the old one die. Ends the session if its
 * alias is gone or leads elsewhere. Without any policy, the session stays, with no rule. */
MUST_CHECK bool grant_refresh(struct session *session);
/* Whether this is the database `levee`, which has no host. */
bool grant_is_reserved(const struct session *session);
/* Both set the fault and return false. */
bool grant_refuse_no_policy(struct session *session);
bool grant_refuse_no_rule(struct session *session);
