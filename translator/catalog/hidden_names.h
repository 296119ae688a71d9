/* The names of the tables that a rule hides, to tell whether a view's or routine's source has one.
 */
#pragma once

#include "policy/host_facts.h"
#include "policy/policy.h"

/* A zeroed one is empty. */
struct hidden_names {
    struct qualified_name *words;   /* names that are one word */
    struct qualified_name *phrases; /* the others */
    size_t word_count, phrase_count;
};

/* Whether an agent may see the table at all. */
bool table_is_permitted(const struct policy_rule *rule, enum dialect dialect,
                        struct qualified_name table);

/* The strings of `table` must live as long as `arena`. Sort once, after the last. */
void hidden_names_add(struct hidden_names *names, struct qualified_name table, struct arena *arena);
void hidden_names_sort(struct hidden_names *names);
/* Looks in literals and comments too, since a routine can run a literal. `source` may be NULL. */
bool hidden_names_occur(const struct hidden_names *names, const char *source);
