/*
 * Keeps a write to the twin of its target. No subquery can stand for a target, so the filter goes
 * into the write's own conditions, and a check in the statement itself fails it if a row would be
 * left outside the filter. The engine then undoes it, as it does after any error.
 */
#pragma once

#include "policy/write_site.h"
#include "translator/twin/twins.h"

/* What the host has told about tables that are written. A zeroed one is empty. */
struct write_memory {
    struct written_table **tables;
    size_t count;
};

struct write_resolver {
    struct twins *twins;
    struct host *host;
    const struct policy_rule *rule;
    const struct host_facts *facts;
    struct write_memory *memory;
    struct arena *memory_arena;
    struct arena *arena;        /* the statement's */
    const struct buf *mask_key; /* in hex; empty until a mask needs it */
    struct host_error *error;
};

/* Whether a foreign key could carry the statement's changes into a filtered table. */
bool twin_writes_may_cascade(const struct policy_rule *rule, const struct statement *statement);
/* Sets relation_fact.write of each target. Their twins must be known. */
MUST_CHECK bool twin_writes_resolve(const struct write_resolver *resolver,
                                    const struct statement *statement,
                                    struct relation_fact *relations);
/* Adds the edits for the targets of a statement that the gate has allowed. */
void twin_writes_edit(struct host_request *request, struct editor *editor);
/* If the error is a check's, the message of its row_denied; else NULL. */
const char *twin_writes_denial(const struct host_error *error);
