/* Holds a write to a number of rows: that of maxRowsPerWrite, and that of its approval. */
#pragma once

#include "proxy/gateway/session/outcome.h"
#include "translator/host.h"

/* What a person has approved. Zeroed, it allows any number of rows. */
struct allowance {
    bool is_limited;
    uint64_t rows_left;
};

/* For a card that showed `rows`: those, and a tenth more. */
struct allowance hold_allowance(uint64_t rows);

/* Refuses a write that maxRowsPerWrite could not be kept for. */
MUST_CHECK bool hold_admits(const struct policy_rule *rule, const struct statement *statement,
                            const struct host_facts *facts, struct outcome *outcome,
                            struct arena *arena);
/* Whether the write has to run so that it can be undone. `allowance` may be NULL, here and below.
 */
bool hold_applies(const struct host_request *request, const struct allowance *allowance);
/* Refuses a write of too many rows, or else takes them from the allowance. */
MUST_CHECK bool hold_check(const struct policy_rule *rule, struct allowance *allowance,
                           uint64_t rows, struct outcome *outcome);
