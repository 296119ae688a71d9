/* What a word does to the structure of a statement. */
#pragma once

#include "policy/lexer.h"

enum role {
    ROLE_NONE,      /* a name, or a word that cannot matter */
    ROLE_OPERATOR,  /* part of an expression, and never a name */
    ROLE_CLAUSE,    /* ends an expression */
    ROLE_STATEMENT, /* ends an expression, and starts a statement */
};

/* Of the TOKEN_WORD at `at`. */
enum role keyword_role(const struct tokens *tokens, size_t at);
