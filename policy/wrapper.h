/*
 * The statements of cursors and of prepared statements. Levee keeps both itself, so a host never
 * sees these words. DECLARE and PREPARE wrap an ordinary statement and have its text and facts;
 * EXECUTE has those of a SELECT of its arguments. FETCH, MOVE and CLOSE are session statements.
 */
#pragma once

#include "policy/statement.h"

enum wrapper_kind { WRAPPER_NONE, WRAPPER_DECLARE, WRAPPER_PREPARE, WRAPPER_EXECUTE };

struct wrapper {
    enum wrapper_kind kind;
    const char *name;
    struct tokens tokens; /* of the whole source */
    /* PREPARE's types or EXECUTE's arguments, as bytes of the source. */
    struct span *items;
    size_t item_count;
    bool is_binary, is_held, forbids_scroll; /* of a cursor */
};

/* `statement` has just been lexed. NULL if it is none of these forms. */
const struct statement *wrapper_analyse(struct statement *statement, struct arena *arena);

enum wrapper_kind wrapper_kind(const struct statement *statement);
/* A copy in `arena` of what a DECLARE or PREPARE wraps, as an ordinary statement. */
const struct statement *wrapper_unwrap(const struct statement *statement, struct arena *arena);
/* Whether it is a query, INSERT, UPDATE, DELETE or MERGE, as PREPARE takes. */
bool wrapper_can_prepare(const struct statement *statement);

/* For a PREPARE: a SELECT of one NULL of each of its types. */
const struct statement *wrapper_select_types(const struct statement *prepare, struct arena *arena);
/* For an EXECUTE: a SELECT of its arguments. `casts` has the name of a built-in type, or NULL, for
 * each of them. */
const struct statement *wrapper_select_arguments(const struct statement *execute,
                                                 const char *const *casts, struct arena *arena);
/* The value of an argument that is one plain string constant; else NULL. */
const char *wrapper_constant(const struct wrapper *execute, size_t index, struct arena *arena);
