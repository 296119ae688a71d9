/* What a waiting write would do. It goes to the approver alone: not to the agent, nor the trail. */
#pragma once

#include "policy/policy.h"
#include "wire/codec.h"

enum impact_state { IMPACT_COUNTING, IMPACT_EXACT, IMPACT_ESTIMATE, IMPACT_UNKNOWN };

enum {
    IMPACT_SAMPLE_ROWS = 5,
    /* A larger impact is sent without its sample. */
    MAX_IMPACT_BYTES = 1 << 20,
};

/* Each side has a value for each of the impact's columns, where NULL is SQL's. */
struct sampled_row {
    const char **before; /* NULL for a row that is inserted */
    const char **after;  /* NULL for a row that is deleted */
};

/* The rows of another table that a foreign key would delete or change. */
struct cascade {
    const char *table;
    int64_t rows; /* -1 if they were not counted */
    bool deletes;
};

struct impact {
    enum impact_state state;
    const char *why; /* it is not exact; may be NULL */
    uint64_t rows;   /* if it is exact or an estimate */
    bool every_row;  /* of its table is changed or deleted */
    struct string_list columns;
    struct sampled_row sample[IMPACT_SAMPLE_ROWS];
    size_t sample_count;
    struct cascade *cascades;
    size_t cascade_count;
    struct string_list triggers;
};

void impact_put(struct buf *out, const struct impact *impact);
/* Consumes the rest of `in`. Text stays in the reader's bytes; lists are in `arena`. */
MUST_CHECK bool impact_get(struct wire_reader *in, struct arena *arena, struct impact *impact);
