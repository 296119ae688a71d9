/* What the readers of all dialects do to a statement: refuse it, or change its text. */
#include "policy/facts.h"

#include "base/text.h"

bool statement_refuse(struct statement *statement, enum reason reason, size_t offset,
                      const char *why)
{
    statement->kind = STATEMENT_REFUSED;
    statement->refusal =
        (struct lex_error){reason, why, (uint32_t)text_map_trace(statement->map, offset)};
    return false;
}

bool statement_refuse_second(struct statement *statement, size_t offset)
{
    return statement_refuse(statement, REASON_MULTIPLE_STATEMENTS, offset,
                            "a second statement starts here; send one statement at a time");
}

bool statement_refuse_any_second(struct statement *statement, size_t first)
{
    const struct tokens *tokens = &statement->tokens;

    for (size_t at = first; at + 1 < tokens->count; at++) {
        if (token_is(tokens, at, ";") && !token_is(tokens, at + 1, ";")) {
            statement_refuse_second(statement, tokens->items[at + 1].start);
            return true;
        }
    }
    return false;
}

uint32_t statement_source_position(const struct statement *statement, size_t offset)
{
    offset = text_map_trace(statement->map, offset);
    if (offset > statement->source_length)
        offset = statement->source_length;
    return (uint32_t)text_count_characters(statement->source, offset) + 1;
}

struct editor statement_editor(const struct statement *statement, struct arena *arena)
{
    return (struct editor){{statement->text, statement->length, statement->map}, arena};
}

bool statement_adopt(struct statement *statement, struct editor *editor)
{
    struct tokens *tokens = &statement->tokens;
    struct sql_text edited;
    struct lex_error error;

    if (!editor_apply(editor, &edited))
        return statement_refuse(statement, REASON_UNCLASSIFIABLE, 0, EDITOR_FAULT);
    statement->text = edited.text;
    statement->length = edited.length;
    statement->map = edited.map;
    if (!lex_in_modes(tokens->dialect, tokens->modes, edited.text, edited.length, editor->arena,
                      tokens, &error))
        return statement_refuse(statement, error.reason, error.offset, error.why);
    /* To MySQL, two minus signs become a comment when a blanked one follows them. */
    if (tokens->had_comments)
        return statement_refuse(statement, REASON_UNCLASSIFIABLE, 0,
                                "two minus signs would start a comment; put a space between them");
    return true;
}
