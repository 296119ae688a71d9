/* Finds one key in a connection string, and steps over the others whatever they hold. */
#include "odbc-shim/connection_string.h"

#include <string.h>
#include <strings.h>

static const char spaces[] = " \t\r\n";

static size_t without_trailing_spaces(const char *text, size_t length)
{
    while (length && strchr(spaces, text[length - 1]))
        length--;
    return length;
}

/* Returns where the next key starts. `value` may be NULL. */
static const char *read_value(const char *at, struct buf *value)
{
    at += strspn(at, spaces);
    if (*at == '{') {
        for (at++; *at && (*at != '}' || *++at == '}'); at++)
            if (value)
                buf_putc(value, *at);
    } else if (value) {
        buf_put(value, at, without_trailing_spaces(at, strcspn(at, ";")));
    }
    return at + strcspn(at, ";");
}

bool odbc_string_value(const char *string, const char *key, struct buf *value)
{
    for (const char *at = string; *(at += strspn(at, "; \t\r\n"));) {
        size_t length = strcspn(at, "=;");
        bool found = without_trailing_spaces(at, length) == strlen(key) &&
                     strncasecmp(at, key, strlen(key)) == 0;

        at += length;
        if (*at != '=')
            continue;
        at = read_value(at + 1, found ? value : NULL);
        if (found)
            return true;
    }
    return false;
}
