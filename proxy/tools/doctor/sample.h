/* Reads a few rows of a table, whatever its size, and keeps only counts of what they hold. */
#pragma once

#include "policy/sensitive.h"
#include "proxy/tools/doctor/doctor.h"

/* `tallies` has an entry for each column of table->twin. Hidden columns are not read. It gives up
 * after the rule's timeout. survey->error may quote a value. */
MUST_CHECK bool sample_table(struct survey *survey, const struct surveyed_table *table,
                             struct sensitive_tally *tallies);
