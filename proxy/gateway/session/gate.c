/*
 * The gate: decide, audit, approve, cost guard, run, cap. `pass`, at the end, is that list;
 * each step stands above it in the same order, but for those of running.c and capping.c.
 */
#include "proxy/gateway/session/gate.h"

#include "proxy/gateway/session/approval.h"
#include "proxy/gateway/session/budget.h"
#include "proxy/gateway/session/capping.h"
#include "proxy/gateway/session/commands.h"
#include "proxy/gateway/session/impact.h"
#include "proxy/gateway/session/input.h"
#include "proxy/gateway/session/running.h"
#include "proxy/gateway/session/transaction.h"
#include "translator/errors.h"

#include "proxy/gateway/session/boarding.h"
#include "proxy/gateway/session/flight.h"
#include <string.h>

static bool goes_to_catalog(const struct passage *passage)
{
    return passage->statement->kind == STATEMENT_SNAPSHOT || passage->verdict.uses_catalog;
}

/* Records the refusal that the outcome holds. */
static bool refuse(struct passage *passage)
{
    if (passage->is_boarding)
        return false;
    record_refusal(passage->session->recorder, (struct audit_record){.event = AUDIT_STATEMENT},
                   passage->statement, &passage->verdict);
    approval_note_failure(passage->session, FATE_REFUSED);
    return false;
}

static bool put_on_trail(struct passage *passage, struct audit_record record, enum audit_wait wait)
{
    bool ok = record_request(passage->session->recorder, record, passage->statement,
                             &passage->verdict, wait);

    passage->trail = ok ? TRAIL_ACCEPTED : TRAIL_REFUSED;
    return ok;
}

static bool fail(struct passage *passage)
{
    const struct session *session = passage->session;
    enum write_fate fate = session->outcome->reason ? FATE_REFUSED : FATE_FAILED;

    record_failure(session->recorder, session->outcome, passage->statement);
    approval_note_failure(session, fate);
    return false;
}

/* The statement's record holds the decision, which needs the host's answers. So names that the
 * adapter has to ask the host about get a record of their own first. */
static bool audit_lookup(void *context)
{
    struct passage *passage = context;

    if (passage->trail == TRAIL_ACCEPTED)
        return true;
    return put_on_trail(passage, (struct audit_record){.event = AUDIT_LOOKUP}, AUDIT_WRITTEN);
}

/* Looks up what the statement's names mean on the host. They travel as bound values. */
static bool learn_facts(struct passage *passage)
{
    const struct session *session = passage->session;
    struct host *host = upstream_host(session->upstream);
    bool hides = session->grant->rule && policy_hides(session->grant->rule);

    passage->facts = upstream_info(session->upstream)->facts;
    if (passage->statement->kind != STATEMENT_HOST)
        return true;
    if (passage->is_boarding)
        return host_resolve_at_hand(host, passage->statement, session->arena, &passage->facts);
    upstream_begin(session->upstream, passage_timeout_ms(passage));
    host_on_lookup(host, audit_lookup, passage);
    /* Twins and views are judged from these facts, and nothing would confirm those verdicts. */
    host_allow_recall(host, passage->may_recall && !hides);
    bool ok = transaction_protect(session->transaction);
    if (ok)
        ok = host_resolve(host, passage->statement, session->arena, &passage->facts,
                          &session->outcome->error);
    if (ok && hides)
        ok = twins_resolve(upstream_twins(session->upstream), session->grant->rule,
                           passage->statement, session->arena, &passage->facts,
                           &session->outcome->error);
    host_allow_recall(host, false);
    if (ok && hides)
        ok = catalog_resolve_views(upstream_catalog(session->upstream), session->grant->rule,
                                   passage->statement, session->arena, &passage->facts,
                                   &session->outcome->error);
    host_on_lookup(host, NULL, NULL);
    return upstream_end(session->upstream, ok, true);
}

/* The statement is refused for want of facts, and the cause follows as its result. */
static bool refuse_unresolved(struct passage *passage)
{
    const struct session *session = passage->session;

    session->outcome->reason = "host_error";
    if (passage->trail == TRAIL_REFUSED ||
        !record_refusal(session->recorder, (struct audit_record){.event = AUDIT_STATEMENT},
                        passage->statement, NULL))
        return false;
    session->outcome->reason = NULL;
    return fail(passage);
}

/* What needs no look-up. The host answers none in a failed transaction. */
static bool may_be_asked(const struct session *session, const struct statement *statement)
{
    if (!grant_is_in_force(session->grantor))
        return false;
    if (!session->grant->policy)
        return grant_refuse_no_policy(session->outcome);
    if (session->grant->is_reserved && statement->kind == STATEMENT_HOST)
        return outcome_refuse(session->outcome, reason_code(REASON_NO_RULE), "42501",
                              "no_rule: the database \"levee\" only lists the granted aliases "
                              "(SELECT * FROM levee_catalog.aliases); connect to one of them");
    if (transaction_state(session->transaction) == TRANSACTION_FAILED)
        return transaction_admits(session->transaction, statement);
    return true;
}

static bool may_be_held(struct passage *passage)
{
    const struct session *session = passage->session;

    if (!hold_admits(session->grant->rule, passage->statement, &passage->facts, session->outcome,
                     session->arena))
        return refuse(passage);
    return true;
}

static bool judge(struct passage *passage)
{
    const struct session *session = passage->session;
    const struct verdict *verdict = &passage->verdict;

    passage->verdict = policy_decide(session->grant->policy, session->grant->rule,
                                     passage->statement, &passage->facts, session->arena);
    if (verdict->as_write)
        passage->statement = verdict->as_write;
    if (verdict->decision != DECISION_DENY)
        return may_be_held(passage);
    outcome_refuse(session->outcome, reason_code(verdict->reason),
                   verdict->reason == REASON_LIMIT_EXCEEDED ? "54000" : "42501", "%s",
                   verdict->message);
    session->outcome->error.fault.position = verdict->position;
    return refuse(passage);
}

/* Old facts are confirmed only if the statement runs, so they can carry no other decision. */
static bool learn_enough(struct passage *passage)
{
    const struct session *session = passage->session;

    if (!learn_facts(passage))
        return false;
    passage->may_recall = false;
    if (!passage->facts.are_recalled)
        return true;
    const struct verdict verdict =
        policy_decide(session->grant->policy, session->grant->rule, passage->statement,
                      &passage->facts, session->arena);

    if (verdict.decision == DECISION_ALLOW && !verdict.as_write && !verdict.uses_catalog)
        return true;
    return learn_facts(passage);
}

static bool decide(struct passage *passage)
{
    if (!may_be_asked(passage->session, passage->statement))
        return refuse(passage);
    if (!learn_enough(passage))
        return passage->is_boarding ? false : refuse_unresolved(passage);
    return judge(passage);
}

/* The rows of a catalog query are free, and only its run tells whether it reads a table too. */
static bool has_budget(struct passage *passage)
{
    if (goes_to_catalog(passage) || !budget_expects_rows(passage->statement))
        return true;
    return budget_admits(passage->session->budget) ? true : refuse(passage);
}

static struct pending_write pending(const struct passage *passage)
{
    return (struct pending_write){passage->call, passage->statement, &passage->facts,
                                  &passage->verdict};
}

static bool record_decision(struct passage *passage, enum audit_wait wait)
{
    const struct session *session = passage->session;
    const struct pending_write write = pending(passage);
    const struct audit_record record = {
        .event =
            goes_to_catalog(passage) && !passage_writes(passage) ? AUDIT_METADATA : AUDIT_STATEMENT,
        .decision = decision_name(passage->verdict.decision),
        .detail = passage->call->detail,
        .approval_id = approval_covering(session, &write),
    };

    link_count(session->setup->link, METRIC_STATEMENTS_ALLOWED, 1);
    return put_on_trail(passage, record, wait);
}

static bool audit(struct passage *passage)
{
    const struct session *session = passage->session;
    /* What may commit a transaction's writes is a write. */
    bool may_commit = passage->statement->kind == STATEMENT_SESSION &&
                      transaction_has_written(session->transaction) &&
                      commands_commit(passage->statement);

    return record_decision(passage,
                           passage_writes(passage) || may_commit ? AUDIT_ON_DISK : AUDIT_WRITTEN);
}

static bool approve(struct passage *passage)
{
    const struct session *session = passage->session;

    if (commands_commit(passage->statement) && approval_awaits_commit(session))
        return approval_obtain_commit(session) ? decide(passage) : fail(passage);
    if (passage->verdict.decision != DECISION_APPROVE)
        return true;
    const struct pending_write write = pending(passage);
    if (!approval_obtain(session, &write))
        return fail(passage);
    passage->allowance =
        hold_allowance(approval_rows(session->approved), approval_rows_written(session->approved));
    if (!input_keep_current(session))
        return fail(passage);
    /* The policy and the schema may have changed during the wait. */
    record_start_clock(session->recorder);
    return decide(passage);
}

/* For a limited write that could not be undone. Counting outdates the facts. */
static bool count_first(struct passage *passage)
{
    const struct pending_write write = pending(passage);

    if (passage_counted_at(passage) != COUNTED_BEFORE)
        return true;
    if (!impact_check_first(passage->session, &write, &passage->allowance))
        return fail(passage);
    return decide(passage);
}

/* Rows that went out before a failure count like any others, in the trail and in the budget. */
static bool deliver(struct passage *passage, struct result *result, const struct fault **cut)
{
    const struct session *session = passage->session;

    record_follow(session->recorder, result);
    bool ok = running_run(passage, result);
    if (ok)
        ok = capping_judge(passage, result, cut);
    if (!ok)
        fail(passage);
    record_follow(session->recorder, NULL);
    budget_settle(session->budget, result, ok);
    return ok;
}

/* The host's warnings are masked like its errors. */
static void succeed(struct passage *passage, const struct result *result)
{
    const struct session *session = passage->session;
    uint64_t seq = record_success(session->recorder, result);

    for (size_t i = 0; i < result->warning_count; i++) {
        struct fault shown;

        host_error_for_client(&result->warnings[i], passage->statement,
                              session->grant->rule->verbatim_errors, seq, &shown);
        variables_notify(session->variables, &shown);
    }
    const struct pending_write write = pending(passage);
    if (passage_writes(passage))
        approval_note_write(session, &write, result->affected);
}

static bool complete(struct passage *passage, struct result *result, const struct fault **cut)
{
    if (!deliver(passage, result, cut))
        return false;
    succeed(passage, result);
    result->tag = capping_tag(passage, result);
    return true;
}

static struct passage enter(const struct session *session, const struct call *call)
{
    record_start_clock(session->recorder);
    record_set_application(session->recorder,
                           variables_chosen(session->variables, SETTING_APPLICATION_NAME));
    activity_set_running(link_activity(session->setup->link), call->statement->source,
                         call->statement->source_length, transaction_status(session->transaction));
    return (struct passage){.session = session, .call = call, .statement = call->statement};
}

/* A statement that has told the client nothing and counted nothing before it runs can be decided
 * again if need be. */
static bool may_recall(const struct session *session, const struct statement *statement)
{
    const struct policy_rule *rule = session->grant->rule;

    if (!rule || policy_hides(rule) || statement->copy)
        return false;
    if (statement->verbs == VERB_SELECT)
        return true;
    if (rule->max_rows_per_write || (rule->budget.window_ms && budget_expects_rows(statement)))
        return false;
    return boarding_is_ordinary(statement, session->arena);
}

bool gate_admit(const struct session *session, const struct statement *statement)
{
    const struct call call = {.statement = statement};
    struct passage passage = enter(session, &call);

    /* Nothing runs on this decision: each use of the statement is decided anew. */
    passage.may_recall = !statement->wrapper && may_recall(session, statement);
    /* A Parse that is served while a flight is out is that of its next statement. */
    return flight_is_out(session->flight) ? true : decide(&passage);
}

bool gate_readmit(const struct session *session, const struct statement *statement,
                  uint64_t generation)
{
    const struct call call = {.statement = statement};
    struct passage passage = enter(session, &call);

    if (!decide(&passage))
        return false;
    if (!passage.verdict.hiding.count || session->grant->hides_more_since <= generation)
        return true;
    outcome_refuse(session->outcome, reason_code(REASON_COLUMN_DENIED), "42501",
                   "column_denied: the policy hides more columns or rows than when these rows were "
                   "read; send the query again");
    return refuse(&passage);
}

bool gate_foresee(const struct session *session, const struct statement *statement,
                  struct foresight *foresight, struct arena *arena)
{
    const struct call call = {.statement = statement};
    struct passage passage = enter(session, &call);
    /* An earlier statement may end a failed transaction. Until then the host answers nothing. */
    bool asks_host = transaction_state(session->transaction) != TRANSACTION_FAILED;

    passage.facts = upstream_info(session->upstream)->facts;
    if ((asks_host || !session->grant->policy) && !may_be_asked(session, statement))
        return refuse(&passage);
    if (asks_host && !learn_facts(&passage))
        return refuse_unresolved(&passage);
    foresight_amend(foresight, session->grant->rule, statement, &passage.facts, arena);
    return judge(&passage);
}

bool gate_fail(const struct session *session, const struct statement *statement)
{
    const struct call call = {.statement = statement, .detail = "not run"};
    const struct host_error cause = session->outcome->error;
    struct passage passage = enter(session, &call);

    if (!decide(&passage) || !audit(&passage))
        return false;
    session->outcome->error = cause;
    return fail(&passage);
}

bool gate_describe(const struct session *session, const struct call *call,
                   struct description *description)
{
    const struct statement *statement = call->statement;
    const struct audit_record record = {.event = AUDIT_METADATA,
                                        .decision = decision_name(DECISION_ALLOW),
                                        .detail = "described, not run"};
    struct passage passage = enter(session, call);

    *description = (struct description){0};
    if (!decide(&passage))
        return false;
    if (statement->kind == STATEMENT_SESSION) {
        if (statement->command_count)
            description->columns = commands_columns(statement->commands, session->arena);
        return true;
    }
    if (statement->copy)
        return true;
    if (!put_on_trail(&passage, record, AUDIT_WRITTEN))
        return false;

    return running_describe(&passage, description) ? true : fail(&passage);
}

static bool pass(struct passage passage, struct result *result, const struct fault **cut)
{
    const struct session *session = passage.session;

    if (!decide(&passage))
        return false;
    if (!transaction_admits(session->transaction, passage.statement))
        return refuse(&passage);
    if (!has_budget(&passage))
        return false;
    if (!audit(&passage))
        return false;
    if (!approve(&passage))
        return false;
    if (!count_first(&passage))
        return false;
    return complete(&passage, result, cut);
}

/* A flight takes the same steps in three parts: all are decided, all are recorded, and then each is
 * completed in its turn. It takes only statements for which the steps between do nothing. */
bool gate_board(const struct session *session, const struct call *call, const uint16_t *formats,
                size_t format_count)
{
    const struct outcome before = *session->outcome;
    struct ticket *ticket = arena_alloc(session->arena, sizeof *ticket);
    struct passage *passage = &ticket->passage;

    *passage = (struct passage){session, call, call->statement, .is_boarding = true};
    ticket->order = (struct host_order){.formats = formats, .format_count = format_count};
    bool ok = boarding_admits_statement(passage);

    if (ok)
        ok = decide(passage);
    if (ok)
        ok = transaction_admits(session->transaction, passage->statement);
    if (ok)
        ok = boarding_admits_verdict(passage);
    if (ok)
        ok = running_prepare_flight(passage, &ticket->order.request);
    /* One that is turned away meets the same refusal in its turn. */
    *session->outcome = before;
    return ok ? flight_add(session->flight, ticket) : false;
}

bool gate_record_flight(const struct session *session)
{
    size_t count = flight_count(session->flight);
    bool has_write = false;

    for (size_t i = 0; i < count; i++) {
        struct ticket *ticket = flight_ticket(session->flight, i);
        struct passage passage = enter(session, ticket->passage.call);

        passage.facts = ticket->passage.facts;
        passage.verdict = ticket->passage.verdict;
        has_write |= passage_writes(&passage);
        /* The last record is on disk only once all are. */
        if (!record_decision(&passage, has_write && i + 1 == count ? AUDIT_ON_DISK : AUDIT_WRITTEN))
            return false;
        ticket->seq = record_seq(session->recorder);
    }
    return true;
}

static bool take_turn(struct passage passage, struct result *result, const struct fault **cut)
{
    const struct session *session = passage.session;
    const struct ticket *ticket = flight_take(session->flight);

    record_resume(session->recorder, ticket->seq);
    if (strcmp(ticket->passage.statement->source, passage.statement->source) != 0) {
        outcome_fatal(session->outcome, "XX000", "a pipeline's statements are out of step");
        return fail(&passage);
    }
    passage.facts = ticket->passage.facts;
    passage.verdict = ticket->passage.verdict;
    passage.in_flight = &ticket->order.request;
    if (!complete(&passage, result, cut))
        return false;
    if (!flight_is_out(session->flight))
        flight_clear(session->flight);
    return true;
}

bool gate_execute(const struct session *session, const struct call *call, struct result *result,
                  const struct fault **cut)
{
    struct passage passage = enter(session, call);

    if (flight_is_out(session->flight))
        return take_turn(passage, result, cut);
    passage.may_recall = may_recall(session, call->statement);
    if (pass(passage, result, cut))
        return true;
    return session->outcome->error.outdated && pass(enter(session, call), result, cut);
}
