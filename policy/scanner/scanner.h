/* The structural scanner, which finds the facts of a statement in any dialect but PostgreSQL. */
#pragma once

#include "policy/facts.h"

/* Fills in the facts of a STATEMENT_HOST from its tokens, or refuses it. */
void scanner_analyse(struct statement *statement, struct arena *arena);

/* Whether the tokens start a block, routine or trigger, which can hold semicolons. */
bool scanner_may_have_body(const struct tokens *tokens);
