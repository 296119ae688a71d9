/*
 * float4 and float8. The C library rounds in both directions, but is only ever shown digits and an
 * exponent: a decimal point would be the locale's.
 */
#include "wire/values/formats.h"
#include "wire/values/scan.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct precision {
    bool single;
    int bits;
    int safe_digits; /* any decimal this short survives; also where PostgreSQL turns to 1e+NN */
    int enough_digits;
    double least_normal;
};

static const struct precision float4 = {true, FLT_MANT_DIG, FLT_DIG, FLT_DECIMAL_DIG, FLT_MIN};
static const struct precision float8 = {false, DBL_MANT_DIG, DBL_DIG, DBL_DECIMAL_DIG, DBL_MIN};

/* digits * 10^exponent */
struct scaled {
    uint64_t digits;
    int exponent;
};

static double read_back(const char *text, const struct precision *precision)
{
    return precision->single ? strtof(text, NULL) : strtod(text, NULL);
}

static double round_decimal(const struct wire_decimal *decimal, int64_t highest, int64_t lowest,
                            const struct precision *precision)
{
    /* No double's rounding depends on more than 768 digits, and on whether any follow. */
    enum { DECISIVE_DIGITS = 770 };
    char text[DECISIVE_DIGITS + sizeof "1e-9223372036854775808"];
    size_t length = 0;
    int64_t power = highest;

    for (; power >= lowest && length < DECISIVE_DIGITS; power--)
        text[length++] = (char)('0' + wire_decimal_digit(decimal, power));
    if (power >= lowest) {
        text[length++] = '1';
        power--;
    }
    snprintf(text + length, sizeof text - length, "e%" PRId64, power + 1);
    return read_back(text, precision);
}

static bool parse_float(struct wire_value value, const struct precision *precision, double *number)
{
    struct wire_decimal decimal;
    int64_t highest, lowest;

    if (!wire_parse_decimal(value, &decimal)) {
        struct wire_reader text = scan_trimmed(value);
        *number = scan_sign(&text) ? -INFINITY : INFINITY;
        if (scan_take(&text, "nan"))
            *number = NAN;
        else if (!scan_take(&text, "infinity") && !scan_take(&text, "inf"))
            return false;
        return text.left == 0;
    }
    *number = 0;
    if (wire_decimal_span(&decimal, &highest, &lowest)) {
        *number = round_decimal(&decimal, highest, lowest, precision);
        if (*number == 0 || isinf(*number))
            return false;
    }
    if (decimal.negative)
        *number = -*number;
    return true;
}

bool wire_parse_float8(struct wire_value text, double *value)
{
    return parse_float(text, &float8, value);
}

bool wire_parse_float4(struct wire_value text, float *value)
{
    double wide;

    if (!parse_float(text, &float4, &wide))
        return false;
    *value = (float)wide;
    return true;
}

/* Whether it lies exactly between two floats. PostgreSQL prints no such number, although rounding
 * to even would read it back. */
static bool is_halfway(struct scaled number, const struct precision *precision)
{
    uint64_t odd = number.digits >> __builtin_ctzll(number.digits);

    for (int i = 0; i > number.exponent; i--, odd /= 5)
        if (odd % 5)
            return false;
    for (int i = 0; i < number.exponent; i++)
        if (__builtin_mul_overflow(odd, 5, &odd))
            return false;
    return odd >> precision->bits == 1;
}

static bool stands_for(struct scaled number, double value, const struct precision *precision)
{
    char text[48];

    snprintf(text, sizeof text, "%" PRIu64 "e%d", number.digits, number.exponent);
    return read_back(text, precision) == value && !is_halfway(number, precision);
}

static struct scaled round_to_digits(double value, int count)
{
    char text[48];
    const char *at = text;
    struct scaled number = {0};

    snprintf(text, sizeof text, "%.*e", count - 1, value);
    for (; *at != 'e'; at++)
        if (scan_is_digit(*at))
            number.digits = number.digits * 10 + (uint64_t)(*at - '0');
    number.exponent = (int)strtol(at + 1, NULL, 10) - (count - 1);
    return number;
}

/* `value` is finite and positive. */
static struct scaled shortest(double value, const struct precision *precision)
{
    /* Most stored doubles are short decimals, and one correctly rounded division proves it. */
    double millionths = nearbyint(value * 1e6);
    if (!precision->single && millionths < 1e15 && millionths / 1e6 == value)
        return (struct scaled){(uint64_t)millionths, -6};

    int ignored;
    bool power_of_two = frexp(value, &ignored) == 0.5;
    for (int count = value < precision->least_normal ? 1 : precision->safe_digits;; count++) {
        struct scaled number = round_to_digits(value, count);
        if (count == precision->enough_digits || stands_for(number, value, precision))
            return number;
        /* The gap above a power of two is twice that below, so the farther neighbour may do. */
        number.digits++;
        if (power_of_two && stands_for(number, value, precision))
            return number;
    }
}

static void put_scaled(struct buf *out, struct scaled number, const struct precision *precision)
{
    char digits[24];

    for (; number.digits % 10 == 0; number.digits /= 10)
        number.exponent++;
    int count = snprintf(digits, sizeof digits, "%" PRIu64, number.digits);
    int leading = number.exponent + count - 1;
    if (leading < -4 || leading >= precision->safe_digits) {
        buf_printf(out, "%c%s%se%+03d", digits[0], count > 1 ? "." : "", digits + 1, leading);
        return;
    }
    for (int power = leading > 0 ? leading : 0; power >= 0 || power >= number.exponent; power--) {
        if (power == -1)
            buf_putc(out, '.');
        buf_putc(out, power > leading || power < number.exponent ? '0' : digits[leading - power]);
    }
}

static void put_float(struct buf *out, double value, const struct precision *precision)
{
    if (isnan(value)) {
        buf_puts(out, "NaN");
        return;
    }
    if (signbit(value))
        buf_putc(out, '-');
    if (isinf(value))
        buf_puts(out, "Infinity");
    else if (value == 0)
        buf_putc(out, '0');
    else
        put_scaled(out, shortest(fabs(value), precision), precision);
}

void wire_put_float8_text(struct buf *out, double value)
{
    put_float(out, value, &float8);
}

void wire_put_float4_text(struct buf *out, float value)
{
    put_float(out, value, &float4);
}

bool wire_float4_to_binary(struct wire_value text, struct buf *out)
{
    float value;
    uint32_t bits;

    if (!wire_parse_float4(text, &value))
        return false;
    memcpy(&bits, &value, sizeof bits);
    wire_put_u32(out, bits);
    return true;
}

bool wire_float8_to_binary(struct wire_value text, struct buf *out)
{
    double value;
    uint64_t bits;

    if (!wire_parse_float8(text, &value))
        return false;
    memcpy(&bits, &value, sizeof bits);
    wire_put_u64(out, bits);
    return true;
}

bool wire_float4_to_text(struct wire_reader *binary, struct buf *out)
{
    uint32_t bits = wire_get_u32(binary);
    float value;

    memcpy(&value, &bits, sizeof value);
    wire_put_float4_text(out, value);
    return true;
}

bool wire_float8_to_text(struct wire_reader *binary, struct buf *out)
{
    uint64_t bits = wire_get_u64(binary);
    double value;

    memcpy(&value, &bits, sizeof value);
    wire_put_float8_text(out, value);
    return true;
}
