/*
 * The primitives of PostgreSQL's protocol 3.0: the one checked reader, and framed writes into a
 * struct buf. Both stay failed once they fail, so a message needs one check at its end.
 */
#pragma once

#include "base/buf.h"

#include <stdint.h>

/* Bytes that belong to someone else. `data` is NULL for SQL's NULL. */
struct wire_value {
    const char *data;
    size_t length;
};

enum wire_format { WIRE_TEXT, WIRE_BINARY };

struct wire_reader {
    const char *at;
    size_t left;
    bool failed;
};

/* Each get consumes. Past the end it fails the reader and yields 0, "" or NULL. */
uint8_t wire_get_u8(struct wire_reader *reader);
uint16_t wire_get_u16(struct wire_reader *reader);
uint32_t wire_get_u32(struct wire_reader *reader);
uint64_t wire_get_u64(struct wire_reader *reader);
const char *wire_get_bytes(struct wire_reader *reader, size_t length);
const char *wire_get_string(struct wire_reader *reader);
/* A 32-bit length, -1 for NULL, and that many bytes. */
struct wire_value wire_get_value(struct wire_reader *reader);
/* True if every get succeeded and nothing is left over. */
MUST_CHECK bool wire_at_end(const struct wire_reader *reader);

void wire_put_u16(struct buf *out, uint16_t value);
void wire_put_u32(struct buf *out, uint32_t value);
void wire_put_u64(struct buf *out, uint64_t value);
void wire_put_string(struct buf *out, const char *text);
void wire_put_value(struct buf *out, struct wire_value value);

/* Opens a message. wire_end takes what this returned, and fills in the length. */
size_t wire_begin(struct buf *out, char type);
void wire_end(struct buf *out, size_t begun);
void wire_put_empty(struct buf *out, char type);

enum { WIRE_HEADER_BYTES = 5 };

struct wire_message {
    char type;
    size_t size; /* with its header */
    struct wire_reader body;
};

enum wire_framing {
    WIRE_NEED_HEADER,
    WIRE_NEED_BODY, /* `type` and `size` are known */
    WIRE_COMPLETE,
    WIRE_BAD_LENGTH,
};

/* Looks at the message that starts at `bytes`, without consuming it. */
MUST_CHECK enum wire_framing wire_peek_message(const char *bytes, size_t length,
                                               struct wire_message *message);
