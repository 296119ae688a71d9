/* UTF-8 checks that do not depend on the locale. */
#include "base/text.h"

size_t text_decode(const char *text, size_t length, uint32_t *code_point)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;

    if (length == 0)
        return 0;
    if (bytes[0] < 0x80) {
        *code_point = bytes[0];
        return 1;
    }
    size_t size = bytes[0] >= 0xF0 ? 4 : bytes[0] >= 0xE0 ? 3 : 2;
    if (bytes[0] < 0xC0 || bytes[0] > 0xF4 || size > length)
        return 0;
    uint32_t value = bytes[0] & (0xFFU >> (size + 1));
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3FU);
    }
    if (value < smallest[size] || value > 0x10FFFF || (value >= 0xD800 && value <= 0xDFFF))
        return 0;
    *code_point = value;
    return size;
}

size_t text_encode(char *out, uint32_t code_point)
{
    static const uint32_t first_byte_marks[] = {0, 0xC0, 0xE0, 0xF0};
    size_t rest = (size_t)(code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);

    if (code_point > 0x10FFFF || (code_point >= 0xD800 && code_point <= 0xDFFF))
        return 0;
    out[0] = (char)(first_byte_marks[rest] | code_point >> (6 * rest));
    for (size_t i = 1; i <= rest; i++)
        out[i] = (char)(0x80 | (code_point >> (6 * (rest - i)) & 0x3F));
    return rest + 1;
}

size_t text_valid_prefix(const char *text, size_t length)
{
    size_t at = 0;

    while (at < length) {
        uint32_t ignored;
        size_t size =
            (unsigned char)text[at] < 0x80 ? 1 : text_decode(text + at, length - at, &ignored);
        if (size == 0)
            break;
        at += size;
    }
    return at;
}

static bool starts_character(char byte)
{
    return ((unsigned char)byte & 0xC0) != 0x80;
}

size_t text_count_characters(const char *text, size_t length)
{
    size_t count = 0;

    for (size_t at = 0; at < length; at++)
        count += starts_character(text[at]);
    return count;
}

size_t text_prefix_bytes(const char *text, size_t length, size_t characters)
{
    if (length <= characters)
        return length;
    for (size_t at = 0; at < length; at++)
        if (starts_character(text[at]) && characters-- == 0)
            return at;
    return length;
}

static bool is_invisible(uint32_t code_point)
{
    static const struct {
        uint32_t first, last;
    } ranges[] = {
        {0x00, 0x1F},     {0x7F, 0xA0},     {0xAD, 0xAD},     {0x34F, 0x34F},   {0x61C, 0x61C},
        {0x115F, 0x1160}, {0x180B, 0x180F}, {0x2000, 0x200F}, {0x2028, 0x202F}, {0x205F, 0x206F},
        {0x3164, 0x3164}, {0xFEFF, 0xFEFF}, {0xFFA0, 0xFFA0}, {0xFFF9, 0xFFFB}, {0xE0000, 0xE0FFF},
    };

    for (size_t i = 0; i < COUNT_OF(ranges) && code_point >= ranges[i].first; i++)
        if (code_point <= ranges[i].last)
            return true;
    return false;
}

void text_put_visible(struct buf *out, const char *text, size_t length, enum text_layout layout)
{
    for (size_t at = 0; at < length;) {
        uint32_t code_point = 0;
        size_t size = text_decode(text + at, length - at, &code_point);

        if (size == 0)
            buf_printf(out, "<0x%02X>", (unsigned char)text[at++]);
        else if (code_point == '\n' || code_point == '\t')
            buf_putc(out, (char)(layout == TEXT_KEEP_LINES ? code_point : ' '));
        else if (is_invisible(code_point))
            buf_printf(out, "<U+%04X>", code_point);
        else
            buf_put(out, text + at, size);
        at += size;
    }
}

void text_hex(char *out, const void *bytes, size_t length)
{
    static const char digits[] = "0123456789abcdef";
    const unsigned char *in = bytes;

    for (size_t i = 0; i < length; i++) {
        *out++ = digits[in[i] >> 4];
        *out++ = digits[in[i] & 15];
    }
    *out = '\0';
}
