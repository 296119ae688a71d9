/*
 * Hands a catalog query's edits to the editor by tokens. A rewriter passes over the tokens that it
 * has replaced, and may replace a whole expression after a part of it.
 */
#pragma once

#include "policy/editor.h"
#include "policy/outline.h"
#include "translator/result.h"

struct rewrite {
    const struct tokens *tokens;
    struct editor *editor;
    const char **replacements; /* for each token; NULL keeps it */
    size_t added_bytes;        /* by the edits so far */
};

/* Refuses an outline that is not balanced. `editor` is one of the text that it outlines. */
MUST_CHECK bool rewrite_begin(struct rewrite *rewrite, struct outline outline,
                              struct editor *editor, struct host_error *error);
/* Puts `text` in the place of the range. Wraps that start or end inside it stay. */
void rewrite_replace(struct rewrite *rewrite, struct range range, const char *text);
/* Of two wraps around the same range, the earlier is the outer one. */
void rewrite_wrap(struct rewrite *rewrite, struct range range, const char *before,
                  const char *after);
/* After this the editor has every edit. */
void rewrite_end(struct rewrite *rewrite);
