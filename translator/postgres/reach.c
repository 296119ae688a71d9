/* Asks the host which tables a statement reaches beyond those that it names. Nothing is cached. */
#include "translator/postgres/lookup.h"

#include <string.h>

/* The formatter cannot lay out strings around macros that take arguments. */
/* clang-format off */

/* In each query $1 is the whole name, quoted; $2 its schema, or ''; $3 the name alone; $4 the
 * column or constraint. */
#define ARGUMENTS                                                                                  \
    "WITH RECURSIVE given (whole, schema, name, member) AS (SELECT $1::pg_catalog.text,"           \
    " $2::pg_catalog.name, $3::pg_catalog.name, $4::pg_catalog.name),"                             \
    " searched (oid) AS (SELECT n.oid FROM pg_catalog.pg_namespace n, given g"                     \
    "  WHERE n.nspname = g.schema OR (g.schema = 'pg_temp' AND n.oid = pg_catalog.pg_my_temp_schema())"\
    "  OR (g.schema = '' AND n.nspname = ANY (pg_catalog.current_schemas(true)))),"

#define CLASS(catalog) "'pg_catalog." catalog "'::pg_catalog.regclass::pg_catalog.oid"

/* In a schema that the login may not use a lookup fails, but must look like a missing name. */
#define RESOLVED(function)                                                                         \
    "(SELECT CASE WHEN EXISTS (SELECT FROM searched"                                               \
    " WHERE pg_catalog.has_schema_privilege(oid, 'USAGE'))"                                        \
    " THEN pg_catalog." function "(whole)::pg_catalog.oid END FROM given)"

#define FAMILY                                                                                     \
    " family (oid) AS (SELECT " RESOLVED("to_regclass") " UNION SELECT inhrelid"                   \
    "  FROM family JOIN pg_catalog.pg_inherits ON inhparent = family.oid),"

/* From `touched` (oid): those relations and all that they belong to, as enum reach_column. */
#define WITH_OWNERS                                                                                \
    " owned (oid, owner) AS NOT MATERIALIZED ("                                                    \
    "  SELECT inhrelid, inhparent FROM pg_catalog.pg_inherits"                                     \
    "  UNION ALL SELECT indexrelid, indrelid FROM pg_catalog.pg_index"                             \
    "  UNION ALL SELECT objid, refobjid FROM pg_catalog.pg_depend"                                 \
    "   WHERE classid = " CLASS("pg_class") " AND refclassid = classid AND objid <> refobjid"      \
    "   AND deptype IN ('a', 'i')),"                                                               \
    " up (oid) AS (SELECT oid FROM touched UNION SELECT owner FROM up JOIN owned USING (oid))"     \
    " SELECT CASE WHEN n.oid = pg_catalog.pg_my_temp_schema() THEN 'pg_temp' ELSE n.nspname END,"  \
    " c.relname, n.oid = pg_catalog.pg_my_temp_schema()"                                           \
    "  OR EXISTS (SELECT FROM owned WHERE owned.oid = c.oid)"                                      \
    " FROM up JOIN pg_catalog.pg_class c USING (oid)"                                              \
    " JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace"                                    \
    " WHERE c.relkind NOT IN ('i', 'I', 't', 'c')"

enum reach_column { REACHED_SCHEMA, REACHED_NAME, REACHED_IS_DEPENDENT };

#define TABLE_OF(catalog, column, condition)                                                       \
    " UNION SELECT " column " FROM dropped JOIN pg_catalog." catalog " o ON o.oid = object"        \
    "  WHERE class = " CLASS(catalog) condition

/*
 * From `roots` (class, object, part). What depends on a dropped object goes with it, and so does
 * what the object is an internal part of, as a view goes with its rule. A domain that loses a
 * constraint counts as dropped, since every table that uses it changes. A foreign key's own
 * triggers on the table that it points at do not count.
 */
#define DROPPED_WITH(roots)                                                                        \
    " dropped (class, object, part) AS (" roots " UNION SELECT link.* FROM dropped d, LATERAL ("   \
    "  SELECT classid, objid, objsubid FROM pg_catalog.pg_depend WHERE refclassid = d.class"       \
    "   AND refobjid = d.object AND d.part IN (0, refobjsubid)"                                    \
    "  UNION ALL SELECT refclassid, refobjid, refobjsubid FROM pg_catalog.pg_depend"               \
    "   WHERE classid = d.class AND objid = d.object AND d.part IN (0, objsubid)"                  \
    "   AND deptype IN ('i', 'e')"                                                                 \
    "  UNION ALL SELECT " CLASS("pg_type") ", contypid, 0 FROM pg_catalog.pg_constraint"           \
    "   WHERE d.class = tableoid AND oid = d.object AND contypid <> '0') link),"                   \
    " touched (oid) AS (SELECT object FROM dropped WHERE class = " CLASS("pg_class")               \
    TABLE_OF("pg_constraint", "conrelid", "") TABLE_OF("pg_attrdef", "adrelid", "")                \
    TABLE_OF("pg_rewrite", "ev_class", "") TABLE_OF("pg_policy", "polrelid", "")                   \
    TABLE_OF("pg_statistic_ext", "stxrelid", "") TABLE_OF("pg_publication_rel", "prrelid", "")     \
    TABLE_OF("pg_trigger", "tgrelid", " AND NOT tgisinternal") ")," WITH_OWNERS

static const char *const queries[REACH_KIND_COUNT] = {
    [REACH_RELATION] = ARGUMENTS DROPPED_WITH(
        "SELECT " CLASS("pg_class") ", " RESOLVED("to_regclass") ", 0"),
    [REACH_COLUMN] = ARGUMENTS FAMILY DROPPED_WITH(
        "SELECT " CLASS("pg_class") ", attrelid, attnum::pg_catalog.int4"
        " FROM family JOIN pg_catalog.pg_attribute ON attrelid = family.oid, given"
        " WHERE attname = member"),
    [REACH_CONSTRAINT] = ARGUMENTS FAMILY DROPPED_WITH(
        "SELECT k.tableoid, k.oid, 0 FROM family"
        " JOIN pg_catalog.pg_constraint k ON conrelid = family.oid, given WHERE conname = member"),
    [REACH_TYPE] = ARGUMENTS DROPPED_WITH(
        "SELECT " CLASS("pg_type") ", " RESOLVED("to_regtype") ", 0"),
    [REACH_SCHEMA] = ARGUMENTS DROPPED_WITH(
        "SELECT n.tableoid, n.oid, 0 FROM pg_catalog.pg_namespace n, given WHERE nspname = name"),
    /* Every overload, since Levee does not resolve argument types. */
    [REACH_ROUTINE] = ARGUMENTS DROPPED_WITH(
        "SELECT p.tableoid, p.oid, 0 FROM pg_catalog.pg_proc p, given"
        " WHERE proname = name AND pronamespace IN (SELECT oid FROM searched)"),
    [REACH_TRUNCATED] = ARGUMENTS
        " touched (oid) AS (SELECT " RESOLVED("to_regclass") " UNION SELECT link.oid FROM touched t,"
        "  LATERAL (SELECT inhrelid FROM pg_catalog.pg_inherits WHERE inhparent = t.oid"
        "  UNION ALL SELECT conrelid FROM pg_catalog.pg_constraint WHERE confrelid = t.oid)"
        "  link (oid))," WITH_OWNERS,
    [REACH_SERIAL] = ARGUMENTS
        " touched (oid) AS (SELECT objid FROM pg_catalog.pg_depend JOIN pg_catalog.pg_attribute"
        "  ON attrelid = refobjid AND attnum = refobjsubid, given WHERE attname = member"
        "  AND classid = " CLASS("pg_class") " AND refclassid = classid"
        "  AND refobjid = " RESOLVED("to_regclass") ")," WITH_OWNERS,
    [REACH_NAMED_CONSTRAINT] = ARGUMENTS
        " touched (oid) AS (SELECT conrelid FROM pg_catalog.pg_constraint, given"
        "  WHERE conname = name AND connamespace IN (SELECT oid FROM searched))," WITH_OWNERS,
};

/* clang-format on */

static bool ask(struct postgres *pg, const struct reach *reach, struct arena *arena,
                struct host_rows *rows, struct host_error *error)
{
    const struct object_name *name = &reach->name;
    const char *whole = arena_quote(arena, name->name, '"');

    if (name->schema)
        whole = arena_printf(arena, "%s.%s", arena_quote(arena, name->schema, '"'), whole);
    const char *arguments[] = {whole, name->schema ? name->schema : "", name->name,
                               reach->member ? reach->member : "", NULL};

    return postgres_query_without_jit(&pg->host, queries[reach->kind], arguments, arena, rows,
                                      error);
}

static struct reach_fact read_reach(const struct host_rows *rows, struct arena *arena)
{
    struct reached_table *tables = arena_array(arena, rows->count, sizeof *tables);

    for (size_t i = 0; i < rows->count; i++)
        tables[i] = (struct reached_table){
            {postgres_cell(rows, i, REACHED_SCHEMA), postgres_cell(rows, i, REACHED_NAME)},
            postgres_cell_flag(rows, i, REACHED_IS_DEPENDENT)};
    return (struct reach_fact){tables, rows->count};
}

bool lookup_reaches(struct postgres *pg, const struct statement *statement, struct arena *arena,
                    struct host_facts *facts, struct host_error *error)
{
    size_t count = statement->reach_count;

    if (count == 0)
        return true;
    if (!host_announce_lookup(&pg->host))
        return false;
    struct reach_fact *reaches = arena_array(arena, count, sizeof *reaches);

    /* One at a time, since each query is kilobytes long and a statement can have thousands. */
    for (size_t i = 0; i < count; i++) {
        struct host_rows rows;

        if (!ask(pg, &statement->reaches[i], arena, &rows, error))
            return false;
        reaches[i] = read_reach(&rows, arena);
    }
    facts->reaches = reaches;
    facts->reaches_are_old = postgres_snapshot_is_old(pg);
    return true;
}
