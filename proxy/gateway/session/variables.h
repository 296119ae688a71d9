/* A session's values of the settings in policy/settings.h. */
#pragma once

#include "policy/settings.h"
#include "proxy/gateway/session/upstream.h"

enum {
    VARIABLE_SIZE = 64, /* of a name: PostgreSQL cuts application_name here too */
    VALUE_SIZE = 256,   /* only a search path comes near it */
};

struct variable {
    bool is_set;
    char text[VALUE_SIZE];
};

/* Plain values, so that a transaction or savepoint keeps them by assignment. */
struct variable_values {
    struct variable session[SETTINGS_KEPT], local[SETTINGS_KEPT];
};

/* `arena` is the message's, and holds the values that are shown. */
struct variables *variables_new(const struct grant *grant, struct upstream *upstream,
                                struct client *client, struct outcome *outcome, struct arena *arena,
                                struct arena *lifetime);

/* These may use the host, so they belong inside a host call . */
MUST_CHECK bool variables_get(struct variables *variables, enum setting setting,
                              const char **value);
/* `value` is NULL for the default. */
MUST_CHECK bool variables_set(struct variables *variables, enum setting setting, const char *value,
                              bool local);
/* What variables_get would give after that variables_set. Nothing changes. */
MUST_CHECK bool variables_preview(struct variables *variables, enum setting setting,
                                  const char *value, const char **shown);
MUST_CHECK bool variables_reset_all(struct variables *variables);
/* After a commit or rollback: makes the host's settings the session's again. */
MUST_CHECK bool variables_restore_host(struct variables *variables);

/* Drops what SET LOCAL has set, and restores the host. */
MUST_CHECK bool variables_end_transaction(struct variables *variables);

void variables_begin_transaction(struct variables *variables);
const struct variable_values *variables_values(const struct variables *variables);
void variables_go_back(struct variables *variables, const struct variable_values *values);
/* Makes the present values those that RESET goes back to. */
void variables_end_startup(struct variables *variables);

/* The value that the client has set, or NULL. */
const char *variables_chosen(const struct variables *variables, enum setting setting);
/* The rule's limit for a timeout setting, or the client's if that is lower. */
int64_t variables_timeout_ms(const struct variables *variables, enum setting setting);
/* The default that the client has set, and the one in force. */
enum isolation variables_stated_isolation(const struct variables *variables);
enum isolation variables_isolation(const struct variables *variables);

/* Both send a notice, unless client_min_messages holds it back. */
void variables_notify(const struct variables *variables, const struct fault *notice);
void variables_warn(const struct variables *variables, const char *sqlstate, const char *message);
/* Sends a ParameterStatus for each reported setting that has changed. */
void variables_report(struct variables *variables);
