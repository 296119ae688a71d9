/* A few of a write's rows, before and after. */
#pragma once

#include "translator/preview/shape.h"

/* Adds rows of one execution while the impact has room. Of several targets, it shows the first. */
MUST_CHECK bool sample_add(const struct shape *shape, struct reader *reader,
                           const struct preview_values *values, struct impact *impact);
