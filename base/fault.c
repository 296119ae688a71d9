/* Fills in a fault. */
#include "base/fault.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool fault_set(struct fault *fault, const char *sqlstate, const char *format, ...)
{
    va_list arguments;

    snprintf(fault->sqlstate, sizeof fault->sqlstate, "%s", sqlstate);
    fault->position = 0;
    va_start(arguments, format);
    vsnprintf(fault->message, sizeof fault->message, format, arguments);
    va_end(arguments);

    size_t length = strlen(fault->message);
    for (size_t at = 0; (at += text_valid_prefix(fault->message + at, length - at)) < length;)
        fault->message[at] = '?';
    return false;
}
