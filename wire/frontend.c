/* Decoders for the simple and extended query messages. */
#include "wire/frontend.h"

static struct wire_reader get_array(struct wire_reader *body, size_t count, size_t size)
{
    const char *bytes = wire_get_bytes(body, count * size);

    return (struct wire_reader){.at = bytes, .left = bytes ? count * size : 0};
}

static struct wire_formats get_formats(struct wire_reader *body)
{
    struct wire_formats formats = {.count = wire_get_u16(body)};

    formats.codes = get_array(body, formats.count, sizeof(uint16_t));
    for (struct wire_reader codes = formats.codes; codes.left;)
        if (wire_get_u16(&codes) > WIRE_BINARY)
            body->failed = true;
    return formats;
}

bool wire_read_query(struct wire_reader body, const char **sql)
{
    *sql = wire_get_string(&body);
    return wire_at_end(&body);
}

bool wire_read_parse(struct wire_reader body, struct wire_parse *parse)
{
    parse->name = wire_get_string(&body);
    parse->sql = wire_get_string(&body);
    parse->type_count = wire_get_u16(&body);
    parse->types = get_array(&body, parse->type_count, sizeof(uint32_t));
    return wire_at_end(&body);
}

bool wire_read_bind(struct wire_reader body, struct wire_bind *bind)
{
    bind->portal = wire_get_string(&body);
    bind->statement = wire_get_string(&body);
    bind->parameter_formats = get_formats(&body);
    bind->value_count = wire_get_u16(&body);
    bind->values = body;
    for (size_t i = 0; i < bind->value_count && !body.failed; i++)
        wire_get_value(&body);
    bind->values.left -= body.left;
    bind->result_formats = get_formats(&body);

    size_t formats = bind->parameter_formats.count;
    return wire_at_end(&body) && (formats <= 1 || formats == bind->value_count);
}

bool wire_read_target(struct wire_reader body, struct wire_target *target)
{
    uint8_t kind = wire_get_u8(&body);

    target->is_portal = kind == 'P';
    target->name = wire_get_string(&body);
    return wire_at_end(&body) && (kind == 'P' || kind == 'S');
}

bool wire_read_execute(struct wire_reader body, struct wire_execute *execute)
{
    execute->portal = wire_get_string(&body);
    execute->max_rows = wire_get_u32(&body);
    if (execute->max_rows > INT32_MAX)
        execute->max_rows = 0;
    return wire_at_end(&body);
}

enum wire_format wire_format_at(const struct wire_formats *formats, size_t index)
{
    struct wire_reader codes = formats->codes;

    if (formats->count > 1)
        wire_get_bytes(&codes, index * sizeof(uint16_t));
    return wire_get_u16(&codes) == WIRE_BINARY ? WIRE_BINARY : WIRE_TEXT;
}
