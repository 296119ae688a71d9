/* The table of conversions by type, and those that are too small for a file in values/. */
#include "wire/values.h"

#include "base/text.h"
#include "wire/values/formats.h"
#include "wire/values/scan.h"

#include <string.h>

enum { JSONB_VERSION = 1 };

bool wire_parse_bool(struct wire_value text, bool *value)
{
    static const char *const spellings[][2] = {
        {"f", "t"}, {"0", "1"}, {"false", "true"}, {"n", "y"}, {"no", "yes"}, {"off", "on"},
    };

    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        *value = scan_equals(text, spellings[i][true]);
        if (*value || scan_equals(text, spellings[i][false]))
            return true;
    }
    return false;
}

static bool bool_to_binary(struct wire_value text, struct buf *out)
{
    bool value;

    if (!wire_parse_bool(text, &value))
        return false;
    buf_putc(out, (char)value);
    return true;
}

static bool bool_to_text(struct wire_reader *binary, struct buf *out)
{
    buf_putc(out, wire_get_u8(binary) ? 't' : 'f');
    return true;
}

static bool string_to_binary(struct wire_value text, struct buf *out)
{
    buf_put(out, text.data, text.length);
    return true;
}

static bool string_to_text(struct wire_reader *binary, struct buf *out)
{
    size_t length = binary->left;
    const char *bytes = wire_get_bytes(binary, length);

    if (length && (memchr(bytes, '\0', length) || text_valid_prefix(bytes, length) != length))
        return false;
    buf_put(out, bytes, length);
    return true;
}

static bool jsonb_to_binary(struct wire_value text, struct buf *out)
{
    buf_putc(out, JSONB_VERSION);
    return string_to_binary(text, out);
}

static bool jsonb_to_text(struct wire_reader *binary, struct buf *out)
{
    return wire_get_u8(binary) == JSONB_VERSION && string_to_text(binary, out);
}

static bool void_to_binary(struct wire_value text, struct buf *out)
{
    (void)out;
    return text.length == 0;
}

static bool void_to_text(struct wire_reader *binary, struct buf *out)
{
    (void)out;
    return binary->left == 0;
}

static const struct format {
    uint32_t type;
    to_binary_function *to_binary;
    to_text_function *to_text;
} formats[] = {
    {OID_INT8, wire_int8_to_binary, wire_int8_to_text},
    {OID_INT4, wire_int4_to_binary, wire_int4_to_text},
    {OID_TEXT, string_to_binary, string_to_text},
    {OID_VARCHAR, string_to_binary, string_to_text},
    {OID_NUMERIC, wire_numeric_to_binary, wire_numeric_to_text},
    {OID_FLOAT8, wire_float8_to_binary, wire_float8_to_text},
    {OID_TIMESTAMP, wire_timestamp_to_binary, wire_timestamp_to_text},
    {OID_TIMESTAMPTZ, wire_timestamptz_to_binary, wire_timestamptz_to_text},
    {OID_DATE, wire_date_to_binary, wire_date_to_text},
    {OID_BOOL, bool_to_binary, bool_to_text},
    {OID_INT2, wire_int2_to_binary, wire_int2_to_text},
    {OID_FLOAT4, wire_float4_to_binary, wire_float4_to_text},
    {OID_BYTEA, wire_bytea_to_binary, wire_bytea_to_text},
    {OID_UUID, wire_uuid_to_binary, wire_uuid_to_text},
    {OID_TIME, wire_time_to_binary, wire_time_to_text},
    {OID_TIMETZ, wire_timetz_to_binary, wire_timetz_to_text},
    {OID_INTERVAL, wire_interval_to_binary, wire_interval_to_text},
    {OID_OID, wire_oid_to_binary, wire_oid_to_text},
    {OID_CHAR, wire_char_to_binary, wire_char_to_text},
    {OID_BPCHAR, string_to_binary, string_to_text},
    {OID_NAME, string_to_binary, string_to_text},
    {OID_UNKNOWN, string_to_binary, string_to_text},
    {OID_JSON, string_to_binary, string_to_text},
    {OID_JSONB, jsonb_to_binary, jsonb_to_text},
    {OID_VOID, void_to_binary, void_to_text},
};

static const struct format *format_of(uint32_t type)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i].type == type)
            return &formats[i];
    return NULL;
}

enum wire_conversion wire_text_to_binary(uint32_t type, struct wire_value value, struct buf *out)
{
    const struct format *format = format_of(type);
    size_t before = out->length;

    if (!format)
        return WIRE_UNKNOWN_TYPE;
    if (format->to_binary(value, out))
        return WIRE_CONVERTED;
    out->length = before;
    return WIRE_INVALID_VALUE;
}

enum wire_conversion wire_binary_to_text(uint32_t type, struct wire_value value, struct buf *out)
{
    const struct format *format = format_of(type);
    struct wire_reader binary = {value.data, value.length, false};
    size_t before = out->length;

    if (!format)
        return WIRE_UNKNOWN_TYPE;
    if (format->to_text(&binary, out) && wire_at_end(&binary))
        return WIRE_CONVERTED;
    out->length = before;
    return WIRE_INVALID_VALUE;
}

bool wire_parse_array(struct wire_value value, struct wire_array *array)
{
    struct wire_reader reader = {value.data, value.length};
    uint32_t dimensions = wire_get_u32(&reader);

    wire_get_u32(&reader); /* whether it holds a NULL */
    array->type = wire_get_u32(&reader);
    array->count = dimensions ? wire_get_u32(&reader) : 0;
    array->lower_bound = dimensions ? (int32_t)wire_get_u32(&reader) : 1;
    array->elements = reader;
    for (uint32_t i = 0; i < array->count && !reader.failed; i++)
        wire_get_value(&reader);
    return dimensions <= 1 && wire_at_end(&reader);
}
