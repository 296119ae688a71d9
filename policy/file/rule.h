/* Reads one rule of the policy file. */
#pragma once

#include "policy/file/document.h"

/* The database that lists the aliases. */
#define RESERVED_ALIAS "levee"

/* A rule that has only its two required keys, without them. */
extern const struct policy_rule rule_defaults;

/* False if the rule is malformed, with `consequence` in each note that says why. rule->alias is
 * set even then, if it can be told. */
MUST_CHECK bool rule_read(struct document *document, const cJSON *object, const char *consequence,
                          struct policy_rule *rule);
