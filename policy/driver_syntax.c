/*
 * Translates E'' strings, the casts with which psycopg inlines values ('2020-01-02'::date) and
 * casts of parameters ($1::int). Any other cast is left for the scanner to refuse.
 */
#include "policy/driver_syntax.h"

#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum literal {
    LITERAL_TEXT,
    LITERAL_DATE,
    LITERAL_TIME,
    LITERAL_TIMESTAMP,
    LITERAL_TIMESTAMPTZ,
    LITERAL_UUID,
    LITERAL_BYTES,
    LITERAL_NUMBER,
    LITERAL_INTERVAL,
    LITERAL_COUNT,
};

static const struct {
    const char *name;
    enum literal literal;
} literal_types[] = {
    {"text", LITERAL_TEXT},
    {"varchar", LITERAL_TEXT},
    {"json", LITERAL_TEXT},
    {"jsonb", LITERAL_TEXT},
    {"inet", LITERAL_TEXT},
    {"timetz", LITERAL_TEXT},
    {"date", LITERAL_DATE},
    {"time", LITERAL_TIME},
    {"timestamp", LITERAL_TIMESTAMP},
    {"timestamp without time zone", LITERAL_TIMESTAMP},
    {"timestamptz", LITERAL_TIMESTAMPTZ},
    {"timestamp with time zone", LITERAL_TIMESTAMPTZ},
    {"uuid", LITERAL_UUID},
    {"bytea", LITERAL_BYTES},
    {"float", LITERAL_NUMBER},
    {"float4", LITERAL_NUMBER},
    {"float8", LITERAL_NUMBER},
    {"double precision", LITERAL_NUMBER},
    {"numeric", LITERAL_NUMBER},
    {"int2", LITERAL_NUMBER},
    {"int4", LITERAL_NUMBER},
    {"int8", LITERAL_NUMBER},
    {"interval", LITERAL_INTERVAL},
};

/* What stands before and after the value. Without `before`, the host has no such literal. */
struct spelling {
    const char *before, *after;
};

static const struct host_literals {
    struct spelling of[LITERAL_COUNT];
    const char *infinity;
    /* Stands between a time and its offset, on a host whose literals take no offset. */
    const char *before_offset;
    bool stores_intervals_as_time; /* its own intervals exist only next to + and - */
} literals_by_dialect[DIALECT_COUNT] = {
    [DIALECT_SQLITE] = {.of = {[LITERAL_TEXT] = {"'", "'"},
                               [LITERAL_DATE] = {"'", "'"},
                               [LITERAL_TIME] = {"'", "'"},
                               [LITERAL_TIMESTAMP] = {"'", "'"},
                               [LITERAL_TIMESTAMPTZ] = {"'", "'"},
                               [LITERAL_UUID] = {"'", "'"},
                               [LITERAL_BYTES] = {"X'", "'"},
                               [LITERAL_NUMBER] = {"(", ")"},
                               [LITERAL_INTERVAL] = {"'", " seconds'"}},
                        .infinity = "9e999"},
    [DIALECT_MYSQL] = {.of = {[LITERAL_TEXT] = {"'", "'"},
                              [LITERAL_DATE] = {"DATE '", "'"},
                              [LITERAL_TIME] = {"TIME '", "'"},
                              [LITERAL_TIMESTAMP] = {"TIMESTAMP '", "'"},
                              [LITERAL_TIMESTAMPTZ] = {"CONVERT_TZ(TIMESTAMP '", "', @@time_zone)"},
                              [LITERAL_UUID] = {"'", "'"},
                              [LITERAL_BYTES] = {"X'", "'"},
                              [LITERAL_NUMBER] = {"(", ")"},
                              [LITERAL_INTERVAL] = {"INTERVAL ", " SECOND "}},
                       .before_offset = "', '",
                       .stores_intervals_as_time = true},
    [DIALECT_TSQL] = {.of = {[LITERAL_TEXT] = {"N'", "'"},
                             [LITERAL_DATE] = {"CAST('", "' AS date)"},
                             [LITERAL_TIME] = {"CAST('", "' AS time)"},
                             [LITERAL_TIMESTAMP] = {"CAST('", "' AS datetime2)"},
                             [LITERAL_TIMESTAMPTZ] = {"CAST('", "' AS datetimeoffset)"},
                             [LITERAL_UUID] = {"CAST('", "' AS uniqueidentifier)"},
                             [LITERAL_BYTES] = {"0x", " "},
                             [LITERAL_NUMBER] = {"(", ")"}}},
    [DIALECT_GENERIC] = {.of = {[LITERAL_TEXT] = {"'", "'"},
                                [LITERAL_DATE] = {"DATE '", "'"},
                                [LITERAL_TIME] = {"TIME '", "'"},
                                [LITERAL_TIMESTAMP] = {"TIMESTAMP '", "'"},
                                [LITERAL_TIMESTAMPTZ] = {"TIMESTAMP '", "'"},
                                [LITERAL_UUID] = {"'", "'"},
                                [LITERAL_BYTES] = {"X'", "'"},
                                [LITERAL_NUMBER] = {"(", ")"},
                                [LITERAL_INTERVAL] = {"INTERVAL '", "' SECOND "}}},
};

enum { DATE_BYTES = sizeof "2020-01-02" - 1, MICROSECONDS = 1000000 };

struct translation {
    struct statement *statement;
    const struct tokens *tokens;
    const struct host_literals *host;
    struct editor editor;
    struct arena *arena;
};

/* ---- Values. Each returns what stands inside the spelling, or NULL if the host cannot hold it. */

static const char *text_content(const struct translation *translation, const char *value)
{
    const struct tokens *tokens = translation->tokens;
    const char *doubled = lex_backslash_escapes(tokens->dialect, tokens->modes) ? "'\\" : "'";
    char *content = arena_array(translation->arena, strlen(value) + 1, 2), *out = content;

    for (; *value; value++) {
        if (strchr(doubled, *value))
            *out++ = *value;
        *out++ = *value;
    }
    return content;
}

/* With the space that these engines write themselves, since SQLite compares times as text. */
static const char *timestamp_content(const struct translation *translation, char *value, bool zoned)
{
    if (strlen(value) <= DATE_BYTES || value[strspn(value, "0123456789-+:. T")])
        return NULL;
    if (value[DATE_BYTES] == 'T')
        value[DATE_BYTES] = ' ';
    if (!zoned || !translation->host->before_offset)
        return value;
    const char *offset = strpbrk(value + DATE_BYTES, "+-");

    if (!offset || strlen(offset) > strlen("+00:00"))
        return NULL;
    return arena_printf(translation->arena, "%.*s%s%s%s", (int)(offset - value), value,
                        translation->host->before_offset, offset, strchr(offset, ':') ? "" : ":00");
}

/* From either of bytea's two formats to hexadecimal digits. */
static const char *bytes_content(const struct translation *translation, const char *value)
{
    if (strncmp(value, "\\x", 2) == 0) {
        size_t digits = strspn(value + 2, "0123456789abcdefABCDEF");

        return digits % 2 || value[2 + digits] ? NULL : value + 2;
    }
    char *content = arena_array(translation->arena, strlen(value) + 1, 2);

    for (char *out = content; *value; out += 2) {
        char byte = *value++;

        if (byte == '\\' && *value == '\\') {
            value++;
        } else if (byte == '\\') {
            for (int i = 0; i < 3; i++) {
                if (*value < '0' || *value > (i ? '7' : '3'))
                    return NULL;
                byte = (char)((i ? (unsigned char)byte << 3 : 0) | (*value++ - '0'));
            }
        }
        text_hex(out, &byte, 1);
    }
    return content;
}

static const char *number_content(const struct translation *translation, const char *value)
{
    const char *infinity = translation->host->infinity;
    int sign = *value == '-';
    char *end;

    if (strcasecmp(value + sign, "Infinity") == 0 || strcasecmp(value + sign, "inf") == 0)
        return infinity ? arena_printf(translation->arena, "%.*s%s", sign, value, infinity) : NULL;
    if (!*value || value[strspn(value, "0123456789+-.eE")])
        return NULL;
    (void)strtod(value, &end);
    return *end ? NULL : value;
}

/* psycopg2's "-1 days 2.000003 seconds". */
static bool parse_interval(const char *value, int64_t *microseconds)
{
    static const char *const units[] = {" days ", ".", " seconds"};
    int64_t parts[COUNT_OF(units)];

    for (size_t i = 0; i < COUNT_OF(units); i++) {
        size_t sign = i == 0 && *value == '-', digits = strspn(value + sign, "0123456789");

        if (!digits || digits > 7 || (i == 2 && digits != 6))
            return false;
        parts[i] = strtol(value, NULL, 10);
        value += sign + digits;
        if (strncmp(value, units[i], strlen(units[i])) != 0)
            return false;
        value += strlen(units[i]);
    }
    *microseconds = (parts[0] * 86400 + parts[1]) * MICROSECONDS + parts[2];
    return !*value;
}

static const char *interval_content(const struct translation *translation, const char *value,
                                    bool as_time)
{
    int64_t total;

    if (!parse_interval(value, &total))
        return NULL;
    const char *sign = total < 0 ? "-" : "";
    int64_t seconds = imaxabs(total) / MICROSECONDS;
    int fraction = (int)(imaxabs(total) % MICROSECONDS);
    const char *decimals = fraction ? arena_printf(translation->arena, ".%06d", fraction) : "";

    if (!as_time)
        return arena_printf(translation->arena, "%s%" PRId64 "%s", sign, seconds, decimals);
    return arena_printf(translation->arena, "%s%02" PRId64 ":%02d:%02d%s", sign, seconds / 3600,
                        (int)(seconds / 60 % 60), (int)(seconds % 60), decimals);
}

/* ---- Tokens ---- */

/* The type of a cast at `*at`, in lower case and without modifiers, or NULL. Moves past it. */
static const char *get_cast(const struct translation *translation, size_t *at)
{
    const struct tokens *tokens = translation->tokens;

    if (!token_is(tokens, *at, "::") || tokens->items[*at + 1].kind != TOKEN_WORD)
        return NULL;
    char *type = token_value(tokens, *at + 1, translation->arena);
    size_t end = *at + 2;

    if (token_in(tokens, end, "PRECISION VARYING"))
        type = arena_printf(translation->arena, "%s %s", type,
                            token_value(tokens, end++, translation->arena));
    if (token_is(tokens, end, "(")) {
        do
            end++;
        while (tokens->items[end].kind == TOKEN_NUMBER || token_is(tokens, end, ","));
        if (!token_is(tokens, end++, ")"))
            return NULL;
    }
    if (token_in(tokens, end, "WITH WITHOUT") && token_is(tokens, end + 1, "TIME") &&
        token_is(tokens, end + 2, "ZONE")) {
        type = arena_printf(translation->arena, "%s %s time zone", type,
                            token_value(tokens, end, translation->arena));
        end += 3;
    }
    /* An array type, whose brackets SQLite and T-SQL would take for an alias. */
    if (tokens->text[tokens->items[end - 1].start + tokens->items[end - 1].length] == '[')
        return NULL;
    for (char *byte = type; *byte; byte++)
        *byte = (char)tolower((unsigned char)*byte);
    *at = end;
    return type;
}

static void translate_parameter(struct translation *translation, size_t at)
{
    struct statement *statement = translation->statement;
    size_t end = at + 1;
    const char *type = get_cast(translation, &end);

    if (!type)
        return;
    if (!statement->parameter_casts)
        statement->parameter_casts = arena_array(translation->arena, statement->parameter_count,
                                                 sizeof *statement->parameter_casts);
    statement->parameter_casts[token_parameter(translation->tokens, at) - 1] = type;
    editor_replace(&translation->editor, token_span(translation->tokens, at + 1, end), " ");
}

/* The kind of literal that a cast at `*end` makes of the string before it. Moves past that cast. */
static enum literal get_literal_cast(const struct translation *translation, size_t *end)
{
    size_t after = *end;
    const char *type = get_cast(translation, &after);

    /* A modifier would round or cut the value. */
    for (size_t at = *end; at < after; at++)
        if (token_is(translation->tokens, at, "("))
            return LITERAL_TEXT;
    for (size_t i = 0; type && i < COUNT_OF(literal_types); i++) {
        if (strcmp(type, literal_types[i].name) == 0) {
            *end = after;
            return literal_types[i].literal;
        }
    }
    return LITERAL_TEXT;
}

/* The host's literal for the string at `at`, which a cast follows up to `end`; or NULL. */
static const char *host_literal(const struct translation *translation, enum literal literal,
                                size_t at, size_t end)
{
    const struct tokens *tokens = translation->tokens;
    char *value = token_value(tokens, at, translation->arena);
    const char *content;

    if (literal == LITERAL_BYTES && tokens->text[tokens->items[at].start] == '\'' &&
        strncmp(tokens->text + tokens->items[at].start, "'\\x", 3) == 0)
        /* Read by the host's rules, the backslash may have been lost. */
        value = arena_copy(translation->arena, tokens->text + tokens->items[at].start + 1,
                           tokens->items[at].length - 2);
    if (value[text_valid_prefix(value, strlen(value))])
        return NULL;
    if (literal == LITERAL_TIMESTAMP || literal == LITERAL_TIMESTAMPTZ) {
        content = timestamp_content(translation, value, literal == LITERAL_TIMESTAMPTZ);
    } else if (literal == LITERAL_BYTES) {
        content = bytes_content(translation, value);
    } else if (literal == LITERAL_NUMBER) {
        content = number_content(translation, value);
    } else if (literal == LITERAL_INTERVAL) {
        bool as_time = translation->host->stores_intervals_as_time &&
                       !token_in(tokens, at - 1, "+ -") && !token_is(tokens, end, "+");

        content = interval_content(translation, value, as_time);
        literal = as_time ? LITERAL_TIME : literal;
    } else {
        content = text_content(translation, value);
    }
    const struct spelling *spelling = &translation->host->of[literal];
    bool touches =
        at && tokens->items[at - 1].kind != TOKEN_SYMBOL &&
        tokens->items[at - 1].start + tokens->items[at - 1].length == tokens->items[at].start;

    if (!content || !spelling->before)
        return NULL;
    return arena_printf(translation->arena, "%s%s%s%s", touches ? " " : "", spelling->before,
                        content, spelling->after);
}

static bool translate_string(struct translation *translation, size_t at)
{
    const struct tokens *tokens = translation->tokens;
    char first = tokens->text[tokens->items[at].start];
    bool escaped = first == 'E' || first == 'e';
    size_t end = at + 1;

    if (!escaped && first != '\'')
        return true;
    enum literal literal = get_literal_cast(translation, &end);

    if (!escaped && end == at + 1)
        return true;
    const char *replacement = host_literal(translation, literal, at, end);

    if (!replacement)
        return statement_refuse(translation->statement, REASON_UNCLASSIFIABLE,
                                tokens->items[at].start,
                                "this host has no literal with exactly this value; "
                                "write the value in the host's own dialect");
    editor_replace(&translation->editor, token_span(tokens, at, end), replacement);
    return true;
}

bool driver_syntax_translate(struct statement *statement, struct arena *arena)
{
    const struct tokens *tokens = &statement->tokens;
    struct translation translation = {statement, tokens, &literals_by_dialect[tokens->dialect],
                                      .editor = statement_editor(statement, arena), .arena = arena};

    for (size_t at = 0; at < tokens->count; at++) {
        if (tokens->items[at].kind == TOKEN_PARAMETER)
            translate_parameter(&translation, at);
        else if (tokens->items[at].kind == TOKEN_STRING && !translate_string(&translation, at))
            return false;
    }
    if (!translation.editor.count)
        return true;
    return statement_adopt(statement, &translation.editor);
}
