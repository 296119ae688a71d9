/* The rows that foreign keys would delete or change after a write, at any depth. */
#pragma once

#include "translator/preview/shape.h"

/* Adds those that follow from one target, and their triggers. False if some may be missing; one
 * that is found but cannot be counted is added without a count. */
MUST_CHECK bool cascades_add(const struct preview_request *request, const struct shape *shape,
                             const struct target *target, struct reader *reader,
                             struct impact *impact);
