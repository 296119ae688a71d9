/* The PostgreSQL types that other engines' type names stand for, and what fits them. */
#pragma once

#include "policy/host_facts.h"
#include "wire/codec.h"
#include "wire/types.h"

/* PostgreSQL's modifiers count a length word. */
enum { MODIFIER_HEADER = 4 };

struct odbc_type {
    uint32_t oid; /* OID_UNSPECIFIED if unknown */
    int32_t modifier;
};

/* Reads a name as an engine spells it: "varchar(40)", "int(10) unsigned". */
struct odbc_type odbc_type_named(enum dialect dialect, const char *name);
/* With the modifier for this length, or precision and scale, if the type has one. */
struct odbc_type odbc_type_sized(uint32_t oid, long size, long scale);
/* MariaDB's BIT(n): a boolean, or else the number. */
struct odbc_type odbc_type_of_bits(long count);
/* An unknown type becomes text. */
struct wire_column odbc_column(const char *name, struct odbc_type type);

enum column_kind odbc_column_kind(uint32_t oid);
bool odbc_is_integer(uint32_t oid);
bool odbc_is_number(uint32_t oid);
bool odbc_is_temporal(uint32_t oid);
/* Whether `text` is a valid date, time or timestamp, as PostgreSQL would print it but for zeros
 * that end a fraction. */
bool odbc_fits_temporal(uint32_t oid, struct wire_value text);
