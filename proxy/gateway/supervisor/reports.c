/* What the gateway says of itself: readiness, the operator's status, and metrics. */
#include "proxy/gateway/supervisor/reports.h"

#include "base/clock.h"
#include "base/text.h"
#include "proxy/gateway/supervisor/approvals.h"
#include "proxy/gateway/supervisor/clients.h"
#include "proxy/gateway/supervisor/gateway.h"
#include "proxy/gateway/supervisor/helpers.h"
#include "proxy/gateway/supervisor/lacks.h"
#include "proxy/gateway/supervisor/lobby.h"
#include "proxy/gateway/supervisor/pauses.h"
#include "proxy/gateway/supervisor/policies.h"
#include "proxy/gateway/supervisor/sessions.h"

#include <cjson/cJSON.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

const char *reports_not_ready(void)
{
    if (gateway.stop_by_ms)
        return "the gateway is stopping";
    if (!policies_state()->current)
        return "there is no policy";
    if (!audit_healthy(gateway.audit))
        return "the audit trail cannot be written";
    return NULL;
}

static double seconds_between(int64_t from_ms, int64_t to_ms)
{
    int64_t seconds = (to_ms - from_ms) / 1000;

    return (double)seconds;
}

static void add_text(cJSON *object, const char *key, const char *text)
{
    struct buf visible = {0};
    struct arena arena = {0};

    text_put_visible(&visible, text, strlen(text), TEXT_ONE_LINE);
    cJSON_AddStringToObject(object, key, arena_keep(&arena, &visible));
    arena_free(&arena);
}

/* Only the first few, so that a file full of mistakes cannot outgrow the answer. */
static void add_warnings(cJSON *policy, const struct string_list *warnings)
{
    enum { MOST_WARNINGS = 50 };
    cJSON *list = cJSON_AddArrayToObject(policy, "warnings");

    for (size_t i = 0; i < warnings->count && i < MOST_WARNINGS; i++)
        cJSON_AddItemToArray(list, cJSON_CreateString(warnings->items[i]));
    cJSON_AddNumberToObject(policy, "warningCount", (double)warnings->count);
}

static void add_policy(cJSON *status)
{
    const struct policy_state *policies = policies_state();
    const char *path = gateway.options->policy_path;
    cJSON *policy = cJSON_AddObjectToObject(status, "policy");

    add_text(policy, "source", path ? path : "push");
    if (!policies->current) {
        add_text(policy, "state", policies->generation ? "dropped" : "waiting");
    } else {
        add_text(policy, "state", policies->drop_at_ms ? "grace" : "loaded");
        add_text(policy, "sha256", policies->current->sha256);
        add_text(policy, "default", policies->current->policy->default_allow ? "allow" : "deny");
        cJSON_AddNumberToObject(policy, "ageSeconds",
                                seconds_between(policies->loaded_ms, clock_ms()));
        add_warnings(policy, &policies->current->warnings);
    }
    if (policies->drop_at_ms)
        cJSON_AddNumberToObject(policy, "dropInSeconds",
                                seconds_between(clock_ms(), policies->drop_at_ms));
    if (policies->rejection.message[0])
        add_text(policy, "rejectedUpdate", policies->rejection.message);
}

/* Counts by alias. cJSON finds a key in any case, as aliases need. */
static void count_connection(const struct session_summary *session, void *status)
{
    cJSON *counts = session->is_operator ? status : cJSON_GetObjectItem(status, "connections");
    const char *key = session->is_operator ? "consoles" : session->alias;
    cJSON *count = cJSON_GetObjectItem(counts, key);

    if (session->holds_slot && count)
        cJSON_SetNumberHelper(count, count->valuedouble + 1);
    else if (session->holds_slot)
        cJSON_AddNumberToObject(counts, key, 1);
}

static void add_lacks(cJSON *described, const char *alias)
{
    cJSON *lacks = cJSON_AddObjectToObject(described, "lacks");

    for (enum protection i = 0; i < PROTECTION_COUNT; i++)
        if (lacks_reason(alias, i))
            add_text(lacks, protections[i].key, lacks_reason(alias, i));
}

static cJSON *describe_alias(const struct policy_rule *rule, const cJSON *counts)
{
    const cJSON *count = cJSON_GetObjectItem(counts, rule->alias);
    cJSON *alias = cJSON_CreateObject();
    const char *verbs[VERB_COUNT];
    unsigned verb_count = rule->access == ACCESS_NONE ? 0 : verb_names(rule->verbs, verbs);

    add_text(alias, "alias", rule->alias);
    cJSON_AddItemToObject(alias, "verbs", cJSON_CreateStringArray(verbs, (int)verb_count));
    cJSON_AddBoolToObject(alias, "writesNeedApproval",
                          rule->access == ACCESS_SUPER && (rule->verbs & VERBS_WRITING));
    cJSON_AddNumberToObject(alias, "connections", count ? count->valuedouble : 0);
    cJSON_AddNumberToObject(alias, "maxConnections", rule->max_connections);
    cJSON_AddBoolToObject(alias, "paused", pauses_include(rule->alias));
    add_lacks(alias, rule->alias);
    return alias;
}

static void add_addresses(cJSON *status)
{
    const struct endpoints *clients = &lobby_state()->endpoints;
    cJSON *listening = cJSON_AddArrayToObject(status, "listening");

    for (size_t i = 1; i < clients->count; i++)
        cJSON_AddItemToArray(listening, cJSON_CreateString(clients->items[i].name));
    if (helpers_page_address())
        add_text(status, "page", helpers_page_address());
}

void reports_status(struct buf *out)
{
    const struct snapshot *current = policies_state()->current;
    const char *not_ready = reports_not_ready();
    cJSON *status = cJSON_CreateObject();

    add_text(status, "version", LEVEE_VERSION);
    cJSON_AddNumberToObject(status, "pid", getpid());
    cJSON_AddNumberToObject(status, "uptimeSeconds",
                            seconds_between(gateway.started_ms, clock_ms()));
    cJSON_AddBoolToObject(status, "ready", !not_ready);
    if (not_ready)
        add_text(status, "notReadyBecause", not_ready);
    add_addresses(status);
    add_policy(status);
    if (*clients_rejection())
        add_text(status, "rejectedClients", clients_rejection());
    const cJSON *counts = cJSON_AddObjectToObject(status, "connections");
    cJSON_AddNumberToObject(status, "consoles", 0);
    sessions_visit(count_connection, status);
    cJSON *aliases = cJSON_AddArrayToObject(status, "aliases");
    for (size_t i = 0; current && i < current->policy->rule_count; i++)
        cJSON_AddItemToArray(aliases, describe_alias(&current->policy->rules[i], counts));
    cJSON *paused = cJSON_AddArrayToObject(status, "paused");
    for (size_t i = 0; i < pauses_list().count; i++)
        cJSON_AddItemToArray(paused, cJSON_CreateString(pauses_list().items[i]));
    cJSON_AddBoolToObject(status, "unattended", gateway.options->unattended);
    cJSON_AddNumberToObject(status, "pendingApprovals", (double)approvals_counts()->pending);
    cJSON_AddNumberToObject(status, "revision", (double)gateway.revision);

    char *text = cJSON_PrintUnformatted(status);
    buf_puts(out, text);
    cJSON_free(text);
    cJSON_Delete(status);
}

/* Prometheus's convention: a name that ends in _total is a counter. */
static void put_heading(struct buf *out, const char *name, const char *help)
{
    buf_printf(out, "# HELP levee_%s %s\n# TYPE levee_%s %s\n", name, help, name,
               strstr(name, "_total") ? "counter" : "gauge");
}

static void put_metric(struct buf *out, const char *name, uint64_t value, const char *help)
{
    put_heading(out, name, help);
    buf_printf(out, "levee_%s %" PRIu64 "\n", name, value);
}

static void put_traffic(struct buf *out)
{
    const struct session_totals totals = sessions_totals();
    const uint64_t *sums = totals.metrics;

    put_metric(out, "connections", totals.open, "Connections that are open on an alias.");
    put_metric(out, "connections_starting", lobby_state()->guest_count + sessions_count_strangers(),
               "Connections that have not named an alias yet.");
    put_metric(out, "connections_accepted_total", sums[METRIC_CONNECTIONS_ACCEPTED],
               "Connections that were let in.");
    put_metric(out, "connections_refused_total",
               sums[METRIC_CONNECTIONS_REFUSED] + lobby_state()->refused,
               "Connections that were turned away.");
    put_metric(out, "sessions_lost_total", totals.lost,
               "Sessions that crashed or had to be killed.");
    put_metric(out, "statements_allowed_total", sums[METRIC_STATEMENTS_ALLOWED],
               "Statements that passed the gate.");
    put_metric(out, "statements_refused_total", sums[METRIC_STATEMENTS_REFUSED],
               "Statements that were refused.");
    put_heading(out, "statement_seconds_total", "Time spent running statements.");
    buf_printf(out, "levee_statement_seconds_total %.6f\n",
               (double)sums[METRIC_STATEMENT_MICROSECONDS] / 1e6);
    put_metric(out, "rows_total", sums[METRIC_ROWS], "Rows returned.");
    put_metric(out, "truncations_total", sums[METRIC_TRUNCATIONS], "Results that a cap cut short.");
    put_metric(out, "timeouts_total", sums[METRIC_TIMEOUTS], "Statements that ran out of time.");
    put_metric(out, "host_errors_total", sums[METRIC_HOST_ERRORS], "Errors from databases.");
}

/* Anyone may read these, so they name no alias, table or statement. */
void reports_metrics(struct buf *out)
{
    const struct policy_state *policies = policies_state();

    put_heading(out, "build_info", "The running version.");
    buf_puts(out, "levee_build_info{version=\"" LEVEE_VERSION "\"} 1\n");
    put_metric(out, "ready", !reports_not_ready(), "1 while requests can be served.");
    put_metric(out, "audit_healthy", audit_healthy(gateway.audit),
               "1 while the audit trail takes records.");
    put_metric(out, "policy_loaded", policies->current != NULL, "1 while a policy is in force.");
    put_metric(out, "policy_source_lost", policies->drop_at_ms != 0,
               "1 during the grace after losing the policy's source.");
    put_metric(out, "policy_age_seconds",
               policies->current ? (uint64_t)(clock_ms() - policies->loaded_ms) / 1000 : 0,
               "Time since the policy came into force.");
    put_metric(out, "policy_loads_total", policies->loads, "Policies that came into force.");
    put_metric(out, "policy_rejections_total", policies->rejections, "Updates that were rejected.");
    put_traffic(out);
    put_metric(out, "approvals_pending", approvals_counts()->pending,
               "Writes that wait for a person.");
    put_heading(out, "approvals_total", "Approvals by how they ended.");
    for (enum approval_outcome outcome = 0; outcome <= APPROVAL_WITHDRAWN; outcome++)
        if (outcome != APPROVAL_PENDING)
            buf_printf(out, "levee_approvals_total{outcome=\"%s\"} %" PRIu64 "\n",
                       approvals_outcome_name(outcome), approvals_counts()->outcomes[outcome]);
}
