/* Finds the lines or binary rows in COPY's data, and makes each a row of values. */
#include "translator/copy/reader.h"

#include "base/bounds.h"
#include "base/text.h"
#include "translator/copy/fields.h"
#include "wire/copy.h"

#include <string.h>

#define BAD_FORMAT "22P04"

enum line_break { BREAK_UNKNOWN, BREAK_LF, BREAK_CR, BREAK_CRLF };

struct copy_reader {
    const struct copy_options *options;
    const struct copy_columns *columns;
    bool *never_null, *quoted_null; /* FORCE_NOT_NULL and FORCE_NULL, for each column */
    struct buf input, decoded;
    size_t start; /* of the next row in `input` */
    bool input_ended, past_header, past_end;
    uint64_t line;

    /* The search for the end of the line goes on where the last block ended. */
    size_t scanned;
    bool in_quotes, after_escape;
    enum line_break line_break; /* the first line's, which all must have */
};

struct copy_reader *copy_reader_new(const struct copy_options *options,
                                    const struct copy_columns *columns, struct arena *arena)
{
    struct copy_reader *reader = arena_alloc(arena, sizeof *reader);

    *reader =
        (struct copy_reader){options, columns, arena_array(arena, columns->count, sizeof(bool)),
                             arena_array(arena, columns->count, sizeof(bool))};
    for (size_t i = 0; i < columns->count; i++) {
        const char *name = columns->names[i];

        reader->never_null[i] = copy_columns_have(&options->force_not_null, name, DIALECT_GENERIC);
        reader->quoted_null[i] = copy_columns_have(&options->force_null, name, DIALECT_GENERIC);
    }
    return reader;
}

void copy_reader_free(struct copy_reader *reader)
{
    buf_free(&reader->input);
    buf_free(&reader->decoded);
}

struct buf *copy_reader_input(struct copy_reader *reader)
{
    if (reader->start)
        buf_consume(&reader->input, reader->start);
    reader->start = 0;
    return &reader->input;
}

void copy_reader_end_input(struct copy_reader *reader)
{
    reader->input_ended = true;
}

uint64_t copy_reader_line(const struct copy_reader *reader)
{
    return reader->line;
}

static struct wire_reader unread(const struct copy_reader *reader)
{
    size_t left = reader->input.length - reader->start;

    return (struct wire_reader){left ? reader->input.data + reader->start : "", left};
}

/* For a fault in the row that is not whole yet. */
static enum copy_reading fail_ahead(struct copy_reader *reader, const char *sqlstate,
                                    const char *what, struct host_error *error)
{
    reader->line++;
    host_refuse(error, sqlstate, "%s", what);
    return COPY_READ_FAILED;
}

static enum copy_reading refuse_long_row(struct copy_reader *reader, struct host_error *error)
{
    return fail_ahead(reader, "54000",
                      "limit_exceeded: a row of COPY may have 16 MiB on this host; look for a "
                      "quote that is not closed",
                      error);
}

/* Text and CSV. */

/* Follows the quotes and backslashes, and tells whether `byte` is a line break outside them. */
static bool ends_line(struct copy_reader *reader, char byte)
{
    const struct copy_options *options = reader->options;
    bool was_escaped = reader->after_escape, is_break = byte == '\n' || byte == '\r';

    if (options->format == COPY_TEXT) {
        reader->after_escape = byte == '\\' && !was_escaped;
        return is_break && !was_escaped;
    }
    reader->after_escape =
        reader->in_quotes && byte == options->escape && byte != options->quote && !was_escaped;
    if (byte == options->quote && !was_escaped)
        reader->in_quotes = !reader->in_quotes;
    if (reader->in_quotes && byte == (reader->line_break == BREAK_CR ? '\r' : '\n'))
        reader->line++;
    return is_break && !reader->in_quotes;
}

/* `rest` starts with a line break. */
static enum line_break break_at(const struct copy_reader *reader, const char *rest, size_t left)
{
    if (*rest == '\n')
        return BREAK_LF;
    return left > 1 && rest[1] == '\n' && reader->line_break != BREAK_CR ? BREAK_CRLF : BREAK_CR;
}

static enum copy_reading get_line(struct copy_reader *reader, struct wire_reader *line,
                                  struct host_error *error)
{
    struct wire_reader data = unread(reader);
    /* What a final CR means depends on the byte after it. */
    size_t end = data.left - (data.left && !reader->input_ended && data.at[data.left - 1] == '\r');
    size_t at = reader->scanned, break_length = 0;

    while (at < end && !ends_line(reader, data.at[at]))
        at++;
    reader->scanned = at;
    if (at > MAX_PARAMETER_BYTES)
        return refuse_long_row(reader, error);
    if (at < end) {
        enum line_break found = break_at(reader, data.at + at, data.left - at);

        if (reader->line_break && found != reader->line_break)
            return fail_ahead(
                reader, BAD_FORMAT,
                "a line break differs from the first line's; end all lines alike, and "
                "inside a value write \\n or \\r, or in CSV quote it",
                error);
        reader->line_break = found;
        break_length = found == BREAK_CRLF ? 2 : 1;
    } else if (!reader->input_ended) {
        return COPY_READ_HUNGRY;
    } else if (at == 0) {
        return COPY_READ_OVER;
    }
    *line = (struct wire_reader){data.at, at};
    reader->start += at + break_length;
    reader->scanned = 0;
    reader->line++;
    return COPY_READ_ROW;
}

static bool check_text(struct wire_value text, struct host_error *error)
{
    if (text_valid_prefix(text.data, text.length) == text.length &&
        !memchr(text.data, '\0', text.length))
        return true;
    return host_refuse(error, "22021",
                       "the data holds a NUL or bytes that are not UTF-8; convert it to UTF-8");
}

/* PostgreSQL 15 drops all that follows such a marker, and later versions refuse it. */
static bool has_stray_marker(struct wire_reader line)
{
    for (size_t at = 0; at + 1 < line.left; at++)
        if (line.at[at] == '\\' && line.at[++at] == '.')
            return true;
    return false;
}

static bool split_line(struct copy_reader *reader, struct wire_reader line,
                       struct wire_value *values, struct host_error *error)
{
    const struct copy_options *options = reader->options;
    char *room = buf_reserve(&reader->decoded, line.left + 1);
    struct copy_field field = {0};

    if (!room)
        return host_refuse(error, "53200", "a row does not fit in the session's memory");
    if (options->format == COPY_TEXT && has_stray_marker(line))
        return host_refuse(error, BAD_FORMAT,
                           "the end-of-copy marker \\. is not alone on its line; write a backslash "
                           "in a value as \\\\");
    for (size_t i = 0; i < reader->columns->count; i++) {
        if (field.is_last)
            return host_refuse(error, BAD_FORMAT, "missing data for column %zu of %zu", i + 1,
                               reader->columns->count);
        if (!copy_get_field(options, &line, &room, &field))
            return host_refuse(error, BAD_FORMAT, "unterminated CSV quoted field");
        bool spells_null = field.value.length == strlen(options->null) &&
                           memcmp(field.value.data, options->null, field.value.length) == 0;
        bool is_null =
            field.is_null ? !reader->never_null[i] : reader->quoted_null[i] && spells_null;

        values[i] = is_null ? (struct wire_value){0} : field.value;
        if (!is_null && !check_text(field.value, error))
            return false;
    }
    if (!field.is_last)
        return host_refuse(error, BAD_FORMAT, "extra data after the last of %zu columns",
                           reader->columns->count);
    return true;
}

static bool match_header(struct copy_reader *reader, struct wire_reader line,
                         struct wire_value *values, struct host_error *error)
{
    if (!split_line(reader, line, values, error))
        return false;
    for (size_t i = 0; i < reader->columns->count; i++) {
        const char *name = reader->columns->names[i];

        if (!values[i].data || values[i].length != strlen(name) ||
            memcmp(values[i].data, name, values[i].length) != 0)
            return host_refuse(error, BAD_FORMAT,
                               "field %zu of the header line is not the name of its column", i + 1);
    }
    return true;
}

static enum copy_reading next_line(struct copy_reader *reader, struct wire_value *values,
                                   struct host_error *error)
{
    struct wire_reader line = {0};
    enum copy_reading reading;

    while ((reading = get_line(reader, &line, error)) == COPY_READ_ROW) {
        bool is_header = reader->options->header && !reader->past_header, ok = true;

        reader->past_header = true;
        if (line.left == 2 && memcmp(line.at, "\\.", 2) == 0)
            reader->past_end = true;
        else if (reader->past_end && line.left)
            ok = host_refuse(
                error, BAD_FORMAT,
                "data follows the end-of-copy marker \\.; if that is a value, quote it");
        else if (is_header && reader->options->header == COPY_MATCHED_HEADER)
            ok = match_header(reader, line, values, error);
        else if (!is_header && !reader->past_end)
            return split_line(reader, line, values, error) ? COPY_READ_ROW : COPY_READ_FAILED;
        if (!ok)
            return COPY_READ_FAILED;
    }
    return reading;
}

/* Binary. */

static enum copy_reading await_more(struct copy_reader *reader, struct host_error *error)
{
    if (unread(reader).left > MAX_PARAMETER_BYTES)
        return refuse_long_row(reader, error);
    if (!reader->input_ended)
        return COPY_READ_HUNGRY;
    return fail_ahead(reader, BAD_FORMAT, "unexpected end of the binary data", error);
}

static enum copy_reading pass_signature(struct copy_reader *reader, struct host_error *error)
{
    enum { CRITICAL_FLAGS_SHIFT = 16 };
    struct wire_reader data = unread(reader);
    const char *signature = wire_get_bytes(&data, sizeof WIRE_COPY_SIGNATURE);
    uint32_t flags = wire_get_u32(&data);

    wire_get_bytes(&data, wire_get_u32(&data)); /* an extension */
    if ((signature && memcmp(signature, WIRE_COPY_SIGNATURE, sizeof WIRE_COPY_SIGNATURE) != 0) ||
        flags >> CRITICAL_FLAGS_SHIFT)
        return fail_ahead(reader, BAD_FORMAT,
                          "the data does not start as COPY's binary format does", error);
    if (data.failed)
        return await_more(reader, error);
    reader->start = reader->input.length - data.left;
    reader->past_header = true;
    return COPY_READ_ROW;
}

static enum copy_reading next_binary(struct copy_reader *reader, struct wire_value *values,
                                     struct host_error *error)
{
    enum copy_reading reading = reader->past_header ? COPY_READ_ROW : pass_signature(reader, error);

    if (reading != COPY_READ_ROW)
        return reading;
    struct wire_reader data = unread(reader);

    /* The trailer may be left out. */
    if (data.left == 0)
        return reader->input_ended ? COPY_READ_OVER : COPY_READ_HUNGRY;
    size_t count = wire_get_u16(&data);

    if (count == WIRE_COPY_TRAILER && data.left)
        return fail_ahead(reader, BAD_FORMAT, "data follows the end of the binary data", error);
    if (count == WIRE_COPY_TRAILER)
        return reader->input_ended ? COPY_READ_OVER : COPY_READ_HUNGRY;
    if (!data.failed && count != reader->columns->count)
        return fail_ahead(reader, BAD_FORMAT, "a row has not as many fields as there are columns",
                          error);
    for (size_t i = 0; i < count; i++)
        values[i] = wire_get_value(&data);
    if (data.failed)
        return await_more(reader, error);
    reader->start = reader->input.length - data.left;
    reader->line++;
    return COPY_READ_ROW;
}

enum copy_reading copy_reader_next(struct copy_reader *reader, struct wire_value *values,
                                   struct host_error *error)
{
    enum copy_reading reading =
        reader->input.failed
            ? fail_ahead(reader, "53200", "a row does not fit in the session's memory", error)
            : (reader->options->format == COPY_BINARY ? next_binary : next_line)(reader, values,
                                                                                 error);

    if (reading == COPY_READ_FAILED)
        error->copy_line = reader->line;
    return reading;
}
