/* Makes the final text, guards its cost, and runs it under its deadline. */
#include "proxy/gateway/session/running.h"

#include "proxy/gateway/session/budget.h"
#include "proxy/gateway/session/commands.h"
#include "proxy/gateway/session/copy.h"
#include "proxy/gateway/session/flight.h"
#include "proxy/gateway/session/parameters.h"
#include "proxy/gateway/session/set_config.h"
#include "proxy/gateway/session/transaction.h"
#include "proxy/gateway/session/withdrawal.h"
#include "translator/twin/writes.h"

#include <inttypes.h>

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
        .read_only = !passage_writes(passage),
        .calls_trusted = passage->verdict.calls_trusted,
        .timeout_ms = passage_timeout_ms(passage),
        .counters = *upstream_counters(passage->session->upstream),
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
    if (passage_writes(passage) && policy_hides(request->rule))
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
    if (passage_counted_at(passage) == COUNTED_AFTER || budget_may_undo(request))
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
    if (!ok && passage_writes(passage) && request.rule->row_rule_count)
        name_row_denial(session->outcome);
    if (statement->verbs & (VERBS_STRUCTURE | VERBS_CODE))
        upstream_invalidate(session->upstream);
    if (ok && (statement->copy ? result->affected : result->row_count))
        ok = set_config_apply(session, statement, passage->call);
    return ok;
}

bool running_prepare_flight(struct passage *passage, struct host_request *request)
{
    const struct session *session = passage->session;

    *request = request_for(passage);
    request->max_rows = request->rule->max_rows;
    request->in_flight = true;
    if (!finish_text(passage, request))
        return false;
    return host_may_send(upstream_host(session->upstream), request);
}

/* The first statement of a flight sends them all. */
static bool run_in_flight(struct passage *passage, struct result *result)
{
    const struct session *session = passage->session;
    struct host_request request = *passage->in_flight;
    struct admission admission = {session, passage->statement, &passage->facts,
                                  passage->verdict.decision, session->grant->generation};

    request.described = passage->call->described;
    if (!withdrawal_check(&admission))
        return false;
    if (!transaction_enter(session->transaction, passage->statement, passage->call->pipelined))
        return false;
    if (!flight_send(session->flight, &session->outcome->error))
        return false;
    request.seat = passage->in_flight->seat;
    withdrawal_watch(&admission);
    bool ok = run_request(passage, &request, result);
    withdrawal_unwatch(session);
    return ok;
}

/* The empty statement has none. */
static bool run_command(struct passage *passage, struct result *result)
{
    const struct statement *statement = passage->statement;

    return statement->command_count ? commands_run(passage->session, statement->commands, result)
                                    : true;
}

/* A session statement, such as a driver's SAVEPOINT, leaves the rows that were found. */
static void keep_counters(struct counters *counters, const struct result *result, bool ok,
                          bool is_command)
{
    if (!is_command)
        *counters = ok ? result->counters : (struct counters){0};
    counters->changed = ok && !result->columns.count ? result->counters.changed : -1;
}

bool running_run(struct passage *passage, struct result *result)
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
    upstream_begin(session->upstream,
                   is_command ? rule->query_timeout_ms : passage_timeout_ms(passage));
    bool ok = is_command           ? run_command(passage, result)
              : passage->in_flight ? run_in_flight(passage, result)
                                   : run_on_host(passage, result);
    keep_counters(upstream_counters(session->upstream), result, ok, is_command);
    for (size_t i = 0; i < result->warning_count; i++)
        twins_scrub(upstream_twins(session->upstream), result->warnings[i].fault.message);
    /* A write in a flight is in a transaction, which the failure undoes. */
    return upstream_end(session->upstream, ok,
                        !is_command && (!passage_writes(passage) || passage->in_flight));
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

bool running_describe(struct passage *passage, struct description *description)
{
    const struct session *session = passage->session;

    upstream_begin(session->upstream, passage_timeout_ms(passage));
    bool ok = describe_on_host(passage, description);
    return upstream_end(session->upstream, ok, true);
}
