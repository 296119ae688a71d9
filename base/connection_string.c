/* Splits an ODBC connection string into its parts, and copies none: one may be a password. */
#include "base/connection_string.h"

#include <string.h>
#include <strings.h>

static const char spaces[] = " \t\r\n\f\v";

static size_t trimmed_length(const char *start, const char *end)
{
    while (end > start && strchr(spaces, end[-1]))
        end--;
    return (size_t)(end - start);
}

/* Returns the brace that closes the one at `at`, or the string's end. `value` may be NULL. */
static const char *read_braced(const char *at, struct buf *value)
{
    for (at++; *at && (at[0] != '}' || at[1] == '}'); at += *at == '}' ? 2 : 1)
        if (value)
            buf_putc(value, *at);
    return at;
}

bool connection_string_next(const char **at, struct connection_part *part)
{
    const char *key = *at + strspn(*at, "; \t\r\n"), *equals = key + strcspn(key, "=;");

    *part = (struct connection_part){key, .key_length = trimmed_length(key, equals)};
    *at = equals;
    if (*equals != '=') {
        part->flaw = "has a part that is not key=value; put a value that holds ';' in {braces}";
        return *key != '\0';
    }
    part->written = equals + 1 + strspn(equals + 1, spaces);
    const char *close = *part->written == '{' ? read_braced(part->written, NULL) : NULL;
    *at = strchrnul(close ? close : part->written, ';');
    part->written_length = trimmed_length(part->written, *at);
    if (close && part->written + part->written_length != close + 1)
        part->flaw =
            "has a {braced} value that does not end at its brace; write a '}' inside as '}}'";
    return true;
}

void connection_part_value(const struct connection_part *part, struct buf *value)
{
    if (*part->written == '{')
        read_braced(part->written, value);
    else
        buf_put(value, part->written, part->written_length);
}

bool connection_string_value(const char *string, const char *key, struct buf *value)
{
    for (struct connection_part part; connection_string_next(&string, &part);) {
        if (part.written && part.key_length == strlen(key) &&
            strncasecmp(part.key, key, part.key_length) == 0) {
            connection_part_value(&part, value);
            return true;
        }
    }
    return false;
}
