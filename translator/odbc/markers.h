/* A checked statement as an engine with `?` markers gets it. */
#pragma once

#include "translator/odbc/arguments.h"

struct odbc_sql {
    const char *text;
    size_t length;
    struct odbc_argument *arguments; /* one for each marker, in their order */
    size_t count;
};

struct host_binding {
    struct odbc_argument *arguments;
    size_t count;
};

struct odbc_editing {
    size_t from;                /* the first token to edit */
    uint64_t limit;             /* rows that a SELECT is held to by its LIMIT; 0 to leave it */
    bool adds_limit;            /* also where it has no LIMIT */
    const char *instant_marker; /* stands for an ARGUMENT_INSTANT; NULL for a plain marker */
    const struct parameter_copy *copies; /* markers that other edits add */
    size_t copy_count;
};

/* Adds the edits for markers and the row cap, and returns what goes with the markers. `arguments`
 * are by $n, or NULL to describe the statement. Nothing of them enters the text. */
struct host_binding *odbc_edit(const struct tokens *tokens, const struct row_limit *limit,
                               const struct odbc_argument *arguments, struct odbc_editing editing,
                               struct editor *editor);
/* The request's final text with its binding. */
struct odbc_sql odbc_final_sql(const struct host_request *request);
/* Levee's own SQL with the text arguments of host_query. */
MUST_CHECK bool odbc_rewrite_own(enum dialect dialect, const char *text,
                                 const char *const *arguments, struct arena *arena,
                                 struct odbc_sql *sql, struct host_error *error);
