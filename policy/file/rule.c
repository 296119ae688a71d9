/* Reads one rule: a table of its keys, each with the function that checks and stores its value. */
#include "policy/file/rule.h"

#include "policy/file/budget.h"
#include "policy/file/hiding.h"
#include "policy/file/slips.h"
#include "policy/name_counts.h"

#include <math.h>
#include <string.h>
#include <strings.h>

enum {
    MAX_ROWS_WITH_ACCESS = 1000,
    MAX_CONNECTIONS = 1000000,
};

const struct policy_rule rule_defaults = {
    .access = ACCESS_QUERIES,
    .verbs = VERB_SELECT,
    .level_verbs = VERB_SELECT,
    .max_rows = 100,
    .max_result_bytes = 64 << 20,
    .max_scan_rows = 2000000,
    .max_connections = 20,
    .query_timeout_ms = 45000,
    .approval_timeout_ms = 300000,
    .idle_transaction_ms = 60000,
};

static const cJSON *member(const struct reading *reading, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(reading->object, key);
}

/* The keys. */

static void key_alias(struct reading *reading, const cJSON *item)
{
    if (!cJSON_IsString(item) || !policy_valid_alias(item->valuestring))
        reading_note(reading, POLICY_MALFORMED, item,
                     "alias takes 1 to 64 letters, digits, _ and -");
    else if (strcasecmp(item->valuestring, RESERVED_ALIAS) == 0)
        reading_note(reading, POLICY_MALFORMED, item, "this alias is reserved: choose another");
}

static void key_host_dsn(struct reading *reading, const cJSON *item)
{
    reading->rule->host_dsn = reading_text(reading, item, item->string);
}

static void key_allowed_verbs(struct reading *reading, const cJSON *item)
{
    reading->allowed_verbs = reading_verbs(reading, item);
}

static void key_denied_verbs(struct reading *reading, const cJSON *item)
{
    reading->rule->denied_verbs = reading_verbs(reading, item);
}

static void key_access(struct reading *reading, const cJSON *item)
{
    static const char *const words[] = {"none", "queries", "super", NULL};
    static const enum access_level levels[] = {ACCESS_NONE, ACCESS_QUERIES, ACCESS_SUPER};

    reading->rule->access = levels[reading_choice(reading, item, item->string, words)];
}

static void key_permissions(struct reading *reading, const cJSON *item)
{
    static const char *const words[] = {"data", "structure", "code", NULL};
    static const unsigned verbs[] = {VERBS_DATA, VERBS_STRUCTURE, VERBS_CODE};

    for (const cJSON *word = reading_list(reading, item, item->string); word; word = word->next)
        reading->permissions |= verbs[reading_choice(reading, word, item->string, words)];
}

static void key_read_only(struct reading *reading, const cJSON *item)
{
    reading->rule->read_only = reading_flag(reading, item);
}

static void key_tables(struct reading *reading, const cJSON *item)
{
    static const char *const keys[] = {"allow", "deny", "columns", "rows", "trustViews", NULL};

    if (!reading_has_only_keys(reading, item, keys,
                               "{\"allow\": [\"sales.*\"], \"deny\": [\"cards\"]}"))
        return;
    for (const cJSON *list = item->child; list; list = list->next) {
        if (strcmp(list->string, "allow") == 0)
            reading->rule->tables_allow = reading_patterns(reading, list, "tables.allow");
        else if (strcmp(list->string, "deny") == 0)
            reading->rule->tables_deny = reading_patterns(reading, list, "tables.deny");
        else if (strcmp(list->string, "trustViews") == 0)
            reading->rule->trusted_views = reading_patterns(reading, list, "tables.trustViews");
        else if (strcmp(list->string, "columns") == 0)
            hiding_read_columns(reading, list);
        else
            hiding_read_rows(reading, list);
    }
}

static void key_functions(struct reading *reading, const cJSON *item)
{
    static const char *const keys[] = {"allow", NULL};

    if (reading_has_only_keys(reading, item, keys, "{\"allow\": [\"report_*\"]}") && item->child)
        reading->rule->functions_allow = reading_patterns(reading, item->child, "functions.allow");
}

static void key_explain(struct reading *reading, const cJSON *item)
{
    reading->rule->explain = reading_flag(reading, item);
}

static void key_multiple_statements(struct reading *reading, const cJSON *item)
{
    reading->rule->multiple_statements = reading_flag(reading, item);
}

static void key_max_rows(struct reading *reading, const cJSON *item)
{
    struct policy_rule *rule = reading->rule;

    rule->max_rows = reading_count(reading, item, QUANTITY_COUNT, rule->max_rows, MAX_COUNT);
    if (rule->max_rows > MAX_ROWS_WITH_ACCESS && member(reading, "access")) {
        rule->max_rows = MAX_ROWS_WITH_ACCESS;
        reading_note(reading, POLICY_WARNING, item,
                     "maxRowsPerQuery is clamped to %d on a rule with an access key; for more, use "
                     "allowedVerbs instead",
                     MAX_ROWS_WITH_ACCESS);
    }
}

static void key_on_row_limit(struct reading *reading, const cJSON *item)
{
    static const char *const words[] = {"truncate", "error", NULL};

    reading->rule->error_on_row_limit = reading_choice(reading, item, item->string, words);
}

static void key_query_timeout(struct reading *reading, const cJSON *item)
{
    reading->rule->query_timeout_ms =
        reading_seconds(reading, item, rule_defaults.query_timeout_ms);
}

static void key_max_result_bytes(struct reading *reading, const cJSON *item)
{
    reading->rule->max_result_bytes =
        reading_count(reading, item, QUANTITY_BYTES, rule_defaults.max_result_bytes, MAX_COUNT);
}

static void key_budget(struct reading *reading, const cJSON *item)
{
    budget_read(reading, item);
}

static void key_max_connections(struct reading *reading, const cJSON *item)
{
    reading->rule->max_connections = (unsigned)reading_count(
        reading, item, QUANTITY_COUNT, rule_defaults.max_connections, MAX_CONNECTIONS);
}

static void key_max_scan_rows(struct reading *reading, const cJSON *item)
{
    reading->rule->max_scan_rows =
        cJSON_IsFalse(item)
            ? 0
            : reading_count(reading, item, QUANTITY_COUNT, rule_defaults.max_scan_rows, MAX_COUNT);
}

/* Its default is no limit, so a mistyped value must not fall back to that. */
static void key_max_rows_per_write(struct reading *reading, const cJSON *item)
{
    double value = reading_number(item, QUANTITY_COUNT);

    if (value >= 1 && value <= MAX_COUNT && value == floor(value))
        reading->rule->max_rows_per_write = (uint64_t)value;
    else if (!cJSON_IsFalse(item))
        reading_note(reading, POLICY_MALFORMED, item,
                     "maxRowsPerWrite takes a whole number from 1, or false for no limit");
}

static void key_approval_timeout(struct reading *reading, const cJSON *item)
{
    reading->rule->approval_timeout_ms =
        reading_seconds(reading, item, rule_defaults.approval_timeout_ms);
}

static void key_idle_transaction(struct reading *reading, const cJSON *item)
{
    reading->rule->idle_transaction_ms =
        reading_seconds(reading, item, rule_defaults.idle_transaction_ms);
}

static void key_host_errors(struct reading *reading, const cJSON *item)
{
    static const char *const words[] = {"masked", "verbatim", NULL};

    reading->rule->verbatim_errors = reading_choice(reading, item, item->string, words);
}

static void key_pool_mode(struct reading *reading, const cJSON *item)
{
    static const char *const words[] = {"transaction", "session", NULL};

    reading->rule->pools_by_session = reading_choice(reading, item, item->string, words);
}

static void read_secret(struct reading *reading, const cJSON *item,
                        struct policy_password *password)
{
    static const char *const keys[] = {"file", "env", "keychain", "command", NULL};
    struct string_list *words = &password->words;
    struct arena *arena = reading->document->arena;
    const cJSON *source = item->child;

    if (!reading_has_only_keys(reading, item, keys, "{\"env\": \"DB_PASSWORD\"}"))
        return;
    if (!source || source->next) {
        reading_note(reading, POLICY_MALFORMED, item,
                     "%s takes one of file, env, keychain, command", item->string);
        return;
    }
    password->source = PASSWORD_FILE;
    while (strcmp(keys[password->source - PASSWORD_FILE], source->string) != 0)
        password->source++;
    if (password->source != PASSWORD_COMMAND) {
        *ARENA_PUSH(arena, words->items, words->count) =
            reading_text(reading, source, source->string);
        return;
    }
    for (const cJSON *word = source->child; cJSON_IsString(word); word = word->next)
        *ARENA_PUSH(arena, words->items, words->count) = arena_strdup(arena, word->valuestring);
    if (!cJSON_IsArray(source) || !words->count || (int)words->count != cJSON_GetArraySize(source))
        reading_note(reading, POLICY_MALFORMED, source,
                     "%s.command takes a program and its arguments, as in [\"pass\", \"db\"]",
                     item->string);
}

static void key_password(struct reading *reading, const cJSON *item)
{
    read_secret(reading, item, &reading->rule->password);
}

static void key_mask_key(struct reading *reading, const cJSON *item)
{
    read_secret(reading, item, &reading->rule->mask_key);
}

static void key_dialect(struct reading *reading, const cJSON *item)
{
    const char *words[DIALECT_COUNT + 1] = {0};

    for (int i = 0; i < DIALECT_COUNT; i++)
        words[i] = dialect_name((enum dialect)i);
    reading->rule->dialect = (enum dialect)reading_choice(reading, item, item->string, words);
    reading->rule->has_dialect = true;
}

static const struct {
    const char *name;
    void (*read)(struct reading *reading, const cJSON *item);
} rule_keys[] = {
    {"alias", key_alias},
    {"hostDsn", key_host_dsn},
    {"allowedVerbs", key_allowed_verbs},
    {"deniedVerbs", key_denied_verbs},
    {"access", key_access},
    {"permissions", key_permissions},
    {"readOnly", key_read_only},
    {"tables", key_tables},
    {"functions", key_functions},
    {"explain", key_explain},
    {"multipleStatements", key_multiple_statements},
    {"maxRowsPerQuery", key_max_rows},
    {"onRowLimit", key_on_row_limit},
    {"queryTimeoutSeconds", key_query_timeout},
    {"maxResultBytes", key_max_result_bytes},
    {"budget", key_budget},
    {"maxConnections", key_max_connections},
    {"maxScanRows", key_max_scan_rows},
    {"maxRowsPerWrite", key_max_rows_per_write},
    {"approvalTimeoutSeconds", key_approval_timeout},
    {"idleTransactionSeconds", key_idle_transaction},
    {"hostErrors", key_host_errors},
    {"poolMode", key_pool_mode},
    {"password", key_password},
    {"maskKey", key_mask_key},
    {"dialect", key_dialect},
};

static void read_key(struct reading *reading, const cJSON *item)
{
    const char *names[COUNT_OF(rule_keys) + 1] = {0};

    for (size_t i = 0; i < COUNT_OF(rule_keys); i++) {
        names[i] = rule_keys[i].name;
        if (strcmp(item->string, names[i]) == 0) {
            rule_keys[i].read(reading, item);
            return;
        }
    }
    reading_note(reading, POLICY_WARNING, item, "the unknown key \"%.64s\" does nothing%s",
                 item->string, slips_meant_key(reading->document, item->string, names));
}

/* The rule as a whole. */

static void settle_verbs(struct reading *reading)
{
    struct policy_rule *rule = reading->rule;
    const cJSON *allowed = member(reading, "allowedVerbs");
    const cJSON *denied = member(reading, "deniedVerbs");

    if (!member(reading, "access") && (allowed || denied))
        rule->access = ACCESS_BY_VERBS;
    const unsigned ceilings[] = {
        [ACCESS_BY_VERBS] = VERBS_ALL,
        [ACCESS_NONE] = 0,
        [ACCESS_QUERIES] = VERB_SELECT,
        [ACCESS_SUPER] = VERB_SELECT | reading->permissions,
    };
    unsigned ceiling = ceilings[rule->access];

    rule->level_verbs = ceiling;
    rule->verbs = ceiling & reading->allowed_verbs & ~rule->denied_verbs;
    if (rule->read_only)
        rule->verbs &= VERB_SELECT;

    if (rule->access == ACCESS_BY_VERBS && !allowed)
        reading_note(reading, POLICY_WARNING, denied,
                     "deniedVerbs alone allows every other verb; allowedVerbs is safer");
    if (reading->permissions && rule->access != ACCESS_SUPER)
        reading_note(reading, POLICY_WARNING, member(reading, "permissions"),
                     "permissions does nothing without \"access\": \"super\"");
    if (allowed && ceiling && (reading->allowed_verbs & ~ceiling))
        reading_note(reading, POLICY_WARNING, allowed,
                     "allowedVerbs only narrows the access level, which does not include %s",
                     policy_verb_list(reading->allowed_verbs & ~ceiling, reading->document->arena));
}

static void note_risks(struct reading *reading)
{
    const struct policy_rule *rule = reading->rule;
    unsigned writes = rule->verbs & VERBS_WRITING;

    if (writes && rule->access != ACCESS_SUPER)
        reading_note(
            reading, POLICY_RISK, reading->object,
            "writes run without approval (%s); \"access\": \"super\" has a person approve each",
            policy_verb_list(writes, reading->document->arena));
    if (!policy_has_table_rules(rule))
        return;
    if (rule->verbs & VERB_EXEC)
        reading_note(
            reading, POLICY_RISK, member(reading, "tables"),
            "EXEC is allowed beside table rules, and a procedure or block can reach any table");
    if (rule->functions_allow.count)
        reading_note(reading, POLICY_RISK, member(reading, "functions"),
                     "table rules do not see what the functions in functions.allow read");
    if (rule->explain)
        reading_note(reading, POLICY_RISK, member(reading, "explain"),
                     "a plan can name the denied tables behind a view");
    if (rule->verbatim_errors)
        reading_note(reading, POLICY_RISK, member(reading, "hostErrors"),
                     "verbatim host errors can name denied tables");
}

/* NULL unless the rule has exactly one alias, and a valid one. */
static const char *told_alias(const cJSON *object, struct arena *arena)
{
    const char *alias = NULL;

    for (const cJSON *item = object->child; item; item = item->next) {
        if (strcmp(item->string, "alias") != 0)
            continue;
        if (!cJSON_IsString(item) || (alias && strcasecmp(alias, item->valuestring) != 0))
            return NULL;
        alias = item->valuestring;
    }
    return alias && policy_valid_alias(alias) ? arena_strdup(arena, alias) : NULL;
}

bool rule_read(struct document *document, const cJSON *object, const char *consequence,
               struct policy_rule *rule)
{
    static const char *const required[] = {"alias", "hostDsn"};
    struct reading reading = {document, object, rule, "rule", consequence, VERBS_ALL};
    struct name_counts seen = {0};

    *rule = rule_defaults;
    if (!cJSON_IsObject(object)) {
        reading_note(&reading, POLICY_MALFORMED, object,
                     "expected {\"alias\": ..., \"hostDsn\": ...}");
        return false;
    }
    rule->alias = told_alias(object, document->arena);
    if (rule->alias)
        reading.label = arena_printf(document->arena, "rule \"%s\"", rule->alias);
    for (const cJSON *item = object->child; item; item = item->next) {
        if ((*name_counter(&seen, item->string, document->arena))++)
            reading_note(&reading, POLICY_MALFORMED, item, "duplicate key \"%.64s\": keep one",
                         item->string);
        else
            read_key(&reading, item);
    }
    for (size_t i = 0; i < COUNT_OF(required); i++)
        if (!member(&reading, required[i]))
            reading_note(&reading, POLICY_MALFORMED, object, "the required key %s is missing",
                         required[i]);
    if (!reading.malformed)
        hiding_check_rule(&reading, member(&reading, "tables"));
    if (reading.malformed)
        return false;
    slips_check_tables(&reading, member(&reading, "tables"));
    settle_verbs(&reading);
    note_risks(&reading);
    return !reading.malformed;
}
