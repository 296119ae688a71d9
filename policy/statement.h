/* Reads a statement, once, with the reader of its dialect. */
#pragma once

#include "policy/facts.h"

/* Never fails: what is not understood is STATEMENT_REFUSED. The result lives in `arena`, and holds
 * its own copy of `sql`. */
const struct statement *statement_analyse(enum dialect dialect, const char *sql, size_t length,
                                          struct arena *arena);
