/* Reads the statements that Levee runs itself. */
#pragma once

#include "policy/facts.h"

/* If the tokens start with a session statement, or are empty, makes `statement` STATEMENT_SESSION
 * or refuses it, and returns true. Otherwise leaves it alone. */
MUST_CHECK bool session_parse(struct statement *statement, struct arena *arena);
