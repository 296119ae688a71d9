/*
 * Hidden columns and rows. A table's twin is what would be left of it if denied columns were
 * dropped, masked columns held their masks and filtered rows were deleted. A statement must give
 * what it would give on the twins.
 */
#pragma once

#include "policy/facts.h"
#include "policy/host_facts.h"
#include "policy/policy.h"

/* The policy's word for it; NULL for MASK_NONE. */
const char *mask_name(enum mask mask);

bool policy_hides(const struct policy_rule *rule);
/* Whether tables.columns and tables.rows can be enforced on such a host. */
bool hiding_supports(enum dialect dialect);
bool hiding_trusts_view(const struct policy_rule *rule, struct qualified_name view);
/* Whether it shows other tables, and so needs trustViews unless it reads nothing hidden. */
bool hiding_is_view(const struct relation_fact *fact);

/* A table, and then those that it is a partition or child of: their rules are its rules too. */
struct lineage {
    const struct qualified_name *names;
    size_t count;
};

/* The table that a statement's name stands for. `fact` is NULL if the host was not asked. */
struct lineage hiding_lineage(const struct table_ref *table, const struct relation_fact *fact,
                              const char *default_schema, struct arena *arena);
bool hiding_covers(const char *pattern, struct lineage table);
/* Whether any rule is about this table, whatever columns it has. */
bool hiding_concerns(const struct policy_rule *rule, struct lineage table);
bool hiding_filters(const struct policy_rule *rule, struct lineage table);
/* The rule that decides this column, or NULL. */
const struct column_rule *hiding_column_rule(const struct policy_rule *rule, struct lineage table,
                                             const char *column);

/* A mask that does not fit the column's type gives NULL. */
bool hiding_mask_fits(enum mask mask, const struct schema_column *column);

struct twin_column {
    const struct schema_column *column;
    enum mask mask; /* what the twin's column holds */
    const struct column_rule
        *rule;        /* NULL for a column that is shown, or computed from a hidden one */
    const char *item; /* set by translator/twin: how a select list gives the twin's column */
};

struct twin {
    struct qualified_name name;
    struct twin_column *columns; /* all of the table's, denied ones too */
    size_t column_count;
    bool hides_columns;
    struct string_list filters; /* as the policy has them */
    struct string_list rules;   /* those that apply, in words for the operator */

    /* Set by translator/twin, in the host's dialect. */
    const char *condition;              /* all the filters, or NULL */
    struct string_list filter_tables;   /* the names of those that the filters read */
    bool filter_calls;                  /* a function */
    struct string_list telling_indexes; /* their order is that of hidden values */
    const char *hint, *uncovering;      /* an index hint and a condition that avoid them, or NULL */
    const char *fault; /* why the table cannot be used; it follows the name in a refusal */
};

/* `columns` must outlive it. Nothing is hidden unless it has `rules`. */
struct twin *hiding_twin(const struct policy_rule *rule, enum dialect dialect, struct lineage table,
                         const struct schema_column *columns, size_t count, struct arena *arena);
/* In any case. NULL if the table has none of that name. */
const struct twin_column *twin_column(const struct twin *twin, const char *name);
/* The mask of a hidden column that `expression` names: MASK_DENY if any is denied or the expression
 * is NULL or cannot be read, and MASK_NONE if it names none. */
enum mask twin_mask_in(const struct twin *twin, const char *expression, enum dialect dialect,
                       struct arena *arena);

/* A filter as the query SELECT 1 FROM `table` WHERE (filter); `table` is SQL. It is refused unless
 * the filter is one expression that only reads. `*condition` gets the parentheses' place. */
const struct statement *hiding_read_filter(const struct host_facts *facts, const char *table,
                                           const char *filter, struct span *condition,
                                           struct arena *arena);
