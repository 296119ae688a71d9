/* Encodes the message that starts a COPY. */
#include "wire/copy.h"

void wire_put_copy_response(struct buf *out, char type, bool is_binary, size_t column_count)
{
    size_t begun = wire_begin(out, type);

    buf_putc(out, (char)is_binary);
    wire_put_u16(out, (uint16_t)column_count);
    for (size_t i = 0; i < column_count; i++)
        wire_put_u16(out, is_binary);
    wire_end(out, begun);
}
