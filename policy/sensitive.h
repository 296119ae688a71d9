/* Whether a column looks sensitive, by its name, its type and some of its values. */
#pragma once

#include "policy/host_facts.h"
#include "policy/policy.h"

enum sensitive_kind {
    SENSITIVE_NONE,
    SENSITIVE_EMAIL,
    SENSITIVE_CARD,
    SENSITIVE_IBAN,
    SENSITIVE_NATIONAL_ID,
    SENSITIVE_PHONE,
    SENSITIVE_PASSWORD,
    SENSITIVE_TOKEN,
    SENSITIVE_BIRTH_DATE,
    SENSITIVE_COUNT
};

/* What is kept of a column's sample: counts, and never a value. It starts zeroed. */
struct sensitive_tally {
    unsigned values;
    unsigned certain[SENSITIVE_COUNT], possible[SENSITIVE_COUNT];
};

struct sensitive_verdict {
    enum sensitive_kind kind;
    enum mask mask; /* one that fits the column */
    bool by_name;
    unsigned matched, sampled;
};

/* "email", and "e-mail addresses". */
const char *sensitive_code(enum sensitive_kind kind);
const char *sensitive_words(enum sensitive_kind kind);

enum sensitive_kind sensitive_name(const char *name);
/* Whether values of its type tell anything. */
bool sensitive_wants_sample(const struct schema_column *column);
void sensitive_count(struct sensitive_tally *tally, const char *value);
struct sensitive_verdict sensitive_judge(const struct schema_column *column,
                                         const struct sensitive_tally *tally);
