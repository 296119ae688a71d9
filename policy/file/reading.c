/* Checks and converts the values of a rule, by their type. */
#include "policy/file/reading.h"

#include "policy/pattern.h"

#include <math.h>
#include <string.h>
#include <strings.h>

/* Engines take a timeout as 32 bits of milliseconds. */
enum { MAX_SECONDS = 2000000 };

void reading_note(struct reading *reading, enum policy_note_kind kind, const cJSON *item,
                  const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const char *cause = arena_vprintf(reading->document->arena, format, arguments);
    va_end(arguments);
    if (kind == POLICY_WARNING && reading->document->strict)
        kind = POLICY_MALFORMED;
    reading->malformed |= kind == POLICY_MALFORMED;
    document_note(reading->document, kind, item, "%s: %s%s", reading->label, cause,
                  kind == POLICY_MALFORMED ? reading->consequence : "");
}

const char *reading_text(struct reading *reading, const cJSON *item, const char *key)
{
    if (cJSON_IsString(item) && item->valuestring[strspn(item->valuestring, " \t")])
        return arena_strdup(reading->document->arena, item->valuestring);
    reading_note(reading, POLICY_MALFORMED, item, "%s takes text in quotes that is not empty", key);
    return NULL;
}

bool reading_flag(struct reading *reading, const cJSON *item)
{
    if (!cJSON_IsBool(item))
        reading_note(reading, POLICY_MALFORMED, item, "%s takes true or false, without quotes",
                     item->string);
    return cJSON_IsTrue(item);
}

unsigned reading_choice(struct reading *reading, const cJSON *item, const char *key,
                        const char *const *words)
{
    const char *choices = words[0];

    for (unsigned i = 0; words[i]; i++)
        if (cJSON_IsString(item) && strcasecmp(item->valuestring, words[i]) == 0)
            return i;
    for (unsigned i = 1; words[i]; i++)
        choices = arena_printf(reading->document->arena, "%s%s %s", choices,
                               words[i + 1] ? "," : " or", words[i]);
    reading_note(
        reading, POLICY_MALFORMED, item, "%s takes %s%s", key, choices,
        cJSON_IsString(item) ? document_suggest(reading->document, item->valuestring, words) : "");
    return 0;
}

const cJSON *reading_list(struct reading *reading, const cJSON *item, const char *key)
{
    if (cJSON_IsArray(item))
        return item->child;
    reading_note(reading, POLICY_MALFORMED, item, "%s takes a list, as in [\"a\", \"b\"]", key);
    return NULL;
}

double reading_number(const cJSON *item, enum quantity quantity)
{
    if (cJSON_IsNumber(item))
        return item->valuedouble;
    return cJSON_IsString(item) ? quantity_read(item->valuestring, quantity) : 0;
}

/* How a note on a bad number ends. */
static const char *number_advice(struct reading *reading, const cJSON *item, uint64_t fallback)
{
    const char *mark = cJSON_IsString(item) ? strpbrk(item->valuestring, ".,") : NULL;
    bool is_unclear = mark && strspn(mark + 1, "0123456789") == 3;
    const char *advice =
        is_unclear ? " (a mark before three digits can be read in two ways: write 1500 or 1.5)"
                   : "";

    if (reading->document->strict)
        return advice;
    return arena_printf(reading->document->arena, "%s; using %ju", advice, (uintmax_t)fallback);
}

uint64_t reading_count(struct reading *reading, const cJSON *item, enum quantity quantity,
                       uint64_t fallback, double most)
{
    double value = reading_number(item, quantity);

    if (value >= 1 && value <= most && value == floor(value))
        return (uint64_t)value;
    reading_note(reading, POLICY_WARNING, item, "%s takes a whole number from 1 to %.0f%s",
                 item->string, most, number_advice(reading, item, fallback));
    return fallback;
}

int64_t reading_seconds(struct reading *reading, const cJSON *item, int64_t fallback_ms)
{
    double value = reading_number(item, QUANTITY_SECONDS);

    if (value >= 0.001 && value <= MAX_SECONDS)
        return llround(value * 1000);
    reading_note(reading, POLICY_WARNING, item, "%s takes a number of seconds above 0, up to %d%s",
                 item->string, MAX_SECONDS,
                 number_advice(reading, item, (uint64_t)fallback_ms / 1000));
    return fallback_ms;
}

unsigned reading_verbs(struct reading *reading, const cJSON *item)
{
    const char *names[VERB_COUNT + 1] = {0};
    unsigned verbs = 0;

    verb_names(VERBS_ALL, names);
    for (const cJSON *word = reading_list(reading, item, item->string); word; word = word->next) {
        unsigned verb = cJSON_IsString(word) ? verb_from_name(word->valuestring) : 0;

        verbs |= verb ? verb : 1U << reading_choice(reading, word, item->string, names);
    }
    return verbs;
}

struct string_list reading_patterns(struct reading *reading, const cJSON *item, const char *key)
{
    struct string_list patterns = {0};
    struct piece parts[NAME_MAX_PARTS];

    for (const cJSON *entry = reading_list(reading, item, key); entry; entry = entry->next) {
        const char *pattern = reading_text(reading, entry, key);

        if (!pattern)
            continue;
        if (!pattern_split(pattern, parts))
            reading_note(reading, POLICY_MALFORMED, entry,
                         "%s takes patterns such as orders, sales.* or [dbo].[Order Details]", key);
        *ARENA_PUSH(reading->document->arena, patterns.items, patterns.count) = pattern;
    }
    return patterns;
}

bool reading_has_only_keys(struct reading *reading, const cJSON *item, const char *const *keys,
                           const char *example)
{
    if (!cJSON_IsObject(item)) {
        reading_note(reading, POLICY_MALFORMED, item, "%s takes an object such as %s", item->string,
                     example);
        return false;
    }
    for (const cJSON *inner = item->child; inner; inner = inner->next) {
        const char *known = pattern_find(keys, inner->string);

        if (!known || strcmp(known, inner->string) != 0)
            reading_note(reading, POLICY_MALFORMED, inner, "%s has no key \"%.64s\"%s",
                         item->string, inner->string,
                         document_suggest(reading->document, inner->string, keys));
        else if (document_repeats_key(item, inner))
            reading_note(reading, POLICY_MALFORMED, inner, "duplicate key %s.%s: keep one",
                         item->string, known);
        else
            continue;
        return false;
    }
    return true;
}
