/* One pass over a statement, which steps over its strings, names and comments as the host would. */
#include "odbc-shim/escapes.h"

#include "base/bounds.h"
#include "wire/values/scan.h"

#include <limits.h>
#include <string.h>

/* A brace that is still open. */
struct frame {
    const char *closing;
    bool is_call;
    size_t arguments; /* where a call's parenthesis stands in the output; 0 before it */
};

struct translation {
    enum odbc_dialect dialect;
    const struct odbc_syntax *syntax;
    const char *at;
    struct buf *out;
    struct frame frames[MAX_NESTING];
    size_t depth;
};

/* The scalar functions that some host spells otherwise. The rest keep their names. */
static const struct function {
    const char *name, *usual;
    bool bare; /* the host's form has no parentheses */
    const char *special[ODBC_DIALECTS];
} functions[] = {
    {"ucase", "UPPER"},
    {"lcase", "LOWER"},
    {"ifnull", "COALESCE"},
    {"length", "LENGTH", .special = {[ODBC_MYSQL] = "CHAR_LENGTH", [ODBC_TSQL] = "LEN"}},
    {"log", "LN", .special = {[ODBC_TSQL] = "LOG"}},
    {"now", "CURRENT_TIMESTAMP", true},
    {"curdate", "CURRENT_DATE", true, {[ODBC_TSQL] = "CAST(GETDATE() AS DATE)"}},
    {"curtime",
     "CURRENT_TIME",
     true,
     {[ODBC_POSTGRES] = "LOCALTIME", [ODBC_TSQL] = "CAST(GETDATE() AS TIME)"}},
};

static bool is_word_byte(char byte)
{
    char lower = scan_lower(byte);

    return (lower >= 'a' && lower <= 'z') || scan_is_digit(byte) || byte == '_' || byte == '$' ||
           (unsigned char)byte >= 0x80;
}

static struct wire_value word_at(const char *at)
{
    struct wire_value word = {at, 0};

    while (is_word_byte(at[word.length]))
        word.length++;
    return word;
}

/* Each of these returns the end of what starts at `at`, or `at` if no such thing does. */
static const char *skip_comment(const struct odbc_syntax *syntax, const char *at)
{
    if ((*at == '#' && syntax->hash_comments) ||
        (at[0] == '-' && at[1] == '-' && (!syntax->spaced_dashes || (unsigned char)at[2] <= ' ')))
        return at + strcspn(at, syntax->line_ends);
    if (at[0] != '/' || at[1] != '*')
        return at;
    at += 2;
    for (size_t depth = 1; depth && *at;) {
        bool closes = at[0] == '*' && at[1] == '/';
        bool opens = at[0] == '/' && at[1] == '*' && syntax->nested_comments;
        depth = depth + opens - closes;
        at += opens || closes ? 2 : 1;
    }
    return at;
}

static const char *skip_blanks(const struct odbc_syntax *syntax, const char *at)
{
    for (const char *before = NULL; at != before;) {
        before = at;
        at = scan_is_space(*at) ? at + 1 : skip_comment(syntax, at);
    }
    return at;
}

static const char *skip_quoted(const char *at, bool backslashes)
{
    char closing = (char)(*at == '[' ? ']' : *at);

    for (at++; *at; at++) {
        if ((*at == '\\' && backslashes && at[1]) || (*at == closing && at[1] == closing))
            at++;
        else if (*at == closing)
            return at + 1;
    }
    return at;
}

static const char *skip_dollar_quoted(const char *at)
{
    size_t tag = 1;

    if (*at != '$' || scan_is_digit(at[1]))
        return at;
    while (at[tag] != '$' && is_word_byte(at[tag]))
        tag++;
    if (at[tag++] != '$')
        return at;
    const char *end = at + tag;
    while (*(end = strchrnul(end, '$')))
        if (!strncmp(end++, at, tag))
            return end - 1 + tag;
    return end;
}

/* A comment, string, quoted name or word: nothing in it is a marker or an escape. */
static const char *skip_opaque(const struct odbc_syntax *syntax, const char *at)
{
    const char *end = skip_comment(syntax, at);

    if (end != at)
        return end;
    if (strchr(syntax->quotes, *at))
        return skip_quoted(at, strchr(syntax->backslash_quotes, *at));
    if (syntax->postgres_strings && scan_lower(*at) == 'e' && at[1] == '\'')
        return skip_quoted(at + 1, true);
    if (syntax->postgres_strings && (end = skip_dollar_quoted(at)) != at)
        return end;
    return at + word_at(at).length;
}

/* Keeps what replaces a marker or a brace from fusing with its neighbour. */
static void separate(struct buf *out, char next)
{
    char last = (char)(out->length ? out->data[out->length - 1] : ' ');

    if ((is_word_byte(last) && (is_word_byte(next) || next == '\'')) ||
        (last == next && (next == '\'' || next == '-')))
        buf_putc(out, ' ');
}

static const char *function_opening(struct translation *translation)
{
    const struct odbc_syntax *syntax = translation->syntax;
    struct wire_value name = word_at(translation->at);

    for (const struct function *row = functions; row < functions + COUNT_OF(functions); row++) {
        if (!scan_equals(name, row->name))
            continue;
        translation->at += name.length;
        const char *open = skip_blanks(syntax, translation->at);
        if (row->bare && *open == '(' && *skip_blanks(syntax, open + 1) == ')')
            translation->at = skip_blanks(syntax, open + 1) + 1;
        return row->special[translation->dialect] ? row->special[translation->dialect] : row->usual;
    }
    return "";
}

static bool open_escape(struct translation *translation, struct fault *fault)
{
    const struct odbc_syntax *syntax = translation->syntax;
    const char *const escapes[][3] = {
        {"d", syntax->date[0], syntax->date[1]},
        {"t", syntax->time[0], syntax->time[1]},
        {"ts", syntax->timestamp[0], syntax->timestamp[1]},
        {"call", syntax->call, ""},
        {"fn", NULL, ""},
        {"oj", "", ""},
        {"guid", "", ""},
        {"escape", "ESCAPE ", ""},
        {"interval", "INTERVAL ", ""},
    };
    struct wire_value keyword = word_at(skip_blanks(syntax, translation->at + 1));

    if (*keyword.data == '?')
        return fault_set(fault, "HYC00", "{? = call} is not supported; SELECT the function");
    if (translation->depth == MAX_NESTING)
        return fault_set(fault, "42000", "escapes are nested more than %d deep", MAX_NESTING);
    struct frame *frame = &translation->frames[translation->depth++];
    for (size_t i = 0; i < COUNT_OF(escapes); i++) {
        if (!scan_equals(keyword, escapes[i][0]))
            continue;
        *frame = (struct frame){escapes[i][2], scan_equals(keyword, "call")};
        translation->at = skip_blanks(syntax, keyword.data + keyword.length);
        const char *opening = escapes[i][1] ? escapes[i][1] : function_opening(translation);
        separate(translation->out, *(*opening ? opening : translation->at));
        buf_puts(translation->out, opening);
        return true;
    }
    *frame = (struct frame){"}"};
    buf_putc(translation->out, *translation->at++);
    return true;
}

static void close_escape(struct translation *translation)
{
    const struct frame *frame = &translation->frames[--translation->depth];
    struct buf *out = translation->out;

    if (frame->is_call && !frame->arguments && !translation->syntax->bare_arguments)
        buf_puts(out, "()");
    if (frame->arguments && translation->syntax->bare_arguments && !out->failed) {
        char *last = memrchr(out->data + frame->arguments, ')', out->length - frame->arguments);
        if (last)
            *last = out->data[frame->arguments] = ' ';
    }
    buf_puts(out, frame->closing);
    separate(out, *++translation->at);
}

static void put_symbol(struct translation *translation, struct odbc_sql *sql)
{
    struct frame *frame = translation->depth ? &translation->frames[translation->depth - 1] : NULL;
    char symbol = *translation->at++;

    if (symbol == '(' && frame && frame->is_call && !frame->arguments)
        frame->arguments = sql->text.length;
    if (symbol != '?') {
        buf_putc(&sql->text, symbol);
    } else if (*translation->at == '?') {
        /* As in JDBC, ?? stands for the operator. */
        buf_putc(&sql->text, *translation->at++);
    } else {
        separate(&sql->text, '$');
        buf_printf(&sql->text, "$%d", ++sql->marker_count);
        separate(&sql->text, *translation->at);
    }
}

static enum odbc_sql_kind kind_of(const struct odbc_syntax *syntax, const char *text)
{
    static const char *const control[] = {"begin", "start",     "rollback",
                                          "abort", "savepoint", "release"};
    struct wire_value first = word_at(skip_blanks(syntax, text));
    struct wire_value second = word_at(skip_blanks(syntax, first.data + first.length));

    if (scan_equals(first, "commit") || scan_equals(first, "end"))
        return SQL_KIND_COMMIT;
    if (scan_equals(first, "set") && scan_equals(second, "transaction"))
        return SQL_KIND_TRANSACTION_CONTROL;
    for (size_t i = 0; i < COUNT_OF(control); i++)
        if (scan_equals(first, control[i]))
            return SQL_KIND_TRANSACTION_CONTROL;
    return SQL_KIND_ORDINARY;
}

bool odbc_translate(enum odbc_dialect dialect, bool standard_strings, const char *text,
                    bool escapes, struct odbc_sql *sql, struct fault *fault)
{
    struct odbc_syntax syntax = odbc_syntaxes[dialect];
    struct translation translation = {dialect, &syntax, text, &sql->text};

    if (standard_strings)
        syntax.backslash_quotes = "";
    buf_clear(&sql->text);
    sql->marker_count = 0;
    sql->kind = kind_of(translation.syntax, text);
    while (*translation.at) {
        const char *end = skip_opaque(translation.syntax, translation.at);
        if (end != translation.at) {
            buf_put(&sql->text, translation.at, (size_t)(end - translation.at));
            translation.at = end;
        } else if (*end == '{' && escapes) {
            if (!open_escape(&translation, fault))
                return false;
        } else if (*end == '}' && translation.depth) {
            close_escape(&translation);
        } else {
            put_symbol(&translation, sql);
        }
        if (sql->marker_count > SHRT_MAX)
            return fault_set(fault, "42000", "ODBC allows %d parameters in a statement", SHRT_MAX);
    }
    if (translation.depth)
        return fault_set(fault, "42000", "an escape that opens with { is not closed");
    return !sql->text.failed || fault_set(fault, "HY001", "out of memory");
}
