/* What the policy grants this session. */
#include "proxy/gateway/session/grant.h"

#include "base/bounds.h"
#include "base/memory.h"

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

struct grantor {
    const struct session_setup *setup;
    struct outcome *outcome;
    struct arena *lifetime;
    struct grant grant;
    struct arena arena;       /* for what follows from the present policy */
    const char *database;     /* as the client wrote it */
    const char *host_address; /* what the rule said when it was opened */
    uint64_t console_rows;
    struct buf hiding; /* the last rule's masks and filters, each between two NULs */
};

struct grantor *grantor_new(const struct session_setup *setup, struct outcome *outcome,
                            struct arena *lifetime)
{
    struct grantor *grantor = arena_alloc(lifetime, sizeof *grantor);

    *grantor = (struct grantor){setup, outcome, lifetime};
    return grantor;
}

void grantor_close(struct grantor *grantor)
{
    arena_free(&grantor->arena);
    buf_free(&grantor->hiding);
}

const struct grant *grantor_grant(const struct grantor *grantor)
{
    return &grantor->grant;
}

void grant_name(struct grantor *grantor, const char *database, const struct identity *identity)
{
    grantor->database = database;
    grantor->grant.alias = arena_printf(grantor->lifetime, "%.*s", MAX_ALIAS_BYTES, database);
    grantor->grant.is_reserved = strcasecmp(database, reserved_rule.alias) == 0;
    grantor->grant.identity = identity;
}

bool grant_refuse_no_policy(struct outcome *outcome)
{
    return outcome_refuse(
        outcome, "no_policy", "57P03",
        "no_policy: the gateway has no policy, so it refuses everything; try again "
        "once the operator has provided one");
}

bool grant_refuse_killed(const struct link *link, struct outcome *outcome)
{
    outcome->ends_session = true;
    if (link_withdrawn(link))
        return outcome_refuse(
            outcome, "identity_withdrawn", "28000",
            "identity_withdrawn: the operator has removed this client, or "
            "changed its credentials or aliases; connect again to see what holds");
    return outcome_refuse(outcome, "killed_by_operator", "57P01",
                          "killed_by_operator: the operator ended this connection; ask them before "
                          "you go on");
}

bool grant_refuse_paused(const struct grant *grant, struct outcome *outcome)
{
    return outcome_refuse(outcome, "alias_paused", "57P03",
                          "alias_paused: the operator has paused \"%s\"; nothing runs there until "
                          "they resume it",
                          grant->alias);
}

bool grant_is_in_force(const struct grantor *grantor)
{
    if (link_killed(grantor->setup->link))
        return grant_refuse_killed(grantor->setup->link, grantor->outcome);
    if (link_paused(grantor->setup->link))
        return grant_refuse_paused(&grantor->grant, grantor->outcome);
    return true;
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

static const struct policy_rule *find_rule(const struct grantor *grantor,
                                           const struct policy *policy, struct arena *arena)
{
    const struct grant *grant = &grantor->grant;

    if (grant->is_reserved)
        return &reserved_rule;
    if (!policy_valid_alias(grant->alias) || !identity_may_use(grant->identity, grant->alias))
        return NULL;

    const struct policy_rule *rule =
        (grantor->setup->is_operator ? policy_operator_rule
                                     : policy_find_rule)(policy, grant->alias, arena);
    if (!rule || (rule->implied && !host_dsn_exists(grant->alias)))
        return NULL;
    if (!grantor->setup->is_operator)
        return rule;

    struct policy_rule *console = arena_alloc(arena, sizeof *console);
    *console = *rule;
    console->max_rows = grantor->console_rows;
    return console;
}

static struct catalog_viewer make_viewer(struct grantor *grantor)
{
    const struct grant *grant = &grantor->grant;
    const struct policy *policy = grant->policy;
    struct granted_alias *aliases =
        arena_array(&grantor->arena, policy->rule_count, sizeof *aliases);
    size_t count = 0;

    for (size_t i = 0; i < policy->rule_count; i++) {
        const struct policy_rule *rule = &policy->rules[i];

        if ((rule->access != ACCESS_NONE || grantor->setup->is_operator) &&
            identity_may_use(grant->identity, rule->alias))
            aliases[count++] = (struct granted_alias){rule->alias, rule};
    }
    return (struct catalog_viewer){grant->alias, aliases, count};
}

/* Everything that tells which database a rule leads to. */
static const char *host_address(const struct policy_rule *rule, struct arena *arena)
{
    return arena_printf(arena, "%s %d %s", rule->has_dialect ? dialect_name(rule->dialect) : "",
                        rule->pools_by_session, rule->host_dsn);
}

static void note_hidden(struct grantor *grantor, struct buf *hiding, const char *words)
{
    size_t start = hiding->length;

    buf_printf(hiding, "%c%s%c", 0, words, 0);
    if (hiding->failed)
        memory_exhausted();
    if (!grantor->hiding.length || !memmem(grantor->hiding.data, grantor->hiding.length,
                                           hiding->data + start, hiding->length - start))
        grantor->grant.hides_more_since = grantor->grant.generation;
}

/* The old rule is gone by now, so what it hid is kept as text. */
static void note_hiding(struct grantor *grantor, const struct policy_rule *rule)
{
    struct buf hiding = {0};

    for (size_t i = 0; i < rule->column_rule_count; i++)
        note_hidden(grantor, &hiding,
                    arena_printf(&grantor->arena, "%d %s", rule->column_rules[i].mask,
                                 rule->column_rules[i].key));
    for (size_t i = 0; i < rule->row_rule_count; i++)
        note_hidden(grantor, &hiding,
                    arena_printf(&grantor->arena, "rows %s: %s", rule->row_rules[i].table,
                                 rule->row_rules[i].filter));
    buf_free(&grantor->hiding);
    grantor->hiding = hiding;
}

static bool bind_rule(struct grantor *grantor, const struct policy_rule *rule)
{
    struct grant *grant = &grantor->grant;

    grant->rule = rule;
    if (!grant->rule)
        return false;
    grant->query_timeout_ms = grant->rule->query_timeout_ms;
    grant->idle_transaction_ms = grant->rule->idle_transaction_ms;
    grant->viewer = make_viewer(grantor);
    note_hiding(grantor, rule);
    return true;
}

bool grant_open(struct grantor *grantor, uint64_t console_rows)
{
    struct grant *grant = &grantor->grant;

    grant->policy = link_policy(grantor->setup->link, &grant->generation);
    if (!grant->policy)
        return grant_refuse_no_policy(grantor->outcome);
    grantor->console_rows = console_rows;
    grant->alias = alias_of(grant->policy, grantor->database);
    if (!bind_rule(grantor, find_rule(grantor, grant->policy, &grantor->arena)))
        return outcome_refuse(
            grantor->outcome, reason_code(REASON_NO_RULE), "28000",
            "no_rule: this connection is not granted the alias \"%.64s\"; the database "
            "\"levee\" lists those that are (psql -d levee -l)",
            grantor->database);
    grant->alias = grant->viewer.database = arena_strdup(grantor->lifetime, grant->rule->alias);
    grantor->host_address = host_address(grant->rule, grantor->lifetime);
    return true;
}

bool grant_is_stale(const struct grantor *grantor)
{
    return grantor->host_address &&
           link_policy_generation(grantor->setup->link) != grantor->grant.generation;
}

const struct policy_rule *grant_foresee(const struct grantor *grantor, const struct policy *policy,
                                        struct arena *arena, struct outcome *outcome)
{
    const struct policy_rule *rule = find_rule(grantor, policy, arena);

    if (rule && strcmp(host_address(rule, arena), grantor->host_address) == 0)
        return rule;
    if (rule)
        outcome_fatal(outcome, "57P01", "the policy has changed where \"%s\" leads; connect again",
                      grantor->grant.alias);
    else
        outcome_fatal(outcome, "28000",
                      "no_rule: the policy has changed and no longer grants \"%s\"",
                      grantor->grant.alias);
    return NULL;
}

bool grant_renew(struct grantor *grantor)
{
    struct grant *grant = &grantor->grant;

    arena_reset(&grantor->arena);
    grant->rule = NULL;
    grant->policy = link_policy(grantor->setup->link, &grant->generation);
    if (!grant->policy)
        return true;
    return bind_rule(grantor,
                     grant_foresee(grantor, grant->policy, &grantor->arena, grantor->outcome));
}
