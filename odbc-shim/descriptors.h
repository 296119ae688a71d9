/* The records of descriptors, and where a bound value lies. */
#pragma once

#include "odbc-shim/convert.h"
#include "odbc-shim/handle.h"

/* One bound column or parameter, or a parameter's SQL type. */
struct record {
    SQLSMALLINT type; /* concise; 0 until set */
    SQLSMALLINT precision, scale, direction;
    SQLULEN length;
    SQLLEN capacity;
    SQLPOINTER data;
    SQLLEN *indicator, *octet_length;
};

/* In the order of their statement attributes, from SQL_ATTR_APP_ROW_DESC. */
enum descriptor_role { APP_ROW, APP_PARAMETER, IMP_ROW, IMP_PARAMETER, DESCRIPTOR_ROLES };

struct descriptor {
    struct handle handle;
    struct statement *statement;
    enum descriptor_role role;
    SQLULEN array_size, bind_type;
    SQLLEN *bind_offset;
    SQLUSMALLINT *statuses;
    SQLULEN *processed;
    SQLSMALLINT count;
    struct record *records; /* number 1 first; IMP_ROW has none, and answers from the columns */
};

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
