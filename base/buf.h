/*
 * The one capped writer: a growing byte buffer. A zeroed struct buf is empty and ready. A put that
 * would pass `limit`, or finds no memory, sets `failed` and every later put does nothing, so one
 * check at the end is enough.
 */
#pragma once

#include "base/macros.h"

#include <stdbool.h>
#include <stddef.h>

struct buf {
    char *data;
    size_t length, capacity;
    size_t limit; /* 0 for none */
    bool failed;
};

/* Room for `length` more bytes at the end, not yet counted in buf->length; NULL once failed. */
char *buf_reserve(struct buf *buf, size_t length);
void buf_put(struct buf *buf, const void *bytes, size_t length);
void buf_puts(struct buf *buf, const char *text);
void buf_putc(struct buf *buf, char byte);
PRINTF_LIKE(2, 3) void buf_printf(struct buf *buf, const char *format, ...);
/* Appends `text` between two `quote`s, doubling those inside, as SQL quotes names and strings. */
void buf_put_quoted(struct buf *buf, const char *text, char quote);
/* The content with a NUL after it, valid until the next put; "" once failed. */
const char *buf_text(struct buf *buf);
/* Removes the first `length` bytes. */
void buf_consume(struct buf *buf, size_t length);
/* Empties the buffer and forgets a failure. Memory is kept unless it has grown large. */
void buf_clear(struct buf *buf);
void buf_free(struct buf *buf);
/* As buf_free, for secrets. Reserve their room first: growing leaves copies behind. */
void buf_wipe(struct buf *buf);
