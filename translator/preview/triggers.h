/* Names the triggers that a change to a table would fire. */
#pragma once

#include "translator/preview/shape.h"

struct table_change {
    struct qualified_name table;
    unsigned verbs;
    struct string_list columns; /* that an UPDATE assigns to; none if they are not known */
    bool has_no_rows;
    const char *label; /* follows a trigger's name, or is NULL */
};

MUST_CHECK bool triggers_add(const struct shape *shape, struct reader *reader, enum dialect dialect,
                             struct table_change change, struct impact *impact);
