/* Gives a snapshot query the column names and types that PostgreSQL would, which SQLite lacks. */
#include "translator/catalog/snapshot.h"

#include <string.h>

/* A column of a subquery is looked up by its alias, which can lead in a circle. */
enum { MAX_ALIAS_HOPS = 4 };

static const char boolean_words[] =
    "and or not is in like ilike between isnull notnull = <> != < > <= >= ~ !~ ~* !~* ~~ !~~";

static uint32_t cast_type(const struct outline *outline, size_t at)
{
    const struct wire_type *type = wire_type_by_name(outline_type_name(outline, at));

    return type && !token_is(outline->tokens, outline_type_end(outline, at), "]") ? type->oid
                                                                                  : OID_TEXT;
}

static uint32_t catalog_column_type(const struct snapshot_query *query, const char *name)
{
    uint32_t type = OID_UNSPECIFIED;

    for (size_t i = 0; !type && i < query->table_count; i++)
        type = snapshot_column_type(query->tables[i], name);
    return type;
}

/* The first select item that is called `name` with AS. */
static bool find_aliased(const struct outline *outline, const char *name, struct range *item)
{
    const struct tokens *tokens = outline->tokens;

    for (size_t at = 2; at < tokens->count; at++) {
        size_t select = outline->nodes[at].clause;

        if (!token_is(tokens, at - 1, "as") || !token_is(tokens, select, "select") ||
            !token_is(tokens, at, name))
            continue;
        *item = outline_first_item(outline, select);
        while (item->last < at && outline_next_item(outline, item))
            continue;
        return outline_take_alias(outline, item);
    }
    return false;
}

static uint32_t token_type(const struct snapshot_query *query, size_t at)
{
    const struct tokens *tokens = query->outline.tokens;
    const char *value = token_value(tokens, at, query->outline.arena);

    if (tokens->items[at].kind == TOKEN_NUMBER)
        return value[strspn(value, "0123456789")] ? OID_NUMERIC
               : strlen(value) < 10               ? OID_INT4
                                                  : OID_INT8;
    if (token_is(tokens, at - 2, ")") && token_is(tokens, at - 1, "."))
        return OID_INT4; /* a field of _pg_expandarray */
    if (token_in(tokens, at, "true false"))
        return OID_BOOL;
    if (token_in(tokens, at, "current_user current_schema current_catalog session_user user"))
        return OID_NAME;
    return outline_is_name(tokens, at) ? catalog_column_type(query, value) : OID_TEXT;
}

/* The type of what ends with a bracket or END; or unspecified, with `range` narrowed to the part
 * that tells. */
static uint32_t bracket_type(const struct outline *outline, struct range *range)
{
    const struct tokens *tokens = outline->tokens;
    size_t open = outline->nodes[range->last].partner;
    struct range inside = {open + 1, range->last - 1};
    uint32_t type = OID_UNSPECIFIED;

    if (token_is(tokens, open, "[") || inside.first > range->last)
        return OID_TEXT;
    if (token_is(tokens, open, "case")) {
        inside.first = outline_find(outline, inside, "then") + 1;
        size_t end = outline_find(outline, inside, "when else");

        *range = (struct range){inside.first, end ? end - 1 : inside.last};
        return inside.first > open ? OID_UNSPECIFIED : OID_TEXT;
    }
    if (token_is(tokens, open - 1, "cast"))
        return cast_type(outline, outline_find(outline, inside, "as") + 1);
    if (open > range->first)
        type = snapshot_function_type(token_value(tokens, open - 1, outline->arena));
    if (token_is(tokens, open + 1, "select")) {
        *range = outline_first_item(outline, open + 1);
        outline_take_alias(outline, range);
    } else {
        *range = outline_item(outline, open + 1);
    }
    return type;
}

/* The same for an expression with operators. Arithmetic has the type of its last operand. */
static uint32_t operation_type(const struct outline *outline, struct range *range)
{
    size_t window = outline_find(outline, *range, "over filter");

    if (outline_find(outline, *range, boolean_words))
        return OID_BOOL;
    if (outline_find(outline, *range, "||"))
        return OID_TEXT;
    if (window > range->first)
        range->last = window - 1;
    else
        range->first = outline->nodes[range->last].start;
    return OID_UNSPECIFIED;
}

/* In MySQL a quotient of integers has a fraction. */
static bool divides(const struct snapshot_query *query, struct range range)
{
    for (size_t at = range.first; query->ignores_case && at <= range.last; at++)
        if (token_is(query->outline.tokens, at, "/"))
            return true;
    return false;
}

static uint32_t type_within(const struct snapshot_query *query, struct range range, unsigned hops)
{
    const struct outline *outline = &query->outline;
    uint32_t type = OID_UNSPECIFIED;
    bool has_fraction = divides(query, range);

    while (!type && range.first <= range.last) {
        const struct outline_node *last = &outline->nodes[range.last];

        if (last->start < range.first)
            break;
        if (last->start > range.first)
            type = operation_type(outline, &range);
        else if (last->cast)
            type = cast_type(outline, last->cast + 1);
        else if (last->partner < range.last)
            type = bracket_type(outline, &range);
        else if (!(type = token_type(query, range.last)) &&
                 (hops-- == 0 ||
                  !find_aliased(outline, token_value(outline->tokens, range.last, outline->arena),
                                &range)))
            break;
        else
            has_fraction |= divides(query, range);
    }
    if (has_fraction && (type == OID_INT4 || type == OID_INT8))
        return OID_NUMERIC;
    return type ? type : OID_TEXT;
}

uint32_t snapshot_expression_type(const struct snapshot_query *query, struct range expression)
{
    return type_within(query, expression, 0);
}

uint32_t snapshot_parameter_type(const struct snapshot_query *query, size_t at)
{
    const struct outline *outline = &query->outline;
    const struct tokens *tokens = outline->tokens;
    size_t open = outline->nodes[at].parent, compared = at - 1;

    if (token_is(tokens, at - 1, "(") && token_in(tokens, at - 2, "any all some"))
        return OID_TEXT_ARRAY;
    if (token_is(tokens, at + 1, "::") && outline_is_name(tokens, at + 2))
        return cast_type(outline, at + 2);
    if (token_in(tokens, at - 1, "limit offset"))
        return OID_INT8;
    if (token_in(tokens, at - 1, "( ,") && open != NO_TOKEN && token_is(tokens, open - 1, "in"))
        compared = open - 1 - token_is(tokens, open - 2, "not");
    else if (!token_in(tokens, compared, "= <> != < > <= >="))
        return OID_TEXT;
    return type_within(query, outline_operand(outline, compared - 1), 0);
}

static const char *unaliased_name(const struct outline *outline, struct range item)
{
    const char *name = outline_column_name(outline, item);
    const struct outline_node *last = &outline->nodes[item.last];

    if (name)
        return name;
    if (last->start == item.first && last->cast)
        return outline_type_name(outline, last->cast + 1);
    return token_is(outline->tokens, last->partner, "case") ? "case" : "?column?";
}

/* What SQLite tells: enough for a column that came by `*`. */
static void read_column(const struct snapshot_query *query, sqlite3_stmt *prepared, int index,
                        struct wire_column *column)
{
    struct arena *arena = query->outline.arena;
    const char *name = sqlite3_column_name(prepared, index);
    const char *declared = sqlite3_column_decltype(prepared, index);
    const struct wire_type *type =
        declared ? wire_type_by_name(arena_copy(arena, declared, strcspn(declared, " "))) : NULL;
    struct range item;

    column->name = arena_strdup(arena, name ? name : "?column?");
    if (type)
        column->type = type->oid;
    else if (find_aliased(&query->outline, column->name, &item))
        column->type = type_within(query, item, MAX_ALIAS_HOPS);
}

struct columns snapshot_result_columns(const struct snapshot_query *query, sqlite3_stmt *prepared)
{
    const struct outline *outline = &query->outline;
    const struct tokens *tokens = outline->tokens;
    size_t count = (size_t)sqlite3_column_count(prepared);
    struct wire_column *columns = arena_array(outline->arena, count, sizeof *columns);
    struct range item = outline_first_item(
        outline, outline_find(outline, (struct range){0, tokens->count - 1}, "select"));
    bool listed = true; /* until a `*`, after which items and columns no longer pair up */

    for (size_t i = 0; i < count; i++) {
        size_t next = item.last + 2;

        read_column(query, prepared, (int)i, &columns[i]);
        listed = listed && item.first <= item.last && !token_is(tokens, item.last, "*");
        if (listed) {
            size_t alias = outline_take_alias(outline, &item);

            columns[i].name =
                alias ? token_value(tokens, alias, outline->arena) : unaliased_name(outline, item);
            if (query->keeps_case && tokens->items[next - 2].kind == TOKEN_WORD &&
                token_is(tokens, next - 2, columns[i].name))
                columns[i].name =
                    arena_copy(outline->arena, tokens->text + tokens->items[next - 2].start,
                               tokens->items[next - 2].length);
            if (!sqlite3_column_decltype(prepared, (int)i))
                columns[i].type = type_within(query, item, MAX_ALIAS_HOPS);
            listed = token_is(tokens, next - 1, ",");
            item = listed ? outline_item(outline, next) : item;
        }
        columns[i].type = columns[i].type ? columns[i].type : OID_TEXT;
        columns[i].modifier = -1;
        columns[i].size = wire_type_by_oid(columns[i].type)->size;
    }
    return (struct columns){columns, count};
}
