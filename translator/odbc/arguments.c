/* Decodes parameters from PostgreSQL's text and binary formats. */
#include "translator/odbc/arguments.h"

#include "base/text.h"
#include "translator/odbc/inference.h"
#include "wire/values.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef enum wire_conversion converter(uint32_t, struct wire_value, struct buf *);

static enum wire_conversion convert(converter *function, uint32_t type, struct wire_value *value,
                                    struct arena *arena)
{
    struct buf out = {0};
    enum wire_conversion outcome = function(type, *value, &out);
    size_t length = out.length;
    const char *converted = arena_keep(arena, &out);

    if (outcome == WIRE_CONVERTED)
        *value = (struct wire_value){converted, length};
    return outcome;
}

static bool read_number(struct odbc_argument *argument)
{
    const char *text = argument->bytes.data, *stop = text + argument->bytes.length;
    bool is_float = argument->type == OID_FLOAT4 || argument->type == OID_FLOAT8;
    char *end;

    errno = 0;
    argument->integer = strtoll(text, &end, 10);
    if (!is_float && end != text && end == stop && errno == 0) {
        argument->kind = ARGUMENT_INTEGER;
        return true;
    }
    argument->real = strtod(text, &end);
    if (end == text || end != stop || strpbrk(text, "xX"))
        return false;
    /* NaN and Infinity are no decimals. */
    argument->kind = is_float || strpbrk(text, "nN") ? ARGUMENT_REAL : ARGUMENT_DECIMAL;
    return true;
}

static bool read_boolean(struct odbc_argument *argument, struct arena *arena)
{
    struct wire_value value = argument->bytes;

    if (convert(wire_text_to_binary, OID_BOOL, &value, arena) != WIRE_CONVERTED)
        return false;
    argument->kind = ARGUMENT_BOOLEAN;
    argument->integer = value.data[0] != 0;
    return true;
}

static bool read_instant(struct odbc_argument *argument, struct arena *arena)
{
    struct wire_value value = argument->bytes;

    if (convert(wire_text_to_binary, OID_TIMESTAMPTZ, &value, arena) != WIRE_CONVERTED ||
        convert(wire_binary_to_text, OID_TIMESTAMP, &value, arena) != WIRE_CONVERTED)
        return false;
    argument->kind = ARGUMENT_INSTANT;
    argument->bytes = value;
    return true;
}

/* JDBC and node-postgres add their offset to a value for a type without one. PostgreSQL drops it.
 */
static void drop_offset(struct odbc_argument *argument, struct arena *arena)
{
    const char *text = argument->bytes.data;
    size_t date = argument->type == OID_TIME ? 0 : strlen("2000-01-01");

    if (argument->bytes.length <= date)
        return;
    size_t length = date + strcspn(text + date, "+-");
    if (!text[length] || text[length + 1 + strspn(text + length + 1, "0123456789:")])
        return;
    char *local = arena_copy(arena, text, argument->type == OID_DATE ? date : length);
    if (argument->type == OID_TIMESTAMP && local[date] == 'T')
        local[date] = ' ';
    /* SQLite compares text, which is stored without a fraction of zeros. */
    char *point = strchr(local, '.');
    if (point && !point[1 + strspn(point + 1, "0")])
        *point = '\0';
    if (odbc_fits_temporal(argument->type, (struct wire_value){local, strlen(local)}))
        argument->bytes = (struct wire_value){local, strlen(local)};
}

/* False if the text is no value of the argument's type. It is then left as text. */
static bool read_text(struct odbc_argument *argument, struct arena *arena)
{
    argument->kind = ARGUMENT_TEXT;
    if (odbc_is_number(argument->type))
        /* MariaDB's BOOLEAN is an integer. */
        return read_number(argument) || read_boolean(argument, arena);
    if (argument->type == OID_BOOL)
        return read_boolean(argument, arena);
    if (argument->type == OID_TIMESTAMPTZ)
        return read_instant(argument, arena);
    if (odbc_is_temporal(argument->type))
        drop_offset(argument, arena);
    if (argument->type != OID_BYTEA)
        return true;
    if (convert(wire_text_to_binary, OID_BYTEA, &argument->bytes, arena) != WIRE_CONVERTED)
        return false;
    argument->kind = ARGUMENT_BYTES;
    return true;
}

static bool decode(const struct parameter *parameter, size_t number, struct odbc_argument *argument,
                   struct arena *arena, struct host_error *error)
{
    enum wire_conversion outcome = WIRE_CONVERTED;

    if (!parameter->value.data)
        return true;
    argument->bytes = parameter->value;
    argument->bytes.data = arena_copy(arena, parameter->value.data, parameter->value.length);
    if (parameter->format == WIRE_BINARY) {
        /* node-postgres sends a Buffer in binary without a type. */
        if (argument->type == OID_BYTEA || argument->type == OID_UNSPECIFIED) {
            argument->kind = ARGUMENT_BYTES;
            return true;
        }
        outcome = convert(wire_binary_to_text, argument->type, &argument->bytes, arena);
    }
    if (outcome == WIRE_UNKNOWN_TYPE)
        return host_refuse(error, "0A000",
                           "parameter $%zu has a type (OID %u) that this host lacks; send numbers, "
                           "text, booleans, bytes, dates or times",
                           number, argument->type);
    if (outcome != WIRE_CONVERTED)
        return host_refuse(error, "22P03", "incorrect binary data format in parameter $%zu",
                           number);
    if (text_valid_prefix(argument->bytes.data, argument->bytes.length) < argument->bytes.length ||
        strlen(argument->bytes.data) < argument->bytes.length)
        return host_refuse(error, "22021", "parameter $%zu is not UTF-8 text; send it as bytea",
                           number);
    /* A type that was only inferred is no reason to refuse a value: the host decides. */
    if (read_text(argument, arena) || !odbc_is_stated(parameter->type))
        return true;
    return host_refuse(error, "22P02", "parameter $%zu is not a valid %s", number,
                       wire_type_by_oid(argument->type)->sql_name);
}

bool odbc_decode_arguments(struct host *host, const struct host_request *request,
                           struct arena *arena, struct odbc_argument **decoded,
                           struct host_error *error)
{
    size_t count = request->parameter_count;

    *decoded = NULL;
    if (request->max_rows == 0)
        return true;
    if (count < request->statement->parameter_count)
        return host_refuse(error, "42P02", "there is no parameter $%u",
                           request->statement->parameter_count);
    const uint32_t *types = odbc_infer_parameters(host, request, arena);
    *decoded = arena_array(arena, count, sizeof **decoded);
    for (size_t i = 0; i < count; i++) {
        (*decoded)[i].type = types[i];
        if (!decode(&request->parameters[i], i + 1, &(*decoded)[i], arena, error))
            return false;
    }
    return true;
}
