/* Splits one line of COPY's text or CSV format into its fields. */
#pragma once

#include "policy/copy_options.h"
#include "wire/codec.h"

struct copy_field {
    struct wire_value value; /* without quotes and escapes, also if it is the NULL marker */
    bool is_null;
    bool is_last;
};

/* Consumes a field of `line`, and the delimiter after it. The value is written at `*room`, which
 * moves on by no more than was consumed. False if a quote is not closed. */
MUST_CHECK bool copy_get_field(const struct copy_options *options, struct wire_reader *line,
                               char **room, struct copy_field *field);
