/*
 * Keeps a write's conditions from its target's hidden rows. An engine tests conditions in any
 * order, so each that could fail or warn goes inside CASE WHEN filter. Comparisons that cannot stay
 * outside, where they reach an index.
 */
#include "translator/twin/conditions.h"
#include "translator/twin/write_parts.h"

/* Each guard repeats the filter, so the conjuncts after these share one. */
enum { MOST_GUARDS = 32 };

struct join_condition {
    struct range range;
    bool sees_target;
};

/* The tables that a write joins: MySQL's targets, or what follows FROM or USING. */
struct join {
    struct join_condition *conditions;
    size_t condition_count;
    size_t *sources; /* the token at which each starts */
    size_t source_count;
    bool is_simple;  /* a row of inner and left joins with ON */
    bool has_target; /* as one of the sources, and not the optional one of a left join */
};

static bool starts_join(const struct tokens *tokens, size_t at)
{
    return token_in(tokens, at, ", ON JOIN STRAIGHT_JOIN INNER CROSS LEFT RIGHT FULL NATURAL") &&
           !token_is(tokens, at - 1, ".") &&
           !(token_in(tokens, at, "LEFT RIGHT") && token_is(tokens, at + 1, "("));
}

static struct join read_join(const struct write_site *site)
{
    const struct tokens *tokens = &site->statement->tokens;
    struct arena *arena = site->outline->arena;
    struct range range = site->is_joined ? site->targets : site->sources;
    size_t target = token_at(tokens, site->table->extent.start);
    struct join join = {.is_simple = true};
    bool sees_target = false, may_have_on = false;

    for (size_t at = range.first, end; at <= range.last; at = end) {
        bool is_source = at == range.first || token_in(tokens, at - 1, ", JOIN STRAIGHT_JOIN");

        end = token_next(tokens, at);
        while ((is_source || token_is(tokens, at, "ON")) && end <= range.last &&
               !starts_join(tokens, end)) {
            join.is_simple &= !token_in(tokens, end, "USING TABLESAMPLE");
            end = token_next(tokens, end);
        }
        if (is_source) {
            *ARENA_PUSH(arena, join.sources, join.source_count) = at;
            may_have_on = at > range.first && !token_is(tokens, at - 1, ",");
            sees_target = (sees_target && may_have_on) || at == target;
            join.has_target |=
                at == target && !(may_have_on && token_in(tokens, at - 2, "LEFT OUTER"));
        } else if (token_is(tokens, at, "ON")) {
            *ARENA_PUSH(arena, join.conditions, join.condition_count) =
                (struct join_condition){{at + 1, end - 1}, sees_target};
            join.is_simple &= may_have_on;
            may_have_on = false;
        } else {
            join.is_simple &= token_in(tokens, at, ", JOIN STRAIGHT_JOIN INNER CROSS LEFT OUTER");
        }
    }
    return join;
}

bool write_where_can_guard(const struct write_site *site)
{
    struct join join = read_join(site);

    return join.is_simple && join.has_target;
}

static bool is_plain_table(const struct host_request *request, size_t token)
{
    const struct statement *statement = request->statement;

    for (size_t i = 0; i < statement->table_count; i++) {
        const struct table_ref *table = &statement->tables[i];

        if (table->extent.length && table->extent.start == statement->tokens.items[token].start)
            return request->facts->relations[i].kind == RELATION_TABLE &&
                   (!table->alias_span.length ||
                    statement->text[span_end(table->alias_span) - 1] != ')');
    }
    return false;
}

/* An engine carries a condition across an equality of two columns. So such an equality is harmless
 * only if no source, and no ON that is left unguarded, holds an expression. */
static bool joins_plainly(const struct host_request *request, const struct write_site *site,
                          const struct join *join)
{
    if (!join->is_simple || join->source_count > MOST_GUARDS)
        return false;
    for (size_t i = 0; i < join->source_count; i++)
        if (!is_plain_table(request, join->sources[i]))
            return false;
    for (size_t i = 0; i < join->condition_count; i++)
        if (!join->conditions[i].sees_target &&
            !conditions_cannot_fail(request, site->outline, join->conditions[i].range, SIZE_MAX))
            return false;
    return true;
}

struct guard {
    const struct host_request *request;
    const struct write_site *site;
    struct editor *editor;
    const char *opening;
    size_t only; /* as conditions_cannot_fail takes it */
};

static struct span span_of(const struct write_site *site, struct range range)
{
    return token_span(&site->statement->tokens, range.first, range.last + 1);
}

#define CLOSING ") ELSE 0 = 1 END"

/* Given `org = 7` beside the CASE, MySQL and SQLite would put 7 for org inside it, and then be free
 * to test the CASE first. MySQL leaves a subquery alone, and SQLite tests a correlated one last. */
static const char *opening_of(const struct write_site *site, struct arena *arena)
{
    enum dialect dialect = site->statement->tokens.dialect;

    if (dialect == DIALECT_POSTGRES)
        return arena_printf(arena, "CASE WHEN %s THEN (", site->filter);
    return arena_printf(arena, "CASE WHEN EXISTS (SELECT 1%s WHERE %s) THEN (",
                        dialect == DIALECT_MYSQL ? " FROM DUAL" : "", site->filter);
}

static void guard_conjuncts(const struct guard *guard, struct range condition)
{
    const struct write_site *site = guard->site;
    const struct relation_fact *fact =
        &guard->request->facts->relations[site->table - site->statement->tables];
    size_t count;
    const struct range *parts = conditions_conjuncts(site->outline, condition, &count);

    if (count > MOST_GUARDS) {
        parts = &condition;
        count = 1;
    }
    for (size_t i = 0; i < count; i++)
        if (fact->kind != RELATION_TABLE ||
            !conditions_cannot_fail(guard->request, site->outline, parts[i], guard->only))
            editor_wrap(guard->editor, span_of(site, parts[i]), guard->opening, CLOSING);
}

/* The check must come last, so the whole condition goes inside, and its comparisons are copied. */
static void guard_cascades(struct host_request *request, const struct write_site *site,
                           struct editor *editor)
{
    struct arena *arena = editor->arena;
    struct span where = span_of(site, site->where);
    const char *filter = site->filter ? site->filter : "1 = 1";
    const char *opening = site->filter ? opening_of(site, arena) : "CASE WHEN 1 = 1 THEN (";

    if (!where.length) {
        editor_insert(editor, where.start,
                      arena_printf(arena, " WHERE %s%s" CLOSING, opening, site->cascades));
        return;
    }
    const char *copies =
        conditions_to_copy(request, site->outline, (size_t)(site->table - site->statement->tables));

    editor_wrap(editor, where,
                arena_printf(arena, "%s%s AND %sCASE WHEN (", filter, copies, opening),
                arena_printf(arena, ") THEN %s END" CLOSING, site->cascades));
}

void write_where_edit(struct host_request *request, const struct write_site *site, bool has_where,
                      struct editor *editor)
{
    struct span where = span_of(site, site->where);

    if (site->cascades) {
        guard_cascades(request, site, editor);
        return;
    }
    struct join join = read_join(site);
    struct guard guard = {request, site, editor, opening_of(site, editor->arena),
                          joins_plainly(request, site, &join)
                              ? SIZE_MAX
                              : (size_t)(site->table - site->statement->tables)};

    for (size_t i = 0; i < join.condition_count; i++)
        if (join.conditions[i].sees_target)
            guard_conjuncts(&guard, join.conditions[i].range);
    if (!where.length) {
        editor_insert(
            editor, where.start,
            arena_printf(editor->arena, has_where ? " AND %s" : " WHERE %s", site->filter));
        return;
    }
    editor_wrap(editor, where, arena_printf(editor->arena, "%s AND (", site->filter), ")");
    guard_conjuncts(&guard, site->where);
}
