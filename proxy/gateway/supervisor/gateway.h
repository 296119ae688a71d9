/*
 * What supervisor.c sets up for all its parts. A process has one supervisor, so each part keeps its
 * own state in its own file. They run on one libev loop, and check every timeout on one tick.
 *
 * A part calls only those after it: operators, orders, reports, clients, lobby, sessions,
 * spares, orphans, approvals, helpers, pauses, policies. What goes the other way is a callback that
 * supervisor.c hands over.
 */
#pragma once

#include "base/bounds.h"
#include "proxy/gateway/supervisor/supervisor.h"

#include <ev.h>
#include <sys/queue.h>

extern struct gateway {
    const struct supervisor_options *options;
    struct ev_loop *loop;
    struct arena arena;
    struct audit *audit;
    struct security *security;
    int64_t started_ms;
    int64_t stop_by_ms; /* 0 until it is told to stop */
    uint64_t revision;  /* a part adds one when the cards, the decisions or the policy change */
} gateway;

/* Changes whenever the clients file does. */
uint64_t gateway_clients_generation(void);
