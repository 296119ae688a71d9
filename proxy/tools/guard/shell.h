/* Finds the simple commands in a shell script. It runs nothing and expands nothing. */
#pragma once

#include "base/arena.h"

#include <stdbool.h>

enum { SHELL_MAX_NESTING = 64 };

struct shell_word {
    const char *text; /* without its quotes; expansions stand as they were written */
    bool expands;     /* holds a variable, a substitution or braces */
    bool globs;       /* holds an unquoted *, ? or [ */
};

struct shell_command {
    struct shell_word *words; /* assignments too, but no redirections or reserved words */
    size_t count;
    const char *input;                 /* a here-document or here-string, or NULL */
    const struct shell_command *piped; /* the command whose output it reads, or NULL */
    struct shell_command *next;
};

/* Lists every command of `script`, those in substitutions too. What a shell would call a syntax
 * error is read as far as it goes. Returns false if it nests past SHELL_MAX_NESTING. */
MUST_CHECK bool shell_parse(const char *script, struct arena *arena,
                            const struct shell_command **first);

/* The length of NAME in NAME=value or NAME+=value; 0 for any other text. */
size_t shell_assigned_name(const char *text);
