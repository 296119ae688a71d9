/* Works out, for each target of a statement, its filter and where its rows can be checked. */
#include "translator/twin/write_parts.h"

#include <string.h>
#include <strings.h>

/* Each target's clauses are searched by themselves. */
enum { MOST_TARGETS = 64 };

struct plan {
    const struct write_resolver *resolver;
    struct write_site *site;
    const struct relation_fact *fact;
    const struct twin *twin;
    const struct written_table *habits; /* NULL for a DELETE, which leaves no row to check */
};

bool twin_writes_may_cascade(const struct policy_rule *rule, const struct statement *statement)
{
    return rule->row_rule_count && (statement->verbs & (VERBS_DATA | VERB_DROP));
}

static bool filter_reads(const struct plan *plan, const char *column)
{
    return write_sql_mentions(plan->resolver->facts, plan->twin->condition, column,
                              plan->resolver->arena);
}

static bool filter_reads_any(const struct plan *plan, const struct string_list *texts)
{
    for (size_t i = 0; i < texts->count; i++) {
        for (size_t j = 0; j < plan->twin->column_count; j++) {
            const char *name = plan->twin->columns[j].column->name;

            if (write_sql_mentions(plan->resolver->facts, texts->items[i], name,
                                   plan->resolver->arena) &&
                filter_reads(plan, name))
                return true;
        }
    }
    return false;
}

#define SET_BY_HOST                                                                                \
    "has hidden rows, and this database may itself set a column that decides which, after Levee "  \
    "could check it; ask the operator to make this change"

/* MySQL has no UPDATE ... RETURNING, but in one table each assignment sees those before it. */
static const char *place_in_update(const struct plan *plan)
{
    struct write_site *site = plan->site;

    if (filter_reads_any(plan, &plan->habits->set_on_update))
        return SET_BY_HOST;
    for (size_t i = 0; i < plan->twin->column_count && !site->carrier; i++) {
        const char *name = plan->twin->columns[i].column->name;

        if (write_site_assigns(site, name) && filter_reads(plan, name))
            site->carrier = name;
    }
    site->check_place = CHECK_IN_ASSIGNMENT;
    if (!site->carrier)
        site->check = NULL;
    else if (site->is_joined)
        return "has hidden rows, and in a join this database cannot check that a changed row stays "
               "visible; update it alone, with a subquery in place of the join";
    return NULL;
}

static const char *place_in_insert(const struct plan *plan)
{
    if (strstr(host_info(plan->resolver->host)->product, "MariaDB"))
        return NULL;
    if (filter_reads_any(plan, &plan->habits->set_on_insert))
        return SET_BY_HOST;
    return write_values_plan(plan->site, plan->twin, plan->resolver->facts);
}

static const char *place_on_mysql(const struct plan *plan)
{
    struct write_site *site = plan->site;
    const char *refusal = site->verb == VERB_UPDATE ? place_in_update(plan) : place_in_insert(plan);

    if (refusal)
        return refusal;
    if (plan->fact->kind != RELATION_TABLE || (site->check && plan->fact->cannot_undo))
        return "has hidden rows, and is a view or in a storage engine that cannot roll back, so a "
               "row that left the filter could not be undone; ask the operator to make this change";
    if (site->check && write_site_has_option(site, "IGNORE DELAYED"))
        return "has hidden rows, and IGNORE or DELAYED would pass over the check that new values "
               "keep a row visible; leave that word out";
    return NULL;
}

/* To SQLite the words true and false, which a filter may hold, are first of all columns. */
static bool can_capture_truth(const struct plan *plan)
{
    const struct host_facts *facts = plan->resolver->facts;

    for (size_t i = 0; facts->dialect == DIALECT_SQLITE && i < plan->site->statement->table_count;
         i++)
        for (size_t j = 0; j < facts->relations[i].column_count; j++)
            if (strcasecmp(facts->relations[i].columns[j].name, "true") == 0 ||
                strcasecmp(facts->relations[i].columns[j].name, "false") == 0)
                return &facts->relations[i] != plan->fact;
    return false;
}

/* In SQLite's RETURNING a column loses its collation, so the filter is tested on the stored row.
 * There the target goes by the table's own name. NULL if that cannot be written. */
static const char *stored_row_is_visible(const struct plan *plan)
{
    struct arena *arena = plan->resolver->arena;
    const char *rowid = twin_column(plan->twin, "_rowid_") ? "rowid" : "_rowid_";
    const struct string_list key =
        plan->habits->key.count ? plan->habits->key : (struct string_list){&rowid, 1};
    const char *table = arena_quote(arena, plan->twin->name.name, '`');
    const char *filter =
        write_sql_filter(plan->resolver->facts, plan->twin, "levee_row", false, arena);
    struct buf sql = {0};

    if (!filter || twin_column(plan->twin, rowid))
        return NULL;
    buf_printf(&sql, "EXISTS (SELECT 1 FROM %s.%s AS levee_row WHERE ",
               arena_quote(arena, plan->twin->name.schema, '`'), table);
    for (size_t i = 0; i < key.count; i++) {
        const char *column = arena_quote(arena, key.items[i], '`');

        buf_printf(&sql, "levee_row.%s = +%s.%s AND ", column, table, column);
    }
    buf_printf(&sql, "%s)", filter);
    return arena_keep(arena, &sql);
}

static const char *plan_filter(const struct plan *plan)
{
    const struct host_facts *facts = plan->resolver->facts;
    struct write_site *site = plan->site;
    struct arena *arena = plan->resolver->arena;
    bool has_company = site->is_joined || !range_is_empty(site->sources);

    site->filter = write_sql_filter(facts, plan->twin, site->label, has_company, arena);
    if (!site->filter)
        return "has hidden rows, and its filter cannot be used under that alias; write the "
               "statement without the alias";
    if (site->is_joined && !write_where_can_guard(site))
        return "has hidden rows, so a join that changes it must be a plain row of JOIN ... ON, "
               "with it on no outer join's optional side; or use a subquery in place of the join";
    if (has_company && can_capture_truth(plan))
        return "has hidden rows, so it cannot be joined with a column called true or false";
    if (outline_find(site->outline, site->targets, "PORTION"))
        return "has hidden rows, so FOR PORTION OF, which adds rows, cannot be checked";
    if (!plan->habits)
        return NULL;
    const char *is_visible =
        facts->dialect == DIALECT_SQLITE ? stored_row_is_visible(plan) : site->filter;

    if (!is_visible)
        return "has hidden rows, and SQLite cannot test its filter on a row that was just written; "
               "ask the operator to make this change";
    site->check = write_sql_check(facts->dialect, is_visible, LEAVES_FILTER, arena);
    if (facts->dialect == DIALECT_MYSQL)
        return place_on_mysql(plan);
    if (facts->dialect == DIALECT_POSTGRES && !range_is_empty(site->returning) &&
        !write_can_check_returning(site, plan->twin, facts))
        return "has hidden rows, so this RETURNING needs one item that is not a *; name a column";
    return NULL;
}

static bool plan_write(const struct write_resolver *resolver, struct write_site *site,
                       const struct relation_fact *fact)
{
    struct plan plan = {resolver, site, fact, fact->twin};
    bool filters = resolver->rule->row_rule_count > 0;

    if (fact->kind == RELATION_VIEW && filters && site->verb != VERB_INSERT &&
        resolver->facts->dialect != DIALECT_SQLITE)
        site->refusal = "is a view, and Levee cannot tell whether a foreign key would carry this "
                        "change on to hidden rows; write to its table";
    if ((fact->kind != RELATION_TABLE && !fact->twin) || (fact->twin && fact->twin->fault))
        return true;
    if (site->verb & (VERB_INSERT | VERB_UPDATE)) {
        plan.habits = write_lookup_habits(
            resolver, (struct qualified_name){fact->schema, site->table->name.name});
        if (!plan.habits)
            return false;
        site->overwrites |= plan.habits->replaces && !write_site_has_option(site, "OR");
    }
    if (fact->twin && (site->overwrites || !site->is_clear))
        return true;
    if (filters && (site->verb != VERB_INSERT || site->overwrites) &&
        !write_cascades_follow(resolver, site, fact))
        return false;
    if (!site->refusal && fact->twin && fact->twin->condition)
        site->refusal = plan_filter(&plan);
    return true;
}

/* SQLite deletes a table's rows before it drops it. */
static struct write_site *dropped_site(const struct statement *statement, size_t at,
                                       const struct outline *outline)
{
    const struct table_ref *table = &statement->tables[at];

    if (statement->tokens.dialect != DIALECT_SQLITE || strcmp(statement->tag, "DROP TABLE") != 0)
        return NULL;
    struct write_site *site = arena_alloc(outline->arena, sizeof *site);

    *site = (struct write_site){statement, table, outline, table->name.name, VERB_DROP};
    return site;
}

bool twin_writes_resolve(const struct write_resolver *resolver, const struct statement *statement,
                         struct relation_fact *relations)
{
    size_t target_count = 0;

    if (!(statement->verbs & (VERBS_DATA | VERB_DROP)))
        return true;
    struct outline *outline = arena_alloc(resolver->arena, sizeof *outline);

    *outline = outline_read(&statement->tokens, resolver->arena);
    for (size_t i = 0; i < statement->table_count; i++) {
        bool is_target = statement->tables[i].place == PLACE_TARGET;

        if (is_target && ++target_count > MOST_TARGETS)
            return host_refuse(resolver->error, "54000",
                               "on this alias a statement may write at most %d tables; split it",
                               MOST_TARGETS);
        struct write_site *site = is_target ? write_site_read(statement, i, &relations[i], outline)
                                            : dropped_site(statement, i, outline);

        if (!site)
            continue;
        relations[i].write = site;
        site->mask_key = resolver->mask_key->length
                             ? arena_strdup(resolver->arena, resolver->mask_key->data)
                             : "";
        if (!plan_write(resolver, site, &relations[i]))
            return false;
    }
    return true;
}
