/* From the first byte of a connection to its first ReadyForQuery. */
#pragma once

#include "proxy/gateway/session/parts.h"

/* False for a refusal, and after serving a CancelRequest. */
MUST_CHECK bool startup_run(const struct session *session);
