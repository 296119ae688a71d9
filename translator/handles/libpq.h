/*
 * Gets a connection of libpq's, for a URI or from inside psqlODBC, on whose socket Levee can speak
 * by itself. It has all the protection that was asked for.
 */
#pragma once

#include "policy/policy.h"
#include "translator/odbc/ini.h"
#include "translator/result.h"

#include <libpq-fe.h>

struct libpq_login {
    PGconn *connection; /* NULL if none was made */
    bool behind_pooler;
    bool shares_backend; /* with the pooler's other clients, for all that the rule says */
};

#define POOL_MODE_ADVICE                                                                           \
    "If the pooler is in session mode, the operator can say so with \"poolMode\": \"session\""

/* Connects to the rule's URI. `password` is NULL to use the URI's own. */
struct libpq_login libpq_connect(const struct policy_rule *rule, const char *password,
                                 struct host_error *error);

/* Between these two calls, notes the connection that a driver makes for `source`. `error` is filled
 * in if Levee refused it. The driver owns it unless it shares its backend: the driver would leave
 * settings there, so it is told that the login failed, and the connection is the caller's. */
void libpq_capture_begin(const struct policy_rule *rule, const struct odbc_source *source);
struct libpq_login libpq_capture_end(struct host_error *error);

/* Asks the server to stop what the connection runs, over TLS if the connection has it. Any thread
 * may call it. */
void libpq_cancel(PGconn *connection);
/* Whether libpq_cancel can do so with this version of libpq. */
bool libpq_can_cancel(PGconn *connection);
