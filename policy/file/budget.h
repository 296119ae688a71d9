/* Reads the rule key `budget`. */
#pragma once

#include "policy/file/reading.h"

void budget_read(struct reading *reading, const cJSON *item);
