/* Keeps a password in a file beside the policy, where there is no keychain. */
#pragma once

#include "base/arena.h"
#include "base/fault.h"

#include <pwd.h>

/* The user whose gateway reads this policy, if root runs this command for another; else NULL. */
const struct passwd *add_other_reader(const char *policy_path);
/* Makes a file of mode 0600 for that user, and replaces none. Returns its absolute path, or NULL.
 */
const char *add_write_password(const char *policy_path, const char *alias, const char *password,
                               struct arena *arena, struct fault *fault);
/* Makes the folders that lead to a file. A failure shows when the file is made. */
void add_make_folders(const char *path, struct arena *arena);
