/*
 * What a session holds, shared by the files of this folder. A function here that returns false has
 * left the reason in session.fault; the main loop sends it, and fails the transaction.
 */
#pragma once

#include "policy/memo.h"
#include "proxy/gateway/security.h"
#include "proxy/gateway/session/approval.h"
#include "proxy/gateway/session/client.h"
#include "proxy/gateway/session/portals.h"
#include "proxy/gateway/session/session.h"
#include "proxy/gateway/session/transaction.h"
#include "proxy/gateway/session/variables.h"
#include "proxy/gateway/session/watchdog.h"
#include "translator/catalog/catalog.h"

/* What the policy in force grants this session. Renewed by grant_refresh. */
struct grant {
    struct arena arena;
    uint64_t generation;
    const struct policy *policy; /* NULL while there is none */
    const struct policy_rule *rule;
    /* The rule's, kept for while there is no policy. */
    int64_t query_timeout_ms, idle_transaction_ms;
    struct catalog_viewer viewer;
};

struct session {
    struct session_setup setup;
    struct client client;
    struct watchdog *watchdog;
    struct arena arena;    /* reset after each message */
    struct arena lifetime; /* freed at the end */

    int64_t startup_deadline_ms; /* 0 once the client has said who it is */
    const char *database;        /* as the client wrote it */
    const char *alias;
    const struct identity *identity; /* NULL where nobody has to authenticate */
    uint64_t console_max_rows;
    struct grant grant;

    struct host *host;        /* NULL on the reserved database */
    const char *host_address; /* what the rule said when it was opened */
    const struct host_info *info;
    struct catalog *catalog;

    struct variables variables;
    struct transaction transaction;
    struct portals portals;
    struct memo memo; /* of simple queries */
    struct approved_batch approved;
    struct buf rows;
    bool is_recorded;  /* it has a connect record, so it needs a disconnect record */
    bool said_goodbye; /* by Terminate */
    bool skipping;     /* to the next Sync, after an error in the extended protocol */

    /* The request in progress. */
    uint64_t seq; /* of its audit record */
    int64_t started_us, timeout_ms, deadline_ms;
    struct fault fault;
    struct host_error host_error;
    bool host_failed;         /* host_error is yet to be recorded, and masked into `fault` */
    const char *late_refusal; /* the reason code, when the gate refuses after its record */
    bool ending;              /* the fault is FATAL */
};

/* Sets a fault that ends the session, and returns false. */
#define session_fatal(session, ...)                                                                \
    ((session)->ending = true, fault_set(&(session)->fault, __VA_ARGS__))
