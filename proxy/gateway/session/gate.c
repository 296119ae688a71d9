/*
 * The gate: decide, audit, approve, cost guard, run, cap. gate_execute, at the end, is that list;
 * each step stands above it in the same order.
 */
#include "proxy/gateway/session/gate.h"

#include "base/clock.h"
#include "proxy/gateway/session/commands.h"
#include "proxy/gateway/session/grant.h"
#include "proxy/gateway/session/host_call.h"
#include "proxy/gateway/session/parameters.h"
#include "proxy/gateway/session/record.h"
#include "proxy/gateway/session/reply.h"
#include "proxy/gateway/session/state.h"

#include <inttypes.h>
#include <string.h>

/* A statement on its way through. */
struct passage {
    struct session *session;
    const struct call *call;
    const struct statement *statement;
    struct host_facts facts;
    struct verdict verdict;
};

static int64_t timeout_ms(const struct session *session)
{
    return variables_timeout_ms(session, SETTING_STATEMENT_TIMEOUT);
}

static bool writes(const struct passage *passage)
{
    return passage->statement->verbs & VERBS_WRITING;
}

static bool goes_to_catalog(const struct passage *passage)
{
    return passage->statement->kind == STATEMENT_SNAPSHOT || passage->verdict.uses_catalog;
}

/* Records the refusal that session.fault holds. */
static bool refuse(struct passage *passage, const char *reason)
{
    const struct audit_record record = {
        .event = AUDIT_STATEMENT, .decision = decision_name(DECISION_DENY), .reason = reason};

    link_count(passage->session->setup.link, METRIC_STATEMENTS_REFUSED, 1);
    /* Either way it is refused; a failure to record only changes what the client is told. */
    bool recorded = record_statement(passage->session, passage->statement, &passage->verdict,
                                     record, AUDIT_WRITTEN);
    if (recorded && passage->session->host_failed)
        record_failure(passage->session, passage->statement);
    passage->session->host_failed = false;
    return false;
}

/* Looks up what the statement's names mean on the host. They travel as bound values. */
static bool learn_facts(struct passage *passage)
{
    struct session *session = passage->session;

    passage->facts = session->info->facts;
    if (passage->statement->kind != STATEMENT_HOST)
        return true;
    host_call_begin(session, timeout_ms(session));
    bool ok = transaction_protect(session) &&
              host_resolve(session->host, passage->statement, &session->arena, &passage->facts,
                           &session->host_error);
    return host_call_end(session, ok, true);
}

static bool decide(struct passage *passage)
{
    struct session *session = passage->session;
    const struct statement *statement = passage->statement;
    const struct verdict *verdict = &passage->verdict;
    const char *reason;

    if (!grant_refresh(session))
        return refuse(passage, reason_code(REASON_NO_RULE));
    if (!session->grant.policy)
        return grant_refuse_no_policy(session) || refuse(passage, "no_policy");
    if (!session->host && statement->kind == STATEMENT_HOST)
        return fault_set(&session->fault, "42501",
                         "no_rule: the database \"levee\" only lists the granted aliases "
                         "(SELECT * FROM levee_catalog.aliases); connect to one of them") ||
               refuse(passage, reason_code(REASON_NO_RULE));
    /* The host answers no look-up in a failed transaction. */
    if (session->transaction.state == TRANSACTION_FAILED &&
        (reason = transaction_refusal(session, statement)))
        return refuse(passage, reason);
    if (!learn_facts(passage))
        return refuse(passage, "host_error");

    passage->verdict = policy_decide(session->grant.policy, session->grant.rule, statement,
                                     &passage->facts, &session->arena);
    if (verdict->decision != DECISION_DENY)
        return true;
    fault_set(&session->fault, verdict->reason == REASON_LIMIT_EXCEEDED ? "54000" : "42501", "%s",
              verdict->message);
    session->fault.position = verdict->position;
    return refuse(passage, reason_code(verdict->reason));
}

static bool fits_transaction(struct passage *passage)
{
    const char *reason = transaction_refusal(passage->session, passage->statement);

    return !reason || refuse(passage, reason);
}

static bool audit(struct passage *passage)
{
    struct session *session = passage->session;
    const struct audit_record record = {
        .event = goes_to_catalog(passage) && !writes(passage) ? AUDIT_METADATA : AUDIT_STATEMENT,
        .decision = decision_name(passage->verdict.decision),
    };
    /* What may commit a transaction's writes is a write. */
    bool may_commit = passage->statement->kind == STATEMENT_SESSION &&
                      session->transaction.has_written && commands_commit(passage->statement);

    link_count(session->setup.link, METRIC_STATEMENTS_ALLOWED, 1);
    return record_statement(session, passage->statement, &passage->verdict, record,
                            writes(passage) || may_commit ? AUDIT_ON_DISK : AUDIT_WRITTEN);
}

static bool approve(struct passage *passage)
{
    struct session *session = passage->session;

    if (passage->verdict.decision != DECISION_APPROVE)
        return true;
    if (!approval_obtain(session, passage->call, &passage->verdict)) {
        record_failure(session, passage->statement);
        return false;
    }
    /* The policy and the schema may have changed during the wait. */
    session->started_us = clock_us();
    return decide(passage);
}

static struct host_request request_for(const struct passage *passage)
{
    const struct call *call = passage->call;

    return (struct host_request){
        .rule = passage->session->grant.rule,
        .statement = passage->statement,
        .facts = &passage->facts,
        .parameters = parameters_for_host(call->parameters, call->parameter_count,
                                          passage->session->grant.rule, &passage->session->arena),
        .parameter_count = call->parameter_count,
        .described = call->described,
        .plan = call->prepared && *call->prepared->name ? &call->prepared->plan : NULL,
        .read_only = !writes(passage),
        .calls_trusted = passage->verdict.calls_trusted,
        .timeout_ms = timeout_ms(passage->session),
    };
}

/* The one step that makes the text which the engine gets. */
static bool finish_text(struct passage *passage, struct host_request *request)
{
    struct session *session = passage->session;
    struct editor editor = statement_editor(passage->statement, &session->arena);

    if (passage->statement->kind == STATEMENT_SNAPSHOT)
        return true;
    if (passage->verdict.uses_catalog && !catalog_edit(session->catalog, &session->grant.viewer,
                                                       request, &editor, &session->host_error))
        return false;
    return host_finish_text(session->host, request, &editor, &session->host_error);
}

static bool guard_cost(struct passage *passage, const struct host_request *request)
{
    struct session *session = passage->session;
    const struct policy_rule *rule = request->rule;
    struct scan_estimate scan = {0};

    if (!rule->max_scan_rows || passage->statement->kind != STATEMENT_HOST || request->catalog_only)
        return true;
    if (!host_estimate(session->host, request, rule->max_rows, &session->arena, &scan,
                       &session->host_error))
        return false;
    if (scan.rows <= rule->max_scan_rows)
        return true;
    session->late_refusal = "plan_too_expensive";
    return host_refuse(&session->host_error, "54000",
                       "plan_too_expensive: this would scan about %" PRIu64 " rows of \"%s\" under "
                       "a sort, aggregate, join or DISTINCT, and maxScanRows is %" PRIu64
                       "; filter or order by an indexed column",
                       scan.rows, scan.table, rule->max_scan_rows);
}

static bool run_on_host(struct passage *passage, struct result *result)
{
    struct session *session = passage->session;
    const struct statement *statement = passage->statement;
    struct host_request request = request_for(passage);

    request.max_rows = result->max_rows;
    if (request.parameter_count < statement->parameter_count && !(statement->verbs & VERB_CREATE))
        return host_refuse(&session->host_error, "42P02", "there is no value for parameter $%u",
                           statement->parameter_count);
    if (!(statement->kind == STATEMENT_HOST
              ? transaction_enter(session, statement, passage->call->pipelined)
              : transaction_protect(session)) ||
        !finish_text(passage, &request) || !guard_cost(passage, &request))
        return false;
    if (watchdog_interrupted(session->watchdog))
        return host_refuse(&session->host_error, "57014", "interrupted");

    result->max_rows = request.max_rows;
    bool ok = statement->kind == STATEMENT_SNAPSHOT
                  ? catalog_run(session->catalog, &session->grant.viewer, &request, result,
                                &session->host_error)
                  : host_run(session->host, &request, result, &session->host_error);
    if (statement->verbs & (VERBS_STRUCTURE | VERBS_CODE)) {
        host_invalidate(session->host);
        catalog_invalidate(session->catalog);
    }
    return ok;
}

/* All but the last command of a batch are answered here; only a simple query has more than one. */
static bool run_commands(struct passage *passage, struct result *result)
{
    const struct statement *statement = passage->statement;
    const struct result fresh = *result;

    for (size_t i = 0; i < statement->command_count; i++) {
        if (i > 0) {
            reply_rows(result);
            reply_complete(passage->session, result->tag, NULL);
            ((struct row_stream *)result->context)->needs_description = true;
            *result = fresh;
        }
        if (!commands_run(passage->session, &statement->commands[i], result))
            return false;
    }
    return true;
}

static bool run(struct passage *passage, struct result *result)
{
    struct session *session = passage->session;
    const struct policy_rule *rule = session->grant.rule;
    bool is_command = passage->statement->kind == STATEMENT_SESSION;

    result->arena = &session->arena;
    result->max_rows = rule->max_rows;
    result->max_bytes = rule->max_result_bytes;
    /* A client that wants an error in place of a cut result must not get its first rows. */
    if (rule->error_on_row_limit)
        result->drain = NULL;
    host_call_begin(session, is_command ? rule->query_timeout_ms : timeout_ms(session));
    bool ok = (is_command ? run_commands : run_on_host)(passage, result);
    return host_call_end(session, ok, !is_command && !writes(passage));
}

static bool cap(struct passage *passage, const struct result *result, const struct fault **cut)
{
    struct session *session = passage->session;
    bool by_rows = result->cut == RESULT_CUT_BY_ROWS;

    *cut = NULL;
    if (result->cut == RESULT_WHOLE)
        return true;

    /* A write has happened, and an error would say otherwise. */
    bool is_error =
        !writes(passage) && (session->grant.rule->error_on_row_limit || result->row_count == 0);
    struct fault *fault = arena_alloc(&session->arena, sizeof *fault);
    fault_set(fault, is_error ? "54000" : "01000", "%s %" PRIu64 " %s; %s",
              is_error ? "result_too_large: the result would be truncated at"
                       : "result truncated at",
              by_rows ? result->max_rows : result->max_bytes,
              by_rows ? "rows (maxRowsPerQuery)" : "bytes (maxResultBytes)",
              by_rows ? "filter, aggregate, or page with ORDER BY and LIMIT"
                      : "select fewer rows, or part of the large values");
    *cut = fault;
    if (!is_error || passage->call->in_parts)
        return true;
    session->fault = *fault;
    session->late_refusal = "result_too_large";
    return false;
}

static const char *whole_tag(const struct passage *passage, const struct result *result)
{
    const struct statement *statement = passage->statement;

    if (statement->kind == STATEMENT_SESSION)
        return result->tag;
    if (statement->explain)
        return "EXPLAIN";
    if (statement->lead == VERB_SELECT && (result->columns.count || !result->tag))
        return arena_printf(result->arena, "SELECT %" PRIu64, result->row_count);
    if (result->tag || !(statement->lead & VERBS_DATA))
        return result->tag ? result->tag : statement->tag;
    return arena_printf(result->arena, "%s %s%" PRIu64, verb_name(statement->lead),
                        statement->lead == VERB_INSERT ? "0 " : "", result->affected);
}

static struct passage enter(struct session *session, const struct call *call)
{
    session->seq = 0;
    session->started_us = clock_us();
    return (struct passage){.session = session, .call = call, .statement = call->statement};
}

bool gate_admit(struct session *session, const struct statement *statement)
{
    const struct call call = {.statement = statement};
    struct passage passage = enter(session, &call);

    if (!decide(&passage))
        return false;
    if (statement->command_count <= 1)
        return true;
    fault_set(&session->fault, "42501",
              "multiple_statements: a prepared statement holds one statement; send each by itself");
    return refuse(&passage, reason_code(REASON_MULTIPLE_STATEMENTS));
}

bool gate_describe(struct session *session, const struct call *call,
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
            description->columns = commands_columns(statement->commands, &session->arena);
        return true;
    }
    if (!record_statement(session, statement, &passage.verdict, record, AUDIT_WRITTEN))
        return false;

    struct host_request request = request_for(&passage);
    host_call_begin(session, request.timeout_ms);
    bool ok = transaction_protect(session) && finish_text(&passage, &request) &&
              (statement->kind == STATEMENT_SNAPSHOT
                   ? catalog_describe(session->catalog, &session->grant.viewer, &request,
                                      &session->arena, description, &session->host_error)
                   : host_describe(session->host, &request, &session->arena, description,
                                   &session->host_error));
    if (host_call_end(session, ok, true))
        return true;
    record_failure(session, statement);
    return false;
}

bool gate_execute(struct session *session, const struct call *call, struct result *result,
                  const struct fault **cut)
{
    struct passage passage = enter(session, call);

    if (!decide(&passage) || !fits_transaction(&passage) || !audit(&passage) || !approve(&passage))
        return false;
    if (!run(&passage, result) || !cap(&passage, result, cut)) {
        record_failure(session, call->statement);
        return false;
    }
    reply_host_warnings(session, call->statement, result, record_success(session, result));
    if (writes(&passage))
        transaction_note_write(session, call->statement, result->affected);
    result->tag = whole_tag(&passage, result);
    return true;
}
