/* Recognises comparisons that cannot fail. Whatever is not recognised counts as able to. */
#include "translator/twin/conditions.h"

#include "translator/twin/sql.h"

#include <string.h>
#include <strings.h>

/* Each name is searched in every table, so a huge statement simply gets its fences. */
enum { MOST_TABLES = 64, MOST_TOKENS = 20000 };

#define COMPARISONS "= <> != < <= > >="

struct reader {
    const struct host_request *request;
    const struct outline *outline;
    const struct tokens *tokens;
    size_t only; /* the one table whose shown columns count, or SIZE_MAX for every table's */
    size_t at;
    struct host_request *copying;
    size_t end; /* the token after the condition, or 0 if that is not known */
};

static bool accept(struct reader *reader, const char *words)
{
    bool found = token_in(reader->tokens, reader->at, words);

    reader->at += found;
    return found;
}

static bool is_same_name(const struct reader *reader, const char *left, const char *right)
{
    return (reader->tokens->dialect == DIALECT_POSTGRES ? strcmp : strcasecmp)(left, right) == 0;
}

static bool compare_safely(const struct schema_column *left, const struct schema_column *right)
{
    bool collate_alike = left->collation && right->collation
                             ? strcmp(left->collation, right->collation) == 0
                             : left->collation == right->collation;

    return left->kind == right->kind && collate_alike &&
           (left->type == right->type || left->kind == COLUMN_INTEGER || left->kind == COLUMN_TEXT);
}

static const struct schema_column *column_of(const struct reader *reader, size_t table,
                                             const char *name)
{
    const struct relation_fact *fact = &reader->request->facts->relations[table];

    for (size_t i = 0; i < fact->column_count; i++) {
        enum mask mask = fact->twin ? fact->twin->columns[i].mask : MASK_NONE;

        if (is_same_name(reader, fact->columns[i].name, name) && mask != MASK_DENY &&
            (reader->only == SIZE_MAX || mask == MASK_NONE))
            return &fact->columns[i];
    }
    return NULL;
}

/* Consumes [table.]column. All the columns that it could mean must be alike. */
static const struct schema_column *get_column(struct reader *reader)
{
    const struct statement *statement = reader->request->statement;
    const struct tokens *tokens = reader->tokens;
    size_t last = outline_name_end(reader->outline, reader->at);
    const struct schema_column *found = NULL;

    if (!outline_is_name(tokens, reader->at) || last > reader->at + 2)
        return NULL;
    const char *name = token_value(tokens, last, reader->outline->arena);
    const char *qualifier =
        last > reader->at ? token_value(tokens, reader->at, reader->outline->arena) : NULL;

    for (size_t i = 0; i < statement->table_count; i++) {
        const struct table_ref *table = &statement->tables[i];
        const char *label = table->alias ? table->alias : table->name.name;
        bool is_meant = reader->only == SIZE_MAX
                            ? !qualifier || is_same_name(reader, qualifier, label)
                            : i == reader->only && (!qualifier || strcmp(qualifier, label) == 0);
        const struct schema_column *column = is_meant ? column_of(reader, i, name) : NULL;

        if (column && (column->kind == COLUMN_OTHER || column->generated ||
                       (found && !compare_safely(found, column))))
            return NULL;
        found = column ? column : found;
    }
    reader->at = last + 1;
    return found;
}

static bool takes_parameter(const struct schema_column *column, uint32_t type)
{
    bool is_integer = type == OID_INT2 || type == OID_INT4 || type == OID_INT8;

    return type == OID_UNSPECIFIED || type == column->type ||
           (is_integer && (column->kind == COLUMN_INTEGER || column->kind == COLUMN_NUMBER)) ||
           (column->kind == COLUMN_TEXT && (type == OID_TEXT || type == OID_VARCHAR));
}

/* Consumes a constant or parameter of the column's kind. MySQL converts one of another kind row by
 * row, and warns. */
static bool get_constant(struct reader *reader, const struct schema_column *column)
{
    const struct host_request *request = reader->request;
    const struct tokens *tokens = reader->tokens;
    bool is_number = column->kind == COLUMN_INTEGER || column->kind == COLUMN_NUMBER;
    bool is_signed = is_number && accept(reader, "-");

    if (reader->at >= tokens->count)
        return false;
    size_t at = reader->at++;

    if (tokens->items[at].kind == TOKEN_NUMBER)
        return is_number;
    if (is_signed)
        return false;
    if (tokens->items[at].kind == TOKEN_STRING)
        return column->kind == COLUMN_TEXT || tokens->dialect != DIALECT_MYSQL;
    if (tokens->items[at].kind == TOKEN_PARAMETER) {
        unsigned number = token_parameter(tokens, at);

        return number <= request->parameter_count &&
               takes_parameter(column, request->parameters[number - 1].type);
    }
    return token_in(tokens, at, "TRUE FALSE") && column->type == OID_BOOL;
}

static bool get_list(struct reader *reader, const struct schema_column *column)
{
    if (!accept(reader, "("))
        return false;
    do {
        if (!get_constant(reader, column))
            return false;
    } while (accept(reader, ","));
    return accept(reader, ")");
}

/* Consumes what a column is compared with, and the operator. */
static bool get_test(struct reader *reader, const struct schema_column *column)
{
    if (accept(reader, COMPARISONS)) {
        if (!outline_is_name(reader->tokens, reader->at) ||
            token_in(reader->tokens, reader->at, "TRUE FALSE"))
            return get_constant(reader, column);
        const struct schema_column *other = reader->only == SIZE_MAX ? get_column(reader) : NULL;

        return other && compare_safely(column, other);
    }
    /* Inside a fence, IS NULL would turn the matches of an outer join into rows of NULLs. */
    if (reader->only == SIZE_MAX && accept(reader, "IS")) {
        accept(reader, "NOT");
        return accept(reader, "NULL");
    }
    accept(reader, "NOT");
    if (accept(reader, "IN"))
        return get_list(reader, column);
    if (!accept(reader, "BETWEEN") || !get_constant(reader, column) || !accept(reader, "AND"))
        return false;
    return get_constant(reader, column);
}

/* Consumes comparisons joined by AND, OR, NOT and parentheses. */
static bool get_condition(struct reader *reader)
{
    size_t depth = 0;

    do {
        while (token_in(reader->tokens, reader->at, "( NOT"))
            depth += token_is(reader->tokens, reader->at++, "(");
        const struct schema_column *column = get_column(reader);

        if (!column || !get_test(reader, column))
            return false;
        while (depth && accept(reader, ")"))
            depth--;
    } while (reader->at != reader->end && accept(reader, "AND OR"));
    return depth == 0;
}

static bool ends_condition(const struct reader *reader)
{
    return reader->at == reader->tokens->count ||
           reader->outline->nodes[reader->at].clause == reader->at ||
           token_in(reader->tokens, reader->at, ") , JOIN INNER LEFT RIGHT FULL CROSS");
}

static bool has_column_aliases(const struct tokens *tokens, const struct table_ref *table)
{
    return table->alias_span.length && tokens->text[span_end(table->alias_span) - 1] == ')';
}

/* Whether its sources are all tables: a view, subquery or function could hold any expression. */
static bool reads_plain_tables(const struct host_request *request, const struct outline *outline)
{
    const struct statement *statement = request->statement;
    const struct tokens *tokens = &statement->tokens;
    size_t sources = 0, tables = 0;

    for (size_t at = 1; at < tokens->count; at++) {
        if (token_in(tokens, at, "SELECT WITH VALUES TABLE HAVING USING NATURAL TABLESAMPLE"))
            return false;
        sources += !token_is(tokens, at, "(") && outline_starts_source(outline, at);
    }
    for (size_t i = 0; i < statement->table_count; i++) {
        const struct table_ref *table = &statement->tables[i];

        if (table->role == TABLE_TYPE)
            continue;
        if (table->place != PLACE_FROM || has_column_aliases(tokens, table) ||
            request->facts->relations[i].kind != RELATION_TABLE)
            return false;
        tables++;
    }
    return sources == tables;
}

bool conditions_are_harmless(const struct host_request *request, const struct outline *outline)
{
    const struct statement *statement = request->statement;
    struct reader reader = {request, outline, &statement->tokens, SIZE_MAX};

    if (request->calls_trusted || !token_is(reader.tokens, 0, "SELECT") || !outline->is_balanced ||
        statement->table_count > MOST_TABLES || reader.tokens->count > MOST_TOKENS ||
        !reads_plain_tables(request, outline))
        return false;
    while (reader.at < reader.tokens->count) {
        bool starts = token_in(reader.tokens, reader.at++, "WHERE ON");

        if (starts && (!get_condition(&reader) || !ends_condition(&reader)))
            return false;
    }
    return true;
}

/* A write's target is edited before the tables that precede it in the text. */
void conditions_note_copy(struct host_request *request, struct arena *arena,
                          struct parameter_copy copy)
{
    struct parameter_copy *place = ARENA_PUSH(arena, request->copies, request->copy_count);

    for (; place > request->copies && place[-1].offset > copy.offset; place--)
        *place = place[-1];
    *place = copy;
}

/* Appends the conjunct of tokens `first` up to `end` if it is a comparison on the one table. */
static void copy_conjunct(struct reader *reader, size_t first, size_t end, struct buf *out)
{
    const struct tokens *tokens = reader->tokens;

    reader->at = first;
    const struct schema_column *column = get_column(reader);
    size_t test = reader->at;

    if (!column || !get_test(reader, column) || reader->at != end)
        return;
    const struct twin_sql *sql = twin_sql_of(tokens->dialect);
    struct host_request *request = reader->copying;

    buf_puts(out, " AND ");
    buf_put_quoted(out, column->name, sql->quote);
    for (size_t at = test; at < end; at++) {
        const struct token *token = &tokens->items[at];

        if (token->kind != TOKEN_PARAMETER) {
            buf_printf(out, " %.*s", (int)token->length, tokens->text + token->start);
            continue;
        }
        buf_printf(out, " %c%.0u", sql->marker,
                   sql->numbers_markers ? token_parameter(tokens, at) : 0);
        conditions_note_copy(
            request, reader->outline->arena,
            (struct parameter_copy){span_end(request->statement->tables[reader->only].extent),
                                    token_parameter(tokens, at)});
    }
}

/* Tokens `first` up to `end` are a condition. With OR, or what binds as loosely, it is one part. */
static void split(const struct outline *outline, size_t first, size_t end, struct range **parts,
                  size_t *count)
{
    const struct tokens *tokens = outline->tokens;
    bool in_between = false;
    size_t start = first;

    if (token_is(tokens, first, "(") && token_next(tokens, first) == end && first + 2 < end &&
        !token_in(tokens, first + 1, "SELECT WITH VALUES TABLE") &&
        !outline_find(outline, (struct range){first + 1, end - 2},
                      ", UNION INTERSECT EXCEPT ORDER LIMIT")) {
        split(outline, first + 1, end - 1, parts, count);
        return;
    }
    bool has_parts = !outline_find(outline, (struct range){first, end - 1}, "OR XOR || := ,");

    for (size_t at = first; has_parts && at < end; at = outline_next(outline, at)) {
        if (token_is(tokens, at, "AND") && !in_between && at > start && at + 1 < end) {
            split(outline, start, at, parts, count);
            start = at + 1;
        }
        in_between =
            token_is(tokens, at, "BETWEEN") || (in_between && !token_is(tokens, at, "AND"));
    }
    if (start > first)
        split(outline, start, end, parts, count);
    else
        *ARENA_PUSH(outline->arena, *parts, *count) = (struct range){first, end - 1};
}

struct range *conditions_conjuncts(const struct outline *outline, struct range condition,
                                   size_t *count)
{
    struct range *parts = NULL;

    *count = 0;
    if (condition.first <= condition.last)
        split(outline, condition.first, condition.last + 1, &parts, count);
    return parts;
}

bool conditions_cannot_fail(const struct host_request *request, const struct outline *outline,
                            struct range condition, size_t only)
{
    const struct statement *statement = request->statement;
    struct reader reader = {request, outline,         &statement->tokens,
                            only,    condition.first, .end = condition.last + 1};

    if (request->calls_trusted || statement->table_count > MOST_TABLES || !get_condition(&reader))
        return false;
    return reader.at == reader.end;
}

const char *conditions_to_copy(struct host_request *request, const struct outline *outline,
                               size_t at)
{
    const struct statement *statement = request->statement;
    const struct table_ref *table = &statement->tables[at];
    const struct tokens *tokens = &statement->tokens;
    struct reader reader = {request, outline, tokens, at, .copying = request};
    size_t name = token_at(tokens, table->extent.start), from = outline->nodes[name].clause;
    size_t where = name, end;
    struct buf copies = {0};

    if (request->calls_trusted || !token_is(tokens, from, "FROM") || !outline->is_balanced ||
        statement->table_count > MOST_TABLES || tokens->count > MOST_TOKENS ||
        has_column_aliases(tokens, table))
        return "";
    while (where < tokens->count && outline->nodes[where].clause == from)
        where = outline_next(outline, where);
    /* With USING, a bare name can be another table's column. */
    if (!token_is(tokens, where, "WHERE") ||
        outline->nodes[where].parent != outline->nodes[from].parent ||
        outline_find(outline, (struct range){from, where}, "USING NATURAL"))
        return "";
    for (end = where; end < tokens->count && outline->nodes[end].clause == where;)
        end = outline_next(outline, end);
    size_t count;
    const struct range *parts =
        conditions_conjuncts(outline, (struct range){where + 1, end - 1}, &count);

    for (size_t i = 0; i < count; i++)
        copy_conjunct(&reader, parts[i].first, parts[i].last + 1, &copies);
    return arena_keep(outline->arena, &copies);
}
