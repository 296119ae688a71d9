/* Reads the values that a write stores, into a shape that has its targets. */
#pragma once

#include "translator/preview/shape.h"

void values_read_assignments(const struct preview_request *request, struct shape *shape);
/* Of an INSERT. It settles the shape's form. */
void values_read_rows(const struct preview_request *request, struct shape *shape);
