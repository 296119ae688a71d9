/*
 * The one place where the text of a statement changes. Edits are collected against a text, in any
 * order, and applied together. The result knows which byte of the client's text each of its own
 * came from, also when the text that was edited had been edited before.
 */
#pragma once

#include "policy/lexer.h"

struct sql_text {
    const char *text; /* NUL-terminated */
    size_t length;
    const struct text_map *map; /* NULL if every byte stands where the client put it */
};

/* Set `base` and `arena`, and leave the rest zeroed. The edits' strings are not copied. */
struct editor {
    struct sql_text base;
    struct arena *arena;
    struct edit *edits;
    size_t count;
    size_t added_bytes;
};

/* Nothing else may be edited inside `span`. */
void editor_replace(struct editor *editor, struct span span, const char *text);
/* Replaces `span` together with the edits that have been made inside it. */
void editor_overrule(struct editor *editor, struct span span, const char *text);
/* Other edits may lie inside `span`. Of two wraps around one span, the earlier is the outer. */
void editor_wrap(struct editor *editor, struct span span, const char *before, const char *after);
/* The text stands outside the edits that start or end at `offset`, after earlier insertions. */
void editor_insert(struct editor *editor, size_t offset, const char *text);

/* Puts a space wherever an edit would fuse two tokens or start a comment. False if edits overlap or
 * lie outside the text, which is a fault of Levee's own: the caller refuses with EDITOR_FAULT. */
MUST_CHECK bool editor_apply(struct editor *editor, struct sql_text *edited);
#define EDITOR_FAULT                                                                               \
    "Levee's own changes to this statement overlap, so it was not run; write it another way"

/* The byte of the client's text that byte `offset` came from. Added text counts as its place. */
size_t text_map_trace(const struct text_map *map, size_t offset);
