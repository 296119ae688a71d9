/* The policy's patterns: `*` for any run of characters, in any case, one dotted part at a time. */
#pragma once

#include "policy/policy.h"

enum { NAME_MAX_PARTS = 4 };

/* Bytes that need not end in a NUL. */
struct piece {
    const char *bytes;
    size_t length;
};

/* From the right: name, schema, database, server. NULL where a part is not known. */
struct dotted_name {
    const char *parts[NAME_MAX_PARTS];
};

bool pattern_matches(struct piece pattern, struct piece text);
/* The first of the NULL-terminated `patterns` that matches, or NULL. */
const char *pattern_find(const char *const *patterns, const char *text);

/* Splits at dots, from the right, and drops the "", `` or [] around a part. Returns how many parts
 * there are, or 0 if one is empty, a quote is left open or there are too many. */
unsigned pattern_split(const char *pattern, struct piece parts[NAME_MAX_PARTS]);

/* Whether the pattern, which must have at least `least_parts`, certainly matches the name. */
bool pattern_grants(const char *pattern, const struct dotted_name *name, unsigned least_parts);
/* Whether one of the patterns could mean this name: doubt counts as a match. */
bool patterns_cover(const struct string_list *patterns, const struct dotted_name *name);
