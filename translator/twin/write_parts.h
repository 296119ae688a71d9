/* What the files behind writes.h share. */
#pragma once

#include "translator/twin/writes.h"

/* write_sql.c. A check fails with an error that quotes one of these. */
#define LEAVES_FILTER "levee_row_leaves_filter"
#define CASCADES_TO_HIDDEN "levee_row_cascades"

/* The twin's filter, about the row that `label` names. With `qualifies`, other tables may be in
 * scope too. NULL if the filter has a use of its own for that label. */
const char *write_sql_filter(const struct host_facts *facts, const struct twin *twin,
                             const char *label, bool qualifies, struct arena *arena);
/* True if `condition` is, and else an error that quotes `marker`. */
const char *write_sql_check(enum dialect dialect, const char *condition, const char *marker,
                            struct arena *arena);
/* Whether a name in `sql` could be that column. What cannot be read counts as naming every one. */
bool write_sql_mentions(const struct host_facts *facts, const char *sql, const char *column,
                        struct arena *arena);

/* write_lookup.c. A foreign key whose action changes the rows that refer to a table. */
struct cascade {
    struct relation_fact child; /* its schema, owners and children */
    const char *name;           /* the child's */
    struct string_list columns, referred;
    enum action { ACTION_NONE, ACTION_DELETE, ACTION_UPDATE } on_delete, on_update;
};

struct written_table {
    struct qualified_name name;
    bool knows_cascades, knows_habits;
    struct cascade *cascades;
    size_t cascade_count;
    /* SQL that names the columns which the host fills in after a check in the statement has run. */
    struct string_list set_on_insert, set_on_update;
    struct string_list key; /* SQLite: the primary key of a table WITHOUT ROWID */
    bool replaces; /* SQLite: its own ON CONFLICT REPLACE deletes the row that a new one meets */
};

/* Each gives NULL after an error. */
const struct written_table *write_lookup_cascades(const struct write_resolver *resolver,
                                                  struct qualified_name name);
const struct written_table *write_lookup_habits(const struct write_resolver *resolver,
                                                struct qualified_name name);

/* write_cascades.c. Sets site.cascades or site.refusal, if the write can reach a filtered table. */
MUST_CHECK bool write_cascades_follow(const struct write_resolver *resolver,
                                      struct write_site *site, const struct relation_fact *fact);

/* write_where.c. Whether the ON of MySQL's join can be kept from the target's hidden rows. */
bool write_where_can_guard(const struct write_site *site);
/* `has_where` says that an earlier target of the same write has added the keyword. */
void write_where_edit(struct host_request *request, const struct write_site *site, bool has_where,
                      struct editor *editor);

/* write_values.c. Chooses the value that holds the check. Returns a refusal, or NULL. */
const char *write_values_plan(struct write_site *site, const struct twin *twin,
                              const struct host_facts *facts);
void write_values_edit(struct host_request *request, const struct write_site *site,
                       struct editor *editor);

/* write_edit.c. Whether PostgreSQL's RETURNING has an item that can hold the check. */
bool write_can_check_returning(const struct write_site *site, const struct twin *twin,
                               const struct host_facts *facts);
