/*
 * Memory that is released all at once. A zeroed struct arena is empty and ready. Nothing here
 * returns NULL (see base/memory.h).
 */
#pragma once

#include "base/buf.h"

#include <stdarg.h>
#include <stddef.h>

struct arena {
    struct arena_block *newest;
};

/* Zeroed, and aligned for any type. */
__attribute__((returns_nonnull)) void *arena_alloc(struct arena *arena, size_t size);
__attribute__((returns_nonnull)) void *arena_array(struct arena *arena, size_t count, size_t size);
char *arena_strdup(struct arena *arena, const char *text);
/* Copies exactly `length` bytes and appends a NUL. */
char *arena_copy(struct arena *arena, const void *bytes, size_t length);
PRINTF_LIKE(2, 3) char *arena_printf(struct arena *arena, const char *format, ...);
PRINTF_LIKE(2, 0) char *arena_vprintf(struct arena *arena, const char *format, va_list arguments);
/* Moves the content of `buf` here, with a NUL, and frees it. A failed one counts as no memory. */
char *arena_keep(struct arena *arena, struct buf *buf);
/* As buf_put_quoted. */
char *arena_quote(struct arena *arena, const char *text, char quote);

/* Returns `items`, or a copy, with room for one more. Capacity follows from `count`, so an array
 * must be built with this alone, starting from NULL. */
__attribute__((returns_nonnull)) void *arena_grow(struct arena *arena, void *items, size_t count,
                                                  size_t size);
/* Appends a zeroed element to `items` and yields its address. */
#define ARENA_PUSH(arena, items, count)                                                            \
    ((items) = arena_grow((arena), (items), (count), sizeof *(items)), &(items)[(count)++])

/* Invalidates every allocation. Reset keeps one block, so a typical statement calls no malloc. */
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);
