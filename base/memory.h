/*
 * Allocation that does not return on failure. A session is a process of its own, so running out
 * of memory ends that session alone. Code that lives in someone else's process (the ODBC driver)
 * uses malloc and struct buf instead.
 */
#pragma once

#include <stddef.h>

/* `last_words` runs before the process exits, for instance to tell the client why. */
void memory_on_exhausted(void (*last_words)(void));
_Noreturn void memory_exhausted(void);

/* All three are released with free(). memory_alloc zeroes. */
__attribute__((returns_nonnull)) void *memory_alloc(size_t size);
__attribute__((returns_nonnull)) void *memory_resize(void *old, size_t count, size_t size);
__attribute__((returns_nonnull)) char *memory_strdup(const char *text);
