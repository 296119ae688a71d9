/* The settings that a client may SET, RESET or SHOW. */
#pragma once

#include "base/arena.h"
#include "policy/host_facts.h"
#include "policy/session_command.h"

enum setting {
    /* Those that a session keeps a value for. */
    SETTING_APPLICATION_NAME,
    SETTING_BYTEA_OUTPUT,
    SETTING_CHECK_FUNCTION_BODIES,
    SETTING_CLIENT_ENCODING,
    SETTING_CLIENT_MIN_MESSAGES,
    SETTING_DATE_STYLE,
    SETTING_DEFAULT_ISOLATION,
    SETTING_DEFAULT_READ_ONLY,
    SETTING_DEFAULT_TABLE_METHOD,
    SETTING_DEFAULT_TABLESPACE,
    SETTING_EXTRA_FLOAT_DIGITS,
    SETTING_IDLE_TIMEOUT,
    SETTING_INTERVAL_STYLE,
    SETTING_JIT,
    SETTING_LOCK_TIMEOUT,
    SETTING_ROW_SECURITY,
    SETTING_SEARCH_PATH,
    SETTING_STATEMENT_TIMEOUT,
    SETTING_SYNCHRONIZE_SCANS,
    SETTING_TIME_ZONE,
    SETTING_XML_OPTION,
    SETTINGS_KEPT,

    SETTING_ISOLATION = SETTINGS_KEPT,
    SETTING_READ_ONLY,
    SETTING_STANDARD_STRINGS,
    SETTING_TRANSACTION_TIMEOUT,
    SETTING_IDLE_SESSION_TIMEOUT,
    SETTING_BLOCK_SIZE,
    SETTING_DIALECT,
    SETTING_INTEGER_DATETIMES,
    SETTING_IN_HOT_STANDBY,
    SETTING_IS_SUPERUSER,
    SETTING_LC_COLLATE,
    SETTING_LC_CTYPE,
    SETTING_LEVEE_VERSION,
    SETTING_MAX_IDENTIFIER_LENGTH,
    SETTING_MAX_INDEX_KEYS,
    SETTING_MAX_ROWS,
    SETTING_QUERY_TIMEOUT,
    SETTING_SERVER_ENCODING,
    SETTING_SERVER_VERSION,
    SETTING_SERVER_VERSION_NUM,
    SETTING_SESSION_AUTHORIZATION,
    SETTING_COUNT,
};

enum setting_values {
    VALUES_NONE,    /* it can only be shown */
    VALUES_PRESENT, /* it can only be set to what it is */
    VALUES_TEXT,
    VALUES_BOOLEAN,
    VALUES_DURATION,
    VALUES_ENCODING,
    VALUES_ISOLATION,
    VALUES_MESSAGE_LEVEL,
};

struct setting_entry {
    const char *name;
    enum setting_values values;
    const char *preset; /* where neither the session nor the host has a value */
    bool on_host;       /* a PostgreSQL host keeps the real one */
    bool reported;      /* by ParameterStatus */
    /* On a host without it, a value must start with this to be true of what Levee sends. */
    const char *emulated;
};

extern const struct setting_entry settings[SETTING_COUNT];

/* In any case. SETTING_COUNT for one that is not listed. */
enum setting settings_find(const char *name);

/* Why `command` is refused (as unclassifiable), or NULL if it may run. */
const char *settings_refusal(const struct session_command *command, const struct host_facts *facts,
                             struct arena *arena);

/* The usual spelling of `value`, or NULL if the setting does not take it. */
const char *settings_normalise(enum setting setting, const char *value);
/* "on" or "off", or NULL for what is neither. */
const char *settings_boolean(const char *value);
bool settings_is_off(const char *value);
/* Milliseconds of "250", "1.5s" or "2 min"; -1 for anything else. */
int64_t settings_duration_ms(const char *value);
const char *settings_isolation_name(enum isolation isolation);
/* ISOLATION_UNSTATED for any other text. */
enum isolation settings_isolation(const char *name);
/* "off" where a backslash escapes inside a string, so that clients quote values to match. */
const char *settings_standard_strings(const struct host_facts *facts);
