/* What a token says: its spelling, and the value behind its quotes and escapes. */
#include "policy/lexer.h"

#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    NO_CHARACTER = 0xFF,
    POSTGRES_NAME_BYTES = 63,
};

static char lower(char byte)
{
    return byte >= 'A' && byte <= 'Z' ? (char)(byte | 0x20) : byte;
}

/* How many bytes of `spelling` match the start of the token. */
static size_t matching(const char *text, size_t length, const char *spelling)
{
    size_t i = 0;

    while (i < length && lower(text[i]) == lower(spelling[i]))
        i++;
    return i;
}

static const struct token *unquoted(const struct tokens *tokens, size_t at)
{
    if (at >= tokens->count)
        return NULL;
    const struct token *token = &tokens->items[at];

    return token->kind == TOKEN_WORD || token->kind == TOKEN_SYMBOL ? token : NULL;
}

bool token_is(const struct tokens *tokens, size_t at, const char *spelling)
{
    const struct token *token = unquoted(tokens, at);

    return token &&
           matching(tokens->text + token->start, token->length, spelling) == token->length &&
           !spelling[token->length];
}

bool token_in(const struct tokens *tokens, size_t at, const char *spellings)
{
    const struct token *token = unquoted(tokens, at);

    while (token && *spellings) {
        size_t matched = matching(tokens->text + token->start, token->length, spellings);

        spellings += matched;
        if (matched == token->length && (!*spellings || *spellings == ' '))
            return true;
        while (*spellings && *spellings++ != ' ')
            continue;
    }
    return false;
}

bool tokens_mention(const struct tokens *tokens, const char *spellings)
{
    for (size_t at = 0; at < tokens->count; at++)
        if (token_in(tokens, at, spellings))
            return true;
    return false;
}

size_t token_at(const struct tokens *tokens, size_t offset)
{
    size_t low = 0, high = tokens->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (tokens->items[middle].start < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t token_next(const struct tokens *tokens, size_t at)
{
    return (at < tokens->count && tokens->items[at].partner > at ? tokens->items[at].partner : at) +
           1;
}

size_t token_after_name(const struct tokens *tokens, size_t at)
{
    bool has_escape = token_is(tokens, at + 1, "UESCAPE") && at < tokens->count &&
                      tokens->items[at].kind == TOKEN_QUOTED_NAME &&
                      tokens->items[at + 2].kind == TOKEN_STRING;

    return at + (has_escape ? 3 : 1);
}

struct span token_span(const struct tokens *tokens, size_t first, size_t end)
{
    uint32_t stop = end ? tokens->items[end - 1].start + tokens->items[end - 1].length : 0;
    uint32_t start = first < end ? tokens->items[first].start : stop;

    return (struct span){start, stop - start};
}

unsigned token_parameter(const struct tokens *tokens, size_t at)
{
    const struct token *token = &tokens->items[at];
    unsigned number = 0;

    for (uint32_t i = 1; i < token->length; i++)
        number = number * 10 + (unsigned)(tokens->text[token->start + i] - '0');
    return number;
}

/* Decodes in place, which works because no escape is shorter than what it stands for. */
struct decoder {
    const char *in;
    char *out;
    uint32_t high_surrogate;
};

static void put_byte(struct decoder *decoder, uint32_t byte)
{
    *decoder->out++ = (char)(byte & 0xFF ? byte : NO_CHARACTER);
}

static void put_code_point(struct decoder *decoder, uint32_t point)
{
    if (point >= 0xDC00 && point <= 0xDFFF && decoder->high_surrogate &&
        decoder->out[-1] == (char)NO_CHARACTER) {
        point = 0x10000 + ((decoder->high_surrogate & 0x3FF) << 10) + (point & 0x3FF);
        decoder->out--;
    }
    decoder->high_surrogate = point >= 0xD800 && point <= 0xDBFF ? point : 0;
    size_t length = point ? text_encode(decoder->out, point) : 0;

    decoder->out += length;
    if (!length)
        put_byte(decoder, 0);
}

/* Reads up to `most` digits, and yields 0 for fewer than `least`. */
static uint32_t get_number(struct decoder *decoder, int base, size_t least, size_t most)
{
    char digits[9] = "";
    size_t count = 0;

    while (count < most && *decoder->in &&
           strchr(base == 8 ? "01234567" : "0123456789abcdefABCDEF", *decoder->in))
        digits[count++] = *decoder->in++;
    return count < least ? 0 : (uint32_t)strtoul(digits, NULL, base);
}

/* `pairs` holds each letter and then the byte that it stands for. */
static void put_named_escape(struct decoder *decoder, const char *pairs)
{
    char letter = *decoder->in++;

    while (*pairs && *pairs != letter)
        pairs += 2;
    *decoder->out++ = *pairs ? pairs[1] : letter;
}

static void decode_postgres_escape(struct decoder *decoder)
{
    char letter = *decoder->in;

    if (letter >= '0' && letter <= '7') {
        put_byte(decoder, get_number(decoder, 8, 1, 3));
    } else if (letter == 'x' && isxdigit((unsigned char)decoder->in[1])) {
        decoder->in++;
        put_byte(decoder, get_number(decoder, 16, 1, 2));
    } else if (letter == 'u' || letter == 'U') {
        size_t digits = letter == 'u' ? 4 : 8;

        decoder->in++;
        put_code_point(decoder, get_number(decoder, 16, digits, digits));
    } else {
        put_named_escape(decoder, "b\bf\fn\nr\rt\t");
    }
}

static void decode_unicode_escape(struct decoder *decoder)
{
    if (*decoder->in == decoder->in[-1]) {
        *decoder->out++ = *decoder->in++;
        return;
    }
    size_t digits = *decoder->in == '+' ? 6 : 4;

    decoder->in += digits == 6;
    put_code_point(decoder, get_number(decoder, 16, digits, digits));
}

static void decode_mysql_escape(struct decoder *decoder)
{
    if (*decoder->in == '%' || *decoder->in == '_')
        *decoder->out++ = '\\';
    put_named_escape(decoder, "b\bn\nr\rt\tZ\x1A"
                              "0\xFF");
}

/* `value` is a copy of the quoted token `at`. */
static void unquote(const struct tokens *tokens, size_t at, char *value)
{
    const struct token *token = &tokens->items[at];
    char prefix = lower(value[0]), close = value[token->length - 1], escape = '\\';
    struct decoder decoder = {.in = strpbrk(value, "'\"`[") + 1, .out = value};
    void (*decode_escape)(struct decoder *) = NULL;

    if (prefix == 'e')
        decode_escape = decode_postgres_escape;
    else if (prefix == 'u')
        decode_escape = decode_unicode_escape;
    else if (token->kind == TOKEN_STRING && lex_backslash_escapes(tokens->dialect, tokens->modes))
        decode_escape = decode_mysql_escape;
    if (prefix == 'u' && token_is(tokens, at + 1, "UESCAPE") && token[2].kind == TOKEN_STRING)
        escape = tokens->text[token[2].start + token[2].length - 2];

    value[token->length - 1] = '\0';
    while (*decoder.in) {
        char byte = *decoder.in++;

        if (byte == escape && decode_escape) {
            decode_escape(&decoder);
        } else if (byte == '\'' && close == '\'' && *decoder.in != close) {
            /* The string continues on a later line. */
            decoder.in += strspn(decoder.in, " \t\f\n\r");
            decoder.in += *decoder.in == close;
        } else {
            decoder.in += byte == close && *decoder.in == close;
            *decoder.out++ = byte;
        }
    }
    *decoder.out = '\0';
}

char *token_value(const struct tokens *tokens, size_t at, struct arena *arena)
{
    const struct token *token = &tokens->items[at < tokens->count ? at : tokens->count];
    char *value = arena_copy(arena, tokens->text + token->start, token->length);

    if (token->kind == TOKEN_STRING && value[0] == '$') {
        size_t tag = strcspn(value + 1, "$") + 2;

        value[token->length - tag] = '\0';
        return value + tag;
    }
    if (token->kind == TOKEN_STRING || token->kind == TOKEN_QUOTED_NAME)
        unquote(tokens, at, value);
    if (tokens->dialect != DIALECT_POSTGRES)
        return value;
    for (char *byte = value; token->kind == TOKEN_WORD && *byte; byte++)
        *byte = lower(*byte);
    if (token->kind != TOKEN_STRING && strlen(value) > POSTGRES_NAME_BYTES)
        value[text_valid_prefix(value, POSTGRES_NAME_BYTES)] = '\0';
    return value;
}
