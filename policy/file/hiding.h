/* The keys that hide columns and rows. */
#pragma once

#include "policy/file/reading.h"

void hiding_read_columns(struct reading *reading, const cJSON *object);
void hiding_read_rows(struct reading *reading, const cJSON *object);
/* Comes after all keys, since what a filter means depends on the host's dialect. */
void hiding_check_rule(struct reading *reading, const cJSON *tables);
