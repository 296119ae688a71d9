/*
 * The shape of a statement's expressions, in any dialect: what encloses each token, which clause it
 * is in, and where operands, list items and arguments begin and end. It serves rewriting and type
 * inference. What a statement may do is decided from the facts in statement.h alone.
 */
#pragma once

#include "policy/lexer.h"

/* Tokens `first` to `last`, both included. It is empty if `first` is the greater. */
struct range {
    size_t first, last;
};

/* No token is at this index or beside it, so token_is is false there. */
#define NO_TOKEN (UINT32_MAX - 8)

/* A pair is two brackets, or CASE and its END. Both of its tokens stand outside it. */
struct outline_node {
    uint32_t partner;  /* the other token of its pair; else the token itself */
    uint32_t parent;   /* the opener of the pair around it, or NO_TOKEN */
    uint32_t position; /* how many commas precede it directly inside that pair */
    uint32_t clause;   /* the last SELECT, FROM, WHERE, ... directly inside it, or NO_TOKEN */
    uint32_t start;    /* where the name, call, subscript or cast that ends here starts */
    uint32_t cast;     /* if it ends the type of a `::`, that token; else 0 */
};

struct outline {
    const struct tokens *tokens;
    struct arena *arena;
    struct outline_node *nodes; /* one for each token, and one for the end */
    bool is_balanced;           /* every bracket and CASE has its partner, within MAX_NESTING */
};

/* Takes one pass and never fails. An outline that is not balanced is still safe to use. */
struct outline outline_read(const struct tokens *tokens, struct arena *arena);

/* Whether token `at` is a word or a quoted name. False past the end. */
bool outline_is_name(const struct tokens *tokens, size_t at);
/* The next token, passing over the pair that opens at `at`. */
size_t outline_next(const struct outline *outline, size_t at);
/* The keyword of the nearest clause around token `at`, at any depth, or NO_TOKEN. */
size_t outline_clause(const struct outline *outline, size_t at);
/* The tokens between the opener at `open` and its partner. */
struct range outline_inside(const struct outline *outline, size_t open);
/* The operand without operators that ends with token `last`. */
struct range outline_operand(const struct outline *outline, size_t last);
/* The last token of the dotted name, or of the type name, that starts at `at`. */
size_t outline_name_end(const struct outline *outline, size_t at);
size_t outline_type_end(const struct outline *outline, size_t at);
/* The name of the type at `at` without schema, modifier or brackets: "character varying". */
const char *outline_type_name(const struct outline *outline, size_t at);

/* The list item that starts at `first`, which is not 0: up to a comma, a clause or a closer. */
struct range outline_item(const struct outline *outline, size_t first);
/* The first item of the select list that follows the SELECT at `select`. */
struct range outline_first_item(const struct outline *outline, size_t select);
/* Moves `item` on to the next of its list. False, with `item` unchanged, after the last. */
bool outline_next_item(const struct outline *outline, struct range *item);
/* The token after the list that has an item starting at `first`. */
size_t outline_list_end(const struct outline *outline, size_t first);
/* Takes the alias off a select item and returns its token, or 0 if it has none. */
size_t outline_take_alias(const struct outline *outline, struct range *item);
/* Fills in up to `room` arguments of the call whose bracket is `open`, and counts them all. */
size_t outline_arguments(const struct outline *outline, size_t open, struct range *arguments,
                         size_t room);

/* The first `words` token of `range` that is not inside a pair, or 0. */
size_t outline_find(const struct outline *outline, struct range range, const char *words);
/* Whether the bracket at `open` holds a query. */
bool outline_is_query(const struct outline *outline, size_t open);
/* Whether token `at` starts an item of FROM. */
bool outline_starts_source(const struct outline *outline, size_t at);
/* Whether token `at`, which follows an item of FROM, is its alias. */
bool outline_is_source_alias(const struct outline *outline, size_t at);
/* The name that PostgreSQL takes from a column or function in `expression`, or NULL. */
const char *outline_column_name(const struct outline *outline, struct range expression);
