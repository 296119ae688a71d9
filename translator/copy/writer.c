/* COPY's text, CSV and binary formats, going out. */
#include "translator/copy/writer.h"

#include "wire/copy.h"

#include <limits.h>
#include <string.h>

struct field {
    bool is_omitted, is_always_quoted;
};

struct copy_writer {
    const struct copy_options *options;
    struct buf *out;
    struct field *fields;
    size_t field_count, copied_count;
    size_t null_length;
    bool owes_signature;
    /* Text: what follows the backslash that a byte needs. CSV: whether it needs quotes. */
    char special[UCHAR_MAX + 1];
};

static void find_special_bytes(struct copy_writer *writer)
{
    const struct copy_options *options = writer->options;
    const char *pairs = options->format == COPY_CSV ? "\nn\rr" : "\bb\ff\nn\rr\tt\vv\\\\";

    writer->special[(unsigned char)options->delimiter] = options->delimiter;
    if (options->format == COPY_CSV)
        writer->special[(unsigned char)options->quote] = options->quote;
    for (; *pairs; pairs += 2)
        writer->special[(unsigned char)pairs[0]] = pairs[1];
}

/* Nearly every value has no special byte, and this loop has no branch that depends on the data. */
static bool has_special(const struct copy_writer *writer, struct wire_value value)
{
    const unsigned char *bytes = (const unsigned char *)value.data;
    const char *special = writer->special;
    size_t i = 0;
    int found = 0;

    for (; i + 4 <= value.length; i += 4)
        found |= special[bytes[i]] | special[bytes[i + 1]] | special[bytes[i + 2]] |
                 special[bytes[i + 3]];
    for (; i < value.length; i++)
        found |= special[bytes[i]];
    return found != 0;
}

/* These write at most twice the value and two bytes, and return the end. */
static char *write_text(const struct copy_writer *writer, char *to, struct wire_value value)
{
    if (!has_special(writer, value))
        return mempcpy(to, value.data, value.length);
    for (size_t i = 0; i < value.length; i++) {
        char escaped = writer->special[(unsigned char)value.data[i]];

        if (escaped)
            *to++ = '\\';
        *to++ = escaped ? escaped : value.data[i];
    }
    return to;
}

static bool equals(struct wire_value value, const char *text, size_t length)
{
    return value.length == length && memcmp(value.data, text, length) == 0;
}

static char *write_csv(const struct copy_writer *writer, char *to, struct wire_value value,
                       bool is_always_quoted)
{
    const struct copy_options *options = writer->options;

    /* Unquoted, these two would be read back as NULL and as the end of the data. */
    if (!is_always_quoted && !equals(value, options->null, writer->null_length) &&
        !(writer->copied_count == 1 && equals(value, "\\.", 2)) && !has_special(writer, value))
        return mempcpy(to, value.data, value.length);
    *to++ = options->quote;
    for (size_t i = 0; i < value.length; i++) {
        if (value.data[i] == options->quote || value.data[i] == options->escape)
            *to++ = options->escape;
        *to++ = value.data[i];
    }
    *to++ = options->quote;
    return to;
}

/* `last` ends the line. */
static void put_field(struct copy_writer *writer, struct wire_value value, bool is_always_quoted,
                      bool last)
{
    const struct copy_options *options = writer->options;
    char *to = buf_reserve(writer->out, 2 * value.length + writer->null_length + 3);

    if (!to)
        return;
    if (!value.data)
        to = mempcpy(to, options->null, writer->null_length);
    else if (options->format == COPY_CSV)
        to = write_csv(writer, to, value, is_always_quoted);
    else
        to = write_text(writer, to, value);
    *to++ = last ? '\n' : options->delimiter;
    writer->out->length = (size_t)(to - writer->out->data);
}

/* Clients count on the binary signature sharing a message with what follows it. */
static size_t begin_data(struct copy_writer *writer)
{
    size_t begun = wire_begin(writer->out, WIRE_COPY_DATA);

    if (writer->owes_signature) {
        buf_put(writer->out, WIRE_COPY_SIGNATURE, sizeof WIRE_COPY_SIGNATURE);
        wire_put_u32(writer->out, 0); /* flags */
        wire_put_u32(writer->out, 0); /* the length of an extension */
        writer->owes_signature = false;
    }
    if (writer->copied_count == 0 && writer->options->format != COPY_BINARY)
        buf_putc(writer->out, '\n');
    return begun;
}

static void put_header(struct copy_writer *writer, const struct copy_columns *copied)
{
    size_t begun = begin_data(writer);

    for (size_t i = 0; i < copied->count; i++)
        put_field(writer, (struct wire_value){copied->names[i], strlen(copied->names[i])}, false,
                  i + 1 == copied->count);
    wire_end(writer->out, begun);
}

struct copy_writer *copy_writer_start(const struct copy_options *options, enum dialect dialect,
                                      struct columns columns, const struct copy_columns *omitted,
                                      struct buf *out, struct arena *arena,
                                      struct host_error *error)
{
    struct copy_writer *writer = arena_alloc(arena, sizeof *writer);
    struct field *fields = arena_array(arena, columns.count, sizeof *fields);
    bool is_binary = options->format == COPY_BINARY;
    struct copy_columns copied = {0};

    for (size_t i = 0; i < columns.count; i++) {
        const char *name = columns.items[i].name;

        fields[i].is_omitted = copy_columns_have(omitted, name, dialect);
        fields[i].is_always_quoted = copy_columns_have(&options->force_quote, name, dialect);
        if (!fields[i].is_omitted)
            *ARENA_PUSH(arena, copied.names, copied.count) = name;
    }
    const char *stray = copy_columns_stray(&options->force_quote, &copied, dialect);

    if (stray) {
        host_refuse(error, "42703", "FORCE_QUOTE names \"%s\", which is no column of this COPY",
                    stray);
        return NULL;
    }
    *writer = (struct copy_writer){
        options, out, fields, columns.count, copied.count, strlen(options->null), is_binary};
    find_special_bytes(writer);
    wire_put_copy_response(out, WIRE_COPY_OUT, is_binary, copied.count);
    if (options->header)
        put_header(writer, &copied);
    return writer;
}

static bool put_row(struct copy_writer *writer, struct wire_reader row)
{
    bool is_binary = writer->options->format == COPY_BINARY;
    size_t left = writer->copied_count;

    if (wire_get_u16(&row) != writer->field_count)
        return false;
    size_t begun = begin_data(writer);

    if (is_binary)
        wire_put_u16(writer->out, (uint16_t)left);
    for (size_t i = 0; i < writer->field_count; i++) {
        struct wire_value value = wire_get_value(&row);

        if (writer->fields[i].is_omitted)
            continue;
        if (is_binary)
            wire_put_value(writer->out, value);
        else
            put_field(writer, value, writer->fields[i].is_always_quoted, --left == 0);
    }
    wire_end(writer->out, begun);
    return wire_at_end(&row);
}

bool copy_writer_put(struct copy_writer *writer, struct wire_value rows)
{
    struct wire_message row;

    for (size_t at = 0; at < rows.length; at += row.size)
        if (wire_peek_message(rows.data + at, rows.length - at, &row) != WIRE_COMPLETE ||
            !put_row(writer, row.body))
            return false;
    return true;
}

void copy_writer_end(struct copy_writer *writer)
{
    if (writer->options->format == COPY_BINARY) {
        size_t begun = begin_data(writer);

        wire_put_u16(writer->out, WIRE_COPY_TRAILER);
        wire_end(writer->out, begun);
    }
    wire_put_empty(writer->out, WIRE_COPY_DONE);
}
