/* What PostgreSQL's drivers add to a statement by themselves, put in another host's dialect. */
#pragma once

#include "policy/facts.h"

/* Moves casts of parameters to `parameter_casts`, and turns E'' strings and cast literals into the
 * host's own literals. Returns false after refusing a value that the host cannot hold. */
MUST_CHECK bool driver_syntax_translate(struct statement *statement, struct arena *arena);
