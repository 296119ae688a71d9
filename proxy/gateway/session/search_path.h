/* The search path that a PostgreSQL host gets for the one that a client has set. */
#pragma once

#include "proxy/gateway/session/upstream.h"

/* Belongs inside a host call. `*for_host` lives in `arena`. */
MUST_CHECK bool search_path_for_host(struct upstream *upstream, const struct policy_rule *rule,
                                     const char *chosen, struct arena *arena, const char **for_host,
                                     struct outcome *outcome);
