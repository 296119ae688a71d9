/* Reads a statement, once, with the reader of its dialect. */
#pragma once

#include "policy/facts.h"
#include "policy/host_facts.h"

/* Never fails: what is not understood is STATEMENT_REFUSED. The result lives in `arena`, and holds
 * its own copy of `sql`. */
const struct statement *statement_analyse(enum dialect dialect, const char *sql, size_t length,
                                          struct arena *arena);
/* The same for a text that goes to this host, whose own settings may change how it is read. */
const struct statement *statement_analyse_for(const struct host_facts *host, const char *sql,
                                              size_t length, struct arena *arena);
