/*
 * Guards values that stand for an object: OIDs, names and the reg* types.
 *
 * A reg* value prints its object's name, and lends its type to what it meets: in
 * COALESCE(NULL::regclass, 16400) the number becomes a name. So a value keeps such a type only on
 * its way to the client. Elsewhere it becomes an oid or text, whichever its place calls for.
 */
#include "translator/catalog/filter.h"

#include <stdlib.h>
#include <string.h>

enum use { USE_AS_IT_IS, USE_AS_OID, USE_AS_TEXT };

struct cast {
    struct range whole, operand, spelling; /* the last is what makes it a cast */
    bool is_array;
};

/* Takes in the brackets around `range` that are not a call's or a list's. */
static struct range with_brackets(const struct outline *outline, struct range range)
{
    while (token_is(outline->tokens, range.first - 1, "(") &&
           outline->nodes[range.first - 1].partner == range.last + 1 &&
           outline->nodes[range.last + 1].start == range.first - 1 &&
           !token_in(outline->tokens, range.first - 2, "in values all"))
        range = (struct range){range.first - 1, range.last + 1};
    return range;
}

/* The type name of the cast that `range` is the operand of, or 0. */
static size_t outer_cast(const struct outline *outline, struct range range)
{
    const struct tokens *tokens = outline->tokens;

    range = with_brackets(outline, range);
    return token_is(tokens, range.last + 1, "::") || (token_is(tokens, range.last + 1, "as") &&
                                                      token_is(tokens, range.first - 2, "cast"))
               ? range.last + 2
               : 0;
}

static bool is_output_column(const struct filtered_text *sql, struct range range)
{
    const struct outline *outline = &sql->outline;
    const struct tokens *tokens = outline->tokens;
    struct range item = outline_item(outline, range.first);

    if (sql->is_view || sql->statement->verbs != VERB_SELECT || sql->has_set_operation ||
        outline->nodes[range.first].parent != NO_TOKEN ||
        !token_in(tokens, outline->nodes[range.first].clause, "select group order") ||
        !token_in(tokens, range.first - 1, "select distinct by ,"))
        return false;
    outline_take_alias(outline, &item);
    return item.last == range.last;
}

static bool is_compared(const struct outline *outline, struct range range)
{
    const struct tokens *tokens = outline->tokens;
    size_t open = outline->nodes[range.first].parent;

    if (token_in(tokens, range.first - 1, "= <> != < > <= >= when") ||
        token_in(tokens, range.last + 1, "= <> != < > <= >=") ||
        (token_is(tokens, range.last + 1, "when") && !token_is(tokens, range.first - 1, "then")) ||
        token_is(tokens, range.first - 2, "distinct"))
        return true;
    if (token_in(tokens, range.last + 1, "in not")) {
        size_t item = range.last + 3 + token_is(tokens, range.last + 1, "not");

        return item >= tokens->count || tokens->items[item].kind != TOKEN_STRING ||
               token_is(tokens, item + 1, "::");
    }
    while (open != NO_TOKEN && token_in(tokens, open - 1, "values array"))
        open = outline->nodes[open].parent;
    return open != NO_TOKEN && outline_is_name(tokens, open - 1) &&
           (token_in(tokens, open - 1, "in any all some") ||
            catalog_function_use(token_value(tokens, open - 1, outline->arena)) ==
                CATALOG_FILTERED);
}

/* Whether `range` is a column of a set operation to which the first SELECT gives the type oid. */
static bool follows_oid_column(const struct filtered_text *sql, struct range range)
{
    const struct outline *outline = &sql->outline;
    const struct outline_node *node = &outline->nodes[range.first];
    struct range item = outline_item(outline, range.first);
    size_t select = node->parent == NO_TOKEN ? 0 : node->parent + 1;

    outline_take_alias(outline, &item);
    if (item.last != range.last || !token_is(outline->tokens, node->clause, "select") ||
        !token_in(outline->tokens, range.first - 1, "select distinct ,"))
        return false;
    while (select < node->clause && !token_is(outline->tokens, select, "select"))
        select = outline_next(outline, select);
    if (select >= node->clause)
        return false;
    item = outline_first_item(outline, select);
    for (size_t i = outline->nodes[node->clause].position; i < node->position; i++)
        if (!outline_next_item(outline, &item))
            return false;
    outline_take_alias(outline, &item);
    if (outline->nodes[item.last].cast)
        return token_is(outline->tokens, item.last, "oid");
    return outline_name_end(outline, item.first) == item.last &&
           filter_names_oid_column(sql, token_value(outline->tokens, item.last, outline->arena));
}

static enum use find_use(const struct filtered_text *sql, struct range range)
{
    const struct outline *outline = &sql->outline;
    size_t type = outer_cast(outline, range);

    if (type)
        return catalog_name_in(NAME_LIST("oid", "int*", "bigint"), outline_type_name(outline, type))
                   ? USE_AS_OID
                   : USE_AS_TEXT;
    range = with_brackets(outline, range);
    if (token_is(outline->tokens, range.first - 1, "||") ||
        token_is(outline->tokens, range.last + 1, "||"))
        return USE_AS_TEXT;
    if (is_compared(outline, range) || follows_oid_column(sql, range))
        return USE_AS_OID;
    return is_output_column(sql, range) ? USE_AS_IT_IS : USE_AS_TEXT;
}

static void confine(struct filtered_text *sql, struct range expression, bool is_array)
{
    enum use use = find_use(sql, expression);

    if (use != USE_AS_IT_IS)
        rewrite_wrap(&sql->rewrite, expression, "CAST(",
                     arena_printf(sql->job->arena, " AS pg_catalog.%s%s)",
                                  use == USE_AS_OID ? "oid" : "text", is_array ? "[]" : ""));
}

void filter_confine(struct filtered_text *sql, struct range expression)
{
    confine(sql, expression, false);
}

/* Whether a column could be named after what stands at `at`. Only there is a subquery sure to be
 * allowed, and a subquery is the one kind of expression that can be given any name. After ANY it
 * would be taken for a list of rows. */
static bool may_name_column(const struct outline *outline, size_t at)
{
    size_t first = at;

    while (token_is(outline->tokens, first - 1, "("))
        first--;
    if (first < at && token_in(outline->tokens, first - 1, "any all some") &&
        !token_is(outline->tokens, first - 2, "select"))
        return false;
    return token_in(outline->tokens, outline_clause(outline, at), "select returning group order");
}

/* The quoted name of the column that `expression` makes; `type` is that of a cast, if it is one. */
static const char *column_name(const struct outline *outline, struct range expression,
                               const char *type)
{
    const char *name = outline_column_name(outline, expression);
    size_t outer = outer_cast(outline, expression);

    if (!name)
        name = outer ? outline_type_name(outline, outer) : type;
    return arena_quote(outline->arena, name, '"');
}

static void put_constant(struct filtered_text *sql, struct range expression, const char *value,
                         const char *type, const char *name)
{
    const struct outline *outline = &sql->outline;
    const char *text = arena_printf(outline->arena, "CAST(%s AS pg_catalog.%s)", value, type);

    if (may_name_column(outline, expression.first))
        text = arena_printf(outline->arena, "(SELECT %s AS %s)", text, name);
    rewrite_replace(&sql->rewrite, expression, text);
}

void filter_put_constant(struct filtered_text *sql, struct range expression, const char *value,
                         const char *type)
{
    put_constant(sql, expression, value, type, column_name(&sql->outline, expression, type));
}

static bool is_literal(const struct outline *outline, struct range value)
{
    return value.first == value.last && outline->tokens->items[value.first].kind == TOKEN_STRING;
}

static bool is_number(const char *text)
{
    return *text && text[strspn(text, "0123456789")] == '\0';
}

/* The OID that a literal names. A hidden object gets the error of a missing one, word for word. */
static const char *resolve_name(struct filtering *job, const struct catalog_kind *kind,
                                const char *name)
{
    const char *query = arena_printf(
        job->arena, "SELECT %s::pg_catalog.oid FROM (SELECT %s) v(a)",
        kind->lookup ? kind->lookup : arena_printf(job->arena, "pg_catalog.to_%s(a)", kind->type),
        filter_without_alias(job, "$1::pg_catalog.text"));
    struct host_rows rows;

    if (host_query(job->filter->host, query, NAME_LIST(name), job->arena, &rows, job->error)) {
        if (rows.cells[0] &&
            filter_is_visible(job, kind->class, (uint32_t)strtoul(rows.cells[0], NULL, 10)))
            return rows.cells[0];
    } else if (job->error->lost || job->error->fault.sqlstate[0] == '5') {
        job->failed = true;
    }
    if (!job->failed)
        host_refuse(job->error, kind->sqlstate, "%s \"%s\" does not exist", kind->noun, name);
    job->failed = true;
    return "0";
}

/* A subquery gives a value a name, so that it is evaluated once. What it would change the meaning
 * of is a window function, or one that returns rows. */
static bool returns_rows(struct filtered_text *sql, struct range value)
{
    const struct outline *outline = &sql->outline;
    bool found = false;

    for (size_t at = value.first; at <= value.last; at++) {
        if (outline_is_query(outline, at))
            at = outline->nodes[at].partner;
        else if (token_is(outline->tokens, at, "over") && token_is(outline->tokens, at - 1, ")"))
            filter_refuse(sql->job, "a window function", "compute it in a subquery first");
        else
            found |=
                token_in(outline->tokens, at, "unnest generate_series pg_partition_ancestors") &&
                token_is(outline->tokens, at + 1, "(");
    }
    return found;
}

/* The OID of the text `a`. No object that a rule hides has the name that raises the error. */
static const char *lookup_by_name(struct filtering *job, const struct catalog_kind *kind)
{
    const char *found = kind->lookup ? arena_printf(job->arena, "%s::pg_catalog.oid", kind->lookup)
                                     : "NULL::pg_catalog.oid";

    return arena_printf(job->arena,
                        "CASE WHEN a ~ '^[0-9]+$' THEN a::pg_catalog.oid WHEN %s THEN %s"
                        " ELSE pg_catalog.quote_ident(a || ' ')::pg_catalog.%s::pg_catalog.oid END",
                        filter_condition(job, kind->class, found), found, kind->type);
}

/* Wraps `whole`, which yields an OID or a name, in a query of its visible OID as `type`. */
static void wrap_in_query(struct filtered_text *sql, struct range whole,
                          const struct catalog_kind *kind, const char *class, const char *type,
                          bool is_array)
{
    struct filtering *job = sql->job;
    bool many = returns_rows(sql, whole);
    const char *opening = is_array ? "ARRAY" : many ? "pg_catalog.unnest(ARRAY" : "";

    rewrite_wrap(
        &sql->rewrite, whole,
        arena_printf(job->arena,
                     "%s(SELECT CASE WHEN %s THEN o::pg_catalog.%s END FROM"
                     " (SELECT %s FROM (SELECT %s FROM (SELECT %s((",
                     opening, filter_condition(job, class, "o"), type,
                     kind ? lookup_by_name(job, kind) : "a",
                     kind ? filter_without_alias(job, "n") : "n",
                     is_array ? "pg_catalog.unnest" : ""),
        arena_printf(job->arena, ")::pg_catalog.%s%s) OFFSET 0) u(n)) v(a) OFFSET 0) w(o))%s",
                     kind ? "text" : "oid", is_array ? "[]" : "", many && !is_array ? ")" : ""));
}

void filter_guard_name_lazily(struct filtered_text *sql, struct range value, const char *type)
{
    const struct catalog_kind *kind = catalog_find_kind(type);

    if (kind->lookup)
        wrap_in_query(sql, value, kind, kind->class, "oid", false);
    else
        filter_guard_object(sql, value, type, kind->class);
}

void filter_guard_object(struct filtered_text *sql, struct range value, const char *type,
                         const char *class)
{
    const struct outline *outline = &sql->outline;
    const struct catalog_kind *kind = type ? catalog_find_kind(type) : NULL;
    const char *text = token_value(outline->tokens, value.first, outline->arena), *oid;

    if (kind && is_literal(outline, value)) {
        oid = is_number(text) ? text : resolve_name(sql->job, kind, text);
        rewrite_replace(&sql->rewrite, value, oid);
    } else if (!kind && outline_name_end(outline, value.first) == value.last &&
               !sql->rewrite.replacements[value.first]) {
        /* A subquery has no schema, so a column's is left out here too. */
        bool has_schema =
            value.last - value.first == 4 && token_is(outline->tokens, value.first, "pg_catalog");
        struct span span =
            token_span(outline->tokens, value.first + (has_schema ? 2 : 0), value.last + 1);

        oid = arena_copy(outline->arena, outline->tokens->text + span.start, span.length);
    } else {
        wrap_in_query(sql, value, kind, class, "oid", false);
        return;
    }
    oid = arena_printf(outline->arena, "%s::pg_catalog.oid", oid);
    rewrite_wrap(
        &sql->rewrite, value,
        arena_printf(outline->arena, "CASE WHEN %s THEN ", filter_condition(sql->job, class, oid)),
        "::pg_catalog.oid END");
}

/* Reads x::type, CAST(x AS type) or type 'x'. False if the type stands anywhere else. */
static bool read_cast(const struct outline *outline, struct range type, struct cast *cast)
{
    const struct tokens *tokens = outline->tokens;
    size_t end = outline_type_end(outline, type.first), open = outline->nodes[type.first].parent;

    cast->is_array = end > type.last;
    if (token_is(tokens, type.first - 1, "::") && type.first >= 2) {
        cast->operand = outline_operand(outline, type.first - 2);
        cast->spelling = (struct range){type.first - 1, end};
        cast->whole = (struct range){cast->operand.first, end};
    } else if (token_is(tokens, type.first - 1, "as") && open != NO_TOKEN &&
               token_is(tokens, open - 1, "cast")) {
        cast->operand = (struct range){open + 1, type.first - 2};
        cast->spelling = (struct range){type.first - 1, end};
        cast->whole = (struct range){open - 1, outline->nodes[open].partner};
    } else {
        cast->operand = (struct range){end + 1, end + 1};
        cast->spelling = type;
        cast->whole = (struct range){type.first, end + 1};
        return tokens->items[end + 1].kind == TOKEN_STRING;
    }
    return true;
}

static const char unknown_place[] = "cast a value to it, or use oid or text there";

void filter_answer_cast(struct filtered_text *sql, struct range type)
{
    struct cast cast;

    if (strcmp(token_value(sql->outline.tokens, type.last, sql->job->arena), "regrole") != 0)
        return;
    if (!read_cast(&sql->outline, type, &cast)) {
        filter_refuse(sql->job, "regrole", unknown_place);
        return;
    }
    const char *name = column_name(&sql->outline, cast.whole, "regrole");

    if (find_use(sql, cast.whole) == USE_AS_OID)
        put_constant(sql, cast.whole, cast.is_array ? "'{10}'" : "10",
                     cast.is_array ? "oid[]" : "oid", name);
    else
        put_constant(sql, cast.whole, cast.is_array ? "'{levee}'" : "'levee'",
                     cast.is_array ? "text[]" : "text", name);
}

/* Whether the operand is a literal that can stay as it is, where the planner and DDL can see it. */
static bool is_visible_literal(struct filtered_text *sql, const struct cast *cast,
                               const struct catalog_kind *kind)
{
    const char *text = token_value(sql->outline.tokens, cast->operand.first, sql->job->arena);

    if (cast->is_array || !is_literal(&sql->outline, cast->operand))
        return false;
    if (is_number(text))
        return strlen(text) <= 10 && strtoull(text, NULL, 10) <= UINT32_MAX &&
               filter_is_visible(sql->job, kind->class, (uint32_t)strtoul(text, NULL, 10));
    resolve_name(sql->job, kind, text);
    return !filter_may_have_alias(sql, cast->operand);
}

/* A function around the operand would lend the column its name. */
static void drop_alias_in_cast(struct filtered_text *sql, const struct cast *cast,
                               struct range type)
{
    const struct outline *outline = &sql->outline;
    const char *name = token_value(outline->tokens, type.last, outline->arena);

    if (may_name_column(outline, cast->whole.first) && !returns_rows(sql, cast->operand))
        rewrite_wrap(
            &sql->rewrite, cast->whole, "(SELECT ",
            arena_printf(outline->arena, " AS %s)", column_name(outline, cast->whole, name)));
    filter_drop_alias(sql, cast->operand);
}

void filter_guard_cast(struct filtered_text *sql, struct range type)
{
    const struct outline *outline = &sql->outline;
    const struct catalog_kind *kind =
        catalog_find_kind(token_value(outline->tokens, type.last, outline->arena));
    struct cast cast;

    if (!filter_hides(sql->job)) {
        if (read_cast(outline, type, &cast) && !cast.is_array &&
            cast.operand.first < cast.spelling.first && filter_may_have_alias(sql, cast.operand))
            drop_alias_in_cast(sql, &cast, type);
        return;
    }
    if (!kind || !kind->class || !read_cast(outline, type, &cast)) {
        filter_refuse(sql->job, "a reg* type", unknown_place);
        return;
    }
    if (sql->is_view && is_literal(outline, cast.operand))
        return;
    if (may_name_column(outline, cast.whole.first) && !returns_rows(sql, cast.operand))
        rewrite_wrap(
            &sql->rewrite, cast.whole, "(SELECT ",
            arena_printf(outline->arena, " AS %s)", column_name(outline, cast.whole, kind->type)));
    confine(sql, cast.whole, cast.is_array);
    if (is_visible_literal(sql, &cast, kind))
        return;
    /* Without a look-up the operand is an OID. As text, a regproc column would be a name. */
    wrap_in_query(sql, cast.whole, kind->lookup ? kind : NULL, kind->class, kind->type,
                  cast.is_array);
    rewrite_replace(&sql->rewrite, cast.spelling, "");
    if (cast.whole.last > cast.spelling.last && cast.spelling.first > cast.whole.first)
        rewrite_replace(&sql->rewrite, (struct range){cast.whole.first, cast.whole.first}, "");
}
