/*
 * Dates, times and timestamps. The binary formats count days or microseconds from 2000-01-01 in
 * the proleptic Gregorian calendar, and their extreme values stand for infinity.
 */
#include "wire/values/formats.h"
#include "wire/values/scan.h"

#include <inttypes.h>
#include <stdlib.h>

#define SECOND INT64_C(1000000)
#define DAY (86400 * SECOND)

enum {
    /* PostgreSQL's ranges, in days: from 4714-11-24 BC to the years 5874897 and 294276. */
    FIRST_DAY = -2451545,
    LAST_DATE_DAY = 2145031948,
    LAST_TIMESTAMP_DAY = 106751982,
    MAX_YEAR = 5874897,
    MAX_OFFSET_HOURS = 15,
    /* The calendar repeats every 400 years. Counting from March puts leap days last. */
    ERA_YEARS = 400,
    ERA_DAYS = 146097,
    DAYS_BEFORE_MARCH_2000 = 60,
};

static int64_t floor_divide(int64_t dividend, int64_t divisor)
{
    return dividend / divisor - (dividend % divisor < 0);
}

static int64_t days_of(const struct wire_moment *moment)
{
    int64_t year = moment->year - 2000 - (moment->month <= 2);
    int64_t era = floor_divide(year, ERA_YEARS), year_of_era = year - era * ERA_YEARS;
    int64_t day_of_year = (153 * ((moment->month + 9) % 12) + 2) / 5 + moment->day - 1;

    return era * ERA_DAYS + year_of_era * 365 + year_of_era / 4 - year_of_era / 100 + day_of_year +
           DAYS_BEFORE_MARCH_2000;
}

static struct wire_moment date_of(int64_t days)
{
    int64_t era = floor_divide(days - DAYS_BEFORE_MARCH_2000, ERA_DAYS);
    int64_t day = days - DAYS_BEFORE_MARCH_2000 - era * ERA_DAYS;
    int64_t year = (day - day / 1460 + day / 36524 - day / (ERA_DAYS - 1)) / 365;
    unsigned day_of_year = (unsigned)(day - (year * 365 + year / 4 - year / 100));
    unsigned from_march = (5 * day_of_year + 2) / 153;

    return (struct wire_moment){
        .year = (int32_t)(2000 + era * ERA_YEARS + year + (from_march >= 10)),
        .month = (from_march + 2) % 12 + 1,
        .day = day_of_year - (153 * from_march + 2) / 5 + 1,
    };
}

static bool date_exists(const struct wire_moment *moment)
{
    static const unsigned lengths[] = {0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    bool leap = moment->year % 4 == 0 && (moment->year % 100 != 0 || moment->year % 400 == 0);

    return moment->day >= 1 && moment->day <= lengths[moment->month] + (leap && moment->month == 2);
}

static int64_t microseconds_of(const struct wire_moment *moment)
{
    return ((moment->hour * 60 + moment->minute) * 60 + moment->second) * SECOND +
           moment->nanosecond / 1000;
}

uint32_t wire_scan_fraction(struct wire_reader *text)
{
    uint32_t nanoseconds = 0, unit = 1000000000;

    if (!scan_take(text, "."))
        return 0;
    struct wire_value digits = scan_digits(text);
    for (size_t i = 0; i < digits.length; i++) {
        unit /= 10;
        nanoseconds += unit * (uint32_t)(digits.data[i] - '0');
        text->failed |= unit == 0 && digits.data[i] != '0';
    }
    return nanoseconds;
}

static void scan_date(struct wire_reader *text, struct wire_moment *moment)
{
    moment->has_date = true;
    moment->year = (int32_t)scan_number(text, MAX_YEAR);
    text->failed |= moment->year == 0 || !scan_take(text, "-");
    moment->month = (unsigned)scan_number(text, 12);
    text->failed |= !scan_take(text, "-");
    moment->day = (unsigned)scan_number(text, 31);
}

static void scan_time(struct wire_reader *text, struct wire_moment *moment)
{
    moment->has_time = true;
    moment->hour = (unsigned)scan_number(text, 24);
    text->failed |= !scan_take(text, ":");
    moment->minute = (unsigned)scan_number(text, 59);
    if (scan_take(text, ":")) {
        moment->second = (unsigned)scan_number(text, 59);
        moment->nanosecond = wire_scan_fraction(text);
    }
    text->failed |= moment->hour == 24 && (moment->minute || moment->second || moment->nanosecond);
}

/* Z, UTC, or a sign and HH, HHMM, HH:MM or HH:MM:SS. */
static void scan_offset(struct wire_reader *text, struct wire_moment *moment)
{
    moment->has_offset = scan_take(text, "z") || scan_take(text, "utc");
    if (moment->has_offset || (scan_peek(text) != '+' && scan_peek(text) != '-'))
        return;
    int32_t sign = scan_sign(text) ? -1 : 1;
    size_t before = text->left;
    uint64_t hours = scan_number(text, 9999), minutes = 0, seconds = 0;

    if (before - text->left == 4) {
        minutes = hours % 100;
        hours /= 100;
    } else if (scan_take(text, ":")) {
        minutes = scan_number(text, 59);
        seconds = scan_take(text, ":") ? scan_number(text, 59) : 0;
    }
    text->failed |= hours > MAX_OFFSET_HOURS || minutes > 59;
    moment->has_offset = true;
    moment->offset = sign * (int32_t)((hours * 60 + minutes) * 60 + seconds);
}

static bool take_era(struct wire_reader *text, struct wire_moment *moment)
{
    scan_spaces(text);
    if (!moment->has_date || !scan_take(text, "bc"))
        return false;
    moment->year = 1 - moment->year;
    scan_spaces(text);
    return true;
}

bool wire_parse_moment(struct wire_value value, struct wire_moment *moment)
{
    struct wire_reader text = scan_trimmed(value), ahead = text;

    *moment = (struct wire_moment){0};
    /* A year of two digits could be of any century. */
    if (scan_digits(&ahead).length >= 3) {
        scan_date(&text, moment);
        scan_spaces(&text);
    }
    if (!moment->has_date || scan_take(&text, "t") || scan_is_digit(scan_peek(&text)))
        scan_time(&text, moment);
    /* PostgreSQL prints the era last; JDBC sends it before the offset of a date. */
    bool before_christ = take_era(&text, moment);
    scan_offset(&text, moment);
    if (!before_christ)
        take_era(&text, moment);
    return wire_at_end(&text) && (!moment->has_date || date_exists(moment));
}

/* As wire_parse_moment, for the binary formats, which end at microseconds. */
static bool parse_exactly(struct wire_value text, struct wire_moment *moment)
{
    return wire_parse_moment(text, moment) && moment->nanosecond % 1000 == 0;
}

/* 1 for infinity, -1 for -infinity, else 0. */
static int infinity_of(struct wire_value text)
{
    if (scan_equals(text, "infinity") || scan_equals(text, "+infinity"))
        return 1;
    return scan_equals(text, "-infinity") ? -1 : 0;
}

bool wire_date_to_binary(struct wire_value text, struct buf *out)
{
    struct wire_moment moment;
    int infinity = infinity_of(text);
    int64_t days = infinity > 0 ? INT32_MAX : INT32_MIN;

    if (!infinity) {
        if (!parse_exactly(text, &moment) || !moment.has_date || microseconds_of(&moment))
            return false;
        days = days_of(&moment);
        if (days < FIRST_DAY)
            return false;
    }
    wire_put_u32(out, (uint32_t)days);
    return true;
}

static bool time_to_binary(struct wire_value text, bool zoned, struct buf *out)
{
    struct wire_moment moment;

    if (!parse_exactly(text, &moment) || moment.has_date || (moment.offset && !zoned))
        return false;
    wire_put_u64(out, (uint64_t)microseconds_of(&moment));
    if (zoned)
        wire_put_u32(out, (uint32_t)-moment.offset);
    return true;
}

bool wire_time_to_binary(struct wire_value text, struct buf *out)
{
    return time_to_binary(text, false, out);
}

bool wire_timetz_to_binary(struct wire_value text, struct buf *out)
{
    return time_to_binary(text, true, out);
}

static bool timestamp_in_range(int64_t microseconds)
{
    return microseconds >= FIRST_DAY * DAY && microseconds < (LAST_TIMESTAMP_DAY + 1) * DAY;
}

static bool timestamp_to_binary(struct wire_value text, bool zoned, struct buf *out)
{
    struct wire_moment moment;
    int infinity = infinity_of(text);
    int64_t microseconds = infinity > 0 ? INT64_MAX : INT64_MIN;

    if (!infinity) {
        if (!parse_exactly(text, &moment) || !moment.has_date || (moment.offset && !zoned))
            return false;
        int64_t days = days_of(&moment);
        if (days < FIRST_DAY - 1 || days > LAST_TIMESTAMP_DAY + 1)
            return false;
        microseconds = days * DAY + microseconds_of(&moment) - moment.offset * SECOND;
        if (!timestamp_in_range(microseconds))
            return false;
    }
    wire_put_u64(out, (uint64_t)microseconds);
    return true;
}

bool wire_timestamp_to_binary(struct wire_value text, struct buf *out)
{
    return timestamp_to_binary(text, false, out);
}

bool wire_timestamptz_to_binary(struct wire_value text, struct buf *out)
{
    return timestamp_to_binary(text, true, out);
}

void wire_put_clock_text(struct buf *out, uint64_t microseconds)
{
    uint64_t seconds = microseconds / SECOND;
    unsigned fraction = (unsigned)(microseconds % SECOND);
    int digits = 6;

    buf_printf(out, "%02" PRIu64 ":%02u:%02u", seconds / 3600, (unsigned)(seconds / 60 % 60),
               (unsigned)(seconds % 60));
    if (!fraction)
        return;
    for (; fraction % 10 == 0; fraction /= 10)
        digits--;
    buf_printf(out, ".%0*u", digits, fraction);
}

/* Returns what must follow the whole value: " BC" or "". */
static const char *put_date(struct buf *out, int64_t days)
{
    struct wire_moment date = date_of(days);

    buf_printf(out, "%04d-%02u-%02u", date.year > 0 ? date.year : 1 - date.year, date.month,
               date.day);
    return date.year > 0 ? "" : " BC";
}

bool wire_date_to_text(struct wire_reader *binary, struct buf *out)
{
    int32_t days = (int32_t)wire_get_u32(binary);

    if (days == INT32_MAX || days == INT32_MIN) {
        buf_puts(out, days > 0 ? "infinity" : "-infinity");
        return true;
    }
    buf_puts(out, put_date(out, days));
    return days >= FIRST_DAY && days <= LAST_DATE_DAY;
}

bool wire_time_to_text(struct wire_reader *binary, struct buf *out)
{
    uint64_t microseconds = wire_get_u64(binary);

    wire_put_clock_text(out, microseconds);
    return microseconds <= DAY;
}

bool wire_timetz_to_text(struct wire_reader *binary, struct buf *out)
{
    if (!wire_time_to_text(binary, out))
        return false;
    int32_t west = (int32_t)wire_get_u32(binary);
    long long seconds = llabs(west);

    buf_printf(out, "%c%02lld", west > 0 ? '-' : '+', seconds / 3600);
    if (seconds % 3600)
        buf_printf(out, ":%02lld", seconds / 60 % 60);
    if (seconds % 60)
        buf_printf(out, ":%02lld", seconds % 60);
    return seconds / 3600 <= MAX_OFFSET_HOURS;
}

static bool timestamp_to_text(struct wire_reader *binary, const char *zone, struct buf *out)
{
    int64_t microseconds = (int64_t)wire_get_u64(binary);

    if (microseconds == INT64_MAX || microseconds == INT64_MIN) {
        buf_puts(out, microseconds > 0 ? "infinity" : "-infinity");
        return true;
    }
    if (!timestamp_in_range(microseconds))
        return false;
    int64_t days = floor_divide(microseconds, DAY);
    const char *era = put_date(out, days);

    buf_putc(out, ' ');
    wire_put_clock_text(out, (uint64_t)(microseconds - days * DAY));
    buf_puts(out, zone);
    buf_puts(out, era);
    return true;
}

bool wire_timestamp_to_text(struct wire_reader *binary, struct buf *out)
{
    return timestamp_to_text(binary, "", out);
}

bool wire_timestamptz_to_text(struct wire_reader *binary, struct buf *out)
{
    return timestamp_to_text(binary, "+00", out);
}
