/*
 * The facts of a session's latest queries. Clients repeat a query with other keys, and PostgreSQL's
 * grammar gives a small integer the same place in the tree whatever its digits are, so such a
 * repeat need not be parsed. Facts hold nothing of the policy or the schema, and never go stale.
 */
#pragma once

#include "policy/statement.h"

enum { MEMO_ENTRIES = 8 };

/* A zeroed one is empty and ready. */
struct memo {
    struct memo_entry {
        struct arena arena;
        const struct statement *statement;
        bool *may_differ; /* for each byte of its source; NULL if it cannot be reused */
    } entries[MEMO_ENTRIES];
    size_t next; /* to be replaced */
};

/* As statement_analyse_for, but the result lives only until the next call, or as long as `arena`,
 * whichever ends first. */
const struct statement *memo_analyse(struct memo *memo, const struct host_facts *host,
                                     const char *sql, size_t length, struct arena *arena);
void memo_free(struct memo *memo);
