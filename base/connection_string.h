/* Reads an ODBC connection string: KEY=value or KEY={value}, separated by semicolons. */
#pragma once

#include "base/buf.h"

/* One KEY=value, without the spaces around either. It points into the string. */
struct connection_part {
    const char *key, *written; /* `written` has its braces, and is NULL if there is no '=' */
    size_t key_length, written_length;
    const char *flaw; /* NULL, or how to mend the part, quoting nothing of it */
};

/* Reads the part at `*at` and moves past it, whatever it holds. False at the string's end. */
bool connection_string_next(const char **at, struct connection_part *part);
/* Appends the part's value without its braces. */
void connection_part_value(const struct connection_part *part, struct buf *value);
/* Appends the first value of `key`, in any case. False if there is none. */
bool connection_string_value(const char *string, const char *key, struct buf *value);
