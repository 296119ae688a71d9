/*
 * Makes PostgreSQL's catalogs describe the twins. A denied column is listed as a dropped one is,
 * since pg_dump needs the numbers of a table's columns to have no gaps.
 */
#include "translator/catalog/filter.h"

#include <string.h>

#define OF_DOMAIN(column, otherwise)                                                               \
    "COALESCE((SELECT " column " FROM pg_catalog.pg_type WHERE oid = r.atttypid"                   \
    " AND typtype = 'd'), r." otherwise ")"

/* What columns of pg_attribute show for a denied column, for one that is NULL, and for any other
 * mask. A mask has the type beneath a domain, whose checks it might fail. */
static const struct {
    const char *columns, *denied, *null, *masked;
} attributes[] = {
    {"attname", "pg_catalog.concat('........pg.dropped.', r.attnum, '........')::pg_catalog.name"},
    {"attisdropped", "true"},
    {"attnotnull", "false", "false"},
    {"atttypid", "0", OF_DOMAIN("typbasetype", "atttypid"), OF_DOMAIN("typbasetype", "atttypid")},
    {"atttypmod", "-1", OF_DOMAIN("typtypmod", "atttypmod"), OF_DOMAIN("typtypmod", "atttypmod")},
    {"atthasdef", "false", "r.atthasdef AND r.attgenerated = ''",
     "r.atthasdef AND r.attgenerated = ''"},
    {"attgenerated", "''", "''", "''"},
    {"attidentity", "''", "''"},
    {"atthasmissing", "false"},
    {"attcollation", "0"},
    {"attoptions", "NULL"},
};

static bool hides(const struct filtering *job)
{
    return policy_hides(job->request->rule);
}

static const char *mask_of(struct filtering *job, const char *table, const char *number)
{
    return arena_printf(job->arena, "(%s ->> pg_catalog.concat(%s, '.', %s))", filter_marks(job),
                        table, number);
}

static const char *attribute_value(struct filtering *job, const char *name, const char *value)
{
    for (size_t i = 0; i < COUNT_OF(attributes); i++)
        if (catalog_has_word(attributes[i].columns, name))
            return arena_printf(
                job->arena,
                "CASE COALESCE(%s, '') WHEN '' THEN %s WHEN 'deny' THEN %s WHEN 'null' THEN %s"
                " ELSE %s END",
                mask_of(job, "r.attrelid", "r.attnum"), value, attributes[i].denied,
                attributes[i].null ? attributes[i].null : value,
                attributes[i].masked ? attributes[i].masked : value);
    return value;
}

static const char *unless_withheld(struct filtering *job, const char *oid, const char *value,
                                   const char *stand_in)
{
    return arena_printf(job->arena, "CASE WHEN %s THEN %s ELSE %s END",
                        filter_condition(job, CLASS_FIGURES, oid), value, stand_in);
}

const char *filter_twin_value(struct filtering *job, const char *relation, const char *name,
                              const char *type, const char *value)
{
    const struct catalog_relation *listed = catalog_find_relation("pg_catalog", relation);

    if (!hides(job))
        return value;
    if (strcmp(relation, "pg_attribute") == 0)
        return attribute_value(job, name, value);
    /* These are the figures of a table that was never analysed. */
    if (catalog_has_word("reltuples relpages relallvisible relallfrozen", name))
        return unless_withheld(job, "r.oid", value, strcmp(name, "reltuples") ? "0" : "-1");
    if (strncmp(relation, "pg_stat", strlen("pg_stat")) == 0 && listed->keys[0].class &&
        strcmp(listed->keys[0].class, "pg_class") == 0 && !catalog_has_word("oid name", type))
        return unless_withheld(job, "r.relid", value, "NULL");
    /* pg_dump stops if it finds another number of checks. */
    if (strcmp(name, "relchecks") == 0)
        return arena_printf(job->arena,
                            "CASE r.relchecks WHEN 0 THEN r.relchecks ELSE (SELECT"
                            " pg_catalog.count(*)::pg_catalog.int2 FROM pg_catalog.pg_constraint k"
                            " WHERE k.conrelid = r.oid AND k.contype = 'c' AND %s) END",
                            filter_condition(job, "pg_constraint", "k.oid"));
    if (strcmp(name, "convalidated") == 0)
        return arena_printf(job->arena, "(%s AND %s ->> r.oid::pg_catalog.text IS NULL)", value,
                            filter_marks(job));
    return value;
}

/* A masked column's comment starts with its mask, and a denied one has none. */
static const char *noted_comment(struct filtering *job, const char *mask, const char *comment)
{
    return arena_printf(job->arena,
                        "CASE COALESCE(%s, '') WHEN '' THEN %s WHEN 'deny' THEN NULL"
                        " ELSE pg_catalog.concat_ws(' ', pg_catalog.format('%s', %s), %s) END",
                        mask, comment, MASK_NOTE, mask, comment);
}

const char *filter_twin_source(struct filtering *job, const char *relation)
{
    if (!hides(job) || strcmp(relation, "pg_description") != 0)
        return arena_printf(job->arena, "pg_catalog.%s", relation);
    return arena_printf(
        job->arena,
        "(SELECT tableoid, xmin, * FROM pg_catalog.pg_description"
        " WHERE objsubid = 0 OR %s IS NULL UNION ALL"
        " SELECT 2609, NULL, o, 1259, n, %s FROM pg_catalog.jsonb_each_text(%s), LATERAL (SELECT"
        " pg_catalog.split_part(key, '.', 1)::pg_catalog.oid,"
        " NULLIF(pg_catalog.split_part(key, '.', 2), '')::pg_catalog.int4) v(o, n)"
        " WHERE value NOT IN ('deny', '" MARK_UNCHECKED "'))",
        mask_of(job, "objoid", "objsubid"),
        noted_comment(job, "value", "pg_catalog.col_description(o, n)"), filter_marks(job));
}

/* The column of the table `o` that `c` names or numbers, as `a`, unless it is denied. */
static const char *shown_column(struct filtering *job, const char *table)
{
    return arena_printf(job->arena,
                        " LEFT JOIN pg_catalog.pg_attribute a ON a.attrelid = %s"
                        " AND c::pg_catalog.text IN (a.attname::pg_catalog.text,"
                        " a.attnum::pg_catalog.text) AND NOT a.attisdropped"
                        " AND %s IS DISTINCT FROM 'deny'",
                        table, mask_of(job, "a.attrelid", "a.attnum"));
}

bool filter_twin_call(struct filtering *job, const char *name, size_t count, const char **before,
                      const char **after)
{
    const char *value, *names, *join = "";

    if (!hides(job))
        return false;
    if (strcmp(name, "col_description") == 0 && count == 2) {
        names = "o, n";
        value = noted_comment(job, mask_of(job, "o", "n::pg_catalog.int4"),
                              "pg_catalog.col_description(o, n::pg_catalog.int4)");
    } else if (strcmp(name, "pg_get_constraintdef") == 0 && count > 0 && count <= 2) {
        names = count == 2 ? "o, pretty" : "o";
        value = arena_printf(job->arena,
                             "pg_catalog.pg_get_constraintdef(o%s) || CASE WHEN %s ->>"
                             " o::pg_catalog.text IS NULL THEN '' ELSE ' NOT VALID' END",
                             count == 2 ? ", pretty::pg_catalog.bool" : "", filter_marks(job));
    } else if (strcmp(name, "has_column_privilege") == 0 && count >= 3) {
        names = "o, c, p";
        value = "pg_catalog.has_column_privilege(a.attrelid, a.attnum, p)";
        join = shown_column(job, "o");
    } else if (strcmp(name, "pg_get_serial_sequence") == 0 && count == 2) {
        names = "t, c";
        value = "pg_catalog.pg_get_serial_sequence(t, a.attname)";
        join = shown_column(job, "t::pg_catalog.regclass");
    } else if (strcmp(name, "pg_describe_object") == 0 && count == 3) {
        names = "k, o, n";
        value = arena_printf(job->arena,
                             "CASE WHEN %s IS DISTINCT FROM 'deny' THEN"
                             " pg_catalog.pg_describe_object(k, o, n::pg_catalog.int4) END",
                             mask_of(job, "o", "n::pg_catalog.int4"));
    } else {
        return false;
    }
    *before = arena_printf(job->arena, "(SELECT %s AS %s FROM (SELECT ", value, name);
    *after = arena_printf(job->arena, ") v(%s)%s)", names, join);
    return true;
}
