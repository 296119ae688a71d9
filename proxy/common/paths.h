/* Where the policy and the state are, and reading a policy file safely. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/fault.h"

/* Each returns the flag's value if it is not NULL, else the default: XDG, then the system's
 * folder, and never the working directory. */
const char *paths_policy(const char *flag, struct arena *arena);
const char *paths_state(const char *flag, struct arena *arena);
/* For a new gateway, which passes over a system's folder that it cannot use. */
const char *paths_state_to_serve(const char *flag, struct arena *arena);

enum policy_file {
    POLICY_FILE_READ,
    POLICY_FILE_GROUP_WRITABLE, /* read, and `fault` holds a warning */
    POLICY_FILE_MISSING,
    POLICY_FILE_REFUSED, /* unreadable, too large, or others can write it */
};

MUST_CHECK enum policy_file paths_read_policy(const char *path, struct buf *text,
                                              struct fault *fault);
/* The same for another file that grants access, which errors call `noun`. */
MUST_CHECK enum policy_file paths_read_grants(const char *noun, const char *path, struct buf *text,
                                              struct fault *fault);
