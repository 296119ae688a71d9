/* PostgreSQL's own grammar, through libpg_query. */
#pragma once

#include "policy/facts.h"

/* The parse tree as JSON, for the caller to free(). NULL once the statement is refused. */
char *grammar_parse(struct statement *statement, struct arena *arena);

/* The major version of the grammar that Levee was built with. */
unsigned postgres_grammar_version(void);
