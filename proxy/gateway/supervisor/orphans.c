/*
 * Ends what a dead session left running on its host. A query can outlive its client, and the
 * supervisor loads no driver, so a short-lived child connects and ends the backend.
 */
#include "proxy/gateway/supervisor/orphans.h"

#include "base/clock.h"
#include "base/memory.h"
#include "proxy/common/log.h"
#include "proxy/common/password.h"
#include "proxy/gateway/supervisor/child.h"
#include "proxy/gateway/supervisor/gateway.h"

#include <stdlib.h>

/* Short, because in time the host gives the backend's number to somebody else. */
enum { PATIENCE_MS = 5000 };

struct orphan {
    TAILQ_ENTRY(orphan) in_list;
    const char *session;
    struct snapshot *snapshot;
    struct arena arena;
    const struct policy_rule *rule;
    uint64_t backend_id;
    int64_t give_up_ms;
    pid_t pid; /* not positive until a fork succeeds */
};

static TAILQ_HEAD(, orphan) orphans = TAILQ_HEAD_INITIALIZER(orphans);

static void try_fork(struct orphan *orphan)
{
    struct host_error error = {0};

    orphan->pid = child_fork("levee-orphan", NULL, NULL, 0);
    if (orphan->pid != 0)
        return;
    child_limit_memory(gateway.options->session_memory);
    struct host *host = password_open_host(orphan->rule, &error);
    if (!host)
        child_exit(EXIT_FAILURE);
    host_end_backend(host, orphan->backend_id);
    host_close(host);
    child_exit(EXIT_SUCCESS);
}

static void remove_orphan(struct orphan *orphan, bool ended)
{
    if (!ended)
        log_line(LOG_LEVEL_WARNING,
                 "session %s: its host could not be reached, so its query may still be running",
                 orphan->session);
    TAILQ_REMOVE(&orphans, orphan, in_list);
    policies_hold(&orphan->snapshot, NULL);
    arena_free(&orphan->arena);
    free(orphan);
}

void orphans_add(const char *session, struct snapshot *snapshot, const char *alias,
                 bool is_operator, uint64_t backend_id)
{
    struct orphan *orphan = memory_alloc(sizeof *orphan);

    orphan->session = arena_strdup(&orphan->arena, session);
    policies_hold(&orphan->snapshot, snapshot);
    orphan->rule = (is_operator ? policy_operator_rule : policy_find_rule)(snapshot->policy, alias,
                                                                           &orphan->arena);
    orphan->backend_id = backend_id;
    orphan->give_up_ms = clock_ms() + (gateway.stop_by_ms ? CANCEL_GRACE_MS : PATIENCE_MS);
    TAILQ_INSERT_TAIL(&orphans, orphan, in_list);
    if (orphan->rule)
        try_fork(orphan);
    else
        remove_orphan(orphan, false);
}

bool orphans_reap(pid_t pid, int status)
{
    struct orphan *orphan;

    TAILQ_FOREACH (orphan, &orphans, in_list) {
        if (orphan->pid == pid) {
            remove_orphan(orphan, status == 0);
            return true;
        }
    }
    return false;
}

void orphans_tick(int64_t now_ms)
{
    for (struct orphan *orphan = TAILQ_FIRST(&orphans), *next; orphan; orphan = next) {
        bool late = now_ms >= orphan->give_up_ms;

        next = TAILQ_NEXT(orphan, in_list);
        if (late && orphan->pid > 0)
            kill(orphan->pid, SIGKILL);
        else if (late)
            remove_orphan(orphan, false);
        else if (orphan->pid <= 0)
            try_fork(orphan);
    }
}

bool orphans_remain(void)
{
    return !TAILQ_EMPTY(&orphans);
}
