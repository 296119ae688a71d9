/* Checked reads and framed writes of big-endian protocol fields. */
#include "wire/codec.h"

#include <endian.h>
#include <string.h>

const char *wire_get_bytes(struct wire_reader *reader, size_t length)
{
    if (reader->failed || length > reader->left || !reader->at) {
        reader->failed = true;
        return NULL;
    }
    const char *bytes = reader->at;
    reader->at += length;
    reader->left -= length;
    return bytes;
}

static uint64_t get_integer(struct wire_reader *reader, size_t size)
{
    const char *bytes = wire_get_bytes(reader, size);
    uint64_t value = 0;

    for (size_t i = 0; bytes && i < size; i++)
        value = value << 8 | (unsigned char)bytes[i];
    return value;
}

uint8_t wire_get_u8(struct wire_reader *reader)
{
    return (uint8_t)get_integer(reader, 1);
}

uint16_t wire_get_u16(struct wire_reader *reader)
{
    return (uint16_t)get_integer(reader, 2);
}

uint32_t wire_get_u32(struct wire_reader *reader)
{
    return (uint32_t)get_integer(reader, 4);
}

uint64_t wire_get_u64(struct wire_reader *reader)
{
    return get_integer(reader, 8);
}

const char *wire_get_string(struct wire_reader *reader)
{
    size_t length = reader->left ? strnlen(reader->at, reader->left) : 0;
    const char *text = wire_get_bytes(reader, length + 1);

    return text ? text : "";
}

struct wire_value wire_get_value(struct wire_reader *reader)
{
    uint32_t length = wire_get_u32(reader);
    const char *data = length == UINT32_MAX ? NULL : wire_get_bytes(reader, length);

    return (struct wire_value){data, data ? length : 0};
}

bool wire_at_end(const struct wire_reader *reader)
{
    return !reader->failed && reader->left == 0;
}

void wire_put_u16(struct buf *out, uint16_t value)
{
    value = htobe16(value);
    buf_put(out, &value, sizeof value);
}

void wire_put_u32(struct buf *out, uint32_t value)
{
    value = htobe32(value);
    buf_put(out, &value, sizeof value);
}

void wire_put_u64(struct buf *out, uint64_t value)
{
    value = htobe64(value);
    buf_put(out, &value, sizeof value);
}

void wire_put_string(struct buf *out, const char *text)
{
    buf_put(out, text, strlen(text) + 1);
}

void wire_put_value(struct buf *out, struct wire_value value)
{
    if (value.length > INT32_MAX)
        out->failed = true;
    wire_put_u32(out, value.data ? (uint32_t)value.length : UINT32_MAX);
    if (value.data)
        buf_put(out, value.data, value.length);
}

size_t wire_begin(struct buf *out, char type)
{
    const char header[WIRE_HEADER_BYTES] = {type};
    size_t begun = out->length;

    buf_put(out, header, sizeof header);
    return begun;
}

void wire_end(struct buf *out, size_t begun)
{
    if (out->failed || out->length - begun > INT32_MAX) {
        out->failed = true;
        return;
    }
    uint32_t length = htobe32((uint32_t)(out->length - begun - 1));
    memcpy(out->data + begun + 1, &length, sizeof length);
}

void wire_put_empty(struct buf *out, char type)
{
    wire_end(out, wire_begin(out, type));
}

enum wire_framing wire_peek_message(const char *bytes, size_t length, struct wire_message *message)
{
    uint32_t declared;

    if (length < WIRE_HEADER_BYTES)
        return WIRE_NEED_HEADER;
    memcpy(&declared, bytes + 1, sizeof declared);
    declared = be32toh(declared);
    if (declared < sizeof declared || declared > INT32_MAX)
        return WIRE_BAD_LENGTH;
    *message = (struct wire_message){.type = bytes[0], .size = (size_t)declared + 1};
    if (message->size > length)
        return WIRE_NEED_BODY;
    message->body.at = bytes + WIRE_HEADER_BYTES;
    message->body.left = message->size - WIRE_HEADER_BYTES;
    return WIRE_COMPLETE;
}
