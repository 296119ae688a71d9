/* Intervals, in the style that PostgreSQL prints by default: "1 year 2 mons -3 days +04:05:06". */
#include "wire/values/formats.h"
#include "wire/values/scan.h"

#define SECOND INT64_C(1000000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)

/* The three do not convert into each other: months and days vary in length. */
enum field { MICROSECONDS, DAYS, MONTHS, FIELD_COUNT };

/* A name comes before those that are its prefix. Each may take a plural s. */
static const struct unit {
    const char *name;
    enum field field;
    int64_t factor;
} units[] = {
    {"year", MONTHS, 12},
    {"month", MONTHS, 1},
    {"mon", MONTHS, 1},
    {"week", DAYS, 7},
    {"day", DAYS, 1},
    {"hour", MICROSECONDS, HOUR},
    {"minute", MICROSECONDS, MINUTE},
    {"min", MICROSECONDS, MINUTE},
    {"second", MICROSECONDS, SECOND},
    {"sec", MICROSECONDS, SECOND},
    {"millisecond", MICROSECONDS, 1000},
    {"microsecond", MICROSECONDS, 1},
};

static void add(struct wire_reader *text, int64_t *total, uint64_t count, int64_t factor)
{
    int64_t amount;

    text->failed |= __builtin_mul_overflow(count, factor, &amount) ||
                    __builtin_add_overflow(*total, amount, total);
}

static const struct unit *scan_unit(struct wire_reader *text)
{
    scan_spaces(text);
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (scan_take(text, units[i].name)) {
            scan_take(text, "s");
            return &units[i];
        }
    }
    return NULL;
}

/* One of "-3 days", "1.5 seconds" and "+04:05:06.7". */
static void scan_part(struct wire_reader *text, int64_t fields[FIELD_COUNT])
{
    int64_t sign = scan_sign(text) ? -1 : 1;
    uint64_t count = scan_number(text, UINT64_MAX);
    uint32_t nanoseconds = 0;

    if (scan_take(text, ":")) {
        add(text, &fields[MICROSECONDS], count, sign * HOUR);
        add(text, &fields[MICROSECONDS], scan_number(text, 59), sign * MINUTE);
        if (scan_take(text, ":")) {
            add(text, &fields[MICROSECONDS], scan_number(text, 59), sign * SECOND);
            nanoseconds = wire_scan_fraction(text);
        }
    } else {
        nanoseconds = wire_scan_fraction(text);
        const struct unit *unit = scan_unit(text);
        if (!unit || (nanoseconds && unit->factor != SECOND)) {
            text->failed = true;
            return;
        }
        add(text, &fields[unit->field], count, sign * unit->factor);
    }
    text->failed |= nanoseconds % 1000 != 0;
    add(text, &fields[MICROSECONDS], nanoseconds / 1000, sign);
}

bool wire_interval_to_binary(struct wire_value value, struct buf *out)
{
    struct wire_reader text = scan_trimmed(value);
    int64_t fields[FIELD_COUNT] = {0};
    bool past = scan_equals(value, "-infinity");

    if (past || scan_equals(value, "infinity")) {
        fields[MICROSECONDS] = past ? INT64_MIN : INT64_MAX;
        fields[DAYS] = fields[MONTHS] = past ? INT32_MIN : INT32_MAX;
    } else {
        do {
            scan_part(&text, fields);
            scan_spaces(&text);
        } while (text.left && !text.failed);
    }
    wire_put_u64(out, (uint64_t)fields[MICROSECONDS]);
    wire_put_u32(out, (uint32_t)fields[DAYS]);
    wire_put_u32(out, (uint32_t)fields[MONTHS]);
    return !text.failed && fields[DAYS] == (int32_t)fields[DAYS] &&
           fields[MONTHS] == (int32_t)fields[MONTHS];
}

/* A part after a negative one spells out its plus sign. `previous` is 0 before the first. */
static void put_sign(struct buf *out, int64_t value, int64_t previous)
{
    if (previous)
        buf_putc(out, ' ');
    if (value < 0 || previous < 0)
        buf_putc(out, value < 0 ? '-' : '+');
}

static uint64_t magnitude(int64_t value)
{
    return value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
}

bool wire_interval_to_text(struct wire_reader *binary, struct buf *out)
{
    int64_t microseconds = (int64_t)wire_get_u64(binary), previous = 0;
    int32_t days = (int32_t)wire_get_u32(binary);
    int32_t months = (int32_t)wire_get_u32(binary);
    const struct {
        int32_t count;
        const char *unit;
    } parts[] = {{months / 12, "year"}, {months % 12, "mon"}, {days, "day"}};

    if (days == months && ((microseconds == INT64_MAX && days == INT32_MAX) ||
                           (microseconds == INT64_MIN && days == INT32_MIN))) {
        buf_puts(out, days > 0 ? "infinity" : "-infinity");
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (!parts[i].count)
            continue;
        put_sign(out, parts[i].count, previous);
        buf_printf(out, "%u %s%s", (unsigned)magnitude(parts[i].count), parts[i].unit,
                   parts[i].count == 1 ? "" : "s");
        previous = parts[i].count;
    }
    if (microseconds || !previous) {
        put_sign(out, microseconds, previous);
        wire_put_clock_text(out, magnitude(microseconds));
    }
    return true;
}
