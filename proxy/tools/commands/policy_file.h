/* Loads the policy file for a command at the terminal, and prints what is wrong with it. */
#pragma once

#include "policy/policy.h"

struct policy_file_result {
    const char *path;
    const struct policy *policy; /* NULL if it could not be read, or is rejected */
    bool malformed;
};

/* `flag` is the value of --policy, or NULL, and `strict` that of --strict. Notes of kind `least`
 * and worse go to stderr. */
struct policy_file_result policy_file_load(const char *flag, bool strict,
                                           enum policy_note_kind least, struct arena *arena);
