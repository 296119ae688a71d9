/* Where the parts of a statement start and end. The parse tree tells only where some start, so the
 * rest comes from the tokens, which the grammar has accepted. */
#pragma once

#include "policy/facts.h"
#include "policy/postgres/tree.h"

/* Gives `table`, which `range_var` names, its place, its extent and the span of its alias. */
void clauses_place_table(const struct tokens *tokens, const struct node *range_var,
                         struct table_ref *table);
/* The clauses of a write inside WITH, which ends before token `end`. An INSERT's `rows` end at the
 * first ON CONFLICT. */
struct write_clauses clauses_of_inner_write(const struct tokens *tokens, enum verb verb,
                                            struct span target, size_t end);
/* Finds the start, the results, the write's clauses, the filling query and the row limit. `node` is
 * the statement proper, whose tables and verbs are known. */
void clauses_find(struct statement *statement, const struct node *node, struct arena *arena);
