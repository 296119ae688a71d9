/* Runs a preview under the session's watchdog, beside the client's transaction. */
#include "proxy/gateway/session/impact.h"

#include "proxy/gateway/session/parameters.h"
#include "proxy/gateway/session/transaction.h"
#include "translator/preview/preview.h"

/* An answer that comes sooner waits this long at most. */
enum { PREVIEW_MS = 2000 };

static struct preview_request request_for(const struct session *session,
                                          const struct pending_write *write,
                                          const struct execution *executions, size_t count)
{
    const struct policy_rule *rule = session->grant->rule;
    int64_t timeout_ms = variables_timeout_ms(session->variables, SETTING_STATEMENT_TIMEOUT);
    struct preview_values *values = arena_array(session->arena, count, sizeof *values);

    for (size_t i = 0; i < count; i++)
        values[i] =
            (struct preview_values){parameters_for_host(executions[i].parameters,
                                                        executions[i].count, rule, session->arena),
                                    executions[i].count};
    return (struct preview_request){
        .host = upstream_host(session->upstream),
        .twins = upstream_twins(session->upstream),
        .catalog = upstream_catalog(session->upstream),
        .policy = session->grant->policy,
        .rule = rule,
        .statement = write->statement,
        .facts = write->facts,
        .executions = values,
        .execution_count = count,
        .isolation = transaction_host_isolation(session->transaction),
        .savepoint = transaction_spare_savepoint(session->transaction),
        .timeout_ms = timeout_ms,
        .engine_timeout_ms = timeout_ms,
        .arena = session->arena,
    };
}

/* After a failure the host has to be put in order too, but the first cause stays. */
static bool clean_up(const struct session *session, const struct preview_request *request, bool ok)
{
    const struct outcome cause = *session->outcome;

    if (!ok && cause.ends_session)
        return false;
    upstream_begin(session->upstream, session->grant->query_timeout_ms);
    bool is_clean = preview_end(request, &session->outcome->error);
    is_clean = upstream_end(session->upstream, is_clean, true);
    if (!ok) {
        session->outcome->error = cause.error;
        session->outcome->reason = cause.reason;
    }
    return ok && is_clean;
}

static bool work_out(const struct session *session, const struct preview_request *request,
                     struct impact *impact)
{
    upstream_begin(session->upstream, request->timeout_ms);
    bool ok = transaction_protect(session->transaction);
    if (ok)
        ok = preview_run(request, impact, &session->outcome->error);
    ok = upstream_end_optional(session->upstream, ok);
    return clean_up(session, request, ok);
}

bool impact_for_card(const struct session *session, const struct pending_write *write,
                     const struct executions *executions, struct impact *impact)
{
    struct preview_request request =
        request_for(session, write, executions->items, executions->count);

    if (request.timeout_ms > PREVIEW_MS)
        request.timeout_ms = PREVIEW_MS;
    return work_out(session, &request, impact);
}

bool impact_check_first(const struct session *session, const struct pending_write *write,
                        const struct allowance *allowance)
{
    const struct execution execution = {write->call->parameters, write->call->parameter_count};
    struct preview_request request = request_for(session, write, &execution, 1);
    struct impact impact = {0};

    request.counts_only = true;
    if (!work_out(session, &request, &impact))
        return false;
    return hold_check(request.rule, allowance, impact.binds ? impact.rows : HOLD_UNCOUNTED,
                      session->outcome);
}
