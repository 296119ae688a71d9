/* Exact conversion between the text and binary formats of the types in wire/types.h. */
#pragma once

#include "wire/codec.h"
#include "wire/types.h"

enum wire_conversion {
    WIRE_CONVERTED,
    WIRE_INVALID_VALUE, /* not a value of that type, or one that the format would change */
    WIRE_UNKNOWN_TYPE,
};

/* Both append to `out`, without a length. `value` is not NULL. Text is what PostgreSQL prints
 * under DateStyle ISO and TimeZone UTC; on input, 'T' and any numeric offset are taken too. */
MUST_CHECK enum wire_conversion wire_text_to_binary(uint32_t type, struct wire_value value,
                                                    struct buf *out);
MUST_CHECK enum wire_conversion wire_binary_to_text(uint32_t type, struct wire_value value,
                                                    struct buf *out);

/* The shortest text that reads back as the same number, spelled as PostgreSQL does. */
void wire_put_float8_text(struct buf *out, double value);
void wire_put_float4_text(struct buf *out, float value);
