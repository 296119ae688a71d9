/* One tool call, which runs on a thread and a connection of its own. */
#pragma once

#include "base/arena.h"
#include "client/connect.h"
#include "proxy/tools/mcp/rpc.h"

#include <stdatomic.h>

/* Why the server wants a call to stop. */
enum call_stop {
    CALL_GOES_ON,
    CALL_INPUT_ENDED, /* finish, but withdraw a write that waits for approval */
    CALL_CANCELLED,   /* stop at once, and send no answer */
};

struct call {
    const struct client_settings *settings;
    const cJSON *arguments;
    const cJSON *progress_token; /* NULL if the client wants no progress */
    _Atomic enum call_stop stop;
    int wake; /* an eventfd, written after `stop` is set */

    /* The rest belongs to the call's thread, and starts zeroed. */
    struct arena arena;
    PGconn *connection;
    bool reused;  /* the connection served an earlier call */
    bool tainted; /* it must serve no later one */
    bool waiting; /* for approval */
    bool truncated;
    cJSON *warnings; /* an array, or NULL for none */
    unsigned progress;
    int64_t progress_due;
    const char *dialect; /* NULL before it is connected */
    struct fault fault;
};

struct call_parameters {
    Oid *types;
    const char **values; /* text, or NULL */
    size_t count;
};

/* These set call->fault when they fail. */
MUST_CHECK bool call_connect(struct call *call, const char *alias);
/* Runs one statement. The caller ends the result with PQclear. `parameters` may be NULL. */
PGresult *call_run(struct call *call, const char *sql, const struct call_parameters *parameters);
MUST_CHECK bool call_command(struct call *call, const char *sql);
/* Keeps or closes the connection. Closing it is what stops a query or withdraws a write. */
void call_disconnect(struct call *call);
