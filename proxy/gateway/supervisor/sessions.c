/* Forks a process for each connection, holds it to its deadline, and tidies up after it. */
#include "base/clock.h"
#include "base/memory.h"
#include "proxy/common/log.h"
#include "proxy/gateway/session/session.h"
#include "proxy/gateway/supervisor/child.h"
#include "proxy/gateway/supervisor/gateway.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Lets a session that keeps its own time tell the client, before it is killed. */
enum { STARTUP_SLACK_MS = 1000, EVICTION_SLACK_MS = 500 };

static void free_session(struct supervised *session)
{
    TAILQ_REMOVE(&session->gateway->sessions, session, in_gateway);
    channel_close(&session->channel);
    policies_hold(&session->snapshot, NULL);
    munmap(session->page, sizeof *session->page);
    free(session);
}

static void release_slot(struct supervised *session)
{
    session->holds_slot = false;
    session->wait = WAITS_FOR_NOTHING;
    requests_resume(session->gateway);
}

/* A session that has not finished keeps its slot until its process is gone. */
static void on_link_closed(void *owner)
{
    struct supervised *session = owner;

    approvals_withdraw(session, "its session ended");
    if (session->page->finished)
        release_slot(session);
    else if (!session->page->deadline_ms)
        session->page->deadline_ms = clock_ms() + CANCEL_GRACE_MS;
}

static struct supervised *new_session(struct gateway *gateway, const struct arrival *arrival)
{
    struct link_page *page =
        mmap(NULL, sizeof *page, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (page == MAP_FAILED)
        return NULL;
    struct supervised *session = memory_alloc(sizeof *session);
    *session = (struct supervised){
        .gateway = gateway,
        .arrival = *arrival,
        .started_ms = clock_ms(),
        .page = page,
        .channel = {.on_message = requests_handle, .on_closed = on_link_closed, .owner = session},
    };
    snprintf(session->id, sizeof session->id, "%s-%" PRIu64, gateway->run_id,
             ++gateway->sessions_started);
    policies_hold(&session->snapshot, gateway->policies.current);
    page->policy_generation = gateway->policies.generation;
    page->cancel_key = arc4random();
    page->deadline_ms = session->started_ms + MAX_STARTUP_MS + STARTUP_SLACK_MS;
    TAILQ_INSERT_TAIL(&gateway->sessions, session, in_gateway);
    return session;
}

static _Noreturn void run_session(const struct supervised *session, int client_fd, int link_fd)
{
    const struct gateway *gateway = session->gateway;
    struct link link = {
        .fd = link_fd,
        .page = session->page,
        .policy = session->snapshot ? session->snapshot->policy : NULL,
        .generation = gateway->policies.generation,
    };

    child_limit_memory(gateway->options->session_memory);
    log_set_session(session->id);
    int status = session_main(&(struct session_setup){
        .fd = client_fd,
        .id = session->id,
        .client = session->arrival.client,
        .is_operator = session->arrival.is_operator,
        .is_local = session->arrival.is_local,
        .link = &link,
        .audit = gateway->audit,
        .security = gateway->security,
    });
    arena_free(&link.arena);
    child_exit(status);
}

static bool fork_session(struct supervised *session, int link_fd)
{
    int kept[] = {session->arrival.fd, link_fd};

    session->pid = child_fork("levee-session", session->gateway->audit, kept, COUNT_OF(kept));
    if (session->pid == 0)
        run_session(session, kept[0], kept[1]);
    return session->pid > 0;
}

int sessions_start(struct gateway *gateway, const struct arrival *arrival)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    struct supervised *session = new_session(gateway, arrival);
    bool forked = session && fork_session(session, ends[1]);
    int error = errno;

    close(ends[1]);
    if (!forked) {
        close(ends[0]);
        if (session)
            free_session(session);
        return error;
    }
    madvise(session->page, sizeof *session->page, MADV_DONTFORK);
    channel_open(&session->channel, gateway->loop, ends[0]);
    log_line(LOG_LEVEL_DEBUG, "session %s: process %d serves %s", session->id, session->pid,
             arrival->client);
    return 0;
}

static bool is_stranger(const struct supervised *session)
{
    return !session->alias[0] && !session->arrival.is_operator && !session->page->established;
}

size_t sessions_count_strangers(const struct gateway *gateway)
{
    const struct supervised *session;
    size_t count = 0;

    TAILQ_FOREACH (session, &gateway->sessions, in_gateway)
        count += is_stranger(session);
    return count;
}

static void kill_session(struct supervised *session, const char *because)
{
    if (session->killed_because)
        return;
    session->killed_because = because;
    kill(session->pid, SIGKILL);
}

void sessions_evict_strangers(struct gateway *gateway, size_t count, int64_t before_ms)
{
    for (struct supervised *session = TAILQ_FIRST(&gateway->sessions);
         count > 0 && session && session->started_ms < before_ms;
         session = TAILQ_NEXT(session, in_gateway)) {
        if (!is_stranger(session) || session->wait != WAITS_FOR_NOTHING)
            continue;
        count--;
        if (atomic_exchange(&session->page->evicted, true))
            continue;
        session->page->deadline_ms = clock_ms() + EVICTION_SLACK_MS;
        kill(session->pid, SIGNAL_NEW_POLICY); /* any signal wakes it, and this one does no more */
    }
}

void sessions_cancel(struct gateway *gateway, uint32_t pid, uint32_t key)
{
    const struct supervised *session;

    TAILQ_FOREACH (session, &gateway->sessions, in_gateway)
        if ((uint32_t)session->pid == pid && session->page->cancel_key == key)
            kill(session->pid, SIGNAL_CANCEL);
}

void sessions_signal_all(struct gateway *gateway, int signal_number)
{
    const struct supervised *session;

    TAILQ_FOREACH (session, &gateway->sessions, in_gateway)
        kill(session->pid, signal_number);
}

/* Writes the disconnect record that the session could not. */
static void record_loss(const struct supervised *session, int status)
{
    struct gateway *gateway = session->gateway;
    struct buf detail = {0};

    if (session->killed_because)
        buf_printf(&detail, "the session was killed by the supervisor: %s",
                   session->killed_because);
    else
        buf_printf(&detail, "the session %s", child_describe_end(status));
    log_line(LOG_LEVEL_WARNING, "session %s: %s", session->id, buf_text(&detail));
    const struct audit_record record = {
        .event = AUDIT_DISCONNECT,
        .alias = session->alias[0] ? session->alias : NULL,
        .session = session->id,
        .client = session->arrival.client,
        .identity = session->arrival.is_operator ? "operator" : NULL,
        .reason = session->killed_because ? "session_killed" : "session_crashed",
        .detail = buf_text(&detail),
    };
    if (!audit_append(gateway->audit, &record, AUDIT_WRITTEN))
        log_line(LOG_LEVEL_ERROR, "session %s: its end could not be recorded", session->id);
    gateway->sessions_lost++;
    buf_free(&detail);
}

static void end_session(struct supervised *session, int status)
{
    struct gateway *gateway = session->gateway;
    /* A flood of strangers must not fill the trail. One that crashes is worth knowing of. */
    bool unremarkable = is_stranger(session) && (session->killed_because || WIFEXITED(status));

    approvals_withdraw(session, "its session ended");
    if (!session->page->finished && !unremarkable) {
        record_loss(session, status);
        orphans_add(session);
    }
    for (size_t i = 0; i < METRIC_COUNT; i++)
        gateway->metrics[i] += session->page->metrics[i];
    gateway->metrics[METRIC_CONNECTIONS_REFUSED] +=
        unremarkable && (session->killed_because || session->page->evicted);
    release_slot(session);
    free_session(session);
}

bool sessions_reap(struct gateway *gateway, pid_t pid, int status)
{
    struct supervised *session;

    TAILQ_FOREACH (session, &gateway->sessions, in_gateway) {
        if (session->pid == pid) {
            end_session(session, status);
            return true;
        }
    }
    return false;
}

void sessions_tick(struct gateway *gateway, int64_t now_ms)
{
    struct supervised *session;

    TAILQ_FOREACH (session, &gateway->sessions, in_gateway) {
        int64_t deadline_ms = session->page->deadline_ms;

        if (gateway->stop_by_ms && now_ms >= gateway->stop_by_ms)
            kill_session(session, "it did not stop with the gateway");
        else if (deadline_ms && now_ms >= deadline_ms && session->wait == WAITS_FOR_NOTHING)
            kill_session(session, session->page->established ? "it passed its deadline"
                                                             : "it did not start up in time");
    }
}
