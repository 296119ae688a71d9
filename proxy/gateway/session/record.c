/* Builds the session's audit records. */
#include "proxy/gateway/session/record.h"

#include "base/clock.h"
#include "proxy/common/log.h"
#include "translator/errors.h"

#include <pthread.h>

struct recorder {
    const struct session_setup *setup;
    const struct grant *grant;
    struct outcome *outcome;
    pthread_mutex_t appending; /* the trail takes one thread at a time */
    uint64_t seq;
    int64_t started_us;
    bool is_connected;
};

struct recorder *recorder_new(const struct session_setup *setup, const struct grant *grant,
                              struct outcome *outcome, struct arena *lifetime)
{
    struct recorder *recorder = arena_alloc(lifetime, sizeof *recorder);

    *recorder = (struct recorder){setup, grant, outcome, PTHREAD_MUTEX_INITIALIZER};
    return recorder;
}

void record_start_clock(struct recorder *recorder)
{
    recorder->started_us = clock_us();
}

uint64_t record_seq(const struct recorder *recorder)
{
    return recorder->seq;
}

static uint64_t append(struct recorder *recorder, struct audit_record *record, enum audit_wait wait)
{
    const struct session_setup *setup = recorder->setup;
    const struct identity *identity = recorder->grant->identity;

    record->alias = recorder->grant->alias;
    record->session = setup->id;
    record->client = setup->client;
    if (!record->identity)
        record->identity = setup->is_operator ? "operator" : identity ? identity->name : NULL;
    pthread_mutex_lock(&recorder->appending);
    uint64_t seq = audit_append(setup->audit, record, wait);
    pthread_mutex_unlock(&recorder->appending);
    return seq;
}

bool record_request(struct recorder *recorder, struct audit_record record,
                    const struct statement *statement, const struct verdict *verdict,
                    enum audit_wait wait)
{
    const char *verbs[VERB_COUNT];

    if (statement) {
        record.verbs = verbs;
        record.verb_count = verb_names(statement->verbs, verbs);
        record.sql = statement->source;
        record.sql_length = statement->source_length;
    }
    if (verdict) {
        record.tables = verdict->tables.items;
        record.table_count = verdict->tables.count;
    }
    recorder->seq = append(recorder, &record, wait);
    if (!recorder->seq)
        return outcome_fail(recorder->outcome, "58030",
                            "audit_unavailable: the audit trail cannot be written, so nothing "
                            "runs; ask the operator to check the gateway's disk");
    recorder->is_connected |= record.event == AUDIT_CONNECT && !record.reason;
    return true;
}

bool record_refusal(struct recorder *recorder, struct audit_record record,
                    const struct statement *statement, const struct verdict *verdict)
{
    bool is_connect = record.event == AUDIT_CONNECT;

    record.decision = decision_name(DECISION_DENY);
    record.reason = recorder->outcome->reason;
    if (!statement)
        record.detail = recorder->outcome->error.fault.message;
    link_count(recorder->setup->link,
               is_connect ? METRIC_CONNECTIONS_REFUSED : METRIC_STATEMENTS_REFUSED, 1);
    return record_request(recorder, record, statement, verdict, AUDIT_WRITTEN);
}

bool record_disconnect(struct recorder *recorder, const char *detail)
{
    struct audit_record record = {.event = AUDIT_DISCONNECT, .detail = detail};

    return !recorder->is_connected || append(recorder, &record, AUDIT_WRITTEN) != 0;
}

/* The work is done by now, so a result that cannot be recorded changes nothing for the client. */
static uint64_t record_result(struct recorder *recorder, struct audit_record record,
                              struct audit_result result)
{
    result.duration_us = clock_us() - recorder->started_us;
    record.event = AUDIT_RESULT;
    record.statement = recorder->seq;
    record.result = &result;
    link_count(recorder->setup->link, METRIC_STATEMENT_MICROSECONDS, (uint64_t)result.duration_us);

    uint64_t seq = append(recorder, &record, AUDIT_WRITTEN);
    if (!seq)
        log_line(LOG_LEVEL_ERROR, "a result record could not be written to the audit trail");
    return seq;
}

uint64_t record_success(struct recorder *recorder, const struct result *result)
{
    const char *warnings = NULL;
    bool truncated = result->cut != RESULT_WHOLE;

    for (size_t i = 0; i < result->warning_count; i++) {
        const char *text = result->warnings[i].fault.message;
        warnings = warnings ? arena_printf(result->arena, "%s\n%s", warnings, text) : text;
    }
    link_count(recorder->setup->link, METRIC_ROWS, result->row_count);
    if (truncated)
        link_count(recorder->setup->link, METRIC_TRUNCATIONS, 1);
    return record_result(recorder, (struct audit_record){.detail = warnings},
                         (struct audit_result){
                             .rows = result->affected ? result->affected : result->row_count,
                             .truncated = truncated,
                             .sqlstate = "00000",
                         });
}

void record_failure(struct recorder *recorder, struct outcome *outcome,
                    const struct statement *statement)
{
    const struct policy_rule *rule = recorder->grant->rule;
    const struct host_error cause = outcome->error;
    const struct audit_record record = {
        .decision = outcome->reason ? decision_name(DECISION_DENY) : NULL,
        .reason = outcome->reason,
        .detail = cause.fault.message,
    };
    uint64_t seq =
        record_result(recorder, record, (struct audit_result){.sqlstate = cause.fault.sqlstate});

    host_error_for_client(&cause, statement, rule && rule->verbatim_errors, seq,
                          &outcome->error.fault);
    outcome->error.own = true;
    outcome->reason = NULL;
}
