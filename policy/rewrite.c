/* Applies edits to a statement's text, and traces positions back through them. */
#include "policy/rewrite.h"

#include <string.h>

void rewrite_tokens(struct rewrite *rewrite, const struct tokens *tokens, size_t first, size_t end,
                    const char *replacement, struct arena *arena)
{
    uint32_t stop = tokens->items[end - 1].start + tokens->items[end - 1].length;
    uint32_t start = first == end ? stop : tokens->items[first].start;

    *ARENA_PUSH(arena, rewrite->edits, rewrite->count) =
        (struct edit){{start, stop - start}, replacement};
}

static void replace_text(const struct rewrite *rewrite, struct statement *statement,
                         struct arena *arena)
{
    size_t length = statement->length, copied = 0;

    for (size_t i = 0; i < rewrite->count; i++)
        length += strlen(rewrite->edits[i].replacement) - rewrite->edits[i].old.length;
    char *text = arena_alloc(arena, length + 1), *out = text;

    for (size_t i = 0; i < rewrite->count; i++) {
        const struct edit *edit = &rewrite->edits[i];

        out = mempcpy(out, statement->text + copied, edit->old.start - copied);
        out = stpcpy(out, edit->replacement);
        copied = edit->old.start + edit->old.length;
    }
    memcpy(out, statement->text + copied, statement->length - copied);

    struct rewrite *kept = arena_alloc(arena, sizeof *kept);

    *kept = (struct rewrite){rewrite->edits, rewrite->count, statement->rewrite};
    statement->rewrite = kept;
    statement->text = text;
    statement->length = length;
}

bool rewrite_apply(const struct rewrite *rewrite, struct statement *statement, struct arena *arena)
{
    struct tokens *tokens = &statement->tokens;
    struct lex_error error;

    if (rewrite->count)
        replace_text(rewrite, statement, arena);
    if (!lex(tokens->dialect, statement->text, statement->length, arena, tokens, &error))
        return statement_refuse(statement, error.reason, error.offset, error.why);
    /* To MySQL, two minus signs become a comment when a blanked one follows them. */
    if (tokens->had_comments)
        return statement_refuse(statement, REASON_UNCLASSIFIABLE, 0,
                                "two minus signs would start a comment; put a space between them");
    return true;
}

static size_t trace_once(const struct rewrite *rewrite, size_t offset)
{
    for (size_t i = 0; i < rewrite->count && offset >= rewrite->edits[i].old.start; i++) {
        const struct edit *edit = &rewrite->edits[i];
        size_t length = strlen(edit->replacement);

        if (offset - edit->old.start < length)
            return edit->old.start;
        offset = offset - length + edit->old.length;
    }
    return offset;
}

size_t rewrite_trace(const struct rewrite *rewrite, size_t offset)
{
    for (; rewrite; rewrite = rewrite->earlier)
        offset = trace_once(rewrite, offset);
    return offset;
}
