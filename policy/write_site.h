/* One target of an INSERT, UPDATE, DELETE or MERGE, and the tokens of that write's clauses. */
#pragma once

#include "policy/hiding.h"
#include "policy/outline.h"

struct write_site {
    const struct statement *statement;
    const struct table_ref *table;
    const struct outline *outline;
    const char *label; /* the table's alias, or else its name */
    enum verb verb;
    bool is_outermost;
    bool is_clear;   /* its clauses are known for certain, so that it can be edited */
    bool is_joined;  /* in MySQL's form that joins its targets */
    bool overwrites; /* an upsert, REPLACE or MERGE, which changes rows that no WHERE selects */
    size_t first;    /* the token of its verb */
    size_t end;      /* the token after it */
    /* As in struct write_clauses. `conflict` is what follows an INSERT's rows. */
    struct range targets, columns, rows, conflict, assignments, sources, where, returning;
    size_t *assigned; /* the tokens that name this table's columns in an UPDATE's SET */
    size_t assigned_count;

    /* Set by translator/twin. The SQL is in the host's dialect, and NULL where none is needed. */
    const char *refusal;  /* why rows that are hidden could change; it follows the table's name */
    const char *filter;   /* whether a row of the target is visible */
    const char *check;    /* true of a written row that is visible, and an error for another */
    const char *cascades; /* true of a row whose deletion changes no hidden one, else an error */
    const char *mask_key;
    enum check_place {
        CHECK_IN_RETURNING,
        CHECK_IN_ASSIGNMENT, /* `carrier` is assigned to itself, last */
        CHECK_IN_VALUE,      /* `carrier` is the last column that is inserted */
    } check_place;
    const char *carrier;
    struct string_list inserted; /* for CHECK_IN_VALUE: the columns that the client fills */
    size_t carrier_place;        /* among those, or their count if it is none of them */
};

/* NULL if statement.tables[at] is no target, or one that MySQL's join only reads. `fact` is NULL if
 * the host was not asked. */
struct write_site *write_site_read(const struct statement *statement, size_t at,
                                   const struct relation_fact *fact, const struct outline *outline);

static inline bool range_is_empty(struct range range)
{
    return range.first > range.last;
}

/* The items of a list, which commas outside brackets separate. */
struct range *write_site_items(const struct write_site *site, struct range list, size_t *count);
/* The name that token `at` could be to the engine, or NULL. */
const char *write_site_name(const struct write_site *site, size_t at);
/* Whether the engine could take them for one name. */
bool write_site_same(const struct write_site *site, const char *left, const char *right);
bool write_site_assigns(const struct write_site *site, const char *column);
/* Whether one of `words`, such as IGNORE, stands between the verb and the target. */
bool write_site_has_option(const struct write_site *site, const char *words);
