/* Collects a capped result, settles its columns' types by their values, and delivers it. */
#include "translator/odbc/rows.h"

#include "base/memory.h"
#include "base/text.h"
#include "wire/values.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { EXACT_DOUBLE_DIGITS = 15, STREAMED_PART_BYTES = 128 * 1024 };

struct odbc_column_values {
    unsigned kinds; /* a bit for each odbc_value_kind */
    bool misfit;    /* a value is not of the declared type */
    bool oversize;  /* a value is beyond the declared length or scale */
    bool mangled;   /* a text is not UTF-8, and is kept as bytes */
};

const char *odbc_copy_name(struct arena *arena, const char *name)
{
    size_t length = strlen(name);
    char *copy = arena_copy(arena, name, length);

    for (size_t at = 0; (at += text_valid_prefix(copy + at, length - at)) < length;)
        copy[at] = '?';
    return copy;
}

bool odbc_rows_start(struct odbc_rows *rows, const struct host_request *request,
                     struct wire_column *columns, size_t count, struct result *result,
                     struct host_error *error)
{
    const struct columns *described = request->described;

    *rows = (struct odbc_rows){.result = result, .columns = columns, .column_count = count};
    if (described && described->count != count)
        return host_refuse(error, "0A000",
                           "cached plan must not change result type; prepare the statement again");
    for (size_t i = 0; described && i < count; i++)
        columns[i] = described->items[i];
    for (size_t i = 0; i < result->format_count; i++)
        rows->has_binary |= result->formats[i] == WIRE_BINARY;
    rows->described = described != NULL;
    rows->seen = arena_array(result->arena, count, sizeof *rows->seen);
    return true;
}

static enum result_step pass_on(struct odbc_rows *rows, struct host_error *error);

bool odbc_rows_admit(struct odbc_rows *rows)
{
    struct host_error no_memory;

    /* Such rows are text, so only memory can fail them. */
    if (rows->result->streams && rows->values.length >= STREAMED_PART_BYTES &&
        pass_on(rows, &no_memory) == RESULT_FAILED)
        rows->result->cut = RESULT_CUT_BY_MEMORY;
    if (rows->result->cut != RESULT_WHOLE)
        return false;

    /* The fewest bytes that these rows can take: a binary value may be shorter than its text. */
    uint64_t least = rows->values.length - (rows->count - rows->passed_count) * rows->column_count;

    if (rows->has_binary)
        least /= 3;
    if (rows->count < rows->result->max_rows && least <= rows->result->max_bytes) {
        rows->count++;
        return true;
    }
    rows->has_more = true;
    return false;
}

static bool fits(uint32_t type, enum odbc_value_kind kind, struct wire_value value)
{
    if (type == OID_BYTEA || kind == VALUE_BYTES)
        return type == OID_BYTEA && kind == VALUE_BYTES;
    if (type == OID_BOOL)
        return kind == VALUE_INTEGER && value.length == 1 && (unsigned char)*value.data <= '1';
    if (odbc_is_integer(type))
        return kind == VALUE_INTEGER;
    if (type == OID_FLOAT4 || type == OID_FLOAT8)
        return kind == VALUE_REAL || (kind == VALUE_INTEGER && value.length <= EXACT_DOUBLE_DIGITS);
    if (type == OID_NUMERIC)
        return kind != VALUE_TEXT;
    if (odbc_is_temporal(type))
        return odbc_fits_temporal(type, value);
    return type != OID_UNSPECIFIED;
}

static bool exceeds_modifier(const struct wire_column *column, struct wire_value value)
{
    size_t declared = (size_t)(column->modifier - MODIFIER_HEADER);

    if (column->modifier < MODIFIER_HEADER)
        return false;
    if (column->type == OID_VARCHAR)
        return value.length > declared &&
               text_count_characters(value.data, value.length) > declared;
    const char *point = memchr(value.data, '.', value.length);
    size_t scale = declared & 0xFFFF, precision = declared >> 16;
    size_t whole = point ? (size_t)(point - value.data) : value.length;
    size_t sign_or_zero = strspn(value.data, "-0");
    return memchr(value.data, 'e', value.length) || (point && value.length - whole - 1 > scale) ||
           whole > precision - scale + sign_or_zero;
}

void odbc_rows_put(struct odbc_rows *rows, enum odbc_value_kind kind, struct wire_value value)
{
    struct odbc_column_values *seen = &rows->seen[rows->next_column];
    const struct wire_column *column = &rows->columns[rows->next_column];

    if (++rows->next_column == rows->column_count)
        rows->next_column = 0;
    if (kind != VALUE_NULL) {
        seen->kinds |= 1U << kind;
        seen->misfit = seen->misfit || !fits(column->type, kind, value);
        seen->oversize = seen->oversize || seen->misfit || exceeds_modifier(column, value);
    }
    if (kind == VALUE_TEXT && (text_valid_prefix(value.data, value.length) < value.length ||
                               memchr(value.data, '\0', value.length))) {
        seen->mangled = true;
        kind = VALUE_BYTES;
    }
    buf_putc(&rows->values, (char)kind);
    wire_put_value(&rows->values, kind == VALUE_NULL ? (struct wire_value){0} : value);
    if (rows->values.failed)
        memory_exhausted();
}

void odbc_rows_put_integer(struct odbc_rows *rows, int64_t value)
{
    char text[24];
    int length = snprintf(text, sizeof text, "%" PRId64, value);

    odbc_rows_put(rows, VALUE_INTEGER, (struct wire_value){text, (size_t)length});
}

void odbc_rows_put_real(struct odbc_rows *rows, double value)
{
    buf_clear(&rows->text);
    if (rows->columns[rows->next_column].type == OID_FLOAT4)
        wire_put_float4_text(&rows->text, (float)value);
    else
        wire_put_float8_text(&rows->text, value);
    const char *text = buf_text(&rows->text);
    if (rows->text.failed)
        memory_exhausted();
    odbc_rows_put(rows, VALUE_REAL, (struct wire_value){text, rows->text.length});
}

static uint32_t type_of_kinds(unsigned kinds)
{
    switch (kinds) {
    case 1U << VALUE_INTEGER:
        return OID_INT8;
    case 1U << VALUE_REAL:
        return OID_FLOAT8;
    case 1U << VALUE_DECIMAL:
    case 1U << VALUE_INTEGER | 1U << VALUE_REAL:
        return OID_NUMERIC;
    case 1U << VALUE_BYTES:
        return OID_BYTEA;
    default:
        return OID_TEXT;
    }
}

static void settle_types(struct odbc_rows *rows)
{
    for (size_t i = 0; i < rows->column_count; i++) {
        struct wire_column *column = &rows->columns[i];
        const struct odbc_column_values *seen = &rows->seen[i];
        struct odbc_type type = {seen->misfit ? type_of_kinds(seen->kinds) : column->type,
                                 seen->oversize ? -1 : column->modifier};

        if (!rows->described)
            *column = odbc_column(column->name, type);
    }
    rows->result->columns = (struct columns){rows->columns, rows->column_count};
}

static void warn_of_bytes(struct odbc_rows *rows)
{
    for (size_t i = 0; i < rows->column_count; i++) {
        const struct odbc_column_values *seen = &rows->seen[i];

        if (rows->columns[i].type != OID_BYTEA &&
            (seen->mangled || seen->kinds & 1U << VALUE_BYTES))
            odbc_warn(rows->result,
                      arena_printf(rows->result->arena,
                                   "column %zu holds values that are not UTF-8 text; they are "
                                   "shown as \\x and hexadecimal digits",
                                   i + 1));
    }
}

void odbc_warn(struct result *result, const char *message)
{
    size_t before = result->warning_count;

    result_add_warning(result, "01000", message);
    if (result->warning_count > before)
        result->warnings[before].own = true;
}

/* The next stored value in the text format of its column's type. */
static struct wire_value get_value(struct wire_reader *reader, uint32_t type, struct arena *arena)
{
    enum odbc_value_kind kind = wire_get_u8(reader);
    struct wire_value value = wire_get_value(reader);

    if (kind == VALUE_NULL)
        return value;
    if (type == OID_BOOL && fits(type, kind, value))
        return (struct wire_value){*value.data == '1' ? "t" : "f", 1};
    if (kind != VALUE_BYTES && type != OID_BYTEA)
        return value;
    char *hex = arena_alloc(arena, 2 * value.length + sizeof "\\x");
    hex[0] = '\\';
    hex[1] = 'x';
    text_hex(hex + 2, value.data, value.length);
    return (struct wire_value){hex, 2 * value.length + 2};
}

/* Adds the rows that are held to the result. */
static enum result_step pass_on(struct odbc_rows *rows, struct host_error *error)
{
    struct result *result = rows->result;
    struct wire_reader reader = {rows->values.data, rows->values.length};
    struct arena row_arena = {0};
    enum result_step step = RESULT_MORE;

    settle_types(rows);
    for (uint64_t row = rows->passed_count; row < rows->count && step == RESULT_MORE; row++) {
        struct wire_value *values = arena_array(&row_arena, rows->column_count, sizeof *values);

        for (size_t i = 0; i < rows->column_count; i++)
            values[i] = get_value(&reader, rows->columns[i].type, &row_arena);
        step = result_add_row(result, values, error);
        arena_reset(&row_arena);
    }
    arena_free(&row_arena);
    rows->passed_count = rows->count;
    rows->values.length = 0;
    return step;
}

bool odbc_rows_deliver(struct odbc_rows *rows, struct host_error *error)
{
    struct result *result = rows->result;
    enum result_step step = pass_on(rows, error);

    warn_of_bytes(rows);
    if (step == RESULT_MORE && rows->has_more)
        result->cut = rows->count == result->max_rows ? RESULT_CUT_BY_ROWS : RESULT_CUT_BY_BYTES;
    return step != RESULT_FAILED;
}

void odbc_rows_free(struct odbc_rows *rows)
{
    buf_free(&rows->values);
    buf_free(&rows->text);
}
