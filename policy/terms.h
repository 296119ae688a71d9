/* The words of the public interface: dialects, verbs and reason codes. */
#pragma once

#include "base/macros.h"

#include <stdbool.h>

enum dialect {
    DIALECT_GENERIC,
    DIALECT_POSTGRES,
    DIALECT_SQLITE,
    DIALECT_MYSQL,
    DIALECT_TSQL,
    DIALECT_COUNT,
};

/* Bits: how one MySQL or MariaDB host reads SQL otherwise than the dialect's default. */
enum sql_mode {
    MODE_ANSI_QUOTES = 1 << 0,          /* "x" is a name */
    MODE_NO_BACKSLASH_ESCAPES = 1 << 1, /* a backslash in a string stands for itself */
    MODE_PIPES_AS_CONCAT = 1 << 2,      /* || joins strings */
    MODE_SETTING_HINTS = 1 << 3,        /* a hint in a comment can set a variable */
};

/* Ends every message that offers the generic dialect, which must not be chosen unawares. */
#define GENERIC_DIALECT_ADVICE                                                                     \
    "The dialect generic would connect, but it turns function checks and the cost guard off"

/* Bits, so that a set of verbs is an unsigned. */
enum verb {
    VERB_SELECT = 1 << 0,
    VERB_INSERT = 1 << 1,
    VERB_UPDATE = 1 << 2,
    VERB_DELETE = 1 << 3,
    VERB_MERGE = 1 << 4,
    VERB_CREATE = 1 << 5,
    VERB_DROP = 1 << 6,
    VERB_ALTER = 1 << 7,
    VERB_TRUNCATE = 1 << 8,
    VERB_EXEC = 1 << 9,
    VERB_GRANT = 1 << 10,
    VERB_REVOKE = 1 << 11,
    VERB_DENY = 1 << 12,
};

enum {
    VERB_COUNT = 13,
    VERBS_ALL = (1 << VERB_COUNT) - 1,
    VERBS_WRITING = VERBS_ALL & ~VERB_SELECT,
    /* The three `permissions`. */
    VERBS_DATA = VERB_INSERT | VERB_UPDATE | VERB_DELETE | VERB_MERGE,
    VERBS_STRUCTURE = VERB_CREATE | VERB_DROP | VERB_ALTER | VERB_TRUNCATE,
    VERBS_CODE = VERB_EXEC,
};

/* Why a statement is refused, in the order of the checks. */
enum reason {
    REASON_NONE,
    REASON_LIMIT_EXCEEDED, /* size or nesting; the only one that is 54000, not 42501 */
    REASON_MULTIPLE_STATEMENTS,
    REASON_DANGEROUS_PATTERN,
    REASON_UNCLASSIFIABLE,
    REASON_NO_RULE,
    REASON_VERB_DENIED,
    REASON_VERB_NOT_ALLOWED,
    REASON_TABLE_DENIED,
    REASON_COLUMN_DENIED,
    REASON_ROW_DENIED,
    REASON_FUNCTION_DENIED,
};

const char *dialect_name(enum dialect dialect);
MUST_CHECK bool dialect_from_name(const char *name, enum dialect *dialect);
/* "" for 0, which is the `lead` of a statement that has no verb. */
const char *verb_name(enum verb verb);
/* In any case, EXECUTE too; 0 for any other word. */
unsigned verb_from_name(const char *name);
/* Fills `names` with those of the verbs in the set, and returns how many. */
unsigned verb_names(unsigned verbs, const char *names[VERB_COUNT]);
/* NULL for REASON_NONE. */
const char *reason_code(enum reason reason);
