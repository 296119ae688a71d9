/* Builds the session's audit records. */
#include "proxy/gateway/session/record.h"

#include "base/clock.h"
#include "base/text.h"
#include "proxy/common/log.h"
#include "translator/errors.h"

#include <pthread.h>
#include <string.h>

/* PostgreSQL cuts these names at the same length. */
enum { NAME_SIZE = 64 };

struct recorder {
    const struct session_setup *setup;
    const struct grant *grant;
    struct outcome *outcome;
    pthread_mutex_t appending; /* the trail takes one thread at a time */
    uint64_t seq;
    int64_t started_us;
    bool is_connected;
    char user[NAME_SIZE], application[NAME_SIZE];
    const struct result *followed;
};

struct recorder *recorder_new(const struct session_setup *setup, const struct grant *grant,
                              struct outcome *outcome, struct arena *lifetime)
{
    struct recorder *recorder = arena_alloc(lifetime, sizeof *recorder);

    *recorder = (struct recorder){setup, grant, outcome, PTHREAD_MUTEX_INITIALIZER};
    return recorder;
}

static const char *identity_name(const struct recorder *recorder)
{
    const struct identity *identity = recorder->grant->identity;

    return recorder->setup->is_operator ? "operator" : identity ? identity->name : NULL;
}

static void set_name(struct recorder *recorder, char name[NAME_SIZE], const char *given)
{
    size_t length = given ? strnlen(given, NAME_SIZE) : 0;

    if (length == NAME_SIZE)
        length = text_valid_prefix(given, NAME_SIZE - 1);
    *(char *)mempcpy(name, given ? given : "", length) = '\0';
    activity_set_names(link_activity(recorder->setup->link), identity_name(recorder),
                       recorder->user, recorder->application);
}

void record_set_user(struct recorder *recorder, const char *user)
{
    set_name(recorder, recorder->user, user);
}

void record_set_application(struct recorder *recorder, const char *application)
{
    if (strcmp(recorder->application, application ? application : "") != 0)
        set_name(recorder, recorder->application, application);
}

void record_follow(struct recorder *recorder, const struct result *result)
{
    recorder->followed = result;
}

void record_start_clock(struct recorder *recorder)
{
    recorder->started_us = clock_us();
}

uint64_t record_seq(const struct recorder *recorder)
{
    return recorder->seq;
}

void record_resume(struct recorder *recorder, uint64_t seq)
{
    recorder->seq = seq;
}

static uint64_t append(struct recorder *recorder, struct audit_record *record, enum audit_wait wait)
{
    const struct session_setup *setup = recorder->setup;

    record->alias = recorder->grant->alias;
    record->session = setup->id;
    record->client = setup->client;
    if (!record->identity)
        record->identity = identity_name(recorder);
    record->user = *recorder->user ? recorder->user : NULL;
    record->application = *recorder->application ? recorder->application : NULL;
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
        record.hiding = verdict->hiding.items;
        record.hiding_count = verdict->hiding.count;
        record.resolved_tables = verdict->resolved_tables.items;
        record.resolved_table_count = verdict->resolved_tables.count;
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
                             .bytes = result->byte_count,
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
    const struct audit_result sent = {
        .rows = recorder->followed ? recorder->followed->drained_rows : 0,
        .bytes = recorder->followed ? recorder->followed->drained_bytes : 0,
        .sqlstate = cause.fault.sqlstate,
    };
    uint64_t seq = record_result(recorder, record, sent);

    host_error_for_client(&cause, statement, rule && rule->verbatim_errors, seq,
                          &outcome->error.fault);
    outcome->error.own = true;
    outcome->reason = NULL;
}
