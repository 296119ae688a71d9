/*
 * The gate: decide, audit, approve, cost guard, run, cap. `pass`, at the end, is that list;
 * each step stands above it in the same order.
 */
#include "proxy/gateway/session/gate.h"

#include "proxy/gateway/session/approval.h"
#include "proxy/gateway/session/budget.h"
#include "proxy/gateway/session/commands.h"
#include "proxy/gateway/session/copy.h"
#include "proxy/gateway/session/hold.h"
#include "proxy/gateway/session/impact.h"
#include "proxy/gateway/session/input.h"
#include "proxy/gateway/session/parameters.h"
#include "proxy/gateway/session/set_config.h"
#include "proxy/gateway/session/transaction.h"
#include "proxy/gateway/session/withdrawal.h"
#include "translator/errors.h"
#include "translator/twin/writes.h"

#include <inttypes.h>
#include <string.h>

/* A statement on its way through. */
struct passage {
    const struct session *session;
    const struct call *call;
    const struct statement *statement;
    struct host_facts facts;
    struct verdict verdict;
    struct allowance allowance; /* of its approval */
    bool may_recall; /* old facts will do, if the host confirms them before it runs anything */
    enum { TRAIL_UNASKED, TRAIL_ACCEPTED, TRAIL_REFUSED } trail; /* its last record */
};

static int64_t timeout_ms(const struct session *session)
{
    return variables_timeout_ms(session->variables, SETTING_STATEMENT_TIMEOUT);
}

static bool writes(const struct passage *passage)
{
    return passage->statement->verbs & VERBS_WRITING;
}

static bool goes_to_catalog(const struct passage *passage)
{
    return passage->statement->kind == STATEMENT_SNAPSHOT || passage->verdict.uses_catalog;
}

static const char *show_setting(void *transaction, const char *name)
{
    enum setting setting = settings_find(name);
    const char *value;

    return setting < SETTING_COUNT && transaction_show(transaction, setting, &value) ? value : NULL;
}

static const struct catalog_viewer *viewer_of(const struct session *session)
{
    struct catalog_viewer *viewer = arena_alloc(session->arena, sizeof *viewer);

    *viewer = session->grant->viewer;
    viewer->setting = show_setting;
    viewer->context = session->transaction;
    return viewer;
}

/* Records the refusal that the outcome holds. */
static bool refuse(struct passage *passage)
{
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
    upstream_begin(session->upstream, timeout_ms(session));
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
        return refuse_unresolved(passage);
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

static bool audit(struct passage *passage)
{
    const struct session *session = passage->session;
    const struct pending_write write = pending(passage);
    const struct audit_record record = {
        .event = goes_to_catalog(passage) && !writes(passage) ? AUDIT_METADATA : AUDIT_STATEMENT,
        .decision = decision_name(passage->verdict.decision),
        .detail = passage->call->detail,
        .approval_id = approval_covering(session, &write),
    };
    /* What may commit a transaction's writes is a write. */
    bool may_commit = passage->statement->kind == STATEMENT_SESSION &&
                      transaction_has_written(session->transaction) &&
                      commands_commit(passage->statement);

    link_count(session->setup->link, METRIC_STATEMENTS_ALLOWED, 1);
    return put_on_trail(passage, record,
                        writes(passage) || may_commit ? AUDIT_ON_DISK : AUDIT_WRITTEN);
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

static enum counting_time counted_at(const struct passage *passage)
{
    return hold_time(passage->session->grant->rule, passage->statement, &passage->facts,
                     &passage->allowance);
}

/* For a limited write that could not be undone. Counting outdates the facts. */
static bool count_first(struct passage *passage)
{
    const struct pending_write write = pending(passage);

    if (counted_at(passage) != COUNTED_BEFORE)
        return true;
    if (!impact_check_first(passage->session, &write, &passage->allowance))
        return fail(passage);
    return decide(passage);
}

static struct host_request request_for(const struct passage *passage)
{
    const struct call *call = passage->call;

    return (struct host_request){
        .rule = passage->session->grant->rule,
        .statement = passage->statement,
        .facts = &passage->facts,
        .parameters = parameters_for_host(call->parameters, call->parameter_count,
                                          passage->session->grant->rule, passage->session->arena),
        .parameter_count = call->parameter_count,
        .described = call->described,
        .plan = call->plan,
        .read_only = !writes(passage),
        .calls_trusted = passage->verdict.calls_trusted,
        .timeout_ms = timeout_ms(passage->session),
    };
}

/* The one step that makes the text which the engine gets. */
static bool finish_text(struct passage *passage, struct host_request *request)
{
    const struct session *session = passage->session;
    struct editor editor = statement_editor(passage->statement, session->arena);

    if (passage->statement->kind == STATEMENT_SNAPSHOT)
        return true;
    catalog_edit_roles(request, &editor);
    if (writes(passage) && policy_hides(request->rule))
        twin_writes_edit(request, &editor);
    if (passage->verdict.hiding.count)
        twins_edit(request, &editor);
    if (passage->verdict.uses_catalog &&
        !catalog_edit(upstream_catalog(session->upstream), viewer_of(session), request, &editor,
                      &session->outcome->error))
        return false;
    if (!set_config_edit(session, passage->statement, passage->call, request->max_rows > 0,
                         &editor))
        return false;
    return host_finish_text(upstream_host(session->upstream), request, &editor,
                            &session->outcome->error);
}

static bool guard_cost(struct passage *passage, const struct host_request *request)
{
    const struct session *session = passage->session;
    const struct policy_rule *rule = request->rule;
    struct scan_estimate scan = {0};

    if (!rule->max_scan_rows || passage->statement->kind != STATEMENT_HOST || request->catalog_only)
        return true;
    if (!host_estimate(upstream_host(session->upstream), request, rule->max_rows, session->arena,
                       &scan, &session->outcome->error))
        return false;
    if (scan.rows <= rule->max_scan_rows)
        return true;
    /* The estimate would count hidden rows. */
    const char *many =
        policy_hides(rule) ? "too many" : arena_printf(session->arena, "about %" PRIu64, scan.rows);

    return outcome_refuse(session->outcome, "plan_too_expensive", "54000",
                          "plan_too_expensive: this would scan %s rows of \"%s\" under "
                          "a sort, aggregate, join or DISTINCT, and maxScanRows is %" PRIu64
                          "; filter or order by an indexed column",
                          many, scan.table, rule->max_scan_rows);
}

/* Runs a write so that it can be undone once its effect is known. Until then no row goes out. */
static bool run_held(struct passage *passage, const struct host_request *request,
                     struct result *result)
{
    const struct session *session = passage->session;

    result->drain = NULL;
    if (!transaction_hold(session->transaction))
        return false;
    bool keep =
        host_run(upstream_host(session->upstream), request, result, &session->outcome->error);
    if (keep && result->cut == RESULT_CUT_BY_BUDGET)
        keep = budget_refuse(session->budget);
    if (keep)
        keep = hold_check(request->rule, &passage->allowance, result->affected, session->outcome);
    /* A rollback may free what the facts point to. */
    withdrawal_unwatch(session);
    return transaction_end_hold(session->transaction, keep);
}

static bool run_request(struct passage *passage, const struct host_request *request,
                        struct result *result)
{
    const struct session *session = passage->session;

    if (passage->statement->kind == STATEMENT_SNAPSHOT)
        return catalog_run(upstream_catalog(session->upstream), viewer_of(session), request, result,
                           &session->outcome->error);
    if (!budget_meter(session->budget, request, result))
        return false;
    if (counted_at(passage) == COUNTED_AFTER || budget_may_undo(request))
        return run_held(passage, request, result);
    return host_run(upstream_host(session->upstream), request, result, &session->outcome->error);
}

static bool run_finished(struct passage *passage, struct host_request *request,
                         struct result *result)
{
    const struct session *session = passage->session;

    if (!guard_cost(passage, request))
        return false;
    if (watchdog_interrupted(session->watchdog))
        return outcome_fail(session->outcome, "57014", "interrupted");

    result->max_rows = request->max_rows;
    if (!passage->statement->copy)
        return run_request(passage, request, result);
    struct transfer *transfer = copy_begin(session, request, result);
    if (!transfer)
        return false;
    bool ok = run_request(passage, request, result);
    return copy_end(transfer, ok);
}

/* A write that leaves its filter fails on the host, by a check that Levee has put into it. */
static void name_row_denial(struct outcome *outcome)
{
    const char *denial = twin_writes_denial(&outcome->error);

    if (denial)
        outcome_refuse(outcome, reason_code(REASON_ROW_DENIED), "42501", "%s", denial);
}

static bool run_on_host(struct passage *passage, struct result *result)
{
    const struct session *session = passage->session;
    const struct statement *statement = passage->statement;
    struct host_request request = request_for(passage);

    request.max_rows = result->max_rows;
    if (request.parameter_count < statement->parameter_count && !(statement->verbs & VERB_CREATE))
        return outcome_fail(session->outcome, "42P02", "there is no value for parameter $%u",
                            statement->parameter_count);
    /* A COPY can fail after its rows are written, and must then leave none. */
    bool may_be_undone = passage->call->pipelined || statement->copy;
    if (passage->verdict.absent_constraint)
        return outcome_fail(session->outcome, "42704", "constraint \"%s\" does not exist",
                            passage->verdict.absent_constraint);
    if (passage->verdict.locks_session)
        upstream_note_locks(session->upstream);
    bool is_ready = statement->kind == STATEMENT_HOST
                        ? transaction_enter(session->transaction, statement, may_be_undone)
                        : transaction_protect(session->transaction);
    if (!is_ready || !finish_text(passage, &request))
        return false;

    struct admission admission = {session, statement, &passage->facts, passage->verdict.decision,
                                  session->grant->generation};
    withdrawal_watch(&admission);
    bool ok = run_finished(passage, &request, result);
    withdrawal_unwatch(session);
    if (!ok && writes(passage) && request.rule->row_rule_count)
        name_row_denial(session->outcome);
    if (statement->verbs & (VERBS_STRUCTURE | VERBS_CODE))
        upstream_invalidate(session->upstream);
    if (ok && (statement->copy ? result->affected : result->row_count))
        ok = set_config_apply(session, statement, passage->call);
    return ok;
}

/* The empty statement has none. */
static bool run_command(struct passage *passage, struct result *result)
{
    const struct statement *statement = passage->statement;

    return statement->command_count ? commands_run(passage->session, statement->commands, result)
                                    : true;
}

static bool run(struct passage *passage, struct result *result)
{
    const struct session *session = passage->session;
    const struct policy_rule *rule = session->grant->rule;
    bool is_command = passage->statement->kind == STATEMENT_SESSION;

    result->arena = session->arena;
    result->max_rows = rule->max_rows;
    result->max_bytes = rule->max_result_bytes;
    /* A client that wants an error in place of a cut result must not get its first rows. */
    if (rule->error_on_row_limit)
        result->drain = NULL;
    upstream_begin(session->upstream, is_command ? rule->query_timeout_ms : timeout_ms(session));
    bool ok = (is_command ? run_command : run_on_host)(passage, result);
    for (size_t i = 0; i < result->warning_count; i++)
        twins_scrub(upstream_twins(session->upstream), result->warnings[i].fault.message);
    return upstream_end(session->upstream, ok, !is_command && !writes(passage));
}

static bool cap(struct passage *passage, const struct result *result, const struct fault **cut)
{
    const struct session *session = passage->session;
    bool by_rows = result->cut == RESULT_CUT_BY_ROWS;

    *cut = NULL;
    if (result->cut == RESULT_WHOLE)
        return true;

    if (result->cut == RESULT_CUT_BY_MEMORY) {
        /* After a write, an error alone would say that it has not happened. */
        session->outcome->ends_session |= writes(passage);
        return outcome_fail(session->outcome, "53200", RESULT_NO_MEMORY);
    }

    struct fault *fault = arena_alloc(session->arena, sizeof *fault);
    if (result->cut == RESULT_CUT_BY_BUDGET) {
        if (!writes(passage) || passage->statement->copy)
            return budget_refuse(session->budget);
        budget_warn(session->budget, fault);
        *cut = fault;
        return true;
    }

    /* A write has happened, and an error would say otherwise. But a short file looks whole. */
    bool is_copy = passage->statement->copy != NULL;
    bool is_error =
        is_copy ||
        (!writes(passage) && (session->grant->rule->error_on_row_limit || result->row_count == 0));
    fault_set(fault, is_error ? "54000" : "01000", "%s %" PRIu64 " %s; %s",
              is_error ? "result_too_large: the result would be truncated at"
                       : "result truncated at",
              by_rows ? result->max_rows : result->max_bytes,
              by_rows ? "rows (maxRowsPerQuery)" : "bytes (maxResultBytes)",
              by_rows ? "filter, aggregate, or page with ORDER BY and LIMIT"
                      : "select fewer rows, or part of the large values");
    *cut = fault;
    if (!is_error || (passage->call->in_parts && !is_copy))
        return true;
    return outcome_refuse(session->outcome, "result_too_large", fault->sqlstate, "%s",
                          fault->message);
}

/* Rows that went out before a failure count like any others, in the trail and in the budget. */
static bool deliver(struct passage *passage, struct result *result, const struct fault **cut)
{
    const struct session *session = passage->session;

    record_follow(session->recorder, result);
    bool ok = run(passage, result);
    if (ok)
        ok = cap(passage, result, cut);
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
    if (writes(passage))
        approval_note_write(session, &write, result->affected);
}

static const char *whole_tag(const struct passage *passage, const struct result *result)
{
    const struct statement *statement = passage->statement;

    if (statement->kind == STATEMENT_SESSION)
        return result->tag;
    if (statement->copy)
        return arena_printf(result->arena, "COPY %" PRIu64, result->affected);
    if (statement->explain)
        return "EXPLAIN";
    if (statement->lead == VERB_SELECT && (result->columns.count || !result->tag))
        return arena_printf(result->arena, "SELECT %" PRIu64, result->row_count);
    if (result->tag || !(statement->lead & VERBS_DATA))
        return result->tag ? result->tag : statement->tag;
    return arena_printf(result->arena, "%s %s%" PRIu64, verb_name(statement->lead),
                        statement->lead == VERB_INSERT ? "0 " : "", result->affected);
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

bool gate_admit(const struct session *session, const struct statement *statement)
{
    const struct call call = {.statement = statement};
    struct passage passage = enter(session, &call);

    return decide(&passage);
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

static bool describe_on_host(struct passage *passage, struct description *description)
{
    const struct session *session = passage->session;
    struct host_request request = request_for(passage);

    if (!transaction_protect(session->transaction) || !finish_text(passage, &request))
        return false;
    if (passage->statement->kind == STATEMENT_SNAPSHOT)
        return catalog_describe(upstream_catalog(session->upstream), viewer_of(session), &request,
                                session->arena, description, &session->outcome->error);
    return host_describe(upstream_host(session->upstream), &request, session->arena, description,
                         &session->outcome->error);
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

    upstream_begin(session->upstream, timeout_ms(session));
    bool ok = describe_on_host(&passage, description);
    if (!upstream_end(session->upstream, ok, true))
        return fail(&passage);
    return true;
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
    if (!deliver(&passage, result, cut))
        return false;
    succeed(&passage, result);
    result->tag = whole_tag(&passage, result);
    return true;
}

/* A read that has told the client nothing before it runs can be decided again if need be. */
static bool may_recall(const struct session *session, const struct statement *statement)
{
    const struct policy_rule *rule = session->grant->rule;

    return statement->verbs == VERB_SELECT && !statement->copy && rule && !policy_hides(rule);
}

bool gate_execute(const struct session *session, const struct call *call, struct result *result,
                  const struct fault **cut)
{
    struct passage passage = enter(session, call);

    passage.may_recall = may_recall(session, call->statement);
    if (pass(passage, result, cut))
        return true;
    return session->outcome->error.outdated && pass(enter(session, call), result, cut);
}
