/*
 * The catalogs call the database by its alias and the host login `levee`. Tools hand those names
 * back, and the host knows neither.
 */
#include "translator/catalog/filter.h"

#include <ctype.h>
#include <string.h>

/* What follows the name in a call of regexp_replace that removes the alias. */
static const char *removal(struct filtering *job)
{
    struct buf pattern = {0};

    buf_puts(&pattern, "^\"?");
    for (const char *at = job->filter->viewer->database; *at; at++) {
        if (ispunct((unsigned char)*at))
            buf_putc(&pattern, '\\');
        buf_putc(&pattern, *at);
    }
    buf_puts(&pattern, "\"?[.](?=(?:(?:\"[^\"]*\")+|[^\".]+)[.])");
    return arena_printf(job->arena, ", %s, '')",
                        arena_quote(job->arena, arena_keep(job->arena, &pattern), '\''));
}

const char *filter_without_alias(struct filtering *job, const char *name)
{
    return arena_printf(job->arena, "pg_catalog.regexp_replace(%s%s", name, removal(job));
}

void filter_drop_alias(struct filtered_text *sql, struct range name)
{
    rewrite_wrap(&sql->rewrite, name, "pg_catalog.regexp_replace(", removal(sql->job));
}

bool filter_may_have_alias(const struct filtered_text *sql, struct range value)
{
    const struct outline *outline = &sql->outline;
    const struct tokens *tokens = outline->tokens;
    const char *alias = sql->job->filter->viewer->database;

    while (token_is(tokens, value.first, "(") && outline->nodes[value.first].partner == value.last)
        value = outline_inside(outline, value.first);
    if (sql->is_view || token_is(tokens, value.first, "select"))
        return false;
    if (value.first == value.last && tokens->items[value.first].kind == TOKEN_STRING) {
        const char *text = token_value(tokens, value.first, outline->arena);

        return strncmp(text + (*text == '"'), alias, strlen(alias)) == 0 &&
               strchr(text, '.') != strrchr(text, '.');
    }
    if (token_in(tokens, value.first, "format concat concat_ws") &&
        outline->nodes[value.first + 1].partner == value.last)
        return value.last > value.first + 1;
    return outline_find(outline, value, "||") != 0;
}

/* Whether the name at `at` is that of a role which is given an object. */
static bool names_role(const struct statement *statement, size_t at)
{
    const struct tokens *tokens = &statement->tokens;

    if (token_is(tokens, 1, "schema") && token_is(tokens, at - 1, "authorization"))
        return true;
    if (!token_is(tokens, at - 1, "to"))
        return false;
    /* A column or a setting can be called owner too. */
    return token_is(tokens, 0, "alter") && token_is(tokens, at - 2, "owner") &&
           (token_is(tokens, at - 4, ".") ||
            !(token_in(tokens, at - 3, "rename set") || token_is(tokens, at - 4, "rename")));
}

void catalog_edit_roles(const struct host_request *request, struct editor *editor)
{
    const struct statement *statement = request->statement;
    const struct tokens *tokens = &statement->tokens;

    if (tokens->dialect != DIALECT_POSTGRES || request->rule->is_operator ||
        !token_in(tokens, 0, "create alter"))
        return;
    for (size_t at = 2; at < tokens->count; at++)
        if (outline_is_name(tokens, at) && names_role(statement, at) &&
            strcmp(token_value(tokens, at, editor->arena), "levee") == 0)
            editor_replace(editor, token_span(tokens, at, at + 1), "CURRENT_USER");
}
