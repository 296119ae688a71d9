/*
 * Follows the foreign keys that carry a write on to other tables. A plain DELETE gets a check that
 * no row which goes with it is hidden. Any other write that can reach a filtered table is refused.
 */
#include "translator/twin/sql.h"
#include "translator/twin/write_parts.h"

#include <string.h>
#include <strings.h>

/* Each path through the keys becomes a subquery, and a dense schema has too many. */
enum { MOST_PATHS = 64 };

#define OWN_LABEL "levee_key_"

/* What happens to the rows of one table on a path. */
struct change {
    struct qualified_name table;
    const char *label;
    bool deletes, updates;
    const struct string_list *columns; /* that are updated; NULL for the write's own, or all */
    const struct change *cause;
};

struct walk {
    const struct write_resolver *resolver;
    const struct write_site *site;
    struct arena *arena;
    size_t path_count;
    bool reaches_filter;
    bool is_uncheckable; /* some path cannot be written as a condition */
    const struct cascade **seen;
    size_t seen_count;
};

static const char *quoted(const struct walk *walk, const char *name)
{
    return arena_quote(walk->arena, name, twin_sql_of(walk->resolver->facts->dialect)->quote);
}

static const char *either(struct walk *walk, const char *left, const char *right)
{
    if (!left || !right)
        return left ? left : right;
    return arena_printf(walk->arena, "%s OR %s", left, right);
}

static bool updates_column(const struct walk *walk, const struct change *change, const char *name)
{
    if (!change->columns)
        return walk->site->overwrites || write_site_assigns(walk->site, name) ||
               write_site_assigns(walk->site, "*rowid*") || write_site_assigns(walk->site, "oid");
    for (size_t i = 0; i < change->columns->count; i++)
        if (strcasecmp(change->columns->items[i], name) == 0)
            return true;
    return false;
}

static bool updates_key(const struct walk *walk, const struct change *change,
                        const struct cascade *key)
{
    for (size_t i = 0; change->updates && key->on_update && i < key->referred.count; i++)
        if (updates_column(walk, change, key->referred.items[i]))
            return true;
    return false;
}

/* Whether the same change is its own cause, as in a tree of rows. */
static bool repeats(const struct change *change)
{
    for (const struct change *cause = change->cause; cause; cause = cause->cause)
        if (strcmp(cause->table.schema, change->table.schema) == 0 &&
            strcmp(cause->table.name, change->table.name) == 0 &&
            cause->deletes == change->deletes && cause->columns == change->columns)
            return true;
    return false;
}

static bool is_filtered(const struct policy_rule *rule, struct lineage tables)
{
    for (size_t i = 0; i < rule->row_rule_count; i++)
        if (hiding_covers(rule->row_rules[i].table, tables))
            return true;
    return false;
}

/* Sets `*condition` to whether a changed row of the key's own table is or becomes hidden. */
static bool find_hidden(struct walk *walk, const struct cascade *key, const struct change *change,
                        const char **condition)
{
    const struct write_resolver *resolver = walk->resolver;
    const struct table_ref table = {{.name = key->name}};
    struct lineage lineage = hiding_lineage(&table, &key->child, NULL, walk->arena);
    const struct twin *twin;

    if (!is_filtered(resolver->rule, lineage) &&
        !is_filtered(resolver->rule, (struct lineage){key->child.children, key->child.child_count}))
        return true;
    walk->reaches_filter = true;
    if (!twins_find(resolver->twins, resolver->rule, lineage, &key->child, resolver->facts, &twin,
                    resolver->error))
        return false;
    const char *filter =
        twin && !twin->fault && twin->condition
            ? write_sql_filter(resolver->facts, twin, change->label, false, walk->arena)
            : NULL;

    walk->is_uncheckable |= !filter;
    if (!filter)
        return true;
    *condition = arena_printf(walk->arena, "CASE WHEN %s THEN 0 = 1 ELSE 1 = 1 END", filter);
    for (size_t i = 0; change->updates && i < key->columns.count; i++)
        if (write_sql_mentions(resolver->facts, filter, key->columns.items[i], walk->arena))
            *condition = "1 = 1";
    return true;
}

static const char *referring_rows(struct walk *walk, const struct cascade *key,
                                  const struct change *change, const char *condition)
{
    struct buf sql = {0};

    buf_printf(&sql, "EXISTS (SELECT 1 FROM %s.%s AS %s WHERE ", quoted(walk, key->child.schema),
               quoted(walk, key->name), change->label);
    for (size_t i = 0; i < key->columns.count; i++)
        buf_printf(&sql, "%s.%s = %s.%s AND ", quoted(walk, change->cause->label),
                   quoted(walk, key->referred.items[i]), change->label,
                   quoted(walk, key->columns.items[i]));
    buf_printf(&sql, "(%s))", condition);
    return arena_keep(walk->arena, &sql);
}

/* Past MOST_PATHS each key is followed once for each kind of change, to see what is reached. */
static bool is_worth_following(struct walk *walk, const struct cascade *key, bool deletes)
{
    const struct cascade **seen = walk->seen;

    if (++walk->path_count <= MOST_PATHS)
        return true;
    walk->is_uncheckable = true;
    for (size_t i = 0; i < walk->seen_count; i += 2)
        if (seen[i + deletes] == key)
            return false;
    *ARENA_PUSH(walk->arena, walk->seen, walk->seen_count) = deletes ? NULL : key;
    *ARENA_PUSH(walk->arena, walk->seen, walk->seen_count) = deletes ? key : NULL;
    return true;
}

static bool follow(struct walk *walk, const struct change *change, const char **condition);

static bool follow_key(struct walk *walk, const struct cascade *key, const struct change *cause,
                       bool deletes, const char **condition)
{
    const struct change change = {{key->child.schema, key->name},
                                  arena_printf(walk->arena, OWN_LABEL "%zu", walk->path_count),
                                  deletes,
                                  !deletes,
                                  deletes ? NULL : &key->columns,
                                  cause};
    const char *own = NULL, *further = NULL;

    if (!is_worth_following(walk, key, deletes))
        return true;
    if (!find_hidden(walk, key, &change, &own))
        return false;
    if (repeats(&change))
        walk->is_uncheckable = true;
    else if (!follow(walk, &change, &further))
        return false;
    if (own || further)
        *condition = either(walk, *condition,
                            referring_rows(walk, key, &change, either(walk, own, further)));
    return true;
}

/* Sets `*condition` to whether the change of one row reaches a hidden one, if it can. */
static bool follow(struct walk *walk, const struct change *change, const char **condition)
{
    const struct written_table *table = write_lookup_cascades(walk->resolver, change->table);

    for (size_t i = 0; table && i < table->cascade_count; i++) {
        const struct cascade *key = &table->cascades[i];

        if (change->deletes && key->on_delete &&
            !follow_key(walk, key, change, key->on_delete == ACTION_DELETE, condition))
            return false;
        if (updates_key(walk, change, key) && !follow_key(walk, key, change, false, condition))
            return false;
    }
    return table != NULL;
}

bool write_cascades_follow(const struct write_resolver *resolver, struct write_site *site,
                           const struct relation_fact *fact)
{
    struct walk walk = {resolver, site, resolver->arena};
    const struct change change = {{fact->schema, site->table->name.name},
                                  site->label,
                                  site->overwrites || (site->verb & (VERB_DELETE | VERB_DROP)),
                                  site->overwrites || site->verb == VERB_UPDATE};
    const char *condition = NULL;

    if (!follow(&walk, &change, &condition))
        return false;
    if (!walk.reaches_filter)
        return true;
    if (site->verb != VERB_DELETE || walk.is_uncheckable)
        site->refusal = "is referred to by a foreign key that could carry this change on to hidden "
                        "rows; ask the operator to make it";
    else if (!site->is_clear || site->is_joined || !range_is_empty(site->sources) ||
             write_site_has_option(site, "IGNORE") ||
             strncasecmp(site->label, OWN_LABEL, strlen(OWN_LABEL)) == 0)
        site->refusal = "is referred to by a foreign key that could carry this DELETE on to hidden "
                        "rows; write DELETE FROM it WHERE ..., without a join or IGNORE";
    else
        site->cascades = write_sql_check(resolver->facts->dialect,
                                         arena_printf(walk.arena, "NOT (%s)", condition),
                                         CASCADES_TO_HIDDEN, walk.arena);
    return true;
}
