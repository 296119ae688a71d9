/* Writes rows and completions to the client. */
#include "proxy/gateway/session/reply.h"

/* Rows beyond this are sent at once; fewer wait to share a write with what follows. */
enum { FLUSH_BYTES = 64 * 1024 };

void reply_bytes(struct client *client, const char *messages, size_t length)
{
    buf_put(client_out(client), messages, length);
    if (client_out(client)->length >= FLUSH_BYTES)
        client_flush(client);
}

void reply_rows(struct result *result)
{
    struct row_stream *stream = result->context;

    if (stream->needs_description && columns_describe_rows(result->columns)) {
        wire_put_row_description(client_out(stream->client), result->columns.items,
                                 result->columns.count, result->formats, result->format_count);
        stream->needs_description = false;
    }
    reply_bytes(stream->client, result->rows->data, result->rows->length);
    result->rows->length = 0;
}

void reply_drain(struct result *result)
{
    reply_rows(result);
    client_flush(((struct row_stream *)result->context)->client);
}

void reply_complete(struct client *client, const char *tag, const struct fault *cut)
{
    /* Whatever client_min_messages says: a cut result always says so. */
    if (cut)
        wire_put_fault(client_out(client), WIRE_WARNING, cut);
    if (tag)
        wire_put_command_complete(client_out(client), tag);
    else
        wire_put_empty(client_out(client), WIRE_EMPTY_QUERY);
}
