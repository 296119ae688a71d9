/* Recognises the calls of set_config that say no more than a SET does. */
#include "policy/setting_call.h"

#include <string.h>

/* Each call is looked for among the items, so their number is bounded. */
enum { MAX_ITEMS = 64 };

/* The places of the tokens in `( name , value , local )`. */
enum { NAME = 1, VALUE = 3, LOCAL = 5, CLOSING = 6 };

static bool is_whole_item(const struct statement *statement, struct span span)
{
    if (statement->result_count != 1 || statement->results->count > MAX_ITEMS)
        return false;
    for (size_t i = 0; i < statement->results->count; i++) {
        struct span item = statement->results->items[i].expression;

        if (item.start == span.start && item.length == span.length)
            return true;
    }
    return false;
}

static bool read_argument(const struct tokens *tokens, size_t at, struct arena *arena,
                          struct setting_argument *argument)
{
    enum token_kind kind = tokens->items[at].kind;

    *argument = (struct setting_argument){0};
    if (kind == TOKEN_PARAMETER)
        argument->parameter = token_parameter(tokens, at);
    else if (kind == TOKEN_STRING || token_in(tokens, at, "TRUE FALSE"))
        argument->text = token_value(tokens, at, arena);
    return argument->parameter || argument->text || token_is(tokens, at, "NULL");
}

/* The constant of `FROM pg_settings WHERE name = 'constant'`, if the statement ends so from `at`.
 * That is how pg_dump sets what only some servers have. */
static const char *name_in_condition(const struct tokens *tokens, size_t at, struct arena *arena)
{
    static const char *const words[] = {"pg_settings", "WHERE", "name", "="};

    if (!token_is(tokens, at++, "FROM"))
        return NULL;
    if (token_is(tokens, at, "pg_catalog") && token_is(tokens, at + 1, "."))
        at += 2;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (!token_is(tokens, at++, words[i]))
            return NULL;
    if (at + 1 != tokens->count || tokens->items[at].kind != TOKEN_STRING)
        return NULL;
    return token_value(tokens, at, arena);
}

static bool read_setting(const struct tokens *tokens, size_t opening, struct arena *arena,
                         enum setting *setting)
{
    bool is_constant = tokens->items[opening + NAME].kind == TOKEN_STRING;
    const char *name = NULL;

    if (is_constant)
        name = token_value(tokens, opening + NAME, arena);
    else if (token_is(tokens, opening + NAME, "name"))
        name = name_in_condition(tokens, opening + CLOSING + 1, arena);
    if (!name)
        return false;
    *setting = settings_find(name);
    return *setting < SETTINGS_KEPT || (*setting == SETTING_COUNT && !is_constant);
}

bool setting_call_read(const struct statement *statement, const struct function_ref *function,
                       struct arena *arena, struct setting_call *call)
{
    const struct tokens *tokens = &statement->tokens;
    const struct object_name *name = &function->name;

    if (strcmp(name->name, "set_config") != 0 || function->form != CALL_FUNCTION ||
        tokens->dialect != DIALECT_POSTGRES || statement->verbs != VERB_SELECT ||
        !token_is(tokens, 0, "SELECT") || name->parts > 2 ||
        (name->schema && strcmp(name->schema, "pg_catalog") != 0))
        return false;

    size_t opening = token_at(tokens, span_end(name->span));
    if (!token_is(tokens, opening, "(") || tokens->items[opening].partner != opening + CLOSING ||
        !token_is(tokens, opening + NAME + 1, ",") || !token_is(tokens, opening + VALUE + 1, ","))
        return false;
    call->span = token_span(tokens, token_at(tokens, name->span.start), opening + CLOSING + 1);
    return is_whole_item(statement, call->span) &&
           read_setting(tokens, opening, arena, &call->setting) &&
           read_argument(tokens, opening + VALUE, arena, &call->value) &&
           read_argument(tokens, opening + LOCAL, arena, &call->local);
}
