/* Builds the session's audit records. */
#include "proxy/gateway/session/record.h"

#include "base/clock.h"
#include "proxy/common/log.h"
#include "proxy/gateway/session/state.h"
#include "translator/errors.h"

static uint64_t append(const struct session *session, struct audit_record *record,
                       enum audit_wait wait)
{
    record->alias = session->alias;
    record->session = session->setup.id;
    record->client = session->setup.client;
    if (!record->identity)
        record->identity = session->setup.is_operator ? "operator"
                           : session->identity        ? session->identity->name
                                                      : NULL;
    return audit_append(session->setup.audit, record, wait);
}

uint64_t record_append(struct session *session, struct audit_record *record, enum audit_wait wait)
{
    uint64_t seq = append(session, record, wait);

    if (!seq)
        fault_set(&session->fault, "58030",
                  "audit_unavailable: the audit trail cannot be written, so nothing runs; ask the "
                  "operator to check the gateway's disk");
    return seq;
}

bool record_statement(struct session *session, const struct statement *statement,
                      const struct verdict *verdict, struct audit_record record,
                      enum audit_wait wait)
{
    const char *verbs[VERB_COUNT];

    record.verbs = verbs;
    record.verb_count = verb_names(statement->verbs, verbs);
    record.tables = verdict->tables.items;
    record.table_count = verdict->tables.count;
    record.sql = statement->source;
    record.sql_length = statement->source_length;
    session->seq = record_append(session, &record, wait);
    return session->seq != 0;
}

/* The work is done by now, so a result that cannot be recorded changes nothing for the client. */
static uint64_t record_result(struct session *session, struct audit_record record,
                              struct audit_result result)
{
    result.duration_us = clock_us() - session->started_us;
    record.event = AUDIT_RESULT;
    record.statement = session->seq;
    record.result = &result;
    link_count(session->setup.link, METRIC_STATEMENT_MICROSECONDS, (uint64_t)result.duration_us);

    uint64_t seq = append(session, &record, AUDIT_WRITTEN);
    if (!seq)
        log_line(LOG_LEVEL_ERROR, "a result record could not be written to the audit trail");
    return seq;
}

uint64_t record_success(struct session *session, const struct result *result)
{
    const char *warnings = NULL;
    bool truncated = result->cut != RESULT_WHOLE;

    for (size_t i = 0; i < result->warning_count; i++) {
        const char *text = result->warnings[i].fault.message;
        warnings = warnings ? arena_printf(&session->arena, "%s\n%s", warnings, text) : text;
    }
    link_count(session->setup.link, METRIC_ROWS, result->row_count);
    if (truncated)
        link_count(session->setup.link, METRIC_TRUNCATIONS, 1);
    return record_result(session, (struct audit_record){.detail = warnings},
                         (struct audit_result){
                             .rows = result->affected ? result->affected : result->row_count,
                             .truncated = truncated,
                             .sqlstate = "00000",
                         });
}

void record_failure(struct session *session, const struct statement *statement)
{
    const struct fault *cause = session->host_failed ? &session->host_error.fault : &session->fault;
    const struct audit_record record = {
        .decision = session->late_refusal ? decision_name(DECISION_DENY) : NULL,
        .reason = session->late_refusal,
        .detail = cause->message,
    };
    uint64_t seq =
        record_result(session, record, (struct audit_result){.sqlstate = cause->sqlstate});

    session->late_refusal = NULL;
    if (!session->host_failed)
        return;
    session->host_failed = false;
    link_count(session->setup.link, METRIC_HOST_ERRORS, 1);
    host_error_for_client(&session->host_error, statement,
                          session->grant.rule && session->grant.rule->verbatim_errors, seq,
                          &session->fault);
}
