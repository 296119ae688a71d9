/* Deadlines around host calls, and what an interrupted or failed one means. */
#include "proxy/gateway/session/host_call.h"

#include "base/bounds.h"
#include "base/clock.h"
#include "proxy/common/log.h"
#include "proxy/gateway/session/input.h"
#include "proxy/gateway/session/record.h"
#include "proxy/gateway/session/state.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The supervisor's turn comes after the session's own last words. */
enum { LAST_RESORT_MS = CANCEL_GRACE_MS + 1000 };

void host_call_begin(struct session *session, int64_t timeout_ms)
{
    session->timeout_ms = timeout_ms;
    session->deadline_ms = clock_ms() + timeout_ms;
    link_set_deadline(session->setup.link, session->deadline_ms + LAST_RESORT_MS);
    watchdog_arm(session->watchdog, session->host, session->catalog, session->deadline_ms);
}

bool host_call_interrupted(struct session *session, enum interrupt why)
{
    if (why == INTERRUPT_HANG_UP)
        return input_client_left(session);
    if (why == INTERRUPT_SHUTDOWN)
        return input_still_serving(session);
    if (why == INTERRUPT_CANCEL)
        return fault_set(&session->fault, "57014", "canceling statement due to user request");
    link_count(session->setup.link, METRIC_TIMEOUTS, 1);
    return fault_set(&session->fault, "57014",
                     "canceling statement due to statement timeout: it ran for more than %g s "
                     "(queryTimeoutSeconds, or a lower statement_timeout); ask for less at a time",
                     (double)session->timeout_ms / 1000);
}

bool host_call_end(struct session *session, bool ok, bool discardable)
{
    enum interrupt why = watchdog_disarm(session->watchdog);

    link_set_deadline(session->setup.link, 0);
    if (ok && !(why && discardable))
        return true;
    if (!ok && session->host_error.lost)
        session->ending = true;
    /* The engine's own timer may be first. */
    if (!why && !strcmp(session->host_error.fault.sqlstate, "57014") &&
        clock_ms() >= session->deadline_ms)
        why = INTERRUPT_TIMEOUT;
    if (why)
        return host_call_interrupted(session, why);
    session->host_failed = true;
    return false;
}

void host_call_give_up(void *context, enum interrupt why)
{
    const struct session *stuck = context;
    /* The first thread may still be using the session, so this one works on a copy. */
    struct session session = {
        .setup = stuck->setup,
        .watchdog = stuck->watchdog,
        .alias = stuck->alias,
        .identity = stuck->identity,
        .seq = stuck->seq,
        .started_us = stuck->started_us,
        .timeout_ms = stuck->timeout_ms,
    };

    if (stuck->catalog || why != INTERRUPT_TIMEOUT)
        host_call_interrupted(&session, why);
    else
        fault_set(&session.fault, "08006", "the database does not answer; try again later");
    log_line(LOG_LEVEL_WARNING, "the database behind %s does not answer; ending the session",
             session.alias);
    record_failure(&session, NULL);
    client_send_last_words(&((struct session *)context)->client, &session.fault);
    _exit(EXIT_FAILURE);
}
