/* The aliases that the operator has paused. Each has a file in the state folder, so that a pause
 * outlasts the gateway. */
#pragma once

#include "base/fault.h"
#include "policy/policy.h"

MUST_CHECK bool pauses_load(struct fault *fault);
bool pauses_include(const char *alias);
/* In lower case. Valid until the next change. */
struct string_list pauses_list(void);
/* `alias` must be valid. It is paused even if that cannot be saved, which gives false. */
MUST_CHECK bool pauses_add(const char *alias, struct fault *fault);
/* False leaves it paused. */
MUST_CHECK bool pauses_remove(const char *alias, struct fault *fault);
