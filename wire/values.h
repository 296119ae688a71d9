/* Exact conversion between the text and binary formats of the types in wire/types.h. */
#pragma once

#include "wire/codec.h"
#include "wire/types.h"

enum wire_conversion {
    WIRE_CONVERTED,
    WIRE_INVALID_VALUE, /* not a value of that type, or one that the format would change */
    WIRE_UNKNOWN_TYPE,
};

/* Both append to `out`, without a length, or leave it as it was.
 * `value` is not NULL. Text is what PostgreSQL prints
 * under DateStyle ISO and TimeZone UTC; on input, 'T' and any numeric offset are taken too. */
MUST_CHECK enum wire_conversion wire_text_to_binary(uint32_t type, struct wire_value value,
                                                    struct buf *out);
MUST_CHECK enum wire_conversion wire_binary_to_text(uint32_t type, struct wire_value value,
                                                    struct buf *out);

/* An array of one dimension in the binary format, as `= ANY($1)` takes. */
struct wire_array {
    uint32_t type, count;        /* of its elements */
    int32_t lower_bound;         /* 1 for an empty array */
    struct wire_reader elements; /* wire_get_value yields each of them */
};

/* False unless `value` is one whole array. The elements' own bytes are not looked at. */
MUST_CHECK bool wire_parse_array(struct wire_value value, struct wire_array *array);

void wire_put_integer_text(struct buf *out, int64_t value);
/* The shortest text that reads back as the same number, spelled as PostgreSQL does. */
void wire_put_float8_text(struct buf *out, double value);
void wire_put_float4_text(struct buf *out, float value);

/* The parsers beneath the conversions. Like them, they take any bytes, allow spaces around the
 * value, allocate nothing and ignore the locale. */
MUST_CHECK bool wire_parse_bool(struct wire_value text, bool *value);
MUST_CHECK bool wire_parse_integer(struct wire_value text, int64_t *value);
/* Takes NaN and Infinity; refuses a number that would overflow or vanish. */
MUST_CHECK bool wire_parse_float8(struct wire_value text, double *value);
MUST_CHECK bool wire_parse_float4(struct wire_value text, float *value);

/* A finite decimal number as written: -integer.fraction e exponent. It points into the text. */
struct wire_decimal {
    bool negative;
    struct wire_value integer, fraction;
    int64_t exponent;
};

MUST_CHECK bool wire_parse_decimal(struct wire_value text, struct wire_decimal *decimal);
/* The digit that stands for 10 to the `power`; 0 beyond those written. */
unsigned wire_decimal_digit(const struct wire_decimal *decimal, int64_t power);
/* The powers of the first and last digits that are not 0. False for the number zero. */
MUST_CHECK bool wire_decimal_span(const struct wire_decimal *decimal, int64_t *highest,
                                  int64_t *lowest);

/* A date, a time of day or both, as written. */
struct wire_moment {
    bool has_date, has_time, has_offset;
    int32_t year; /* 0 is 1 BC */
    unsigned month, day, hour, minute, second;
    uint32_t nanosecond;
    int32_t offset; /* seconds east of UTC */
};

/* ISO 8601 as PostgreSQL prints it, checked against the calendar. Infinity is no moment. */
MUST_CHECK bool wire_parse_moment(struct wire_value text, struct wire_moment *moment);
