/* The SQL of a twin, in each engine's words. */
#pragma once

#include "policy/hiding.h"

struct twin_sql {
    char quote;        /* of names; never one that could also start a string */
    const char *fence; /* keeps the engine from testing outer conditions inside a subquery */
    char marker;       /* what starts a parameter */
    bool numbers_markers;
    bool names_by_text; /* a result column without an alias is named after its expression */
    /* In these, @ stands for the column and # for the key's hex digits. */
    const char *masks[MASK_COUNT];
    const char *year_of_timestamp;
    /* In UTC. Under time zones of its choice, a client could find the very moment. */
    const char *year_of_instant;
    const char *length;
};

const struct twin_sql *twin_sql_of(enum dialect dialect);
/* What the twin's column holds, as an expression in the column's type. `value` is the column as
 * SQL, and `key` is hex digits. */
const char *twin_sql_value(enum dialect dialect, const struct twin_column *column,
                           const char *value, const char *key, struct arena *arena);
