/*
 * Guards values that stand for an object: OIDs, names and the reg* types.
 *
 * A reg* value prints its object's name, and lends its type to what it meets: in
 * COALESCE(NULL::regclass, 16400) the number becomes a name. So a value keeps such a type only on
 * its way to the client. Elsewhere it becomes an oid or text, whichever its place calls for.
 */
#include "translator/catalog/filter.h"

#include "policy/catalogs.h"

#include <stdlib.h>
#include <string.h>

/* How each kind of object is found by its name `a`, with NULL for a missing one. */
static const struct kind {
    const char *name, *type, *class, *lookup, *sqlstate, *noun;
} kinds[] = {
    {"regclass", "regclass", "pg_class", "pg_catalog.to_regclass(a)", "42P01", "relation"},
    {"regnamespace", "regnamespace", "pg_namespace", "pg_catalog.to_regnamespace(a)", "3F000",
     "schema"},
    {"schema", "regnamespace", "pg_namespace",
     "pg_catalog.to_regnamespace(pg_catalog.quote_ident(a))", "3F000", "schema"},
    /* Only a type that exists would have its modifier rejected. */
    {"regtype", "regtype", "pg_type",
     "pg_catalog.to_regtype(pg_catalog.regexp_replace(a, '[(].*[)]', ''))", "42704", "type"},
    /* A signature's errors tell which of its types exist, so only a literal is looked up. */
    {"regprocedure", "regprocedure", "pg_proc", NULL, "42883", "function"},
    {"regoperator", "regoperator", "pg_operator", NULL, "42883", "operator"},
    {0},
};

enum use { USE_AS_IT_IS, USE_AS_OID, USE_AS_TEXT };

struct cast {
    struct range whole, operand, spelling; /* the last is what makes it a cast */
    bool is_array;
};

static const struct kind *find_kind(const char *name)
{
    const struct kind *kind = kinds;

    while (kind->name && strcmp(kind->name, name) != 0)
        kind++;
    return kind->name ? kind : NULL;
}

/* Takes in the brackets around `range` that are not a call's or a list's. */
static struct range with_brackets(const struct syntax *syntax, struct range range)
{
    while (token_is(syntax->tokens, range.first - 1, "(") &&
           syntax->nodes[range.first - 1].partner == range.last + 1 &&
           syntax->nodes[range.last + 1].start == range.first - 1 &&
           !token_in(syntax->tokens, range.first - 2, "in values all"))
        range = (struct range){range.first - 1, range.last + 1};
    return range;
}

/* The type name of the cast that `range` is the operand of, or 0. */
static size_t outer_cast(const struct syntax *syntax, struct range range)
{
    const struct tokens *tokens = syntax->tokens;

    range = with_brackets(syntax, range);
    return token_is(tokens, range.last + 1, "::") || (token_is(tokens, range.last + 1, "as") &&
                                                      token_is(tokens, range.first - 2, "cast"))
               ? range.last + 2
               : 0;
}

static bool is_output_column(const struct filtered_text *sql, struct range range)
{
    const struct syntax *syntax = &sql->syntax;
    const struct tokens *tokens = syntax->tokens;
    struct range item = syntax_item(syntax, range.first);

    if (sql->is_view || sql->statement->verbs != VERB_SELECT || sql->has_set_operation ||
        syntax->nodes[range.first].parent != NO_TOKEN ||
        !token_in(tokens, syntax->nodes[range.first].clause, "select group order") ||
        !token_in(tokens, range.first - 1, "select distinct by ,"))
        return false;
    syntax_take_alias(syntax, &item);
    return item.last == range.last;
}

static bool is_compared(const struct syntax *syntax, struct range range)
{
    const struct tokens *tokens = syntax->tokens;
    size_t open = syntax->nodes[range.first].parent;

    if (token_in(tokens, range.first - 1, "= <> != < > <= >= when") ||
        token_in(tokens, range.last + 1, "= <> != < > <= >= when") ||
        token_is(tokens, range.first - 2, "distinct"))
        return true;
    if (token_in(tokens, range.last + 1, "in not")) {
        size_t item = range.last + 3 + token_is(tokens, range.last + 1, "not");

        return item >= tokens->count || tokens->items[item].kind != TOKEN_STRING ||
               token_is(tokens, item + 1, "::");
    }
    while (open != NO_TOKEN && token_in(tokens, open - 1, "values array"))
        open = syntax->nodes[open].parent;
    return open != NO_TOKEN && catalog_token_is_name(tokens, open - 1) &&
           (token_in(tokens, open - 1, "in any all some") ||
            catalog_function_use(token_value(tokens, open - 1, syntax->arena)) == CATALOG_FILTERED);
}

static enum use find_use(const struct filtered_text *sql, struct range range)
{
    const struct syntax *syntax = &sql->syntax;
    size_t type = outer_cast(syntax, range);

    if (type)
        return catalog_name_in(NAME_LIST("oid", "int*", "bigint"), syntax_type_name(syntax, type))
                   ? USE_AS_OID
                   : USE_AS_TEXT;
    range = with_brackets(syntax, range);
    if (token_is(syntax->tokens, range.first - 1, "||") ||
        token_is(syntax->tokens, range.last + 1, "||"))
        return USE_AS_TEXT;
    if (is_compared(syntax, range))
        return USE_AS_OID;
    return is_output_column(sql, range) ? USE_AS_IT_IS : USE_AS_TEXT;
}

static void confine(struct filtered_text *sql, struct range expression, bool is_array)
{
    enum use use = find_use(sql, expression);

    if (use != USE_AS_IT_IS)
        syntax_wrap(&sql->syntax, expression, "CAST(",
                    arena_printf(sql->job->arena, " AS pg_catalog.%s%s)",
                                 use == USE_AS_OID ? "oid" : "text", is_array ? "[]" : ""));
}

void filter_confine(struct filtered_text *sql, struct range expression)
{
    confine(sql, expression, false);
}

/* Whether a column could be named after what stands at `at`. Only there is a subquery sure to be
 * allowed, and a subquery is the one kind of expression that can be given any name. */
static bool may_name_column(const struct syntax *syntax, size_t at)
{
    while (syntax->nodes[at].clause == NO_TOKEN && syntax->nodes[at].parent != NO_TOKEN)
        at = syntax->nodes[at].parent;
    return token_in(syntax->tokens, syntax->nodes[at].clause, "select returning group order");
}

/* The quoted name of the column that `expression` makes; `type` is that of a cast, if it is one. */
static const char *column_name(const struct syntax *syntax, struct range expression,
                               const char *type)
{
    const char *name = syntax_column_name(syntax, expression);
    size_t outer = outer_cast(syntax, expression);

    if (!name)
        name = outer ? syntax_type_name(syntax, outer) : type;
    return syntax_quote(syntax->arena, name, '"');
}

static void put_constant(struct filtered_text *sql, struct range expression, const char *value,
                         const char *type, const char *name)
{
    struct syntax *syntax = &sql->syntax;
    const char *text = arena_printf(syntax->arena, "CAST(%s AS pg_catalog.%s)", value, type);

    if (may_name_column(syntax, expression.first))
        text = arena_printf(syntax->arena, "(SELECT %s AS %s)", text, name);
    syntax_replace(syntax, expression, text);
}

void filter_put_constant(struct filtered_text *sql, struct range expression, const char *value,
                         const char *type)
{
    put_constant(sql, expression, value, type, column_name(&sql->syntax, expression, type));
}

static bool is_literal(const struct syntax *syntax, struct range value)
{
    return value.first == value.last && syntax->tokens->items[value.first].kind == TOKEN_STRING;
}

static bool is_number(const char *text)
{
    return *text && text[strspn(text, "0123456789")] == '\0';
}

/* The OID that a literal names. A hidden object gets the error of a missing one, word for word. */
static const char *resolve_name(struct filtering *job, const struct kind *kind, const char *name)
{
    const char *query = arena_printf(
        job->arena, "SELECT %s::pg_catalog.oid FROM (SELECT $1::pg_catalog.text) v(a)",
        kind->lookup ? kind->lookup : arena_printf(job->arena, "pg_catalog.to_%s(a)", kind->type));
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
    const struct syntax *syntax = &sql->syntax;
    bool found = false;

    for (size_t at = value.first; at <= value.last; at++) {
        if (syntax_is_query(syntax, at))
            at = syntax->nodes[at].partner;
        else if (token_is(syntax->tokens, at, "over") && token_is(syntax->tokens, at - 1, ")"))
            filter_refuse(sql->job, "a window function", "compute it in a subquery first");
        else
            found |=
                token_in(syntax->tokens, at, "unnest generate_series pg_partition_ancestors") &&
                token_is(syntax->tokens, at + 1, "(");
    }
    return found;
}

/* The OID of the text `a`. No object that a rule hides has the name that raises the error. */
static const char *lookup_by_name(struct filtering *job, const struct kind *kind)
{
    const char *found = kind->lookup ? arena_printf(job->arena, "%s::pg_catalog.oid", kind->lookup)
                                     : "NULL::pg_catalog.oid";

    return arena_printf(job->arena,
                        "CASE WHEN a ~ '^[0-9]+$' THEN a::pg_catalog.oid WHEN %s THEN %s"
                        " ELSE pg_catalog.quote_ident(a || ' ')::pg_catalog.%s::pg_catalog.oid END",
                        filter_condition(job, kind->class, found), found, kind->type);
}

/* Wraps `whole`, which yields an OID or a name, in a query of its visible OID as `type`. */
static void wrap_in_query(struct filtered_text *sql, struct range whole, const struct kind *kind,
                          const char *class, const char *type, bool is_array)
{
    struct filtering *job = sql->job;
    bool many = returns_rows(sql, whole);
    const char *opening = is_array ? "ARRAY" : many ? "pg_catalog.unnest(ARRAY" : "";

    syntax_wrap(
        &sql->syntax, whole,
        arena_printf(job->arena,
                     "%s(SELECT CASE WHEN %s THEN o::pg_catalog.%s END FROM"
                     " (SELECT %s FROM (SELECT %s((",
                     opening, filter_condition(job, class, "o"), type,
                     kind ? lookup_by_name(job, kind) : "a", is_array ? "pg_catalog.unnest" : ""),
        arena_printf(job->arena, ")::pg_catalog.%s%s) OFFSET 0) v(a) OFFSET 0) w(o))%s",
                     kind ? "text" : "oid", is_array ? "[]" : "", many && !is_array ? ")" : ""));
}

void filter_guard_object(struct filtered_text *sql, struct range value, const char *type,
                         const char *class)
{
    struct syntax *syntax = &sql->syntax;
    const struct token *tokens = syntax->tokens->items;
    const struct kind *kind = type ? find_kind(type) : NULL;
    const char *text = token_value(syntax->tokens, value.first, syntax->arena), *oid;

    if (kind && is_literal(syntax, value)) {
        oid = is_number(text) ? text : resolve_name(sql->job, kind, text);
    } else if (!kind && syntax_name_end(syntax, value.first) == value.last &&
               !syntax->nodes[value.first].replacement) {
        oid = arena_copy(syntax->arena, syntax->tokens->text + tokens[value.first].start,
                         tokens[value.last].start + tokens[value.last].length -
                             tokens[value.first].start);
        /* As unqualify_columns would. */
        if (value.last - value.first == 4 && token_is(syntax->tokens, value.first, "pg_catalog"))
            oid = strchr(oid, '.') + 1;
    } else {
        wrap_in_query(sql, value, kind, class, "oid", false);
        return;
    }
    oid = arena_printf(syntax->arena, "%s::pg_catalog.oid", oid);
    syntax_replace(syntax, value,
                   arena_printf(syntax->arena, "CASE WHEN %s THEN %s END",
                                filter_condition(sql->job, class, oid), oid));
}

/* Reads x::type, CAST(x AS type) or type 'x'. False if the type stands anywhere else. */
static bool read_cast(const struct syntax *syntax, struct range type, struct cast *cast)
{
    const struct tokens *tokens = syntax->tokens;
    size_t end = syntax_type_end(syntax, type.first), open = syntax->nodes[type.first].parent;

    cast->is_array = end > type.last;
    if (token_is(tokens, type.first - 1, "::") && type.first >= 2) {
        cast->operand = (struct range){syntax->nodes[type.first - 2].start, type.first - 2};
        cast->spelling = (struct range){type.first - 1, end};
        cast->whole = (struct range){cast->operand.first, end};
    } else if (token_is(tokens, type.first - 1, "as") && open != NO_TOKEN &&
               token_is(tokens, open - 1, "cast")) {
        cast->operand = (struct range){open + 1, type.first - 2};
        cast->spelling = (struct range){type.first - 1, end};
        cast->whole = (struct range){open - 1, syntax->nodes[open].partner};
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

    if (strcmp(token_value(sql->syntax.tokens, type.last, sql->job->arena), "regrole") != 0)
        return;
    if (!read_cast(&sql->syntax, type, &cast)) {
        filter_refuse(sql->job, "regrole", unknown_place);
        return;
    }
    const char *name = column_name(&sql->syntax, cast.whole, "regrole");

    if (find_use(sql, cast.whole) == USE_AS_OID)
        put_constant(sql, cast.whole, cast.is_array ? "'{10}'" : "10",
                     cast.is_array ? "oid[]" : "oid", name);
    else
        put_constant(sql, cast.whole, cast.is_array ? "'{levee}'" : "'levee'",
                     cast.is_array ? "text[]" : "text", name);
}

/* Whether the operand is a literal that can stay as it is, where the planner and DDL can see it. */
static bool is_visible_literal(struct filtered_text *sql, const struct cast *cast,
                               const struct kind *kind)
{
    const char *text = token_value(sql->syntax.tokens, cast->operand.first, sql->job->arena);

    if (cast->is_array || !is_literal(&sql->syntax, cast->operand))
        return false;
    if (is_number(text))
        return strlen(text) <= 10 && strtoull(text, NULL, 10) <= UINT32_MAX &&
               filter_is_visible(sql->job, kind->class, (uint32_t)strtoul(text, NULL, 10));
    resolve_name(sql->job, kind, text);
    return true;
}

void filter_guard_cast(struct filtered_text *sql, struct range type)
{
    struct syntax *syntax = &sql->syntax;
    const struct kind *kind = find_kind(token_value(syntax->tokens, type.last, syntax->arena));
    struct cast cast;

    if (!filter_hides(sql->job))
        return;
    if (!kind || !read_cast(syntax, type, &cast)) {
        filter_refuse(sql->job, "a reg* type", unknown_place);
        return;
    }
    if (sql->is_view && is_literal(syntax, cast.operand))
        return;
    if (may_name_column(syntax, cast.whole.first) && !returns_rows(sql, cast.operand))
        syntax_wrap(
            syntax, cast.whole, "(SELECT ",
            arena_printf(syntax->arena, " AS %s)", column_name(syntax, cast.whole, kind->type)));
    confine(sql, cast.whole, cast.is_array);
    if (is_visible_literal(sql, &cast, kind))
        return;
    wrap_in_query(sql, cast.whole, kind, kind->class, kind->type, cast.is_array);
    syntax_replace(syntax, cast.spelling, "");
    if (cast.whole.last > cast.spelling.last && cast.spelling.first > cast.whole.first)
        syntax_replace(syntax, (struct range){cast.whole.first, cast.whole.first}, "");
}
