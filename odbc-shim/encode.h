/* ODBC's conversions from C to SQL: one parameter value, in the form that the proxy is sent. */
#pragma once

#include "odbc-shim/types.h"
#include "wire/codec.h"

struct handle;

/* Appends raw bytes for a binary SQL type, and text for any other. `value` is not NULL, and is as
 * long as its C type if that has a size. */
MUST_CHECK SQLRETURN odbc_encode(struct handle *handle, const struct odbc_c_type *from,
                                 const struct odbc_sql_type *to, struct wire_value value,
                                 struct buf *out);
