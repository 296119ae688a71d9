/* Slips of the pen that would hide less than the operator meant, and what was meant. */
#pragma once

#include "policy/file/reading.h"

/* What follows "unknown key" in a note: " (did you mean ...?)", or "". */
const char *slips_meant_key(struct document *document, const char *key, const char *const *known);
/* Warns of the patterns in `tables`, which is well formed or NULL, that will match nothing. */
void slips_check_tables(struct reading *reading, const cJSON *tables);
