/* PostgreSQL's own grammar, through libpg_query. */
#pragma once

#include "policy/facts.h"

struct node;

/* The parse tree, or NULL once the statement is refused. It lives in `scratch` and in `*json`,
 * which the caller frees either way. */
const struct node *grammar_parse(struct statement *statement, struct arena *arena,
                                 struct arena *scratch, char **json);

/* The newest major version whose syntax Levee reads. */
unsigned postgres_grammar_version(void);
