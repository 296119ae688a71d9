/* SET, RESET and SHOW. */
#include "proxy/gateway/session/variables.h"

#include "base/text.h"
#include "proxy/gateway/session/state.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

static void assign(struct variable *variable, const char *text)
{
    size_t length = text_valid_prefix(text, strnlen(text, VARIABLE_SIZE - 1));

    variable->is_set = true;
    memmove(variable->text, text, length);
    variable->text[length] = '\0';
}

const char *variables_chosen(const struct session *session, enum setting setting)
{
    const struct variable_values *now = &session->variables.now;

    if (now->local[setting].is_set)
        return now->local[setting].text;
    return now->session[setting].is_set ? now->session[setting].text : NULL;
}

static int64_t timeout_ceiling_ms(const struct session *session, enum setting setting)
{
    return setting == SETTING_IDLE_TIMEOUT ? session->grant.idle_transaction_ms
                                           : session->grant.query_timeout_ms;
}

int64_t variables_timeout_ms(const struct session *session, enum setting setting)
{
    const char *chosen = variables_chosen(session, setting);
    int64_t ceiling = timeout_ceiling_ms(session, setting);
    int64_t wanted = chosen ? settings_duration_ms(chosen) : ceiling;

    return wanted < ceiling ? wanted : ceiling;
}

static const char *duration_text(int64_t ms, struct arena *arena)
{
    return ms % 1000 ? arena_printf(arena, "%" PRId64 "ms", ms)
                     : arena_printf(arena, "%" PRId64 "s", ms / 1000);
}

/* The settings that follow from the session's state; NULL for the others. */
static const char *derived(struct session *session, enum setting setting)
{
    const struct host_facts *facts = &session->info->facts;
    const struct policy_rule *rule = session->grant.rule;

    switch (setting) {
    case SETTING_STATEMENT_TIMEOUT:
    case SETTING_IDLE_TIMEOUT:
        return duration_text(variables_timeout_ms(session, setting), &session->arena);
    case SETTING_DEFAULT_ISOLATION:
        return settings_isolation_name(transaction_default_isolation(session));
    case SETTING_ISOLATION:
        return settings_isolation_name(transaction_isolation(session));
    case SETTING_READ_ONLY:
        return transaction_is_read_only(session) ? "on" : "off";
    case SETTING_SEARCH_PATH:
        return facts->search_path ? facts->search_path : facts->default_schema;
    case SETTING_STANDARD_STRINGS:
        return settings_standard_strings(facts->dialect);
    case SETTING_DIALECT:
        return dialect_name(facts->dialect);
    case SETTING_MAX_ROWS:
        return arena_printf(&session->arena, "%" PRIu64, rule ? rule->max_rows : 0);
    case SETTING_QUERY_TIMEOUT:
        return arena_printf(&session->arena, "%" PRId64, session->grant.query_timeout_ms);
    default:
        return NULL;
    }
}

/* `*current` stays NULL where the host does not keep the setting. */
static bool ask_host(struct session *session, enum setting setting, const char *value,
                     const char **current)
{
    *current = NULL;
    return !settings[setting].on_host || !session->host ||
           host_setting(session->host, settings[setting].name, value, &session->arena, current,
                        &session->host_error);
}

bool variables_get(struct session *session, enum setting setting, const char **value)
{
    *value = derived(session, setting);
    if (!*value && setting < SETTINGS_KEPT)
        *value = variables_chosen(session, setting);
    if (!*value && !ask_host(session, setting, NULL, value))
        return false;
    if (!*value)
        *value = settings[setting].preset ? settings[setting].preset : "";
    return true;
}

static bool check_value(struct session *session, enum setting setting, const char **value)
{
    const char *name = settings[setting].name;
    const char *usual = settings_normalise(setting, *value);

    if (!usual || (strlen(usual) >= VARIABLE_SIZE && setting != SETTING_APPLICATION_NAME))
        return host_refuse(&session->host_error, "22023", "invalid value for %s: \"%.64s\"%s", name,
                           *value,
                           setting == SETTING_CLIENT_ENCODING ? "; Levee speaks UTF8 only" : "");
    *value = usual;
    if (setting != SETTING_STATEMENT_TIMEOUT && setting != SETTING_IDLE_TIMEOUT)
        return true;

    int64_t ms = settings_duration_ms(usual), ceiling = timeout_ceiling_ms(session, setting);
    return (ms > 0 && ms <= ceiling) ||
           host_refuse(&session->host_error, "42501",
                       "unclassifiable: %s can only be lowered; set it between 1ms and %s", name,
                       duration_text(ceiling, &session->arena));
}

/* Leaves the host's own spelling in `*value`. */
static bool set_on_host(struct session *session, enum setting setting, const char **value)
{
    struct variable *preset = &session->variables.host_preset[setting];
    const char *emulated = settings[setting].emulated, *current = NULL;

    if (!preset->is_set && !ask_host(session, setting, NULL, &current))
        return false;
    if (current)
        assign(preset, current);
    if (preset->is_set) {
        session->variables.sent_to_host |= 1U << setting;
        return ask_host(session, setting, *value, value);
    }
    if (emulated && strncasecmp(*value, emulated, strlen(emulated)) != 0)
        return host_refuse(&session->host_error, "0A000", "%s is always %s on this kind of host",
                           settings[setting].name, emulated);
    if (emulated)
        *value = settings[setting].preset;
    return true;
}

static const char *default_value(const struct session *session, enum setting setting)
{
    const struct variables *variables = &session->variables;

    if (variables->at_startup[setting].is_set)
        return variables->at_startup[setting].text;
    return variables->host_preset[setting].is_set ? variables->host_preset[setting].text : NULL;
}

bool variables_set(struct session *session, enum setting setting, const char *value, bool local)
{
    struct variable_values *now = &session->variables.now;

    if (value && !check_value(session, setting, &value))
        return false;
    if (!value)
        value = default_value(session, setting);
    if (value && !set_on_host(session, setting, &value))
        return false;

    session->variables.changed = true;
    now->local[setting].is_set = false;
    if (value)
        assign(local ? &now->local[setting] : &now->session[setting], value);
    else if (!local)
        now->session[setting].is_set = false;
    return true;
}

bool variables_reset_all(struct session *session)
{
    for (enum setting setting = 0; setting < SETTINGS_KEPT; setting++) {
        const char *chosen = variables_chosen(session, setting);
        const char *wanted = default_value(session, setting);

        /* Pools reset at every release, so what is unchanged costs no round trip. */
        if (chosen && !(wanted && strcmp(chosen, wanted) == 0) &&
            !variables_set(session, setting, NULL, false))
            return false;
    }
    return true;
}

bool variables_restore_host(struct session *session)
{
    struct variables *variables = &session->variables;

    for (enum setting setting = 0; variables->sent_to_host >> setting; setting++) {
        const char *value = variables_chosen(session, setting);

        if ((variables->sent_to_host & 1U << setting) &&
            !ask_host(session, setting, value ? value : default_value(session, setting), &value))
            return false;
    }
    return true;
}

void variables_report(struct session *session)
{
    struct variables *variables = &session->variables;

    if (!variables->changed)
        return;
    variables->changed = false;
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
        struct variable *reported = &variables->reported[setting];
        const char *value;

        /* A PostgreSQL host reports these itself, so reading them does not reach it. */
        if (!settings[setting].reported || !variables_get(session, setting, &value) ||
            (reported->is_set && strncmp(reported->text, value, VARIABLE_SIZE - 1) == 0))
            continue;
        assign(reported, value);
        wire_put_parameter_status(&session->client.out, settings[setting].name, value);
    }
}
