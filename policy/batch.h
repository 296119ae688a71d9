/*
 * A batch is a request that holds several statements. Each is read, decided and sent to the host by
 * itself, so a wrong guess at where one ends can refuse a batch but cannot hide a statement.
 */
#pragma once

#include "policy/decide.h"
#include "policy/name_counts.h"

struct batch_item {
    const struct statement *statement;
    uint32_t characters_before; /* in the request; add it to a position in the statement */
};

struct batch {
    struct batch_item *items;
    size_t count;
};

/* Splits the text of `whole`. False if that is no batch, and is to be decided as it is. */
MUST_CHECK bool batch_split(const struct statement *whole, struct arena *arena,
                            struct batch *batch);

/* NULL if `rule`, which may be NULL, takes this batch. Else a STATEMENT_REFUSED that says why not.
 * `facts` is the static part. */
const struct statement *batch_refusal(const struct batch *batch, const struct statement *whole,
                                      const struct policy_rule *rule,
                                      const struct host_facts *facts, struct arena *arena);

/* What the statements so far will have done to the meaning of names. It starts zeroed. */
struct foresight {
    struct name_counts created; /* indexes and types */
    struct string_list path;    /* the schemas of the search path, if one of them sets it */
};

void foresight_note(struct foresight *foresight, const struct statement *statement,
                    const struct host_facts *facts, struct arena *arena);
/* Gives each name that `rule` refuses today the meaning that it may have at the statement's turn.
 * Such facts serve to refuse early, never to run. */
void foresight_amend(struct foresight *foresight, const struct policy_rule *rule,
                     const struct statement *statement, struct host_facts *facts,
                     struct arena *arena);

/* As policy_decide without a host, for a request that may be a batch. Adds to `*verbs`. */
struct verdict batch_decide(const struct policy *policy, const struct policy_rule *rule,
                            const struct statement *whole, const struct host_facts *facts,
                            unsigned *verbs, struct arena *arena);
