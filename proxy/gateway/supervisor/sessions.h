/* Session processes, from fork to exit. */
#pragma once

#include "proxy/gateway/link/link.h"
#include "proxy/gateway/supervisor/sockets.h"

/* An accepted connection. */
struct arrival {
    int fd;
    bool is_operator, is_local;
    char client[PEER_NAME_SIZE];
};

/* A running session, as operators are told of it. */
struct session_summary {
    const char *alias; /* empty until it asks for one */
    bool is_operator, holds_slot, awaits_approval;
    const char *id, *client;
    int64_t started_ms;
    const struct activity *activity;
};

struct session_totals {
    uint64_t running, open, lost; /* `open` are those that hold a slot of their alias */
    uint64_t metrics[METRIC_COUNT];
};

void sessions_prepare(void);
/* 0, or an errno. The caller still closes the connection. */
MUST_CHECK int sessions_start(const struct arrival *arrival);
/* Sessions that have yet to say what they want. */
size_t sessions_count_strangers(void);
/* Ends up to `count` of the oldest strangers that started before `before_ms`. */
void sessions_evict_strangers(size_t count, int64_t before_ms);
/* Does nothing unless `key` is that session's. */
void sessions_cancel(uint32_t pid, uint32_t key);
/* Ends the session `id` at the operator's word, and describes it. False if there is none. */
MUST_CHECK bool sessions_dismiss(const char *id, struct session_summary *summary);
/* Tells each session whether its alias is paused. */
void sessions_bind_pauses(void);
/* Ends the sessions of each identity from which the clients file has taken something. */
void sessions_bind_clients(void);
void sessions_signal_all(int signal_number);
/* False if `pid` was no session. */
bool sessions_reap(pid_t pid, int status);
void sessions_tick(int64_t now_ms);
/* Has each session take up the current policy before its next statement. */
void sessions_bind_policy(void);
/* Answers the sessions whose wait for a policy or a slot is over. */
void sessions_resume(void);
void sessions_visit(void (*visit)(const struct session_summary *session, void *context),
                    void *context);
struct session_totals sessions_totals(void);
