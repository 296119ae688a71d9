/* Which catalog queries are exempt from the row cap. */
#pragma once

#include "policy/outline.h"

/*
 * Whether a query's rows are those of the catalogs that it reads, rather than made by series,
 * VALUES, recursion or a cross join. The caller knows that it reads no other table.
 */
bool listing_is_pure(const struct outline *outline);
