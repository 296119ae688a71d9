/* A session's values of the settings in policy/settings.h. */
#pragma once

#include "policy/settings.h"

struct session;

/* PostgreSQL cuts application_name here too, and no other value is as long. */
enum { VARIABLE_SIZE = 64 };

struct variable {
    bool is_set;
    char text[VARIABLE_SIZE];
};

/* Plain values, so that a transaction or savepoint keeps them by assignment. */
struct variable_values {
    struct variable session[SETTINGS_KEPT], local[SETTINGS_KEPT];
};

struct variables {
    struct variable_values now;
    struct variable at_startup[SETTINGS_KEPT];  /* what RESET goes back to */
    struct variable host_preset[SETTINGS_KEPT]; /* the host's value before our first change */
    struct variable reported[SETTING_COUNT];
    unsigned sent_to_host; /* a bit for each setting changed there in this transaction */
    bool changed;          /* since the last report */
};

/* These may use the host, so they belong inside a host call and fail into session.host_error. */
MUST_CHECK bool variables_get(struct session *session, enum setting setting, const char **value);
/* `value` is NULL for the default. */
MUST_CHECK bool variables_set(struct session *session, enum setting setting, const char *value,
                              bool local);
MUST_CHECK bool variables_reset_all(struct session *session);
/* After a commit or rollback: makes the host's settings the session's again. */
MUST_CHECK bool variables_restore_host(struct session *session);

/* The value that the client has set, or NULL. */
const char *variables_chosen(const struct session *session, enum setting setting);
/* The rule's limit for a timeout setting, or the client's if that is lower. */
int64_t variables_timeout_ms(const struct session *session, enum setting setting);
/* Sends a ParameterStatus for each reported setting that has changed. */
void variables_report(struct session *session);
