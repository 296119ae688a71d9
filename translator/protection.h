/* The protections that rest on a host's help, and so cannot be had on every host. */
#pragma once

enum protection {
    PROTECTION_SECOND_WALL,
    PROTECTION_COST_GUARD,
    PROTECTION_CANCEL,
    PROTECTION_ROW_CAP,
    PROTECTION_CLEAN_UP,
    PROTECTION_NAME_CHECK,
    PROTECTION_COUNT,
};

/* The words for operators: "no NAME (why): CONSEQUENCE". */
struct protection_terms {
    const char *key; /* in JSON */
    const char *name, *consequence;
    const char *advice; /* or NULL */
};

extern const struct protection_terms protections[PROTECTION_COUNT];
