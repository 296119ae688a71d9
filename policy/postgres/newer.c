/*
 * The phrases of PostgreSQL 16 and later, and what stands in for each.
 *
 * Most of their words can also be names, and a stand-in must never swallow the name of a table,
 * type or function. So a phrase becomes something that the grammar accepts only after a complete
 * value, such as a comma or ISNULL. Where the words were names, the stand-in does not parse, and
 * the statement is refused. The few phrases that are dropped are fixed by the tokens beside them.
 */
#include "policy/postgres/newer.h"

#include "policy/outline.h"

#include <string.h>

/* What the phrase stands directly inside, as bits. */
enum setting {
    ANYWHERE = 1,
    IN_DDL = 2,
    IN_JSON_CALL = 4,
    IN_JSON_TABLE = 8,
    IN_COLUMNS = 16, /* of JSON_TABLE */
    IN_XMLSERIALIZE = 32,
    IN_FOREIGN_KEY = 64, /* either list of columns */
    IN_JSON = IN_JSON_CALL | IN_COLUMNS,
};

#define NAME "_"
#define STRING "'"
#define VALUE_END "$"
#define AFTER_CONSTRAINT ", ) NOT PRIMARY UNIQUE"
#define BEHAVIOURS "ERROR NULL TRUE FALSE UNKNOWN"

static const struct phrase {
    unsigned since;
    unsigned settings;
    /* Each is words that token_in takes, or one of the three kinds above. With ? it is optional. */
    const char *words[12];
    const char *stand_in;
    /* What must come before and after it, if anything. */
    const char *after, *before;
} phrases[] = {
    {16, ANYWHERE, {"IS", "?NOT", "JSON", "?VALUE ARRAY OBJECT SCALAR"}, "ISNULL"},
    {16, IN_JSON, {"WITH WITHOUT", "UNIQUE", "?KEYS"}, ",0"},
    {16, ANYWHERE, {"WITH WITHOUT", "UNIQUE", "?KEYS"}, "ISNULL"},
    {16, IN_JSON_CALL, {":"}, ","},
    {16, IN_JSON_CALL, {"VALUE"}, ",", VALUE_END},
    {16, IN_JSON, {"FORMAT", "JSON", "ENCODING", NAME}, ",0"},
    {16, IN_JSON, {"FORMAT", "JSON"}, ",0"},
    {16, IN_JSON_CALL, {"NULL ABSENT", "ON", "NULL"}, ",0"},
    {16, IN_JSON_CALL, {"RETURNING"}, "NULL::", "("},
    {16, IN_JSON_CALL, {"RETURNING"}, ",NULL::"},
    {16, IN_XMLSERIALIZE, {"?NO", "INDENT"}, "", VALUE_END, ")"},
    {16, IN_DDL, {"STORAGE", "DEFAULT"}, "STORAGE PLAIN", "SET"},
    {16, IN_DDL, {"STORAGE", "PLAIN EXTERNAL EXTENDED MAIN DEFAULT"}, "NULL", VALUE_END},

    {17, ANYWHERE, {"AT", "LOCAL"}, "ISNULL", VALUE_END},
    {17, ANYWHERE, {"NOT", "MATCHED", "BY", "SOURCE"}, "MATCHED", "WHEN"},
    {17, ANYWHERE, {"NOT", "MATCHED", "BY", "TARGET"}, "NOT MATCHED", "WHEN"},
    {17, IN_JSON_CALL, {"PASSING"}, ",", VALUE_END},
    {17, IN_JSON, {"AS", NAME}, ",0"},
    {17, IN_JSON, {"WITH WITHOUT", "?CONDITIONAL UNCONDITIONAL", "?ARRAY", "WRAPPER"}, ",0"},
    {17, IN_JSON, {"KEEP OMIT", "QUOTES", "ON", "SCALAR", "STRING"}, ",0"},
    {17, IN_JSON, {"KEEP OMIT", "QUOTES"}, ",0"},
    {17, IN_JSON, {BEHAVIOURS, "ON", "EMPTY ERROR"}, ",0", VALUE_END},
    {17, IN_JSON, {"EMPTY", "?ARRAY OBJECT", "ON", "EMPTY ERROR"}, ",0", VALUE_END},
    {17, IN_JSON, {"DEFAULT"}, ","},
    {17, IN_JSON, {"ON", "EMPTY ERROR"}, ",0"},
    {17, IN_JSON_TABLE | IN_COLUMNS, {"COLUMNS"}, ",ROW", VALUE_END, "("},
    {17, IN_COLUMNS, {"NESTED", "?PATH"}, "", "( ,", STRING},
    {17, IN_COLUMNS, {NAME, "FOR", "ORDINALITY"}, "0", "( ,"},
    {17, IN_COLUMNS, {NAME}, "NULL::", "( ,"},
    {17, IN_COLUMNS, {"?EXISTS", "PATH"}, ",", VALUE_END, STRING},
    {17, IN_COLUMNS, {"EXISTS"}, ",0", VALUE_END},
    {17, IN_DDL, {"SET", "EXPRESSION", "AS"}, "SET DEFAULT"},
    {17, IN_DDL, {"SET", "STATISTICS", "DEFAULT"}, "SET STATISTICS 0"},
    {17, IN_DDL, {"SET", "ACCESS", "METHOD", "DEFAULT"}, "SET ACCESS METHOD heap"},
    {17, IN_DDL, {"NOT", "NULL"}, "CHECK (true)", "ADD", ","},
    {17, IN_DDL, {"CONSTRAINT", NAME, "NOT", "NULL"}, "CHECK (true)", "ADD", ","},

    {18, ANYWHERE, {"WITH", "(", "OLD NEW", "AS", NAME, ")"}, "", "RETURNING"},
    {18,
     ANYWHERE,
     {"WITH", "(", "OLD NEW", "AS", NAME, ",", "OLD NEW", "AS", NAME, ")"},
     "",
     "RETURNING"},
    {18, IN_DDL, {"WITHOUT", "OVERLAPS"}, "", VALUE_END, ")"},
    {18, IN_FOREIGN_KEY, {"PERIOD", NAME}, "period", ",", ")"},
    {18, IN_DDL, {"NOT", "ENFORCED"}, "", VALUE_END, AFTER_CONSTRAINT},
    {18, IN_DDL, {"ENFORCED"}, "", ") DEFERRABLE", AFTER_CONSTRAINT},
    {18, IN_DDL, {"NOT", "VALID", "ENFORCED"}, "NOT VALID", VALUE_END},
    {18, IN_DDL, {"CONSTRAINT", NAME, "?NO", "ENFORCED INHERIT"}, "CONSTRAINT named", "ALTER"},
    {18, IN_DDL, {"NOT", "NULL", "NO", "INHERIT"}, "NOT NULL", VALUE_END},
    {18, IN_DDL, {"NOT", "NULL", NAME}, "CHECK (true)", "ADD ( ,"},
    {18, IN_DDL, {"CONSTRAINT", NAME, "NOT", "NULL", NAME}, "CHECK (true)", "ADD ( ,"},
};

struct reading {
    const struct tokens *tokens;
    struct outline outline;
    struct editor *editor;
    unsigned grammar;
    unsigned *settings; /* for each opening bracket: that of what it holds */
    size_t operator_at; /* the last word that became a comma, and so ends no value */
};

static bool ends_value(const struct reading *reading, size_t at)
{
    const struct tokens *tokens = reading->tokens;

    if (at >= tokens->count || at == reading->operator_at)
        return false;
    if (tokens->items[at].kind == TOKEN_SYMBOL)
        return token_in(tokens, at, ") ]");
    return token_is(tokens, at - 1, ".") ||
           !token_in(tokens, at, "AND OR NOT IS AS FROM SELECT SET ADD COLUMN EXISTS RETURNING") ||
           (token_is(tokens, at, "EXISTS") && !token_in(tokens, at - 1, "IF NOT"));
}

static bool token_fits(const struct reading *reading, size_t at, const char *words)
{
    const struct tokens *tokens = reading->tokens;

    if (strcmp(words, NAME) == 0)
        return outline_is_name(tokens, at);
    if (strcmp(words, STRING) == 0)
        return at < tokens->count && tokens->items[at].kind == TOKEN_STRING;
    if (strcmp(words, VALUE_END) == 0)
        return ends_value(reading, at);
    /* The end of the statement ends a list too. */
    return token_in(tokens, at, words) || (at == tokens->count && strchr(words, ','));
}

/* The token after the phrase if it starts at `at`, else 0. */
static size_t match(const struct reading *reading, const struct phrase *phrase, size_t at)
{
    if (phrase->after && !token_fits(reading, at - 1, phrase->after))
        return 0;
    for (const char *const *word = phrase->words; *word; word++) {
        bool optional = **word == '?';

        if (at < reading->tokens->count && token_fits(reading, at, *word + optional))
            at++;
        else if (!optional)
            return 0;
    }
    return !phrase->before || token_fits(reading, at, phrase->before) ? at : 0;
}

static unsigned setting_at(const struct reading *reading, size_t at)
{
    size_t parent = reading->outline.nodes[at].parent;

    return ANYWHERE | (token_in(reading->tokens, 0, "CREATE ALTER") ? IN_DDL : 0) |
           (parent == NO_TOKEN ? 0 : reading->settings[parent]);
}

/* Returns the token after the phrase that it replaced, or 0. */
static size_t replace_phrase(struct reading *reading, size_t at)
{
    unsigned setting = setting_at(reading, at);

    if (token_is(reading->tokens, at - 1, "."))
        return 0;
    for (size_t i = 0; i < COUNT_OF(phrases); i++) {
        const struct phrase *phrase = &phrases[i];
        bool applies = phrase->since > reading->grammar && (phrase->settings & setting);
        size_t end = applies ? match(reading, phrase, at) : 0;

        if (!end)
            continue;
        editor_replace(reading->editor, token_span(reading->tokens, at, end), phrase->stand_in);
        if (strcmp(phrase->stand_in, ",") == 0 || strstr(phrase->stand_in, "::"))
            reading->operator_at = end - 1;
        if (strcmp(phrase->stand_in, ",ROW") == 0)
            reading->settings[end] = IN_COLUMNS;
        return end;
    }
    return 0;
}

static void wrap_tokens(struct reading *reading, size_t first, size_t end, const char *before,
                        const char *after)
{
    editor_wrap(reading->editor, token_span(reading->tokens, first, end), before, after);
}

/* JSON_ARRAY(SELECT ...) gets the parentheses of a subquery. Its phrases cannot be told from names
 * there, but for RETURNING, which is reserved. */
static void read_array_query(struct reading *reading, size_t open)
{
    struct range inside = outline_inside(&reading->outline, open);
    size_t returning = outline_find(&reading->outline, inside, "RETURNING");

    wrap_tokens(reading, inside.first, returning ? returning : inside.last + 1, "(", ")");
    if (returning)
        editor_replace(reading->editor, token_span(reading->tokens, returning, returning + 1),
                       ",NULL::");
}

/* The parenthesis at `open`, as that of a call or of a subquery in FROM. */
static void read_parenthesis(struct reading *reading, size_t open)
{
    const struct tokens *tokens = reading->tokens;
    const struct outline *outline = &reading->outline;
    size_t name = token_is(tokens, open - 2, ".") ? NO_TOKEN : open - 1;
    size_t inner = open, close = outline->nodes[open].partner;
    bool holds_query = token_in(tokens, open + 1, "SELECT WITH VALUES TABLE");

    if (reading->grammar < 16 && token_is(tokens, name, "JSON_ARRAY") && holds_query)
        read_array_query(reading, open);
    else if (holds_query)
        reading->settings[open] = 0;
    else if ((token_is(tokens, open - 2, "FOREIGN") && token_is(tokens, open - 1, "KEY")) ||
             token_is(tokens, outline->nodes[open - 1].start - 1, "REFERENCES"))
        reading->settings[open] = IN_FOREIGN_KEY;
    else if (token_is(tokens, name, "JSON_TABLE"))
        reading->settings[open] = IN_JSON_CALL | IN_JSON_TABLE;
    else if (token_is(tokens, name, "XMLSERIALIZE"))
        reading->settings[open] = IN_XMLSERIALIZE;
    else if (token_in(tokens, name,
                      "JSON JSON_OBJECT JSON_ARRAY JSON_OBJECTAGG JSON_ARRAYAGG JSON_EXISTS "
                      "JSON_QUERY JSON_VALUE JSON_SERIALIZE"))
        reading->settings[open] = IN_JSON_CALL;

    bool is_source =
        outline_starts_source(outline, open) ||
        (token_is(tokens, open - 1, "USING") && token_in(tokens, open + 1, "SELECT WITH"));

    if (reading->grammar >= 16 || !is_source || outline_is_source_alias(outline, close + 1))
        return;
    /* In ((SELECT 1) UNION (SELECT 2)) the alias belongs to the outer parentheses. */
    while (token_is(tokens, inner + 1, "(") &&
           token_in(tokens, outline_next(outline, inner + 1), ") UNION INTERSECT EXCEPT"))
        inner++;
    if (token_in(tokens, inner + 1, "SELECT WITH VALUES TABLE") &&
        !(token_is(tokens, open - 1, "(") &&
          token_in(tokens, close + 1, ") UNION INTERSECT EXCEPT")))
        wrap_tokens(reading, open, close + 1, "", " unnamed_subquery");
}

/* A generated column that does not say STORED is virtual. Returns the token after VIRTUAL, or 0. */
static size_t read_generated(struct reading *reading, size_t at)
{
    const struct tokens *tokens = reading->tokens;
    size_t open = reading->outline.nodes[at - 1].partner;

    if (!token_is(tokens, at - 1, ")") || !token_is(tokens, open - 1, "AS") ||
        !token_is(tokens, open - 2, "ALWAYS") || token_is(tokens, at, "STORED"))
        return 0;
    size_t end = at + token_is(tokens, at, "VIRTUAL");

    editor_replace(reading->editor, token_span(tokens, at, end), " STORED");
    return end > at ? end : 0;
}

/* MERGE's RETURNING list becomes the select list of one more condition. */
static void read_merge(struct reading *reading, size_t merge)
{
    const struct outline *outline = &reading->outline;
    size_t parent = outline->nodes[merge].parent;
    size_t end = parent == NO_TOKEN ? reading->tokens->count : outline->nodes[parent].partner;
    size_t returning = outline_find(outline, (struct range){merge + 1, end - 1}, "RETURNING");

    if (!returning)
        return;
    wrap_tokens(reading, returning, end, "WHEN MATCHED AND (", ") THEN DO NOTHING");
    editor_replace(reading->editor, token_span(reading->tokens, returning, returning + 1),
                   "SELECT");
}

/* 1_000, 0xFF, 0o17 and 0b11. */
static bool is_newer_number(const struct tokens *tokens, size_t at)
{
    const struct token *token = &tokens->items[at];

    return token->kind == TOKEN_NUMBER &&
           (strspn(tokens->text + token->start, "0123456789.eE+-") < token->length);
}

void newer_syntax_edit(const struct tokens *tokens, unsigned grammar, struct editor *editor)
{
    struct reading reading = {tokens,
                              outline_read(tokens, editor->arena),
                              editor,
                              grammar,
                              arena_array(editor->arena, tokens->count + 1, sizeof(unsigned)),
                              NO_TOKEN};
    size_t merge_parent = 0;

    for (size_t at = 1, end; reading.outline.is_balanced && at <= tokens->count; at = end) {
        end = grammar < 18 ? read_generated(&reading, at) : 0;
        if (!end && at < tokens->count)
            end = replace_phrase(&reading, at);
        if (end)
            continue;
        end = at + 1;
        if (token_is(tokens, at, "(")) {
            read_parenthesis(&reading, at);
        } else if (grammar < 16 && is_newer_number(tokens, at)) {
            editor_replace(editor, token_span(tokens, at, end), "1");
        } else if (grammar < 17 && token_is(tokens, at, "INTO") &&
                   token_is(tokens, at - 1, "MERGE") &&
                   reading.outline.nodes[at].parent != merge_parent) {
            /* One for each pair of brackets, so that the search for RETURNING stays linear. */
            merge_parent = reading.outline.nodes[at].parent;
            read_merge(&reading, at);
        }
    }
}
