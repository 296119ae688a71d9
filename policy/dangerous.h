/* Finds dangerous patterns among a statement's tokens. */
#pragma once

#include "policy/lexer.h"
#include "policy/policy.h"

struct danger {
    const char *pattern; /* NULL if there is none */
    bool from_policy;
    uint32_t offset; /* in tokens->text */
};

/* The first match of a built-in pattern for `dialect`, or of one of the policy's `own`. */
struct danger dangerous_find(const struct tokens *tokens, enum dialect dialect,
                             const struct string_list *own, struct arena *arena);
