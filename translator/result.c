/* Counts a result's rows and bytes against its caps, and frames rows for the client. */
#include "translator/result.h"

#include "wire/values.h"

#include <endian.h>
#include <stdio.h>
#include <string.h>

enum {
    /* Large enough that most results leave in one write, small enough to stay in the cache. */
    DRAIN_BYTES = 96 * 1024,
    /* Less is not worth a write of its own. */
    PAUSE_BYTES = 4 * 1024,
    /* A function can raise a warning for every row. */
    MAX_WARNINGS = 16,
};

enum wire_format result_format(const struct result *result, size_t column)
{
    size_t at = result->format_count == 1 ? 0 : column;

    return at < result->format_count && result->formats[at] ? WIRE_BINARY : WIRE_TEXT;
}

bool result_has_room(struct result *result, size_t size)
{
    if (result->cut != RESULT_WHOLE)
        return false;
    if (result->row_count >= result->max_rows)
        result->cut = RESULT_CUT_BY_ROWS;
    else if (size > result->max_bytes - result->byte_count)
        result->cut = RESULT_CUT_BY_BYTES;
    else if (result->pay &&
             !result->pay(result->payer, result->row_count + 1, result->byte_count + size))
        result->cut = RESULT_CUT_BY_BUDGET;
    return result->cut == RESULT_WHOLE;
}

static void drain(struct result *result)
{
    result->drained_rows = result->row_count;
    result->drained_bytes = result->byte_count;
    result->drain(result);
}

static void count_row(struct result *result, size_t size)
{
    result->row_count++;
    result->byte_count += size;
    if (result->drain && result->rows->length >= DRAIN_BYTES)
        drain(result);
}

void result_add_message(struct result *result, const char *message, size_t size)
{
    buf_put(result->rows, message, size);
    if (result->rows->failed)
        result->cut = RESULT_CUT_BY_MEMORY;
    else
        count_row(result, size);
}

void result_pause(struct result *result)
{
    if (result->drain && result->rows->length >= PAUSE_BYTES)
        drain(result);
}

static bool put_binary(struct buf *out, const struct wire_column *column, struct wire_value value,
                       struct host_error *error)
{
    size_t begun = out->length;

    wire_put_u32(out, 0);
    if (wire_text_to_binary(column->type, value, out) != WIRE_CONVERTED && !out->failed)
        return host_refuse(error, "22P03",
                           "a value in column \"%s\" does not fit the binary format of the "
                           "column's type; cast the column to text, or ask for text results",
                           column->name);
    if (!out->failed) {
        uint32_t length = htobe32((uint32_t)(out->length - begun - sizeof length));
        memcpy(out->data + begun, &length, sizeof length);
    }
    return true;
}

/* The size of the row without its binary values, whose size only the conversion tells. */
static size_t least_size(const struct result *result, const struct wire_value *values)
{
    size_t size = WIRE_HEADER_BYTES + sizeof(uint16_t) + result->columns.count * sizeof(uint32_t);

    for (size_t i = 0; i < result->columns.count; i++)
        if (values[i].data && result_format(result, i) == WIRE_TEXT)
            size += values[i].length;
    return size;
}

enum result_step result_add_row(struct result *result, const struct wire_value *values,
                                struct host_error *error)
{
    struct buf *out = result->rows;

    if (!result_has_room(result, least_size(result, values)))
        return RESULT_FULL;

    size_t begun = wire_begin(out, 'D');
    wire_put_u16(out, (uint16_t)result->columns.count);
    for (size_t i = 0; i < result->columns.count; i++) {
        if (!values[i].data || result_format(result, i) == WIRE_TEXT) {
            wire_put_value(out, values[i]);
        } else if (!put_binary(out, &result->columns.items[i], values[i], error)) {
            out->length = begun;
            return RESULT_FAILED;
        }
    }
    wire_end(out, begun);

    size_t size = out->length - begun;
    if (out->failed) {
        out->length = begun;
        host_refuse(error, "53200", RESULT_NO_MEMORY);
        return RESULT_FAILED;
    }
    if (!result_has_room(result, size)) {
        out->length = begun;
        return RESULT_FULL;
    }
    count_row(result, size);
    return RESULT_MORE;
}

void result_add_warning(struct result *result, const char *sqlstate, const char *host_text)
{
    if (result->warning_count < MAX_WARNINGS)
        host_fail(ARENA_PUSH(result->arena, result->warnings, result->warning_count), sqlstate,
                  host_text);
}

bool host_refuse(struct host_error *error, const char *sqlstate, const char *format, ...)
{
    char message[sizeof error->fault.message];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    host_fail(error, sqlstate, message);
    error->own = true;
    return false;
}

bool host_fail(struct host_error *error, const char *sqlstate, const char *host_text)
{
    error->own = false;
    error->lost = error->outdated = false;
    error->copy_line = 0;
    return fault_set(&error->fault, sqlstate, "%s", host_text);
}
