/* Why Levee does not take a well-known kind of statement, and what works in its place. */
#pragma once

#include "policy/facts.h"

/* Rewords the refusal of a statement whose first words were not understood, if it is of such a
 * kind. It changes no decision. */
void advice_give(struct statement *statement, struct arena *arena);
