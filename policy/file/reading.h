/* One rule while it is read, and its values by type. A bad value is noted, and yields a default. */
#pragma once

#include "base/quantity.h"
#include "policy/file/document.h"

/* The whole numbers that JSON's doubles hold exactly. */
#define MAX_COUNT 9e15

struct reading {
    struct document *document;
    const cJSON *object;
    struct policy_rule *rule;
    const char *label, *consequence;
    unsigned allowed_verbs, permissions;
    bool malformed;
};

/* In a strict policy a warning makes the rule malformed. */
PRINTF_LIKE(4, 5)
void reading_note(struct reading *reading, enum policy_note_kind kind, const cJSON *item,
                  const char *format, ...);

/* `key` is how a note calls the value. Text lives in the document's arena. */
const char *reading_text(struct reading *reading, const cJSON *item, const char *key);
bool reading_flag(struct reading *reading, const cJSON *item);
/* The index of the value among the NULL-terminated `words`. */
unsigned reading_choice(struct reading *reading, const cJSON *item, const char *key,
                        const char *const *words);
/* The first element. */
const cJSON *reading_list(struct reading *reading, const cJSON *item, const char *key);
/* 0 for what is no number, without a note. */
double reading_number(const cJSON *item, enum quantity quantity);
uint64_t reading_count(struct reading *reading, const cJSON *item, enum quantity quantity,
                       uint64_t fallback, double most);
/* In milliseconds. */
int64_t reading_seconds(struct reading *reading, const cJSON *item, int64_t fallback_ms);
unsigned reading_verbs(struct reading *reading, const cJSON *item);
struct string_list reading_patterns(struct reading *reading, const cJSON *item, const char *key);
/* Whether `item` is an object whose keys are among `keys`, each at most once. */
MUST_CHECK bool reading_has_only_keys(struct reading *reading, const cJSON *item,
                                      const char *const *keys, const char *example);
