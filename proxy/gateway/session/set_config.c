/* set_config: its answer goes into the text, and its effect to the session's settings. */
#include "proxy/gateway/session/set_config.h"

#include "base/text.h"
#include "policy/setting_call.h"
#include "proxy/gateway/session/transaction.h"

#include <string.h>

struct change {
    const char *value; /* NULL for the default */
    bool local;
};

static bool text_of(const struct session *session, const struct call *call,
                    struct setting_argument argument, const char **text)
{
    *text = argument.text;
    if (argument.parameter > call->parameter_count)
        return outcome_fail(session->outcome, "42P02", "there is no value for parameter $%u",
                            argument.parameter);
    if (argument.parameter) {
        const struct parameter *parameter = &call->parameters[argument.parameter - 1];
        struct wire_value value = parameter->value;

        if (!value.data)
            return true;
        if (parameter->format == WIRE_BINARY && value.length == 1 &&
            (unsigned char)value.data[0] <= 1) {
            *text = value.data[0] ? "true" : "false";
            return true;
        }
        *text = arena_copy(session->arena, value.data, value.length);
        if (strlen(*text) < value.length)
            return outcome_fail(session->outcome, "22021", "a setting's value holds a NUL");
    }
    if (*text && text_valid_prefix(*text, strlen(*text)) < strlen(*text))
        return outcome_fail(session->outcome, "22021", "a setting's value is not UTF-8");
    return true;
}

static bool read_change(const struct session *session, const struct call *call,
                        const struct setting_call *found, struct change *change)
{
    const char *local;

    if (!text_of(session, call, found->value, &change->value) ||
        !text_of(session, call, found->local, &local))
        return false;
    if (local && !settings_boolean(local))
        return outcome_fail(session->outcome, "22P02",
                            "the third argument of set_config must be true or false");
    change->local = local && !settings_is_off(local);
    return true;
}

/* The parameters stay in the text, because the host has to learn their types from it. */
static const char *stand_in(const struct setting_call *found, const char *answer,
                            struct arena *arena)
{
    unsigned value = found->value.parameter, local = found->local.parameter;

    return arena_printf(
        arena,
        "(SELECT %s::pg_catalog.text AS set_config FROM (SELECT %s::pg_catalog.text,"
        " %s::pg_catalog.bool) arguments)",
        answer ? arena_quote(arena, answer, '\'') : "NULL",
        value ? arena_printf(arena, "$%u", value) : "NULL",
        local ? arena_printf(arena, "$%u", local) : "NULL");
}

bool set_config_is_called(const struct statement *statement, struct arena *arena)
{
    struct setting_call found;

    for (size_t i = 0; i < statement->function_count; i++)
        if (setting_call_read(statement, &statement->functions[i], arena, &found))
            return true;
    return false;
}

bool set_config_edit(const struct session *session, const struct statement *statement,
                     const struct call *call, bool runs, struct editor *editor)
{
    for (size_t i = 0; i < statement->function_count; i++) {
        struct setting_call found;
        struct change change = {0};
        const char *answer = NULL;

        if (!setting_call_read(statement, &statement->functions[i], session->arena, &found))
            continue;
        if (runs && found.setting < SETTINGS_KEPT &&
            (!read_change(session, call, &found, &change) ||
             !variables_preview(session->variables, found.setting, change.value, &answer)))
            return false;
        editor_replace(editor, found.span, stand_in(&found, answer, session->arena));
    }
    return true;
}

bool set_config_apply(const struct session *session, const struct statement *statement,
                      const struct call *call)
{
    for (size_t i = 0; i < statement->function_count; i++) {
        struct setting_call found;
        struct change change = {0};

        if (!setting_call_read(statement, &statement->functions[i], session->arena, &found))
            continue;
        if (found.setting == SETTING_COUNT)
            return outcome_fail(session->outcome, "42704",
                                "set_config cannot change this setting; pg_catalog.pg_settings "
                                "lists those that there are");
        if (!read_change(session, call, &found, &change))
            return false;
        /* Outside a transaction, a local value ends with its own statement. */
        if (change.local && transaction_state(session->transaction) == TRANSACTION_IDLE)
            continue;
        if (!variables_set(session->variables, found.setting, change.value, change.local))
            return false;
    }
    return true;
}
