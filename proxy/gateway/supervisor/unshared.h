/* Memory that no later child inherits, for whatever belongs to one session. */
#pragma once

#include <stddef.h>

/* Zeroed; NULL if there is no memory. It must not hold the only pointer to a heap block. */
void *unshared_alloc(size_t size);
void unshared_free(void *memory, size_t size);
