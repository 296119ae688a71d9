/* What the commands share: reading their flags, and memory that lasts until the process exits. */
#pragma once

#include "policy/policy.h"

/* One long option, and where its value goes. With only `is_given`, it takes no value. */
struct flag {
    const char *name;
    const char **text;
    struct string_list *list; /* for one that may be repeated */
    /* Returns NULL, or what the flag takes: "a number of seconds". */
    const char *(*parse)(const char *value, void *target);
    void *target;
    bool *is_given;
    char letter; /* of its short form, if it has one */
};

enum operands { OPERANDS_ANYWHERE, OPERANDS_END_FLAGS };

/* `flags` ends with a row without a name. Returns the operands, with a NULL after them. It exits
 * after --help, and on wrong usage. */
struct string_list command_parse(int argc, char **argv, const char *help, const struct flag *flags,
                                 enum operands operands);
/* After command_parse: says what is wrong and where help is, and exits with EXIT_USAGE. */
_Noreturn void command_refuse(const char *problem);
struct arena *command_arena(void);
