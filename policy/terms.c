/* Names of dialects, verbs and reasons. */
#include "policy/terms.h"

#include <stddef.h>
#include <strings.h>

static const char *const dialects[DIALECT_COUNT] = {
    [DIALECT_GENERIC] = "generic", [DIALECT_POSTGRES] = "postgres", [DIALECT_SQLITE] = "sqlite",
    [DIALECT_MYSQL] = "mysql",     [DIALECT_TSQL] = "tsql",
};

/* In the order of the bits. */
static const char *const verbs_by_bit[VERB_COUNT] = {
    "SELECT", "INSERT",   "UPDATE", "DELETE", "MERGE",  "CREATE", "DROP",
    "ALTER",  "TRUNCATE", "EXEC",   "GRANT",  "REVOKE", "DENY",
};

static const char *const reasons[] = {
    [REASON_LIMIT_EXCEEDED] = "limit_exceeded",
    [REASON_MULTIPLE_STATEMENTS] = "multiple_statements",
    [REASON_DANGEROUS_PATTERN] = "dangerous_pattern",
    [REASON_UNCLASSIFIABLE] = "unclassifiable",
    [REASON_NO_RULE] = "no_rule",
    [REASON_VERB_DENIED] = "verb_denied",
    [REASON_VERB_NOT_ALLOWED] = "verb_not_allowed",
    [REASON_TABLE_DENIED] = "table_denied",
    [REASON_COLUMN_DENIED] = "column_denied",
    [REASON_ROW_DENIED] = "row_denied",
    [REASON_FUNCTION_DENIED] = "function_denied",
};

const char *dialect_name(enum dialect dialect)
{
    return dialects[dialect];
}

bool dialect_from_name(const char *name, enum dialect *dialect)
{
    for (int i = 0; i < DIALECT_COUNT; i++) {
        if (strcasecmp(name, dialects[i]) == 0) {
            *dialect = (enum dialect)i;
            return true;
        }
    }
    return false;
}

const char *verb_name(enum verb verb)
{
    return verb ? verbs_by_bit[__builtin_ctz(verb)] : "";
}

unsigned verb_from_name(const char *name)
{
    for (unsigned bit = 0; bit < VERB_COUNT; bit++)
        if (strcasecmp(name, verbs_by_bit[bit]) == 0)
            return 1U << bit;
    return strcasecmp(name, "EXECUTE") == 0 ? VERB_EXEC : 0;
}

unsigned verb_names(unsigned verbs, const char *names[VERB_COUNT])
{
    unsigned count = 0;

    for (unsigned bit = 0; bit < VERB_COUNT; bit++)
        if (verbs & (1U << bit))
            names[count++] = verbs_by_bit[bit];
    return count;
}

const char *reason_code(enum reason reason)
{
    return reasons[reason];
}
