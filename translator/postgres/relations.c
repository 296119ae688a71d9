/*
 * Looks up relations and row types. The server resolves each name itself. Under REPEATABLE READ a
 * query sees the catalogs of the past while names resolve in the present, so the thorough queries
 * ask functions that see the present too.
 */
#include "translator/postgres/lookup.h"

#include <string.h>

enum { PAGE_BYTES = 8192, ROW_OVERHEAD_BYTES = 28, NARROW_COLUMN_BYTES = 4 };

/* The formatter cannot lay out strings around macros that take arguments. */
/* clang-format off */

/* In a schema that the login may not use a lookup fails, but must look like a missing name. */
#define RESOLVED_BY(function)                                                                      \
    "CASE WHEN pg_catalog.has_schema_privilege(pg_catalog.to_regnamespace($2)::pg_catalog.oid,"    \
    " 'USAGE') IS NOT FALSE THEN pg_catalog." function "($1)::pg_catalog.oid END"

#define PG_CLASS "'pg_catalog.pg_class'::pg_catalog.regclass::pg_catalog.oid"

/* From `start` (oid): itself, what it belongs to, what belongs to it, and the other parents that
 * show those rows too. */
#define FAMILY_OF_START                                                                            \
    " up (oid) AS (SELECT oid FROM start UNION SELECT link.oid FROM up, LATERAL ("                 \
    "  SELECT inhparent FROM pg_catalog.pg_inherits WHERE inhrelid = up.oid"                       \
    "  UNION ALL SELECT indrelid FROM pg_catalog.pg_index WHERE indexrelid = up.oid"               \
    "  UNION ALL SELECT refobjid FROM pg_catalog.pg_depend WHERE classid = " PG_CLASS              \
    "   AND objid = up.oid AND refclassid = classid AND deptype IN ('a', 'i')"                     \
    "  UNION ALL SELECT relid::pg_catalog.oid FROM pg_catalog.pg_partition_ancestors(up.oid)"      \
    "   WHERE $5) AS link (oid)),"                                                                 \
    " down (oid) AS (SELECT oid FROM start UNION SELECT link.oid FROM down, LATERAL ("             \
    "  SELECT inhrelid FROM pg_catalog.pg_inherits WHERE inhparent = down.oid"                     \
    "  UNION ALL SELECT relid::pg_catalog.oid FROM pg_catalog.pg_partition_tree(down.oid)"         \
    "   WHERE $5 AND down.oid IN (SELECT oid FROM start)) AS link (oid)),"                         \
    " beside (oid) AS (SELECT oid FROM down UNION SELECT inhparent FROM beside"                    \
    "  JOIN pg_catalog.pg_inherits ON inhrelid = beside.oid)"                                      \
    " SELECT family.role, CASE c.relkind WHEN 'p' THEN 'partitioned' ELSE it.type END,"            \
    " it.object_names[1], it.object_names[2], c.oid IS NULL,"                                      \
    " " LOOKUP_SIZE_COLUMNS " FROM (SELECT 'self', oid FROM start"                                 \
    "  UNION ALL (SELECT 'owner', oid FROM up EXCEPT SELECT 'owner', oid FROM start)"              \
    "  UNION ALL (SELECT 'child', oid FROM down EXCEPT SELECT 'child', oid FROM start)"            \
    "  UNION ALL SELECT 'other parent', oid FROM (TABLE beside EXCEPT TABLE up EXCEPT TABLE down)" \
    "   AS others"                                                                                 \
    " ) AS family (role, oid) LEFT JOIN pg_catalog.pg_class c ON c.oid = family.oid,"              \
    " pg_catalog.pg_identify_object_as_address(" PG_CLASS ", family.oid, 0) AS it"                 \
    " WHERE family.oid IS NOT NULL"

enum { FAMILY_ROLE, FAMILY_TYPE, FAMILY_SCHEMA, FAMILY_NAME, FAMILY_UNSEEN, FAMILY_SIZE };

enum { PLAIN_SIZE = 4 };

static const char plain_relation[] =
    "SELECT c.relnamespace::pg_catalog.regnamespace, c.relkind, c.relhassubclass,"
    " (SELECT true FROM pg_catalog.pg_inherits WHERE inhrelid = c.oid LIMIT 1), "
    LOOKUP_SIZE_COLUMNS " FROM pg_catalog.pg_class c WHERE c.oid = " RESOLVED_BY("to_regclass");

static const char thorough_relation[] =
    "WITH RECURSIVE start (oid) AS (SELECT " RESOLVED_BY("to_regclass") ")," FAMILY_OF_START;

static const char plain_type[] =
    "SELECT typnamespace::pg_catalog.regnamespace, typtype, typcategory"
    " FROM pg_catalog.pg_type WHERE oid = " RESOLVED_BY("to_regtype");

/* An array or domain shows the columns of the table that it is made of. A row type that is newer
 * than the snapshot is found by its table's name. */
static const char thorough_type[] =
    "WITH RECURSIVE made_of (oid) AS (SELECT " RESOLVED_BY("to_regtype")
    "  UNION SELECT GREATEST(t.typelem, t.typbasetype)"
    "  FROM made_of JOIN pg_catalog.pg_type t ON t.oid = made_of.oid),"
    " start (oid) AS (SELECT COALESCE((SELECT t.typrelid FROM made_of"
    "  JOIN pg_catalog.pg_type t ON t.oid = made_of.oid WHERE t.typtype = 'c'),"
    "  CASE WHEN $5 THEN " RESOLVED_BY("to_regclass") " END)),"
    FAMILY_OF_START
    " UNION ALL SELECT 'type', '', n.nspname, '', false, 0, 0, 0, 0, 0"
    " FROM pg_catalog.pg_type t JOIN pg_catalog.pg_namespace n ON n.oid = t.typnamespace"
    " WHERE t.oid = " RESOLVED_BY("to_regtype");

static const char unique_keys[] =
    "SELECT i.indexrelid, a.attname, a.atttypid FROM pg_catalog.pg_index i"
    " JOIN pg_catalog.pg_attribute a ON a.attrelid = i.indrelid"
    "  AND a.attnum = ANY ((i.indkey::pg_catalog.int2[])[0:i.indnkeyatts - 1])"
    " WHERE i.indrelid = " RESOLVED_BY("to_regclass") " AND i.indisunique AND i.indisvalid"
    " AND i.indimmediate AND i.indpred IS NULL AND i.indexprs IS NULL ORDER BY 1, a.attnum";

/* clang-format on */

/* By pg_identify_object's words. What is not listed is a table. */
static const struct {
    const char *type;
    enum relation_kind kind;
} kinds[] = {
    {"view", RELATION_VIEW},
    {"foreign table", RELATION_VIEW},
    {"index", RELATION_INDEX},
    {"sequence", RELATION_SEQUENCE},
};

double lookup_rows(const struct host_rows *rows, size_t row, size_t first_column)
{
    double bytes = postgres_cell_number(rows, row, first_column);
    double rows_then = postgres_cell_number(rows, row, first_column + 1);
    double pages_then = postgres_cell_number(rows, row, first_column + 2);
    double columns = postgres_cell_number(rows, row, first_column + 3);
    double counted = postgres_cell_number(rows, row, first_column + 4);

    /* As the planner does: the density of the last ANALYZE, at today's size. */
    if (rows_then > 0 && pages_then > 0)
        return rows_then * (bytes / PAGE_BYTES / pages_then);
    return counted > 0 ? counted : bytes / (ROW_OVERHEAD_BYTES + NARROW_COLUMN_BYTES * columns);
}

/* A backend's temporary schema has a number, which no pattern could foresee. */
static const char *schema_name(const char *name)
{
    return strncmp(name, "pg_temp_", strlen("pg_temp_")) == 0 ? "pg_temp" : name;
}

/* Undoes the quoting of regnamespace. */
static const char *unquoted_schema(const char *quoted, struct arena *arena)
{
    if (*quoted != '"')
        return schema_name(quoted);
    char *name = arena_strdup(arena, quoted), *out = name;
    for (const char *at = quoted + 1; at[0] && at[1]; at += *at == '"' ? 2 : 1)
        *out++ = *at;
    *out = '\0';
    return name;
}

static bool take_plain_relation(struct postgres *pg, struct postgres_lookup *lookup,
                                const struct host_rows *rows, struct host_error *error)
{
    enum { SCHEMA, KIND, HAS_CHILDREN, HAS_PARENT };
    char kind = *postgres_cell(rows, 0, KIND);

    (void)error;
    lookup->missing = rows->count == 0;
    lookup->stage = LOOKUP_DONE;
    if (lookup->missing)
        return true;
    if (!strchr("rmv", kind) || postgres_cell_flag(rows, 0, HAS_CHILDREN) ||
        postgres_cell_flag(rows, 0, HAS_PARENT)) {
        lookup->stage = LOOKUP_THOROUGH;
        return true;
    }
    lookup->relation = (struct relation_fact){
        .kind = kind == 'v' ? RELATION_VIEW : RELATION_TABLE,
        .schema = unquoted_schema(postgres_cell(rows, 0, SCHEMA), &pg->cache.arena),
        .is_derived = kind == 'm',
        .rows = kind == 'v' ? -1 : (int64_t)lookup_rows(rows, 0, PLAIN_SIZE),
    };
    return true;
}

static bool take_plain_type(struct postgres *pg, struct postgres_lookup *lookup,
                            const struct host_rows *rows, struct host_error *error)
{
    enum { SCHEMA, KIND, CATEGORY };
    char kind = *postgres_cell(rows, 0, KIND);
    bool may_hold_rows = kind == 'c' || kind == 'd' || *postgres_cell(rows, 0, CATEGORY) == 'A';

    (void)error;
    lookup->stage = may_hold_rows ? LOOKUP_THOROUGH : LOOKUP_DONE;
    lookup->missing = rows->count == 0;
    lookup->relation.rows = -1;
    if (!lookup->missing)
        lookup->relation.schema = unquoted_schema(postgres_cell(rows, 0, SCHEMA), &pg->cache.arena);
    return true;
}

static enum relation_kind kind_of(const struct postgres_lookup *lookup, const char *type)
{
    if (lookup->kind == LOOKUP_TYPE && strcmp(type, "composite type") == 0)
        return RELATION_MISSING;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcmp(type, kinds[i].type) == 0)
            return kinds[i].kind;
    return RELATION_TABLE;
}

struct family {
    struct qualified_name *owners, *children;
    size_t owner_count, child_count;
    double rows;
    bool unsized; /* some member's size tells nothing */
};

static void add_member(struct family *family, struct postgres_lookup *lookup,
                       const struct host_rows *rows, size_t row, struct arena *arena)
{
    const char *role = postgres_cell(rows, row, FAMILY_ROLE);
    const char *type = postgres_cell(rows, row, FAMILY_TYPE);
    enum relation_kind kind = kind_of(lookup, type);
    struct qualified_name name = {schema_name(postgres_cell(rows, row, FAMILY_SCHEMA)),
                                  postgres_cell(rows, row, FAMILY_NAME)};
    bool is_owner = strcmp(role, "owner") == 0, is_self = strcmp(role, "self") == 0;

    if (is_self) {
        lookup->relation.kind = kind;
        lookup->relation.schema = name.schema;
        lookup->relation.is_partitioned = strcmp(type, "partitioned") == 0;
        lookup->relation.is_foreign = strcmp(type, "foreign table") == 0;
        lookup->relation.is_derived = strcmp(type, "materialized view") == 0;
    }
    if (kind == RELATION_INDEX || kind == RELATION_MISSING || !*name.name)
        return;
    /* A type can have another name or schema than its table. */
    if (is_owner || (is_self && (lookup->kind == LOOKUP_TYPE || strcmp(name.name, lookup->name))))
        *ARENA_PUSH(arena, family->owners, family->owner_count) = name;
    else if (!is_self)
        *ARENA_PUSH(arena, family->children, family->child_count) = name;
    if (is_self || strcmp(role, "child") == 0) {
        family->rows += lookup_rows(rows, row, FAMILY_SIZE);
        family->unsized |= kind == RELATION_VIEW || postgres_cell_flag(rows, row, FAMILY_UNSEEN);
    }
}

static bool take_family(struct postgres *pg, struct postgres_lookup *lookup,
                        const struct host_rows *rows, struct host_error *error)
{
    struct relation_fact *fact = &lookup->relation;
    struct family family = {0};

    for (size_t row = 0; row < rows->count; row++) {
        if (strcmp(postgres_cell(rows, row, FAMILY_ROLE), "type") != 0)
            add_member(&family, lookup, rows, row, &pg->cache.arena);
        else if (!fact->schema)
            fact->schema = schema_name(postgres_cell(rows, row, FAMILY_SCHEMA));
    }
    fact->owners = family.owners;
    fact->owner_count = family.owner_count;
    fact->children = family.children;
    fact->child_count = family.child_count;
    fact->rows = family.unsized ? -1 : (int64_t)family.rows;
    lookup->missing = rows->count == 0;
    lookup->stage = LOOKUP_DONE;
    if (fact->kind == RELATION_INDEX && fact->owner_count == 0)
        return host_refuse(error, "40001",
                           "the schema has changed since this transaction began; run it again");
    return true;
}

static bool take_keys(struct postgres *pg, struct postgres_lookup *lookup,
                      const struct host_rows *rows, struct host_error *error)
{
    enum { INDEX, NAME, TYPE };
    struct unique_column *columns = arena_array(&pg->cache.arena, rows->count, sizeof *columns);

    (void)error;
    for (size_t row = 0; row < rows->count; row++)
        columns[row] = (struct unique_column){(uint32_t)postgres_cell_number(rows, row, INDEX),
                                              postgres_cell(rows, row, NAME),
                                              (uint32_t)postgres_cell_number(rows, row, TYPE)};
    lookup->relation.key_columns = columns;
    lookup->relation.key_column_count = rows->count;
    lookup->stage = LOOKUP_DONE;
    return true;
}

const struct lookup_query lookup_keys[LOOKUP_DONE] = {{unique_keys, take_keys}};

const struct lookup_query lookup_relation[LOOKUP_DONE] = {
    {plain_relation, take_plain_relation, PLAIN_SIZE},
    {thorough_relation, take_family, FAMILY_SIZE},
};

const struct lookup_query lookup_type[LOOKUP_DONE] = {
    {plain_type, take_plain_type},
    {thorough_type, take_family, FAMILY_SIZE},
};
