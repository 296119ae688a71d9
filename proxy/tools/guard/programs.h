/* The programs that the guard knows: database clients, and those that start another program. */
#pragma once

#include "proxy/tools/guard/shell.h"

/* Whether `word` is one of `list`, which is separated by spaces. */
bool guard_list_has(const char *list, const char *word);

/* The client that a program's name (or with `is_glob`, a pattern of names) means, or NULL. */
const char *guard_find_client(const char *program, bool is_glob);

/* Whether a client that is given these arguments prints its version or help, and ends. */
bool guard_only_asks(const char *client, const struct shell_word *arguments, size_t count);
/* The subcommand with which `program` opens a database console, as in `rails dbconsole`, or NULL.
 */
const char *guard_find_console(const char *program, const struct shell_word *arguments,
                               size_t count);

/* A program that runs a script's file. Lists are separated by spaces. */
struct interpreter {
    const char *name;
    const char *value_letters; /* options that take the next word, or the rest of their own */
    const char *code_letters;  /* with one of these it runs no file */
    char module_letter;
};

const struct interpreter *guard_find_interpreter(const char *program);
/* The program that a script or module of this name is, or NULL if it may be the project's own. */
const char *guard_find_script(const char *name);

enum wrapped {
    WRAPS_COMMAND, /* the remaining words are a program and its arguments */
    WRAPS_SCRIPT,  /* they are joined and given to a shell */
    WRAPS_FILE,    /* they name a script's file, which is not read, and its arguments */
    WRAPS_OPTION,  /* only a script option starts anything, and it may follow operands */
};

/* Lists are separated by spaces, and may be NULL. */
struct wrapper {
    const char *names;
    const char *value_options;  /* take the next word, or the rest of their own */
    const char *script_options; /* the same, and that value is a command */
    const char *idle_options;   /* with one of these it starts nothing */
    const char *subcommands;    /* one of these must come first */
    unsigned operands;          /* before the command */
    enum wrapped wraps;
    bool is_shell;  /* without a script it reads one from its input */
    bool redirects; /* the command runs elsewhere, or gets arguments that cannot be seen */
};

const struct wrapper *guard_find_wrapper(const char *program);
