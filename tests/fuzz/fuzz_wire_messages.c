/* A stream of a client's messages. What a decoder accepts must be readable to its end. */
#include "fuzz.h"

#include "wire/frontend.h"

static void check_bind(struct wire_bind bind)
{
    for (size_t i = 0; i < bind.value_count; i++) {
        REQUIRE(wire_format_at(&bind.parameter_formats, i) <= WIRE_BINARY);
        wire_get_value(&bind.values);
    }
    REQUIRE(wire_at_end(&bind.values));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct wire_message message;

    for (size_t at = 0;
         wire_peek_message((const char *)data + at, size - at, &message) == WIRE_COMPLETE;
         at += message.size) {
        struct wire_execute execute;
        struct wire_target target;
        struct wire_parse parse;
        struct wire_bind bind;
        const char *sql;

        if (wire_read_query(message.body, &sql))
            REQUIRE(sql[message.body.left - 1] == '\0');
        if (wire_read_parse(message.body, &parse))
            REQUIRE(parse.types.left == parse.type_count * sizeof(uint32_t));
        if (wire_read_bind(message.body, &bind))
            check_bind(bind);
        if (wire_read_target(message.body, &target))
            REQUIRE(target.name == message.body.at + 1);
        if (wire_read_execute(message.body, &execute))
            REQUIRE(execute.max_rows <= INT32_MAX);
    }
    return 0;
}
