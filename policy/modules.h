/* Reads what follows USING in SQLite's CREATE VIRTUAL TABLE, for the table that the module reads.
 */
#pragma once

#include "policy/lexer.h"

#define MODULE_NAMES "fts3 fts4 fts5 fts4aux fts5vocab rtree rtree_i32"

/* Each size_t is a token, or 0 for none. */
struct module {
    size_t schema, source; /* the table whose rows or words it shows; in its own schema if none */
    size_t compress, uncompress; /* functions that FTS4 passes every value through */
    size_t unclear;              /* an argument that may name a table, in a form that is not read */
    bool has_unknown_option;
};

/* Token `at` is the module's name. One outside MODULE_NAMES yields nothing. */
struct module module_read(const struct tokens *tokens, size_t at, struct arena *arena);
