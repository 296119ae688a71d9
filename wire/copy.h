/* The messages of COPY, which both sides send, and the marks of its binary format. */
#pragma once

#include "wire/codec.h"

enum {
    WIRE_COPY_IN = 'G',
    WIRE_COPY_OUT = 'H',
    WIRE_COPY_DATA = 'd',
    WIRE_COPY_DONE = 'c',
    WIRE_COPY_FAIL = 'f',
};

/* Binary data starts with these bytes and their NUL, and ends with this in place of a row. */
#define WIRE_COPY_SIGNATURE "PGCOPY\n\377\r\n"
enum { WIRE_COPY_TRAILER = 0xFFFF };

/* `type` is WIRE_COPY_IN or WIRE_COPY_OUT. */
void wire_put_copy_response(struct buf *out, char type, bool is_binary, size_t column_count);
