/* Turns a cut result into a warning or an error, and makes the command tag. */
#include "proxy/gateway/session/capping.h"

#include "proxy/gateway/session/budget.h"

#include <inttypes.h>

bool capping_judge(struct passage *passage, const struct result *result, const struct fault **cut)
{
    const struct session *session = passage->session;
    bool by_rows = result->cut == RESULT_CUT_BY_ROWS;

    *cut = NULL;
    if (result->cut == RESULT_WHOLE)
        return true;

    if (result->cut == RESULT_CUT_BY_MEMORY) {
        /* After a write, an error alone would say that it has not happened. */
        session->outcome->ends_session |= passage_writes(passage);
        return outcome_fail(session->outcome, "53200", RESULT_NO_MEMORY);
    }

    struct fault *fault = arena_alloc(session->arena, sizeof *fault);
    if (result->cut == RESULT_CUT_BY_BUDGET) {
        if (!passage_writes(passage) || passage->statement->copy)
            return budget_refuse(session->budget);
        budget_warn(session->budget, fault);
        *cut = fault;
        return true;
    }

    /* A write has happened, and an error would say otherwise. But a short file looks whole. */
    bool is_copy = passage->statement->copy != NULL;
    bool is_error =
        is_copy || (!passage_writes(passage) &&
                    (session->grant->rule->error_on_row_limit || result->row_count == 0));
    fault_set(fault, is_error ? "54000" : "01000", "%s %" PRIu64 " %s; %s",
              is_error ? "result_too_large: the result would be truncated at"
                       : "result truncated at",
              by_rows ? result->max_rows : result->max_bytes,
              by_rows ? "rows (maxRowsPerQuery)" : "bytes (maxResultBytes)",
              by_rows ? "filter, aggregate, or page with ORDER BY and LIMIT"
                      : "select fewer rows, or part of the large values");
    *cut = fault;
    if (!is_error || (passage->call->in_parts && !is_copy))
        return true;
    return outcome_refuse(session->outcome, "result_too_large", fault->sqlstate, "%s",
                          fault->message);
}

const char *capping_tag(const struct passage *passage, const struct result *result)
{
    const struct statement *statement = passage->statement;

    if (statement->kind == STATEMENT_SESSION)
        return result->tag;
    if (statement->copy)
        return arena_printf(result->arena, "COPY %" PRIu64, result->affected);
    if (statement->explain)
        return "EXPLAIN";
    if (statement->lead == VERB_SELECT && (result->columns.count || !result->tag))
        return arena_printf(result->arena, "SELECT %" PRIu64, result->row_count);
    if (result->tag || !(statement->lead & VERBS_DATA))
        return result->tag ? result->tag : statement->tag;
    return arena_printf(result->arena, "%s %s%" PRIu64, verb_name(statement->lead),
                        statement->lead == VERB_INSERT ? "0 " : "", result->affected);
}
