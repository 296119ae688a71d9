/* The facts of a PostgreSQL statement, from PostgreSQL's own grammar. */
#pragma once

#include "policy/facts.h"

/* Needs source, text, tokens and parameter_count; fills in the kind, a refusal and all other facts.
 * The refusal's offset counts bytes of `text`, which for PostgreSQL are those of `source`. */
void postgres_analyse(struct statement *statement, struct arena *arena);
