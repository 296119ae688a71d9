/* Whether a client's own command line shows that it connects to Levee and nowhere else. */
#pragma once

#include "proxy/tools/guard/guard.h"

/* `program` is the index of the client's name in `command`. Only psql, isql and iusql can. */
bool guard_aims_at_proxy(const char *client, const struct shell_command *command, size_t program,
                         const struct guard_proxy *proxy, struct arena *arena);
