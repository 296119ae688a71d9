/*
 * Forks session processes, and keeps a few waiting so that a client pays for neither the fork nor
 * the libraries' first use. Each serves one client, and reaches no database before it has one.
 */
#include "proxy/gateway/supervisor/spares.h"

#include "base/clock.h"
#include "proxy/common/log.h"
#include "proxy/gateway/link/link_protocol.h"
#include "proxy/gateway/session/session.h"
#include "proxy/gateway/session/warm_up.h"
#include "proxy/gateway/supervisor/child.h"
#include "proxy/gateway/supervisor/gateway.h"
#include "proxy/gateway/supervisor/policies.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* One is ready while the other, which replaces the last that was taken, warms up. */
enum { MOST_SPARES = 2 };

/* The first bytes on a link. The client's descriptor travels with them. */
struct assignment {
    struct arrival arrival;
    char id[SESSION_ID_SIZE];
};

struct envelope {
    struct iovec bytes;
    struct msghdr message;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static struct {
    struct session_process waiting[MOST_SPARES]; /* oldest first */
    size_t count;
    uint64_t policy_generation, clients_generation; /* at their fork */
    char wanted_for[MAX_ALIAS_BYTES + 1];           /* empty unless more are to be forked */
} spares;

static void wrap(struct envelope *envelope, struct assignment *assignment)
{
    *envelope = (struct envelope){
        .bytes = {assignment, sizeof *assignment},
        .message = {.msg_iov = &envelope->bytes,
                    .msg_iovlen = 1,
                    .msg_control = envelope->control,
                    .msg_controllen = sizeof envelope->control},
    };
}

static bool send_assignment(int link_fd, struct assignment *assignment)
{
    struct envelope envelope;

    wrap(&envelope, assignment);
    struct cmsghdr *header = (struct cmsghdr *)envelope.control;
    *header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(header), &assignment->arrival.fd, sizeof(int));
    return sendmsg(link_fd, &envelope.message, MSG_DONTWAIT | MSG_NOSIGNAL) == sizeof *assignment;
}

static bool await_assignment(int link_fd, struct assignment *assignment)
{
    struct envelope envelope;

    wrap(&envelope, assignment);
    ssize_t got = recvmsg(link_fd, &envelope.message, MSG_WAITALL | MSG_CMSG_CLOEXEC);
    const struct cmsghdr *header = CMSG_FIRSTHDR(&envelope.message);
    if (got != sizeof *assignment || !header)
        return false;
    memcpy(&assignment->arrival.fd, CMSG_DATA(header), sizeof(int));
    return true;
}

static _Noreturn void run_process(struct link_page *page, int link_fd, const char *likely_alias)
{
    const struct snapshot *snapshot = policies_state()->current;
    struct link link = {.fd = link_fd,
                        .page = page,
                        .policy = snapshot ? snapshot->policy : NULL,
                        .generation = policies_state()->generation};
    struct assignment assignment;

    child_limit_memory(gateway.options->session_memory);
    if (likely_alias && link.policy)
        warm_up(link.policy, likely_alias);
    if (!await_assignment(link_fd, &assignment))
        _exit(EXIT_FAILURE);
    prctl(PR_SET_NAME, "levee-session");
    log_set_session(assignment.id);
    int status = session_main(&(struct session_setup){
        .fd = assignment.arrival.fd,
        .id = assignment.id,
        .client = assignment.arrival.client,
        .is_operator = assignment.arrival.is_operator,
        .is_local = assignment.arrival.is_local,
        .state = gateway.options->state,
        .link = &link,
        .audit = gateway.audit,
        .security = gateway.security,
    });
    arena_free(&link.arena);
    child_exit(status);
}

/* A process that has no client has nothing to finish. */
static void discard(const struct session_process *process)
{
    if (process->pid > 0)
        kill(process->pid, SIGKILL);
    close(process->link_fd);
    if (process->page != MAP_FAILED)
        munmap(process->page, sizeof *process->page);
}

/* 0, or an errno. Without `likely_alias` a client is waiting already, so nothing is warmed up. */
static int fork_process(struct session_process *process, const char *likely_alias)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    struct link_page *page =
        mmap(NULL, sizeof *page, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    *process = (struct session_process){.pid = -1, .link_fd = ends[0], .page = page};
    if (page != MAP_FAILED) {
        page->policy_generation = policies_state()->generation;
        page->cancel_key = arc4random();
        process->pid = child_fork("levee-spare", gateway.audit, &ends[1], 1);
    }
    if (process->pid == 0)
        run_process(page, ends[1], likely_alias);
    int error = process->pid < 0 ? errno : 0;

    close(ends[1]);
    if (error)
        discard(process);
    else
        madvise(page, sizeof *page, MADV_DONTFORK);
    return error;
}

static struct session_process take(size_t index)
{
    struct session_process process = spares.waiting[index];

    spares.count--;
    memmove(&spares.waiting[index], &spares.waiting[index + 1],
            (spares.count - index) * sizeof process);
    return process;
}

void spares_drop_outdated(void)
{
    if (spares.policy_generation == policies_state()->generation &&
        spares.clients_generation == gateway_clients_generation())
        return;
    while (spares.count)
        discard(&spares.waiting[--spares.count]);
    spares.policy_generation = policies_state()->generation;
    spares.clients_generation = gateway_clients_generation();
}

static int assign(const struct session_process *process, struct assignment *assignment)
{
    process->page->deadline_ms = clock_ms() + MAX_STARTUP_MS + STARTUP_SLACK_MS;
    if (send_assignment(process->link_fd, assignment))
        return 0;
    int error = errno;

    discard(process);
    return error;
}

int spares_hand_over(const struct arrival *arrival, const char *id, struct session_process *process)
{
    struct assignment assignment = {*arrival};

    snprintf(assignment.id, sizeof assignment.id, "%s", id);
    spares_drop_outdated();
    while (spares.count) {
        *process = take(0);
        if (assign(process, &assignment) == 0)
            return 0;
    }
    int error = fork_process(process, NULL);
    return error ? error : assign(process, &assignment);
}

void spares_want(const char *alias)
{
    snprintf(spares.wanted_for, sizeof spares.wanted_for, "%s", alias);
}

bool spares_add_one(void)
{
    if (!*spares.wanted_for)
        return false;
    spares_drop_outdated();
    bool is_added = spares.count < MOST_SPARES &&
                    fork_process(&spares.waiting[spares.count], spares.wanted_for) == 0;

    spares.count += is_added;
    if (!is_added || spares.count == MOST_SPARES)
        *spares.wanted_for = '\0';
    return is_added;
}

bool spares_reap(pid_t pid)
{
    for (size_t i = 0; i < spares.count; i++) {
        if (spares.waiting[i].pid != pid)
            continue;
        struct session_process process = take(i);

        process.pid = -1; /* its number is free for others now */
        discard(&process);
        return true;
    }
    return false;
}

void spares_stop(void)
{
    while (spares.count) {
        const struct session_process process = take(0);

        discard(&process);
        waitpid(process.pid, NULL, 0);
    }
}
