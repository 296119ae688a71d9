/* Reads, checks and shows parameter values. */
#include "proxy/gateway/session/parameters.h"

#include "base/bounds.h"
#include "base/memory.h"
#include "base/text.h"
#include "policy/wrapper.h"
#include "wire/values.h"

#include <cjson/cJSON.h>
#include <inttypes.h>
#include <string.h>

/* PostgreSQL numbers the catalogs' row types from the first, and users' types from the second. */
enum { FIRST_GENERATED_OID = 10000, FIRST_USER_OID = 16384 };

size_t parameters_declared(const struct statement *statement, const struct wire_parse *parse)
{
    /* The parameters inside a PREPARE get their values from EXECUTE. */
    size_t count = wrapper_kind(statement) == WRAPPER_PREPARE ? 0 : statement->parameter_count;

    return count < parse->type_count ? parse->type_count : count;
}

void parameters_read_types(struct wire_parse *parse, uint32_t *types, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t type = i < parse->type_count ? wire_get_u32(&parse->types) : OID_UNSPECIFIED;
        types[i] = type == OID_UNKNOWN ? OID_UNSPECIFIED : type;
    }
}

bool parameters_lack_types(const struct wire_bind *bind, const uint32_t *types)
{
    for (size_t i = 0; i < bind->value_count; i++)
        if (types[i] == OID_UNSPECIFIED &&
            wire_format_at(&bind->parameter_formats, i) == WIRE_BINARY)
            return true;
    return false;
}

const uint16_t *parameters_read_formats(const struct wire_bind *bind, struct arena *arena)
{
    uint16_t *formats = arena_array(arena, bind->result_formats.count, sizeof *formats);

    for (size_t i = 0; i < bind->result_formats.count; i++)
        formats[i] = (uint16_t)wire_format_at(&bind->result_formats, i);
    return formats;
}

struct parameter *parameters_read(const struct wire_bind *bind, const uint32_t *types,
                                  size_t type_count, struct arena *arena)
{
    struct parameter *parameters = arena_array(arena, bind->value_count, sizeof *parameters);
    struct wire_reader values = bind->values;

    for (size_t i = 0; i < bind->value_count; i++)
        parameters[i] = (struct parameter){
            .type = i < type_count ? types[i] : OID_UNSPECIFIED,
            .format = wire_format_at(&bind->parameter_formats, i),
            .value = wire_get_value(&values),
        };
    return parameters;
}

static bool is_text(struct wire_value value)
{
    return text_valid_prefix(value.data, value.length) == value.length &&
           !memchr(value.data, '\0', value.length);
}

bool parameters_check(const struct parameter *parameters, size_t count, struct outcome *outcome)
{
    size_t total = 0;

    for (size_t i = 0; i < count; i++) {
        total += parameters[i].value.length;
        if (total > MAX_PARAMETER_BYTES)
            return outcome_fail(
                outcome, "54000",
                "limit_exceeded: the parameters hold more than %d MiB; send less at a "
                "time",
                MAX_PARAMETER_BYTES >> 20);
        if (parameters[i].format == WIRE_TEXT && parameters[i].value.data &&
            !is_text(parameters[i].value))
            return outcome_fail(outcome, "22021",
                                "parameter $%zu is not UTF-8 text; send binary data as bytea",
                                i + 1);
    }
    return true;
}

static bool may_name_objects(uint32_t type, const struct policy_rule *rule)
{
    /* The reg* types, aclitem and the row types of the first catalogs, each with its array. */
    static const uint32_t revealing[] = {
        24,   71,   75,   81,   83,   210,  270,  272,  273,  1008, 1033,
        1034, 1248, 2202, 2203, 2204, 2205, 2206, 2207, 2208, 2209, 2210,
        2211, 2842, 2843, 4066, 4089, 4090, 4096, 4097, 4191, 4192, 6101,
    };

    if (type >= FIRST_GENERATED_OID)
        return type < FIRST_USER_OID || rule->tables_allow.count || rule->tables_deny.count;
    for (size_t i = 0; i < COUNT_OF(revealing) && revealing[i] <= type; i++)
        if (revealing[i] == type)
            return true;
    return false;
}

const struct parameter *parameters_for_host(const struct parameter *parameters, size_t count,
                                            const struct policy_rule *rule, struct arena *arena)
{
    struct parameter *copy = NULL;

    for (size_t i = 0; i < count; i++) {
        if (!may_name_objects(parameters[i].type, rule))
            continue;
        if (!copy)
            copy =
                memcpy(arena_array(arena, count, sizeof *copy), parameters, count * sizeof *copy);
        copy[i].type = OID_UNSPECIFIED;
    }
    return copy ? copy : parameters;
}

/* A binary array of one dimension, as `= ANY($1)` takes. */
static bool put_array_text(struct buf *out, struct wire_value value)
{
    struct wire_array array;
    bool ok = wire_parse_array(value, &array) && array.lower_bound == 1;
    struct buf element = {0};

    buf_putc(out, '[');
    for (uint32_t i = 0; ok && i < array.count; i++) {
        struct wire_value item = wire_get_value(&array.elements);

        buf_puts(out, i ? ", " : "");
        buf_clear(&element);
        if (!item.data) {
            buf_puts(out, "NULL");
            continue;
        }
        ok = wire_binary_to_text(array.type, item, &element) == WIRE_CONVERTED &&
             strlen(buf_text(&element)) == element.length;
        buf_put_quoted(out, buf_text(&element), '\'');
        out->failed |= element.failed;
    }
    buf_putc(out, ']');
    buf_free(&element);
    return ok;
}

static bool is_known_array(uint32_t type)
{
    const struct wire_type *element = wire_types;

    while (element->name && element->array_oid != type)
        element++;
    return type != OID_UNSPECIFIED && element->name;
}

static bool put_readable(struct buf *out, const struct parameter *parameter)
{
    bool ok = true;

    if (parameter->format == WIRE_TEXT)
        buf_put(out, parameter->value.data, parameter->value.length);
    else if (is_known_array(parameter->type))
        ok = put_array_text(out, parameter->value);
    else
        ok = wire_binary_to_text(parameter->type, parameter->value, out) == WIRE_CONVERTED;
    if (out->failed)
        memory_exhausted();
    return ok && is_text((struct wire_value){buf_text(out), out->length});
}

static cJSON *shown_value(const struct parameter *parameter)
{
    struct buf text = {0};

    if (!parameter->value.data)
        return cJSON_CreateNull();
    if (!put_readable(&text, parameter)) {
        buf_clear(&text);
        buf_printf(&text, "(binary, type %" PRIu32 ") ", parameter->type);
        if (wire_binary_to_text(OID_BYTEA, parameter->value, &text) != WIRE_CONVERTED)
            text.failed = true;
    }
    cJSON *shown = text.failed ? NULL : cJSON_CreateString(buf_text(&text));
    buf_free(&text);
    return shown;
}

char *parameters_json(const struct parameter *parameters, size_t count, struct arena *arena)
{
    cJSON *array = cJSON_CreateArray();

    for (size_t i = 0; i < count; i++)
        if (!cJSON_AddItemToArray(array, shown_value(&parameters[i])))
            memory_exhausted();
    char *printed = cJSON_PrintUnformatted(array);
    if (!printed)
        memory_exhausted();
    char *json = arena_strdup(arena, printed);
    cJSON_free(printed);
    cJSON_Delete(array);
    return json;
}
