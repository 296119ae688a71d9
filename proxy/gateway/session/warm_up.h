/* What a session's process can do before its client is there. */
#pragma once

#include "policy/policy.h"

/* Does the libraries' first-use work for a client of `alias`. It opens no connection, and the
 * process can still serve any alias. */
void warm_up(const struct policy *policy, const char *alias);
