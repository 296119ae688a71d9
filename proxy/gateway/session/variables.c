/* SET, RESET and SHOW. */
#include "proxy/gateway/session/variables.h"

#include "base/text.h"
#include "proxy/gateway/session/search_path.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

_Static_assert(SETTINGS_KEPT < 32, "sent_to_host has a bit for each");

struct variables {
    const struct grant *grant;
    struct upstream *upstream;
    struct client *client;
    struct outcome *outcome;
    struct arena *arena;

    struct variable_values now;
    struct variable at_startup[SETTINGS_KEPT];  /* what RESET goes back to */
    struct variable host_preset[SETTINGS_KEPT]; /* the host's value before our first change */
    struct variable reported[SETTING_COUNT];
    unsigned sent_to_host;        /* a bit for each setting changed there in this transaction */
    uint64_t reported_generation; /* of the policy; 0 once a value has changed */
};

struct variables *variables_new(const struct grant *grant, struct upstream *upstream,
                                struct client *client, struct outcome *outcome, struct arena *arena,
                                struct arena *lifetime)
{
    struct variables *variables = arena_alloc(lifetime, sizeof *variables);

    *variables = (struct variables){grant, upstream, client, outcome, arena};
    return variables;
}

static void assign(struct variable *variable, const char *text)
{
    size_t length = text_valid_prefix(text, strnlen(text, VALUE_SIZE - 1));

    variable->is_set = true;
    memmove(variable->text, text, length);
    variable->text[length] = '\0';
}

const char *variables_chosen(const struct variables *variables, enum setting setting)
{
    const struct variable_values *now = &variables->now;

    if (now->local[setting].is_set)
        return now->local[setting].text;
    return now->session[setting].is_set ? now->session[setting].text : NULL;
}

static int64_t timeout_ceiling_ms(const struct variables *variables, enum setting setting)
{
    return setting == SETTING_IDLE_TIMEOUT ? variables->grant->idle_transaction_ms
                                           : variables->grant->query_timeout_ms;
}

static int64_t capped_ms(const struct variables *variables, enum setting setting,
                         const char *chosen)
{
    int64_t ceiling = timeout_ceiling_ms(variables, setting);
    int64_t wanted = chosen ? settings_duration_ms(chosen) : ceiling;

    return wanted > 0 && wanted < ceiling ? wanted : ceiling;
}

int64_t variables_timeout_ms(const struct variables *variables, enum setting setting)
{
    return capped_ms(variables, setting, variables_chosen(variables, setting));
}

enum isolation variables_stated_isolation(const struct variables *variables)
{
    const char *chosen = variables_chosen(variables, SETTING_DEFAULT_ISOLATION);

    return chosen ? settings_isolation(chosen) : ISOLATION_UNSTATED;
}

enum isolation variables_isolation(const struct variables *variables)
{
    enum isolation stated = variables_stated_isolation(variables);
    enum isolation usual = upstream_info(variables->upstream)->default_isolation;

    return stated ? stated : usual ? usual : ISOLATION_READ_COMMITTED;
}

static const char *duration_text(int64_t ms, struct arena *arena)
{
    return ms % 1000 ? arena_printf(arena, "%" PRId64 "ms", ms)
                     : arena_printf(arena, "%" PRId64 "s", ms / 1000);
}

/* The settings that follow from the session's state; NULL for the others. */
static const char *derived(struct variables *variables, enum setting setting)
{
    const struct host_facts *facts = &upstream_info(variables->upstream)->facts;
    const struct policy_rule *rule = variables->grant->rule;

    switch (setting) {
    case SETTING_STATEMENT_TIMEOUT:
    case SETTING_IDLE_TIMEOUT:
        return duration_text(variables_timeout_ms(variables, setting), variables->arena);
    case SETTING_DEFAULT_ISOLATION:
        return settings_isolation_name(variables_isolation(variables));
    case SETTING_SEARCH_PATH:
        if (variables_chosen(variables, setting))
            return variables_chosen(variables, setting);
        return facts->search_path ? facts->search_path : facts->default_schema;
    case SETTING_STANDARD_STRINGS:
        return settings_standard_strings(facts);
    case SETTING_DIALECT:
        return dialect_name(facts->dialect);
    case SETTING_MAX_ROWS:
        return arena_printf(variables->arena, "%" PRIu64, rule ? rule->max_rows : 0);
    case SETTING_QUERY_TIMEOUT:
        return arena_printf(variables->arena, "%" PRId64, variables->grant->query_timeout_ms);
    default:
        return NULL;
    }
}

/* The client is shown its own path, since the host's would tell which schemas are hidden. */
static bool set_path(struct variables *variables, const char *path)
{
    struct upstream *upstream = variables->upstream;
    const char *for_host;

    if (!search_path_for_host(upstream, variables->grant->rule, path, variables->arena, &for_host,
                              variables->outcome))
        return false;
    upstream_invalidate(upstream);
    return host_setting(upstream_host(upstream), settings[SETTING_SEARCH_PATH].name, for_host,
                        variables->arena, &for_host, &variables->outcome->error);
}

/* `*current` stays NULL where the host does not keep the setting. */
static bool ask_host(struct variables *variables, enum setting setting, const char *value,
                     const char **current)
{
    struct host *host = upstream_host(variables->upstream);

    *current = NULL;
    if (!settings[setting].on_host || !host)
        return true;
    if (setting == SETTING_SEARCH_PATH) {
        const struct host_facts *facts = &host_info(host)->facts;

        if (facts->dialect != DIALECT_POSTGRES)
            return true;
        *current = value ? value : facts->search_path;
        return value ? set_path(variables, value) : true;
    }
    return host_setting(host, settings[setting].name, value, variables->arena, current,
                        &variables->outcome->error);
}

bool variables_get(struct variables *variables, enum setting setting, const char **value)
{
    *value = derived(variables, setting);
    if (!*value && setting < SETTINGS_KEPT)
        *value = variables_chosen(variables, setting);
    if (!*value && !ask_host(variables, setting, NULL, value))
        return false;
    if (!*value)
        *value = settings[setting].preset ? settings[setting].preset : "";
    return true;
}

static bool check_value(struct variables *variables, enum setting setting, const char **value)
{
    const char *name = settings[setting].name;
    const char *usual = settings_normalise(setting, *value);

    if (!usual)
        return outcome_fail(variables->outcome, "22023", "invalid value for %s: \"%.64s\"%s", name,
                            *value,
                            setting == SETTING_CLIENT_ENCODING ? "; Levee speaks UTF8 only" : "");
    if (setting == SETTING_APPLICATION_NAME)
        usual = arena_copy(variables->arena, usual,
                           text_valid_prefix(usual, strnlen(usual, VARIABLE_SIZE - 1)));
    if (strlen(usual) >= VALUE_SIZE)
        return outcome_fail(variables->outcome, "22023",
                            "invalid value for %s: it has more than %d bytes", name,
                            VALUE_SIZE - 1);
    *value = usual;
    return true;
}

static bool is_timeout(enum setting setting)
{
    return setting == SETTING_STATEMENT_TIMEOUT || setting == SETTING_IDLE_TIMEOUT;
}

static void tell_if_capped(struct variables *variables, enum setting setting, const char *value)
{
    int64_t ms = capped_ms(variables, setting, value);
    struct fault notice;

    if (ms == settings_duration_ms(value))
        return;
    fault_set(&notice, "00000", "%s is %s, the most that this alias allows (%s)",
              settings[setting].name, duration_text(ms, variables->arena),
              setting == SETTING_IDLE_TIMEOUT ? "idleTransactionSeconds" : "queryTimeoutSeconds");
    variables_notify(variables, &notice);
}

/* Leaves the host's own spelling in `*value`. */
static bool set_on_host(struct variables *variables, enum setting setting, const char **value)
{
    struct variable *preset = &variables->host_preset[setting];
    const char *emulated = settings[setting].emulated, *current = NULL;

    if (!preset->is_set && !ask_host(variables, setting, NULL, &current))
        return false;
    if (current)
        assign(preset, current);
    if (preset->is_set) {
        variables->sent_to_host |= 1U << setting;
        return ask_host(variables, setting, *value, value);
    }
    if (emulated && strncasecmp(*value, emulated, strlen(emulated)) != 0)
        return outcome_fail(variables->outcome, "0A000", "%s is always %s on this kind of host",
                            settings[setting].name, emulated);
    if (emulated)
        *value = settings[setting].preset;
    /* Such a host has one path, and the decision lets no other through. */
    if (setting == SETTING_SEARCH_PATH)
        *value = NULL;
    return true;
}

static const char *default_value(const struct variables *variables, enum setting setting)
{
    if (variables->at_startup[setting].is_set)
        return variables->at_startup[setting].text;
    return variables->host_preset[setting].is_set ? variables->host_preset[setting].text : NULL;
}

bool variables_set(struct variables *variables, enum setting setting, const char *value, bool local)
{
    struct variable_values *now = &variables->now;

    if (value && !check_value(variables, setting, &value))
        return false;
    if (value && is_timeout(setting))
        tell_if_capped(variables, setting, value);
    if (!value)
        value = default_value(variables, setting);
    if (value && !set_on_host(variables, setting, &value))
        return false;

    variables->reported_generation = 0;
    now->local[setting].is_set = false;
    if (value)
        assign(local ? &now->local[setting] : &now->session[setting], value);
    else if (!local)
        now->session[setting].is_set = false;
    return true;
}

bool variables_preview(struct variables *variables, enum setting setting, const char *value,
                       const char **shown)
{
    const char *before, *after;

    if (value && !check_value(variables, setting, &value))
        return false;
    *shown = value ? value : default_value(variables, setting);
    if (is_timeout(setting)) {
        *shown = duration_text(capped_ms(variables, setting, *shown), variables->arena);
        return true;
    }
    if (!*shown)
        return variables_get(variables, setting, shown);
    if (setting == SETTING_SEARCH_PATH)
        return true;
    /* Only the host knows its own spelling of the value. */
    if (!ask_host(variables, setting, NULL, &before))
        return false;
    if (!before)
        return true;
    if (!ask_host(variables, setting, *shown, shown))
        return false;
    return ask_host(variables, setting, before, &after);
}

bool variables_reset_all(struct variables *variables)
{
    for (enum setting setting = 0; setting < SETTINGS_KEPT; setting++) {
        const char *chosen = variables_chosen(variables, setting);
        const char *wanted = default_value(variables, setting);

        /* Pools reset at every release, so what is unchanged costs no round trip. */
        if (chosen && !(wanted && strcmp(chosen, wanted) == 0) &&
            !variables_set(variables, setting, NULL, false))
            return false;
    }
    return true;
}

bool variables_restore_host(struct variables *variables)
{
    /* The host may have gone back to an earlier path by itself, whatever fails below. */
    if (variables->sent_to_host & 1U << SETTING_SEARCH_PATH)
        upstream_invalidate(variables->upstream);
    for (enum setting setting = 0; variables->sent_to_host >> setting; setting++) {
        const char *value = variables_chosen(variables, setting);

        if ((variables->sent_to_host & 1U << setting) &&
            !ask_host(variables, setting, value ? value : default_value(variables, setting),
                      &value))
            return false;
    }
    return true;
}

void variables_begin_transaction(struct variables *variables)
{
    variables->sent_to_host = 0;
}

bool variables_end_transaction(struct variables *variables)
{
    for (enum setting setting = 0; setting < SETTINGS_KEPT; setting++) {
        if (variables->now.local[setting].is_set)
            variables->reported_generation = 0;
        variables->now.local[setting].is_set = false;
    }
    return variables_restore_host(variables);
}

const struct variable_values *variables_values(const struct variables *variables)
{
    return &variables->now;
}

void variables_go_back(struct variables *variables, const struct variable_values *values)
{
    variables->now = *values;
    variables->reported_generation = 0;
}

void variables_end_startup(struct variables *variables)
{
    memcpy(variables->at_startup, variables->now.session, sizeof variables->at_startup);
}

void variables_notify(const struct variables *variables, const struct fault *notice)
{
    const char *least = variables_chosen(variables, SETTING_CLIENT_MIN_MESSAGES);
    bool is_warning = strcmp(notice->sqlstate, "00000") != 0;

    if (least && (!strcmp(least, "error") || (!strcmp(least, "warning") && !is_warning)))
        return;
    wire_put_fault(client_out(variables->client), is_warning ? WIRE_WARNING : WIRE_NOTICE, notice);
}

void variables_warn(const struct variables *variables, const char *sqlstate, const char *message)
{
    struct fault warning;

    fault_set(&warning, sqlstate, "%s", message);
    variables_notify(variables, &warning);
}

void variables_report(struct variables *variables)
{
    if (variables->reported_generation == variables->grant->generation)
        return;
    variables->reported_generation = variables->grant->generation;
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
        struct variable *reported = &variables->reported[setting];
        const char *value;

        /* A PostgreSQL host reports these itself, so reading them does not reach it. */
        if (!settings[setting].reported || !variables_get(variables, setting, &value) ||
            (reported->is_set && strncmp(reported->text, value, VALUE_SIZE - 1) == 0))
            continue;
        assign(reported, value);
        wire_put_parameter_status(client_out(variables->client), settings[setting].name, value);
    }
}
