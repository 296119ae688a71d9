/* The limits on a write's rows, and their refusals. */
#include "proxy/gateway/session/hold.h"

#include <inttypes.h>

struct allowance hold_allowance(int64_t shown, uint64_t written)
{
    uint64_t rows = (uint64_t)shown + (uint64_t)shown / 10;

    return (struct allowance){shown >= 0, rows > written ? rows - written : 0};
}

bool hold_admits(const struct policy_rule *rule, const struct statement *statement,
                 const struct host_facts *facts, struct outcome *outcome, struct arena *arena)
{
    if (!rule || !rule->max_rows_per_write)
        return true;

    struct counting counting = counting_of(statement, facts, arena);
    if (!counting.obstacle)
        return true;
    return outcome_refuse(outcome, "write_too_large", "54000",
                          "write_too_large: a write may change at most %" PRIu64
                          " rows (maxRowsPerWrite), and %s. It did not run",
                          rule->max_rows_per_write, counting.obstacle);
}

enum counting_time hold_time(const struct policy_rule *rule, const struct statement *statement,
                             const struct host_facts *facts, const struct allowance *allowance)
{
    struct arena scratch = {0};

    if (!rule || (!rule->max_rows_per_write && !allowance->is_limited))
        return COUNTED_NEVER;
    enum counting_time time = counting_of(statement, facts, &scratch).time;

    arena_free(&scratch);
    return time;
}

/* The counts of a preview are for the approver alone, so neither message has one. */
bool hold_check(const struct policy_rule *rule, const struct allowance *allowance, uint64_t rows,
                struct outcome *outcome)
{
    const char *finding = rows == HOLD_UNCOUNTED
                              ? "its rows could not be counted beforehand, so this might change"
                              : "this would change";

    if (rule->max_rows_per_write && rows > rule->max_rows_per_write)
        return outcome_refuse(outcome, "write_too_large", "54000",
                              "write_too_large: %s more than %" PRIu64
                              " rows (maxRowsPerWrite). None was changed; narrow it, or write in "
                              "smaller parts",
                              finding, rule->max_rows_per_write);
    if (allowance->is_limited && rows > allowance->rows)
        return outcome_refuse(outcome, "approval_exceeded", "42501",
                              "approval_exceeded: %s more rows than the operator approved. None "
                              "was changed; send it again to have it counted anew",
                              finding);
    return true;
}
