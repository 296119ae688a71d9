/* `levee approvals --watch`. */
#pragma once

#include "proxy/common/control.h"

/* Shows each card and asks, until its input ends. It outlasts a restart of the gateway. */
MUST_CHECK bool approvals_watch(struct control *control, const char *state, struct fault *fault);
