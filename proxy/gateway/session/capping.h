/* The gate's last step: what the client is told about a result, which may have been cut. */
#pragma once

#include "proxy/gateway/session/passage.h"

/* Sets `*cut` as gate_execute does, or fails the statement if a cut result will not do. */
MUST_CHECK bool capping_judge(struct passage *passage, const struct result *result,
                              const struct fault **cut);
/* The tag of CommandComplete, which counts the rows that the client gets. */
const char *capping_tag(const struct passage *passage, const struct result *result);
