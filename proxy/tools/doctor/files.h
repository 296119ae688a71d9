/* The files that an alias depends on, and the user who must be able to read them. */
#pragma once

#include "proxy/tools/doctor/doctor.h"

#include <pwd.h>

/* Whom a gateway with this policy runs as, if that can be told and is not root; else NULL. */
const struct passwd *files_likely_user(const char *policy_path);
/* For good: the process then opens files, runs password commands and connects as that user. */
MUST_CHECK bool files_become(const struct passwd *user);

/* Reports a policy that this user cannot read, and each secret of the rule that anyone can. */
void files_examine(struct survey *survey, const char *policy_path);
