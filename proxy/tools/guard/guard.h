/* Whether a shell command would start a database client, or one of the operator's commands. */
#pragma once

#include "proxy/tools/guard/shell.h"

/* Where the sandbox finds Levee. */
struct guard_proxy {
    const char *host, *port;
};

/* Why `script` is blocked, or NULL. With a `proxy`, psql and isql pass if plainly aimed at it.
 * The reason lives in `arena`, and holds no text of the script. */
const char *guard_judge(const char *script, const struct guard_proxy *proxy, struct arena *arena);
