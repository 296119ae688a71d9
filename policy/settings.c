/* The allow list of settings, and the values that each takes. */
#include "policy/settings.h"

#include "policy/lexer.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

const struct setting_entry settings[SETTING_COUNT] = {
    [SETTING_APPLICATION_NAME] = {"application_name", VALUES_TEXT, "", .reported = true},
    [SETTING_BYTEA_OUTPUT] = {"bytea_output", VALUES_TEXT, "hex", .on_host = true,
                              .emulated = "hex"},
    [SETTING_CHECK_FUNCTION_BODIES] = {"check_function_bodies", VALUES_BOOLEAN, "on",
                                       .on_host = true},
    [SETTING_CLIENT_ENCODING] = {"client_encoding", VALUES_ENCODING, "UTF8", .reported = true},
    [SETTING_CLIENT_MIN_MESSAGES] = {"client_min_messages", VALUES_MESSAGE_LEVEL, "notice"},
    [SETTING_DATE_STYLE] = {"DateStyle", VALUES_TEXT, "ISO, MDY", .on_host = true, .reported = true,
                            .emulated = "ISO"},
    [SETTING_DEFAULT_ISOLATION] = {"default_transaction_isolation", VALUES_ISOLATION},
    [SETTING_DEFAULT_READ_ONLY] = {"default_transaction_read_only", VALUES_BOOLEAN, "off",
                                   .reported = true},
    [SETTING_DEFAULT_TABLE_METHOD] = {"default_table_access_method", VALUES_TEXT, "heap",
                                      .on_host = true},
    [SETTING_DEFAULT_TABLESPACE] = {"default_tablespace", VALUES_TEXT, "", .on_host = true},
    [SETTING_EXTRA_FLOAT_DIGITS] = {"extra_float_digits", VALUES_TEXT, "1", .on_host = true},
    [SETTING_IDLE_TIMEOUT] = {"idle_in_transaction_session_timeout", VALUES_DURATION},
    [SETTING_INTERVAL_STYLE] = {"IntervalStyle", VALUES_TEXT, "postgres", .on_host = true,
                                .reported = true},
    [SETTING_JIT] = {"jit", VALUES_BOOLEAN, "off", .on_host = true},
    [SETTING_LOCK_TIMEOUT] = {"lock_timeout", VALUES_DURATION, "0", .on_host = true},
    /* Off does not lift a row policy: it makes a query fail that one would filter. */
    [SETTING_ROW_SECURITY] = {"row_security", VALUES_BOOLEAN, "on", .on_host = true},
    [SETTING_SEARCH_PATH] = {"search_path", VALUES_TEXT, .on_host = true},
    [SETTING_STATEMENT_TIMEOUT] = {"statement_timeout", VALUES_DURATION},
    [SETTING_SYNCHRONIZE_SCANS] = {"synchronize_seqscans", VALUES_BOOLEAN, "on", .on_host = true},
    [SETTING_TIME_ZONE] = {"TimeZone", VALUES_TEXT, "UTC", .on_host = true, .reported = true},
    [SETTING_XML_OPTION] = {"xmloption", VALUES_TEXT, "content", .on_host = true},

    [SETTING_ISOLATION] = {"transaction_isolation", VALUES_ISOLATION},
    [SETTING_READ_ONLY] = {"transaction_read_only", VALUES_BOOLEAN},
    [SETTING_STANDARD_STRINGS] = {"standard_conforming_strings", VALUES_PRESENT, .reported = true},
    [SETTING_TRANSACTION_TIMEOUT] = {"transaction_timeout", VALUES_PRESENT, "0"},
    [SETTING_IDLE_SESSION_TIMEOUT] = {"idle_session_timeout", VALUES_PRESENT, "0"},
    [SETTING_BLOCK_SIZE] = {"block_size", .preset = "8192", .on_host = true},
    [SETTING_DIALECT] = {"levee.dialect", .reported = true},
    [SETTING_INTEGER_DATETIMES] = {"integer_datetimes", .preset = "on", .reported = true},
    [SETTING_IN_HOT_STANDBY] = {"in_hot_standby", .preset = "off", .on_host = true},
    [SETTING_IS_SUPERUSER] = {"is_superuser", .preset = "off", .reported = true},
    [SETTING_LC_COLLATE] = {"lc_collate", .preset = "C", .on_host = true},
    [SETTING_LC_CTYPE] = {"lc_ctype", .preset = "C", .on_host = true},
    [SETTING_LEVEE_VERSION] = {"levee.version", .preset = LEVEE_VERSION, .reported = true},
    [SETTING_MAX_IDENTIFIER_LENGTH] = {"max_identifier_length", .preset = "63", .on_host = true},
    [SETTING_MAX_INDEX_KEYS] = {"max_index_keys", .preset = "32", .on_host = true},
    [SETTING_MAX_ROWS] = {"levee.max_rows", .reported = true},
    [SETTING_QUERY_TIMEOUT] = {"levee.query_timeout_ms", .reported = true},
    [SETTING_SERVER_ENCODING] = {"server_encoding", .preset = "UTF8", .on_host = true,
                                 .reported = true},
    [SETTING_SERVER_VERSION] = {"server_version", .preset = "15.0", .on_host = true,
                                .reported = true},
    [SETTING_SERVER_VERSION_NUM] = {"server_version_num", .preset = "150000", .on_host = true},
    [SETTING_SESSION_AUTHORIZATION] = {"session_authorization", .preset = "levee",
                                       .reported = true},
};

/* Each list ends with an empty row. */
struct spelling {
    const char *written, *usual;
};

static const struct spelling booleans[] = {
    {"on", "on"},  {"true", "on"},   {"yes", "on"}, {"1", "on"},  {"t", "on"}, {"off", "off"},
    {"no", "off"}, {"false", "off"}, {"0", "off"},  {"f", "off"}, {0},
};

/* SQL_ASCII asks for the bytes as they are, which is what psql does in the C locale. */
static const struct spelling encodings[] = {
    {"UTF8", "UTF8"},   {"UTF-8", "UTF8"},   {"UTF_8", "UTF8"},          {"'utf-8'", "UTF8"},
    {"'utf8'", "UTF8"}, {"UNICODE", "UTF8"}, {"SQL_ASCII", "SQL_ASCII"}, {0},
};

static const struct spelling message_levels[] = {
    {"debug", "debug2"},  {"debug1", "debug1"}, {"debug2", "debug2"},   {"debug3", "debug3"},
    {"debug4", "debug4"}, {"debug5", "debug5"}, {"log", "log"},         {"info", "info"},
    {"notice", "notice"}, {"error", "error"},   {"warning", "warning"}, {0},
};

static const char *const isolation_names[] = {
    [ISOLATION_READ_UNCOMMITTED] = "read uncommitted",
    [ISOLATION_READ_COMMITTED] = "read committed",
    [ISOLATION_REPEATABLE_READ] = "repeatable read",
    [ISOLATION_SERIALIZABLE] = "serializable",
};

enum setting settings_find(const char *name)
{
    enum setting setting = 0;

    while (setting < SETTING_COUNT && strcasecmp(name, settings[setting].name) != 0)
        setting++;
    return setting;
}

const char *settings_isolation_name(enum isolation isolation)
{
    return isolation_names[isolation];
}

enum isolation settings_isolation(const char *name)
{
    for (enum isolation level = ISOLATION_READ_UNCOMMITTED; level <= ISOLATION_SERIALIZABLE;
         level++)
        if (strcasecmp(name, isolation_names[level]) == 0)
            return level;
    return ISOLATION_UNSTATED;
}

int64_t settings_duration_ms(const char *value)
{
    static const struct {
        const char *name;
        double ms;
    } units[] = {{"", 1}, {"ms", 1}, {"s", 1e3}, {"min", 6e4}, {"h", 36e5}, {"d", 864e5}};
    char *unit;
    double number = strtod(value, &unit);

    if (!isdigit((unsigned char)*value))
        return -1;
    unit += strspn(unit, " ");
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (strcmp(unit, units[i].name) == 0 && number * units[i].ms <= INT32_MAX)
            return (int64_t)(number * units[i].ms + 0.5);
    return -1;
}

static const char *usual_spelling(const struct spelling *list, const char *value)
{
    while (list->written && strcasecmp(list->written, value) != 0)
        list++;
    return list->usual;
}

const char *settings_boolean(const char *value)
{
    return usual_spelling(booleans, value);
}

bool settings_is_off(const char *value)
{
    value = usual_spelling(booleans, value);
    return value && strcmp(value, "off") == 0;
}

const char *settings_normalise(enum setting setting, const char *value)
{
    switch (settings[setting].values) {
    case VALUES_BOOLEAN:
        return usual_spelling(booleans, value);
    case VALUES_ENCODING:
        return usual_spelling(encodings, value);
    case VALUES_MESSAGE_LEVEL:
        return usual_spelling(message_levels, value);
    case VALUES_ISOLATION:
        return isolation_names[settings_isolation(value)];
    case VALUES_DURATION:
        return settings_duration_ms(value) < 0 ? NULL : value;
    default:
        return value;
    }
}

const char *settings_standard_strings(const struct host_facts *facts)
{
    return lex_backslash_escapes(facts->dialect, facts->modes) ? "off" : "on";
}

/* A SET that passes is not applied, so this need not be stricter than the host about quoting. */
static bool same_list(const char *left, const char *right)
{
    for (;; left++, right++) {
        left += strspn(left, "\" ");
        right += strspn(right, "\" ");
        if (*left != *right || !*left)
            return *left == *right;
    }
}

static bool is_absent_timeout(enum setting setting)
{
    return setting == SETTING_TRANSACTION_TIMEOUT || setting == SETTING_IDLE_SESSION_TIMEOUT;
}

static bool is_present_value(enum setting setting, const char *value,
                             const struct host_facts *facts)
{
    if (!value)
        return true;
    if (is_absent_timeout(setting))
        return settings_duration_ms(value) == 0;
    if (setting == SETTING_SEARCH_PATH) {
        const char *path = facts->search_path ? facts->search_path : facts->default_schema;
        return path && same_list(value, path);
    }
    value = usual_spelling(booleans, value);
    return value && strcmp(value, settings_standard_strings(facts)) == 0;
}

static const char *list_settable(struct arena *arena)
{
    const char *list = settings[0].name;

    for (enum setting setting = 1; setting < SETTINGS_KEPT; setting++)
        list = arena_printf(arena, "%s, %s", list, settings[setting].name);
    return list;
}

static const char *why_fixed(enum setting setting)
{
    if (is_absent_timeout(setting))
        return ", 0, because Levee has no such timer; set statement_timeout or "
               "idle_in_transaction_session_timeout";
    if (setting == SETTING_SEARCH_PATH)
        return " on this kind of host; write schema.table instead";
    return ", because Levee must read strings as the host does; pass the value as a parameter";
}

const char *settings_refusal(const struct session_command *command, const struct host_facts *facts,
                             struct arena *arena)
{
    bool shows = command->kind == COMMAND_SHOW;

    if (!shows && command->kind != COMMAND_SET && command->kind != COMMAND_RESET)
        return NULL;
    if (!command->name)
        return shows ? "SHOW ALL is not available; name one setting" : NULL;

    enum setting setting = settings_find(command->name);
    if (!shows && (setting == SETTING_SESSION_AUTHORIZATION || !strcasecmp(command->name, "role")))
        return "the role cannot be changed, because every statement runs as the host login of this "
               "alias; connect to another alias";
    if (setting == SETTING_COUNT || (!shows && settings[setting].values == VALUES_NONE))
        return arena_printf(arena, "setting \"%.64s\" cannot be %s here; these can: %s",
                            command->name, shows ? "shown" : "changed", list_settable(arena));
    bool is_fixed = settings[setting].values == VALUES_PRESENT ||
                    (setting == SETTING_SEARCH_PATH && facts->dialect != DIALECT_POSTGRES);
    if (shows || !is_fixed || is_present_value(setting, command->value, facts))
        return NULL;
    return arena_printf(arena, "%s can only be set to its present value%s", settings[setting].name,
                        why_fixed(setting));
}
