/* Types expressions by their tokens, for engines that do not tell before they run. */
#include "translator/odbc/expression.h"

#include <string.h>
#include <strings.h>

enum { MOST_DEPTH = 48, WORK_PER_TOKEN = 8, LEAST_WORK = 100000 };

/* Stand-ins for a function's type, beyond all of PostgreSQL's own. */
enum { OF_ARGUMENTS = 100000, OF_FIRST, OF_BRANCHES, OF_SUM };

struct scope_alias {
    const char *name;
    struct token_range expression;
    bool in_use; /* `x + 1 AS x` must not lead back to itself */
};

static const char arithmetic[] = "+ - * / % DIV MOD";
static const char predicates[] = "= == <> != < <= > >= <=> AND OR NOT IS IN LIKE GLOB REGEXP "
                                 "BETWEEN EXISTS ISNULL NOTNULL & | << >> ~";
/* Words that stand beside operands, and are none. */
static const char keywords[] =
    "SELECT DISTINCT ALL FROM WHERE GROUP HAVING ORDER BY LIMIT OFFSET UNION EXCEPT INTERSECT ON "
    "AND OR NOT IS IN LIKE GLOB REGEXP BETWEEN WHEN THEN ELSE AS SET VALUES RETURNING COLLATE "
    "ESCAPE OVER FILTER DIV MOD INTERVAL";

static const struct {
    uint32_t type;
    const char *names;
} functions[] = {
    {OID_INT8, "count length char_length octet_length instr locate unicode sign random changes "
               "row_number rank dense_rank ntile unixepoch json_array_length json_valid year month "
               "day hour minute second datediff"},
    {OID_FLOAT8, "avg total round julianday percent_rank cume_dist sqrt pow power exp ln log log10 "
                 "log2 sin cos tan asin acos atan atan2 pi degrees radians rand"},
    {OID_TEXT, "lower upper trim ltrim rtrim replace printf format hex quote char typeof concat "
               "substr substring group_concat strftime date time datetime date_format json "
               "json_array json_object"},
    {OID_BYTEA, "randomblob zeroblob unhex"},
    {OID_TIMESTAMP, "now"},
    {OF_ARGUMENTS, "min max coalesce ifnull greatest least"},
    {OF_FIRST, "abs nullif ceil ceiling floor trunc lag lead first_value last_value nth_value "
               "likely unlikely"},
    {OF_BRANCHES, "iif if"},
    {OF_SUM, "sum"},
};

static enum token_kind kind_at(const struct odbc_scope *scope, size_t at)
{
    return at < scope->tokens->count ? scope->tokens->items[at].kind : TOKEN_END;
}

static bool is(const struct odbc_scope *scope, size_t at, const char *spellings)
{
    return token_in(scope->tokens, at, spellings);
}

static bool is_name(const struct odbc_scope *scope, size_t at)
{
    return kind_at(scope, at) == TOKEN_QUOTED_NAME ||
           (kind_at(scope, at) == TOKEN_WORD && !is(scope, at, keywords));
}

static bool ends_operand(const struct odbc_scope *scope, size_t at)
{
    enum token_kind kind = kind_at(scope, at);

    return is_name(scope, at) || is(scope, at, ")") || kind == TOKEN_STRING ||
           kind == TOKEN_NUMBER || kind == TOKEN_PARAMETER;
}

/* The token after this one, or after the pair that it opens. */
static size_t skip(struct odbc_scope *scope, size_t at)
{
    scope->work_left--;
    return outline_next(&scope->outline, at);
}

struct token_range odbc_item(struct odbc_scope *scope, struct range item)
{
    scope->work_left--;
    (void)outline_take_alias(&scope->outline, &item);
    return (struct token_range){item.first, item.last + 1};
}

/* Collects the names given to the items of the SELECT at `at`, also by `cte(a, b) AS (SELECT`. */
static void find_aliases(struct odbc_scope *scope, size_t at)
{
    struct range item = outline_first_item(&scope->outline, at);
    size_t listed = NO_TOKEN;

    if (is(scope, at - 1, "(") && is(scope, at - 2, "AS") && is(scope, at - 3, ")"))
        listed = scope->tokens->items[at - 3].partner + 1;
    do {
        struct range expression = item;
        size_t alias = outline_take_alias(&scope->outline, &expression);

        if (listed != NO_TOKEN && listed < at - 3) {
            alias = listed;
            listed += 2;
        }
        if (alias)
            *ARENA_PUSH(scope->arena, scope->aliases, scope->alias_count) = (struct scope_alias){
                token_value(scope->tokens, alias, scope->arena), odbc_item(scope, item)};
    } while (outline_next_item(&scope->outline, &item));
}

void odbc_scope_init(struct odbc_scope *scope, struct host *host, const struct statement *statement,
                     struct arena *arena)
{
    *scope = (struct odbc_scope){statement, &statement->tokens, arena,
                                 outline_read(&statement->tokens, arena),
                                 odbc_relations(host, statement, arena)};
    scope->work_left = LEAST_WORK + WORK_PER_TOKEN * (long)statement->tokens.count;
    for (size_t at = 0; at < statement->tokens.count && scope->work_left > 0; at++)
        if (is(scope, at, "SELECT"))
            find_aliases(scope, at);
}

bool odbc_scope_descend(struct odbc_scope *scope)
{
    if (scope->depth == MOST_DEPTH)
        return false;
    scope->depth++;
    return true;
}

static bool joins_operands(const struct odbc_scope *scope, size_t at)
{
    return is(scope, at, arithmetic) || is(scope, at, ". || OVER FILTER");
}

struct token_range odbc_operand_before(struct odbc_scope *scope, size_t end)
{
    size_t start = end;

    while (start > 0 && scope->work_left-- > 0 &&
           (joins_operands(scope, start - 1) ||
            (ends_operand(scope, start - 1) && !is(scope, start - 1, "CASE"))))
        start = scope->outline.nodes[start - 1].partner < start
                    ? scope->outline.nodes[start - 1].partner
                    : start - 1;
    return (struct token_range){start, end};
}

struct token_range odbc_operand_from(struct odbc_scope *scope, size_t start)
{
    size_t end = start;

    for (bool wanted = true; end < scope->tokens->count && scope->work_left > 0;
         end = skip(scope, end)) {
        bool joins = joins_operands(scope, end);

        if (!joins && !is(scope, end, "(") && !(wanted && ends_operand(scope, end)))
            break;
        wanted = joins;
    }
    return (struct token_range){start, end};
}

uint32_t odbc_common_type(uint32_t left, uint32_t right)
{
    if (left == right || !left || !right)
        return left ? left : right;
    if (!odbc_is_number(left) || !odbc_is_number(right))
        return OID_TEXT;
    if (odbc_is_integer(left) && odbc_is_integer(right))
        return OID_INT8;
    return left == OID_FLOAT8 || right == OID_FLOAT8 ? OID_FLOAT8 : OID_NUMERIC;
}

static uint32_t column_type(struct odbc_scope *scope, const char *qualifier, const char *name)
{
    for (size_t i = 0;
         scope->relations && i < scope->statement->table_count && scope->work_left-- > 0; i++) {
        const struct table_ref *table = &scope->statement->tables[i];

        if (qualifier && strcasecmp(qualifier, table->alias ? table->alias : table->name.name) != 0)
            continue;
        const struct relation_fact *relation = &scope->relations[i];
        for (size_t j = 0; j < relation->column_count; j++)
            if (strcasecmp(relation->columns[j].name, name) == 0)
                return relation->columns[j].type;
    }
    return OID_UNSPECIFIED;
}

uint32_t odbc_name_type(struct odbc_scope *scope, const char *qualifier, const char *name)
{
    uint32_t type = column_type(scope, qualifier, name);

    for (size_t i = 0; !type && i < scope->alias_count && scope->work_left-- > 0; i++) {
        struct scope_alias *alias = &scope->aliases[i];

        if (!alias->in_use && strcasecmp(alias->name, name) == 0) {
            alias->in_use = true;
            type = odbc_expression_type(scope, alias->expression);
            alias->in_use = false;
        }
    }
    /* The qualifier may be a subquery's. */
    if (!type && qualifier)
        type = column_type(scope, NULL, name);
    return !type && strcasecmp(name, "rowid") == 0 ? OID_INT8 : type;
}

static uint32_t cast_type(struct odbc_scope *scope, size_t open)
{
    struct range inside = outline_inside(&scope->outline, open);
    size_t as = outline_find(&scope->outline, inside, "AS");

    if (!as || as == inside.last)
        return OID_UNSPECIFIED;
    struct span span = token_span(scope->tokens, as + 1, inside.last + 1);
    const char *name = arena_copy(scope->arena, scope->tokens->text + span.start, span.length);
    uint32_t type = odbc_type_named(scope->tokens->dialect, name).oid;
    /* SQLite casts to an affinity, so that a cast to DATE yields a number. */
    if (scope->tokens->dialect == DIALECT_SQLITE && (odbc_is_temporal(type) || type == OID_BOOL))
        return OID_NUMERIC;
    return type;
}

static uint32_t case_type(struct odbc_scope *scope, size_t opener)
{
    size_t end = scope->outline.nodes[opener].partner, branch = 0;
    uint32_t type = OID_UNSPECIFIED;

    for (size_t at = opener + 1; at <= end; at = skip(scope, at)) {
        if (at < end && !is(scope, at, "WHEN THEN ELSE"))
            continue;
        if (branch)
            type = odbc_common_type(type,
                                    odbc_expression_type(scope, (struct token_range){branch, at}));
        branch = is(scope, at, "THEN ELSE") ? at + 1 : 0;
    }
    return type;
}

static uint32_t call_type(struct odbc_scope *scope, size_t name)
{
    uint32_t rule = OID_UNSPECIFIED, type = OID_UNSPECIFIED;

    if (is(scope, name, "CAST"))
        return cast_type(scope, name + 1);
    for (size_t i = 0; !rule && i < COUNT_OF(functions); i++)
        rule = is(scope, name, functions[i].names) ? functions[i].type : OID_UNSPECIFIED;
    if (rule < OF_ARGUMENTS)
        return rule;
    struct range argument = outline_first_item(&scope->outline, name + 1);
    if (rule != OF_BRANCHES)
        type = odbc_expression_type(scope, odbc_item(scope, argument));
    while (rule != OF_FIRST && scope->work_left > 0 &&
           outline_next_item(&scope->outline, &argument))
        type = odbc_common_type(type, odbc_expression_type(scope, odbc_item(scope, argument)));
    if (rule != OF_SUM || type == OID_FLOAT8)
        return type;
    return odbc_is_integer(type) || type == OID_BOOL ? OID_INT8 : OID_NUMERIC;
}

static uint32_t literal_type(const struct odbc_scope *scope, size_t at)
{
    const struct token *token = &scope->tokens->items[at];
    const char *text = scope->tokens->text + token->start;

    if (token->kind == TOKEN_STRING)
        return *text == 'x' || *text == 'X' ? OID_BYTEA : OID_TEXT;
    if (strncasecmp(text, "0x", 2) == 0)
        return OID_INT8;
    if (strspn(text, "0123456789") >= token->length)
        return token->length <= strlen("9223372036854775807") ? OID_INT8 : OID_NUMERIC;
    return scope->tokens->dialect == DIALECT_SQLITE ? OID_FLOAT8 : OID_NUMERIC;
}

/* Of an operand without operators. */
static uint32_t primary_type(struct odbc_scope *scope, struct token_range range)
{
    size_t at = range.start;
    enum token_kind kind = kind_at(scope, at);

    if (kind == TOKEN_STRING || kind == TOKEN_NUMBER)
        return literal_type(scope, at);
    if (kind == TOKEN_PARAMETER) {
        size_t index = token_parameter(scope->tokens, at) - 1;

        return index < scope->parameter_count ? scope->parameter_types[index] : OID_UNSPECIFIED;
    }
    if (is(scope, at, "CASE"))
        return case_type(scope, at);
    if (is(scope, at, "("))
        return odbc_expression_type(
            scope, odbc_item(scope, outline_first_item(&scope->outline,
                                                       at + is(scope, at + 1, "SELECT"))));
    if (!is_name(scope, at) || is(scope, at, "NULL"))
        return OID_UNSPECIFIED;
    if (is(scope, at, "TRUE FALSE"))
        return OID_INT8;
    if (at + 1 < range.end && is(scope, at + 1, "("))
        return call_type(scope, at);
    const char *qualifier = NULL;
    for (; at + 2 < range.end && is(scope, at + 1, "."); at += 2)
        qualifier = token_value(scope->tokens, at, scope->arena);
    return odbc_name_type(scope, qualifier, token_value(scope->tokens, at, scope->arena));
}

/* Arithmetic makes a number of anything, and numeric holds whatever number that is. */
static uint32_t arithmetic_type(struct odbc_scope *scope, struct token_range range)
{
    uint32_t type = OID_UNSPECIFIED;

    for (size_t start = range.start, at = start; at <= range.end; at = skip(scope, at)) {
        if (at < range.end && !is(scope, at, arithmetic))
            continue;
        if (at > start) {
            uint32_t operand = primary_type(scope, (struct token_range){start, at});

            if (odbc_is_integer(operand) || operand == OID_BOOL)
                operand = OID_INT8;
            else if (!odbc_is_number(operand) &&
                     (operand || kind_at(scope, start) != TOKEN_PARAMETER))
                operand = OID_NUMERIC;
            type = odbc_common_type(type, operand);
        }
        /* Only SQLite divides integers into integers. */
        if (is(scope, at, "/") && scope->tokens->dialect == DIALECT_MYSQL)
            type = odbc_common_type(type, OID_NUMERIC);
        start = at + 1;
    }
    return type;
}

static bool pipes_mean_or(const struct tokens *tokens)
{
    return tokens->dialect == DIALECT_MYSQL && !(tokens->modes & MODE_PIPES_AS_CONCAT);
}

uint32_t odbc_expression_type(struct odbc_scope *scope, struct token_range range)
{
    bool computes = false, concatenates = false;

    if (range.start >= range.end || scope->work_left <= 0)
        return OID_UNSPECIFIED;
    for (size_t at = range.start; at < range.end; at = skip(scope, at)) {
        if (is(scope, at, predicates) || (is(scope, at, "||") && pipes_mean_or(scope->tokens)))
            return OID_INT8;
        if (is(scope, at, "-> ->> INTERVAL"))
            return OID_UNSPECIFIED;
        computes |= is(scope, at, arithmetic);
        concatenates |= is(scope, at, "||");
    }
    if (concatenates && !computes)
        return OID_TEXT;
    if (!odbc_scope_descend(scope))
        return OID_UNSPECIFIED;
    uint32_t type = computes ? arithmetic_type(scope, range) : primary_type(scope, range);
    scope->depth--;
    return type;
}
