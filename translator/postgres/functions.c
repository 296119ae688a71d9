/*
 * Looks up what a call, a field selection or an operator could run. Levee does not know the types
 * of arguments, so every function of that name on the search path is a candidate.
 */
#include "translator/postgres/lookup.h"

#include <string.h>

/* Objects from this OID on were made after initdb. */
#define FIRST_USER_OID "'16384'"
enum { PG_CATALOG_OID = 11, FIRST_USER_NUMBER = 16384 };

#define OID_OF(catalog) "'pg_catalog." catalog "'::pg_catalog.regclass::pg_catalog.oid"

/* The formatter cannot lay out strings around macros that take arguments. */
/* clang-format off */

/* Of the pg_namespace row `n`. Functions in the temporary schema are found only when qualified. */
#define IS_SEARCHED                                                                                \
    "CASE WHEN $4 THEN n.nspname = ANY (pg_catalog.current_schemas(true))"                         \
    "  AND n.oid <> pg_catalog.pg_my_temp_schema()"                                                \
    " WHEN $2 = '\"pg_temp\"' THEN n.oid = pg_catalog.pg_my_temp_schema()"                         \
    " ELSE n.oid = pg_catalog.to_regnamespace($2)::pg_catalog.oid END"

/* The columns of enum candidate_column up to CANDIDATE_KIND, for `object` and its function `p`. */
#define CANDIDATE(catalog, object)                                                                 \
    "SELECT " object ".oid, n.nspname, (SELECT e.extname FROM pg_catalog.pg_depend d"              \
    "  JOIN pg_catalog.pg_extension e ON e.oid = d.refobjid WHERE d.deptype = 'e'"                 \
    "  AND d.classid = " OID_OF(catalog) " AND d.objid = " object ".oid),"                         \
    " (SELECT lanname IN ('c', 'internal') FROM pg_catalog.pg_language WHERE oid = p.prolang),"    \
    " p.provolatile, p.prokind"

/* A row fits a composite, domain or pseudo-type, and whatever a user's cast turns it into. */
#define REFUSES_ROWS                                                                               \
    "NOT EXISTS (SELECT FROM pg_catalog.pg_type t WHERE t.oid IN (p.proargtypes[0], p.provariadic)"\
    " AND (t.typtype IN ('c', 'd', 'p') OR t.oid IN (SELECT casttarget FROM pg_catalog.pg_cast"    \
    "  WHERE oid >= " FIRST_USER_OID " AND castcontext = 'i' AND castsource IN"                    \
    "   (SELECT oid FROM pg_catalog.pg_type WHERE typtype = 'c'))))"

/* One with the same arguments as an earlier one on the path can be reached only by other means. */
#define FROM_FUNCTIONS_NAMED                                                                       \
    " FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_namespace n ON n.oid = p.pronamespace"          \
    " WHERE p.proname = $3 AND " IS_SEARCHED " AND (NOT $4 OR p.pronargdefaults > 0"               \
    "  OR p.provariadic <> '0' OR p.proargnames IS NOT NULL"                                       \
    "  OR pg_catalog.pg_function_is_visible(p.oid) IS NOT FALSE)"

/* Those that are newer than the snapshot, as far as to_regproc tells. */
#define UNSEEN_FUNCTIONS                                                                           \
    " UNION ALL SELECT unseen.oid, n.nspname, NULL, false, 'v', 'f', false"                        \
    " FROM pg_catalog.pg_namespace n, LATERAL (SELECT CASE WHEN $5 AND " IS_SEARCHED               \
    "  AND pg_catalog.has_schema_privilege(n.oid, 'USAGE') THEN pg_catalog.to_regproc("            \
    "  pg_catalog.format('%I.%I', n.nspname, $3))::pg_catalog.oid END) AS unseen (oid)"            \
    " WHERE $5 AND unseen.oid IS NOT NULL"                                                         \
    "  AND NOT EXISTS (SELECT FROM pg_catalog.pg_proc WHERE oid = unseen.oid)"

enum candidate_column {
    CANDIDATE_OID,
    CANDIDATE_SCHEMA,
    CANDIDATE_EXTENSION,
    CANDIDATE_IN_C,
    CANDIDATE_VOLATILITY,
    CANDIDATE_KIND,
    CANDIDATE_REFUSES_ROWS,
    CANDIDATE_USED_BY,
    CANDIDATE_USED_IN,
};

enum plain_column { PLAIN_OID, PLAIN_SCHEMA, PLAIN_VOLATILITY, PLAIN_KIND, PLAIN_ARGUMENTS };

static const char plain_function[] =
    "SELECT oid, pronamespace, provolatile, prokind, pronargs"
    " FROM pg_catalog.pg_proc WHERE proname = $3";

static const char thorough_function[] =
    CANDIDATE("pg_proc", "p") ", false" FROM_FUNCTIONS_NAMED UNSEEN_FUNCTIONS;

/* Any type of argument will do: x.f calls f for a scalar too, as in (1).f or FROM unnest() x. */
static const char thorough_field[] =
    CANDIDATE("pg_proc", "p") ", " REFUSES_ROWS FROM_FUNCTIONS_NAMED
    " AND p.prokind <> 'p' AND p.pronargs >= 1 AND p.pronargs - p.pronargdefaults <= 1"
    UNSEEN_FUNCTIONS;

static const char plain_operator[] =
    "SELECT oid, oprnamespace FROM pg_catalog.pg_operator WHERE oprname = $3";

/* With each type of an operand that is not built in, and the columns that have that type. */
static const char thorough_operator[] =
    CANDIDATE("pg_operator", "o") ", false, used.by, used.column FROM pg_catalog.pg_operator o"
    " JOIN pg_catalog.pg_namespace n ON n.oid = o.oprnamespace"
    " JOIN pg_catalog.pg_proc p ON p.oid = o.oprcode::pg_catalog.oid"
    " LEFT JOIN LATERAL (SELECT t.typname, '' FROM pg_catalog.pg_type t"
    "   WHERE t.oid IN (o.oprleft, o.oprright) AND t.oid >= " FIRST_USER_OID
    "  UNION ALL SELECT c.relname, a.attname FROM pg_catalog.pg_depend d"
    "   JOIN pg_catalog.pg_class c ON c.oid = d.objid"
    "   JOIN pg_catalog.pg_attribute a ON a.attrelid = d.objid AND a.attnum = d.objsubid"
    "   WHERE d.refclassid = " OID_OF("pg_type") " AND d.refobjid IN (o.oprleft, o.oprright)"
    "   AND d.refobjid >= " FIRST_USER_OID " AND d.classid = " OID_OF("pg_class")
    " ) AS used (by, \"column\") ON o.oid >= " FIRST_USER_OID
    "  AND (p.provolatile = 'v'"
    "   OR p.prolang NOT IN (SELECT oid FROM pg_catalog.pg_language WHERE lanname = 'c')"
    "   OR NOT EXISTS (SELECT FROM pg_catalog.pg_depend"
    "    WHERE deptype = 'e' AND objid = o.oid AND classid = " OID_OF("pg_operator") "))"
    " WHERE o.oprname = $3 AND " IS_SEARCHED " ORDER BY o.oid";

/* clang-format on */

static struct lookup_candidate *add_candidate(struct postgres *pg, struct postgres_lookup *lookup)
{
    return ARENA_PUSH(&pg->cache.arena, lookup->candidates, lookup->candidate_count);
}

static void finish(struct postgres_lookup *lookup)
{
    lookup->stage = LOOKUP_DONE;
    /* Nearly every field is a column, and must not cost a round trip each time. */
    lookup->missing = lookup->candidate_count == 0 && lookup->kind != LOOKUP_FIELD;
}

/* Settles a name that only built-ins have. */
static bool take_plain(struct postgres *pg, struct postgres_lookup *lookup,
                       const struct host_rows *rows, struct host_error *error)
{
    struct function_fact fact = {0};

    (void)error;
    lookup->stage = LOOKUP_THOROUGH;
    if (*lookup->schema && strcmp(lookup->schema, "pg_catalog") != 0)
        return true;
    for (size_t row = 0; row < rows->count; row++) {
        if (postgres_cell_number(rows, row, PLAIN_OID) >= FIRST_USER_NUMBER ||
            postgres_cell_number(rows, row, PLAIN_SCHEMA) != PG_CATALOG_OID)
            return true;
        if (lookup->kind == LOOKUP_FIELD && postgres_cell_number(rows, row, PLAIN_ARGUMENTS) == 0)
            continue;
        fact.origin = FUNCTION_BUILT_IN;
        fact.schema = "pg_catalog";
        fact.is_volatile |= *postgres_cell(rows, row, PLAIN_VOLATILITY) == 'v';
        fact.is_aggregate |= *postgres_cell(rows, row, PLAIN_KIND) == 'a';
    }
    if (fact.origin == FUNCTION_BUILT_IN)
        add_candidate(pg, lookup)->fact = fact;
    finish(lookup);
    return true;
}

static struct function_fact read_candidate(const struct host_rows *rows, size_t row,
                                           bool overloads_built_in)
{
    const char *extension = postgres_cell(rows, row, CANDIDATE_EXTENSION);
    char volatility = *postgres_cell(rows, row, CANDIDATE_VOLATILITY);
    struct function_fact fact = {
        .origin = FUNCTION_USER_DEFINED,
        .schema = postgres_cell(rows, row, CANDIDATE_SCHEMA),
        .extension = *extension ? extension : NULL,
        .is_volatile = volatility == 'v',
        .is_aggregate = *postgres_cell(rows, row, CANDIDATE_KIND) == 'a',
    };
    /* citext's own replace() and strpos(), in SQL, must not cost everyone those names. */
    bool adapts_built_in = overloads_built_in && volatility == 'i';

    if (postgres_cell_number(rows, row, CANDIDATE_OID) < FIRST_USER_NUMBER)
        fact.origin = FUNCTION_BUILT_IN;
    else if (*extension && (postgres_cell_flag(rows, row, CANDIDATE_IN_C) || adapts_built_in))
        fact.origin = FUNCTION_EXTENSION_C;
    return fact;
}

static bool take_thorough(struct postgres *pg, struct postgres_lookup *lookup,
                          const struct host_rows *rows, struct host_error *error)
{
    struct lookup_candidate *candidate = NULL;
    bool has_built_in = false;

    (void)error;
    for (size_t row = 0; row < rows->count; row++)
        has_built_in |= postgres_cell_number(rows, row, CANDIDATE_OID) < FIRST_USER_NUMBER;
    for (size_t row = 0; row < rows->count; row++) {
        const char *used_by = postgres_cell(rows, row, CANDIDATE_USED_BY);
        if (!candidate || strcmp(postgres_cell(rows, row, CANDIDATE_OID),
                                 postgres_cell(rows, row - 1, CANDIDATE_OID)) != 0) {
            candidate = add_candidate(pg, lookup);
            candidate->fact = read_candidate(rows, row, has_built_in);
            candidate->refuses_rows = postgres_cell_flag(rows, row, CANDIDATE_REFUSES_ROWS);
        }
        /* Where no built-in has the name, it can only mean one of these. */
        if (has_built_in && *used_by)
            *ARENA_PUSH(&pg->cache.arena, candidate->uses, candidate->use_count) =
                (struct lookup_use){used_by, postgres_cell(rows, row, CANDIDATE_USED_IN)};
    }
    finish(lookup);
    /* It may be newer than the snapshot. If it is not, the call would only fail. */
    if (lookup->missing && postgres_snapshot_is_old(pg))
        add_candidate(pg, lookup)->fact = (struct function_fact){
            .origin = FUNCTION_USER_DEFINED, .schema = lookup->schema, .is_volatile = true};
    return true;
}

static bool names_table(const struct statement *statement, const char *name)
{
    for (size_t i = 0; i < statement->table_count; i++)
        if (strcmp(statement->tables[i].name.name, name) == 0)
            return true;
    return false;
}

static bool may_name_column(const struct tokens *tokens, const char *name, struct arena *arena)
{
    for (size_t i = 0; i < tokens->count; i++) {
        if (tokens->items[i].kind == TOKEN_QUOTED_NAME
                ? strcmp(token_value(tokens, i, arena), name) == 0
                : token_is(tokens, i, name))
            return true;
    }
    return false;
}

static bool counts_for(const struct lookup_candidate *candidate, const struct statement *statement,
                       struct arena *arena)
{
    for (size_t i = 0; i < candidate->use_count; i++) {
        const struct lookup_use *use = &candidate->uses[i];
        if (names_table(statement, use->table_or_type) &&
            (!*use->column || may_name_column(&statement->tokens, use->column, arena)))
            return true;
    }
    return candidate->use_count == 0;
}

static bool same_text(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}

struct function_fact lookup_function_fact(const struct postgres_lookup *lookup, bool on_row,
                                          const struct statement *statement, struct arena *arena)
{
    struct function_fact all = {0};

    for (size_t i = 0; i < lookup->candidate_count; i++) {
        const struct function_fact *one = &lookup->candidates[i].fact;
        if ((on_row && lookup->candidates[i].refuses_rows) ||
            !counts_for(&lookup->candidates[i], statement, arena))
            continue;
        if (one->origin > all.origin) {
            all.origin = one->origin;
            all.schema = one->schema;
            all.extension = one->extension;
        } else if (one->origin == all.origin && one->origin > FUNCTION_BUILT_IN) {
            /* Allowing one schema or extension must not allow a namesake from another. */
            all.schema = same_text(all.schema, one->schema) ? all.schema : "";
            all.extension = same_text(all.extension, one->extension) ? all.extension : NULL;
        }
        all.is_volatile |= one->is_volatile;
        all.is_aggregate |= one->is_aggregate;
    }
    return all;
}

const struct lookup_query lookup_function[LOOKUP_DONE] = {
    {plain_function, take_plain},
    {thorough_function, take_thorough},
};

const struct lookup_query lookup_field[LOOKUP_DONE] = {
    {plain_function, take_plain},
    {thorough_field, take_thorough},
};

const struct lookup_query lookup_operator[LOOKUP_DONE] = {
    {plain_operator, take_plain},
    {thorough_operator, take_thorough},
};
