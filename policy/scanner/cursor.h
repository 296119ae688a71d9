/*
 * Where the scanner stands in a statement. A scanner that has refused stays at the end of the
 * tokens, so every loop ends by itself and no caller needs to check.
 */
#pragma once

#include "policy/ctes.h"
#include "policy/facts.h"
#include "policy/scanner/dialects.h"
#include "policy/scanner/keywords.h"

struct scanner {
    struct statement *statement;
    const struct tokens *tokens;
    const struct syntax *syntax;
    struct arena *arena;
    const enum role *roles; /* one for each token, and for the end */
    size_t at;
    unsigned depth; /* of parentheses */

    struct ctes *ctes;
    const char *home_schema; /* where DDL may also look for a bare name */
    struct editor editor;    /* calls that ask for the host's login */
    bool needs_terminator;
    unsigned result_depth;            /* at which a select list gives the statement's result */
    struct write_clauses inner_write; /* of a write in parentheses, which nobody asks for */
    bool joining_targets;             /* the tables here are those of MySQL's UPDATE a, b */
};

/* Finds the keywords of `statement`, and refuses unbalanced parentheses. */
struct scanner scan_start(struct statement *statement, struct arena *arena);

void scan_refuse(struct scanner *scanner, enum reason reason, const char *why);
/* Refuses the current token, in whose place `expected` would have been accepted. */
void scan_unexpected(struct scanner *scanner, const char *expected);
void scan_refuse_second(struct scanner *scanner);

static inline bool scan_done(const struct scanner *scanner)
{
    return scanner->at >= scanner->tokens->count;
}

/* The bytes from token `first` up to the current one. */
static inline struct span scan_span(const struct scanner *scanner, size_t first)
{
    return token_span(scanner->tokens, first, scanner->at);
}

/* These look `ahead` tokens from the current one, or back if that is negative. */
bool scan_sees(const struct scanner *scanner, int ahead, const char *spellings);
enum token_kind scan_kind(const struct scanner *scanner, int ahead);
enum role scan_role(const struct scanner *scanner, int ahead);
/* Whether the token could be a name. */
bool scan_sees_name(const struct scanner *scanner, int ahead);

/* These consume what they find. `phrase` is words that must all follow, in order. */
bool scan_accept(struct scanner *scanner, const char *spellings);
bool scan_accept_phrase(struct scanner *scanner, const char *phrase);
void scan_expect(struct scanner *scanner, const char *spellings);
void scan_advance(struct scanner *scanner);
bool scan_open(struct scanner *scanner);
void scan_close(struct scanner *scanner);
/* Passes parentheses that hold only column names or options, if there are any. */
void scan_skip_options(struct scanner *scanner);
