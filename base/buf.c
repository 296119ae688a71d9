/* A growing, capped byte buffer that stays failed. */
#include "base/buf.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 256, KEPT_CAPACITY = 256 * 1024 };

char *buf_grow(struct buf *buf, size_t length)
{
    size_t limit = buf->limit ? buf->limit : SIZE_MAX / 4;

    if (buf->failed || buf->length > limit || length > limit - buf->length) {
        buf->failed = true;
        return NULL;
    }
    /* One byte is always spare, for the NUL of buf_text. */
    if (buf->capacity - buf->length <= length) {
        size_t capacity = buf->capacity ? buf->capacity * 2 : FIRST_CAPACITY;
        if (capacity <= buf->length + length)
            capacity = buf->length + length + 1;
        char *data = realloc(buf->data, capacity);
        if (!data) {
            buf->failed = true;
            return NULL;
        }
        buf->data = data;
        buf->capacity = capacity;
    }
    return buf->data + buf->length;
}

void buf_puts(struct buf *buf, const char *text)
{
    buf_put(buf, text, strlen(text));
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *room = length < 0 ? NULL : buf_reserve(buf, (size_t)length);
    if (!room) {
        buf->failed = true;
        return;
    }
    va_start(arguments, format);
    vsnprintf(room, (size_t)length + 1, format, arguments);
    va_end(arguments);
    buf->length += (size_t)length;
}

void buf_put_quoted(struct buf *buf, const char *text, char quote)
{
    buf_putc(buf, quote);
    for (const char *next; (next = strchr(text, quote)); text = next + 1) {
        buf_put(buf, text, (size_t)(next - text) + 1);
        buf_putc(buf, quote);
    }
    buf_puts(buf, text);
    buf_putc(buf, quote);
}

const char *buf_text(struct buf *buf)
{
    if (buf->failed || !buf->data)
        return "";
    buf->data[buf->length] = '\0';
    return buf->data;
}

void buf_consume(struct buf *buf, size_t length)
{
    if (length >= buf->length) {
        buf->length = 0;
        return;
    }
    buf->length -= length;
    memmove(buf->data, buf->data + length, buf->length);
}

void buf_clear(struct buf *buf)
{
    if (buf->capacity > KEPT_CAPACITY)
        buf_free(buf);
    buf->length = 0;
    buf->failed = false;
}

void buf_free(struct buf *buf)
{
    free(buf->data);
    *buf = (struct buf){.limit = buf->limit};
}

void buf_wipe(struct buf *buf)
{
    if (buf->data)
        explicit_bzero(buf->data, buf->capacity);
    buf_free(buf);
}
