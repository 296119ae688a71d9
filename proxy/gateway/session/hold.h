/* Holds a write to a number of rows: that of maxRowsPerWrite, and that of its approval. */
#pragma once

#include "policy/counting.h"
#include "proxy/gateway/session/outcome.h"
#include "translator/host.h"

/* What a person has approved. Zeroed, it allows any number of rows. */
struct allowance {
    bool is_limited;
    uint64_t rows;
};

/* The `shown` rows of a card and a tenth more, less those that its batch has `written`. A card
 * without a count has -1. */
struct allowance hold_allowance(int64_t shown, uint64_t written);

/* Refuses a write that maxRowsPerWrite could not be kept for. */
MUST_CHECK bool hold_admits(const struct policy_rule *rule, const struct statement *statement,
                            const struct host_facts *facts, struct outcome *outcome,
                            struct arena *arena);
/* When the write has to be counted. COUNTED_NEVER if no limit applies. */
enum counting_time hold_time(const struct policy_rule *rule, const struct statement *statement,
                             const struct host_facts *facts, const struct allowance *allowance);

#define HOLD_UNCOUNTED UINT64_MAX
/* Refuses a write of too many rows. */
MUST_CHECK bool hold_check(const struct policy_rule *rule, const struct allowance *allowance,
                           uint64_t rows, struct outcome *outcome);
