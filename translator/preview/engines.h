/* What a preview needs to know of each engine. */
#pragma once

#include "policy/terms.h"

struct preview_engine {
    char quote;
    const char *count; /* the built-in aggregate's name */
    /* Patterns for volatile built-ins that the host does not report as such. */
    const char *const *volatile_functions;
    bool ignores_case;         /* of names */
    bool errors_abort;         /* an error fails the open transaction */
    bool casts_values;         /* a CAST gives the value that a column would store */
    bool assigns_in_order;     /* an UPDATE's later assignments see the earlier ones */
    bool needs_distinct_names; /* for a subquery's columns */
    bool cascades_fire_triggers;

    /* With `errors_abort`: follows the savepoint, and lasts until the rollback to it. */
    const char *setup_sql;
    /* Has a row if plain reads lock at the session's own isolation level. NULL if they never do. */
    const char *locking_sql;
    /* The rest take a table's schema and name. */
    /* Its rows by the statistics, and 't' if the login does not see them all. May be NULL. */
    const char *size_sql;
    /* A row for each column of each foreign key that refers to it, in order: see cascades.c. */
    const char *keys_sql;
    /* Each trigger's name, and SQL in which its events come before the first ON. */
    const char *triggers_sql;
};

/* NULL for an engine without previews. */
const struct preview_engine *preview_engine_of(enum dialect dialect);
bool preview_same_name(const struct preview_engine *engine, const char *one, const char *other);
