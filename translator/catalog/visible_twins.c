/*
 * Finds what a twin lacks: all that names a denied column, and the constraints that masks would
 * break. What is listed then holds for the rows that are shown, so a dump restores.
 */
#include "translator/catalog/visible_twins.h"

#include "policy/catalogs_filtered.h"
#include "translator/catalog/hidden_names.h"

#include <string.h>

/* A row for each relation, and again for each further table that it is a partition or child of. */
static const char relations_query[] =
    "WITH RECURSIVE up (child, parent) AS (SELECT inhrelid, inhparent FROM pg_catalog.pg_inherits"
    "  UNION SELECT up.child, i.inhparent FROM up"
    "  JOIN pg_catalog.pg_inherits i ON i.inhrelid = up.parent)"
    " SELECT c.oid, n.nspname, c.relname, c.relkind IN ('v', 'm'), pn.nspname, p.relname"
    " FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace"
    " LEFT JOIN up ON up.child = c.oid LEFT JOIN pg_catalog.pg_class p ON p.oid = up.parent"
    " LEFT JOIN pg_catalog.pg_namespace pn ON pn.oid = p.relnamespace"
    " WHERE c.oid >= 16384 AND c.relkind IN ('r', 'p', 'v', 'm', 'f') ORDER BY 1";
enum { RELATION_OID, SCHEMA_NAME, RELATION_NAME, IS_VIEW, OWNER_SCHEMA, OWNER_NAME };

static const char columns_query[] =
    "SELECT attrelid, attnum, attname FROM pg_catalog.pg_attribute WHERE attnum > 0"
    " AND NOT attisdropped AND attrelid = ANY ($1::pg_catalog.oid[]) ORDER BY 1, 2";
enum { ATTRIBUTE_RELATION, ATTRIBUTE_NUMBER, ATTRIBUTE_NAME };

/* clang-format off */

/* In these, $1 is the marks of the columns and $2 the filtered tables. */
#define GIVEN                                                                                      \
    "WITH RECURSIVE masked (rel, num, mask) AS (SELECT"                                            \
    "  pg_catalog.split_part(key, '.', 1)::pg_catalog.oid,"                                        \
    "  pg_catalog.split_part(key, '.', 2)::pg_catalog.int2, value"                                 \
    "  FROM pg_catalog.jsonb_each_text($1::pg_catalog.jsonb)),"                                    \
    " filtered (rel) AS (SELECT pg_catalog.unnest($2::pg_catalog.oid[])"                           \
    "  UNION SELECT inhparent FROM filtered JOIN pg_catalog.pg_inherits ON inhrelid = rel)"
#define MASK_OF(rel, num) "$1::pg_catalog.jsonb ->> pg_catalog.concat(" rel ", '.', " num ")"
#define CLASS(catalog) "'pg_catalog." catalog "'::pg_catalog.regclass::pg_catalog.oid"

static const char objects_query[] = GIVEN
    ", users AS (SELECT classid, objid, deptype, mask FROM masked JOIN pg_catalog.pg_depend"
    "  ON refclassid = " CLASS("pg_class") " AND refobjid = rel AND refobjsubid = num"
    "  WHERE objsubid = 0)"
    " SELECT classid, objid FROM users WHERE mask = 'deny' OR mask = 'null' AND deptype = 'i'"
    /* Only `hash` keeps values apart, and an expression may fail on any mask. */
    " UNION SELECT classid, objid FROM users JOIN pg_catalog.pg_index ON indexrelid = objid"
    "  WHERE classid = " CLASS("pg_class")
    "  AND (indisunique AND mask <> 'hash' OR indexprs IS NOT NULL OR indpred IS NOT NULL)"
    " UNION SELECT classid, objid FROM users JOIN pg_catalog.pg_constraint k ON k.oid = objid"
    "  WHERE classid = k.tableoid AND CASE WHEN contype IN ('p', 'u', 'f') THEN mask <> 'hash'"
    "  WHEN contype = 'n' THEN mask = 'null' ELSE true END"
    /* An exclusion constraint's expressions are its index's. */
    " UNION SELECT k.tableoid, k.oid FROM users JOIN pg_catalog.pg_constraint k"
    "  ON conindid = objid WHERE classid = " CLASS("pg_class") " AND contype = 'x'"
    /* A partitioned table cannot have a foreign key that is NOT VALID. */
    " UNION SELECT k.tableoid, k.oid FROM pg_catalog.pg_constraint k"
    "  JOIN pg_catalog.pg_class c ON c.oid = conrelid WHERE contype = 'f'"
    "  AND (relkind = 'p' AND confrelid IN (TABLE filtered) OR EXISTS (SELECT"
    "   FROM pg_catalog.generate_subscripts(conkey, 1) i WHERE " MASK_OF("conrelid", "conkey[i]")
    "   IS DISTINCT FROM " MASK_OF("confrelid", "confkey[i]") "))"
    " UNION SELECT d.tableoid, d.oid FROM masked JOIN pg_catalog.pg_attribute"
    "  ON attrelid = rel AND attnum = num AND attgenerated <> ''"
    "  JOIN pg_catalog.pg_attrdef d ON adrelid = rel AND adnum = num"
    /* The host does not record which columns a trigger's function or arguments name. */
    " UNION SELECT t.tableoid, t.oid FROM masked JOIN pg_catalog.pg_attribute"
    "  ON attrelid = rel AND attnum = num JOIN pg_catalog.pg_trigger t ON tgrelid = rel"
    "  JOIN pg_catalog.pg_proc p ON p.oid = tgfoid WHERE mask = 'deny' AND NOT tgisinternal"
    "  AND pg_catalog.concat(prosrc, ' ', pg_catalog.pg_get_triggerdef(t.oid)) ~* pg_catalog.concat("
    "   '(?<!\\w)', pg_catalog.regexp_replace(attname, '[[:punct:]]', '.', 'g'), '(?!\\w)')";

static const char unchecked_query[] = GIVEN
    " SELECT oid FROM pg_catalog.pg_constraint WHERE contype = 'f' AND convalidated"
    " AND confrelid IN (TABLE filtered)";

/* Sizes and counters tell of a table through its parents, indexes, TOAST table and sequences. */
static const char withheld_query[] = GIVEN
    ", up (rel) AS (SELECT rel FROM masked UNION TABLE filtered"
    "  UNION SELECT inhparent FROM up JOIN pg_catalog.pg_inherits ON inhrelid = rel),"
    " parts (rel) AS (TABLE up UNION SELECT link.oid FROM parts, LATERAL ("
    "  SELECT indexrelid FROM pg_catalog.pg_index WHERE indrelid = rel"
    "  UNION ALL SELECT objid FROM pg_catalog.pg_depend WHERE classid = " CLASS("pg_class")
    "   AND refclassid = classid AND refobjid = rel AND deptype IN ('a', 'i')"
    "   AND (deptype = 'i' AND refobjsubid = 0 OR refobjsubid > 0 AND rel IN (TABLE filtered)"
    "    OR " MASK_OF("rel", "refobjsubid") " IS NOT NULL)) link (oid))"
    " SELECT '" CLASS_FIGURES "', rel FROM parts"
    " UNION SELECT '" CLASS_PARTITIONING "', relid::pg_catalog.oid FROM masked"
    "  JOIN pg_catalog.pg_depend ON classid = " CLASS("pg_class") " AND objid = rel"
    "  AND objsubid = num AND refobjid = rel AND refobjsubid = 0 AND deptype = 'i',"
    "  pg_catalog.pg_partition_tree(rel) WHERE mask = 'deny'";

/* clang-format on */

/* A table that the rule has something to say about. */
struct concerned {
    const char *oid;
    struct lineage lineage;
};

struct loading {
    struct visible_twins *twins;
    struct host *host;
    struct views *views;
    const struct policy_rule *rule;
    struct arena *arena;
    struct host_error *error;

    struct concerned *tables;
    size_t table_count;
    const char *const **untrusted; /* rows of relations_query */
    size_t untrusted_count;
    struct string_list marks, filtered;
};

static void add(struct loading *job, struct string_list *list, const char *text)
{
    *ARENA_PUSH(job->arena, list->items, list->count) = text;
}

/* Both an array and a JSON object are written so. */
static const char *in_braces(const struct string_list *list, struct arena *arena)
{
    struct buf text = {0};

    buf_putc(&text, '{');
    for (size_t i = 0; i < list->count; i++)
        buf_printf(&text, "%s%s", i ? "," : "", list->items[i]);
    buf_putc(&text, '}');
    return arena_keep(arena, &text);
}

static void note_relation(struct loading *job, const char *const *row, struct lineage lineage)
{
    const struct policy_rule *rule = job->rule;

    if (!table_is_permitted(rule, DIALECT_POSTGRES, lineage.names[0]))
        return;
    if (*row[IS_VIEW] == 't' && !hiding_trusts_view(rule, lineage.names[0]))
        *ARENA_PUSH(job->arena, job->untrusted, job->untrusted_count) = row;
    if (hiding_filters(rule, lineage))
        add(job, &job->filtered, row[RELATION_OID]);
    if (hiding_concerns(rule, lineage))
        *ARENA_PUSH(job->arena, job->tables, job->table_count) =
            (struct concerned){row[RELATION_OID], lineage};
}

static bool list_relations(struct loading *job)
{
    struct qualified_name *names = NULL;
    struct host_rows rows;
    size_t count = 0;

    if (!host_query(job->host, relations_query, NULL, job->arena, &rows, job->error))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        const char *const *row = &rows.cells[i * rows.columns];

        if (count == 0)
            *ARENA_PUSH(job->arena, names, count) =
                (struct qualified_name){row[SCHEMA_NAME], row[RELATION_NAME]};
        if (row[OWNER_NAME])
            *ARENA_PUSH(job->arena, names, count) =
                (struct qualified_name){row[OWNER_SCHEMA], row[OWNER_NAME]};
        if (i + 1 < rows.count && strcmp(row[RELATION_OID], row[rows.columns + RELATION_OID]) == 0)
            continue;
        note_relation(job, row, (struct lineage){names, count});
        names = NULL;
        count = 0;
    }
    return true;
}

/* Rows `first` up to `end` are the table's columns. Types are asked for only if a rule names one.
 */
static bool mark_table(struct loading *job, struct lineage table, const struct host_rows *rows,
                       size_t first, size_t end)
{
    const struct twin *twin = NULL;

    for (size_t i = first; i < end && !twin; i++)
        if (hiding_column_rule(job->rule, table, rows->cells[i * rows->columns + ATTRIBUTE_NAME]) &&
            !views_find_twin(job->views, table, false, &twin, job->error))
            return false;
    if (!twin && !hiding_filters(job->rule, table))
        views_note_plain(job->views, table);
    for (size_t i = first; i < end; i++) {
        const char *const *row = &rows->cells[i * rows->columns];
        const struct twin_column *column = twin ? twin_column(twin, row[ATTRIBUTE_NAME]) : NULL;
        const struct column_rule *rule = hiding_column_rule(job->rule, table, row[ATTRIBUTE_NAME]);
        /* The twin may be a second older than these rows. */
        enum mask mask = column ? column->mask : rule ? rule->mask : MASK_NONE;

        if (mask != MASK_NONE)
            add(job, &job->marks,
                arena_printf(job->arena, "\"%s.%s\": \"%s\"", row[ATTRIBUTE_RELATION],
                             row[ATTRIBUTE_NUMBER], mask_name(mask)));
        if (mask == MASK_DENY)
            add(job, &job->twins->denied_names, row[ATTRIBUTE_NAME]);
    }
    return true;
}

static bool mark_columns(struct loading *job)
{
    struct string_list oids = {0};
    struct host_rows rows;
    size_t end = 0;

    for (size_t i = 0; i < job->table_count; i++)
        add(job, &oids, job->tables[i].oid);
    if (!host_query(job->host, columns_query, (const char *[]){in_braces(&oids, job->arena), NULL},
                    job->arena, &rows, job->error))
        return false;
    for (size_t i = 0; i < job->table_count; i++) {
        size_t first = end;

        while (end < rows.count &&
               strcmp(rows.cells[end * rows.columns + ATTRIBUTE_RELATION], job->tables[i].oid) == 0)
            end++;
        if (!mark_table(job, job->tables[i].lineage, &rows, first, end))
            return false;
    }
    return true;
}

static bool judge_views(struct loading *job)
{
    for (size_t i = 0; i < job->untrusted_count; i++) {
        const char *const *row = job->untrusted[i];
        enum view_exposure exposure;

        if (!views_judge(job->views, (struct qualified_name){row[SCHEMA_NAME], row[RELATION_NAME]},
                         NULL, &exposure, job->error))
            return false;
        *name_counter(&job->twins->views, row[RELATION_OID], job->arena) =
            exposure != VIEW_SHOWS_NOTHING;
    }
    return true;
}

bool visible_twins_load(struct visible_twins *twins, struct host *host, struct views *views,
                        const struct policy_rule *rule, struct arena *arena,
                        struct host_error *error)
{
    struct loading job = {twins, host, views, rule, arena, error};
    struct host_rows unchecked;

    views_begin(views, rule);
    if (!list_relations(&job) || !mark_columns(&job) || !judge_views(&job))
        return false;
    const char *given[] = {in_braces(&job.marks, arena), in_braces(&job.filtered, arena), NULL};

    if (!host_query(host, objects_query, given, arena, &twins->objects, error) ||
        !host_query(host, withheld_query, given, arena, &twins->withheld, error) ||
        !host_query(host, unchecked_query, given, arena, &unchecked, error))
        return false;
    for (size_t i = 0; i < unchecked.count; i++)
        add(&job, &job.marks,
            arena_printf(arena, "\"%s\": \"" MARK_UNCHECKED "\"", unchecked.cells[i]));
    twins->marks = in_braces(&job.marks, arena);
    return true;
}
