/* Matching names against the policy's patterns. */
#include "policy/pattern.h"

#include "base/text.h"

#include <locale.h>
#include <string.h>
#include <wctype.h>

enum { POSTGRES_NAME_BYTES = 63 };

/* In a locale of its own, because a decision must not depend on the process's. */
static uint32_t lower_beyond_ascii(uint32_t character)
{
    static _Thread_local locale_t unicode;

    if (!unicode)
        unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    return unicode ? towlower_l(towupper_l(character, unicode), unicode) : character;
}

/* Consumes one character, and returns it in lower case. */
static uint32_t take_folded(struct piece *text)
{
    uint32_t character = (unsigned char)text->bytes[0];
    size_t length = character < 0x80 ? 0 : text_decode(text->bytes, text->length, &character);

    if (length) {
        character = lower_beyond_ascii(character);
    } else {
        length = 1;
        character += character >= 'A' && character <= 'Z' ? 'a' - 'A' : 0;
    }
    text->bytes += length;
    text->length -= length;
    return character;
}

bool pattern_matches(struct piece pattern, struct piece text)
{
    /* Only the last star is ever retried, which keeps the time to pattern × text. */
    struct piece after_star = {0}, retry = {0};

    while (text.length) {
        if (pattern.length && pattern.bytes[0] == '*') {
            take_folded(&pattern);
            after_star = pattern;
            retry = text;
        } else if (!pattern.length || take_folded(&pattern) != take_folded(&text)) {
            if (!retry.length)
                return false;
            take_folded(&retry);
            pattern = after_star;
            text = retry;
        }
    }
    while (pattern.length && pattern.bytes[0] == '*')
        take_folded(&pattern);
    return !pattern.length;
}

static struct piece whole(const char *text)
{
    return (struct piece){text, strlen(text)};
}

const char *pattern_find(const char *const *patterns, const char *text)
{
    struct piece subject = whole(text);

    for (; *patterns; patterns++) {
        /* ASCII letters differ from their capitals in one bit, and most patterns fail here. */
        bool may_match = **patterns == '*' || ((**patterns | *text) & 0x80) ||
                         (**patterns | 0x20) == (*text | 0x20);

        if (may_match && pattern_matches(whole(*patterns), subject))
            return *patterns;
    }
    return NULL;
}

static struct piece without_trailing_spaces(struct piece text)
{
    while (text.length && text.bytes[text.length - 1] == ' ')
        text.length--;
    return text;
}

/* Returns what follows the part, or NULL if its quote is never closed. */
static const char *take_part(const char *at, struct piece *part)
{
    at += strspn(at, " ");
    if (*at != '"' && *at != '`' && *at != '[') {
        size_t length = strcspn(at, ".");

        *part = without_trailing_spaces((struct piece){at, length});
        return at + length;
    }
    const char *close = strchr(at + 1, *at == '[' ? ']' : *at);

    if (!close)
        return NULL;
    *part = (struct piece){at + 1, (size_t)(close - at - 1)};
    return close + 1 + strspn(close + 1, " ");
}

unsigned pattern_split(const char *pattern, struct piece parts[NAME_MAX_PARTS])
{
    for (unsigned count = 0; count < NAME_MAX_PARTS; count++) {
        memmove(parts + 1, parts, count * sizeof *parts);
        pattern = take_part(pattern, &parts[0]);
        if (!pattern || !parts[0].length)
            return 0;
        if (*pattern != '.')
            return *pattern ? 0 : count + 1;
        pattern++;
    }
    return 0;
}

static bool is_star(struct piece part)
{
    return part.length == 1 && part.bytes[0] == '*';
}

bool pattern_grants(const char *pattern, const struct dotted_name *name, unsigned least_parts)
{
    struct piece parts[NAME_MAX_PARTS];
    unsigned count = pattern_split(pattern, parts);

    for (unsigned i = 0; i < count; i++)
        if (name->parts[i] ? !pattern_matches(parts[i], whole(name->parts[i])) : !is_star(parts[i]))
            return false;
    return count >= least_parts;
}

/* PostgreSQL cuts a long name, which the policy may still spell out. */
static bool part_covers(struct piece pattern, struct piece part)
{
    if (pattern_matches(pattern, part))
        return true;
    if (part.length != POSTGRES_NAME_BYTES || pattern.length <= POSTGRES_NAME_BYTES)
        return false;
    pattern.length = POSTGRES_NAME_BYTES;
    return pattern_matches(pattern, part);
}

/* An unknown part could be anything, so hr.salary covers a salary of unknown schema. But hr.* does
 * not cover every such table. */
static bool pattern_covers(const char *pattern, const struct dotted_name *name)
{
    struct piece parts[NAME_MAX_PARTS];
    unsigned count = pattern_split(pattern, parts);
    bool specific = false, doubt = false;

    if (count > 1 && pattern_matches(whole(pattern), whole(name->parts[0])))
        return true; /* the dot is part of the name */
    for (unsigned i = 0; i < count; i++) {
        if (is_star(parts[i]))
            continue;
        if (!name->parts[i])
            doubt = true;
        else if (part_covers(parts[i], whole(name->parts[i])))
            specific = true;
        else
            return false;
    }
    return specific || !doubt;
}

bool patterns_cover(const struct string_list *patterns, const struct dotted_name *name)
{
    for (size_t i = 0; i < patterns->count; i++)
        if (pattern_covers(patterns->items[i], name))
            return true;
    return false;
}
