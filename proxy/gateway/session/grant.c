/* What the policy grants this session. */
#include "proxy/gateway/session/grant.h"

#include "proxy/gateway/session/state.h"

#include <string.h>
#include <strings.h>

static const char alias_prefix[] = "levee-";

static const struct policy_rule reserved_rule = {
    .alias = "levee",
    .host_dsn = "",
    .access = ACCESS_QUERIES,
    .verbs = VERB_SELECT,
    .max_rows = 1000,
    .max_result_bytes = 16 << 20,
    .max_connections = 100,
    .query_timeout_ms = 10000,
    .idle_transaction_ms = 60000,
};

bool grant_is_reserved(const struct session *session)
{
    return strcasecmp(session->database, reserved_rule.alias) == 0;
}

bool grant_refuse_no_policy(struct session *session)
{
    return fault_set(&session->fault, "57P03",
                     "no_policy: the gateway has no policy, so it refuses everything; try again "
                     "once the operator has provided one");
}

bool grant_refuse_no_rule(struct session *session)
{
    return fault_set(&session->fault, "28000",
                     "no_rule: this connection is not granted the alias \"%.64s\"; the database "
                     "\"levee\" lists those that are (psql -d levee -l)",
                     session->database);
}

/* `levee-sales` means `sales`, unless a rule has just that name. */
static const char *alias_of(const struct policy *policy, const char *database)
{
    for (size_t i = 0; i < policy->rule_count; i++)
        if (strcasecmp(policy->rules[i].alias, database) == 0)
            return database;
    size_t length = strlen(alias_prefix);
    return strncasecmp(database, alias_prefix, length) == 0 ? database + length : database;
}

static const struct policy_rule *find_rule(struct session *session)
{
    struct grant *grant = &session->grant;

    if (grant_is_reserved(session))
        return &reserved_rule;
    if (!policy_valid_alias(session->alias) || !identity_may_use(session->identity, session->alias))
        return NULL;

    const struct policy_rule *rule =
        (session->setup.is_operator ? policy_operator_rule : policy_find_rule)(
            grant->policy, session->alias, &grant->arena);
    if (!rule || (rule->implied && !host_dsn_exists(session->alias)))
        return NULL;
    if (!session->setup.is_operator)
        return rule;

    struct policy_rule *console = arena_alloc(&grant->arena, sizeof *console);
    *console = *rule;
    console->max_rows = session->console_max_rows;
    return console;
}

static const char *show_setting(void *session, const char *name)
{
    enum setting setting = settings_find(name);
    const char *value = NULL;

    return setting < SETTING_COUNT && variables_get(session, setting, &value) ? value : NULL;
}

static struct catalog_viewer make_viewer(struct session *session)
{
    const struct policy *policy = session->grant.policy;
    struct granted_alias *aliases =
        arena_array(&session->grant.arena, policy->rule_count, sizeof *aliases);
    size_t count = 0;

    for (size_t i = 0; i < policy->rule_count; i++) {
        const struct policy_rule *rule = &policy->rules[i];

        if ((rule->access != ACCESS_NONE || session->setup.is_operator) &&
            identity_may_use(session->identity, rule->alias))
            aliases[count++] = (struct granted_alias){rule->alias, rule};
    }
    return (struct catalog_viewer){session->alias, aliases, count, show_setting, session};
}

/* Everything that tells which database a rule leads to. */
static const char *host_address(const struct policy_rule *rule, struct arena *arena)
{
    return arena_printf(arena, "%s %s", rule->has_dialect ? dialect_name(rule->dialect) : "",
                        rule->host_dsn);
}

static bool bind_rule(struct session *session)
{
    struct grant *grant = &session->grant;

    grant->rule = find_rule(session);
    if (!grant->rule)
        return false;
    grant->query_timeout_ms = session->client.patience_ms = grant->rule->query_timeout_ms;
    grant->idle_transaction_ms = grant->rule->idle_transaction_ms;
    grant->viewer = make_viewer(session);
    return true;
}

bool grant_open(struct session *session, const char **reason)
{
    struct grant *grant = &session->grant;

    grant->policy = link_policy(session->setup.link, &grant->generation);
    if (!grant->policy) {
        *reason = "no_policy";
        return grant_refuse_no_policy(session);
    }
    session->alias = alias_of(grant->policy, session->database);
    if (!bind_rule(session)) {
        *reason = reason_code(REASON_NO_RULE);
        return grant_refuse_no_rule(session);
    }
    session->alias = grant->viewer.database = arena_strdup(&session->lifetime, grant->rule->alias);
    session->host_address = host_address(grant->rule, &session->lifetime);
    return true;
}

bool grant_refresh(struct session *session)
{
    struct grant *grant = &session->grant;

    if (!session->host_address || link_policy_generation(session->setup.link) == grant->generation)
        return true;
    arena_reset(&grant->arena);
    grant->rule = NULL;
    grant->policy = link_policy(session->setup.link, &grant->generation);
    catalog_invalidate(session->catalog);
    session->variables.changed = true;
    if (!grant->policy)
        return true;
    if (!bind_rule(session))
        return session_fatal(session, "28000",
                             "no_rule: the policy has changed and no longer grants \"%s\"",
                             session->alias);
    if (strcmp(host_address(grant->rule, &grant->arena), session->host_address) != 0)
        return session_fatal(session, "57P01",
                             "the policy has changed where \"%s\" leads; connect again",
                             session->alias);
    return true;
}
