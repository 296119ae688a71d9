/*
 * What a session has learned about the queries that it repeats. A query's shape is its text without
 * the values that it gives for unique keys (policy/plain_query.h). A shape that has run before is
 * run as a prepared statement, with those values as parameters, and its cost is not asked again.
 */
#pragma once

#include "translator/host.h"

enum { SHAPE_SLOTS = 64 };

struct host_shape {
    struct buf key;
    bool is_keyed;       /* it finds each of its tables by a unique key */
    bool has_succeeded;  /* as it was written, and without a warning */
    uint64_t table_rows; /* of its tables, when the plan and the estimate were made */
    struct host_plan *plan;
    int64_t estimated_ms; /* 0 for never */
    uint64_t estimate;
};

struct postgres_shapes {
    struct host_shape slots[SHAPE_SLOTS];
    struct buf key;
};

struct postgres;

/* Sets request.shape if it has one. If it can run prepared, this also adds the edits for that, and
 * sets request.plan and request.parameters. `editor` must hold no edit of the adapter's yet. */
void shapes_edit(struct postgres *pg, struct host_request *request, struct editor *editor);
/* Takes the outcome of a read. An error that only the prepared statement can have caused becomes
 * `outdated`. */
void shapes_note_run(struct postgres *pg, const struct host_request *request,
                     const struct result *result, struct host_error *error);
/* Whether an earlier estimate still holds, and leaves the rule's limit far enough away. */
bool shapes_is_cheap(const struct host_request *request);
void shapes_note_estimate(const struct host_request *request, uint64_t rows);
void shapes_close(struct postgres *pg);
