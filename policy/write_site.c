/* Finds a write's clauses and assigned columns from its target. */
#include "policy/write_site.h"

#include "base/text.h"
#include "policy/pattern.h"
#include "policy/postgres/clauses.h"

#include <string.h>

enum { POSTGRES_NAME_BYTES = 63 };

static struct range range_of(const struct tokens *tokens, struct span span)
{
    size_t first = token_at(tokens, span.start);

    return (struct range){first, (span.length ? token_at(tokens, span_end(span)) : first) - 1};
}

struct range *write_site_items(const struct write_site *site, struct range list, size_t *count)
{
    const struct tokens *tokens = &site->statement->tokens;
    struct range *items = NULL;

    *count = 0;
    for (size_t at = list.first; at <= list.last; at++) {
        size_t first = at;

        while (at <= list.last && !token_is(tokens, at, ","))
            at = token_next(tokens, at);
        *ARENA_PUSH(site->outline->arena, items, *count) = (struct range){first, at - 1};
    }
    return items;
}

/* Where only a name can stand, SQLite takes a string for one. */
static const char *name_or_string(const struct write_site *site, size_t at, bool takes_string)
{
    const struct tokens *tokens = &site->statement->tokens;
    bool is_string = at < tokens->count && tokens->items[at].kind == TOKEN_STRING;

    if (!outline_is_name(tokens, at) && !(is_string && takes_string))
        return NULL;
    char *name = token_value(tokens, at, site->outline->arena);

    if (tokens->dialect == DIALECT_POSTGRES && strlen(name) > POSTGRES_NAME_BYTES)
        name[text_valid_prefix(name, POSTGRES_NAME_BYTES)] = '\0';
    return name;
}

const char *write_site_name(const struct write_site *site, size_t at)
{
    const struct tokens *tokens = &site->statement->tokens;
    bool is_dotted = token_is(tokens, at - 1, ".") || token_is(tokens, at + 1, ".");
    bool is_listed = at >= site->columns.first && at <= site->columns.last;

    return name_or_string(site, at, is_dotted || is_listed);
}

bool write_site_same(const struct write_site *site, const char *left, const char *right)
{
    if (!left || !right)
        return false;
    if (site->statement->tokens.dialect == DIALECT_POSTGRES)
        return strcmp(left, right) == 0;
    return pattern_matches((struct piece){left, strlen(left)},
                           (struct piece){right, strlen(right)});
}

bool write_site_assigns(const struct write_site *site, const char *column)
{
    for (size_t i = 0; i < site->assigned_count; i++)
        if (write_site_same(site, column, name_or_string(site, site->assigned[i], true)))
            return true;
    return false;
}

bool write_site_has_option(const struct write_site *site, const char *words)
{
    for (size_t at = site->first; at < site->targets.first; at++)
        if (token_in(&site->statement->tokens, at, words))
            return true;
    return false;
}

static bool may_have_column(const struct write_site *site, const struct relation_fact *fact,
                            const char *name)
{
    if (!site->is_joined || !fact || !fact->column_count || write_site_same(site, "_rowid", name))
        return true;
    for (size_t i = 0; i < fact->column_count; i++)
        if (write_site_same(site, fact->columns[i].name, name))
            return true;
    return false;
}

/* On MySQL a dotted name ends in the column, and on PostgreSQL it starts with it. */
static void note_assigned(struct write_site *site, const struct relation_fact *fact, size_t first)
{
    const struct tokens *tokens = &site->statement->tokens;
    size_t at = tokens->dialect == DIALECT_MYSQL ? outline_name_end(site->outline, first) : first;
    const char *name = name_or_string(site, at, true);

    site->is_clear &= name != NULL;
    if (at > first && !write_site_same(site, site->label, write_site_name(site, at - 2)))
        return;
    if (may_have_column(site, fact, name))
        *ARENA_PUSH(site->outline->arena, site->assigned, site->assigned_count) = at;
}

static void find_assigned(struct write_site *site, const struct relation_fact *fact)
{
    size_t count, name_count;
    const struct range *items = write_site_items(site, site->assignments, &count);

    for (size_t i = 0; i < count; i++) {
        bool is_list = token_is(&site->statement->tokens, items[i].first, "(");
        const struct range *names = write_site_items(
            site, is_list ? outline_inside(site->outline, items[i].first) : items[i], &name_count);

        for (size_t j = 0; j < name_count; j++)
            note_assigned(site, fact, names[j].first);
    }
}

/* The verb of a write inside PostgreSQL's WITH, whose target starts at `target`. */
static size_t inner_verb(const struct tokens *tokens, size_t target)
{
    return target - 1 - token_in(tokens, target - 1, "INTO FROM");
}

static size_t outermost_verb(const struct statement *statement, size_t target)
{
    const struct tokens *tokens = &statement->tokens;
    size_t at = token_at(tokens, statement->start);

    while (at < target && !token_in(tokens, at, "INSERT REPLACE UPDATE DELETE MERGE"))
        at = token_next(tokens, at);
    return at;
}

static void take_clauses(struct write_site *site, const struct write_clauses *clauses)
{
    const struct tokens *tokens = &site->statement->tokens;
    const struct range none = {site->end, site->end - 1};
    bool inserts = site->verb == VERB_INSERT;

    site->targets = range_of(tokens, clauses->target);
    site->returning = clauses->returning.length ? range_of(tokens, clauses->returning) : none;
    site->columns = site->rows = site->conflict = none;
    site->assignments = site->sources = site->where = none;
    if (inserts) {
        site->columns = range_of(tokens, clauses->columns);
        site->rows = range_of(tokens, clauses->rows);
        site->conflict = (struct range){
            site->rows.last + 1, clauses->returning.length ? site->returning.first - 2 : none.last};
    } else if (site->verb != VERB_MERGE) {
        if (clauses->assignments.length)
            site->assignments = range_of(tokens, clauses->assignments);
        if (clauses->sources.length)
            site->sources = range_of(tokens, clauses->sources);
        site->where = range_of(tokens, clauses->where);
        site->is_clear &= site->where.last + 1 == site->end ||
                          token_in(tokens, site->where.last + 1, "ORDER LIMIT RETURNING");
    }
}

static bool finds_overwriting(const struct write_site *site)
{
    const struct tokens *tokens = &site->statement->tokens;

    for (size_t at = site->rows.first; at < site->end; at = token_next(tokens, at))
        if (token_in(tokens, at, "DO KEY") && token_is(tokens, at + 1, "UPDATE"))
            return true;
    return site->verb == VERB_MERGE || write_site_has_option(site, "REPLACE");
}

/* Of the tables that MySQL joins, a DELETE changes those that it lists first, and an UPDATE those
 * whose columns it sets. The others are read like any source. */
static bool is_only_read(const struct write_site *site)
{
    const struct outline_node *nodes = site->outline->nodes;
    size_t name = token_at(&site->statement->tokens, site->table->extent.start);

    for (size_t open = nodes[name].parent; open != NO_TOKEN; open = nodes[open].parent)
        if (outline_is_query(site->outline, open))
            return true;
    if (site->verb == VERB_UPDATE)
        return site->assigned_count == 0;
    for (size_t at = site->first; at < site->targets.first; at++)
        if (write_site_same(site, site->label, write_site_name(site, at)))
            return false;
    return true;
}

struct write_site *write_site_read(const struct statement *statement, size_t at,
                                   const struct relation_fact *fact, const struct outline *outline)
{
    const struct table_ref *table = &statement->tables[at];
    const struct tokens *tokens = &statement->tokens;
    struct write_clauses clauses = statement->write;

    if (table->place != PLACE_TARGET)
        return NULL;
    struct write_site *site = arena_alloc(outline->arena, sizeof *site);
    size_t name = token_at(tokens, table->extent.start), open = outline->nodes[name].parent;

    *site = (struct write_site){statement, table, outline,
                                table->alias ? table->alias : table->name.name, statement->lead};
    site->is_outermost = table->extent.start >= clauses.target.start &&
                         table->extent.start < span_end(clauses.target);
    /* UESCAPE stands between a name and the dot after it. */
    site->is_clear = outline->is_balanced && !tokens_mention(outline->tokens, "UESCAPE");
    site->end = tokens->count;
    if (site->is_outermost) {
        site->first = outermost_verb(statement, token_at(tokens, clauses.target.start));
    } else if (tokens->dialect == DIALECT_POSTGRES && open != NO_TOKEN) {
        site->first = inner_verb(tokens, name);
        site->end = outline->nodes[open].partner;
        site->verb = verb_from_name(token_value(tokens, site->first, outline->arena));
        clauses = clauses_of_inner_write(tokens, site->verb, table->extent, site->end);
    } else {
        site->is_clear = false;
        site->overwrites = true;
        return site;
    }
    take_clauses(site, &clauses);
    site->is_joined = site->is_outermost && clauses.table != table;
    site->overwrites = finds_overwriting(site);
    find_assigned(site, fact);
    return site->is_clear && site->is_joined && is_only_read(site) ? NULL : site;
}
