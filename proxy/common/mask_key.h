/* The key of the mask `hash`: the rule's maskKey, or else the gateway's own. */
#pragma once

#include "proxy/common/password.h"

/* The gateway's own key is made at its first use, and kept in the folder `state`. The terms are
 * those of password_fetch. */
MUST_CHECK bool mask_key_fetch(const struct policy_rule *rule, const char *state, struct buf *key,
                               struct fault *fault);
