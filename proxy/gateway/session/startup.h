/* From the first byte of a connection to its first ReadyForQuery. */
#pragma once

#include "base/macros.h"

#include <stdbool.h>

struct session;

/* False for a refusal, with session.ending set, and after serving a CancelRequest. */
MUST_CHECK bool startup_run(struct session *session);
