/* Splits SQL into the tokens that an engine would see. Comments and spaces yield none. */
#pragma once

#include "base/arena.h"
#include "policy/terms.h"

#include <stdint.h>

enum token_kind {
    TOKEN_END,
    TOKEN_WORD, /* a keyword or an unquoted name */
    TOKEN_QUOTED_NAME,
    TOKEN_STRING,
    TOKEN_NUMBER,
    TOKEN_PARAMETER, /* $n */
    TOKEN_VARIABLE,
    TOKEN_SYMBOL, /* an operator or punctuation */
};

/* Bytes of a text. */
struct span {
    uint32_t start, length;
};

static inline uint32_t span_end(struct span span)
{
    return span.start + span.length;
}

struct token {
    uint32_t start, length;
    enum token_kind kind;
    uint32_t partner; /* of a bracket: the other one of its pair. Else, or if it has none, itself */
};

struct tokens {
    enum dialect dialect;
    const char *text;
    struct token *items; /* followed by one TOKEN_END */
    size_t count;
    bool had_comments;
    unsigned modes; /* of enum sql_mode */
};

struct lex_error {
    enum reason reason;
    const char *why;
    uint32_t offset;
};

/* `text` is UTF-8 of at most MAX_STATEMENT_BYTES, and must outlive the tokens. Brackets nested past
 * MAX_NESTING are an error. On failure `tokens` holds those before the error. */
MUST_CHECK bool lex(enum dialect dialect, const char *text, size_t length, struct arena *arena,
                    struct tokens *tokens, struct lex_error *error);
/* The same for a text that goes to a host with these bits of enum sql_mode. */
MUST_CHECK bool lex_in_modes(enum dialect dialect, unsigned modes, const char *text, size_t length,
                             struct arena *arena, struct tokens *tokens, struct lex_error *error);

/* Whether token `at` is that unquoted word (in any case) or symbol. False past the end. */
bool token_is(const struct tokens *tokens, size_t at, const char *spelling);
/* The same for any of `spellings`, which are separated by spaces. */
bool token_in(const struct tokens *tokens, size_t at, const char *spellings);
/* Whether any token is one of `spellings`. */
bool tokens_mention(const struct tokens *tokens, const char *spellings);
/* A name or string without its quotes and escapes, folded as the dialect folds names. Any other
 * token as it is written. An escape that stands for NUL or for no character yields the byte 0xFF,
 * so the value is then not UTF-8. */
char *token_value(const struct tokens *tokens, size_t at, struct arena *arena);
/* The token that starts at byte `offset` of the text, or the first one after it. */
size_t token_at(const struct tokens *tokens, size_t offset);
/* The token after `at`, passing over the brackets that open there. */
size_t token_next(const struct tokens *tokens, size_t at);
/* The token after the name at `at`: PostgreSQL's U&"..." may be followed by UESCAPE '!'. */
size_t token_after_name(const struct tokens *tokens, size_t at);
/* The bytes of tokens `first` up to, and without, `end`. With none, the end of the one before. */
struct span token_span(const struct tokens *tokens, size_t first, size_t end);
/* The n of a TOKEN_PARAMETER. */
unsigned token_parameter(const struct tokens *tokens, size_t at);

/* Whether a backslash in a plain string escapes the character after it. */
bool lex_backslash_escapes(enum dialect dialect, unsigned modes);
/* Whether every engine takes the character as part of an unquoted name, and for no other one. */
bool lex_is_plain_letter(uint32_t code_point);
