/* Admits a client: who it is, its alias, its audit record, its host and its options. */
#include "proxy/gateway/session/startup.h"

#include "base/bounds.h"
#include "base/clock.h"
#include "proxy/common/log.h"
#include "proxy/common/password.h"
#include "proxy/gateway/session/authenticate.h"
#include "proxy/gateway/session/commands.h"
#include "proxy/gateway/session/grant.h"
#include "proxy/gateway/session/handshake.h"
#include "proxy/gateway/session/host_call.h"
#include "proxy/gateway/session/record.h"
#include "proxy/gateway/session/reply.h"
#include "proxy/gateway/session/state.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    CONSOLE_ROWS = 500,
    CONSOLE_MOST_ROWS = 100000,
    /* Longer than the adapters' own login timeouts, which give the better message. */
    CONNECT_TIMEOUT_MS = 20000,
};

static const struct host_info no_host = {
    .facts = {.dialect = DIALECT_GENERIC, .default_schema = "public"},
};

/* Records the refusal that session.fault holds. `claimed` is a name that was not proven. */
static bool refuse(struct session *session, const char *reason, const char *claimed)
{
    const struct fault refusal = session->fault;
    struct audit_record record = {
        .event = AUDIT_CONNECT,
        .identity = claimed,
        .decision = decision_name(DECISION_DENY),
        .reason = reason,
        .detail = refusal.message,
    };

    link_count(session->setup.link, METRIC_CONNECTIONS_REFUSED, 1);
    log_line(LOG_LEVEL_INFO, "refused a connection from %s: %s", session->setup.client, reason);
    session->seq = record_append(session, &record, AUDIT_WRITTEN);
    session->ending = true;
    return false;
}

static bool is_console_option(const struct session *session, const struct startup_option *option)
{
    return session->setup.is_operator && !strcmp(option->name, settings[SETTING_MAX_ROWS].name);
}

static bool read_console_rows(struct session *session, const struct startup_packet *packet)
{
    session->console_max_rows = CONSOLE_ROWS;
    for (size_t i = 0; i < packet->option_count; i++) {
        char *end;

        if (!is_console_option(session, &packet->options[i]))
            continue;
        session->console_max_rows = strtoull(packet->options[i].value, &end, 10);
        if (*end || session->console_max_rows < 1 || session->console_max_rows > CONSOLE_MOST_ROWS)
            return session_fatal(session, "22023", "the console shows from 1 to %d rows",
                                 CONSOLE_MOST_ROWS);
    }
    return true;
}

static bool admit(struct session *session, const struct startup_packet *packet)
{
    struct audit_record record = {.event = AUDIT_CONNECT,
                                  .decision = decision_name(DECISION_ALLOW)};
    const char *reason;

    session->database = packet->database;
    session->alias = arena_printf(&session->lifetime, "%.*s", MAX_ALIAS_BYTES, packet->database);
    if (!authenticate(session, packet->user, &reason))
        return reason &&
               refuse(session, reason, arena_printf(&session->arena, "%.64s", packet->user));
    session->startup_deadline_ms = 0;
    if (packet->wants_replication)
        return fault_set(&session->fault, "0A000", "replication connections are not supported") ||
               refuse(session, reason_code(REASON_UNCLASSIFIABLE), NULL);
    if (!read_console_rows(session, packet))
        return false;
    if (!grant_open(session, &reason))
        return refuse(session, reason, NULL);
    if (!link_claim_alias(session->setup.link, session->alias,
                          session->grant.rule->max_connections))
        return fault_set(&session->fault, "53300",
                         "too_many_connections: \"%s\" already has its %u connections "
                         "(maxConnections); close one, or try again later",
                         session->alias, session->grant.rule->max_connections) ||
               refuse(session, "too_many_connections", NULL);
    link_established(session->setup.link);
    session->seq = record_append(session, &record, AUDIT_ON_DISK);
    session->is_recorded = session->seq != 0;
    link_count(session->setup.link,
               session->is_recorded ? METRIC_CONNECTIONS_ACCEPTED : METRIC_CONNECTIONS_REFUSED, 1);
    return session->is_recorded;
}

static bool open_host(struct session *session)
{
    const struct policy_rule *rule = session->grant.rule;

    session->info = &no_host;
    if (!grant_is_reserved(session)) {
        host_call_begin(session, CONNECT_TIMEOUT_MS);
        struct host *host = password_open_host(rule, &session->host_error);
        bool ok = host_call_end(session, host != NULL, false);

        session->host = session->portals.host = host;
        if (!ok) {
            record_failure(session, NULL);
            log_line(LOG_LEVEL_WARNING,
                     "cannot connect to the database behind %s; 'levee doctor' tells why",
                     session->alias);
            return false;
        }
        session->info = host_info(host);
        link_set_backend(session->setup.link, session->info->backend_id);
        if (rule->max_scan_rows && !session->info->has_cost_guard)
            link_report_no_cost_guard(session->setup.link, session->alias);
    }
    session->catalog = catalog_new(session->host);
    return true;
}

/* As the same SET would be, so that none is ignored. */
static bool apply_option(struct session *session, const struct startup_option *option)
{
    const struct session_command command = {
        .kind = COMMAND_SET, .name = option->name, .value = option->value};
    const char *refusal = settings_refusal(&command, &session->info->facts, &session->arena);
    struct result result = {.arena = &session->arena};

    if (refusal)
        return host_refuse(&session->host_error, "42501", "%s: %s",
                           reason_code(REASON_UNCLASSIFIABLE), refusal);
    return commands_run(session, &command, &result);
}

static bool apply_options(struct session *session, const struct startup_packet *packet)
{
    struct variables *variables = &session->variables;
    bool ok = true;

    host_call_begin(session, session->grant.query_timeout_ms);
    for (size_t i = 0; ok && i < packet->option_count; i++)
        ok = is_console_option(session, &packet->options[i]) ||
             apply_option(session, &packet->options[i]);
    if (!host_call_end(session, ok, false)) {
        record_failure(session, NULL);
        return false;
    }
    memcpy(variables->at_startup, variables->now.session, sizeof variables->at_startup);
    variables->changed = true;
    return true;
}

bool startup_run(struct session *session)
{
    struct startup_packet packet;

    session->started_us = clock_us();
    session->startup_deadline_ms = clock_ms() + MAX_STARTUP_MS;
    if (!handshake_run(session, &packet))
        return session->client.tls_failure && refuse(session, "tls_failed", NULL);
    session->ending = true;
    if (!admit(session, &packet))
        return false;
    wire_put_authentication(&session->client.out, WIRE_AUTHENTICATED, NULL, 0);
    if (!open_host(session) || !apply_options(session, &packet))
        return false;
    session->ending = false;
    variables_report(session);
    wire_put_backend_key(&session->client.out, (uint32_t)getpid(),
                         link_cancel_key(session->setup.link));
    reply_ready(session);
    return true;
}
