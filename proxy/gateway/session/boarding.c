/* A statement shares a flight only if nothing about it depends on the results of those before it,
 * and if it changes nothing by which the gate decides on those after it. */
#include "proxy/gateway/session/boarding.h"

#include "proxy/gateway/session/budget.h"
#include "proxy/gateway/session/flight.h"
#include "proxy/gateway/session/set_config.h"
#include "proxy/gateway/session/transaction.h"

#include <string.h>

enum { ORDINARY_VERBS = VERB_SELECT | VERB_INSERT | VERB_UPDATE | VERB_DELETE };

bool boarding_is_ordinary(const struct statement *statement, struct arena *arena)
{
    if (statement->kind != STATEMENT_HOST || statement->wrapper || statement->copy ||
        statement->explain || (statement->verbs & ~(unsigned)ORDINARY_VERBS))
        return false;
    /* LOCK TABLE and its like have these verbs too. */
    if (!statement->tag || strcmp(statement->tag, verb_name(statement->lead)) != 0)
        return false;
    return !set_config_is_called(statement, arena);
}

static bool needs_rule_checks(const struct passage *passage)
{
    const struct policy_rule *rule = passage->session->grant->rule;

    if (policy_hides(rule))
        return true;
    if (rule->budget.window_ms && budget_expects_rows(passage->statement))
        return true;
    return rule->max_rows_per_write && passage_writes(passage);
}

static bool may_follow(const struct passage *passage)
{
    const struct session *session = passage->session;
    size_t count = flight_count(session->flight);

    if (count == 0)
        return true;
    /* The host would not stop at an error that is Levee's. */
    if (session->grant->rule->error_on_row_limit &&
        flight_ticket(session->flight, count - 1)->order.request.read_only)
        return false;
    /* A write needs a transaction, and only a flight's first statement can begin one. */
    return !passage_writes(passage) ||
           transaction_state(session->transaction) != TRANSACTION_IDLE ||
           !flight_ticket(session->flight, 0)->order.request.read_only;
}

bool boarding_admits_statement(const struct passage *passage)
{
    return passage->session->grant->rule &&
           boarding_is_ordinary(passage->statement, passage->session->arena) &&
           !needs_rule_checks(passage) && may_follow(passage);
}

bool boarding_admits_verdict(const struct passage *passage)
{
    const struct verdict *verdict = &passage->verdict;

    return verdict->decision == DECISION_ALLOW && !verdict->as_write && !verdict->uses_catalog &&
           !verdict->calls_trusted && !verdict->locks_session && !verdict->absent_constraint;
}
