/*
 * A plain query is one SELECT of named tables, joined and filtered by nothing but comparisons of
 * columns and values, all of which must hold. If it gives a value for a unique key of each table,
 * it finds at most one row, and the best plan for it is the same whatever those values are.
 */
#pragma once

#include "policy/facts.h"
#include "policy/host_facts.h"

/* `column` = a value, or a column of another table. Tables are indexes into statement.tables. */
struct equality {
    size_t table; /* PLAIN_ANY_TABLE if the column stands alone */
    const char *column;
    size_t value; /* the token of a constant or a parameter; 0 for a column of `other_table` */
    size_t other_table;
    size_t only_for; /* in the ON of a LEFT JOIN, the joined table; else PLAIN_ANY_TABLE */
};

#define PLAIN_ANY_TABLE SIZE_MAX

struct plain_query {
    struct equality *equalities; /* in the order of the text */
    size_t count;
    size_t string_count; /* of string constants anywhere in it */
};

/* Reads PostgreSQL's dialect. NULL if the statement is not a plain query. */
const struct plain_query *plain_query_read(const struct statement *statement, struct arena *arena);

/* NULL unless the statement finds each of its tables by a unique key. Else, for each equality, the
 * key column that it gives a value for, or NULL. */
const struct unique_column **plain_query_keys(const struct statement *statement,
                                              const struct host_facts *facts, struct arena *arena);
