/* What is dangerous on each engine, as NULL-terminated lists of patterns. */
#pragma once

#include "policy/terms.h"

struct hazards {
    /* Ways to files, programs and other servers: words and symbols in a row. No rule allows them.
     */
    const char *const *patterns;
    /* Built-ins that would undo the policy itself, so functions.allow must name them exactly. */
    const char *const *bypassing_functions;
    /* The other built-ins that are not harmless, */
    const char *const *refused_functions;
    /* but for these, which are harmless although they are volatile or match a pattern above. */
    const char *const *harmless_functions;
    /* These and the next three may be NULL. Built-ins for a rule that may write: those that run as
     * a read, those that run as a write, and those that take a lock until the connection ends. */
    const char *const *writers_reads, *const *writers_writes, *const *session_locks;
    /* As extension.function: those that are harmless although they are volatile. */
    const char *const *harmless_in_extensions;
    /* Releases all of a connection's session_locks. */
    const char *unlock_all;
    /* Where the built-ins live, if they can be qualified. */
    const char *const *builtin_schemas;
    /* Where a bare name is looked for after the default schema, if the host cannot be asked. */
    const char *fallback_schema;
    const char *temporary_schema;
    /* Another database's table of constants, which may be read without a pattern of its own. */
    const char *constants_table;
};

/* Refused on every engine. */
extern const char *const hazards_everywhere[];

extern const struct hazards hazards_by_dialect[DIALECT_COUNT];

/* Whether the lists of `engine` bind a host of `dialect`: a generic host could be any engine. */
static inline bool hazards_apply(int engine, enum dialect dialect)
{
    return engine == (int)dialect || dialect == DIALECT_GENERIC;
}
