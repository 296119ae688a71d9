/* Takes a process for each connection, answers it, holds it to its deadline, and tidies up after
 * it. */
#include "proxy/gateway/supervisor/sessions.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "proxy/common/log.h"
#include "proxy/gateway/security.h"
#include "proxy/gateway/supervisor/approvals.h"
#include "proxy/gateway/supervisor/child.h"
#include "proxy/gateway/supervisor/gateway.h"
#include "proxy/gateway/supervisor/lacks.h"
#include "proxy/gateway/supervisor/orphans.h"
#include "proxy/gateway/supervisor/pauses.h"
#include "proxy/gateway/supervisor/policies.h"
#include "proxy/gateway/supervisor/spares.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* Lets a session that keeps its own time tell the client, before it is killed. */
enum { EVICTION_SLACK_MS = 500 };

/* A client that closes and reconnects at once can overtake the end of its own last session. */
enum { SLOT_WAIT_MS = 500 };

enum session_wait { WAITS_FOR_NOTHING, WAITS_FOR_POLICY, WAITS_FOR_SLOT };

/* The supervisor's view of a session. */
struct supervised {
    TAILQ_ENTRY(supervised) in_list;
    pid_t pid;
    char id[SESSION_ID_SIZE];
    struct arrival arrival;
    int64_t started_ms;
    struct link_page *page;
    struct channel channel;
    struct asker asker;
    bool has_asked;              /* for an approval that it has not taken back */
    const char *killed_because;  /* NULL unless the supervisor has killed it */
    int64_t leave_by_ms;         /* 0 unless the operator has ended it */
    uint64_t clients_generation; /* of the list that it was forked with */

    enum session_wait wait;
    int64_t waiting_since_ms;
    char alias[MAX_ALIAS_BYTES + 1]; /* empty until it asks for one */
    unsigned max_connections;
    bool holds_slot;
    struct snapshot *snapshot; /* the last that it was given before it asked for its alias */
};

static struct {
    TAILQ_HEAD(, supervised) running; /* oldest first */
    char run_id[9];                   /* starts each session's id */
    uint64_t started;
    struct session_totals ended;
} sessions = {TAILQ_HEAD_INITIALIZER(sessions.running)};

void sessions_prepare(void)
{
    text_hex(sessions.run_id, &(uint32_t){arc4random()}, sizeof(uint32_t));
}

/* The time that the supervisor took does not count against the session. */
static void end_wait(struct supervised *session, int64_t waited_ms)
{
    session->wait = WAITS_FOR_NOTHING;
    session->started_ms += waited_ms;
    if (session->page->deadline_ms)
        session->page->deadline_ms += waited_ms;
}

static void try_policy(struct supervised *session)
{
    struct snapshot *current = policies_state()->current;
    int64_t waited_ms = clock_ms() - session->waiting_since_ms;
    struct buf head = {0};

    if (policies_state()->generation == 0 && waited_ms < gateway.options->policy_wait_ms &&
        !gateway.stop_by_ms)
        return;
    end_wait(session, waited_ms);
    if (!session->alias[0])
        policies_hold(&session->snapshot, current);
    wire_put_u64(&head, policies_state()->generation);
    wire_put_u32(&head, current ? (uint32_t)current->text.length : UINT32_MAX);
    channel_send(&session->channel, LINK_POLICY, &head, current ? &current->text : NULL);
}

/* The console is counted apart, so that an agent cannot lock the operator out. */
static bool has_free_slot(const struct supervised *session)
{
    const struct supervised *other;
    unsigned taken = 0;

    TAILQ_FOREACH (other, &sessions.running, in_list)
        taken += other->holds_slot && other->arrival.is_operator == session->arrival.is_operator &&
                 !strcasecmp(other->alias, session->alias);
    return taken < session->max_connections;
}

static void try_slot(struct supervised *session)
{
    int64_t waited_ms = clock_ms() - session->waiting_since_ms;
    struct buf head = {0};

    session->holds_slot = has_free_slot(session);
    if (!session->holds_slot && waited_ms < SLOT_WAIT_MS)
        return;
    end_wait(session, waited_ms);
    buf_putc(&head, session->holds_slot ? 1 : 0);
    channel_send(&session->channel, LINK_CLAIM, &head, NULL);
}

static void resume(struct supervised *session)
{
    if (session->wait == WAITS_FOR_POLICY)
        try_policy(session);
    else if (session->wait == WAITS_FOR_SLOT)
        try_slot(session);
}

void sessions_resume(void)
{
    struct supervised *session;

    TAILQ_FOREACH (session, &sessions.running, in_list)
        resume(session);
}

static void begin_wait(struct supervised *session, enum session_wait wait)
{
    session->wait = wait;
    session->waiting_since_ms = clock_ms();
    resume(session);
}

/* The console stays open, so that the operator can look into an incident. */
static bool is_paused(const struct supervised *session)
{
    return !session->arrival.is_operator && pauses_include(session->alias);
}

static void dismiss(struct supervised *session)
{
    if (!atomic_exchange(&session->page->killed, true))
        session->leave_by_ms = clock_ms() + CANCEL_GRACE_MS + STARTUP_SLACK_MS;
}

/* A session shows its identity before it asks for an alias. True if this has dismissed it. */
static bool bind_client(struct supervised *session)
{
    struct activity_view view;

    if (session->clients_generation == gateway_clients_generation() ||
        session->arrival.is_operator || !session->alias[0] || session->page->killed)
        return false;
    activity_read(&session->page->activity, &view);
    if (!view.identity[0] ||
        identities_uphold(gateway.security->clients, view.identity, session->clients_generation))
        return false;
    session->page->withdrawn = true;
    dismiss(session);
    return true;
}

static bool claim_alias(struct supervised *session, struct wire_reader *in)
{
    const char *alias = wire_get_string(in);

    session->max_connections = wire_get_u32(in);
    if (!wire_at_end(in) || session->alias[0] || !policy_valid_alias(alias))
        return false;
    snprintf(session->alias, sizeof session->alias, "%s", alias);
    session->page->paused = is_paused(session);
    bind_client(session);
    begin_wait(session, WAITS_FOR_SLOT);
    /* Not earlier: a fork would delay the answers that the session needs to start up. */
    spares_want(session->alias);
    return true;
}

/* For a CancelRequest that followed a request for encryption. */
static bool cancel_other(struct supervised *session, struct wire_reader *in)
{
    uint32_t pid = wire_get_u32(in), key = wire_get_u32(in);

    if (!wire_at_end(in))
        return false;
    sessions_cancel(pid, key);
    channel_send(&session->channel, LINK_CANCEL, NULL, NULL);
    return true;
}

/* A session runs host drivers, so what it asks is not trusted. */
static bool on_request(void *owner, struct wire_message *message)
{
    struct supervised *session = owner;

    switch (message->type) {
    case LINK_POLICY:
        begin_wait(session, WAITS_FOR_POLICY);
        return true;
    case LINK_CLAIM:
        return claim_alias(session, &message->body);
    case LINK_CANCEL:
        return cancel_other(session, &message->body);
    case LINK_LACKS:
        return session->holds_slot && lacks_note(session->alias, message->body);
    case LINK_ASK:
    case LINK_WITHDRAW:
        session->has_asked = message->type == LINK_ASK;
        return approvals_take(&session->asker, message);
    case LINK_IMPACT:
    case LINK_REPORT:
        return approvals_take(&session->asker, message);
    case LINK_WAKE:
        channel_send(&session->channel, LINK_WAKE, NULL, NULL);
        return true;
    default:
        return false;
    }
}

static void free_session(struct supervised *session)
{
    TAILQ_REMOVE(&sessions.running, session, in_list);
    channel_close(&session->channel);
    policies_hold(&session->snapshot, NULL);
    munmap(session->page, sizeof *session->page);
    free(session);
}

static void release_slot(struct supervised *session)
{
    session->holds_slot = false;
    session->wait = WAITS_FOR_NOTHING;
    sessions_resume();
}

/* A session that has not finished keeps its slot until its process is gone. */
static void on_link_closed(void *owner)
{
    struct supervised *session = owner;

    approvals_end_session(&session->asker);
    if (session->page->finished)
        release_slot(session);
    else if (!session->page->deadline_ms)
        session->page->deadline_ms = clock_ms() + CANCEL_GRACE_MS;
}

int sessions_start(const struct arrival *arrival)
{
    struct session_process process;
    char id[SESSION_ID_SIZE];

    snprintf(id, sizeof id, "%s-%" PRIu64, sessions.run_id, ++sessions.started);
    int error = spares_hand_over(arrival, id, &process);
    if (error)
        return error;
    struct supervised *session = memory_alloc(sizeof *session);
    *session = (struct supervised){
        .pid = process.pid,
        .arrival = *arrival,
        .started_ms = clock_ms(),
        .clients_generation = gateway_clients_generation(),
        .page = process.page,
        .channel = {.on_message = on_request, .on_closed = on_link_closed, .owner = session},
        .asker = {session->id, session->alias, session->arrival.client, process.page,
                  &session->channel},
    };
    memcpy(session->id, id, sizeof id);
    policies_hold(&session->snapshot, policies_state()->current);
    TAILQ_INSERT_TAIL(&sessions.running, session, in_list);
    channel_open(&session->channel, gateway.loop, process.link_fd);
    log_line(LOG_LEVEL_DEBUG, "session %s: process %d serves %s", session->id, session->pid,
             arrival->client);
    return 0;
}

static bool is_stranger(const struct supervised *session)
{
    return !session->alias[0] && !session->arrival.is_operator && !session->page->established;
}

size_t sessions_count_strangers(void)
{
    const struct supervised *session;
    size_t count = 0;

    TAILQ_FOREACH (session, &sessions.running, in_list)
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

void sessions_evict_strangers(size_t count, int64_t before_ms)
{
    for (struct supervised *session = TAILQ_FIRST(&sessions.running);
         count > 0 && session && session->started_ms < before_ms;
         session = TAILQ_NEXT(session, in_list)) {
        if (!is_stranger(session) || session->wait != WAITS_FOR_NOTHING)
            continue;
        count--;
        if (atomic_exchange(&session->page->evicted, true))
            continue;
        session->page->deadline_ms = clock_ms() + EVICTION_SLACK_MS;
        kill(session->pid, SIGNAL_NEW_POLICY); /* any signal wakes it, and this one does no more */
    }
}

void sessions_cancel(uint32_t pid, uint32_t key)
{
    const struct supervised *session;

    TAILQ_FOREACH (session, &sessions.running, in_list)
        if ((uint32_t)session->pid == pid && session->page->cancel_key == key)
            kill(session->pid, SIGNAL_CANCEL);
}

static struct session_summary summarise(const struct supervised *session)
{
    return (struct session_summary){
        .alias = session->alias,
        .is_operator = session->arrival.is_operator,
        .holds_slot = session->holds_slot,
        .awaits_approval = session->has_asked && session->page->approval == APPROVAL_PENDING,
        .id = session->id,
        .client = session->arrival.client,
        .started_ms = session->started_ms,
        .activity = &session->page->activity,
    };
}

bool sessions_dismiss(const char *id, struct session_summary *summary)
{
    struct supervised *session;

    TAILQ_FOREACH (session, &sessions.running, in_list)
        if (session->holds_slot && !strcmp(session->id, id))
            break;
    if (!session)
        return false;
    dismiss(session);
    kill(session->pid, SIGNAL_SHUTDOWN);
    *summary = summarise(session);
    return true;
}

void sessions_bind_pauses(void)
{
    struct supervised *session;

    TAILQ_FOREACH (session, &sessions.running, in_list)
        if (atomic_exchange(&session->page->paused, is_paused(session)) != is_paused(session))
            kill(session->pid, SIGNAL_NEW_POLICY);
}

void sessions_bind_clients(void)
{
    struct supervised *session;

    TAILQ_FOREACH (session, &sessions.running, in_list) {
        bool is_dismissed = bind_client(session);

        if (is_dismissed)
            kill(session->pid, SIGNAL_SHUTDOWN);
    }
}

void sessions_signal_all(int signal_number)
{
    const struct supervised *session;

    TAILQ_FOREACH (session, &sessions.running, in_list)
        kill(session->pid, signal_number);
}

/* Writes the disconnect record that the session could not. */
static void record_loss(const struct supervised *session, int status)
{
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
    if (!audit_append(gateway.audit, &record, AUDIT_WRITTEN))
        log_line(LOG_LEVEL_ERROR, "session %s: its end could not be recorded", session->id);
    sessions.ended.lost++;
    buf_free(&detail);
}

static void end_session(struct supervised *session, int status)
{
    /* A flood of strangers must not fill the trail. One that crashes is worth knowing of. */
    bool unremarkable = is_stranger(session) && (session->killed_because || WIFEXITED(status));

    /* The end of a process can be noticed before its last report of a write. */
    channel_drain(&session->channel);
    approvals_end_session(&session->asker);
    if (!session->page->finished && !unremarkable) {
        record_loss(session, status);
        if (session->page->backend_id && session->snapshot && session->alias[0])
            orphans_add(session->id, session->snapshot, session->alias,
                        session->arrival.is_operator, session->page->backend_id);
    }
    for (size_t i = 0; i < METRIC_COUNT; i++)
        sessions.ended.metrics[i] += session->page->metrics[i];
    sessions.ended.metrics[METRIC_CONNECTIONS_REFUSED] +=
        unremarkable && (session->killed_because || session->page->evicted);
    release_slot(session);
    free_session(session);
}

bool sessions_reap(pid_t pid, int status)
{
    struct supervised *session;

    TAILQ_FOREACH (session, &sessions.running, in_list) {
        if (session->pid == pid) {
            end_session(session, status);
            return true;
        }
    }
    return false;
}

void sessions_tick(int64_t now_ms)
{
    struct supervised *session;

    TAILQ_FOREACH (session, &sessions.running, in_list) {
        int64_t deadline_ms = session->page->deadline_ms;

        if (gateway.stop_by_ms && now_ms >= gateway.stop_by_ms)
            kill_session(session, "it did not stop with the gateway");
        else if (session->leave_by_ms && now_ms >= session->leave_by_ms)
            kill_session(session, "it did not stop when the operator ended it");
        else if (deadline_ms && now_ms >= deadline_ms && session->wait == WAITS_FOR_NOTHING)
            kill_session(session, session->page->established ? "it passed its deadline"
                                                             : "it did not start up in time");
    }
}

void sessions_bind_policy(void)
{
    struct supervised *session;

    TAILQ_FOREACH (session, &sessions.running, in_list)
        session->page->policy_generation = policies_state()->generation;
}

void sessions_visit(void (*visit)(const struct session_summary *session, void *context),
                    void *context)
{
    const struct supervised *session;

    TAILQ_FOREACH (session, &sessions.running, in_list) {
        const struct session_summary summary = summarise(session);

        visit(&summary, context);
    }
}

struct session_totals sessions_totals(void)
{
    struct session_totals totals = sessions.ended;
    const struct supervised *session;

    TAILQ_FOREACH (session, &sessions.running, in_list) {
        totals.running++;
        totals.open += session->holds_slot;
        for (size_t i = 0; i < METRIC_COUNT; i++)
            totals.metrics[i] += session->page->metrics[i];
    }
    return totals;
}
