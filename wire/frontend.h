/* Decodes the messages that a client sends. Results point into the message. */
#pragma once

#include "wire/codec.h"

/* What stands in place of a protocol version in a start-up packet. */
enum {
    WIRE_CANCEL_REQUEST = 80877102,
    WIRE_SSL_REQUEST = 80877103,
    WIRE_GSS_REQUEST = 80877104,
};

struct wire_parse {
    const char *name, *sql;
    size_t type_count;
    struct wire_reader types; /* a u32 each */
};

struct wire_formats {
    size_t count;
    struct wire_reader codes; /* a u16 each, all WIRE_TEXT or WIRE_BINARY */
};

struct wire_bind {
    const char *portal, *statement;
    struct wire_formats parameter_formats, result_formats;
    size_t value_count;
    struct wire_reader values; /* for wire_get_value */
};

/* Of Describe and Close. */
struct wire_target {
    bool is_portal;
    const char *name;
};

struct wire_execute {
    const char *portal;
    uint32_t max_rows; /* 0 for all */
};

/* Each is false unless the body is exactly one well-formed message of its kind. */
MUST_CHECK bool wire_read_query(struct wire_reader body, const char **sql);
MUST_CHECK bool wire_read_parse(struct wire_reader body, struct wire_parse *parse);
MUST_CHECK bool wire_read_bind(struct wire_reader body, struct wire_bind *bind);
MUST_CHECK bool wire_read_target(struct wire_reader body, struct wire_target *target);
MUST_CHECK bool wire_read_execute(struct wire_reader body, struct wire_execute *execute);

/* The format of item `index`: none means text, and a single one holds for all. */
enum wire_format wire_format_at(const struct wire_formats *formats, size_t index);
