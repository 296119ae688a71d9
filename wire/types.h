/* PostgreSQL's built-in types, as far as Levee maps other hosts' values onto them. */
#pragma once

#include <stdint.h>

enum {
    OID_UNSPECIFIED = 0,
    OID_BOOL = 16,
    OID_BYTEA = 17,
    OID_CHAR = 18,
    OID_NAME = 19,
    OID_INT8 = 20,
    OID_INT2 = 21,
    OID_INT4 = 23,
    OID_TEXT = 25,
    OID_OID = 26,
    OID_JSON = 114,
    OID_FLOAT4 = 700,
    OID_FLOAT8 = 701,
    OID_UNKNOWN = 705,
    OID_BPCHAR = 1042,
    OID_VARCHAR = 1043,
    OID_DATE = 1082,
    OID_TIME = 1083,
    OID_TIMESTAMP = 1114,
    OID_TIMESTAMPTZ = 1184,
    OID_INTERVAL = 1186,
    OID_TIMETZ = 1266,
    OID_NUMERIC = 1700,
    OID_VOID = 2278,
    OID_UUID = 2950,
    OID_JSONB = 3802,
};

struct wire_type {
    uint32_t oid, array_oid;
    int16_t size;         /* pg_type.typlen */
    const char *name;     /* "int4" */
    const char *sql_name; /* "integer" */
};

/* The table of the types above, ended by a row without a name. */
extern const struct wire_type wire_types[];
/* NULL for a type that is not in the table. */
const struct wire_type *wire_type_by_oid(uint32_t oid);
/* By either name or a usual synonym ("int", "decimal"), in any case. */
const struct wire_type *wire_type_by_name(const char *name);

/* A result column, as RowDescription gives it. */
struct wire_column {
    const char *name;
    uint32_t type;
    int32_t modifier; /* -1 for none */
    int16_t size;
};
