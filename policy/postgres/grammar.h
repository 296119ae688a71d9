/* PostgreSQL's own grammar, through libpg_query. */
#pragma once

#include "policy/statement.h"

/* The parse tree as JSON, for the caller to free(). NULL once the statement is refused. */
char *grammar_parse(struct statement *statement, struct arena *arena);
