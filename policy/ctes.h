/* The CTEs that are in scope while a statement is read. A name that is one is no table. */
#pragma once

#include "base/arena.h"

#include <stdbool.h>

/* `most` is about how many there can be. */
struct ctes *ctes_new(size_t most, bool ignore_case, struct arena *arena);
/* `name` is kept. */
void ctes_declare(struct ctes *ctes, const char *name);
size_t ctes_count(const struct ctes *ctes);
/* Ends the scope of all but the first `count`. */
void ctes_leave(struct ctes *ctes, size_t count);
/* Puts the first `count` out of sight, and returns how many were so before. */
size_t ctes_hide(struct ctes *ctes, size_t count);
bool ctes_have(const struct ctes *ctes, const char *name);
