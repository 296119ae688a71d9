/* Infers a parameter's type from where it stands, and a result column's from its expression. */
#include "translator/odbc/inference.h"

#include "policy/write_columns.h"

#include <string.h>

static const char comparisons[] = "= == <> != < <= > >= <=> IS";
static const char arithmetic[] = "+ - * / % DIV MOD";

/* Functions whose arguments from position `from` on are integers. */
static const struct {
    const char *names;
    uint32_t from;
} integer_arguments[] = {
    {"ntile zeroblob randomblob char space", 0},
    {"substr substring left right round truncate repeat nth_value", 1},
};

static bool is(const struct odbc_scope *scope, size_t at, const char *spellings)
{
    return token_in(scope->tokens, at, spellings);
}

bool odbc_is_stated(uint32_t type)
{
    return type != OID_UNSPECIFIED && type != OID_UNKNOWN;
}

static struct token_range tokens_in(const struct odbc_scope *scope, struct span span)
{
    return (struct token_range){token_at(scope->tokens, span.start),
                                token_at(scope->tokens, span_end(span))};
}

/* Of the column that an INSERT without a list fills with its value at `position`. */
static uint32_t unlisted_type(const struct odbc_scope *scope, const struct relation_fact *table,
                              size_t position)
{
    const struct twin *twin = scope->target_twin;

    for (size_t i = 0; i < (twin ? twin->column_count : table->column_count); i++) {
        const struct twin_column column =
            twin ? twin->columns[i] : (struct twin_column){&table->columns[i]};

        if (!write_fills_unlisted(scope->tokens->dialect, &column))
            continue;
        if (position == 0)
            return column.column->type;
        position--;
    }
    return OID_UNSPECIFIED;
}

/* Of the column that gets the operand at `at`, if that is an item of an INSERT's rows. */
static uint32_t inserted_type(struct odbc_scope *scope, size_t at)
{
    const struct write_clauses *write = &scope->statement->write;
    struct token_range rows = tokens_in(scope, write->rows),
                       names = tokens_in(scope, write->columns);
    const struct outline_node *nodes = scope->outline.nodes;
    size_t position = nodes[at].position, opener = nodes[at].parent;

    if (!write->table || !scope->relations || at < rows.start || at >= rows.end)
        return OID_UNSPECIFIED;
    if (opener == NO_TOKEN && is(scope, nodes[at].clause, "SELECT"))
        position -= nodes[nodes[at].clause].position;
    else if (opener == NO_TOKEN || nodes[opener].parent != NO_TOKEN ||
             !is(scope, rows.start, "VALUES VALUE"))
        return OID_UNSPECIFIED;
    if (write->columns.length == 0)
        return unlisted_type(scope, &scope->relations[write->table - scope->statement->tables],
                             position);
    size_t name = names.start + 1 + 2 * position;
    if (name >= names.end)
        return OID_UNSPECIFIED;
    return odbc_name_type(scope,
                          write->table->alias ? write->table->alias : write->table->name.name,
                          token_value(scope->tokens, name, scope->arena));
}

/* Of the operand before an operator such as IN or NOT IN, whose last word is at `at`. */
static uint32_t subject_type(struct odbc_scope *scope, size_t at)
{
    return odbc_expression_type(scope, odbc_operand_before(scope, at - is(scope, at - 1, "NOT")));
}

static uint32_t compared_type(struct odbc_scope *scope, struct token_range operand)
{
    size_t before = operand.start - 1, after = operand.end;

    if (is(scope, before, "NOT") && is(scope, before - 1, "IS"))
        before--;
    if (is(scope, before, comparisons) || is(scope, before, "BETWEEN"))
        return subject_type(scope, before);
    if (is(scope, before, "AND")) {
        size_t between = odbc_operand_before(scope, before).start - 1;

        if (is(scope, between, "BETWEEN"))
            return subject_type(scope, between);
    }
    after += is(scope, after, "NOT");
    if (is(scope, after, comparisons) || is(scope, after, "BETWEEN IN"))
        return odbc_expression_type(scope, odbc_operand_from(scope, after + 1));
    return OID_UNSPECIFIED;
}

static uint32_t context_type(struct odbc_scope *scope, struct token_range operand);

/* The type of a whole call, CASE or parenthesis that passes its operand's value through. */
static uint32_t enclosing_type(struct odbc_scope *scope, size_t start, size_t opener)
{
    struct token_range whole = {start, scope->outline.nodes[opener].partner + 1};
    uint32_t type = odbc_expression_type(scope, whole);

    if (type || !odbc_scope_descend(scope))
        return type;
    type = context_type(scope, whole);
    scope->depth--;
    return type;
}

/* For the row at `opener` in (a, b) > ($1, $2) or (a, b) IN (($1, $2), ...). */
static uint32_t row_field_type(struct odbc_scope *scope, size_t opener, size_t position)
{
    size_t comparison =
        is(scope, opener - 1, "( ,") ? scope->outline.nodes[opener].parent - 1 : opener - 1;
    size_t close = comparison - 1 - is(scope, comparison - 1, "NOT");

    if (!is(scope, comparison, comparison == opener - 1 ? comparisons : "IN") ||
        !is(scope, close, ")") || scope->outline.nodes[close].partner == close ||
        scope->outline.nodes[close - 1].position == 0 ||
        !is(scope, scope->outline.nodes[close].partner - 1, "WHERE AND OR NOT ON HAVING SET ("))
        return OID_UNSPECIFIED;
    struct range field = outline_item(&scope->outline, scope->outline.nodes[close].partner + 1);
    for (; position > 0; position--)
        if (scope->work_left-- <= 0 || !outline_next_item(&scope->outline, &field))
            return OID_UNSPECIFIED;
    return odbc_expression_type(scope, odbc_item(scope, field));
}

/* For an operand that is a whole item between the parentheses around it. */
static uint32_t listed_type(struct odbc_scope *scope, size_t at)
{
    size_t opener = scope->outline.nodes[at].parent, name = opener - 1;
    uint32_t position = scope->outline.nodes[at].position;

    if (!is(scope, opener, "("))
        return OID_UNSPECIFIED;
    uint32_t type = row_field_type(scope, opener, position);
    if (type)
        return type;
    if (is(scope, name, "IN"))
        return subject_type(scope, name);
    if (is(scope, name, "coalesce ifnull nullif min max greatest least abs") ||
        (is(scope, name, "iif if") && position > 0))
        return enclosing_type(scope, name, opener);
    for (size_t i = 0; i < COUNT_OF(integer_arguments); i++)
        if (is(scope, name, integer_arguments[i].names) && position >= integer_arguments[i].from)
            return OID_INT8;
    if (is(scope, name, "sleep sqrt pow power exp ln round"))
        return OID_FLOAT8;
    if (is(scope, name, comparisons) || is(scope, name, arithmetic))
        return enclosing_type(scope, opener, opener);
    return OID_UNSPECIFIED;
}

static uint32_t context_type(struct odbc_scope *scope, struct token_range operand)
{
    size_t before = operand.start - 1, after = operand.end;
    size_t opener = scope->outline.nodes[operand.start].parent;
    uint32_t type = OID_UNSPECIFIED;

    if (is(scope, before, "LIMIT OFFSET TOP INTERVAL") || is(scope, after, "ROW ROWS") ||
        (is(scope, before, ",") && is(scope, before - 2, "LIMIT")) ||
        (is(scope, before, "(") && is(scope, before - 1, "TOP")))
        return OID_INT8;
    if (is(scope, before, "|| LIKE GLOB REGEXP ESCAPE") || is(scope, after, "|| LIKE GLOB REGEXP"))
        return OID_TEXT;
    if (is(scope, after, "AS") && is(scope, opener - 1, "CAST"))
        return enclosing_type(scope, opener - 1, opener);
    if (is(scope, before, arithmetic) || is(scope, after, arithmetic)) {
        operand = (struct token_range){odbc_operand_before(scope, operand.start).start,
                                       odbc_operand_from(scope, operand.start).end};
        type = odbc_expression_type(scope, operand);
        if (!type)
            type = compared_type(scope, operand);
        return odbc_is_number(type) ? type : OID_NUMERIC;
    }
    if (is(scope, opener, "CASE") && is(scope, after, "WHEN ELSE END") &&
        is(scope, before, "THEN ELSE"))
        return enclosing_type(scope, opener, opener);
    if (is(scope, before, "WHEN") && is(scope, after, "THEN"))
        return odbc_expression_type(scope, odbc_operand_from(scope, opener + 1));
    type = compared_type(scope, operand);
    if (type || !is(scope, before, "( , SELECT"))
        return type;
    type = inserted_type(scope, operand.start);
    return type ? type : listed_type(scope, operand.start);
}

static uint32_t stated_type(const struct host_request *request, size_t index)
{
    const struct statement *statement = request->statement;
    const char *cast = statement->parameter_casts && index < statement->parameter_count
                           ? statement->parameter_casts[index]
                           : NULL;
    const struct wire_type *type = cast ? wire_type_by_name(cast) : NULL;

    if (request->parameters && odbc_is_stated(request->parameters[index].type))
        return request->parameters[index].type;
    return type ? type->oid : OID_UNSPECIFIED;
}

uint32_t *odbc_infer_parameters(struct host *host, const struct host_request *request,
                                struct arena *arena)
{
    const struct tokens *tokens = &request->statement->tokens;
    const struct table_ref *target = request->statement->write.table;
    size_t count = request->parameter_count;
    uint32_t *types = arena_array(arena, count, sizeof *types);
    bool all_stated = true;
    struct odbc_scope scope;

    for (size_t i = 0; i < count; i++) {
        types[i] = stated_type(request, i);
        all_stated = all_stated && types[i];
    }
    if (all_stated)
        return types;
    odbc_scope_init(&scope, host, request->statement, arena);
    if (target && request->facts && request->facts->relations)
        scope.target_twin = request->facts->relations[target - request->statement->tables].twin;
    scope.parameter_types = types;
    scope.parameter_count = count;
    for (size_t at = 0; at < tokens->count && scope.work_left > 0; at++) {
        size_t index =
            tokens->items[at].kind == TOKEN_PARAMETER ? token_parameter(tokens, at) - 1 : count;

        if (index < count && !types[index])
            types[index] = context_type(&scope, (struct token_range){at, at + 1});
        /* PostgreSQL compares varchar as text, and says so. */
        if (index < count && types[index] == OID_VARCHAR && !stated_type(request, index))
            types[index] = OID_TEXT;
    }
    return types;
}

void odbc_describe_parameters(struct host *host, const struct host_request *request,
                              struct arena *arena, struct description *description)
{
    description->parameter_types = odbc_infer_parameters(host, request, arena);
    for (size_t i = 0; i < request->parameter_count; i++)
        if (!description->parameter_types[i])
            description->parameter_types[i] = OID_TEXT;
}

static bool has_parameter(const struct tokens *tokens, struct token_range range)
{
    for (size_t at = range.start; at < range.end; at++)
        if (tokens->items[at].kind == TOKEN_PARAMETER)
            return true;
    return false;
}

static bool is_star(const struct odbc_scope *scope, const struct result_item *item)
{
    return is(scope, tokens_in(scope, item->expression).end - 1, "*");
}

/* The expression of each column in `list`. It is empty for those that a * stands for. */
static struct token_range *match_items(struct odbc_scope *scope, const struct result_list *list,
                                       size_t column_count)
{
    struct token_range *matched = arena_array(scope->arena, column_count, sizeof *matched);
    const struct result_item *items = list->items;
    size_t count = list->count, left = 0;

    for (; left < count && left < column_count && !is_star(scope, &items[left]); left++)
        matched[left] = tokens_in(scope, items[left].expression);
    while (count > left && column_count > left && !is_star(scope, &items[count - 1]))
        matched[--column_count] = tokens_in(scope, items[--count].expression);
    return matched;
}

/* Merges the types that `list` gives into `types`. */
static void type_list(struct odbc_scope *scope, const struct result_list *list,
                      enum odbc_inference which, const struct wire_column *columns, uint32_t *types,
                      size_t count)
{
    const struct token_range *items = match_items(scope, list, count);

    for (size_t i = 0; i < count; i++) {
        if (which == INFER_PARAMETERISED ? !has_parameter(scope->tokens, items[i])
                                         : columns[i].type != OID_UNSPECIFIED)
            continue;
        types[i] =
            odbc_common_type(types[i], items[i].end ? odbc_expression_type(scope, items[i])
                                                    : odbc_name_type(scope, NULL, columns[i].name));
    }
}

void odbc_infer_columns(struct host *host, const struct statement *statement,
                        const uint32_t *parameter_types, enum odbc_inference which,
                        struct wire_column *columns, size_t count, struct arena *arena)
{
    uint32_t *types = arena_array(arena, count, sizeof *types);
    struct odbc_scope scope;

    bool wanted = which == INFER_PARAMETERISED;
    for (size_t i = 0; i < count; i++)
        wanted = wanted || !columns[i].type;
    if (!wanted || statement->explain)
        return;
    odbc_scope_init(&scope, host, statement, arena);
    scope.parameter_types = parameter_types;
    scope.parameter_count = parameter_types ? statement->parameter_count : 0;
    /* A compound has a list for each of its parts. */
    for (size_t i = 0; i < statement->result_count && scope.work_left > 0; i++) {
        type_list(&scope, &statement->results[i], which, columns, types, count);
        scope.work_left -= (long)count;
    }
    for (size_t i = 0; i < count; i++)
        if (types[i])
            columns[i] = odbc_column(columns[i].name, (struct odbc_type){types[i], -1});
}
