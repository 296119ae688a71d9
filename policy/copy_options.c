/* Reads the options of a COPY. Both syntaxes yield named values, which are then checked once. */
#include "policy/copy_options.h"

#include "base/text.h"

#include <string.h>
#include <strings.h>

enum option {
    OPTION_FORMAT,
    OPTION_FREEZE,
    OPTION_HEADER,
    OPTION_DELIMITER,
    OPTION_NULL,
    OPTION_DEFAULT,
    OPTION_QUOTE,
    OPTION_ESCAPE,
    OPTION_ENCODING,
    OPTION_FORCE_QUOTE,
    OPTION_FORCE_NOT_NULL,
    OPTION_FORCE_NULL,
    OPTION_COUNT,
};

static const struct {
    const char *name;
    bool needs_csv, needs_lines, only_in, only_out;
} known[OPTION_COUNT] = {
    [OPTION_FORMAT] = {"FORMAT"},
    [OPTION_FREEZE] = {"FREEZE"},
    [OPTION_HEADER] = {"HEADER"},
    [OPTION_DELIMITER] = {"DELIMITER", .needs_lines = true},
    [OPTION_NULL] = {"NULL", .needs_lines = true},
    [OPTION_DEFAULT] = {"DEFAULT", .needs_lines = true, .only_in = true},
    [OPTION_QUOTE] = {"QUOTE", .needs_csv = true},
    [OPTION_ESCAPE] = {"ESCAPE", .needs_csv = true},
    [OPTION_ENCODING] = {"ENCODING"},
    [OPTION_FORCE_QUOTE] = {"FORCE_QUOTE", .needs_csv = true, .only_out = true},
    [OPTION_FORCE_NOT_NULL] = {"FORCE_NOT_NULL", .needs_csv = true, .only_in = true},
    [OPTION_FORCE_NULL] = {"FORCE_NULL", .needs_csv = true, .only_in = true},
};

struct reading {
    const struct tokens *tokens;
    size_t at;
    struct arena *arena;
    struct copy_options *options;
    const char *values[OPTION_COUNT]; /* NULL for one that is not given */
    const char *why;
};

static bool fail(struct reading *reading, const char *why)
{
    reading->why = why;
    return false;
}

static bool accept(struct reading *reading, const char *word)
{
    bool is_there = token_is(reading->tokens, reading->at, word);

    reading->at += is_there;
    return is_there;
}

static enum token_kind next_kind(const struct reading *reading)
{
    return reading->tokens->items[reading->at].kind;
}

static bool give(struct reading *reading, enum option option, const char *value)
{
    if (reading->values[option])
        return fail(reading, arena_printf(reading->arena, "COPY's %s is given twice; give it once",
                                          known[option].name));
    reading->values[option] = value;
    return true;
}

/* NULL if no word, string or number is next. */
static const char *get_value(struct reading *reading)
{
    enum token_kind kind = next_kind(reading);

    if (kind != TOKEN_WORD && kind != TOKEN_QUOTED_NAME && kind != TOKEN_STRING &&
        kind != TOKEN_NUMBER)
        return NULL;
    return token_value(reading->tokens, reading->at++, reading->arena);
}

static bool read_value(struct reading *reading, enum option option)
{
    const char *value = get_value(reading);

    if (!value && (option == OPTION_FREEZE || option == OPTION_HEADER))
        value = "true";
    if (!value || text_valid_prefix(value, strlen(value)) < strlen(value))
        return fail(reading, arena_printf(reading->arena, "COPY's %s needs a value in UTF-8",
                                          known[option].name));
    return give(reading, option, value);
}

static bool read_columns(struct reading *reading, enum option option, bool bracketed)
{
    static const char advice[] = "COPY's FORCE options take a list of columns, or *";
    struct copy_options *options = reading->options;
    struct copy_columns *columns = option == OPTION_FORCE_QUOTE  ? &options->force_quote
                                   : option == OPTION_FORCE_NULL ? &options->force_null
                                                                 : &options->force_not_null;

    if (!give(reading, option, ""))
        return false;
    columns->all = accept(reading, "*");
    if (columns->all)
        return true;
    if (bracketed && !accept(reading, "("))
        return fail(reading, advice);
    do {
        const char *name = get_value(reading);

        if (!name)
            return fail(reading, advice);
        *ARENA_PUSH(reading->arena, columns->names, columns->count) = name;
    } while (accept(reading, ","));
    if (bracketed && !accept(reading, ")"))
        return fail(reading, advice);
    return true;
}

static bool fail_as_unknown(struct reading *reading)
{
    return fail(reading, "this is no option of COPY that Levee knows; it takes FORMAT, HEADER, "
                         "DELIMITER, NULL, DEFAULT, QUOTE, ESCAPE, FORCE_QUOTE, FORCE_NOT_NULL, "
                         "FORCE_NULL, ENCODING and FREEZE");
}

/* OPTION_COUNT if the next token names none. */
static enum option get_option(struct reading *reading)
{
    for (enum option option = 0; option < OPTION_COUNT; option++)
        if (accept(reading, known[option].name))
            return option;
    return OPTION_COUNT;
}

/* (FORMAT csv, HEADER), after its opening parenthesis. */
static bool read_list(struct reading *reading)
{
    do {
        enum option option = get_option(reading);

        if (option == OPTION_COUNT)
            return fail_as_unknown(reading);
        if (!(option >= OPTION_FORCE_QUOTE ? read_columns(reading, option, true)
                                           : read_value(reading, option)))
            return false;
    } while (accept(reading, ","));
    return accept(reading, ")") ? true : fail(reading, "COPY's options are separated by commas");
}

static bool read_old_force(struct reading *reading)
{
    if (accept(reading, "QUOTE"))
        return read_columns(reading, OPTION_FORCE_QUOTE, false);
    enum option option = accept(reading, "NOT") ? OPTION_FORCE_NOT_NULL : OPTION_FORCE_NULL;

    return accept(reading, "NULL") ? read_columns(reading, option, false)
                                   : fail_as_unknown(reading);
}

/* One of CSV HEADER DELIMITER AS ';'. */
static bool read_old_option(struct reading *reading)
{
    if (token_in(reading->tokens, reading->at, "CSV BINARY"))
        return give(reading, OPTION_FORMAT, get_value(reading));
    if (token_in(reading->tokens, reading->at, "HEADER FREEZE"))
        return give(reading, get_option(reading), "true");
    if (accept(reading, "FORCE"))
        return read_old_force(reading);
    if (!token_in(reading->tokens, reading->at, "DELIMITER NULL QUOTE ESCAPE ENCODING"))
        return fail_as_unknown(reading);
    enum option option = get_option(reading);

    accept(reading, "AS");
    if (next_kind(reading) != TOKEN_STRING)
        return fail(reading, arena_printf(reading->arena, "COPY's %s takes a quoted string",
                                          known[option].name));
    return read_value(reading, option);
}

static bool is_over(const struct reading *reading)
{
    return next_kind(reading) == TOKEN_END || token_in(reading->tokens, reading->at, "WHERE ;");
}

static bool read_all(struct reading *reading)
{
    if (token_is(reading->tokens, reading->at + 1, "DELIMITERS"))
        accept(reading, "USING");
    if (accept(reading, "DELIMITERS") && !read_value(reading, OPTION_DELIMITER))
        return false;
    accept(reading, "WITH");
    if (accept(reading, "(")) {
        if (!read_list(reading))
            return false;
        return is_over(reading) ? true : fail(reading, "a COPY ends after its options");
    }
    while (!is_over(reading))
        if (!read_old_option(reading))
            return false;
    return true;
}

/* The place of `value` in a list that ends with NULL, in any case; -1 if it is not there. */
static int place_among(const char *value, const char *const *list)
{
    for (int i = 0; list[i]; i++)
        if (strcasecmp(value, list[i]) == 0)
            return i;
    return -1;
}

static bool settle_format(struct reading *reading, bool loads)
{
    static const char *const formats[] = {
        [COPY_TEXT] = "text", [COPY_CSV] = "csv", [COPY_BINARY] = "binary", NULL};
    const char *given = reading->values[OPTION_FORMAT];
    int format = given ? place_among(given, formats) : COPY_TEXT;

    if (format < 0)
        return fail(reading, "COPY's FORMAT is text, csv or binary");
    reading->options->format = (enum copy_format)format;
    for (enum option option = 0; option < OPTION_COUNT; option++) {
        const char *needs = known[option].needs_csv && format != COPY_CSV        ? "FORMAT csv"
                            : known[option].needs_lines && format == COPY_BINARY ? "text or csv"
                            : known[option].only_in && !loads                    ? "COPY FROM"
                            : known[option].only_out && loads                    ? "COPY TO"
                                                                                 : NULL;

        if (needs && reading->values[option])
            return fail(reading, arena_printf(reading->arena, "COPY's %s works only with %s",
                                              known[option].name, needs));
    }
    return true;
}

static bool settle_header(struct reading *reading, bool loads)
{
    const char *header = reading->values[OPTION_HEADER];
    struct copy_options *options = reading->options;

    if (!header || place_among(header, (const char *[]){"false", "off", "0", NULL}) >= 0)
        return true;
    if (place_among(header, (const char *[]){"true", "on", "1", NULL}) >= 0)
        options->header = COPY_HEADER;
    else if (loads && strcasecmp(header, "match") == 0)
        options->header = COPY_MATCHED_HEADER;
    else
        return fail(reading, "COPY's HEADER is true or false, or with COPY FROM also match");
    if (options->format == COPY_BINARY)
        return fail(reading, "COPY's HEADER works only with text or csv");
    return true;
}

static bool settle_byte(struct reading *reading, enum option option, char usual, char *byte)
{
    const char *value = reading->values[option];

    *byte = value ? *value : usual;
    if (!value || strlen(value) == 1)
        return true;
    return fail(reading, arena_printf(reading->arena,
                                      "COPY's %s must be a single one-byte character; a tab is "
                                      "written E'\\t'",
                                      known[option].name));
}

static bool settle_marks(struct reading *reading)
{
    struct copy_options *options = reading->options;
    bool is_csv = options->format == COPY_CSV;
    const char *null = reading->values[OPTION_NULL];

    options->null = null ? null : is_csv ? "" : "\\N";
    if (!settle_byte(reading, OPTION_DELIMITER, is_csv ? ',' : '\t', &options->delimiter) ||
        !settle_byte(reading, OPTION_QUOTE, '"', &options->quote) ||
        !settle_byte(reading, OPTION_ESCAPE, options->quote, &options->escape))
        return false;
    if (strchr("\r\n", options->delimiter) || strpbrk(options->null, "\r\n"))
        return fail(reading, "COPY's DELIMITER and NULL cannot hold a line break");
    if (!is_csv && strchr("\\.abcdefghijklmnopqrstuvwxyz0123456789", options->delimiter))
        return fail(reading, "in COPY's text format the DELIMITER cannot be a backslash, a period, "
                             "a lower-case letter or a digit");
    if (is_csv && options->delimiter == options->quote)
        return fail(reading, "COPY's DELIMITER and QUOTE must differ");
    if (strchr(options->null, options->delimiter) ||
        (is_csv && strchr(options->null, options->quote)))
        return fail(reading, "COPY's NULL cannot hold the DELIMITER or the QUOTE");
    return true;
}

const char *copy_options_read(const struct tokens *tokens, size_t *at, bool loads,
                              struct copy_options *options, struct arena *arena)
{
    struct reading reading = {tokens, *at, arena, options};

    if (options->format == COPY_BINARY)
        reading.values[OPTION_FORMAT] = "binary";
    if (!read_all(&reading)) {
        *at = reading.at;
        return reading.why;
    }
    if (!settle_format(&reading, loads) || !settle_header(&reading, loads) ||
        !settle_marks(&reading))
        return reading.why;
    const char *encoding = reading.values[OPTION_ENCODING];

    options->is_recoded =
        encoding && place_among(encoding, (const char *[]){"utf8", "utf-8", "unicode", NULL}) < 0;
    options->has_default = reading.values[OPTION_DEFAULT] != NULL;
    *at = reading.at;
    return NULL;
}

bool copy_columns_have(const struct copy_columns *columns, const char *name, enum dialect dialect)
{
    for (size_t i = 0; i < columns->count; i++)
        if ((dialect == DIALECT_POSTGRES ? strcmp : strcasecmp)(columns->names[i], name) == 0)
            return true;
    return columns->all;
}

const char *copy_columns_stray(const struct copy_columns *columns,
                               const struct copy_columns *copied, enum dialect dialect)
{
    for (size_t i = 0; i < columns->count; i++)
        if (!copy_columns_have(copied, columns->names[i], dialect))
            return columns->names[i];
    return NULL;
}
