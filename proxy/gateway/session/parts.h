/*
 * The parts of a session, for the files that lead a message through several of them. A part keeps
 * its fields to itself and never sees this table: it is given the parts that it needs, which stand
 * above it here. A function of this folder that returns false has left the cause in the outcome.
 */
#pragma once

#include "proxy/gateway/session/outcome.h"
#include "proxy/gateway/session/session.h"

struct session {
    const struct session_setup *setup;
    struct arena *lifetime; /* freed at the end */
    struct arena *arena;    /* reset after each message, as `rows` is */
    struct buf *rows;
    struct memo *memo; /* of simple queries */
    struct outcome *outcome;
    struct client *client;
    struct grantor *grantor;
    const struct grant *grant;
    struct budget *budget;
    struct recorder *recorder;
    struct upstream *upstream;
    struct watchdog *watchdog;
    struct variables *variables;
    struct portals *portals;
    struct ledger *ledger;
    struct transaction *transaction;
    struct approved_batch *approved;
    struct flight *flight;
};
