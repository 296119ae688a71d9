/* The escapes of COPY's text format, and the quotes of its CSV. */
#include "translator/copy/fields.h"

#include <string.h>

/* The value of the next byte as a digit, or -1. */
static int peek_digit(const struct wire_reader *line, int base)
{
    int byte = line->left ? *line->at : 0, letter = byte | 0x20;
    int digit = byte >= '0' && byte <= '9'       ? byte - '0'
                : letter >= 'a' && letter <= 'f' ? letter - 'a' + 10
                                                 : base;

    return digit < base ? digit : -1;
}

static char get_number(struct wire_reader *line, int base, int most_digits)
{
    int number = 0;

    for (; most_digits > 0 && peek_digit(line, base) >= 0; most_digits--) {
        number = number * base + peek_digit(line, base);
        wire_get_u8(line);
    }
    return (char)number;
}

/* What follows a backslash. */
static char get_escaped(struct wire_reader *line)
{
    if (peek_digit(line, 8) >= 0)
        return get_number(line, 8, 3);
    char letter = (char)wire_get_u8(line);

    if (letter == 'x' && peek_digit(line, 16) >= 0)
        return get_number(line, 16, 2);
    for (const char *pair = "b\bf\fn\nr\rt\tv\v"; *pair; pair += 2)
        if (pair[0] == letter)
            return pair[1];
    return letter;
}

/* These three return the end of what they wrote; NULL for a quote that is not closed. */
static char *get_quoted(const struct copy_options *options, struct wire_reader *line, char *to)
{
    while (line->left) {
        char byte = (char)wire_get_u8(line);

        if (byte == options->escape && line->left &&
            (*line->at == options->escape || *line->at == options->quote))
            byte = (char)wire_get_u8(line);
        else if (byte == options->quote)
            return to;
        *to++ = byte;
    }
    return NULL;
}

static char *get_csv(const struct copy_options *options, struct wire_reader *line, char *to)
{
    while (to && line->left && *line->at != options->delimiter) {
        char byte = (char)wire_get_u8(line);

        if (byte == options->quote)
            to = get_quoted(options, line, to);
        else
            *to++ = byte;
    }
    return to;
}

static char *get_text(const struct copy_options *options, struct wire_reader *line, char *to)
{
    while (line->left && *line->at != options->delimiter) {
        char byte = (char)wire_get_u8(line);

        if (byte != '\\')
            *to++ = byte;
        else if (line->left)
            *to++ = get_escaped(line);
    }
    return to;
}

bool copy_get_field(const struct copy_options *options, struct wire_reader *line, char **room,
                    struct copy_field *field)
{
    const char *raw = line->at;
    char *end = (options->format == COPY_CSV ? get_csv : get_text)(options, line, *room);

    if (!end)
        return false;
    size_t raw_length = (size_t)(line->at - raw);

    /* The marker is compared as it is written, and holds no quote. So a quoted one is a value. */
    *field = (struct copy_field){
        .value = {*room, (size_t)(end - *room)},
        .is_null = raw_length == strlen(options->null) && !memcmp(raw, options->null, raw_length),
        .is_last = line->left == 0,
    };
    *room = end;
    if (!field->is_last)
        wire_get_u8(line);
    return true;
}
