/*
 * A session's line to its supervisor. What a statement needs is in shared memory; only rare things
 * travel over a socket.
 */
#pragma once

#include "base/buf.h"
#include "policy/policy.h"
#include "proxy/common/card.h"
#include "proxy/common/impact.h"
#include "proxy/gateway/link/activity.h"
#include "translator/protection.h"

#include <signal.h>

/* What a session is sent. All three are blocked when session_main starts. */
enum {
    SIGNAL_SHUTDOWN = SIGTERM,
    SIGNAL_CANCEL = SIGUSR1,
    SIGNAL_NEW_POLICY = SIGUSR2,
};

struct link;

/* Changes with every new or dropped policy. One read of shared memory. */
uint64_t link_policy_generation(const struct link *link);
/* The policy in force and its generation, valid until the next call. Before the first policy it
 * waits up to --policy-wait. NULL if there is none. */
const struct policy *link_policy(struct link *link, uint64_t *generation);
/* The newest policy, loaded into `arena`, which leaves link_policy's valid. For the watchdog's
 * thread, while the first is in a host call. */
const struct policy *link_peek_policy(struct link *link, uint64_t *generation, struct arena *arena);

/* Counts this session under `alias`, unless `max_connections` others are. */
MUST_CHECK bool link_claim_alias(struct link *link, const char *alias, unsigned max_connections);
/* Start-up is over. Until then the supervisor counts the session as a stranger. */
void link_established(struct link *link);
/* Whether a stranger is to make way for others. */
bool link_evicted(const struct link *link);
/* The session has written its own disconnect record and left nothing running on the host. */
void link_finished(struct link *link);

/* Whether the operator has ended this session, or paused its alias. Reads of shared memory. */
bool link_killed(const struct link *link);
bool link_paused(const struct link *link);
/* Whether it was ended because the clients file took something from its identity. */
bool link_withdrawn(const struct link *link);
/* Where the session shows the operator what it is doing. */
struct activity *link_activity(struct link *link);

/* The supervisor kills the session at this clock_ms(); 0 for never. */
void link_set_deadline(struct link *link, int64_t at_ms);
/* What to pass to host_end_backend should the session die. */
void link_set_backend(struct link *link, uint64_t backend_id);

/* The secret of BackendKeyData, which goes with the process id. */
uint32_t link_cancel_key(const struct link *link);
/* Sends SIGNAL_CANCEL to session `pid` if `key` is its secret. */
void link_cancel(struct link *link, uint32_t pid, uint32_t key);

enum metric {
    METRIC_CONNECTIONS_ACCEPTED,
    METRIC_CONNECTIONS_REFUSED,
    METRIC_STATEMENTS_ALLOWED,
    METRIC_STATEMENTS_REFUSED,
    METRIC_STATEMENT_MICROSECONDS,
    METRIC_ROWS,
    METRIC_TRUNCATIONS,
    METRIC_TIMEOUTS,
    METRIC_HOST_ERRORS,
    METRIC_COUNT,
};
void link_count(struct link *link, enum metric metric, uint64_t amount);

/* Passes on host_info.lacks, for the alias that this session has claimed. */
void link_report_lacks(struct link *link, const char *const lacks[PROTECTION_COUNT]);

/* The supervisor times each card out, and puts its `approval` records on disk before it answers.
 * `*is_shown` says whether a person is asked. Under a standing approval nobody is. */
enum approval_outcome link_ask_approval(struct link *link, const struct approval_card *card,
                                        char id[APPROVAL_ID_SIZE], bool *is_shown);
/* At most once for each card. */
void link_send_impact(struct link *link, const struct impact *impact);
/* Readable once a pending card may have its answer. */
int link_approval_fd(const struct link *link);
/* Does not block. link_policy may be called while a card is pending. */
enum approval_outcome link_approval_answer(struct link *link);
/* Takes the card back; an answer that crosses it is discarded. */
void link_withdraw_approval(struct link *link, const char *id, const char *cause);

struct link_answer {
    enum answer_kind kind;
    bool saw_impact; /* it was on the card when the person answered */
    char reason[MAX_REASON_BYTES + 1];
};
/* Of the last card, once it is approved or rejected. */
const struct link_answer *link_answer(const struct link *link);
/* Tells the history what became of the write of card `id`. */
void link_report_write(struct link *link, const char *id, const struct write_report *report);
