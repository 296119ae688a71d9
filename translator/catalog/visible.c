/*
 * Works out the visible objects. The policy judges tables by name; whatever depends on a hidden
 * object is hidden with it: indexes, TOAST tables, sequences, children, row types, foreign keys,
 * defaults, rules, triggers and policies. A view stays, without the rule that is its source.
 */
#include "translator/catalog/visible.h"

#include "base/bounds.h"
#include "base/clock.h"
#include "policy/catalogs.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Below this, PostgreSQL numbers its own objects. */
    FIRST_USER_OID = 16384,
    /* This many are judged in a few milliseconds, so that is done after every change. */
    CHEAP_RELATION_COUNT = 500,
};

struct oid_run {
    uint32_t first, last;
};

struct hidden_object {
    uint32_t oid;
    const char *class;
};

static const char version_query[] = "SELECT pg_catalog.txid_current_snapshot()";

/* Asked first: what exists by now is judged by the later queries, or is gone. The catalogs after
 * pg_depend are those whose objects may depend on nothing. */
static const char known_query[] =
    "SELECT pg_catalog.string_agg(o::pg_catalog.text, ' ') FROM ("
    " SELECT objid FROM pg_catalog.pg_depend UNION ALL SELECT oid FROM pg_catalog.pg_class"
    " UNION ALL SELECT oid FROM pg_catalog.pg_type"
    " UNION ALL SELECT oid FROM pg_catalog.pg_namespace"
    " UNION ALL SELECT oid FROM pg_catalog.pg_extension"
    " UNION ALL SELECT oid FROM pg_catalog.pg_cast"
    " UNION ALL SELECT oid FROM pg_catalog.pg_publication"
    " UNION ALL SELECT oid FROM pg_catalog.pg_foreign_data_wrapper) k(o)"
    " WHERE o BETWEEN 16384 AND 4294967294";

/* A schema's name is needed for as long as a column can have one of its types. */
static const char relations_query[] =
    "SELECT c.oid, n.nspname, c.relname, c.relkind = 'S' AND EXISTS (SELECT FROM"
    "  pg_catalog.pg_depend WHERE classid = c.tableoid AND objid = c.oid"
    "  AND refclassid = c.tableoid AND deptype IN ('a', 'i')),"
    " n.oid, n.nspname = ANY (pg_catalog.current_schemas(true)) OR n.oid IN (SELECT typnamespace"
    "  FROM pg_catalog.pg_type WHERE typrelid = 0 AND typelem = 0)"
    " FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace"
    " WHERE c.oid >= 16384 AND c.relkind IN ('r', 'p', 'v', 'm', 'f', 'S') ORDER BY n.oid";
enum { RELATION_OID, SCHEMA_NAME, RELATION_NAME, IS_OWNED, SCHEMA_OID, SCHEMA_IS_NEEDED };

/* A column's dependency on its type or default does not take the whole table along. */
static const char closure_query[] =
    "WITH RECURSIVE hidden(class, object) AS ("
    " SELECT 1259::pg_catalog.oid, pg_catalog.unnest($1::pg_catalog.oid[]) UNION"
    " SELECT pg_catalog.unnest($2::pg_catalog.oid[]), pg_catalog.unnest($3::pg_catalog.oid[]) UNION"
    " SELECT classid, objid FROM hidden JOIN pg_catalog.pg_depend"
    "  ON refclassid = class AND refobjid = object WHERE objsubid = 0)"
    " SELECT object, k.relname, r.ev_class, n.nspname, c.relname FROM hidden"
    " JOIN pg_catalog.pg_class k ON k.oid = class"
    " LEFT JOIN pg_catalog.pg_rewrite r ON class = 2618 AND r.oid = object AND r.ev_type = '1'"
    " LEFT JOIN pg_catalog.pg_class c ON class = 1259 AND c.oid = object"
    "  AND c.relkind IN ('r', 'p', 'v', 'm', 'f', 'S')"
    " LEFT JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace";
enum { OBJECT_OID, OBJECT_CLASS, RULE_VIEW, TABLE_SCHEMA, TABLE_NAME };

static const char sources_query[] = "SELECT oid, prosrc FROM pg_catalog.pg_proc WHERE oid >= 16384";

static uint32_t oid_of(const char *text)
{
    return (uint32_t)strtoul(text, NULL, 10);
}

static void hide(struct visible *visible, const char *class, const char *oid)
{
    *ARENA_PUSH(&visible->arena, visible->hidden, visible->hidden_count) =
        (struct hidden_object){oid_of(oid), class};
}

/* An owned sequence goes with its table, unless it is denied by its own name. */
static bool is_denied(const struct policy_rule *rule, const char *const *relation)
{
    struct policy_rule judge = *rule;

    if (*relation[IS_OWNED] == 't')
        judge.tables_allow.count = 0;
    return !table_is_permitted(
        &judge, DIALECT_POSTGRES,
        (struct qualified_name){relation[SCHEMA_NAME], relation[RELATION_NAME]});
}

/* Returns the denied relations as an oid[], and hides the schemas that can hold no others. */
static const char *judge_relations(struct visible *visible, const struct policy_rule *rule,
                                   const struct host_rows *rows)
{
    struct buf denied = {0};
    bool schema_has_permitted = false;

    for (size_t i = 0; i < rows->count; i++) {
        const char *const *row = &rows->cells[i * rows->columns];

        if (is_denied(rule, row) ||
            *name_counter(&visible->twins.views, row[RELATION_OID], &visible->arena))
            buf_printf(&denied, "%s%s", denied.length ? "," : "", row[RELATION_OID]);
        else
            schema_has_permitted |= *row[IS_OWNED] != 't';
        if (i + 1 < rows->count && strcmp(row[SCHEMA_OID], row[rows->columns + SCHEMA_OID]) == 0)
            continue;
        if (!schema_has_permitted && *row[SCHEMA_IS_NEEDED] != 't' &&
            !policy_table_allowed(rule, row[SCHEMA_NAME], "any other table"))
            hide(visible, "pg_namespace", row[SCHEMA_OID]);
        schema_has_permitted = false;
    }
    return arena_printf(&visible->arena, "{%s}", arena_keep(&visible->arena, &denied));
}

static const char *column_as_array(const struct host_rows *rows, size_t column, struct arena *arena)
{
    struct buf array = {0};

    for (size_t i = 0; i < rows->count; i++)
        buf_printf(&array, "%s%s", i ? "," : "", rows->cells[i * rows->columns + column]);
    return arena_printf(arena, "{%s}", arena_keep(arena, &array));
}

static bool load_twins(struct visible *visible, struct host *host, const struct policy_rule *rule,
                       struct host_error *error)
{
    const struct visible_twins *twins = &visible->twins;

    if (!visible_twins_load(&visible->twins, host, visible->views, rule, &visible->arena, error))
        return false;
    for (size_t i = 0; i < twins->withheld.count; i++)
        hide(visible, twins->withheld.cells[2 * i], twins->withheld.cells[2 * i + 1]);
    for (size_t i = 0; i < twins->denied_names.count; i++)
        hidden_names_add(&visible->names,
                         (struct qualified_name){NULL, twins->denied_names.items[i]},
                         &visible->arena);
    return true;
}

static int compare_oids(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

    return (a > b) - (a < b);
}

/* The server would take three times as long to find the runs itself. */
static bool load_known(struct visible *visible, struct host *host, struct host_error *error)
{
    struct arena arena = {0};
    struct host_rows rows;
    uint32_t *oids = NULL;
    size_t count = 0;
    bool ok = host_query(host, known_query, NULL, &arena, &rows, error);

    for (const char *at = ok ? rows.cells[0] : NULL; at; at = strchr(at + 1, ' '))
        *ARENA_PUSH(&arena, oids, count) = oid_of(at);
    if (oids)
        qsort(oids, count, sizeof *oids, compare_oids);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || oids[i] - oids[i - 1] > 1)
            ARENA_PUSH(&visible->arena, visible->known, visible->known_count)->first = oids[i];
        visible->known[visible->known_count - 1].last = oids[i];
    }
    arena_free(&arena);
    return ok;
}

static bool load(struct visible *visible, struct host *host, const struct policy_rule *rule,
                 struct host_error *error)
{
    struct arena *arena = &visible->arena;
    struct host_rows rows;

    if (!load_known(visible, host, error))
        return false;
    if (policy_hides(rule) && !load_twins(visible, host, rule, error))
        return false;
    if (!host_query(host, relations_query, NULL, arena, &rows, error))
        return false;
    visible->relation_count = rows.count;

    const char *denied[] = {judge_relations(visible, rule, &rows),
                            column_as_array(&visible->twins.objects, 0, arena),
                            column_as_array(&visible->twins.objects, 1, arena), NULL};

    if (!host_query(host, closure_query, denied, arena, &rows, error))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        const char *const *row = &rows.cells[i * rows.columns];

        hide(visible, row[OBJECT_CLASS], row[OBJECT_OID]);
        if (row[RULE_VIEW])
            hide(visible, CLASS_SOURCE, row[RULE_VIEW]);
        if (row[TABLE_NAME])
            hidden_names_add(&visible->names,
                             (struct qualified_name){row[TABLE_SCHEMA], row[TABLE_NAME]}, arena);
    }
    hidden_names_sort(&visible->names);
    return true;
}

bool visible_refresh(struct visible *visible, struct host *host, const struct policy_rule *rule,
                     struct host_error *error)
{
    struct arena arena = {0};
    struct host_rows rows;

    /* Under masks and filters each view's definition is read too. */
    bool is_cheap = visible->relation_count <= CHEAP_RELATION_COUNT && !policy_hides(rule);

    if (visible->loaded_at && !is_cheap && clock_ms() - visible->loaded_at < HOST_FACTS_MAX_AGE_MS)
        return true;
    if (!host_query(host, version_query, NULL, &arena, &rows, error)) {
        arena_free(&arena);
        return false;
    }
    if (visible->loaded_at && strcmp(rows.cells[0], visible->version) == 0) {
        arena_free(&arena);
        return true;
    }
    arena_free(&visible->arena);
    *visible = (struct visible){visible->views, .arena = arena, .version = rows.cells[0]};
    if (!load(visible, host, rule, error))
        return false;
    visible->loaded_at = clock_ms();
    return true;
}

static bool load_sources(struct visible *visible, struct host *host, struct host_error *error)
{
    struct arena arena = {0};
    struct host_rows rows;

    visible->has_sources = host_query(host, sources_query, NULL, &arena, &rows, error);
    for (size_t i = 0; visible->has_sources && i < rows.count; i++)
        if (hidden_names_occur(&visible->names, rows.cells[2 * i + 1]))
            hide(visible, CLASS_SOURCE, rows.cells[2 * i]);
    arena_free(&arena);
    return visible->has_sources;
}

static bool is_hidden_in(const struct hidden_object *object, const char *class)
{
    if (strcmp(class, CLASS_ANY) == 0)
        return !catalog_has_word(CLASS_SOURCE " " CLASS_FIGURES " " CLASS_PARTITIONING,
                                 object->class);
    if (catalog_has_word(CLASS_FIGURES " " CLASS_PARTITIONING, class))
        return catalog_name_in(NAME_LIST(class, "pg_class"), object->class);
    if (strcmp(class, CLASS_SOURCE) == 0)
        return catalog_name_in(NAME_LIST(CLASS_SOURCE, "pg_class", "pg_proc"), object->class);
    return strcmp(object->class, class) == 0;
}

static int compare_objects(const void *left, const void *right)
{
    return compare_oids(&((const struct hidden_object *)left)->oid,
                        &((const struct hidden_object *)right)->oid);
}

static void add_span(struct oid_set *set, uint32_t first, uint32_t end, struct arena *arena)
{
    if (first >= end)
        return;
    *ARENA_PUSH(arena, set->bounds, set->bound_count) = first;
    *ARENA_PUSH(arena, set->bounds, set->bound_count) = end;
}

/* The known OIDs less the hidden ones. Keeping those of other classes in makes the spans long. */
static struct oid_set make_set(struct visible *visible, const char *class)
{
    struct oid_set set = {arena_strdup(&visible->arena, class)};
    struct buf text = {0};
    size_t next = 0;

    if (visible->hidden)
        qsort(visible->hidden, visible->hidden_count, sizeof *visible->hidden, compare_objects);
    add_span(&set, 0, FIRST_USER_OID, &visible->arena);
    for (size_t i = 0; i < visible->known_count; i++) {
        struct oid_run run = visible->known[i];

        for (; next < visible->hidden_count && visible->hidden[next].oid <= run.last; next++) {
            if (visible->hidden[next].oid >= run.first &&
                is_hidden_in(&visible->hidden[next], class)) {
                add_span(&set, run.first, visible->hidden[next].oid, &visible->arena);
                run.first = visible->hidden[next].oid + 1;
            }
        }
        add_span(&set, run.first, run.last + 1, &visible->arena);
    }
    for (size_t i = 0; i < set.bound_count; i++)
        buf_printf(&text, "%c%" PRIu32, i ? ',' : '{', set.bounds[i]);
    buf_putc(&text, '}');
    set.text = arena_keep(&visible->arena, &text);
    return set;
}

bool visible_set(struct visible *visible, struct host *host, const char *class, struct oid_set *set,
                 struct host_error *error)
{
    for (size_t i = 0; i < visible->set_count; i++) {
        if (strcmp(visible->sets[i].class, class) == 0) {
            *set = visible->sets[i];
            return true;
        }
    }
    if (strcmp(class, CLASS_SOURCE) == 0 && !visible->has_sources &&
        !load_sources(visible, host, error))
        return false;
    *set = make_set(visible, class);
    *ARENA_PUSH(&visible->arena, visible->sets, visible->set_count) = *set;
    return true;
}

bool oid_set_has(const struct oid_set *set, uint32_t oid)
{
    size_t below = 0;

    while (below < set->bound_count && set->bounds[below] <= oid)
        below++;
    return below % 2 == 1;
}
