/* The table of built-in types, and look-ups in it. */
#include "wire/types.h"

#include "wire/values/scan.h"

#include <string.h>

const struct wire_type wire_types[] = {
    {OID_BOOL, 1000, 1, "bool", "boolean"},
    {OID_BYTEA, 1001, -1, "bytea", "bytea"},
    {OID_CHAR, 1002, 1, "char", "\"char\""},
    {OID_NAME, 1003, 64, "name", "name"},
    {OID_INT8, 1016, 8, "int8", "bigint"},
    {OID_INT2, 1005, 2, "int2", "smallint"},
    {OID_INT4, 1007, 4, "int4", "integer"},
    {OID_TEXT, 1009, -1, "text", "text"},
    {OID_OID, 1028, 4, "oid", "oid"},
    {OID_JSON, 199, -1, "json", "json"},
    {OID_FLOAT4, 1021, 4, "float4", "real"},
    {OID_FLOAT8, 1022, 8, "float8", "double precision"},
    {OID_UNKNOWN, 0, -2, "unknown", "unknown"},
    {OID_BPCHAR, 1014, -1, "bpchar", "character"},
    {OID_VARCHAR, 1015, -1, "varchar", "character varying"},
    {OID_DATE, 1182, 4, "date", "date"},
    {OID_TIME, 1183, 8, "time", "time without time zone"},
    {OID_TIMESTAMP, 1115, 8, "timestamp", "timestamp without time zone"},
    {OID_TIMESTAMPTZ, 1185, 8, "timestamptz", "timestamp with time zone"},
    {OID_INTERVAL, 1187, 16, "interval", "interval"},
    {OID_TIMETZ, 1270, 12, "timetz", "time with time zone"},
    {OID_NUMERIC, 1231, -1, "numeric", "numeric"},
    {OID_VOID, 0, 4, "void", "void"},
    {OID_UUID, 2951, 16, "uuid", "uuid"},
    {OID_JSONB, 3807, -1, "jsonb", "jsonb"},
    {0},
};

const struct wire_type *wire_type_by_oid(uint32_t oid)
{
    for (const struct wire_type *type = wire_types; type->name; type++)
        if (type->oid == oid)
            return type;
    return NULL;
}

const struct wire_type *wire_type_by_name(const char *name)
{
    /* These come first because SQL's `char` is bpchar, not the type of that name. */
    static const struct {
        const char *name;
        uint32_t oid;
    } synonyms[] = {
        {"int", OID_INT4},     {"decimal", OID_NUMERIC}, {"dec", OID_NUMERIC},
        {"float", OID_FLOAT8}, {"char", OID_BPCHAR},     {"char varying", OID_VARCHAR},
    };
    struct wire_value spelling = {name, strlen(name)};

    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        if (scan_equals(spelling, synonyms[i].name))
            return wire_type_by_oid(synonyms[i].oid);
    for (const struct wire_type *type = wire_types; type->name; type++)
        if (scan_equals(spelling, type->name) || scan_equals(spelling, type->sql_name))
            return type;
    return NULL;
}
