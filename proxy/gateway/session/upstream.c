/* Deadlines around host calls, and what an interrupted or failed one means. */
#include "proxy/gateway/session/upstream.h"

#include "base/bounds.h"
#include "base/clock.h"
#include "policy/hazards.h"
#include "proxy/common/log.h"
#include "proxy/common/mask_key.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    /* The supervisor's turn comes after the session's own last words. */
    LAST_RESORT_MS = CANCEL_GRACE_MS + 1000,
    /* Longer than the adapters' own login timeouts, which give the better message. */
    CONNECT_TIMEOUT_MS = 20000,
};

struct upstream {
    const char *state; /* the folder */
    struct link *link;
    struct client *client;
    const struct grant *grant;
    struct recorder *recorder;
    struct outcome *outcome;
    struct watchdog *watchdog;
    struct host *host;
    struct catalog *catalog;
    bool may_hold_locks;
    struct twins *twins;
    struct counters counters;
    /* Of the call in progress. */
    int64_t timeout_ms, deadline_ms, sending_before_ms;
};

bool upstream_interrupted(struct upstream *upstream, enum interrupt why, struct outcome *outcome)
{
    if (why == INTERRUPT_HANG_UP) {
        client_abandon(upstream->client);
        return outcome_fatal(outcome, "08006", "%s", client_failure(upstream->client));
    }
    if (why == INTERRUPT_WITHDRAWN) {
        const struct outcome *cause = watchdog_withdrawal(upstream->watchdog);

        outcome->ends_session |= cause->ends_session;
        return outcome_refuse(outcome, cause->reason, cause->error.fault.sqlstate, "%s",
                              cause->error.fault.message);
    }
    if (why == INTERRUPT_SHUTDOWN && link_killed(upstream->link))
        return grant_refuse_killed(upstream->link, outcome);
    if (why == INTERRUPT_SHUTDOWN)
        return outcome_fatal(outcome, "57P01", "the gateway is shutting down; connect again later");
    if (why == INTERRUPT_CANCEL)
        return outcome_fail(outcome, "57014", "canceling statement due to user request");

    int64_t sending_ms = client_sending_ms(upstream->client) - upstream->sending_before_ms;
    link_count(upstream->link, METRIC_TIMEOUTS, 1);
    return outcome_fail(outcome, "57014",
                        "canceling statement due to statement timeout: it ran for more than %g s "
                        "(queryTimeoutSeconds, or a lower statement_timeout)%s; ask for less at a "
                        "time",
                        (double)upstream->timeout_ms / 1000,
                        2 * sending_ms > upstream->timeout_ms
                            ? ", because the client read the rows too slowly"
                            : "");
}

/* On the watchdog's thread. The first thread may still be writing to the session's outcome. */
static void give_up(void *context, enum interrupt why)
{
    struct upstream *upstream = context;
    struct outcome outcome = {0};

    if (upstream->catalog || why != INTERRUPT_TIMEOUT)
        upstream_interrupted(upstream, why, &outcome);
    else
        outcome_fail(&outcome, "08006", "the database does not answer; try again later");
    log_line(LOG_LEVEL_WARNING, "the database behind %s does not answer; ending the session",
             upstream->grant->alias);
    record_failure(upstream->recorder, &outcome, NULL);
    client_send_last_words(upstream->client, &outcome.error.fault);
    _exit(EXIT_FAILURE);
}

struct upstream *upstream_new(const struct session_setup *setup, struct client *client,
                              const struct grant *grant, struct recorder *recorder,
                              struct outcome *outcome, struct arena *lifetime)
{
    struct upstream *upstream = arena_alloc(lifetime, sizeof *upstream);

    *upstream = (struct upstream){setup->state, setup->link, client, grant, recorder, outcome};
    upstream->watchdog = watchdog_new(client, give_up, upstream);
    return upstream;
}

static bool fetch_mask_key(void *context, struct buf *key, struct host_error *error)
{
    const struct upstream *upstream = context;
    struct fault fault;

    if (!mask_key_fetch(upstream->grant->rule, upstream->state, key, &fault))
        return host_fail(error, "58000", fault.message);
    return true;
}

bool upstream_open(struct upstream *upstream)
{
    const struct grant *grant = upstream->grant;

    if (!grant->is_reserved) {
        upstream_begin(upstream, CONNECT_TIMEOUT_MS + password_patience_ms(&grant->rule->password));
        upstream->host = password_open_host(grant->rule, &upstream->outcome->error);
        if (!upstream_end_own(upstream, upstream->host != NULL)) {
            log_line(LOG_LEVEL_WARNING,
                     "cannot connect to the database behind %s; 'levee doctor' tells why",
                     grant->alias);
            return false;
        }
        link_set_backend(upstream->link, host_info(upstream->host)->backend_id);
        link_report_lacks(upstream->link, host_info(upstream->host)->lacks);
    }
    upstream->catalog = catalog_new(upstream->host);
    upstream->twins = twins_new(upstream->host, fetch_mask_key, upstream);
    return true;
}

void upstream_close(struct upstream *upstream)
{
    twins_free(upstream->twins);
    catalog_free(upstream->catalog);
    host_close(upstream->host);
}

struct watchdog *upstream_watchdog(const struct upstream *upstream)
{
    return upstream->watchdog;
}

struct host *upstream_host(const struct upstream *upstream)
{
    return upstream->host;
}

const struct host_info *upstream_info(const struct upstream *upstream)
{
    static const struct host_info no_host = {
        .facts = {.dialect = DIALECT_GENERIC, .default_schema = "public"},
    };

    return upstream->host ? host_info(upstream->host) : &no_host;
}

struct catalog *upstream_catalog(const struct upstream *upstream)
{
    return upstream->catalog;
}

struct twins *upstream_twins(const struct upstream *upstream)
{
    return upstream->twins;
}

void upstream_invalidate(struct upstream *upstream)
{
    host_invalidate(upstream->host);
    catalog_invalidate(upstream->catalog);
    twins_invalidate(upstream->twins);
}

struct counters *upstream_counters(struct upstream *upstream)
{
    return &upstream->counters;
}

void upstream_note_locks(struct upstream *upstream)
{
    upstream->may_hold_locks = true;
}

bool upstream_unlock_all(struct upstream *upstream, struct arena *arena)
{
    const char *sql = hazards_by_dialect[upstream_info(upstream)->facts.dialect].unlock_all;
    struct host_rows rows;

    if (!upstream->may_hold_locks || !sql)
        return true;
    if (!host_query(upstream->host, sql, NULL, arena, &rows, &upstream->outcome->error))
        return false;
    upstream->may_hold_locks = false;
    return true;
}

void upstream_begin(struct upstream *upstream, int64_t timeout_ms)
{
    upstream->timeout_ms = timeout_ms;
    upstream->deadline_ms = clock_ms() + timeout_ms;
    upstream->sending_before_ms = client_sending_ms(upstream->client);
    link_set_deadline(upstream->link, upstream->deadline_ms + LAST_RESORT_MS);
    watchdog_arm(upstream->watchdog, upstream->host, upstream->catalog, upstream->deadline_ms);
}

static bool conclude(struct upstream *upstream, enum interrupt why, bool ok, bool discardable)
{
    struct outcome *outcome = upstream->outcome;

    link_set_deadline(upstream->link, 0);
    if (!ok)
        twins_scrub(upstream->twins, outcome->error.fault.message);
    if (ok && !(why && discardable))
        return true;
    if (!ok && outcome->error.lost)
        outcome->ends_session = true;
    /* The engine's own timer may be first. */
    if (!why && !strcmp(outcome->error.fault.sqlstate, "57014") &&
        clock_ms() >= upstream->deadline_ms)
        why = INTERRUPT_TIMEOUT;
    if (why)
        return upstream_interrupted(upstream, why, outcome);
    if (!outcome->error.outdated)
        link_count(upstream->link, METRIC_HOST_ERRORS, 1);
    return false;
}

bool upstream_end(struct upstream *upstream, bool ok, bool discardable)
{
    return conclude(upstream, watchdog_disarm(upstream->watchdog), ok, discardable);
}

bool upstream_end_optional(struct upstream *upstream, bool ok)
{
    enum interrupt why = watchdog_disarm(upstream->watchdog);

    return conclude(upstream, why, ok, why != INTERRUPT_TIMEOUT);
}

bool upstream_end_own(struct upstream *upstream, bool ok)
{
    if (upstream_end(upstream, ok, false))
        return true;
    record_failure(upstream->recorder, upstream->outcome, NULL);
    return false;
}
