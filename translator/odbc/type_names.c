/* Maps other engines' type names onto PostgreSQL's types. */
#include "translator/odbc/type_names.h"

#include "wire/values.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* The bounds of PostgreSQL's modifiers. */
enum { MOST_PRECISION = 1000, MOST_LENGTH = 10485760 };

/* By the name's first word. An unsigned integer needs the next wider type. */
static const struct {
    const char *name;
    uint32_t oid, unsigned_oid;
} names[] = {
    {"tinyint", OID_INT2},
    {"smallint", OID_INT2, OID_INT4},
    {"mediumint", OID_INT4},
    {"int", OID_INT4, OID_INT8},
    {"integer", OID_INT4, OID_INT8},
    {"bigint", OID_INT8, OID_NUMERIC},
    {"signed", OID_INT8},
    {"unsigned", OID_NUMERIC},
    {"year", OID_INT2},
    {"decimal", OID_NUMERIC},
    {"numeric", OID_NUMERIC},
    {"float", OID_FLOAT4},
    {"double", OID_FLOAT8},
    {"real", OID_FLOAT8},
    {"bool", OID_BOOL},
    {"boolean", OID_BOOL},
    {"char", OID_VARCHAR},
    {"nchar", OID_VARCHAR},
    {"varchar", OID_VARCHAR},
    {"nvarchar", OID_VARCHAR},
    {"binary", OID_BYTEA},
    {"varbinary", OID_BYTEA},
    {"bytea", OID_BYTEA},
    {"geometry", OID_BYTEA},
    {"point", OID_BYTEA},
    {"linestring", OID_BYTEA},
    {"polygon", OID_BYTEA},
    {"multipoint", OID_BYTEA},
    {"multilinestring", OID_BYTEA},
    {"multipolygon", OID_BYTEA},
    {"geometrycollection", OID_BYTEA},
    {"date", OID_DATE},
    {"time", OID_TIME},
    {"datetime", OID_TIMESTAMP},
    {"timestamp", OID_TIMESTAMP},
};

/* By any part of the name, in the order of SQLite's rules of affinity. */
static const struct {
    const char *part;
    uint32_t oid;
} affinities[] = {
    {"char", OID_TEXT},   {"clob", OID_TEXT},   {"text", OID_TEXT},   {"blob", OID_BYTEA},
    {"real", OID_FLOAT8}, {"floa", OID_FLOAT8}, {"doub", OID_FLOAT8},
};

static uint32_t oid_named(const char *name)
{
    size_t length = strcspn(name, " (");

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strlen(names[i].name) == length && strncasecmp(name, names[i].name, length) == 0)
            return names[i].unsigned_oid && strcasestr(name, "unsigned") ? names[i].unsigned_oid
                                                                         : names[i].oid;
    for (size_t i = 0; i < COUNT_OF(affinities); i++) {
        const char *part = strcasestr(name, affinities[i].part);

        /* Not among the labels of an enum. */
        if (part && part < name + strcspn(name, "("))
            return affinities[i].oid;
    }
    return OID_UNSPECIFIED;
}

struct odbc_type odbc_type_sized(uint32_t oid, long size, long scale)
{
    if (oid == OID_NUMERIC && size > 0 && size <= MOST_PRECISION && scale >= 0 && scale <= size)
        return (struct odbc_type){oid, (int32_t)(size << 16 | scale) + MODIFIER_HEADER};
    if (oid == OID_VARCHAR && size > 0 && size <= MOST_LENGTH)
        return (struct odbc_type){oid, (int32_t)size + MODIFIER_HEADER};
    return (struct odbc_type){oid, -1};
}

struct odbc_type odbc_type_of_bits(long count)
{
    return (struct odbc_type){count <= 1 ? OID_BOOL : count < 64 ? OID_INT8 : OID_NUMERIC, -1};
}

struct odbc_type odbc_type_named(enum dialect dialect, const char *name)
{
    const char *open = strchr(name, '('), *comma = open ? strchr(open, ',') : NULL;
    long size = open ? strtol(open + 1, NULL, 10) : 0;
    uint32_t oid = oid_named(name);

    if (dialect == DIALECT_SQLITE) {
        /* All of its numbers have 64 bits. */
        if (strcasestr(name, "int"))
            oid = OID_INT8;
        else if (oid == OID_FLOAT4)
            oid = OID_FLOAT8;
    } else if (strncasecmp(name, "bit", 3) == 0) {
        return odbc_type_of_bits(size);
    }
    return odbc_type_sized(oid, size, comma ? strtol(comma + 1, NULL, 10) : 0);
}

struct wire_column odbc_column(const char *name, struct odbc_type type)
{
    const struct wire_type *known = wire_type_by_oid(type.oid);

    if (!known)
        return (struct wire_column){name, OID_TEXT, -1, -1};
    return (struct wire_column){name, type.oid, type.modifier, known->size};
}

enum column_kind odbc_column_kind(uint32_t oid)
{
    if (odbc_is_number(oid))
        return odbc_is_integer(oid) ? COLUMN_INTEGER : COLUMN_NUMBER;
    if (oid == OID_DATE || oid == OID_TIMESTAMP)
        return oid == OID_DATE ? COLUMN_DATE : COLUMN_TIMESTAMP;
    if (oid == OID_TEXT || oid == OID_VARCHAR)
        return COLUMN_TEXT;
    return oid == OID_BOOL ? COLUMN_PLAIN : COLUMN_OTHER;
}

bool odbc_is_integer(uint32_t oid)
{
    return oid == OID_INT2 || oid == OID_INT4 || oid == OID_INT8 || oid == OID_OID;
}

bool odbc_is_number(uint32_t oid)
{
    return odbc_is_integer(oid) || oid == OID_NUMERIC || oid == OID_FLOAT4 || oid == OID_FLOAT8;
}

bool odbc_is_temporal(uint32_t oid)
{
    return oid == OID_DATE || oid == OID_TIME || oid == OID_TIMESTAMP;
}

/* In `shape`, 9 stands for any digit. */
static bool has_shape(const char *text, size_t length, const char *shape)
{
    for (size_t i = 0; i < length; i++)
        if (!shape[i] || (shape[i] == '9' ? !isdigit((unsigned char)text[i]) : text[i] != shape[i]))
            return false;
    return true;
}

bool odbc_fits_temporal(uint32_t oid, struct wire_value text)
{
    const char *shape = oid == OID_TIME   ? "99:99:99.999999"
                        : oid == OID_DATE ? "9999-99-99"
                                          : "9999-99-99 99:99:99.999999";
    size_t whole = strcspn(shape, "."); /* the length without a fraction of a second */
    struct wire_moment moment;

    if (text.length < whole || text.length == whole + 1 ||
        !has_shape(text.data, text.length, shape))
        return false;
    return wire_parse_moment(text, &moment) && moment.hour < 24;
}
