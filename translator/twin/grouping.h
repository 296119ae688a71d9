/*
 * PostgreSQL lets a query that groups by a table's primary key use the table's other columns. A
 * subquery has no key, so those columns are added to the GROUP BY, which leaves the groups as they
 * are.
 */
#pragma once

#include "translator/twin/uses.h"

void grouping_edit(const struct table_ref *table, const struct relation_fact *fact,
                   const struct outline *outline, struct editor *editor);
