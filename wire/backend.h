/* Encodes the messages that a server sends. */
#pragma once

#include "base/fault.h"
#include "wire/codec.h"
#include "wire/types.h"

/* The messages without a body, for wire_put_empty. */
enum {
    WIRE_PARSE_COMPLETE = '1',
    WIRE_BIND_COMPLETE = '2',
    WIRE_CLOSE_COMPLETE = '3',
    WIRE_EMPTY_QUERY = 'I',
    WIRE_NO_DATA = 'n',
    WIRE_PORTAL_SUSPENDED = 's',
};

enum wire_severity { WIRE_NOTICE, WIRE_WARNING, WIRE_ERROR, WIRE_FATAL };

enum wire_authentication {
    WIRE_AUTHENTICATED = 0,
    WIRE_SASL = 10,
    WIRE_SASL_CONTINUE = 11,
    WIRE_SASL_FINAL = 12,
};

/* An ErrorResponse or a NoticeResponse. */
void wire_put_fault(struct buf *out, enum wire_severity severity, const struct fault *fault);
void wire_put_authentication(struct buf *out, enum wire_authentication step, const char *data,
                             size_t length);
void wire_put_parameter_status(struct buf *out, const char *name, const char *value);
void wire_put_backend_key(struct buf *out, uint32_t pid, uint32_t key);
/* `status` is 'I', 'T' or 'E'. */
void wire_put_ready(struct buf *out, char status);
void wire_put_command_complete(struct buf *out, const char *tag);
void wire_put_parameter_description(struct buf *out, const uint32_t *types, size_t count);
/* `formats` as in Bind: none for text, one for all, or one for each column. */
void wire_put_row_description(struct buf *out, const struct wire_column *columns, size_t count,
                              const uint16_t *formats, size_t format_count);
