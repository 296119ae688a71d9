/* An error or notice in words that a client may see. */
#pragma once

#include "base/macros.h"

#include <stdbool.h>
#include <stdint.h>

struct fault {
    char sqlstate[6];
    uint32_t position; /* character in the client's statement, from 1; 0 for none */
    char message[1024];
};

/* Always returns false, so that a failing function can `return fault_set(...)`. A long message is
 * cut, and bytes that are not UTF-8 become '?'. */
PRINTF_LIKE(3, 4)
bool fault_set(struct fault *fault, const char *sqlstate, const char *format, ...);
