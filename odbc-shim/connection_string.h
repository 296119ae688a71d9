/* Reads an ODBC connection string: KEY=value or KEY={value}, separated by semicolons. */
#pragma once

#include "base/buf.h"

/* Appends the first value of `key`, in any case. False if there is none. */
bool odbc_string_value(const char *string, const char *key, struct buf *value);
