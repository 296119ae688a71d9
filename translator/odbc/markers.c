/* Turns $n into `?` by tokens, and lowers a SELECT's own LIMIT to the row cap. */
#include "translator/odbc/markers.h"

#include <inttypes.h>
#include <string.h>

static void edit_limit(const struct row_limit *limit, struct odbc_editing editing,
                       struct editor *editor)
{
    if (limit->form == ROW_LIMIT_ABSENT && editing.adds_limit)
        editor_insert(editor, limit->span.start,
                      arena_printf(editor->arena, " LIMIT %" PRIu64 " ", editing.limit));
    else if (limit->form == ROW_LIMIT_LITERAL && limit->count > editing.limit)
        editor_replace(editor, limit->span, arena_printf(editor->arena, "%" PRIu64, editing.limit));
}

/* To a PostgreSQL client, a row count of NULL means no limit. */
static void lower_count(struct odbc_argument *count, uint64_t limit)
{
    if (count->kind == ARGUMENT_NULL ||
        (count->kind == ARGUMENT_INTEGER && count->integer > (int64_t)limit))
        *count = (struct odbc_argument){ARGUMENT_INTEGER, OID_INT8, (int64_t)limit};
}

struct host_binding *odbc_edit(const struct tokens *tokens, const struct row_limit *limit,
                               const struct odbc_argument *arguments, struct odbc_editing editing,
                               struct editor *editor)
{
    struct host_binding *binding = arena_alloc(editor->arena, sizeof *binding);
    const struct token *items = tokens->items;

    /* The MariaDB driver takes `select(1)` for a statement without rows, and crashes later. */
    if (token_is(tokens, 0, "SELECT") && items[1].start == items[0].start + items[0].length)
        editor_insert(editor, items[1].start, " ");
    if (editing.limit)
        edit_limit(limit, editing, editor);
    for (size_t at = editing.from, copy = 0; at < tokens->count; at++) {
        /* A copy stands before the condition that it was taken from. */
        for (; copy < editing.copy_count && editing.copies[copy].offset <= items[at].start; copy++)
            *ARENA_PUSH(editor->arena, binding->arguments, binding->count) =
                arguments ? arguments[editing.copies[copy].number - 1] : (struct odbc_argument){0};
        if (items[at].kind != TOKEN_PARAMETER)
            continue;
        struct span span = token_span(tokens, at, at + 1);
        struct odbc_argument *argument =
            ARENA_PUSH(editor->arena, binding->arguments, binding->count);
        if (arguments)
            *argument = arguments[token_parameter(tokens, at) - 1];
        if (editing.limit && limit->form == ROW_LIMIT_EXPRESSION &&
            span.start == limit->span.start && span.length == limit->span.length)
            lower_count(argument, editing.limit);
        bool converts = argument->kind == ARGUMENT_INSTANT && editing.instant_marker;
        editor_replace(editor, span, converts ? editing.instant_marker : "?");
    }
    return binding;
}

struct odbc_sql odbc_final_sql(const struct host_request *request)
{
    return (struct odbc_sql){request->sql.text, request->sql.length, request->binding->arguments,
                             request->binding->count};
}

bool odbc_rewrite_own(enum dialect dialect, const char *text, const char *const *arguments,
                      struct arena *arena, struct odbc_sql *sql, struct host_error *error)
{
    struct odbc_argument *bound = NULL;
    struct lex_error lex_error;
    struct tokens tokens;
    size_t count = 0;

    *sql = (struct odbc_sql){text, strlen(text)};
    for (; arguments && *arguments; arguments++)
        *ARENA_PUSH(arena, bound, count) =
            (struct odbc_argument){ARGUMENT_TEXT, .bytes = {*arguments, strlen(*arguments)}};
    if (count == 0)
        return true;
    if (!lex(dialect, text, sql->length, arena, &tokens, &lex_error))
        return host_refuse(error, "XX000", "Levee cannot read its own query: %s", lex_error.why);
    struct editor editor = {{text, sql->length}, arena};
    struct host_request own = {
        .binding = odbc_edit(&tokens, NULL, bound, (struct odbc_editing){0}, &editor)};
    if (!editor_apply(&editor, &own.sql))
        return host_refuse(error, "XX000", EDITOR_FAULT);
    *sql = odbc_final_sql(&own);
    return true;
}
