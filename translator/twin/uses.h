/*
 * Which of a twin's columns a statement needs. Its subquery lists no others, so that no mask is
 * computed in vain and the host asks for no right that the statement itself would not need.
 */
#pragma once

#include "policy/hiding.h"
#include "policy/outline.h"

struct twin_use {
    size_t query; /* the SELECT whose FROM has the table, or NO_TOKEN */
    bool *needed; /* for each of twin.columns */
    /* Columns that the engine gives every table, such as rowid, as far as they are named. */
    struct string_list system_columns;
    bool outgrows_star; /* it needs a column that * leaves out */
    bool takes_row;     /* PostgreSQL: the table's name stands for a whole row somewhere */
};

/* Sets `use` in each of `relations` that has a twin. If the subquery cannot serve that use, the
 * twin is replaced by a copy with a fault. */
void uses_read(const struct statement *statement, struct relation_fact *relations,
               struct arena *arena);
/* Where the subquery of `table` has more columns than * stands for, spells the * out. */
void uses_edit(const struct table_ref *table, const struct relation_fact *fact,
               const struct outline *outline, struct editor *editor);
/* The name by which the statement refers to the table. */
const char *uses_label(const struct table_ref *table);
/* Whether its alias renames its columns, as in t (a, b). */
bool uses_rename_columns(const struct tokens *tokens, const struct table_ref *table);
