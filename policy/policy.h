/* The operator's policy: loading it, and finding an alias's rule. */
#pragma once

#include "base/arena.h"
#include "policy/terms.h"

#include <stdint.h>

struct string_list {
    const char **items;
    size_t count;
};

enum access_level {
    ACCESS_BY_VERBS, /* the rule has verb lists and no `access` key */
    ACCESS_NONE,
    ACCESS_QUERIES,
    ACCESS_SUPER,
};

struct policy_password {
    enum {
        PASSWORD_IN_DSN,
        PASSWORD_FILE,
        PASSWORD_ENV,
        PASSWORD_KEYCHAIN,
        PASSWORD_COMMAND
    } source;
    struct string_list words; /* the path, variable or keychain name; or the command's argv */
};

/* What a column holds for the agent. */
enum mask {
    MASK_NONE,
    MASK_DENY,
    MASK_NULL,
    MASK_REDACT,
    MASK_LAST4,
    MASK_EMAIL,
    MASK_HASH,
    MASK_YEAR,
    MASK_COUNT
};

struct column_rule {
    const char *key;            /* as the policy has it */
    const char *table, *column; /* patterns */
    const char *column_name;    /* `column` without its quotes */
    enum mask mask;
};

struct row_rule {
    const char *table; /* a pattern */
    const char *filter;
};

/* What one identity may get in a window. 0 stands for no limit, and a window of 0 for no budget. */
struct policy_budget {
    uint64_t rows, bytes;
    int64_t window_ms;
};

/* With every default filled in. */
struct policy_rule {
    const char *alias;
    const char *host_dsn;
    bool implied;     /* made for an alias without a rule under `allow`; its DSN may not exist */
    bool is_operator; /* the console's rule, for which the host's catalogs are ordinary tables */
    struct policy_password password;
    bool has_dialect;
    enum dialect dialect;

    enum access_level access;
    unsigned verbs;       /* what is permitted, after level, permissions, both lists and readOnly */
    unsigned level_verbs; /* what the level and permissions alone would permit */
    unsigned denied_verbs;
    bool read_only;
    bool explain;
    bool multiple_statements;
    struct string_list tables_allow, tables_deny, functions_allow;
    struct column_rule *column_rules;
    struct row_rule *row_rules;
    size_t column_rule_count, row_rule_count;
    struct string_list trusted_views;
    struct policy_password mask_key; /* PASSWORD_IN_DSN for the gateway's own random key */

    uint64_t max_rows, max_result_bytes;
    uint64_t max_scan_rows;      /* 0 when the cost guard is off */
    uint64_t max_rows_per_write; /* 0 for any number */
    struct policy_budget budget;
    bool error_on_row_limit;
    bool verbatim_errors;
    bool pools_by_session; /* a pooler before the host keeps each connection on one backend */
    unsigned max_connections;
    int64_t query_timeout_ms, approval_timeout_ms, idle_transaction_ms;
};

struct policy {
    bool default_allow;
    struct string_list dangerous_patterns;
    struct policy_rule *rules; /* the well-formed ones, `access: none` too */
    size_t rule_count;
    /* The aliases and DSNs that any rule names, malformed or not: no implied rule reaches them. */
    struct string_list claimed_names;
};

enum policy_note_kind {
    POLICY_RISK,      /* valid, but worth a second look; only `levee check` shows these */
    POLICY_WARNING,   /* a value fell back to its default, or a key does nothing */
    POLICY_MALFORMED, /* a rule is skipped, or denies all */
    POLICY_REJECTED,  /* the whole update */
};

/* Never holds a connection string, so it may be logged. */
struct policy_note {
    enum policy_note_kind kind;
    unsigned line, column; /* from 1; 0 for none */
    const char *message;
};

struct policy_notes {
    struct policy_note *items;
    size_t count;
};

/* NULL when the update is rejected. The policy and the notes live in `arena`. */
const struct policy *policy_load(const char *text, size_t length, struct arena *arena,
                                 struct policy_notes *notes);

bool policy_valid_alias(const char *alias);
/* The rule that binds an agent on `alias`, or NULL for no_rule. An implied one lives in `arena`. */
const struct policy_rule *policy_find_rule(const struct policy *policy, const char *alias,
                                           struct arena *arena);
/* The rule for the operator's console, in `arena`: bound by readOnly alone, and with no approvals,
 * cost guard or masking. NULL if the alias has no host. */
const struct policy_rule *policy_operator_rule(const struct policy *policy, const char *alias,
                                               struct arena *arena);

/* The rule's dialect, or else the one that its driver's name or its URL suggests. */
enum dialect policy_likely_dialect(const struct policy_rule *rule);

/* Whether `rule` lets an agent see this one table. Callers ask for its owners too. */
bool policy_table_allowed(const struct policy_rule *rule, const char *schema, const char *name);
bool policy_has_table_rules(const struct policy_rule *rule);
/* "SELECT, INSERT", or "nothing". */
const char *policy_verb_list(unsigned verbs, struct arena *arena);
