/* ODBC's SQL and C types, and how the proxy's types map onto them. */
#pragma once

#include "odbc-shim/dialects.h"

#include <stddef.h>
#include <stdint.h>

struct connection;

enum odbc_family {
    FAMILY_TEXT,
    FAMILY_BINARY,
    FAMILY_BIT,
    FAMILY_INTEGER,
    FAMILY_DECIMAL,
    FAMILY_FLOAT,
    FAMILY_DATE,
    FAMILY_TIME,
    FAMILY_TIMESTAMP,
    FAMILY_GUID,
};

/* The size given for text and bytes that have no declared limit and no values to measure. */
enum { ODBC_UNBOUNDED = 1 << 28 };

struct odbc_sql_type {
    SQLSMALLINT id;
    enum odbc_family family;
    uint32_t oid;       /* of a parameter of this type; 0 lets the host infer it */
    SQLSMALLINT c_type; /* what SQL_C_DEFAULT means */
    SQLINTEGER size;    /* the largest */
    SQLINTEGER display_size;
    const char *names[ODBC_DIALECTS]; /* NULL where the host has no such type */
};

struct odbc_c_type {
    SQLSMALLINT id;
    enum odbc_family family;
    size_t size; /* 0 if it varies */
    bool is_signed;
};

/* In the order of their ids, ended by a row of size 0. */
extern const struct odbc_sql_type odbc_sql_types[];

/* Both take ODBC 2's date and time ids too, and return NULL for a type that is not supported. */
const struct odbc_sql_type *odbc_sql_type(SQLSMALLINT id);
const struct odbc_c_type *odbc_c_type(SQLSMALLINT id);
/* Whether ODBC defines a conversion between the two, which is then so in both directions. */
bool odbc_convertible(enum odbc_family sql, enum odbc_family c);

bool odbc_is_number(enum odbc_family family);
bool odbc_is_variable(enum odbc_family family);
/* The id by which this connection's application knows the type. */
SQLSMALLINT odbc_concise_type(const struct connection *connection,
                              const struct odbc_sql_type *type);
/* For a date or time, SQL_DATETIME and SQL_CODE_*; else the id itself and 0. */
SQLSMALLINT odbc_verbose_type(SQLSMALLINT id);
SQLSMALLINT odbc_datetime_code(SQLSMALLINT id);

/* A column or parameter in ODBC's terms. */
struct odbc_column {
    const struct odbc_sql_type *type;
    uint32_t oid;
    bool declared; /* `size` is the type's own, or the column's declared one */
    bool measured; /* against the values of a result */
    SQLSMALLINT digits;
    SQLLEN size, display_size;
};

struct odbc_column odbc_column_of(const struct connection *connection, uint32_t oid,
                                  int32_t modifier);
/* The bytes that the default C type needs, without a terminator. */
SQLLEN odbc_octet_length(const struct odbc_column *column);
/* NULL for a type whose literals need none. */
const char *odbc_literal_suffix(const struct connection *connection, enum odbc_family family);
const char *odbc_literal_prefix(const struct connection *connection, enum odbc_family family);
