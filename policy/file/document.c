/*
 * Parses the policy file with cJSON, and adds what cJSON lacks: the line and column of every item,
 * the cause of a syntax error, and a refusal of the strings that it would silently cut.
 */
#include "policy/file/document.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

enum { LONGEST_SUGGESTED = 32 };

struct document_place {
    unsigned line, column;
};

struct reader {
    const char *at;
    struct document_place place;
};

static void advance_to(struct reader *reader, const char *target)
{
    for (; reader->at < target; reader->at++) {
        if (*reader->at == '\n' || (*reader->at == '\r' && reader->at[1] != '\n'))
            reader->place = (struct document_place){reader->place.line + 1, 1};
        else if ((*reader->at & 0xC0) != 0x80)
            reader->place.column++;
    }
}

static void add_note(struct document *document, enum policy_note_kind kind,
                     struct document_place place, const char *message)
{
    struct policy_notes *notes = document->notes;
    struct buf visible = {0};

    text_put_visible(&visible, message, strlen(message), TEXT_ONE_LINE);
    *ARENA_PUSH(document->arena, notes->items, notes->count) = (struct policy_note){
        kind, place.line, place.column, arena_strdup(document->arena, buf_text(&visible))};
    buf_free(&visible);
}

void document_note(struct document *document, enum policy_note_kind kind, const cJSON *item,
                   const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    add_note(document, kind, item ? document->places[item->valueint] : (struct document_place){0},
             arena_vprintf(document->arena, format, arguments));
    va_end(arguments);
}

static bool reject(struct document *document, const char *text, const char *at, const char *cause)
{
    struct reader reader = {text, {1, 1}};

    advance_to(&reader, at);
    add_note(document, POLICY_REJECTED, reader.place, cause);
    return false;
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static const char *skip_space(const char *at)
{
    return at + strspn(at, " \t\r\n");
}

/* Moves past the string that opens at `*at`; or to its fault, and returns the cause. */
static const char *pass_string(const char **at)
{
    const char *next = *at + 1;

    for (; *next != '"'; next++) {
        if (!*next || *next == '\n' || *next == '\r')
            return "this string is not closed on its line: add the missing \"";
        if (*next != '\\')
            continue;
        bool is_code = next[1] == 'u' && strspn(next + 2, "0123456789abcdefABCDEF") >= 4;

        if (starts_with(next, "\\u0000")) {
            *at = next;
            return "a string cannot hold \\u0000: remove it";
        }
        if (!is_code && (!next[1] || !strchr("\"\\/bfnrt", next[1]))) {
            *at = next;
            return "this backslash starts no JSON escape: write \\\\ for a backslash";
        }
        next++;
    }
    *at = next + 1;
    return NULL;
}

/* What people write between strings that JSON does not have. */
static const char *foreign_syntax(const char *at)
{
    static const struct {
        const char *start, *cause;
    } forms[] = {
        {"//", "JSON has no comments: remove this one"},
        {"/*", "JSON has no comments: remove this one"},
        {"#", "JSON has no comments: remove this one"},
        {"'", "JSON strings take double quotes: replace ' with \""},
        {"“", "this is a typographic quote: replace it with a plain \""},
        {"”", "this is a typographic quote: replace it with a plain \""},
        {"„", "this is a typographic quote: replace it with a plain \""},
        {"\xC2\xA0", "this is a no-break space: replace it with a plain space"},
    };

    if (*at == ',') {
        char next = *skip_space(at + 1);

        return next == ']' || next == '}' ? "JSON allows no trailing comma: remove it" : NULL;
    }
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (*at == forms[i].start[0] && starts_with(at, forms[i].start))
            return forms[i].cause;
    return NULL;
}

/* Lists where each member or element starts, in the order of the text. */
static bool find_places(struct document *document, const char *text)
{
    struct reader reader = {text, {1, 1}};
    bool item_follows = true;

    for (const char *at = skip_space(text); *at; at = skip_space(at)) {
        const char *cause = foreign_syntax(at);

        if (item_follows && *at != ']' && *at != '}' && (unsigned char)*at > ' ') {
            advance_to(&reader, at);
            *ARENA_PUSH(document->arena, document->places, document->place_count) = reader.place;
        }
        if ((unsigned char)*at < ' ')
            cause = "this is a control character: remove it";
        item_follows = *at == '{' || *at == '[' || *at == ',';
        if (*at == '"')
            cause = pass_string(&at);
        else if (!cause)
            at++;
        if (cause)
            return reject(document, text, at, cause);
    }
    return true;
}

/* Numbers are read from valuedouble, which leaves valueint free for an item's place. */
static int number_items(cJSON *item, int next)
{
    for (; item; item = item->next) {
        item->valueint = next;
        next = number_items(item->child, next + 1);
    }
    return next;
}

static const char *syntax_cause(const char *text, const char *at)
{
    const char *before = at;

    while (before > text && isspace((unsigned char)before[-1]))
        before--;
    if (!*skip_space(text))
        return "the file is empty: it should hold {\"proxies\": {\"odbc\": {\"rules\": [...]}}}";
    if (!*skip_space(at))
        return "the file ends too early: a closing } or ] is missing";
    if (*at == '\\')
        return "this \\u escape is half of a pair: write the character itself";
    if (*at == ']' || *at == '}')
        return "this bracket closes nothing that is open, or a value is missing before it";
    if (before > text && !strchr("{[,:", before[-1]))
        return "a comma, colon or closing bracket is missing before this, or this is left over";
    return "this is not JSON: keys and text take double quotes, and true and false are lower case";
}

bool document_parse(struct document *document, const char *text, size_t length)
{
    char *copy = arena_copy(document->arena, text, length);
    const char *start = starts_with(copy, BYTE_ORDER_MARK) ? copy + strlen(BYTE_ORDER_MARK) : copy;
    const char *stop = copy + text_valid_prefix(copy, strlen(copy));

    if (stop < copy + length)
        return reject(document, start, stop,
                      strlen(copy) < length
                          ? "the file holds NUL bytes, as UTF-16 does: save it as UTF-8"
                          : "the file is not UTF-8 here: save it as UTF-8");
    if (!find_places(document, start))
        return false;
    document->root = cJSON_ParseWithOpts(start, &stop, true);
    if (!document->root) {
        /* cJSON stops one byte into a key that has no quotes. */
        if (stop - start > 1 && isalpha((unsigned char)stop[-1]) && strchr("{, \t\r\n", stop[-2]))
            stop--;
        return reject(document, start, stop, syntax_cause(start, stop));
    }
    if ((size_t)number_items(document->root, 0) == document->place_count)
        return true;
    cJSON_Delete(document->root);
    return reject(document, start, start, "the file is not plain JSON: save it again as UTF-8");
}

bool document_repeats_key(const cJSON *object, const cJSON *member)
{
    return cJSON_GetObjectItemCaseSensitive(object, member->string) != member;
}

/* Levenshtein's distance, in any case. `known` is at most LONGEST_SUGGESTED long. */
static size_t distance(const char *word, const char *known)
{
    size_t row[LONGEST_SUGGESTED + 1], length = strnlen(known, LONGEST_SUGGESTED);

    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (size_t i = 0; word[i]; i++) {
        size_t diagonal = row[0]++;

        for (size_t j = 1; j <= length; j++) {
            bool differ = tolower((unsigned char)word[i]) != tolower((unsigned char)known[j - 1]);
            size_t replaced = diagonal + differ;
            size_t added = (row[j] < row[j - 1] ? row[j] : row[j - 1]) + 1;

            diagonal = row[j];
            row[j] = replaced < added ? replaced : added;
        }
    }
    return row[length];
}

const char *document_suggest(struct document *document, const char *word, const char *const *words)
{
    const char *nearest = NULL;
    size_t length = strlen(word), least = length / 2 + 1;

    for (; *words && length <= LONGEST_SUGGESTED; words++) {
        /* "timeout" and "maxRows" are far from their keys by edits, and still mean them. */
        size_t edits = length > 2 && strcasestr(*words, word) ? 1 : distance(word, *words);

        if (edits < least) {
            least = edits;
            nearest = *words;
        }
    }
    return nearest ? arena_printf(document->arena, " (did you mean \"%s\"?)", nearest) : "";
}
