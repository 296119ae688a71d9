/* int2, int4, int8 and oid. */
#include "wire/values/formats.h"
#include "wire/values/scan.h"

bool wire_parse_integer(struct wire_value value, int64_t *number)
{
    struct wire_reader text = scan_trimmed(value);
    bool negative = scan_sign(&text);
    uint64_t magnitude = scan_number(&text, (uint64_t)INT64_MAX + negative);

    *number = (int64_t)(negative ? 0 - magnitude : magnitude);
    return wire_at_end(&text);
}

void wire_put_integer_text(struct buf *out, int64_t value)
{
    char digits[sizeof "-9223372036854775808"];
    char *end = digits + sizeof digits, *first = end;
    uint64_t magnitude = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;

    do
        *--first = (char)('0' + magnitude % 10);
    while (magnitude /= 10);
    if (value < 0)
        *--first = '-';
    buf_put(out, first, (size_t)(end - first));
}

static bool integer_to_binary(struct wire_value text, int64_t least, int64_t most, size_t size,
                              struct buf *out)
{
    int64_t number;

    if (!wire_parse_integer(text, &number) || number < least || number > most)
        return false;
    if (size == sizeof(uint16_t))
        wire_put_u16(out, (uint16_t)number);
    else if (size == sizeof(uint32_t))
        wire_put_u32(out, (uint32_t)number);
    else
        wire_put_u64(out, (uint64_t)number);
    return true;
}

bool wire_int2_to_binary(struct wire_value text, struct buf *out)
{
    return integer_to_binary(text, INT16_MIN, INT16_MAX, sizeof(int16_t), out);
}

bool wire_int4_to_binary(struct wire_value text, struct buf *out)
{
    return integer_to_binary(text, INT32_MIN, INT32_MAX, sizeof(int32_t), out);
}

bool wire_int8_to_binary(struct wire_value text, struct buf *out)
{
    return integer_to_binary(text, INT64_MIN, INT64_MAX, sizeof(int64_t), out);
}

bool wire_oid_to_binary(struct wire_value text, struct buf *out)
{
    return integer_to_binary(text, 0, UINT32_MAX, sizeof(uint32_t), out);
}

bool wire_int2_to_text(struct wire_reader *binary, struct buf *out)
{
    wire_put_integer_text(out, (int16_t)wire_get_u16(binary));
    return true;
}

bool wire_int4_to_text(struct wire_reader *binary, struct buf *out)
{
    wire_put_integer_text(out, (int32_t)wire_get_u32(binary));
    return true;
}

bool wire_int8_to_text(struct wire_reader *binary, struct buf *out)
{
    wire_put_integer_text(out, (int64_t)wire_get_u64(binary));
    return true;
}

bool wire_oid_to_text(struct wire_reader *binary, struct buf *out)
{
    wire_put_integer_text(out, wire_get_u32(binary));
    return true;
}
