/* The one lexer: a reader for each kind of token, steered by the engine's lexical rules. */
#include "policy/lexer.h"

#include "base/bounds.h"
#include "base/text.h"
#include "policy/lexical_rules.h"

#include <string.h>
#include <strings.h>

/* PostgreSQL's limit. Its lexer also takes quadratic time over a long run of signs. */
enum { MAX_OPERATOR_BYTES = 63 };

struct lexer {
    const struct lexical_rules *rules;
    const char *text;
    size_t length, at;
    size_t start; /* of the token or comment being read */
    unsigned depth;
    uint32_t open[MAX_NESTING]; /* the brackets around this place */
    struct tokens *tokens;
    struct lex_error *error;
};

/* ---- Characters ---- */

/* NUL past the end. */
static unsigned char peek(const struct lexer *lexer, size_t ahead)
{
    return lexer->length - lexer->at > ahead ? (unsigned char)lexer->text[lexer->at + ahead] : 0;
}

static bool has(const struct lexer *lexer, unsigned flags)
{
    return lexer->rules->flags & flags;
}

static bool among(const char *set, unsigned char byte)
{
    for (; set && *set; set++)
        if ((unsigned char)*set == byte)
            return true;
    return false;
}

static bool is_digit(unsigned char byte)
{
    return byte >= '0' && byte <= '9';
}

static bool is_letter(unsigned char byte)
{
    return ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') || byte == '_' || byte >= 0x80;
}

static bool is_word_part(const struct lexer *lexer, unsigned char byte)
{
    return is_letter(byte) || is_digit(byte) || among(lexer->rules->word_parts, byte);
}

static bool looking_at(const struct lexer *lexer, const char *spelling)
{
    for (size_t i = 0; spelling[i]; i++)
        if (peek(lexer, i) != (unsigned char)spelling[i])
            return false;
    return true;
}

/* The readers return the kind of what they read, or TOKEN_END after this. */
static enum token_kind fail(struct lexer *lexer, const char *why)
{
    *lexer->error = (struct lex_error){REASON_UNCLASSIFIABLE, why, (uint32_t)lexer->start};
    return TOKEN_END;
}

static enum token_kind fail_limit(struct lexer *lexer, const char *why)
{
    *lexer->error = (struct lex_error){REASON_LIMIT_EXCEEDED, why, (uint32_t)lexer->start};
    return TOKEN_END;
}

static bool failed(const struct lexer *lexer)
{
    return lexer->error->reason != REASON_NONE;
}

/* ---- Comments ---- */

static void skip_line_comment(struct lexer *lexer)
{
    for (; lexer->at < lexer->length && peek(lexer, 0) != '\n'; lexer->at++) {
        if (peek(lexer, 0) != '\r')
            continue;
        if (has(lexer, RETURN_ENDS_COMMENT))
            return;
        if (has(lexer, PORTABLE_ONLY) && peek(lexer, 1) && peek(lexer, 1) != '\n')
            fail(lexer, "engines differ on whether a carriage return ends a comment; "
                        "end it with a line feed");
    }
}

/* Comments never reach the host. Without any other hint the result is still the same. */
static bool at_setting_hint(const struct lexer *lexer)
{
    static const char hint[] = "SET_VAR";

    return lexer->length - lexer->at >= strlen(hint) &&
           strncasecmp(lexer->text + lexer->at, hint, strlen(hint)) == 0;
}

static void skip_block_comment(struct lexer *lexer)
{
    bool is_hint = has(lexer, SETTING_HINTS) && looking_at(lexer, "/*+");
    size_t depth = 1;

    lexer->at += 2;
    if (has(lexer, EXECUTED_COMMENTS) && (looking_at(lexer, "!") || looking_at(lexer, "M!")))
        fail(lexer, "MySQL runs the text of a /*! comment; write it as plain SQL or remove it");
    while (depth && lexer->at < lexer->length) {
        if (looking_at(lexer, "*/")) {
            depth--;
            lexer->at += 2;
        } else if (has(lexer, NESTED_COMMENTS | PORTABLE_ONLY) && looking_at(lexer, "/*")) {
            if (has(lexer, PORTABLE_ONLY))
                fail(lexer, "engines differ on nested comments; remove the inner /*");
            depth++;
            lexer->at += 2;
        } else if (is_hint && at_setting_hint(lexer)) {
            fail(lexer, "a SET_VAR hint changes the host's settings; remove it");
            return;
        } else {
            lexer->at++;
        }
    }
    if (depth && !has(lexer, OPEN_COMMENTS) && !failed(lexer))
        fail(lexer, "a comment is not closed; end it with */");
}

static bool at_line_comment(struct lexer *lexer)
{
    if (peek(lexer, 0) == '#')
        return has(lexer, HASH_COMMENTS);
    if (!looking_at(lexer, "--"))
        return false;
    if (peek(lexer, 2) <= ' ' || peek(lexer, 2) == 0x7F)
        return true;
    if (has(lexer, PORTABLE_ONLY))
        fail(lexer, "engines differ on -- without a space after it; add one");
    return !has(lexer, DASHES_NEED_SPACE);
}

/* Moves to the next token, and returns whether there is one. */
static bool skip_gap(struct lexer *lexer)
{
    while (lexer->at < lexer->length && !failed(lexer)) {
        unsigned char byte = peek(lexer, 0);

        lexer->start = lexer->at;
        if (byte == ' ' || (byte >= '\t' && byte <= '\r')) {
            lexer->at++;
        } else if (has(lexer, BOM_IS_SPACE) && looking_at(lexer, "\xEF\xBB\xBF")) {
            lexer->at += 3;
        } else if (looking_at(lexer, "/*")) {
            lexer->tokens->had_comments = true;
            skip_block_comment(lexer);
        } else if (at_line_comment(lexer)) {
            lexer->tokens->had_comments = true;
            skip_line_comment(lexer);
        } else {
            return true;
        }
    }
    return false;
}

/* ---- Quotes ---- */

/* From an opening quote to just past the closing one. */
static bool skip_quoted(struct lexer *lexer, bool backslash_escapes)
{
    unsigned char close = peek(lexer, 0) == '[' ? ']' : peek(lexer, 0);
    bool doubles = close != ']' || has(lexer, DOUBLED_BRACKETS);
    bool after_backslash = false;

    for (lexer->at++; lexer->at < lexer->length; lexer->at++) {
        unsigned char byte = peek(lexer, 0);

        if (byte == close && !(after_backslash && backslash_escapes)) {
            if (after_backslash && has(lexer, PORTABLE_ONLY))
                return fail(lexer, "engines differ on a backslash before a quote; "
                                   "pass the value as a parameter");
            lexer->at++;
            if (!doubles || peek(lexer, 0) != close)
                return true;
        }
        after_backslash = byte == '\\' && !after_backslash;
    }
    return fail(lexer, "a quote is not closed; close it, and double any quote inside");
}

static const struct token *previous_token(const struct lexer *lexer)
{
    static const struct token none;
    const struct tokens *tokens = lexer->tokens;

    return tokens->count ? &tokens->items[tokens->count - 1] : &none;
}

static bool continues_string(const struct lexer *lexer)
{
    const struct token *previous = previous_token(lexer);

    if (previous->kind != TOKEN_STRING || lexer->start != lexer->at)
        return false;
    for (size_t i = previous->start + previous->length; i < lexer->start; i++)
        if (lexer->text[i] == '\n' || lexer->text[i] == '\r')
            return true;
    return false;
}

/* Moves to the quote that continues the string which has just ended, if one follows on a later
 * line with only spaces between. */
static bool find_continuation(struct lexer *lexer)
{
    size_t gap = 0;
    bool has_break = false;

    for (; among(" \t\f\n\r", peek(lexer, gap)); gap++)
        has_break |= among("\n\r", peek(lexer, gap));
    if (!has(lexer, CONTINUED_STRINGS) || has(lexer, PORTABLE_ONLY) || !has_break ||
        peek(lexer, gap) != '\'')
        return false;
    lexer->at += gap;
    return true;
}

/* Once the comment is blanked and the text lexed anew, two plain strings around it are one. */
static bool follows_line_comment(const struct lexer *lexer)
{
    const struct token *previous = previous_token(lexer);
    const char *gap = lexer->text + previous->start + previous->length;

    return !has(lexer, PORTABLE_ONLY) && lexer->text[previous->start] == '\'' &&
           gap[strspn(gap, " \t\f\n\r")] == '-';
}

static enum token_kind read_string(struct lexer *lexer, bool backslash_escapes)
{
    if (has(lexer, CONTINUED_STRINGS) && continues_string(lexer) && !follows_line_comment(lexer))
        return fail(lexer, "a string continues the one on the line before; "
                           "write them as one, or join them with ||");
    if (!skip_quoted(lexer, backslash_escapes))
        return TOKEN_END;
    while (find_continuation(lexer)) {
        size_t part = lexer->at;

        if (!skip_quoted(lexer, backslash_escapes))
            return TOKEN_END;
        /* An ODBC driver takes each part for a plain string, which would end there. */
        if (backslash_escapes && memmem(lexer->text + part, lexer->at - part - 1, "\\'", 2))
            return fail(
                lexer,
                "a continued string has a backslash before a quote; double the quote instead");
    }
    return TOKEN_STRING;
}

static enum token_kind read_quoted_name(struct lexer *lexer)
{
    if (!skip_quoted(lexer, false))
        return TOKEN_END;
    for (size_t i = lexer->start; lexer->rules->unsafe_in_names && i < lexer->at; i++)
        if (among(lexer->rules->unsafe_in_names, (unsigned char)lexer->text[i]))
            return fail(lexer, "a quoted name holds a character that ODBC drivers rewrite; "
                               "choose another name, or use single quotes for a string");
    return TOKEN_QUOTED_NAME;
}

static enum token_kind read_dollar_string(struct lexer *lexer)
{
    size_t tag = 1;

    while (is_letter(peek(lexer, tag)) || is_digit(peek(lexer, tag)))
        tag++;
    if (peek(lexer, tag++) != '$')
        return fail(lexer, "a $ starts neither a parameter ($1) nor a string ($$text$$)");
    const char *open = lexer->text + lexer->at;
    const char *close = memmem(open + tag, lexer->length - lexer->at - tag, open, tag);

    if (!close)
        return fail(lexer, "a dollar-quoted string is not closed; end it with its opening tag");
    lexer->at = (size_t)(close - lexer->text) + tag;
    return TOKEN_STRING;
}

/* ---- Words, numbers, parameters and variables ---- */

static bool skip_word(struct lexer *lexer, const char *parts)
{
    for (;;) {
        unsigned char byte = peek(lexer, 0);

        if (byte >= 0x80 && has(lexer, PLAIN_LETTERS)) {
            uint32_t code_point = 0;

            lexer->at +=
                text_decode(lexer->text + lexer->at, lexer->length - lexer->at, &code_point);
            if (!lex_is_plain_letter(code_point))
                return fail(lexer, "a character outside quotes may be a space or a sign to the "
                                   "engine; remove it, or quote the name");
        } else if (is_letter(byte) || is_digit(byte) || among(parts, byte)) {
            lexer->at++;
        } else {
            return true;
        }
    }
}

/* A word, or a quoted token with a prefix: E'', N'', X'', U&"". */
static enum token_kind read_word(struct lexer *lexer)
{
    unsigned char first = peek(lexer, 0) | 0x20;

    lexer->at += peek(lexer, 0) < 0x80;
    if (!skip_word(lexer, lexer->rules->word_parts))
        return TOKEN_END;
    size_t length = lexer->at - lexer->start;

    if (peek(lexer, 0) == '\'') {
        if (length == 1 && among(lexer->rules->string_prefixes, first))
            return read_string(lexer, first == 'e' || has(lexer, BACKSLASH_ESCAPES));
        if (has(lexer, PORTABLE_ONLY) && length <= 2 && (lexer->text[lexer->at - 1] | 0x20) == 'q')
            return fail(lexer, "only some engines read q'...'; write a plain string");
    }
    if (length == 1 && first == 'u' && (looking_at(lexer, "&'") || looking_at(lexer, "&\""))) {
        if (has(lexer, PORTABLE_ONLY))
            return fail(lexer, "only some engines read U& quotes; write the characters themselves");
        if (has(lexer, UNICODE_QUOTES)) {
            lexer->at++;
            return peek(lexer, 0) == '"' ? read_quoted_name(lexer) : read_string(lexer, false);
        }
    }
    return TOKEN_WORD;
}

static void skip_digits(struct lexer *lexer, const char *more)
{
    while (is_digit(peek(lexer, 0)) || among(more, peek(lexer, 0)))
        lexer->at++;
}

/* Whether the byte here touches a token of that kind. */
static bool follows(const struct lexer *lexer, enum token_kind kind)
{
    const struct token *previous = previous_token(lexer);

    return previous->kind == kind && previous->start + previous->length == lexer->at;
}

static enum token_kind read_number(struct lexer *lexer)
{
    bool whole = true;

    if (peek(lexer, 0) == '0' && among("xXoObB", peek(lexer, 1))) {
        lexer->at += 2;
        skip_digits(lexer, "abcdefABCDEF_");
    } else {
        const char *separators = has(lexer, NUMERIC_NAMES) ? NULL : "_";

        skip_digits(lexer, separators);
        if (peek(lexer, 0) == '.' && (peek(lexer, 1) != '.' || has(lexer, NUMERIC_NAMES))) {
            whole = false;
            lexer->at++;
            skip_digits(lexer, is_digit(peek(lexer, 0)) ? separators : NULL);
        }
        size_t sign = among("+-", peek(lexer, 1));

        if (among("eE", peek(lexer, 0)) && is_digit(peek(lexer, 1 + sign))) {
            whole = false;
            lexer->at += 1 + sign;
            skip_digits(lexer, separators);
        }
    }
    if (has(lexer, NUMERIC_NAMES) && whole && is_word_part(lexer, peek(lexer, 0)))
        return skip_word(lexer, lexer->rules->word_parts) ? TOKEN_WORD : TOKEN_END;
    if (!has(lexer, NUMERIC_NAMES) && is_word_part(lexer, peek(lexer, 0)))
        return fail(lexer, "a number runs into a word; put a space between them");
    return TOKEN_NUMBER;
}

static enum token_kind read_parameter(struct lexer *lexer)
{
    unsigned number = 0;

    for (lexer->at++; is_digit(peek(lexer, 0)); lexer->at++) {
        number = number * 10 + (unsigned)(peek(lexer, 0) - '0');
        if (number > MAX_PARAMETERS)
            return fail_limit(lexer, "a statement takes at most 65535 parameters; split it");
    }
    /* Only PostgreSQL gets the $n itself. Elsewhere a marker takes its place, and has to end where
     * it ended. */
    bool touches = lexer->rules->markers && among(".(", peek(lexer, 0));

    if (!number || touches || is_word_part(lexer, peek(lexer, 0)))
        return fail(lexer, "a parameter is malformed; write $1, $2 and so on, then a space");
    return TOKEN_PARAMETER;
}

static enum token_kind read_variable(struct lexer *lexer)
{
    lexer->at += peek(lexer, 1) == '@' ? 2 : 1;
    size_t name = lexer->at;

    if (!skip_word(lexer, lexer->rules->variable_parts))
        return TOKEN_END;
    /* MySQL's account names: 'app'@'%'. */
    if (lexer->at == lexer->start + 1 && has(lexer, QUOTED_VARIABLES) &&
        among("'\"`", peek(lexer, 0))) {
        bool escapes =
            has(lexer, BACKSLASH_ESCAPES) && among(lexer->rules->string_quotes, peek(lexer, 0));

        return skip_quoted(lexer, escapes) ? TOKEN_VARIABLE : TOKEN_END;
    }
    if (lexer->at == name || lexer->text[lexer->at - 1] == '.')
        return fail(lexer, "an @ has no plain name after it; write @name or @@name");
    return TOKEN_VARIABLE;
}

/* ---- Symbols ---- */

static enum token_kind read_operator_run(struct lexer *lexer)
{
    bool may_end_in_sign = false;

    while (among("+-*/<>=~!@#%^&|`?", peek(lexer, 0)) && !looking_at(lexer, "--") &&
           !looking_at(lexer, "/*")) {
        may_end_in_sign |= !among("+-*/<>=", peek(lexer, 0));
        if (++lexer->at - lexer->start > MAX_OPERATOR_BYTES)
            return fail(lexer, "an operator is longer than 63 characters; add spaces");
    }
    while (!may_end_in_sign && lexer->at > lexer->start + 1 &&
           among("+-", (unsigned char)lexer->text[lexer->at - 1]))
        lexer->at--;
    return TOKEN_SYMBOL;
}

static enum token_kind refuse_character(struct lexer *lexer, unsigned char byte)
{
    if (among(lexer->rules->markers, byte))
        return fail(lexer, "the engine would take this for a parameter; write $1, $2 and so on");
    if (byte == '{' || byte == '}')
        return fail(lexer, "ODBC drivers rewrite what stands in braces; write plain SQL instead");
    if (has(lexer, PORTABLE_ONLY))
        return fail(lexer, "engines differ on this character; quote names with \" and strings "
                           "with ', or have the operator set the rule's dialect");
    return fail(lexer, "this character has no meaning outside quotes; remove it");
}

static enum token_kind read_symbol(struct lexer *lexer)
{
    static const char compounds[][4] = {
        "<=>", "->>", "->", "<=", ">=", "<>", "!=", "==", "||", "&&", "<<", ">>", "=>", ":=", "::"};
    unsigned char byte = peek(lexer, 0);

    if (has(lexer, NULL_ESCAPE) && looking_at(lexer, "\\N")) {
        lexer->at += 2;
        return TOKEN_NUMBER;
    }
    if ((!among(lexer->rules->symbols, byte) && !looking_at(lexer, "::")) ||
        (has(lexer, PORTABLE_ONLY) && looking_at(lexer, "//")))
        return refuse_character(lexer, byte);
    if ((byte == '(' || byte == '[') && lexer->depth == MAX_NESTING)
        return fail_limit(lexer, "the statement nests more than 200 levels; flatten it");
    if (among("(),;.[]", byte)) {
        lexer->at++;
        return TOKEN_SYMBOL;
    }
    if (has(lexer, OPERATOR_RUNS) && byte != ':')
        return read_operator_run(lexer);
    for (size_t i = 0; i < COUNT_OF(compounds); i++) {
        if (looking_at(lexer, compounds[i])) {
            lexer->at += strlen(compounds[i]);
            return TOKEN_SYMBOL;
        }
    }
    lexer->at++;
    return TOKEN_SYMBOL;
}

/* To MySQL, t.1e0 is a column of t, and so is t.1. */
static bool in_dotted_name(const struct lexer *lexer)
{
    const struct tokens *tokens = lexer->tokens;

    if (!has(lexer, NUMERIC_NAMES))
        return false;
    if (peek(lexer, 0) == '.')
        return follows(lexer, TOKEN_WORD);
    return follows(lexer, TOKEN_SYMBOL) && token_is(tokens, tokens->count - 1, ".");
}

static enum token_kind read_token(struct lexer *lexer)
{
    const struct lexical_rules *rules = lexer->rules;
    unsigned char byte = peek(lexer, 0);

    if (is_word_part(lexer, byte) && in_dotted_name(lexer))
        return skip_word(lexer, rules->word_parts) ? TOKEN_WORD : TOKEN_END;
    if (is_letter(byte))
        return read_word(lexer);
    if (is_digit(byte) || (byte == '.' && is_digit(peek(lexer, 1)) && !in_dotted_name(lexer)))
        return read_number(lexer);
    if (byte == '$' && is_digit(peek(lexer, 1)))
        return read_parameter(lexer);
    if (byte == '$' && has(lexer, DOLLAR_STRINGS))
        return read_dollar_string(lexer);
    if (among(rules->string_quotes, byte))
        return read_string(lexer, has(lexer, BACKSLASH_ESCAPES));
    if (among(rules->name_quotes, byte))
        return read_quoted_name(lexer);
    if (byte == '@' && rules->variable_parts)
        return read_variable(lexer);
    if (among(rules->word_starts, byte) && is_word_part(lexer, peek(lexer, 1)))
        return read_word(lexer);
    return read_symbol(lexer);
}

static void add_token(struct lexer *lexer, enum token_kind kind)
{
    struct token *items = lexer->tokens->items;
    uint32_t at = (uint32_t)lexer->tokens->count++;
    char byte = kind == TOKEN_SYMBOL ? lexer->text[lexer->start] : '\0';

    items[at] =
        (struct token){(uint32_t)lexer->start, (uint32_t)(lexer->at - lexer->start), kind, at};
    if (byte == '(' || byte == '[') {
        lexer->open[lexer->depth++] = at;
    } else if ((byte == ')' || byte == ']') && lexer->depth) {
        uint32_t open = lexer->open[--lexer->depth];

        if ((lexer->text[items[open].start] == '(') == (byte == ')')) {
            items[open].partner = at;
            items[at].partner = open;
        }
    }
}

bool lex(enum dialect dialect, const char *text, size_t length, struct arena *arena,
         struct tokens *tokens, struct lex_error *error)
{
    return lex_in_modes(dialect, 0, text, length, arena, tokens, error);
}

bool lex_in_modes(enum dialect dialect, unsigned modes, const char *text, size_t length,
                  struct arena *arena, struct tokens *tokens, struct lex_error *error)
{
    const struct lexical_rules rules = lexical_rules_of(dialect, modes);
    struct lexer lexer = {
        .rules = &rules, .text = text, .length = length, .tokens = tokens, .error = error};
    size_t capacity = length / 4 + 8;

    *error = (struct lex_error){0};
    *tokens = (struct tokens){dialect, text, arena_array(arena, capacity, sizeof *tokens->items),
                              .modes = modes};
    while (skip_gap(&lexer)) {
        enum token_kind kind = read_token(&lexer);

        if (kind == TOKEN_END)
            break;
        add_token(&lexer, kind);
        if (tokens->count == capacity) {
            capacity *= 2;
            tokens->items = memcpy(arena_array(arena, capacity, sizeof *tokens->items),
                                   tokens->items, tokens->count * sizeof *tokens->items);
        }
    }
    tokens->items[tokens->count].start = failed(&lexer) ? error->offset : (uint32_t)length;
    tokens->items[tokens->count].partner = (uint32_t)tokens->count;
    return !failed(&lexer);
}
