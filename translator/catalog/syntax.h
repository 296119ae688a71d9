/*
 * The shape of a catalog query's tokens, and edits to its text. Both ways of answering one change
 * the client's SQL in a few places and leave the rest as it was written.
 */
#pragma once

#include "base/buf.h"
#include "policy/lexer.h"
#include "translator/result.h"

/* Tokens `first` to `last`, both included. */
struct range {
    size_t first, last;
};

#define NO_TOKEN SIZE_MAX

struct syntax_node {
    size_t partner;          /* of a bracket, CASE or END: the other one. Else the token itself */
    size_t parent;           /* the bracket or CASE that it stands in, or NO_TOKEN */
    size_t clause;           /* the last SELECT, FROM, WHERE, ... at its own depth, or NO_TOKEN */
    size_t start;            /* where the operand that ends with this token starts */
    size_t cast;             /* if it ends the type of a `::`, that token; else 0 */
    const char *replacement; /* NULL to keep it */
    uint32_t edited_start;   /* in what syntax_text returned, with what is wrapped around it */
};

struct syntax {
    const struct tokens *tokens;
    struct arena *arena;
    struct syntax_node *nodes; /* one for each token, and one for the end */
    struct syntax_wrap *wraps;
    size_t wrap_count;
    size_t added_bytes; /* by the edits so far */
};

MUST_CHECK bool syntax_read(struct syntax *syntax, const struct tokens *tokens, struct arena *arena,
                            struct host_error *error);

/* The token that starts at byte `offset` of the text, or the first one after it. */
size_t syntax_token_at(const struct syntax *syntax, size_t offset);
/* The next token at the same depth. */
size_t syntax_next(const struct syntax *syntax, size_t at);
/* The last token of the dotted name, or of the type name, that starts at `at`. */
size_t syntax_name_end(const struct syntax *syntax, size_t at);
size_t syntax_type_end(const struct syntax *syntax, size_t at);
/* The name of the type at `at` without schema, modifier or brackets: "character varying". */
const char *syntax_type_name(const struct syntax *syntax, size_t at);
/* The list item that starts at `first`: up to a comma, a clause or the closing bracket. */
struct range syntax_item(const struct syntax *syntax, size_t first);
/* The first item of the select list that follows the SELECT at `select`. */
struct range syntax_first_item(const struct syntax *syntax, size_t select);
/* Takes the alias off a select item and returns its token, or 0 if it has none. */
size_t syntax_take_alias(const struct syntax *syntax, struct range *item);
/* Fills in up to `room` arguments of the call whose bracket is `open`, and counts them all. */
size_t syntax_arguments(const struct syntax *syntax, size_t open, struct range *arguments,
                        size_t room);
/* The first `words` token of `range` that is not inside a bracket, or 0. */
size_t syntax_find(const struct syntax *syntax, struct range range, const char *words);
/* Whether any token is one of `words`. */
bool syntax_mentions(const struct syntax *syntax, const char *words);
/* Whether the bracket at `open` holds a query. */
bool syntax_is_query(const struct syntax *syntax, size_t open);
/* Whether token `at` starts an item of FROM. */
bool syntax_starts_source(const struct syntax *syntax, size_t at);
/* Whether token `at`, which follows an item of FROM, is its alias. */
bool syntax_is_source_alias(const struct syntax *syntax, size_t at);
/* The name that PostgreSQL takes from a column or function in `expression`, or NULL. */
const char *syntax_column_name(const struct syntax *syntax, struct range expression);

/* Puts `text` in the place of the range. Wraps that start or end inside it stay. */
void syntax_replace(struct syntax *syntax, struct range range, const char *text);
/* Of two wraps around the same range, the earlier is the outer one. */
void syntax_wrap(struct syntax *syntax, struct range range, const char *before, const char *after);
/* The edited text, in the arena. */
const char *syntax_text(struct syntax *syntax);

/* `text` between two `quote`s, in the arena. */
const char *syntax_quote(struct arena *arena, const char *text, char quote);
/* Moves the content of `buf` into the arena, and frees it. */
const char *syntax_keep(struct arena *arena, struct buf *buf);
