/* The limits on a write's rows, and their refusals. */
#include "proxy/gateway/session/hold.h"

#include "policy/counting.h"

#include <inttypes.h>

struct allowance hold_allowance(uint64_t rows)
{
    return (struct allowance){true, rows + rows / 10};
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

bool hold_applies(const struct host_request *request, const struct allowance *allowance)
{
    struct arena scratch = {0};

    if (!request->rule->max_rows_per_write && !(allowance && allowance->is_limited))
        return false;
    bool applies = counting_of(request->statement, request->facts, &scratch).time == COUNTED_AFTER;
    arena_free(&scratch);
    return applies;
}

bool hold_check(const struct policy_rule *rule, struct allowance *allowance, uint64_t rows,
                struct outcome *outcome)
{
    if (rule->max_rows_per_write && rows > rule->max_rows_per_write)
        return outcome_refuse(outcome, "write_too_large", "54000",
                              "write_too_large: this would change more than %" PRIu64
                              " rows (maxRowsPerWrite), so none was changed; narrow it, or write "
                              "in smaller parts",
                              rule->max_rows_per_write);
    if (!allowance || !allowance->is_limited)
        return true;
    /* The card's count is for the approver alone. */
    if (rows > allowance->rows_left)
        return outcome_refuse(outcome, "approval_exceeded", "42501",
                              "approval_exceeded: this would change more rows than the operator "
                              "approved, so none was changed; send it again to have it counted "
                              "anew");
    allowance->rows_left -= rows;
    return true;
}
