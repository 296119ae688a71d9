/* Copies text and integers from and to the application's memory. */
#include "odbc-shim/buffers.h"

#include "base/text.h"
#include "odbc-shim/diagnostics.h"

#include <limits.h>
#include <string.h>

enum {
    HIGH_SURROGATE = 0xD800,
    LOW_SURROGATE = 0xDC00,
    SURROGATE_BITS = 10,
    SURROGATE_MASK = 0x3FF,
    FIRST_PAIRED = 0x10000,
    REPLACEMENT = 0xFFFD,
};

void odbc_store(void *target, size_t size, uint64_t bits)
{
    if (!target)
        return;
    if (size == sizeof(uint64_t))
        memcpy(target, &bits, sizeof bits);
    else if (size == sizeof(uint32_t))
        memcpy(target, &(uint32_t){(uint32_t)bits}, sizeof(uint32_t));
    else if (size == sizeof(uint16_t))
        memcpy(target, &(uint16_t){(uint16_t)bits}, sizeof(uint16_t));
    else
        *(uint8_t *)target = (uint8_t)bits;
}

int64_t odbc_load(const void *source, size_t size, bool is_signed)
{
    union {
        uint8_t u8;
        uint16_t u16;
        uint32_t u32;
        int64_t i64;
    } value = {0};

    memcpy(&value, source, size);
    if (size == sizeof value.u8)
        return is_signed ? (int8_t)value.u8 : (int64_t)value.u8;
    if (size == sizeof value.u16)
        return is_signed ? (int16_t)value.u16 : (int64_t)value.u16;
    if (size == sizeof value.u32)
        return is_signed ? (int32_t)value.u32 : (int64_t)value.u32;
    return value.i64;
}

static uint32_t unit_at(const void *data, size_t index, enum odbc_width width)
{
    uint16_t unit;

    if (width == NARROW)
        return ((const uint8_t *)data)[index];
    memcpy(&unit, (const char *)data + index * WIDE, sizeof unit);
    return unit;
}

size_t odbc_terminated_length(const void *data, enum odbc_width width)
{
    size_t length = 0;

    while (unit_at(data, length, width))
        length++;
    return length;
}

static bool is_surrogate(uint32_t unit, uint32_t half)
{
    return (unit & ~(uint32_t)SURROGATE_MASK) == half;
}

bool odbc_put_utf8(struct buf *out, const void *data, size_t units, enum odbc_width width)
{
    if (width == NARROW) {
        buf_put(out, data, units);
        return true;
    }
    for (size_t i = 0; i < units; i++) {
        uint32_t code_point = unit_at(data, i, WIDE);
        char bytes[4];

        if (is_surrogate(code_point, LOW_SURROGATE))
            return false;
        if (is_surrogate(code_point, HIGH_SURROGATE)) {
            uint32_t low = ++i < units ? unit_at(data, i, WIDE) : 0;
            if (!is_surrogate(low, LOW_SURROGATE))
                return false;
            code_point = FIRST_PAIRED + ((code_point & SURROGATE_MASK) << SURROGATE_BITS) +
                         (low & SURROGATE_MASK);
        }
        buf_put(out, bytes, text_encode(bytes, code_point));
    }
    return true;
}

SQLRETURN odbc_read(struct handle *handle, struct odbc_input input, struct buf *out)
{
    if (!input.data)
        return SQL_SUCCESS;
    if (input.length < 0 && input.length != SQL_NTS)
        return odbc_bad_length(handle);
    size_t units = input.length == SQL_NTS ? odbc_terminated_length(input.data, input.width)
                                           : (size_t)input.length;
    while (units && !unit_at(input.data, units - 1, input.width))
        units--;
    if (!odbc_put_utf8(out, input.data, units, input.width))
        return odbc_error(handle, "22018", "wide text holds half of a surrogate pair");
    if (out->failed)
        return odbc_no_memory(handle);
    if (strlen(buf_text(out)) != out->length)
        return odbc_error(handle, "HY090", "a string holds a NUL; check the length given for it");
    return SQL_SUCCESS;
}

static uint32_t take_character(const char **at, const char *end)
{
    uint32_t code_point = (unsigned char)**at;
    size_t size = code_point < 0x80 ? 1 : text_decode(*at, (size_t)(end - *at), &code_point);

    *at += size ? size : 1;
    return size ? code_point : REPLACEMENT;
}

struct odbc_stream odbc_stream_of(const char *text, size_t length, enum odbc_width width)
{
    struct odbc_stream stream = {text, text + length, length, width};

    if (width == WIDE)
        for (stream.units_left = 0; text < stream.end;)
            stream.units_left += take_character(&text, stream.end) >= FIRST_PAIRED ? 2 : 1;
    return stream;
}

size_t odbc_stream_read(struct odbc_stream *stream, void *target, size_t room)
{
    size_t count = room < stream->units_left ? room : stream->units_left;
    const char *at = stream->at;
    uint16_t pending = stream->low_surrogate;

    stream->units_left -= count;
    if (stream->width == NARROW && count) {
        memcpy(target, at, count);
        stream->at += count;
        return count;
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t unit = pending ? pending : take_character(&at, stream->end);
        pending = 0;
        if (unit >= FIRST_PAIRED) {
            pending = (uint16_t)(LOW_SURROGATE | (unit & SURROGATE_MASK));
            unit = HIGH_SURROGATE | (unit - FIRST_PAIRED) >> SURROGATE_BITS;
        }
        memcpy((char *)target + i * WIDE, &(uint16_t){(uint16_t)unit}, WIDE);
    }
    stream->at = at;
    stream->low_surrogate = pending;
    return count;
}

static void write_length(size_t length, struct odbc_output out)
{
    odbc_store(out.short_length, sizeof *out.short_length, length < SHRT_MAX ? length : SHRT_MAX);
    odbc_store(out.length, sizeof *out.length, length);
}

SQLRETURN odbc_write(struct handle *handle, const char *text, struct odbc_output out)
{
    struct odbc_stream stream = odbc_stream_of(text, strlen(text), out.width);
    size_t scale = out.in_bytes ? out.width : 1, room = (size_t)out.capacity / scale;

    if (out.data && out.capacity < 0) {
        if (handle)
            return odbc_bad_length(handle);
        return SQL_ERROR;
    }
    write_length(stream.units_left * scale, out);
    if (!out.data)
        return SQL_SUCCESS;
    if (room) {
        size_t written = odbc_stream_read(&stream, out.data, room - 1);
        odbc_store((char *)out.data + written * out.width, out.width, 0);
    }
    if (!stream.units_left)
        return SQL_SUCCESS;
    if (handle)
        odbc_diagnose(handle, "01004", "the text was cut to fit the buffer");
    return SQL_SUCCESS_WITH_INFO;
}

SQLRETURN odbc_write_number(SQLLEN number, size_t size, struct odbc_output out)
{
    odbc_store(out.data, size, (uint64_t)number);
    write_length(size, out);
    return SQL_SUCCESS;
}
