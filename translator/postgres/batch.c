/* Encodes the messages of a batch for the server, and sends them in one write. */
#include "translator/postgres/postgres.h"

#include <string.h>

void postgres_put_sql(struct postgres *pg, const char *sql)
{
    static const struct host_request no_parameters;

    postgres_put_parse(pg, "", sql, &no_parameters, NULL);
}

void postgres_put_call(struct postgres *pg, const char *const *arguments)
{
    struct buf *out = &pg->channel.out;
    size_t begun = wire_begin(out, 'B');
    uint16_t count = 0;

    while (arguments && arguments[count])
        count++;
    wire_put_string(out, "");
    wire_put_string(out, "");
    wire_put_u16(out, 0);
    wire_put_u16(out, count);
    for (size_t i = 0; i < count; i++)
        wire_put_value(out, (struct wire_value){arguments[i], strlen(arguments[i])});
    wire_put_u16(out, 0);
    wire_end(out, begun);
    postgres_put_execute(pg, 0);
}

void postgres_put_command(struct postgres *pg, const char *sql)
{
    postgres_put_sql(pg, sql);
    postgres_put_call(pg, NULL);
}

void postgres_put_jit_off(struct postgres *pg)
{
    postgres_put_command(pg, "SELECT pg_catalog.set_config(" POSTGRES_SAVED_JIT
                             ", pg_catalog.current_setting('jit'), true),"
                             " pg_catalog.set_config('jit', 'off', true)");
}

void postgres_put_jit_back(struct postgres *pg)
{
    postgres_put_command(
        pg, "SELECT pg_catalog.set_config('jit', pg_catalog.current_setting(" POSTGRES_SAVED_JIT
            "), true)");
}

void postgres_put_parse(struct postgres *pg, const char *name, const char *text,
                        const struct host_request *request, const uint32_t *types)
{
    struct buf *out = &pg->channel.out;

    if (pg->host.info.shares_backend)
        pool_put_batch_begin(pg);
    size_t begun = wire_begin(out, 'P');
    wire_put_string(out, name);
    wire_put_string(out, text);
    wire_put_u16(out, (uint16_t)request->parameter_count);
    for (size_t i = 0; i < request->parameter_count; i++) {
        uint32_t type = request->parameters[i].type;
        wire_put_u32(out, type == OID_UNSPECIFIED && types ? types[i] : type);
    }
    wire_end(out, begun);
}

void postgres_put_bind(struct postgres *pg, const char *name, const struct host_request *request,
                       const struct result *result)
{
    struct buf *out = &pg->channel.out;
    size_t begun = wire_begin(out, 'B');
    size_t format_count = result ? result->format_count : 0;

    wire_put_string(out, "");
    wire_put_string(out, name);
    wire_put_u16(out, (uint16_t)request->parameter_count);
    for (size_t i = 0; i < request->parameter_count; i++)
        wire_put_u16(out, (uint16_t)request->parameters[i].format);
    wire_put_u16(out, (uint16_t)request->parameter_count);
    for (size_t i = 0; i < request->parameter_count; i++)
        wire_put_value(out, request->parameters[i].value);
    wire_put_u16(out, (uint16_t)format_count);
    for (size_t i = 0; i < format_count; i++)
        wire_put_u16(out, result->formats[i]);
    wire_end(out, begun);
}

void postgres_put_target(struct postgres *pg, char type, char kind, const char *name)
{
    struct buf *out = &pg->channel.out;
    size_t begun = wire_begin(out, type);

    buf_putc(out, kind);
    wire_put_string(out, name);
    wire_end(out, begun);
}

void postgres_put_execute(struct postgres *pg, uint32_t max_rows)
{
    struct buf *out = &pg->channel.out;
    size_t begun = wire_begin(out, 'E');

    wire_put_string(out, "");
    wire_put_u32(out, max_rows);
    wire_end(out, begun);
    pg->steps++;
}

void postgres_put_sync(struct postgres *pg)
{
    pool_put_batch_end(pg);
    wire_put_empty(&pg->channel.out, 'S');
    pg->steps = 0;
    pthread_mutex_lock(&pg->cancel_lock);
    pg->awaited++;
    pthread_mutex_unlock(&pg->cancel_lock);
}

void postgres_send(struct postgres *pg)
{
    postgres_put_sync(pg);
    if (pg->is_flight_out || pg->channel.out.failed || !pg_channel_flush(&pg->channel))
        pg_channel_break(&pg->channel);
}
