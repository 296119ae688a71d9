/* Adds to a policy file, leaving every other byte of it as it was. */
#pragma once

#include "base/arena.h"
#include "base/fault.h"

#include <cJSON.h>

/* Whether add_write_rule would find the file fit, and the rule's alias free. Writes nothing. */
MUST_CHECK bool add_check_rule(const char *path, const cJSON *rule, struct arena *arena,
                               struct fault *fault);
/* Replaces the file in one step, with its mode and owner; makes it and its folder if need be. With
 * its first rule a file becomes strict. */
MUST_CHECK bool add_write_rule(const char *path, const cJSON *rule, struct arena *arena,
                               struct fault *fault);
/* Likewise adds the members of `columns`, at least one, to tables.columns in the alias's rule. */
MUST_CHECK bool add_write_columns(const char *path, const char *alias, const cJSON *columns,
                                  struct arena *arena, struct fault *fault);
