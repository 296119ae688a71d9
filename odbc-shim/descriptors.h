/* The records of descriptors, and where a bound value lies. */
#pragma once

#include "odbc-shim/handles.h"

/* Both report a failure on `handle`. New records are zeroed; odbc_record adds any that lack. */
SQLRETURN odbc_set_record_count(struct descriptor *descriptor, SQLLEN count, struct handle *handle);
struct record *odbc_record(struct descriptor *descriptor, SQLLEN number, struct handle *handle);

/* The memory that `record` binds for one row of an array. `type` is its C type. */
struct odbc_target odbc_bound_target(const struct descriptor *descriptor,
                                     const struct record *record, const struct odbc_c_type *type,
                                     SQLULEN row);

/* The header's fields, which are statement attributes too. */
SQLRETURN odbc_get_header(struct descriptor *descriptor, SQLSMALLINT field, struct odbc_output out,
                          struct handle *handle);
SQLRETURN odbc_set_header(struct descriptor *descriptor, SQLSMALLINT field, SQLPOINTER value,
                          struct handle *handle);
