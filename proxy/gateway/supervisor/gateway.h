/*
 * The supervisor's state, and what its parts ask of each other. Everything runs on one libev loop,
 * and every timeout is checked on one tick.
 */
#pragma once

#include "base/bounds.h"
#include "proxy/common/policy_watch.h"
#include "proxy/gateway/link/link_protocol.h"
#include "proxy/gateway/supervisor/channel.h"
#include "proxy/gateway/supervisor/sockets.h"
#include "proxy/gateway/supervisor/supervisor.h"

#include <sys/queue.h>
#include <sys/socket.h>

enum { TICK_MS = POLICY_WATCH_INTERVAL_MS, SHA256_HEX_SIZE = 65, SESSION_ID_SIZE = 32 };

struct gateway;

/* A validated policy. Sessions keep theirs, to find their host again should they die. */
struct snapshot {
    unsigned references;
    struct arena arena;
    const struct policy *policy;
    struct wire_value text;
    char sha256[SHA256_HEX_SIZE];
};

struct policies {
    struct snapshot *current; /* NULL before the first, and after a drop */
    uint64_t generation;      /* 0 before the first */
    int64_t loaded_ms;
    int64_t drop_at_ms; /* 0 unless the source is lost */
    bool unrecorded;    /* the trail did not take the record of `current` */
    uint64_t loads, rejections;
    struct fault rejection; /* of the last update; its message is empty if that was taken */
    char rejected_sha256[SHA256_HEX_SIZE];
    struct policy_watch watch;
    struct operator_client *pusher;
};

/* An accepted connection. */
struct arrival {
    int fd;
    bool is_operator, is_local;
    char client[PEER_NAME_SIZE];
};

struct lobby {
    struct endpoints endpoints;       /* the console's is the first */
    struct door *doors;               /* one for each endpoint */
    TAILQ_HEAD(guests, guest) guests; /* oldest first */
    ev_io guest_poller;               /* an epoll descriptor that watches them */
    size_t guest_count, ready_count, max_guests;
    int spare_fd; /* given up when no other is left, so that a client can be told */
    int64_t warned_ms;
};

enum session_wait { WAITS_FOR_NOTHING, WAITS_FOR_POLICY, WAITS_FOR_SLOT };

/* The supervisor's view of a session. */
struct supervised {
    TAILQ_ENTRY(supervised) in_gateway;
    struct gateway *gateway;
    pid_t pid;
    char id[SESSION_ID_SIZE];
    struct arrival arrival;
    int64_t started_ms;
    struct link_page *page;
    struct channel channel;
    const char *killed_because; /* NULL unless the supervisor has killed it */

    enum session_wait wait;
    int64_t waiting_since_ms;
    char alias[MAX_ALIAS_BYTES + 1]; /* empty until it asks for one */
    unsigned max_connections;
    bool holds_slot;
    struct snapshot *snapshot; /* the last that it was given before it asked for its alias */
};

enum helper_kind { HELPER_SYNC, HELPER_COPY, HELPER_PAGE, HELPER_METRICS, HELPER_COUNT };

struct helper {
    struct gateway *gateway;
    bool wanted;
    pid_t pid; /* 0 while it does not run */
    int64_t started_ms;
    struct channel channel;
    struct endpoints endpoints;
};

/* A connection to the control socket. */
struct operator_client {
    TAILQ_ENTRY(operator_client) in_gateway;
    struct gateway *gateway;
    struct channel channel;
    struct ucred peer;
    uint64_t seen_revision;
    int64_t overview_at_ms; /* 0 unless it waits for an overview */
};

struct approvals {
    TAILQ_HEAD(, approval) open; /* oldest first */
    size_t pending_count, bytes;
    struct decision *recent; /* a ring, in unshared memory */
    uint64_t decision_count;
    uint64_t outcomes[APPROVAL_WITHDRAWN + 1];
};

struct gateway {
    const struct supervisor_options *options;
    struct ev_loop *loop;
    struct arena arena;
    struct audit *audit;
    struct security *security;
    int64_t started_ms;
    int64_t stop_by_ms; /* 0 until it is told to stop */
    uint64_t revision;  /* changes with the cards, the decisions and the policy */

    struct policies policies;
    struct lobby lobby;
    struct approvals approvals;
    struct helper helpers[HELPER_COUNT];

    TAILQ_HEAD(, supervised) sessions; /* oldest first */
    char run_id[9];                    /* starts each session's id */
    uint64_t sessions_started, sessions_lost;
    uint64_t metrics[METRIC_COUNT]; /* without those of running sessions */
    struct string_list unguarded_aliases;
    TAILQ_HEAD(, orphan) orphans;

    struct endpoints control_endpoints;
    ev_io control_listener;
    TAILQ_HEAD(, operator_client) operators;
};

/* policies.c: the policy's life cycle. */
MUST_CHECK bool policies_start(struct gateway *gateway, struct fault *fault);
/* Reads the file now. */
void policies_reload(struct gateway *gateway);
/* Puts the notes on the policy in `report`, a line each. */
MUST_CHECK bool policies_push(struct gateway *gateway, struct operator_client *pusher,
                              struct wire_value text, struct buf *report);
void policies_forget_operator(struct gateway *gateway, const struct operator_client *client);
void policies_tick(struct gateway *gateway, int64_t now_ms);
/* Makes `*holder` refer to `snapshot`, and releases what it held. Either may be NULL. */
void policies_hold(struct snapshot **holder, struct snapshot *snapshot);

/* lobby.c: connections that have no process yet. */
MUST_CHECK bool lobby_open(struct gateway *gateway, struct fault *fault);
/* accept(), with the spare descriptor if need be. */
int lobby_accept(struct gateway *gateway, int listener);
/* Starts sessions for as many ready connections as there is room for. */
void lobby_admit(struct gateway *gateway);
void lobby_tick(struct gateway *gateway, int64_t now_ms);
void lobby_close(struct gateway *gateway);

/* sessions.c: session processes, from fork to exit. */
/* 0, or an errno. The caller still closes the connection. */
MUST_CHECK int sessions_start(struct gateway *gateway, const struct arrival *arrival);
/* Sessions that have yet to say what they want. */
size_t sessions_count_strangers(const struct gateway *gateway);
/* Ends up to `count` of the oldest strangers that started before `before_ms`. */
void sessions_evict_strangers(struct gateway *gateway, size_t count, int64_t before_ms);
/* Does nothing unless `key` is that session's. */
void sessions_cancel(struct gateway *gateway, uint32_t pid, uint32_t key);
void sessions_signal_all(struct gateway *gateway, int signal_number);
/* False if `pid` was no session. */
bool sessions_reap(struct gateway *gateway, pid_t pid, int status);
void sessions_tick(struct gateway *gateway, int64_t now_ms);

/* requests.c: what sessions ask over their links. */
bool requests_handle(void *owner, struct wire_message *message);
/* Answers the sessions whose wait for a policy or a slot is over. */
void requests_resume(struct gateway *gateway);

/* orphans.c: host connections whose session died. */
void orphans_add(const struct supervised *session);
bool orphans_reap(struct gateway *gateway, pid_t pid, int status);
void orphans_tick(struct gateway *gateway, int64_t now_ms);

/* approvals.c: the cards. */
MUST_CHECK bool approvals_ask(struct supervised *session, struct wire_reader card);
/* `client` gets its result once the decision is on disk. */
void approvals_answer(struct operator_client *client, const char *id, bool approve,
                      const char *decided_by);
/* The sync for card `id` has ended; NULL stands for every card that waits for one. */
void approvals_synced(struct gateway *gateway, const char *id, bool on_disk);
/* Withdraws the session's card, if it has one. Only for a session that no longer waits for it. */
void approvals_withdraw(const struct supervised *session, const char *why);
void approvals_forget_operator(struct gateway *gateway, const struct operator_client *client);
void approvals_send_overview(struct operator_client *client);
void approvals_tick(struct gateway *gateway, int64_t now_ms);
void approvals_free(struct gateway *gateway);
const char *approvals_outcome_name(enum approval_outcome outcome);

/* helpers.c: long-lived children, for work that may block or that faces the network. */
MUST_CHECK bool helpers_start(struct gateway *gateway, struct fault *fault);
/* approvals_synced follows. False if it cannot be asked for. */
MUST_CHECK bool helpers_sync(struct gateway *gateway, const char *approval_id);
bool helpers_reap(struct gateway *gateway, pid_t pid, int status);
void helpers_tick(struct gateway *gateway, int64_t now_ms);
/* Waits for them, briefly. */
void helpers_stop(struct gateway *gateway);

/* operators.c: the control socket. */
MUST_CHECK bool operators_open(struct gateway *gateway, struct fault *fault);
void operators_reply(struct operator_client *client, bool succeeded, const char *text);
void operators_tick(struct gateway *gateway, int64_t now_ms);
void operators_close(struct gateway *gateway);

/* reports.c: status and metrics. */
/* NULL if the gateway can serve, else why not. */
const char *reports_not_ready(const struct gateway *gateway);
void reports_status(const struct gateway *gateway, struct buf *out);
void reports_metrics(const struct gateway *gateway, struct buf *out);
