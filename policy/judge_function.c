/* Whether a call is of a harmless function, or else of one that functions.allow names. */
#include "policy/catalogs.h"
#include "policy/hazards.h"
#include "policy/judge.h"
#include "policy/pattern.h"
#include "policy/setting_call.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#define EXTENSION_PREFIX "extension:"

enum standing {
    STANDING_HARMLESS,
    STANDING_FILTERED, /* harmless once the catalog has rewritten it */
    STANDING_UNEXPLAINABLE,
    STANDING_USER_DEFINED,
    STANDING_REFUSED,
    STANDING_FOR_WRITERS,
    STANDING_UNNAMED_SEQUENCE,
    STANDING_BYPASSING,
    STANDING_UNKNOWN_SETTING,
};

static const char *const refusals[] = {
    [STANDING_UNEXPLAINABLE] =
        "is answered by Levee's catalog, which has no plan to show; leave out EXPLAIN",
    [STANDING_USER_DEFINED] = "may run code that Levee cannot see; use built-in functions, or ask "
                              "the operator to add it to functions.allow",
    [STANDING_REFUSED] = "is not one of the harmless built-ins: it touches locks, settings, "
                         "sequences or the host, or shows hidden objects; the operator can add it "
                         "to functions.allow",
    [STANDING_FOR_WRITERS] =
        "uses a lock or a sequence, which only an alias that may write can do; "
        "leave it out, or ask the operator to add it to functions.allow",
    [STANDING_UNNAMED_SEQUENCE] = "has a sequence that Levee cannot tell in advance; name it in a "
                                  "constant, as in nextval('s') or "
                                  "nextval(pg_get_serial_sequence('t', 'id'))",
    [STANDING_BYPASSING] = "can get around the policy, so it runs only if functions.allow names it "
                           "without a wildcard; write the query itself instead",
    [STANDING_UNKNOWN_SETTING] =
        "is taken only as a whole item of a SELECT list, with constants or parameters, for a "
        "setting that SET may change; write the SET, or ask the operator to add it to "
        "functions.allow",
};

static enum standing by_name(const char *name, enum dialect dialect, bool is_volatile)
{
    for (int engine = 0; engine < DIALECT_COUNT; engine++) {
        const struct hazards *hazards = &hazards_by_dialect[engine];

        if (!hazards_apply(engine, dialect))
            continue;
        if (pattern_find(hazards->bypassing_functions, name))
            return STANDING_BYPASSING;
        if ((is_volatile || pattern_find(hazards->refused_functions, name)) &&
            !pattern_find(hazards->harmless_functions, name))
            return STANDING_REFUSED;
    }
    return STANDING_HARMLESS;
}

static bool may_be_builtin(const struct object_name *name, enum dialect dialect)
{
    return name->parts < 3 &&
           (!name->schema ||
            pattern_find(hazards_by_dialect[dialect].builtin_schemas, name->schema));
}

static bool may_be_user_defined(const struct function_ref *call, const struct function_fact *fact,
                                enum dialect dialect)
{
    /* PostgreSQL lists all that it has, so a name that it does not list gets its own error. */
    if (!fact || (fact->origin == FUNCTION_NOT_LISTED && dialect != DIALECT_POSTGRES))
        return !may_be_builtin(&call->name, dialect);
    return fact->origin == FUNCTION_USER_DEFINED;
}

/* What PostgreSQL's catalog adds. STANDING_HARMLESS here means that it has no say. */
static enum standing by_catalog(const struct statement *statement, const struct function_ref *call,
                                bool unlisted)
{
    const char *name = call->name.name;
    enum catalog_use use = catalog_function_use(name);

    /* A call can be a cast: regclass(1), or _t('{}') to an array of the rows of t. */
    if (catalog_type_use(name) != CATALOG_UNRELATED ||
        (unlisted && name[0] == '_' && call->form == CALL_FUNCTION))
        return STANDING_REFUSED;
    if (use != CATALOG_FILTERED)
        return use == CATALOG_REFUSED ? STANDING_REFUSED : STANDING_HARMLESS;
    return statement->explain ? STANDING_UNEXPLAINABLE : STANDING_FILTERED;
}

/* Whether what looks like a call can be taken for a column. */
static bool is_column(const struct function_ref *call, const struct function_fact *fact,
                      enum dialect dialect)
{
    const char *name = call->name.name;

    /* The built-ins that accept a row, such as to_json, are all harmless. */
    if (call->on_row && (!fact || fact->origin <= FUNCTION_BUILT_IN))
        return true;
    if (fact && fact->origin != FUNCTION_NOT_LISTED)
        return false;
    if (call->form == CALL_FIELD)
        return fact && catalog_type_use(name) == CATALOG_UNRELATED;
    /* A keyword, and listed as a function, only since PostgreSQL 16. */
    return fact && dialect == DIALECT_POSTGRES && strcmp(name, "system_user") == 0;
}

static bool spells_set(const struct statement *statement, const struct function_ref *call)
{
    struct arena scratch = {0};
    struct setting_call found;
    bool spells = setting_call_read(statement, call, &scratch, &found);

    arena_free(&scratch);
    return spells;
}

static bool is_listed(const char *const *names, const char *name)
{
    return names && pattern_find(names, name);
}

static bool is_harmless_in_extension(const struct function_ref *call,
                                     const struct function_fact *fact, enum dialect dialect)
{
    char name[128];

    if (!fact || fact->origin != FUNCTION_EXTENSION_C || !fact->extension)
        return false;
    snprintf(name, sizeof name, "%s.%s", fact->extension, call->name.name);
    return is_listed(hazards_by_dialect[dialect].harmless_in_extensions, name);
}

/* What becomes of a built-in that is not harmless. */
static enum standing by_use(const struct function_ref *call, const struct function_fact *fact,
                            enum dialect dialect)
{
    static const char *const take_sequence[] = {"nextval", "currval", "setval", NULL};
    const struct hazards *hazards = &hazards_by_dialect[dialect];
    const char *name = call->name.name;

    if (is_harmless_in_extension(call, fact, dialect))
        return STANDING_HARMLESS;
    if (call->form != CALL_FUNCTION || (fact && fact->origin > FUNCTION_BUILT_IN) ||
        !(is_listed(hazards->writers_reads, name) || is_listed(hazards->writers_writes, name) ||
          is_listed(hazards->session_locks, name)))
        return STANDING_REFUSED;
    return is_listed(take_sequence, name) && !call->names_sequence ? STANDING_UNNAMED_SEQUENCE
                                                                   : STANDING_FOR_WRITERS;
}

static enum standing standing_of(const struct statement *statement, const struct function_ref *call,
                                 const struct function_fact *fact, enum dialect dialect)
{
    bool is_postgres = dialect == DIALECT_POSTGRES;

    if (may_be_user_defined(call, fact, dialect))
        return STANDING_USER_DEFINED;
    if (call->form == CALL_OPERATOR)
        return fact && fact->is_volatile ? STANDING_USER_DEFINED : STANDING_HARMLESS;
    if (is_column(call, fact, dialect))
        return STANDING_HARMLESS;
    if (spells_set(statement, call))
        return STANDING_HARMLESS;
    enum standing own = by_name(call->name.name, dialect, is_postgres && fact && fact->is_volatile);

    if (own == STANDING_BYPASSING || !is_postgres)
        return own;
    enum standing catalog = by_catalog(statement, call, fact && !fact->origin);

    if (catalog == STANDING_FILTERED && !may_be_builtin(&call->name, dialect))
        return STANDING_REFUSED;
    return catalog == STANDING_HARMLESS ? own : catalog;
}

static bool entry_allows(const char *entry, const struct object_name *name,
                         const struct function_fact *fact, const struct host_facts *facts)
{
    const char *schema = fact && fact->schema ? fact->schema : name->schema;
    struct dotted_name function = {
        {name->name, schema ? schema : facts->default_schema, name->database, name->server}};

    if (strncasecmp(entry, EXTENSION_PREFIX, strlen(EXTENSION_PREFIX)) != 0)
        return pattern_grants(entry, &function, name->parts > 2 ? name->parts : 1);
    const char *const extensions[] = {entry + strlen(EXTENSION_PREFIX), NULL};

    return fact && fact->extension && pattern_find(extensions, fact->extension);
}

struct judgement judge_function(const struct policy_rule *rule, const struct statement *statement,
                                const struct host_facts *facts, size_t at)
{
    const struct function_ref *call = &statement->functions[at];
    const struct function_fact *fact = facts->functions ? &facts->functions[at] : NULL;
    enum standing standing = standing_of(statement, call, fact, facts->dialect);

    if (standing == STANDING_REFUSED)
        standing = by_use(call, fact, facts->dialect);
    if (standing == STANDING_HARMLESS)
        return (struct judgement){0};
    if (standing == STANDING_FOR_WRITERS && (rule->verbs & VERBS_WRITING)) {
        const struct hazards *hazards = &hazards_by_dialect[facts->dialect];

        return (struct judgement){.writes = is_listed(hazards->writers_writes, call->name.name),
                                  .locks_session =
                                      is_listed(hazards->session_locks, call->name.name)};
    }
    if (standing == STANDING_FILTERED)
        return (struct judgement){.uses_catalog = !rule->is_operator};
    /* A user's overload of such a name must not carry the built-in through a wildcard. */
    bool exact_only = call->form != CALL_OPERATOR && (!rule->is_operator || rule->read_only) &&
                      by_name(call->name.name, facts->dialect, false) == STANDING_BYPASSING;
    bool overloads_filtered = facts->dialect == DIALECT_POSTGRES && !rule->is_operator &&
                              standing == STANDING_USER_DEFINED && !call->name.schema &&
                              catalog_function_use(call->name.name) == CATALOG_FILTERED;

    for (size_t i = 0; i < rule->functions_allow.count; i++) {
        const char *entry = rule->functions_allow.items[i];

        if (!(exact_only && strchr(entry, '*')) && entry_allows(entry, &call->name, fact, facts))
            return (struct judgement){.trusted = true, .uses_catalog = overloads_filtered};
    }
    if (exact_only)
        standing = strcmp(call->name.name, "set_config") == 0 ? STANDING_UNKNOWN_SETTING
                                                              : STANDING_BYPASSING;
    return (struct judgement){refusals[standing], "functions.allow"};
}
