/* The policy file as a JSON tree in which every item knows its place, and the notes about it. */
#pragma once

#include "policy/policy.h"

#include <cJSON.h>

struct document {
    struct arena *arena;
    struct policy_notes *notes;
    cJSON *root;
    struct document_place *places;
    size_t place_count;
    bool strict; /* what would be a warning is an error */
};

/* Needs `arena` and `notes`. On failure a note says why; else the caller deletes `root`. */
MUST_CHECK bool document_parse(struct document *document, const char *text, size_t length);

/* Adds a note at `item`, which may be NULL. The message is made safe to print. */
PRINTF_LIKE(4, 5)
void document_note(struct document *document, enum policy_note_kind kind, const cJSON *item,
                   const char *format, ...);

/* Whether an earlier member of `object` has the key of `member`. cJSON would use the first. */
bool document_repeats_key(const cJSON *object, const cJSON *member);
/* " (did you mean ...?)" with the nearest of the NULL-terminated `words`, or "" if none is near. */
const char *document_suggest(struct document *document, const char *word, const char *const *words);
