/* What a rule says to one table or one function of a statement. */
#pragma once

#include "policy/facts.h"
#include "policy/host_facts.h"
#include "policy/policy.h"

struct judgement {
    const char *refusal; /* what follows the name in the message; NULL if it is allowed */
    const char *key;     /* the policy key behind a refusal, or NULL */
    bool uses_catalog, trusted;
    bool writes, locks_session; /* what a function does although the statement has no such verb */
};

/* `at` is an index into statement->tables, and into statement->functions. */
struct judgement judge_table(const struct policy_rule *rule, const struct statement *statement,
                             const struct host_facts *facts, size_t at);
struct hiding_judgement {
    struct judgement judgement;
    enum reason reason;
    const struct twin *twin; /* NULL if nothing in the table is hidden */
};

struct hiding_judgement judge_hiding(const struct policy_rule *rule,
                                     const struct statement *statement,
                                     const struct host_facts *facts, size_t at,
                                     struct arena *arena);
/* Why a routine, trigger or block is refused: a word of its body could be a table with hidden
 * columns or rows. Else REASON_NONE. */
enum reason judge_hiding_in_code(const struct policy_rule *rule, const struct statement *statement,
                                 struct arena *arena);
struct judgement judge_function(const struct policy_rule *rule, const struct statement *statement,
                                const struct host_facts *facts, size_t at);
/* Whether the rule permits every table that the host has found behind one of statement->reaches. */
bool judge_permits_reach(const struct policy_rule *rule, const struct reach_fact *reach);
