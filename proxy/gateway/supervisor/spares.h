/* Session processes before they have a client. */
#pragma once

#include "proxy/gateway/supervisor/sessions.h"

#include <sys/types.h>

enum { SESSION_ID_SIZE = 32 };
/* Lets a session that keeps its own time tell the client, before it is killed. */
enum { STARTUP_SLACK_MS = 1000 };

struct session_process {
    pid_t pid;
    int link_fd;
    struct link_page *page;
};

/* Gives the connection to a process that has the current policy and clients: one that was waiting,
 * or else a new one. Returns 0, and then the caller owns `*process`, or an errno. */
MUST_CHECK int spares_hand_over(const struct arrival *arrival, const char *id,
                                struct session_process *process);
/* Asks for the processes that were taken to be replaced, by ones readied for a client of `alias`.
 */
void spares_want(const char *alias);
/* Forks one of those. False if none is wanted. */
bool spares_add_one(void);
/* Ends those that hold an older policy or older clients, with the secrets in them. */
void spares_drop_outdated(void);
/* False if `pid` was not waiting. */
bool spares_reap(pid_t pid);
void spares_stop(void);
