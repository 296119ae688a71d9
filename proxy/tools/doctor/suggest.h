/* The sensitive-looking columns that a rule leaves open, for `levee scan` and `levee doctor`. */
#pragma once

#include "policy/sensitive.h"
#include "proxy/tools/doctor/doctor.h"

struct suggestion {
    const char *key; /* for tables.columns */
    const struct surveyed_table *table;
    const struct schema_column *column;
    struct sensitive_verdict verdict;
};

struct suggestions {
    struct suggestion *items;
    size_t count;
    size_t table_count;        /* that were looked at */
    struct string_list unread; /* tables whose columns or values the host did not give, and why */
};

/* Comes after doctor_list_columns. Fails only if the connection is lost. */
MUST_CHECK bool suggest_columns(struct survey *survey, struct suggestions *found);
