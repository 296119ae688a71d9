/* A write taken apart: the tables that it changes, the rows that it picks, and their new values. */
#pragma once

#include "translator/preview/reader.h"

struct new_value {
    const char *column;
    const char *sql;    /* the client's expression */
    const char *select; /* the same as an item of a query; NULL if only the write can tell it */
};

struct new_row {
    struct new_value *values;
    size_t count;
};

struct target {
    struct schema_table table; /* with its columns */
    const char *source;        /* as an item of FROM */
    const char *qualifier;     /* of its columns, quoted */
    enum mask *masks;          /* for each column */
    bool is_filtered;          /* the rule hides some of its rows */
    bool is_missing;
    int64_t size;               /* as relation_fact.rows */
    struct new_row assignments; /* of an UPDATE */
    struct string_list key;     /* the columns that tell its rows apart in a join, if any do */
};

struct shape {
    const struct preview_engine *engine;
    struct arena *arena;
    enum {
        SHAPE_PICKED, /* UPDATE and DELETE */
        SHAPE_WHOLE,  /* TRUNCATE and DROP TABLE */
        SHAPE_VALUES, /* INSERT of listed rows */
        SHAPE_QUERY,  /* INSERT of a query's rows */
    } form;
    enum verb verb;
    struct target *targets;
    size_t target_count;
    const char *with;    /* the client's WITH clause, or "" */
    const char *at_most; /* why it may write fewer rows than it picks, or NULL */

    /* Of SHAPE_PICKED, each from FROM on. Only `joined` can show the columns of other tables. */
    const char *picked, *joined;
    bool picks_twice, joins_twice; /* a target's row may come more than once */

    /* Of an INSERT. A query has one row, which stands for its select list. */
    const char *query;
    struct new_row rows[IMPACT_SAMPLE_ROWS];
    size_t row_count; /* of all the listed rows */
};

/* It uses the request's facts, so it comes before any query. */
MUST_CHECK bool shape_read(const struct preview_request *request, struct reader *reader,
                           struct shape *shape);

const char *shape_quoted(const struct shape *shape, const char *name);
void shape_add_item(const struct shape *shape, struct string_list *list, const char *expression);
/* The expressions as a select list, under the names levee_0, levee_1 and so on. */
const char *shape_select_list(const struct shape *shape, struct string_list list);
/* A query of the row's values, with NULL for those that only the write can tell. */
const char *shape_select_row(const struct shape *shape, const struct new_row *row);
/* The column as an expression. */
const char *shape_column(const struct shape *shape, const struct target *target, const char *name);
/* Whether the client's queries see the column's true values. */
bool shape_shows(const struct shape *shape, const struct target *target, const char *name);
/* The last that is assigned to the column, or NULL. */
const struct new_value *shape_assignment(const struct shape *shape, const struct target *target,
                                         const char *name);
