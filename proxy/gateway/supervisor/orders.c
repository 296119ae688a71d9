/* Lists sessions, ends one, and pauses or resumes an alias. */
#include "proxy/gateway/supervisor/orders.h"

#include "base/clock.h"
#include "base/text.h"
#include "proxy/common/agent.h"
#include "proxy/common/log.h"
#include "proxy/gateway/supervisor/gateway.h"
#include "proxy/gateway/supervisor/pauses.h"
#include "proxy/gateway/supervisor/policies.h"
#include "proxy/gateway/supervisor/sessions.h"

#include <cjson/cJSON.h>
#include <string.h>

/* A client's text may hold any bytes, and JSON only UTF-8. */
static void add_text(cJSON *object, const char *key, const char *text)
{
    struct buf visible = {0};
    struct arena arena = {0};
    size_t length = strlen(text);

    if (text_valid_prefix(text, length) < length) {
        text_put_visible(&visible, text, length, TEXT_KEEP_LINES);
        text = arena_keep(&arena, &visible);
    }
    cJSON_AddItemToObject(object, key, length ? cJSON_CreateString(text) : cJSON_CreateNull());
    arena_free(&arena);
}

static void add_age(cJSON *object, const char *key, int64_t since_ms)
{
    int64_t seconds = (clock_ms() - since_ms) / 1000;

    cJSON_AddNumberToObject(object, key, (double)seconds);
}

static void describe_session(const struct session_summary *session, void *list)
{
    struct activity_view view;

    if (!session->holds_slot)
        return;
    activity_read(session->activity, &view);
    cJSON *object = cJSON_CreateObject();
    add_text(object, "session", session->id);
    add_text(object, "alias", session->alias);
    add_text(object, "agent", agent_name(view.identity, view.application, view.user));
    add_text(object, "identity", view.identity);
    add_text(object, "user", view.user);
    add_text(object, "application", view.application);
    add_text(object, "client", session->client);
    add_age(object, "ageSeconds", session->started_ms);
    add_text(object, "transaction",
             view.transaction == 'T'   ? "open"
             : view.transaction == 'E' ? "failed"
                                       : "none");
    add_text(object, "state",
             session->awaits_approval ? "waiting"
             : view.sql_since_ms      ? "running"
                                      : "idle");
    add_text(object, "sql", view.sql_since_ms ? view.sql : "");
    if (view.sql_since_ms) {
        cJSON_AddNumberToObject(object, "sqlBytes", (double)view.sql_length);
        add_age(object, "sqlSeconds", view.sql_since_ms);
    }
    cJSON_AddItemToArray(list, object);
}

void orders_list_sessions(struct buf *out)
{
    cJSON *list = cJSON_CreateArray();

    sessions_visit(describe_session, list);
    char *text = cJSON_PrintUnformatted(list);
    buf_puts(out, text);
    cJSON_free(text);
    cJSON_Delete(list);
}

static bool record(struct audit_record order, const char *who)
{
    order.event = AUDIT_OPERATOR;
    order.decided_by = who;
    gateway.revision++;
    log_line(LOG_LEVEL_INFO, "%s %s %s", who, order.decision,
             order.session ? order.session : order.alias);
    return audit_append(gateway.audit, &order, AUDIT_WRITTEN) != 0;
}

/* What stops an agent takes effect even if the trail refuses its record. */
static bool confirm(const char *subject, const char *deed, bool is_recorded, struct fault *said)
{
    fault_set(said, "00000", "%s %s%s", subject, deed,
              is_recorded ? "" : ", but the audit trail did not take the record of it");
    return is_recorded;
}

bool orders_kill(const char *session, const char *who, struct fault *said)
{
    struct session_summary killed;
    struct activity_view view;

    if (!sessions_dismiss(session, &killed))
        return fault_set(said, "55000", "no such session is open; `levee sessions` lists them");
    activity_read(killed.activity, &view);
    const struct audit_record order = {
        .decision = "killed",
        .alias = killed.alias,
        .session = killed.id,
        .client = killed.client,
        .identity = *view.identity ? view.identity : NULL,
        .user = *view.user ? view.user : NULL,
        .application = *view.application ? view.application : NULL,
    };
    return confirm(session, "killed", record(order, who), said);
}

/* A misspelt alias must not look like a stopped agent. Without a policy, any name may come. */
static bool may_be_served(const char *alias)
{
    const struct snapshot *current = policies_state()->current;

    if (!current || current->policy->default_allow)
        return true;
    for (size_t i = 0; i < current->policy->rule_count; i++)
        if (!strcasecmp(current->policy->rules[i].alias, alias))
            return true;
    return false;
}

bool orders_pause(const char *alias, const char *who, struct fault *said)
{
    if (!policy_valid_alias(alias) || !may_be_served(alias))
        return fault_set(said, "55000", "the policy has no such alias; `levee status` lists them");
    bool is_saved = pauses_add(alias, said);
    sessions_bind_pauses();
    bool is_recorded = record((struct audit_record){.decision = "paused", .alias = alias}, who);
    return is_saved ? confirm(alias, "paused", is_recorded, said) : false;
}

bool orders_resume(const char *alias, const char *who, struct fault *said)
{
    if (!policy_valid_alias(alias))
        return fault_set(said, "55000", "that is no alias; `levee status` shows what is paused");
    if (pauses_include(alias) &&
        !record((struct audit_record){.decision = "resumed", .alias = alias}, who))
        return fault_set(said, "58030", "%s stays paused: the audit trail cannot be written",
                         alias);
    if (!pauses_remove(alias, said))
        return false;
    sessions_bind_pauses();
    return confirm(alias, "resumed", true, said);
}
