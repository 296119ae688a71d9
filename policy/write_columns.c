/* Finds the names in a write that could mean a hidden column of its target. */
#include "policy/write_columns.h"

#include "policy/copy.h"
#include "policy/pattern.h"

#include <string.h>
#include <strings.h>

/* Each name in a subquery is searched in every table, so a huge statement gets no such benefit. */
enum { MOST_TABLES = 256 };

/* A twin has none of these. So in a subquery, one would silently mean the target's. */
static const char *const row_addresses[DIALECT_COUNT][7] = {
    [DIALECT_POSTGRES] = {"ctid", "xmin", "xmax", "cmin", "cmax", "tableoid"},
    [DIALECT_MYSQL] = {"_rowid"},
    [DIALECT_SQLITE] = {"rowid", "oid", "_rowid_"},
};

struct search {
    const struct write_site *site;
    const struct twin *twin;
    const struct host_facts *facts;
    const struct tokens *tokens;
    struct arena *arena;
    bool *names_table; /* for each token */
};

bool write_is_in_star(const struct twin_column *column)
{
    return column->mask != MASK_DENY && !column->column->is_invisible;
}

bool write_fills_unlisted(enum dialect dialect, const struct twin_column *column)
{
    return write_is_in_star(column) && !(dialect == DIALECT_SQLITE && column->column->generated);
}

static bool is_returned(const struct write_site *site, size_t at)
{
    return at >= site->returning.first && at <= site->returning.last;
}

/* Whether token `at` could stand for the target. RETURNING has further names for it: the table's
 * own on SQLite, and OLD and NEW from PostgreSQL 18 on. */
static bool is_label(const struct write_site *site, const struct host_facts *facts, size_t at)
{
    const char *name = write_site_name(site, at);

    if (write_site_same(site, site->label, name))
        return true;
    if (!is_returned(site, at))
        return false;
    if (facts->dialect != DIALECT_POSTGRES)
        return write_site_same(site, site->table->name.name, name);
    return facts->major_version >= 18 &&
           (write_site_same(site, "old", name) || write_site_same(site, "new", name));
}

struct returned write_columns_returned(const struct write_site *site, const struct twin *twin,
                                       const struct host_facts *facts, struct range item)
{
    const struct tokens *tokens = &site->statement->tokens;
    struct returned returned = {RETURNS_OTHER, item};
    bool is_alone = range_is_empty(site->sources);

    outline_take_alias(site->outline, &returned.expression);
    size_t first = returned.expression.first, last = returned.expression.last;

    if (first > last)
        return returned;
    if (first < last) {
        bool is_dotted = last >= first + 2 && outline_is_name(tokens, first) &&
                         token_is(tokens, last - 1, ".") &&
                         outline_name_end(site->outline, first) >= last - 2;
        bool is_own = write_site_same(site, site->label, write_site_name(site, last - 2));

        if (!is_dotted || !(is_own || (is_alone && is_label(site, facts, last - 2))))
            return returned;
    }
    if (token_is(tokens, last, "*") && last == item.last && (first < last || is_alone))
        returned.form = RETURNS_ALL;
    else if (outline_is_name(tokens, last))
        returned.column = twin_column(twin, write_site_name(site, last));
    if (returned.column &&
        write_site_same(site, returned.column->column->name, write_site_name(site, last)))
        returned.form = RETURNS_COLUMN;
    return returned;
}

/* Only a twin's columns are certain: another table could lose one while the statement waits. */
static bool shows_column(const struct search *search, size_t table, const char *name)
{
    const struct twin *twin = search->facts->relations[table].twin;
    int (*compare)(const char *, const char *) =
        search->tokens->dialect == DIALECT_POSTGRES ? strcmp : strcasecmp;

    for (size_t i = 0; twin && i < twin->column_count; i++)
        if (compare(twin->columns[i].column->name, name) == 0)
            return write_is_in_star(&twin->columns[i]);
    return false;
}

/* Whether the query in the bracket at `open` has a table with that label, column, or both. */
static bool has_source(const struct search *search, size_t open, const char *label,
                       const char *column)
{
    const struct statement *statement = search->site->statement;

    for (size_t i = 0; i < statement->table_count; i++) {
        const struct table_ref *table = &statement->tables[i];
        size_t first = token_at(search->tokens, table->extent.start);
        bool renames =
            table->alias_span.length && statement->text[span_end(table->alias_span) - 1] == ')';

        if (table->place != PLACE_FROM || renames ||
            search->site->outline->nodes[first].parent != open)
            continue;
        if (label && strcmp(label, table->alias ? table->alias : table->name.name) != 0)
            continue;
        if (!column || shows_column(search, i, column))
            return true;
    }
    return false;
}

/* Whether a subquery around token `at` is certain to have that name itself. ON and MySQL's HAVING
 * do not see all of their query's tables, and neither does one arm of a UNION. */
static bool binds_inside(const struct search *search, size_t at, const char *label,
                         const char *column)
{
    const struct outline *outline = search->site->outline;

    if (!search->facts->relations || search->site->statement->table_count > MOST_TABLES)
        return false;
    for (; outline->nodes[at].parent != NO_TOKEN; at = outline->nodes[at].parent) {
        size_t open = outline->nodes[at].parent, clause = outline->nodes[at].clause;
        bool sees_all = token_in(search->tokens, clause, "SELECT WHERE GROUP ORDER") &&
                        !token_is(search->tokens, clause - 1, "FOR");

        if (open < search->site->first)
            return false;
        if (sees_all && outline_is_query(outline, open) &&
            has_source(search, open, label, column) &&
            !outline_find(outline, outline_inside(outline, open), "UNION INTERSECT EXCEPT MINUS"))
            return true;
    }
    return false;
}

static const char *refuse_column(const struct search *search, const struct twin_column *column)
{
    if (column->mask == MASK_DENY)
        return arena_printf(search->arena, "has no column \"%s\" on this alias; leave it out",
                            column->column->name);
    return arena_printf(search->arena,
                        "has a mask on \"%s\", which a write can only insert, or return as it is; "
                        "select the rows by their key, or in a subquery with an alias of its own",
                        column->column->name);
}

static const char *refusal_of_address(const struct search *search, const char *name)
{
    if (!pattern_find(row_addresses[search->tokens->dialect], name))
        return NULL;
    return arena_printf(search->arena,
                        "has hidden columns or rows, so its rows have no \"%.64s\"; use their key",
                        name);
}

#define WHOLE_ROW "has hidden columns, so a write cannot use its whole row; name the columns"

/* On PostgreSQL t and t.* are the whole row, and t.f is f(t) if there is no column f. */
static bool is_whole_row(const struct search *search, size_t at)
{
    const struct tokens *tokens = search->tokens;

    if (tokens->dialect != DIALECT_POSTGRES || !search->twin->hides_columns ||
        !is_label(search->site, search->facts, at))
        return false;
    if (!token_is(tokens, at + 1, "."))
        return !token_is(tokens, at - 1, ".");
    if (token_is(tokens, at + 2, "*"))
        return true;
    const char *field = write_site_name(search->site, at + 2);
    const struct twin_column *column = field ? twin_column(search->twin, field) : NULL;

    return field && search->facts->relations && !token_in(tokens, at + 3, ". (") &&
           (!column || strcmp(column->column->name, field) != 0);
}

static const char *refusal_of_name(const struct search *search, size_t at, bool allows_masked)
{
    const struct tokens *tokens = search->tokens;
    const char *name = write_site_name(search->site, at);
    bool is_qualified = token_is(tokens, at - 1, ".");

    if (!name || search->names_table[at] || token_is(tokens, at + 1, "(") ||
        (token_in(tokens, at - 1, "AS ::") && !token_is(tokens, at - 2, ".")))
        return NULL;
    const struct twin_column *column = twin_column(search->twin, name);
    bool is_column = column && write_site_same(search->site, column->column->name, name);
    bool qualifies = token_is(tokens, at + 1, ".");

    if ((qualifies || !is_column) && is_whole_row(search, at) &&
        (is_qualified || !binds_inside(search, at, name, NULL)))
        return WHOLE_ROW;
    if (qualifies || (is_column && column->mask == MASK_NONE) ||
        (is_column && allows_masked && column->mask != MASK_DENY))
        return NULL;
    const char *label = is_qualified ? write_site_name(search->site, at - 2) : NULL;

    if (label && !is_label(search->site, search->facts, at - 2))
        return NULL;
    const char *refusal =
        is_column ? refuse_column(search, column) : refusal_of_address(search, name);
    bool has_schema = label && token_is(tokens, at - 3, ".");

    return refusal && (has_schema || !binds_inside(search, at, label, name)) ? refusal : NULL;
}

static const char *refusal_in(const struct search *search, struct range range, bool allows_masked)
{
    const char *refusal = NULL;

    for (size_t at = range.first; at <= range.last && !refusal; at++)
        refusal = refusal_of_name(search, at, allows_masked);
    return refusal;
}

static const char *refusal_of_assignments(const struct search *search)
{
    for (size_t i = 0; i < search->twin->column_count; i++) {
        const struct twin_column *column = &search->twin->columns[i];

        if (column->mask == MASK_NONE || !write_site_assigns(search->site, column->column->name))
            continue;
        if (column->mask == MASK_DENY)
            return refuse_column(search, column);
        return arena_printf(search->arena,
                            "has a mask on \"%s\", which an UPDATE could write over the true "
                            "value; set the other columns alone",
                            column->column->name);
    }
    return NULL;
}

static const char *refusal_of_returning(const struct search *search)
{
    const struct write_site *site = search->site;
    const char *refusal = NULL;
    size_t count;
    const struct range *items = write_site_items(site, site->returning, &count);

    if (count && token_is(search->tokens, items->first, "WITH"))
        return "has hidden columns or rows, so RETURNING cannot rename OLD and NEW; use those "
               "names";
    /* A CTE may or may not be seen there, so a table's columns could turn out to be the target's.
     */
    if (search->tokens->dialect == DIALECT_SQLITE && token_is(search->tokens, 0, "WITH"))
        for (size_t at = site->returning.first; at <= site->returning.last; at++)
            if (search->names_table[at])
                return "has hidden columns or rows, so after WITH its RETURNING cannot read a "
                       "table; read that in a query of its own";
    for (size_t i = 0; i < count && !refusal; i++) {
        struct returned item = write_columns_returned(site, search->twin, search->facts, items[i]);

        if (item.form == RETURNS_COLUMN && item.column->mask == MASK_DENY)
            refusal = refuse_column(search, item.column);
        else if (item.form == RETURNS_OTHER && search->twin->hides_columns &&
                 token_is(search->tokens, items[i].first, "*"))
            refusal = "has hidden columns, so a write with several tables cannot return *; write "
                      "table.* for each";
        else if (item.form == RETURNS_OTHER)
            refusal = refusal_in(search, items[i], false);
    }
    return refusal;
}

/* The rows of an INSERT cannot see its target, except that MySQL's values can read its defaults,
 * and the WHERE of a COPY reads the new row. */
static const char *refusal_of_insert(const struct search *search)
{
    const struct write_site *site = search->site;
    bool sees_target = search->tokens->dialect == DIALECT_MYSQL
                           ? token_in(search->tokens, site->rows.first, "VALUES VALUE SET")
                           : site->statement->copy && site->statement->copy->loads;
    const char *refusal = NULL;

    for (size_t at = site->columns.first; at <= site->columns.last && !refusal; at++) {
        const char *name = write_site_name(site, at);
        const struct twin_column *column = name ? twin_column(search->twin, name) : NULL;

        if (name && (!column || column->mask == MASK_DENY))
            refusal = column ? refuse_column(search, column) : refusal_of_address(search, name);
    }
    if (!refusal && sees_target)
        refusal = refusal_in(search, site->rows, true);
    return refusal ? refusal : refusal_in(search, site->conflict, false);
}

static void mark(struct search *search, struct span span)
{
    for (size_t at = token_at(search->tokens, span.start);
         at < search->tokens->count && search->tokens->items[at].start < span_end(span); at++)
        search->names_table[at] = true;
}

const char *write_columns_refusal(const struct write_site *site, const struct twin *twin,
                                  const struct host_facts *facts)
{
    const struct statement *statement = site->statement;
    struct search search = {site, twin, facts, &statement->tokens, site->outline->arena};
    bool returns = !range_is_empty(site->returning);
    const char *refusal;

    search.names_table = arena_array(search.arena, statement->tokens.count, sizeof(bool));
    for (size_t i = 0; i < statement->table_count; i++) {
        const struct table_ref *table = &statement->tables[i];

        if (table->place != PLACE_OTHER)
            mark(&search, table->name.span);
        mark(&search, table->alias_span);
    }
    if (site->is_joined && twin->hides_columns)
        for (size_t at = site->targets.first; at <= site->targets.last; at++)
            if (token_is(search.tokens, at, "NATURAL"))
                return "has hidden columns, so a write cannot join it with NATURAL; write ON";
    refusal = refusal_of_assignments(&search);
    if (!refusal && site->verb == VERB_INSERT)
        refusal = refusal_of_insert(&search);
    else if (!refusal)
        refusal = refusal_in(
            &search,
            (struct range){site->targets.first, (returns ? site->returning.first : site->end) - 1},
            false);
    if (!refusal && returns)
        refusal =
            refusal_in(&search, (struct range){site->returning.last + 1, site->end - 1}, false);
    return refusal ? refusal : refusal_of_returning(&search);
}
