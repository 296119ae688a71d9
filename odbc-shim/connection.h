/* An environment and its connections. A connection does not look into its statements. */
#pragma once

#include "odbc-shim/dialects.h"
#include "odbc-shim/handle.h"

#include <libpq-fe.h>

struct environment {
    struct handle handle;
    pthread_mutex_t lock;
    SQLINTEGER version;
    size_t connection_count;
};

struct connection {
    struct handle handle;
    pthread_mutex_t lock;
    struct environment *environment;
    struct statement *statements;

    PGconn *proxy; /* NULL while disconnected */
    struct buf alias, source;
    enum odbc_dialect dialect;
    bool wide;               /* connected by a wide call, so text columns have the wide types */
    struct handle *listener; /* takes the proxy's notices */

    bool manual_commit, read_only;
    SQLUINTEGER isolation; /* 0 for the host's default */
    SQLUINTEGER login_timeout;
    SQLULEN timeout_ms;   /* what the session was last set to; 0 for the policy's */
    bool timeout_touched; /* it was ever set */
    bool timeout_unknown; /* a rollback may have undone that */

    pthread_mutex_t cancel_lock; /* covers the three below */
    PGcancel *canceller;
    struct statement *running;
    bool cancelled;
};

void odbc_free_statements(struct connection *connection);
