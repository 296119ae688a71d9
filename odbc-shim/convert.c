/* ODBC's conversions from SQL to C. A value that does not fit is an error or a warning. */
#include "odbc-shim/convert.h"

#include "base/text.h"
#include "odbc-shim/diagnostics.h"
#include "wire/values.h"
#include "wire/values/scan.h"

#include <limits.h>
#include <string.h>
#include <time.h>

enum { NUMERIC_DIGITS = 38 };

/* Room for any C type of fixed size. */
union fixed {
    uint64_t integer;
    SQLDOUBLE float8;
    SQLREAL float4;
    SQL_NUMERIC_STRUCT numeric;
    SQL_DATE_STRUCT date;
    SQL_TIME_STRUCT time;
    SQL_TIMESTAMP_STRUCT timestamp;
    SQLGUID guid;
};

enum verdict { EXACT, FRACTION_LOST, OUT_OF_RANGE, NOT_OF_TYPE, MOMENT_OUT_OF_RANGE };

static SQLRETURN report(struct handle *handle, enum verdict verdict)
{
    switch (verdict) {
    case EXACT:
        return SQL_SUCCESS;
    case FRACTION_LOST:
        odbc_diagnose(handle, "01S07", "the C type has no room for the value's fraction");
        return SQL_SUCCESS_WITH_INFO;
    case OUT_OF_RANGE:
        return odbc_error(handle, "22003", "the value is out of range for the C type or buffer");
    case MOMENT_OUT_OF_RANGE:
        return odbc_error(handle, "22008", "the C type cannot hold this date; read it as text");
    default:
        return odbc_error(handle, "22018", "the value is not of the C type; read it as text");
    }
}

/* Why text that is no finite decimal cannot become an exact number. */
static enum verdict not_decimal(struct wire_value cell)
{
    double ignored;

    return wire_parse_float8(cell, &ignored) ? OUT_OF_RANGE : NOT_OF_TYPE;
}

/* Gathers the digits down to 10^-scale as a little-endian integer of `size` bytes. */
static enum verdict to_magnitude(const struct wire_decimal *decimal, int64_t scale, uint8_t *bytes,
                                 size_t size)
{
    int64_t highest, lowest;

    memset(bytes, 0, size);
    if (!wire_decimal_span(decimal, &highest, &lowest))
        return EXACT;
    for (int64_t power = highest; power >= -scale; power--) {
        unsigned carry = wire_decimal_digit(decimal, power);
        for (size_t i = 0; i < size; i++, carry >>= CHAR_BIT) {
            carry += bytes[i] * 10U;
            bytes[i] = (uint8_t)carry;
        }
        if (carry)
            return OUT_OF_RANGE;
    }
    return lowest < -scale ? FRACTION_LOST : EXACT;
}

static enum verdict to_integer(struct wire_value cell, const struct odbc_c_type *type,
                               union fixed *out)
{
    struct wire_decimal decimal;
    enum verdict verdict = EXACT;
    uint64_t magnitude = 0;
    int64_t whole;

    if (wire_parse_integer(cell, &whole)) {
        decimal.negative = whole < 0;
        magnitude = whole < 0 ? 0 - (uint64_t)whole : (uint64_t)whole;
    } else if (wire_parse_decimal(cell, &decimal)) {
        uint8_t bytes[sizeof magnitude];
        verdict = to_magnitude(&decimal, 0, bytes, sizeof bytes);
        for (size_t i = sizeof bytes; i-- > 0;)
            magnitude = magnitude << CHAR_BIT | bytes[i];
    } else {
        return not_decimal(cell);
    }
    size_t bits = type->family == FAMILY_BIT ? 1 : type->size * CHAR_BIT - type->is_signed;
    uint64_t most = UINT64_MAX >> (64 - bits);
    if (decimal.negative)
        most = type->is_signed ? most + 1 : 0;
    odbc_store(out, type->size, decimal.negative ? 0 - magnitude : magnitude);
    return magnitude > most ? OUT_OF_RANGE : verdict;
}

static enum verdict to_float(struct wire_value cell, size_t size, union fixed *out)
{
    struct wire_decimal ignored;
    bool single = size == sizeof(SQLREAL);

    if (single ? wire_parse_float4(cell, &out->float4) : wire_parse_float8(cell, &out->float8))
        return EXACT;
    return wire_parse_decimal(cell, &ignored) ? OUT_OF_RANGE : NOT_OF_TYPE;
}

static enum verdict to_numeric(struct wire_value cell, struct odbc_target target,
                               SQL_NUMERIC_STRUCT *out)
{
    struct wire_decimal decimal;
    int64_t highest, lowest, scale = target.scale;
    int64_t precision = target.precision ? target.precision : NUMERIC_DIGITS;

    if (!wire_parse_decimal(cell, &decimal))
        return not_decimal(cell);
    bool zero = !wire_decimal_span(&decimal, &highest, &lowest);
    int64_t whole_digits = zero || highest < 0 ? 0 : highest + 1;
    if (!target.precision && !target.scale) {
        scale = (int64_t)decimal.fraction.length - decimal.exponent;
        if (scale > precision - whole_digits)
            scale = precision - whole_digits;
        if (scale < 0)
            scale = 0;
    }
    if (!zero && highest + 1 + scale > precision)
        return OUT_OF_RANGE;
    out->precision = (SQLCHAR)precision;
    out->scale = (SQLSCHAR)scale;
    out->sign = zero || !decimal.negative;
    return to_magnitude(&decimal, scale, out->val, sizeof out->val);
}

/* ODBC gives a bare time today's date. */
static void set_today(struct wire_moment *moment)
{
    struct tm today = {0};

    localtime_r(&(time_t){time(NULL)}, &today);
    moment->year = today.tm_year + 1900;
    moment->month = (unsigned)today.tm_mon + 1;
    moment->day = (unsigned)today.tm_mday;
}

static enum verdict to_moment(struct wire_value cell, enum odbc_family family, union fixed *out)
{
    struct wire_moment moment;

    if (!wire_parse_moment(cell, &moment)) {
        bool infinite = scan_equals(cell, "infinity") || scan_equals(cell, "-infinity");
        return infinite ? MOMENT_OUT_OF_RANGE : NOT_OF_TYPE;
    }
    if (!moment.has_date && family == FAMILY_DATE)
        return NOT_OF_TYPE;
    if (moment.hour > 23)
        return MOMENT_OUT_OF_RANGE;
    SQL_TIME_STRUCT clock = {(SQLUSMALLINT)moment.hour, (SQLUSMALLINT)moment.minute,
                             (SQLUSMALLINT)moment.second};
    if (family == FAMILY_TIME) {
        out->time = clock;
        if (!moment.has_time)
            return NOT_OF_TYPE;
        return moment.nanosecond ? FRACTION_LOST : EXACT;
    }
    if (!moment.has_date)
        set_today(&moment);
    if (moment.year < 1 || moment.year > SHRT_MAX)
        return MOMENT_OUT_OF_RANGE;
    SQL_DATE_STRUCT date = {(SQLSMALLINT)moment.year, (SQLUSMALLINT)moment.month,
                            (SQLUSMALLINT)moment.day};
    if (family == FAMILY_DATE) {
        out->date = date;
        bool midnight = !clock.hour && !clock.minute && !clock.second && !moment.nanosecond;
        return midnight ? EXACT : FRACTION_LOST;
    }
    out->timestamp = (SQL_TIMESTAMP_STRUCT){
        date.year, date.month, date.day, clock.hour, clock.minute, clock.second, moment.nanosecond};
    return EXACT;
}

static enum verdict to_guid(struct wire_value cell, struct buf *scratch, SQLGUID *out)
{
    buf_clear(scratch);
    if (wire_text_to_binary(OID_UUID, cell, scratch) != WIRE_CONVERTED || scratch->failed)
        return NOT_OF_TYPE;
    struct wire_reader bytes = {scratch->data, scratch->length};
    out->Data1 = wire_get_u32(&bytes);
    out->Data2 = wire_get_u16(&bytes);
    out->Data3 = wire_get_u16(&bytes);
    memcpy(out->Data4, bytes.at, sizeof out->Data4);
    return EXACT;
}

static void set_length(struct odbc_target target, size_t length)
{
    if (target.indicator != target.octet_length)
        odbc_store(target.indicator, sizeof(SQLLEN), 0);
    odbc_store(target.octet_length, sizeof(SQLLEN), length);
}

static SQLRETURN deliver_fixed(struct handle *handle, struct wire_value cell,
                               const struct odbc_c_type *type, struct odbc_target target,
                               struct odbc_reading *reading)
{
    union fixed value = {0};
    enum verdict verdict;

    if (type->family == FAMILY_INTEGER || type->family == FAMILY_BIT)
        verdict = to_integer(cell, type, &value);
    else if (type->family == FAMILY_FLOAT)
        verdict = to_float(cell, type->size, &value);
    else if (type->family == FAMILY_DECIMAL)
        verdict = to_numeric(cell, target, &value.numeric);
    else if (type->family == FAMILY_GUID)
        verdict = to_guid(cell, &reading->scratch, &value.guid);
    else
        verdict = to_moment(cell, type->family, &value);
    if (verdict == EXACT || verdict == FRACTION_LOST) {
        if (target.data)
            memcpy(target.data, &value, type->size);
        set_length(target, type->size);
        reading->stage = READING_DONE;
    }
    return report(handle, verdict);
}

/* A bytea cell as its bytes, or as text, which in ODBC is bare hexadecimal digits. */
static bool decode_bytes(struct wire_value *cell, bool as_text, struct buf *scratch)
{
    const size_t prefix = strlen("\\x");

    if (as_text && cell->length >= prefix && !memcmp(cell->data, "\\x", prefix)) {
        *cell = (struct wire_value){cell->data + prefix, cell->length - prefix};
        return true;
    }
    buf_clear(scratch);
    if (wire_text_to_binary(OID_BYTEA, *cell, scratch) != WIRE_CONVERTED)
        return false;
    size_t length = scratch->length;
    char *digits = as_text ? buf_reserve(scratch, 2 * length) : NULL;
    if (digits)
        text_hex(digits, scratch->data, length);
    *cell = digits ? (struct wire_value){digits, 2 * length}
                   : (struct wire_value){buf_text(scratch), length};
    return !scratch->failed;
}

/* Text and bytes can be cut anywhere; any other value only in its fraction. */
static bool would_mislead(struct wire_value cell, enum odbc_family family, size_t room)
{
    if (odbc_is_variable(family) || cell.length < room)
        return false;
    const char *point = memchr(cell.data, '.', cell.length);
    return !point || (size_t)(point - cell.data) >= room || memchr(cell.data, 'e', cell.length);
}

static SQLRETURN deliver_piece(struct handle *handle, struct odbc_target target,
                               struct odbc_reading *reading)
{
    struct odbc_stream *stream = &reading->stream;
    size_t room = target.data ? (size_t)target.capacity / stream->width : 0;
    bool terminated = reading->type != SQL_C_BINARY;

    set_length(target, stream->units_left * stream->width);
    if (room) {
        size_t written = odbc_stream_read(stream, target.data, room - terminated);
        if (terminated)
            odbc_store((char *)target.data + written * stream->width, stream->width, 0);
    }
    if (!stream->units_left && (room || !terminated)) {
        reading->stage = READING_DONE;
        return SQL_SUCCESS;
    }
    reading->stage = READING_PART;
    odbc_diagnose(handle, "01004", "the value was cut to fit the buffer");
    return SQL_SUCCESS_WITH_INFO;
}

static SQLRETURN deliver_variable(struct handle *handle, enum odbc_family family,
                                  struct wire_value cell, const struct odbc_c_type *type,
                                  struct odbc_target target, struct odbc_reading *reading)
{
    enum odbc_width width = type->id == SQL_C_WCHAR ? WIDE : NARROW;

    if (target.capacity < 0)
        return odbc_bad_length(handle);
    /* A change of type, as after asking for the length in another, starts the value again. */
    if (reading->stage == READING_NEW || reading->type != type->id) {
        size_t room = target.data ? (size_t)target.capacity / width : 0;
        if (family == FAMILY_BINARY &&
            !decode_bytes(&cell, type->family == FAMILY_TEXT, &reading->scratch))
            return reading->scratch.failed ? odbc_no_memory(handle) : report(handle, NOT_OF_TYPE);
        if (type->family == FAMILY_TEXT && room && would_mislead(cell, family, room))
            return report(handle, OUT_OF_RANGE);
        reading->type = type->id;
        reading->stream = odbc_stream_of(cell.data, cell.length, width);
    }
    return deliver_piece(handle, target, reading);
}

SQLRETURN odbc_convert(struct handle *handle, const struct odbc_column *column,
                       struct wire_value cell, struct odbc_target target,
                       struct odbc_reading *reading)
{
    const struct odbc_c_type *natural = NULL, *type = odbc_c_type(target.type);
    enum odbc_family family = column->type->family;
    bool truth;

    if (reading->stage == READING_DONE)
        return SQL_NO_DATA;
    if (target.type == SQL_C_DEFAULT || target.type == SQL_C_BINARY)
        natural = odbc_c_type(column->type->c_type);
    if (!type && !(type = natural))
        return odbc_error(handle, "HY003", "C type %d is not supported", target.type);
    if (!odbc_convertible(family, type->family))
        return odbc_error(handle, "07006", "SQL type %d cannot be read as C type %d",
                          column->type->id, type->id);
    if (!cell.data) {
        if (!target.indicator)
            return odbc_error(handle, "22002", "the value is NULL, and there is no indicator");
        odbc_store(target.indicator, sizeof(SQLLEN), (uint64_t)SQL_NULL_DATA);
        reading->stage = READING_DONE;
        return SQL_SUCCESS;
    }
    if (family == FAMILY_BIT && wire_parse_bool(cell, &truth))
        cell = (struct wire_value){truth ? "1" : "0", 1};
    /* The bytes of a number or date are those of its C type. */
    if (type->id == SQL_C_BINARY && natural && natural->size) {
        if (target.capacity < (SQLLEN)natural->size)
            return report(handle, OUT_OF_RANGE);
        type = natural;
    }
    if (type->size)
        return deliver_fixed(handle, cell, type, target, reading);
    return deliver_variable(handle, family, cell, type, target, reading);
}
