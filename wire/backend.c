/* Encoders for the server's messages. */
#include "wire/backend.h"

#include <inttypes.h>

static void put_field(struct buf *out, char code, const char *text)
{
    buf_putc(out, code);
    wire_put_string(out, text);
}

void wire_put_fault(struct buf *out, enum wire_severity severity, const struct fault *fault)
{
    static const char *const names[] = {"NOTICE", "WARNING", "ERROR", "FATAL"};
    size_t begun = wire_begin(out, severity >= WIRE_ERROR ? 'E' : 'N');

    put_field(out, 'S', names[severity]);
    put_field(out, 'V', names[severity]);
    put_field(out, 'C', fault->sqlstate);
    put_field(out, 'M', fault->message);
    if (fault->position) {
        buf_printf(out, "P%" PRIu32, fault->position);
        buf_putc(out, '\0');
    }
    buf_putc(out, '\0');
    wire_end(out, begun);
}

void wire_put_authentication(struct buf *out, enum wire_authentication step, const char *data,
                             size_t length)
{
    size_t begun = wire_begin(out, 'R');

    wire_put_u32(out, step);
    buf_put(out, data, length);
    wire_end(out, begun);
}

void wire_put_parameter_status(struct buf *out, const char *name, const char *value)
{
    size_t begun = wire_begin(out, 'S');

    wire_put_string(out, name);
    wire_put_string(out, value);
    wire_end(out, begun);
}

void wire_put_backend_key(struct buf *out, uint32_t pid, uint32_t key)
{
    size_t begun = wire_begin(out, 'K');

    wire_put_u32(out, pid);
    wire_put_u32(out, key);
    wire_end(out, begun);
}

void wire_put_ready(struct buf *out, char status)
{
    size_t begun = wire_begin(out, 'Z');

    buf_putc(out, status);
    wire_end(out, begun);
}

void wire_put_command_complete(struct buf *out, const char *tag)
{
    size_t begun = wire_begin(out, 'C');

    wire_put_string(out, tag);
    wire_end(out, begun);
}

void wire_put_parameter_description(struct buf *out, const uint32_t *types, size_t count)
{
    size_t begun = wire_begin(out, 't');

    wire_put_u16(out, (uint16_t)count);
    for (size_t i = 0; i < count; i++)
        wire_put_u32(out, types[i]);
    wire_end(out, begun);
}

void wire_put_row_description(struct buf *out, const struct wire_column *columns, size_t count,
                              const uint16_t *formats, size_t format_count)
{
    size_t begun = wire_begin(out, 'T');

    wire_put_u16(out, (uint16_t)count);
    for (size_t i = 0; i < count; i++) {
        size_t format = format_count == 1 ? 0 : i;

        wire_put_string(out, columns[i].name);
        /* No table or column number: they could name the table behind a view. */
        wire_put_u32(out, 0);
        wire_put_u16(out, 0);
        wire_put_u32(out, columns[i].type);
        wire_put_u16(out, (uint16_t)columns[i].size);
        wire_put_u32(out, (uint32_t)columns[i].modifier);
        wire_put_u16(out, format < format_count ? formats[format] : WIRE_TEXT);
    }
    wire_end(out, begun);
}
