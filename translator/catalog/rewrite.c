/* Turns edits of tokens into the editor's edits of bytes. */
#include "translator/catalog/rewrite.h"

#include "base/bounds.h"

#include <string.h>

bool rewrite_begin(struct rewrite *rewrite, struct outline outline, struct editor *editor,
                   struct host_error *error)
{
    *rewrite = (struct rewrite){outline.tokens, editor};
    rewrite->replacements = arena_array(editor->arena, outline.tokens->count + 1, sizeof(char *));
    if (outline.is_balanced)
        return true;
    return host_refuse(error, "42601",
                       "the brackets and CASE expressions of this catalog query do not pair up "
                       "within %d levels; check each for its end",
                       MAX_NESTING);
}

void rewrite_replace(struct rewrite *rewrite, struct range range, const char *text)
{
    for (size_t at = range.first; at <= range.last; at++)
        rewrite->replacements[at] = at == range.first ? text : "";
    rewrite->added_bytes += text ? strlen(text) : 0;
}

void rewrite_wrap(struct rewrite *rewrite, struct range range, const char *before,
                  const char *after)
{
    editor_wrap(rewrite->editor, token_span(rewrite->tokens, range.first, range.last + 1), before,
                after);
    rewrite->added_bytes += strlen(before) + strlen(after);
}

void rewrite_end(struct rewrite *rewrite)
{
    for (size_t at = 0; at < rewrite->tokens->count; at++)
        if (rewrite->replacements[at])
            editor_replace(rewrite->editor, token_span(rewrite->tokens, at, at + 1),
                           rewrite->replacements[at]);
}
