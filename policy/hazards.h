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
