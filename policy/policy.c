/* Questions to a loaded policy. */
#include "policy/policy.h"

#include "base/bounds.h"
#include "base/connection_string.h"
#include "base/memory.h"
#include "policy/file/rule.h"
#include "policy/pattern.h"

#include <string.h>
#include <strings.h>

bool policy_valid_alias(const char *alias)
{
    size_t length =
        strspn(alias, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-");

    return length > 0 && length <= MAX_ALIAS_BYTES && !alias[length];
}

static const struct policy_rule *implied_rule(const struct policy *policy, const char *alias,
                                              struct arena *arena)
{
    /* unixODBC's [DEFAULT] answers to any name, and [ODBC] holds its own settings. */
    static const char *const reserved[] = {"default", "odbc", RESERVED_ALIAS, NULL};

    if (!policy->default_allow || !policy_valid_alias(alias) || pattern_find(reserved, alias))
        return NULL;
    for (size_t i = 0; i < policy->claimed_names.count; i++)
        if (strcasecmp(policy->claimed_names.items[i], alias) == 0)
            return NULL;
    struct policy_rule *rule = arena_alloc(arena, sizeof *rule);

    *rule = rule_defaults;
    rule->alias = rule->host_dsn = arena_strdup(arena, alias);
    rule->implied = true;
    return rule;
}

static const struct policy_rule *any_rule(const struct policy *policy, const char *alias,
                                          struct arena *arena)
{
    for (size_t i = 0; i < policy->rule_count; i++)
        if (strcasecmp(policy->rules[i].alias, alias) == 0)
            return &policy->rules[i];
    return implied_rule(policy, alias, arena);
}

const struct policy_rule *policy_find_rule(const struct policy *policy, const char *alias,
                                           struct arena *arena)
{
    const struct policy_rule *rule = any_rule(policy, alias, arena);

    return rule && rule->access != ACCESS_NONE ? rule : NULL;
}

const struct policy_rule *policy_operator_rule(const struct policy *policy, const char *alias,
                                               struct arena *arena)
{
    const struct policy_rule *agents = any_rule(policy, alias, arena);

    if (!agents)
        return NULL;
    struct policy_rule *rule = arena_alloc(arena, sizeof *rule);

    *rule = *agents;
    rule->is_operator = true;
    rule->access = ACCESS_BY_VERBS;
    rule->verbs = rule->read_only ? VERB_SELECT : VERBS_ALL;
    rule->level_verbs = VERBS_ALL;
    rule->denied_verbs = 0;
    rule->explain = rule->verbatim_errors = true;
    rule->tables_allow = rule->tables_deny = rule->functions_allow = (struct string_list){0};
    *ARENA_PUSH(arena, rule->functions_allow.items, rule->functions_allow.count) = "*";
    rule->column_rule_count = rule->row_rule_count = 0;
    rule->max_scan_rows = rule->max_rows_per_write = 0;
    rule->budget = (struct policy_budget){0};
    rule->error_on_row_limit = false;
    return rule;
}

enum dialect policy_likely_dialect(const struct policy_rule *rule)
{
    static const struct {
        const char *clue;
        enum dialect dialect;
    } clues[] = {
        {"postgres", DIALECT_POSTGRES}, {"sqlite", DIALECT_SQLITE},   {"mariadb", DIALECT_MYSQL},
        {"mysql", DIALECT_MYSQL},       {"sql server", DIALECT_TSQL}, {"freetds", DIALECT_TSQL},
    };

    if (!rule || rule->has_dialect)
        return rule ? rule->dialect : DIALECT_GENERIC;
    /* Only a driver's name or a URI's scheme is a clue: a DSN can be called anything. */
    size_t scheme = strcspn(rule->host_dsn, ":;=");
    enum dialect dialect = DIALECT_GENERIC;
    struct buf name = {0};

    if (!connection_string_value(rule->host_dsn, "Driver", &name) && rule->host_dsn[scheme] == ':')
        buf_put(&name, rule->host_dsn, scheme);
    const char *text = buf_text(&name);
    if (name.failed)
        memory_exhausted();
    for (size_t i = 0; i < COUNT_OF(clues) && dialect == DIALECT_GENERIC; i++)
        if (strcasestr(text, clues[i].clue))
            dialect = clues[i].dialect;
    buf_free(&name);
    return dialect;
}

bool policy_table_allowed(const struct policy_rule *rule, const char *schema, const char *name)
{
    struct dotted_name table = {{name, schema}};

    if (patterns_cover(&rule->tables_deny, &table))
        return false;
    for (size_t i = 0; i < rule->tables_allow.count; i++)
        if (pattern_grants(rule->tables_allow.items[i], &table, 1))
            return true;
    return rule->tables_allow.count == 0;
}

bool policy_has_table_rules(const struct policy_rule *rule)
{
    return rule->tables_allow.count || rule->tables_deny.count || rule->column_rule_count ||
           rule->row_rule_count;
}

const char *policy_verb_list(unsigned verbs, struct arena *arena)
{
    const char *names[VERB_COUNT];
    unsigned count = verb_names(verbs, names);
    const char *list = count ? names[0] : "nothing";

    for (unsigned i = 1; i < count; i++)
        list = arena_printf(arena, "%s, %s", list, names[i]);
    return list;
}
