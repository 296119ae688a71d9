/* Changes to a statement's text, remembered so that a position can be traced back to the client. */
#pragma once

#include "policy/statement.h"

struct edit {
    struct span old;
    const char *replacement;
};

/* A zeroed one has no edits. */
struct rewrite {
    struct edit *edits; /* in the order of the text, and not overlapping */
    size_t count;
    const struct rewrite *earlier;
};

/* Replaces tokens `first` up to `end`; with first == end, adds text after the token before them. */
void rewrite_tokens(struct rewrite *rewrite, const struct tokens *tokens, size_t first, size_t end,
                    const char *replacement, struct arena *arena);

/* Gives `statement` the edited text and lexes that anew, so that what is checked is what will run.
 * Returns false after refusing the statement. */
MUST_CHECK bool rewrite_apply(const struct rewrite *rewrite, struct statement *statement,
                              struct arena *arena);

/* The byte of the client's text that `offset` of the rewritten one came from. Takes NULL. */
size_t rewrite_trace(const struct rewrite *rewrite, size_t offset);
