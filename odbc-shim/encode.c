/* Spells C values as text. The host checks them against their SQL types. */
#include "odbc-shim/encode.h"

#include "odbc-shim/buffers.h"
#include "odbc-shim/diagnostics.h"
#include "odbc-shim/parameters.h"
#include "wire/values.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

static void put_integer(struct buf *out, const struct odbc_c_type *type, const void *data)
{
    int64_t value = odbc_load(data, type->size, type->is_signed);

    if (value < 0 && !type->is_signed)
        buf_printf(out, "%" PRIu64, (uint64_t)value);
    else
        wire_put_integer_text(out, value);
}

static void put_float(struct buf *out, struct wire_value value)
{
    union {
        float single;
        double wide;
    } number;

    memcpy(&number, value.data, value.length);
    if (value.length == sizeof number.single)
        wire_put_float4_text(out, number.single);
    else
        wire_put_float8_text(out, number.wide);
}

static void put_numeric(struct buf *out, const void *data)
{
    SQL_NUMERIC_STRUCT number;
    uint8_t digits[40]; /* of 128 bits, the last first */
    int count = 0, zeros = 0;

    memcpy(&number, data, sizeof number);
    for (int place = 0; place < (int)sizeof digits; place++) {
        unsigned rest = 0;
        for (size_t i = sizeof number.val; i-- > 0; rest %= 10) {
            rest = rest << CHAR_BIT | number.val[i];
            number.val[i] = (SQLCHAR)(rest / 10);
        }
        digits[place] = (uint8_t)rest;
        count = rest ? place + 1 : count;
    }
    int scale = (int)number.scale;
    while (scale == ODBC_PARAMETER_SCALE && zeros < scale && !digits[zeros])
        zeros++;
    if (!number.sign && count)
        buf_putc(out, '-');
    for (int place = count > scale ? count - 1 : scale; place >= zeros || place >= scale; place--) {
        if (place == scale - 1)
            buf_putc(out, '.');
        buf_putc(out, (char)('0' + (place >= 0 && place < count ? digits[place] : 0)));
    }
}

static SQL_TIMESTAMP_STRUCT widen_moment(enum odbc_family family, struct wire_value value)
{
    SQL_TIMESTAMP_STRUCT moment = {0};

    /* The date and time structures are the first and second three members of a timestamp. */
    size_t offset = family == FAMILY_TIME ? offsetof(SQL_TIMESTAMP_STRUCT, hour) : 0;
    memcpy((char *)&moment + offset, value.data, value.length);
    return moment;
}

static SQLRETURN put_moment(struct handle *handle, enum odbc_family from, enum odbc_family to,
                            struct wire_value value, struct buf *out)
{
    SQL_TIMESTAMP_STRUCT moment = widen_moment(from, value);
    bool has_date = from != FAMILY_TIME && to != FAMILY_TIME;
    bool has_time = from != FAMILY_DATE && to != FAMILY_DATE;
    size_t start = out->length;
    struct wire_moment parsed;

    if (!has_time && (moment.hour || moment.minute || moment.second || moment.fraction))
        return odbc_error(handle, "22008", "a timestamp with a time of day is bound as a date");
    if (has_date)
        buf_printf(out, "%04d-%02u-%02u%s", moment.year, moment.month, moment.day,
                   has_time ? " " : "");
    if (has_time)
        buf_printf(out, "%02u:%02u:%02u", moment.hour, moment.minute, moment.second);
    if (moment.fraction % 1000)
        buf_printf(out, ".%09u", moment.fraction);
    else if (moment.fraction)
        buf_printf(out, ".%06u", moment.fraction / 1000);
    if (out->failed)
        return odbc_no_memory(handle);
    if (moment.fraction >= 1000000000 ||
        !wire_parse_moment((struct wire_value){out->data + start, out->length - start}, &parsed))
        return odbc_error(handle, "22007", "a parameter is not a valid date or time");
    return SQL_SUCCESS;
}

static void put_guid(struct buf *out, const void *data)
{
    SQLGUID guid;

    memcpy(&guid, data, sizeof guid);
    buf_printf(out, "%08x-%04x-%04x", (unsigned)guid.Data1, guid.Data2, guid.Data3);
    for (size_t i = 0; i < sizeof guid.Data4; i++)
        buf_printf(out, "%s%02x", i == 0 || i == 2 ? "-" : "", guid.Data4[i]);
}

static SQLRETURN put_text(struct handle *handle, const struct odbc_c_type *from,
                          struct wire_value value, struct buf *out)
{
    enum odbc_width width = from->id == SQL_C_WCHAR ? WIDE : NARROW;
    size_t start = out->length;

    if (value.length % width || !odbc_put_utf8(out, value.data, value.length / width, width))
        return odbc_error(handle, "22018", "a wide parameter ends within a character");
    if (out->length > start && memchr(out->data + start, '\0', out->length - start))
        return odbc_error(handle, "22018", "a text parameter holds a NUL; bind it as binary");
    return SQL_SUCCESS;
}

/* Text that is bound to a binary type is hexadecimal. */
static SQLRETURN put_hexadecimal(struct handle *handle, const struct odbc_c_type *from,
                                 struct wire_value value, struct buf *out)
{
    struct buf text = {0};

    buf_puts(&text, "\\x");
    SQLRETURN outcome = put_text(handle, from, value, &text);
    if (text.failed)
        outcome = odbc_no_memory(handle);
    if (outcome == SQL_SUCCESS &&
        wire_text_to_binary(OID_BYTEA, (struct wire_value){text.data, text.length}, out) !=
            WIRE_CONVERTED)
        outcome = odbc_error(handle, "22018", "text bound to a binary type must be hexadecimal");
    buf_free(&text);
    return outcome;
}

SQLRETURN odbc_encode(struct handle *handle, const struct odbc_c_type *from,
                      const struct odbc_sql_type *to, struct wire_value value, struct buf *out)
{
    if (!odbc_convertible(to->family, from->family) ||
        (from->family == FAMILY_BINARY && !odbc_is_variable(to->family)))
        return odbc_error(handle, "07006", "C type %d cannot be sent as SQL type %d", from->id,
                          to->id);
    switch (from->family) {
    case FAMILY_TEXT:
        if (to->family == FAMILY_BINARY)
            return put_hexadecimal(handle, from, value, out);
        return put_text(handle, from, value, out);
    case FAMILY_BINARY:
        if (to->family == FAMILY_TEXT)
            return put_text(handle, from, value, out);
        buf_put(out, value.data, value.length);
        break;
    case FAMILY_BIT:
    case FAMILY_INTEGER:
        put_integer(out, from, value.data);
        break;
    case FAMILY_FLOAT:
        put_float(out, value);
        break;
    case FAMILY_DECIMAL:
        put_numeric(out, value.data);
        break;
    case FAMILY_GUID:
        put_guid(out, value.data);
        break;
    default:
        return put_moment(handle, from->family, to->family, value, out);
    }
    return SQL_SUCCESS;
}
