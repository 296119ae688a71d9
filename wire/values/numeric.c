/*
 * Decimal numbers. numeric's binary format is four 16-bit fields (count, weight, sign, scale) and
 * `count` digits of base 10,000, the first of which stands for 10,000 to the `weight`.
 */
#include "wire/values/formats.h"
#include "wire/values/scan.h"

enum { GROUP_DIGITS = 4, GROUP_BASE = 10000, MAX_SCALE = 0x3FFF };
enum { SIGN_PLUS = 0, SIGN_MINUS = 0x4000 };

static const struct special {
    uint16_t sign;
    const char *printed, *spellings[4];
} specials[] = {
    {0xC000, "NaN", {"nan"}},
    {0xD000, "Infinity", {"infinity", "+infinity", "inf", "+inf"}},
    {0xF000, "-Infinity", {"-infinity", "-inf"}},
};

bool wire_parse_decimal(struct wire_value value, struct wire_decimal *decimal)
{
    struct wire_reader text = scan_trimmed(value);

    *decimal = (struct wire_decimal){.negative = scan_sign(&text)};
    decimal->integer = scan_digits(&text);
    if (scan_take(&text, "."))
        decimal->fraction = scan_digits(&text);
    if (scan_take(&text, "e")) {
        int64_t sign = scan_sign(&text) ? -1 : 1;
        decimal->exponent = sign * (int64_t)scan_number(&text, INT32_MAX);
    }
    return decimal->integer.length + decimal->fraction.length > 0 && wire_at_end(&text);
}

unsigned wire_decimal_digit(const struct wire_decimal *decimal, int64_t power)
{
    int64_t place = power - decimal->exponent;
    const struct wire_value *part = place >= 0 ? &decimal->integer : &decimal->fraction;
    int64_t at = (place >= 0 ? (int64_t)part->length : 0) - 1 - place;

    return at >= 0 && at < (int64_t)part->length ? (unsigned)(part->data[at] - '0') : 0;
}

bool wire_decimal_span(const struct wire_decimal *decimal, int64_t *highest, int64_t *lowest)
{
    *highest = decimal->exponent + (int64_t)decimal->integer.length - 1;
    *lowest = decimal->exponent - (int64_t)decimal->fraction.length;
    while (*highest >= *lowest && !wire_decimal_digit(decimal, *highest))
        --*highest;
    while (*lowest < *highest && !wire_decimal_digit(decimal, *lowest))
        ++*lowest;
    return *highest >= *lowest;
}

/* The weight of the group that holds the digit for 10 to the `power`. */
static int64_t weight_of(int64_t power)
{
    return (power < 0 ? power - (GROUP_DIGITS - 1) : power) / GROUP_DIGITS;
}

static void put_header(struct buf *out, int64_t count, int64_t weight, uint16_t sign, int64_t scale)
{
    wire_put_u16(out, (uint16_t)count);
    wire_put_u16(out, (uint16_t)weight);
    wire_put_u16(out, sign);
    wire_put_u16(out, (uint16_t)scale);
}

static bool special_to_binary(struct wire_value text, struct buf *out)
{
    for (const struct special *row = specials; row < specials + COUNT_OF(specials); row++) {
        for (size_t i = 0; i < COUNT_OF(row->spellings) && row->spellings[i]; i++) {
            if (scan_equals(text, row->spellings[i])) {
                put_header(out, 0, 0, row->sign, 0);
                return true;
            }
        }
    }
    return false;
}

bool wire_numeric_to_binary(struct wire_value text, struct buf *out)
{
    struct wire_decimal decimal;
    int64_t highest, lowest;

    if (!wire_parse_decimal(text, &decimal))
        return special_to_binary(text, out);
    int64_t scale = (int64_t)decimal.fraction.length - decimal.exponent;
    if (scale > MAX_SCALE)
        return false;
    if (scale < 0)
        scale = 0;
    if (!wire_decimal_span(&decimal, &highest, &lowest)) {
        put_header(out, 0, 0, SIGN_PLUS, scale);
        return true;
    }
    int64_t first = weight_of(highest), last = weight_of(lowest);
    if (first > INT16_MAX)
        return false;
    put_header(out, first - last + 1, first, decimal.negative ? SIGN_MINUS : SIGN_PLUS, scale);
    for (int64_t weight = first; weight >= last; weight--) {
        unsigned group = 0;
        for (int i = GROUP_DIGITS - 1; i >= 0; i--)
            group = group * 10 + wire_decimal_digit(&decimal, weight * GROUP_DIGITS + i);
        wire_put_u16(out, (uint16_t)group);
    }
    return true;
}

struct groups {
    const unsigned char *bytes;
    int64_t count, weight;
};

static unsigned group_at(const struct groups *groups, int64_t index)
{
    if (index < 0 || index >= groups->count)
        return 0;
    return (unsigned)groups->bytes[2 * index] << 8 | groups->bytes[2 * index + 1];
}

static unsigned digit_at(const struct groups *groups, int64_t power)
{
    static const unsigned tens[GROUP_DIGITS] = {1, 10, 100, 1000};
    unsigned group = group_at(groups, groups->weight - weight_of(power));

    return group / tens[(uint64_t)power % GROUP_DIGITS] % 10;
}

static bool groups_to_text(const struct groups *groups, bool negative, int64_t scale,
                           struct buf *out)
{
    int64_t highest = (groups->weight + 1) * GROUP_DIGITS - 1;
    int64_t lowest = (groups->weight + 1 - groups->count) * GROUP_DIGITS;

    for (int64_t i = 0; i < groups->count; i++)
        if (group_at(groups, i) >= GROUP_BASE)
            return false;
    while (highest >= lowest && !digit_at(groups, highest))
        highest--;
    while (lowest < highest && !digit_at(groups, lowest))
        lowest++;
    bool zero = highest < lowest;
    if (!zero && lowest < -scale)
        return false; /* the scale would hide digits */
    if (negative && !zero)
        buf_putc(out, '-');
    for (int64_t power = zero || highest < 0 ? 0 : highest; power >= -scale; power--) {
        if (power == -1)
            buf_putc(out, '.');
        buf_putc(out, (char)('0' + digit_at(groups, power)));
    }
    return true;
}

bool wire_numeric_to_text(struct wire_reader *binary, struct buf *out)
{
    struct groups groups = {.count = wire_get_u16(binary)};
    groups.weight = (int16_t)wire_get_u16(binary);
    uint16_t sign = wire_get_u16(binary);
    uint16_t scale = wire_get_u16(binary);

    groups.bytes = (const unsigned char *)wire_get_bytes(binary, 2 * (size_t)groups.count);
    if (binary->failed || scale > MAX_SCALE)
        return false;
    for (size_t i = 0; i < COUNT_OF(specials); i++) {
        if (specials[i].sign == sign) {
            buf_puts(out, specials[i].printed);
            return true;
        }
    }
    return (sign == SIGN_PLUS || sign == SIGN_MINUS) &&
           groups_to_text(&groups, sign == SIGN_MINUS, scale, out);
}
