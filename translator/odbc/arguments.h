/* A client's parameters as the values that an engine can bind. */
#pragma once

#include "translator/host.h"

enum odbc_argument_kind {
    ARGUMENT_NULL,
    ARGUMENT_BOOLEAN,
    ARGUMENT_INTEGER,
    ARGUMENT_REAL,
    ARGUMENT_DECIMAL, /* in `bytes`, as a valid number */
    ARGUMENT_TEXT,
    ARGUMENT_BYTES,
    ARGUMENT_INSTANT, /* in `bytes`, as a timestamp in UTC without an offset */
};

struct odbc_argument {
    enum odbc_argument_kind kind;
    uint32_t type; /* stated or inferred */
    int64_t integer;
    double real;
    struct wire_value bytes; /* followed by a NUL */
};

/* Decodes request.parameters, inferring the types that the client left open. `*decoded` is NULL for
 * a request that is only described. */
MUST_CHECK bool odbc_decode_arguments(struct host *host, const struct host_request *request,
                                      struct arena *arena, struct odbc_argument **decoded,
                                      struct host_error *error);
