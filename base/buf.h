/*
 * The one capped writer: a growing byte buffer. A zeroed struct buf is empty and ready. A put that
 * would pass `limit`, or finds no memory, sets `failed` and every later put does nothing, so one
 * check at the end is enough.
 */
#pragma once

#include "base/macros.h"

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

struct buf {
    char *data;
    size_t length, capacity;
    size_t limit; /* 0 for none */
    bool failed;
};

/* The whole of buf_reserve, whose usual case is inline because a statement makes hundreds of puts.
 */
char *buf_grow(struct buf *buf, size_t length);

/* Room for `length` more bytes at the end, not yet counted in buf->length; NULL once failed. */
static inline char *buf_reserve(struct buf *buf, size_t length)
{
    if (buf->failed || buf->limit || buf->capacity - buf->length <= length)
        return buf_grow(buf, length);
    return buf->data + buf->length;
}

static inline void buf_put(struct buf *buf, const void *bytes, size_t length)
{
    char *room = buf_reserve(buf, length);

    if (room && length) {
        memcpy(room, bytes, length);
        buf->length += length;
    }
}

static inline void buf_putc(struct buf *buf, char byte)
{
    buf_put(buf, &byte, 1);
}

void buf_puts(struct buf *buf, const char *text);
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
