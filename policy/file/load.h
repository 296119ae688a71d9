/* Loading a policy as if it said "strict": true. */
#pragma once

#include "policy/policy.h"

/* Otherwise as policy_load. */
const struct policy *policy_load_strictly(const char *text, size_t length, struct arena *arena,
                                          struct policy_notes *notes);
