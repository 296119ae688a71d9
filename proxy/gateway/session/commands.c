/* Dispatches session statements to the transaction, the settings and the prepared statements. */
#include "proxy/gateway/session/commands.h"

#include "proxy/gateway/session/cursors.h"
#include "proxy/gateway/session/transaction.h"

#include <string.h>

struct columns commands_columns(const struct session_command *command, struct arena *arena)
{
    static const struct wire_column unlock = {"pg_advisory_unlock_all", OID_VOID, -1, 4};

    if (command->kind == COMMAND_UNLOCK_ALL)
        return (struct columns){&unlock, 1};
    if (command->kind != COMMAND_SHOW)
        return (struct columns){0};

    struct wire_column *shown = arena_alloc(arena, sizeof *shown);
    *shown = (struct wire_column){settings[settings_find(command->name)].name, OID_TEXT, -1, -1};
    return (struct columns){shown, 1};
}

static bool answer(const struct session *session, struct result *result, const char *text)
{
    const struct wire_value value = {text, strlen(text)};

    return result_add_row(result, &value, &session->outcome->error) != RESULT_FAILED;
}

static bool show(const struct session *session, const char *name, struct result *result)
{
    const char *value;

    if (!transaction_protect(session->transaction) ||
        !transaction_show(session->transaction, settings_find(name), &value))
        return false;
    return answer(session, result, value);
}

/* transaction_isolation and transaction_read_only are other spellings of SET TRANSACTION. */
static bool set_transaction_mode(const struct session *session, enum setting setting,
                                 const char *value)
{
    struct session_command command = {.kind = COMMAND_SET_TRANSACTION};
    const char *usual = value ? settings_normalise(setting, value) : NULL, *tag;

    if (!usual)
        return outcome_fail(session->outcome, "22023", "invalid value for %s",
                            settings[setting].name);
    if (setting == SETTING_ISOLATION)
        command.isolation = settings_isolation(usual);
    else
        command.access = strcmp(usual, "on") == 0 ? ACCESS_MODE_READ_ONLY : ACCESS_MODE_READ_WRITE;
    return transaction_command(session->transaction, &command, &tag);
}

static bool set(const struct session *session, const struct session_command *command)
{
    if (!transaction_protect(session->transaction))
        return false;
    if (!command->name)
        return variables_reset_all(session->variables);

    enum setting setting = settings_find(command->name);
    if (setting == SETTING_ISOLATION || setting == SETTING_READ_ONLY)
        return set_transaction_mode(session, setting, command->value);
    /* The decision lets any other through only at its present value. */
    if (setting >= SETTINGS_KEPT)
        return true;
    if (command->local && !transaction_is_block(session->transaction)) {
        variables_warn(session->variables, "25P01",
                       "SET LOCAL can only be used in transaction blocks");
        return true;
    }
    return variables_set(session->variables, setting, command->value, command->local);
}

static bool set_characteristics(const struct session *session,
                                const struct session_command *command)
{
    const char *read_only = command->access == ACCESS_MODE_READ_ONLY ? "on" : "off";

    if (command->isolation && !variables_set(session->variables, SETTING_DEFAULT_ISOLATION,
                                             settings_isolation_name(command->isolation), false))
        return false;
    return command->access
               ? variables_set(session->variables, SETTING_DEFAULT_READ_ONLY, read_only, false)
               : true;
}

static bool deallocate(const struct session *session, const char *name)
{
    if (!name)
        prepared_close_named(session->portals);
    else if (prepared_find(session->portals, name))
        prepared_close(session->portals, name);
    else
        return outcome_fail(session->outcome, "26000",
                            "prepared statement \"%.64s\" does not exist", name);
    return true;
}

static bool discard_all(const struct session *session)
{
    if (transaction_state(session->transaction) != TRANSACTION_IDLE)
        return outcome_fail(session->outcome, "25001",
                            "DISCARD ALL cannot run inside a transaction block");
    portals_expire(session->portals);
    prepared_close_named(session->portals);
    if (!variables_reset_all(session->variables))
        return false;
    return upstream_unlock_all(session->upstream, session->arena);
}

bool commands_run(const struct session *session, const struct session_command *command,
                  struct result *result)
{
    result->tag = command->tag;
    result->columns = commands_columns(command, result->arena);
    switch (command->kind) {
    case COMMAND_SET:
    case COMMAND_RESET:
        return set(session, command);
    case COMMAND_SHOW:
        return show(session, command->name, result);
    case COMMAND_SET_CHARACTERISTICS:
        return set_characteristics(session, command);
    case COMMAND_DEALLOCATE:
        return deallocate(session, command->name);
    case COMMAND_DISCARD_ALL:
        return discard_all(session);
    case COMMAND_FETCH:
    case COMMAND_MOVE:
    case COMMAND_CLOSE:
        return cursors_run(session, command, result);
    case COMMAND_CLOSE_ALL:
        portals_expire(session->portals);
        return true;
    /* LISTEN is refused, so there is nothing to undo. */
    case COMMAND_UNLISTEN_ALL:
        return true;
    case COMMAND_UNLOCK_ALL:
        result->tag = "SELECT 1";
        if (!transaction_protect(session->transaction) ||
            !upstream_unlock_all(session->upstream, session->arena))
            return false;
        return answer(session, result, "");
    default:
        return transaction_command(session->transaction, command, &result->tag);
    }
}

bool commands_commit(const struct statement *statement)
{
    for (size_t i = 0; i < statement->command_count; i++)
        if (statement->commands[i].kind == COMMAND_COMMIT)
            return true;
    return false;
}
