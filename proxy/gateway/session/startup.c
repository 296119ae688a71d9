/* Admits a client: who it is, its alias, its audit record, its host and its options. */
#include "proxy/gateway/session/startup.h"

#include "proxy/gateway/session/authenticate.h"
#include "proxy/gateway/session/commands.h"
#include "proxy/gateway/session/handshake.h"
#include "proxy/gateway/session/variables.h"

#include "base/text.h"
#include "policy/pattern.h"
#include "proxy/common/log.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CONSOLE_ROWS = 500, CONSOLE_MOST_ROWS = 100000 };

static bool is_console_option(const struct session *session, const struct startup_option *option)
{
    return session->setup->is_operator && !strcmp(option->name, settings[SETTING_MAX_ROWS].name);
}

static bool read_console_rows(const struct session *session, const struct startup_packet *packet,
                              uint64_t *rows)
{
    *rows = CONSOLE_ROWS;
    for (size_t i = 0; i < packet->option_count; i++) {
        char *end;

        if (!is_console_option(session, &packet->options[i]))
            continue;
        *rows = strtoull(packet->options[i].value, &end, 10);
        if (*end || *rows < 1 || *rows > CONSOLE_MOST_ROWS)
            return outcome_fatal(session->outcome, "22023", "the console shows from 1 to %d rows",
                                 CONSOLE_MOST_ROWS);
    }
    return true;
}

/* Records a failure that has a reason code. `claimed` is a name that was not proven. */
static bool refuse(const struct session *session, const char *claimed)
{
    const struct audit_record record = {.event = AUDIT_CONNECT, .identity = claimed};
    const char *reason = session->outcome->reason;

    if (!reason)
        return false;
    log_line(LOG_LEVEL_INFO, "refused a connection from %s: %s", session->setup->client, reason);
    record_refusal(session->recorder, record, NULL, NULL);
    session->outcome->ends_session = true;
    return false;
}

static bool may_connect(const struct session *session, const struct startup_packet *packet)
{
    const struct grant *grant = session->grant;
    uint64_t console_rows;

    if (packet->wants_replication)
        return outcome_refuse(session->outcome, reason_code(REASON_UNCLASSIFIABLE), "0A000",
                              "replication connections are not supported");
    if (!read_console_rows(session, packet, &console_rows) ||
        !grant_open(session->grantor, console_rows))
        return false;
    bool has_slot =
        link_claim_alias(session->setup->link, grant->alias, grant->rule->max_connections);
    if (!grant_is_in_force(session->grantor))
        return false;
    if (has_slot)
        return true;
    return outcome_refuse(session->outcome, "too_many_connections", "53300",
                          "too_many_connections: \"%s\" already has its %u connections "
                          "(maxConnections); close one, or try again later",
                          grant->alias, grant->rule->max_connections);
}

static void record_names(const struct session *session, const struct startup_packet *packet)
{
    record_set_user(session->recorder, packet->user);
    for (size_t i = 0; i < packet->option_count; i++)
        if (settings_find(packet->options[i].name) == SETTING_APPLICATION_NAME)
            record_set_application(session->recorder, packet->options[i].value);
}

static bool admit(const struct session *session, const struct startup_packet *packet)
{
    const struct audit_record record = {.event = AUDIT_CONNECT,
                                        .decision = decision_name(DECISION_ALLOW)};
    const struct identity *identity = NULL;
    bool is_known = authenticate(session, packet->user, &identity);

    grant_name(session->grantor, packet->database, identity);
    record_names(session, packet);
    if (!is_known)
        return refuse(session, arena_printf(session->arena, "%.64s", packet->user));
    client_identified(session->client);
    if (!may_connect(session, packet))
        return refuse(session, NULL);
    client_set_patience(session->client, session->grant->query_timeout_ms);
    link_established(session->setup->link);

    bool ok = record_request(session->recorder, record, NULL, NULL, AUDIT_ON_DISK);
    link_count(session->setup->link, ok ? METRIC_CONNECTIONS_ACCEPTED : METRIC_CONNECTIONS_REFUSED,
               1);
    if (ok)
        wire_put_authentication(client_out(session->client), WIRE_AUTHENTICATED, NULL, 0);
    return ok;
}

/* In these, no byte of a character can pass for a quote or a backslash. */
static const char *const safe_encodings[] = {"LATIN*", "ISO*8859*", "WIN12*", "WINDOWS*12*",
                                             "WIN8*",  "KOI8*",     "EUC*",   NULL};

/* Whatever client_min_messages says: a client that missed this would misread its text. */
static void warn_of_encoding(const struct session *session)
{
    struct fault warning;

    fault_set(
        &warning, "01000",
        "client_encoding is UTF8, the only one that Levee speaks; send and read text as UTF-8");
    wire_put_fault(client_out(session->client), WIRE_WARNING, &warning);
}

/* Ignoring one of these would leave the client with more rights than it has asked for. */
static bool narrows_rights(const char *name)
{
    static const char *const names[] = {"role", "session_authorization", "levee.*", NULL};

    return pattern_find(names, name);
}

static void tell_ignored(const struct session *session, const char *name, const char *why)
{
    size_t shown = text_valid_prefix(name, strnlen(name, VARIABLE_SIZE));
    struct fault notice;

    fault_set(&notice, "00000", "start-up option \"%.*s\" is ignored: %s", (int)shown, name, why);
    variables_notify(session->variables, &notice);
}

/* As the same SET would be. One that SET refuses is ignored aloud, because a pooler or a driver
 * sends it and its user cannot leave it out. */
static bool apply_option(const struct session *session, const struct startup_option *option)
{
    const struct session_command command = {
        .kind = COMMAND_SET, .name = option->name, .value = option->value};
    const char *refusal =
        settings_refusal(&command, &upstream_info(session->upstream)->facts, session->arena);
    struct result result = {.arena = session->arena};

    /* A driver takes its encoding from the ParameterStatus that follows. */
    if (settings_find(option->name) == SETTING_CLIENT_ENCODING &&
        pattern_find(safe_encodings, option->value)) {
        warn_of_encoding(session);
        return true;
    }
    if (!refusal)
        return commands_run(session, &command, &result);
    if (narrows_rights(option->name))
        return outcome_fail(session->outcome, "42501", "%s: %s", reason_code(REASON_UNCLASSIFIABLE),
                            refusal);
    tell_ignored(session, option->name, "it cannot be changed on this alias");
    return true;
}

static bool apply_options(const struct session *session, const struct startup_packet *packet)
{
    bool ok = true;

    upstream_begin(session->upstream, session->grant->query_timeout_ms);
    for (size_t i = 0; ok && i < packet->option_count; i++)
        if (!is_console_option(session, &packet->options[i]))
            ok = apply_option(session, &packet->options[i]);
    variables_end_startup(session->variables);
    return upstream_end_own(session->upstream, ok);
}

bool startup_run(const struct session *session)
{
    struct startup_packet packet;

    record_start_clock(session->recorder);
    if (!handshake_run(session, &packet))
        return refuse(session, NULL);
    if (!admit(session, &packet) || !upstream_open(session->upstream) ||
        !apply_options(session, &packet)) {
        session->outcome->ends_session = true;
        return false;
    }
    variables_report(session->variables);
    wire_put_backend_key(client_out(session->client), (uint32_t)getpid(),
                         link_cancel_key(session->setup->link));
    return true;
}
