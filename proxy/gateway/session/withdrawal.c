/* Decides a running statement again, on the watchdog's thread, from the facts that it started with.
 */
#include "proxy/gateway/session/withdrawal.h"

#include "policy/hiding.h"
#include "proxy/gateway/session/upstream.h"

#include <string.h>

static bool has_column_rule(const struct policy_rule *rule, const struct column_rule *wanted)
{
    for (size_t i = 0; i < rule->column_rule_count; i++)
        if (!strcmp(rule->column_rules[i].key, wanted->key) &&
            rule->column_rules[i].mask == wanted->mask)
            return true;
    return false;
}

static bool has_row_rule(const struct policy_rule *rule, const struct row_rule *wanted)
{
    for (size_t i = 0; i < rule->row_rule_count; i++)
        if (!strcmp(rule->row_rules[i].table, wanted->table) &&
            !strcmp(rule->row_rules[i].filter, wanted->filter))
            return true;
    return false;
}

/* Whether the statement may read a table that `pattern` covers. Only the host could tell what is
 * behind a view, and the host is busy. */
static bool may_read(const struct admission *admission, const struct policy_rule *rule,
                     const char *pattern, struct arena *arena)
{
    const struct host_facts *facts = admission->facts;

    for (size_t i = 0; facts->relations && i < admission->statement->table_count; i++) {
        const struct relation_fact *fact = &facts->relations[i];
        struct lineage lineage =
            hiding_lineage(&admission->statement->tables[i], fact, facts->default_schema, arena);

        if (hiding_covers(pattern, lineage) ||
            hiding_covers(pattern, (struct lineage){fact->children, fact->child_count}) ||
            (fact->kind == RELATION_VIEW && !hiding_trusts_view(rule, lineage.names[0])))
            return true;
    }
    return false;
}

/* The running text holds the old rule's masks and filters, so it cannot obey any new one. */
static enum reason newly_hidden(const struct admission *admission, const struct policy_rule *rule,
                                struct arena *arena)
{
    const struct policy_rule *old = admission->session->grant->rule;

    for (size_t i = 0; i < rule->column_rule_count; i++)
        if (may_read(admission, rule, rule->column_rules[i].table, arena) &&
            !has_column_rule(old, &rule->column_rules[i]))
            return REASON_COLUMN_DENIED;
    for (size_t i = 0; i < rule->row_rule_count; i++)
        if (may_read(admission, rule, rule->row_rules[i].table, arena) &&
            !has_row_rule(old, &rule->row_rules[i]))
            return REASON_ROW_DENIED;
    return REASON_NONE;
}

static bool stop(struct outcome *cause, enum reason reason, const char *why)
{
    return outcome_refuse(cause, reason_code(reason), "42501",
                          "%s: the policy changed while the statement ran, so it was stopped: %s",
                          reason_code(reason), why);
}

static bool is_allowed_by(const struct admission *admission, const struct policy *policy,
                          struct arena *arena, struct outcome *cause)
{
    if (!policy)
        return grant_refuse_no_policy(cause);
    const struct policy_rule *rule =
        grant_foresee(admission->session->grantor, policy, arena, cause);
    if (!rule)
        return false;

    struct verdict verdict =
        policy_decide(policy, rule, admission->statement, admission->facts, arena);
    if (verdict.decision == DECISION_DENY)
        return stop(cause, verdict.reason,
                    verdict.message + strlen(reason_code(verdict.reason)) + strlen(": "));
    if (verdict.decision == DECISION_APPROVE && admission->decision != DECISION_APPROVE)
        return stop(cause, REASON_VERB_NOT_ALLOWED, "this write now needs approval; send it again");

    enum reason hidden = newly_hidden(admission, rule, arena);
    if (hidden != REASON_NONE)
        return stop(cause, hidden, "what it may see of a table has changed; send it again");
    return true;
}

static bool is_still_allowed(void *context, struct outcome *cause)
{
    struct admission *admission = context;
    struct link *link = admission->session->setup->link;
    struct arena arena = {0};

    if (link_paused(link))
        return grant_refuse_paused(admission->session->grant, cause);
    if (link_policy_generation(link) == admission->generation)
        return true;

    const struct policy *policy = link_peek_policy(link, &admission->generation, &arena);
    bool is_allowed = is_allowed_by(admission, policy, &arena, cause);
    arena_free(&arena);
    return is_allowed;
}

bool withdrawal_check(struct admission *admission)
{
    return is_still_allowed(admission, admission->session->outcome);
}

void withdrawal_watch(struct admission *admission)
{
    watchdog_supervise(admission->session->watchdog, is_still_allowed, admission);
}

void withdrawal_unwatch(const struct session *session)
{
    watchdog_supervise(session->watchdog, NULL, NULL);
}
