/* The types whose binary format is their bytes: bytea, uuid and "char". */
#include "base/text.h"
#include "wire/values/formats.h"
#include "wire/values/scan.h"

enum { UUID_BYTES = 16 };

static bool take_hex_pair(struct wire_reader *text, struct buf *out)
{
    int high = text->left < 2 ? -1 : scan_hex_value(text->at[0]);
    int low = high < 0 ? -1 : scan_hex_value(text->at[1]);

    if (low < 0)
        return false;
    scan_skip(text, 2);
    buf_putc(out, (char)(high << 4 | low));
    return true;
}

static void put_hex(struct buf *out, const char *bytes, size_t length)
{
    char *room = buf_reserve(out, 2 * length);

    if (room) {
        text_hex(room, bytes, length);
        out->length += 2 * length;
    }
}

/* The three digits of an escape such as \047. */
static bool take_octal(struct wire_reader *text, struct buf *out)
{
    unsigned value = 0;

    for (int i = 0; i < 3; i++) {
        char digit = scan_peek(text);
        if (digit < '0' || digit > (i ? '7' : '3'))
            return false;
        value = value << 3 | (unsigned)(digit - '0');
        scan_skip(text, 1);
    }
    buf_putc(out, (char)value);
    return true;
}

bool wire_bytea_to_binary(struct wire_value value, struct buf *out)
{
    struct wire_reader text = {value.data, value.length, false};

    if (value.length >= 2 && value.data[0] == '\\' && value.data[1] == 'x') {
        scan_skip(&text, 2);
        do
            scan_spaces(&text);
        while (take_hex_pair(&text, out));
        return text.left == 0;
    }
    while (text.left) {
        char byte = (char)wire_get_u8(&text);
        if (byte != '\\' || scan_take(&text, "\\"))
            buf_putc(out, byte);
        else if (!take_octal(&text, out))
            return false;
    }
    return true;
}

bool wire_bytea_to_text(struct wire_reader *binary, struct buf *out)
{
    size_t length = binary->left;

    buf_puts(out, "\\x");
    put_hex(out, wire_get_bytes(binary, length), length);
    return true;
}

bool wire_uuid_to_binary(struct wire_value value, struct buf *out)
{
    struct wire_reader text = scan_trimmed(value);
    bool braced = scan_take(&text, "{");

    for (int i = 0; i < UUID_BYTES; i++) {
        if (i > 0 && i % 2 == 0)
            scan_take(&text, "-");
        if (!take_hex_pair(&text, out))
            return false;
    }
    return braced == scan_take(&text, "}") && text.left == 0;
}

bool wire_uuid_to_text(struct wire_reader *binary, struct buf *out)
{
    static const size_t groups[] = {4, 2, 2, 2, 6};

    if (binary->left != UUID_BYTES)
        return false;
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        if (i)
            buf_putc(out, '-');
        put_hex(out, wire_get_bytes(binary, groups[i]), groups[i]);
    }
    return true;
}

bool wire_char_to_binary(struct wire_value value, struct buf *out)
{
    struct wire_reader text = {value.data, value.length, false};

    if (value.length <= 1) {
        buf_putc(out, scan_peek(&text));
        return true;
    }
    return scan_take(&text, "\\") && take_octal(&text, out) && text.left == 0;
}

bool wire_char_to_text(struct wire_reader *binary, struct buf *out)
{
    uint8_t byte = wire_get_u8(binary);

    if (byte >= 0x80)
        buf_printf(out, "\\%03o", byte);
    else if (byte)
        buf_putc(out, (char)byte);
    return true;
}
