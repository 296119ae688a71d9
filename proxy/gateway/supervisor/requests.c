/* Answers what sessions ask over their links. A session runs host drivers, so it is not trusted. */
#include "base/clock.h"
#include "proxy/common/log.h"
#include "proxy/gateway/supervisor/gateway.h"

#include <stdio.h>
#include <string.h>

/* A client that closes and reconnects at once can overtake the end of its own last session. */
enum { SLOT_WAIT_MS = 500 };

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
    struct gateway *gateway = session->gateway;
    struct snapshot *current = gateway->policies.current;
    int64_t waited_ms = clock_ms() - session->waiting_since_ms;
    struct buf head = {0};

    if (gateway->policies.generation == 0 && waited_ms < gateway->options->policy_wait_ms &&
        !gateway->stop_by_ms)
        return;
    end_wait(session, waited_ms);
    if (!session->alias[0])
        policies_hold(&session->snapshot, current);
    wire_put_u64(&head, gateway->policies.generation);
    wire_put_u32(&head, current ? (uint32_t)current->text.length : UINT32_MAX);
    channel_send(&session->channel, LINK_POLICY, &head, current ? &current->text : NULL);
}

/* The console is counted apart, so that an agent cannot lock the operator out. */
static bool has_free_slot(const struct supervised *session)
{
    const struct supervised *other;
    unsigned taken = 0;

    TAILQ_FOREACH (other, &session->gateway->sessions, in_gateway)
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

void requests_resume(struct gateway *gateway)
{
    struct supervised *session;

    TAILQ_FOREACH (session, &gateway->sessions, in_gateway)
        resume(session);
}

static void begin_wait(struct supervised *session, enum session_wait wait)
{
    session->wait = wait;
    session->waiting_since_ms = clock_ms();
    resume(session);
}

static bool claim_alias(struct supervised *session, struct wire_reader *in)
{
    const char *alias = wire_get_string(in);

    session->max_connections = wire_get_u32(in);
    if (!wire_at_end(in) || session->alias[0] || !policy_valid_alias(alias))
        return false;
    snprintf(session->alias, sizeof session->alias, "%s", alias);
    begin_wait(session, WAITS_FOR_SLOT);
    lobby_admit(session->gateway);
    return true;
}

/* For a CancelRequest that followed a request for encryption. */
static bool cancel_other(struct supervised *session, struct wire_reader *in)
{
    uint32_t pid = wire_get_u32(in), key = wire_get_u32(in);

    if (!wire_at_end(in))
        return false;
    sessions_cancel(session->gateway, pid, key);
    channel_send(&session->channel, LINK_CANCEL, NULL, NULL);
    return true;
}

static bool report_no_cost_guard(struct gateway *gateway, struct wire_reader *in)
{
    struct string_list *reported = &gateway->unguarded_aliases;
    const char *alias = wire_get_string(in);

    if (!wire_at_end(in) || !policy_valid_alias(alias))
        return false;
    for (size_t i = 0; i < reported->count; i++)
        if (!strcasecmp(reported->items[i], alias))
            return true;
    const char *copy = arena_strdup(&gateway->arena, alias);
    *ARENA_PUSH(&gateway->arena, reported->items, reported->count) = copy;
    log_line(LOG_LEVEL_WARNING,
             "alias %s has no cost guard, since its engine gives no usable plan; the timeout and "
             "the row cap still apply",
             alias);
    return true;
}

bool requests_handle(void *owner, struct wire_message *message)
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
    case LINK_NO_COST_GUARD:
        return report_no_cost_guard(session->gateway, &message->body);
    case LINK_ASK:
        return approvals_ask(session, message->body);
    case LINK_WITHDRAW:
        approvals_withdraw(session, "the client cancelled or left");
        channel_send(&session->channel, LINK_WITHDRAW, NULL, NULL);
        return true;
    case LINK_WAKE:
        channel_send(&session->channel, LINK_WAKE, NULL, NULL);
        return true;
    default:
        return false;
    }
}
