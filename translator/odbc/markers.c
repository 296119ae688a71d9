/* Turns $n into `?` by tokens, and lowers a SELECT's own LIMIT to the row cap. */
#include "translator/odbc/markers.h"

#include "base/memory.h"

#include <inttypes.h>
#include <string.h>

struct writer {
    struct buf out;
    const char *text;
    size_t copied; /* bytes of `text` that are dealt with */
};

/* Copies the text up to `start`, and skips the `length` bytes there. */
static void skip_span(struct writer *writer, size_t start, size_t length)
{
    buf_put(&writer->out, writer->text + writer->copied, start - writer->copied);
    writer->copied = start + length;
}

static void put_limit(struct writer *writer, const struct row_limit *limit,
                      const struct odbc_rewriting *rewriting)
{
    if (limit->form == ROW_LIMIT_ABSENT && rewriting->adds_limit) {
        skip_span(writer, limit->span.start, 0);
        buf_printf(&writer->out, " LIMIT %" PRIu64 " ", rewriting->limit);
    } else if (limit->form == ROW_LIMIT_LITERAL && limit->count > rewriting->limit) {
        skip_span(writer, limit->span.start, limit->span.length);
        buf_printf(&writer->out, "%" PRIu64, rewriting->limit);
    }
}

/* To a PostgreSQL client, a row count of NULL means no limit. */
static void lower_count(struct odbc_argument *count, uint64_t limit)
{
    if (count->kind == ARGUMENT_NULL ||
        (count->kind == ARGUMENT_INTEGER && count->integer > (int64_t)limit))
        *count = (struct odbc_argument){ARGUMENT_INTEGER, OID_INT8, (int64_t)limit};
}

struct odbc_sql odbc_rewrite(const struct tokens *tokens, const struct row_limit *limit,
                             const struct odbc_argument *arguments,
                             const struct odbc_rewriting *rewriting, struct arena *arena)
{
    struct writer writer = {.text = tokens->text, .copied = tokens->items[rewriting->from].start};
    struct odbc_sql sql = {0};
    bool limit_due = rewriting->limit > 0;

    buf_puts(&writer.out, rewriting->prefix ? rewriting->prefix : "");
    for (size_t at = rewriting->from; at <= tokens->count; at++) {
        const struct token *token = &tokens->items[at];

        if (limit_due && (at == tokens->count || token->start >= limit->span.start)) {
            put_limit(&writer, limit, rewriting);
            limit_due = false;
        }
        /* The MariaDB driver takes `select(1)` for a statement without rows, and crashes later. */
        if (at == 1 && token_is(tokens, 0, "SELECT") &&
            token->start == token[-1].start + token[-1].length) {
            skip_span(&writer, token->start, 0);
            buf_putc(&writer.out, ' ');
        }
        if (token->kind != TOKEN_PARAMETER)
            continue;
        struct odbc_argument *argument = ARENA_PUSH(arena, sql.arguments, sql.count);
        if (arguments)
            *argument = arguments[token_parameter(tokens, at) - 1];
        if (rewriting->limit && limit->form == ROW_LIMIT_EXPRESSION &&
            token->start == limit->span.start && token->length == limit->span.length)
            lower_count(argument, rewriting->limit);
        skip_span(&writer, token->start, token->length);
        buf_puts(&writer.out, argument->kind == ARGUMENT_INSTANT && rewriting->instant_marker
                                  ? rewriting->instant_marker
                                  : "?");
    }
    buf_puts(&writer.out, tokens->text + writer.copied);
    if (writer.out.failed)
        memory_exhausted();
    sql.text = arena_copy(arena, writer.out.data, writer.out.length);
    sql.length = writer.out.length;
    buf_free(&writer.out);
    return sql;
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
    *sql = odbc_rewrite(&tokens, NULL, bound, &(struct odbc_rewriting){0}, arena);
    return true;
}
