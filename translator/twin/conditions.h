/*
 * An engine may test the client's conditions before a table's filter, and a condition that fails or
 * warns would then tell of a hidden row. A comparison of plain values of one kind can do neither.
 */
#pragma once

#include "policy/outline.h"
#include "translator/host.h"

/* Whether all the statement's conditions are such comparisons, so that its twins need no fence. */
bool conditions_are_harmless(const struct host_request *request, const struct outline *outline);
/* Whether `condition` is made of such comparisons: of statement.tables[only]'s shown columns with
 * constants, or with SIZE_MAX, of any table's columns. */
bool conditions_cannot_fail(const struct host_request *request, const struct outline *outline,
                            struct range condition, size_t only);
/* The parts of `condition` that AND joins, also inside parentheses. */
struct range *conditions_conjuncts(const struct outline *outline, struct range condition,
                                   size_t *count);
/* Those of the WHERE beside statement.tables[at] that can be tested inside its fence as well, where
 * they reach its indexes: " AND id = 7", or "". Their parameters are added to request.copies. */
const char *conditions_to_copy(struct host_request *request, const struct outline *outline,
                               size_t at);
/* Adds to request.copies, at its place in the text. */
void conditions_note_copy(struct host_request *request, struct arena *arena,
                          struct parameter_copy copy);

/*
 * Whether MySQL or MariaDB may go wrong if it merges a twin into this statement. Both give a
 * subquery the wrong row of a merged table when rows are grouped. MariaDB also takes a subquery for
 * a constant if it names a merged column only beside an aggregate, or has no FROM; and it fails or
 * crashes when a window and the statement are ordered by the same merged column.
 */
bool conditions_forbid_merging(const struct outline *outline, bool is_mariadb);
