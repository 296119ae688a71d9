/* Reads a statement by a small grammar of its own. Whatever lies outside that gets its fences. */
#include "translator/twin/conditions.h"

#include "translator/twin/comparisons.h"
#include "translator/twin/sql.h"
#include "translator/twin/uses.h"

/* Each name is searched in every table, so a huge statement simply gets its fences. */
enum { MOST_TABLES = 64, MOST_TOKENS = 20000 };

#define SET_OPERATORS "UNION INTERSECT EXCEPT"
#define MYSQL_AGGREGATES                                                                           \
    "count sum avg min max group_concat json_arrayagg json_objectagg bit_and bit_or bit_xor std "  \
    "stddev stddev_pop stddev_samp variance var_pop var_samp st_collect"

static bool get_query(struct comparisons *reader);
static bool get_sources(struct comparisons *reader);
static bool get_condition(struct comparisons *reader);

static bool accept(struct comparisons *reader, const char *words)
{
    return comparisons_accept(reader, words);
}

static bool sees(const struct comparisons *reader, const char *words)
{
    return token_in(reader->tokens, reader->at, words);
}

static bool accept_kind(struct comparisons *reader, enum token_kind kind)
{
    bool found = reader->tokens->items[reader->at].kind == kind;

    reader->at += found;
    return found;
}

static bool get_alias(struct comparisons *reader)
{
    return accept_kind(reader, TOKEN_QUOTED_NAME) || accept_kind(reader, TOKEN_WORD);
}

/* FROM and WHERE, as far as they are there. */
static bool get_rows(struct comparisons *reader)
{
    if (accept(reader, "FROM") && !get_sources(reader))
        return false;
    return accept(reader, "WHERE") ? get_condition(reader) : true;
}

/* The subquery of EXISTS, or of `column` IN. It may run for a hidden row, so nothing in it may
 * fail. */
static bool get_subquery(struct comparisons *reader, const struct schema_column *column)
{
    if (reader->end || !accept(reader, "(") || !accept(reader, "SELECT"))
        return false;
    accept(reader, "DISTINCT");
    if (column || !(accept(reader, "*") || accept_kind(reader, TOKEN_NUMBER))) {
        const struct schema_column *item = comparisons_get_column(reader);

        if (!item || (column && !comparisons_are_alike(reader, column, item)))
            return false;
    }
    if (accept(reader, "AS") && !get_alias(reader))
        return false;
    if (!get_rows(reader) || (accept(reader, "LIMIT") && !accept(reader, "1")))
        return false;
    return accept(reader, ")");
}

static bool get_predicate(struct comparisons *reader)
{
    size_t after = outline_name_end(reader->outline, reader->at) + 1;

    if (accept(reader, "EXISTS"))
        return get_subquery(reader, NULL);
    after += token_is(reader->tokens, after, "NOT");
    if (!token_is(reader->tokens, after, "IN") || !outline_is_query(reader->outline, after + 1))
        return comparisons_get(reader) != NULL;
    const struct schema_column *column = comparisons_get_column(reader);

    reader->at = after + 1;
    return column && get_subquery(reader, column);
}

/* Predicates joined by AND, OR, NOT and parentheses. */
static bool get_condition(struct comparisons *reader)
{
    size_t depth = 0;

    do {
        while (sees(reader, "( NOT"))
            depth += token_is(reader->tokens, reader->at++, "(");
        if (!get_predicate(reader))
            return false;
        while (depth && accept(reader, ")"))
            depth--;
    } while (reader->at != reader->end && accept(reader, "AND OR"));
    return depth == 0;
}

/* A view, subquery or function could bring any expression into a condition. */
static bool get_table(struct comparisons *reader)
{
    const struct statement *statement = reader->request->statement;
    const struct tokens *tokens = reader->tokens;

    for (size_t i = 0; i < statement->table_count; i++) {
        const struct table_ref *table = &statement->tables[i];

        if (table->place != PLACE_FROM || table->extent.start != tokens->items[reader->at].start)
            continue;
        reader->at = token_at(tokens, span_end(table->extent));
        return reader->request->facts->relations[i].kind == RELATION_TABLE &&
               !uses_rename_columns(tokens, table);
    }
    return false;
}

static bool get_using(struct comparisons *reader)
{
    if (!accept(reader, "("))
        return false;
    do {
        const struct schema_column *column = comparisons_get_column(reader);

        if (!column || !comparisons_are_alike(reader, column, column))
            return false;
    } while (accept(reader, ","));
    return accept(reader, ")");
}

static bool get_sources(struct comparisons *reader)
{
    do {
        if (accept(reader, "(") ? !get_sources(reader) || !accept(reader, ")") : !get_table(reader))
            return false;
        if (accept(reader, "ON") && !get_condition(reader))
            return false;
        if (accept(reader, "USING") && !get_using(reader))
            return false;
        accept(reader, "INNER CROSS LEFT RIGHT FULL");
        accept(reader, "OUTER");
    } while (accept(reader, "JOIN ,"));
    return true;
}

/* A select list, or the clauses after WHERE. These are computed for rows that have passed. */
static bool get_expressions(struct comparisons *reader)
{
    const struct outline_node *nodes = reader->outline->nodes;
    size_t level = nodes[reader->at - 1].parent;

    while (reader->at < reader->tokens->count) {
        size_t at = reader->at++;
        bool ends = nodes[at].parent == level
                        ? nodes[at].clause == at &&
                              token_in(reader->tokens, at, "FROM WHERE " SET_OPERATORS)
                        : level != NO_TOKEN && nodes[level].partner == at;

        if (ends) {
            reader->at = at;
            return true;
        }
        if (token_is(reader->tokens, at, "(") && sees(reader, "SELECT")) {
            if (!get_query(reader) || !accept(reader, ")"))
                return false;
        } else if (token_in(reader->tokens, at, "SELECT VALUES TABLE HAVING JOIN")) {
            return false;
        }
    }
    return true;
}

/* Whether the SELECT of `query` has aggregates, and selects more than these. */
static bool mixes_aggregates(const struct outline *outline, struct range query)
{
    const struct tokens *tokens = outline->tokens;
    struct range item = outline_first_item(outline, query.first);
    bool aggregates = false;

    for (size_t at = query.first; at <= query.last; at++)
        aggregates |= token_is(tokens, at + 1, "(") && token_in(tokens, at, MYSQL_AGGREGATES);
    if (!aggregates)
        return false;
    do {
        struct range call = item;

        outline_take_alias(outline, &call);
        if (!token_in(tokens, call.first, MYSQL_AGGREGATES) ||
            token_next(tokens, call.first + 1) != call.last + 1)
            return true;
    } while (outline_next_item(outline, &item));
    return false;
}

static bool get_query(struct comparisons *reader)
{
    do {
        accept(reader, "ALL DISTINCT");
        size_t select = reader->at;

        if (!accept(reader, "SELECT") || !get_expressions(reader) || !get_rows(reader))
            return false;
        if (accept(reader, "GROUP ORDER WINDOW LIMIT OFFSET FETCH FOR LOCK") &&
            !get_expressions(reader))
            return false;
        const struct range query = {select, reader->at - 1};

        /* MySQL reads a row that is fixed by its key before it starts. Beside an aggregate over no
         * rows, it can show a column of that row. */
        if (reader->tokens->dialect == DIALECT_MYSQL &&
            !outline_find(reader->outline, query, "GROUP") &&
            mixes_aggregates(reader->outline, query))
            return false;
    } while (accept(reader, SET_OPERATORS));
    return true;
}

/* SELECT count(*) FROM (query) [AS] name, with which frameworks count a query's rows. */
static bool get_count(struct comparisons *reader)
{
    if (!accept(reader, "SELECT") || !accept(reader, "count") || !accept(reader, "(") ||
        !accept(reader, "*") || !accept(reader, ")"))
        return false;
    if (accept(reader, "AS") && !get_alias(reader))
        return false;
    if (!accept(reader, "FROM") || !accept(reader, "(") || !get_query(reader) ||
        !accept(reader, ")"))
        return false;
    accept(reader, "AS");
    return get_alias(reader);
}

/* MySQL tests a filter that calls a function last, after it may have sorted a join's first table.
 */
static bool has_late_filter(const struct host_request *request)
{
    const struct statement *statement = request->statement;

    if (statement->tokens.dialect != DIALECT_MYSQL || statement->table_count == 1)
        return false;
    for (size_t i = 0; i < statement->table_count; i++)
        if (request->facts->relations[i].twin && request->facts->relations[i].twin->filter_calls)
            return true;
    return false;
}

static bool can_be_read(const struct host_request *request, const struct outline *outline)
{
    return !request->calls_trusted && outline->is_balanced &&
           request->statement->table_count <= MOST_TABLES && outline->tokens->count <= MOST_TOKENS;
}

bool conditions_are_harmless(const struct host_request *request, const struct outline *outline)
{
    if (!can_be_read(request, outline) || tokens_mention(outline->tokens, "TABLESAMPLE") ||
        (has_late_filter(request) && tokens_mention(outline->tokens, "ORDER GROUP DISTINCT OVER")))
        return false;
    struct comparisons reader = comparisons_new(request, outline, SIZE_MAX);

    if (get_query(&reader) && reader.at == reader.tokens->count)
        return true;
    reader.at = 0;
    return get_count(&reader) && reader.at == reader.tokens->count;
}

/* The SELECT at `select`, up to a set operator or the end of the brackets that hold it. */
static struct range inner_query(const struct outline *outline, size_t select)
{
    size_t end = outline->nodes[outline->nodes[select].parent].partner, at = select;

    while (at < end && !token_in(outline->tokens, at, SET_OPERATORS))
        at = outline_next(outline, at);
    return (struct range){select, at - 1};
}

static bool lacks_table(const struct outline *outline, size_t select)
{
    size_t after = outline_list_end(outline, outline_first_item(outline, select).first);

    return !token_is(outline->tokens, after, "FROM") ||
           token_is(outline->tokens, after + 1, "DUAL");
}

bool conditions_forbid_merging(const struct outline *outline, bool is_mariadb)
{
    const struct tokens *tokens = outline->tokens;
    bool groups = tokens_mention(outline->tokens, "GROUP HAVING");

    if (!outline->is_balanced || (is_mariadb && tokens_mention(outline->tokens, "OVER")))
        return true;
    for (size_t at = 0; at < tokens->count; at++) {
        size_t open = outline->nodes[at].parent;

        if (outline->nodes[at].clause != at || open == NO_TOKEN || !token_is(tokens, at, "SELECT"))
            continue;
        if (groups && !outline_starts_source(outline, open))
            return true;
        if (is_mariadb &&
            (lacks_table(outline, at) || mixes_aggregates(outline, inner_query(outline, at))))
            return true;
    }
    return false;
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
static void copy_conjunct(struct comparisons *reader, struct host_request *request, size_t first,
                          size_t end, struct buf *out)
{
    const struct tokens *tokens = reader->tokens;
    const struct twin_sql *sql = twin_sql_of(tokens->dialect);

    reader->at = first;
    const struct schema_column *column = comparisons_get(reader);

    if (!column || reader->at != end)
        return;
    buf_puts(out, " AND");
    for (size_t at = first; at < end; at++) {
        const struct token *token = &tokens->items[at];

        buf_putc(out, ' ');
        if (at == reader->column.first) {
            buf_put_quoted(out, column->name, sql->quote);
            at = reader->column.last;
        } else if (token->kind != TOKEN_PARAMETER) {
            buf_put(out, tokens->text + token->start, token->length);
        } else {
            buf_printf(out, "%c%.0u", sql->marker,
                       sql->numbers_markers ? token_parameter(tokens, at) : 0);
            conditions_note_copy(
                request, reader->outline->arena,
                (struct parameter_copy){span_end(request->statement->tables[reader->only].extent),
                                        token_parameter(tokens, at)});
        }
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
    bool has_parts = !outline_find(outline, (struct range){first, end - 1},
                                   tokens->dialect == DIALECT_MYSQL ? "OR XOR || := ," : "OR ,");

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
    if (!can_be_read(request, outline))
        return false;
    struct comparisons reader = comparisons_new(request, outline, only);

    reader.at = condition.first;
    reader.end = condition.last + 1;
    return get_condition(&reader) && reader.at == reader.end;
}

/* Whether a clause ends at token `end` for the engine too. SQLite and MySQL
 * take some keywords as names. */
static bool surely_ends(const struct tokens *tokens, size_t end)
{
    return tokens->dialect == DIALECT_POSTGRES || !token_in(tokens, end, "WINDOW FETCH FOR") ||
           token_in(tokens, end + 1, "UPDATE SHARE FIRST NEXT");
}

const char *conditions_to_copy(struct host_request *request, const struct outline *outline,
                               size_t at)
{
    const struct table_ref *table = &request->statement->tables[at];
    const struct tokens *tokens = outline->tokens;
    size_t name = token_at(tokens, table->extent.start), from = outline->nodes[name].clause;
    size_t where = name, end;
    struct buf copies = {0};

    /* A view's column can be any expression. */
    if (!can_be_read(request, outline) || !token_is(tokens, from, "FROM") ||
        request->facts->relations[at].kind != RELATION_TABLE || uses_rename_columns(tokens, table))
        return "";
    while (where < tokens->count && outline->nodes[where].clause == from)
        where = outline_next(outline, where);
    /* With USING, a bare name can be another table's column. ON CONFLICT has its own WHERE. */
    if (!token_is(tokens, where, "WHERE") ||
        outline->nodes[where].parent != outline->nodes[from].parent ||
        outline_find(outline, (struct range){from, where}, "USING NATURAL CONFLICT"))
        return "";
    for (end = where; end < tokens->count && outline->nodes[end].clause == where &&
                      !token_is(tokens, end, "ON");)
        end = outline_next(outline, end);
    if (!surely_ends(tokens, end))
        return "";
    struct comparisons reader = comparisons_new(request, outline, at);
    size_t count;
    const struct range *parts =
        conditions_conjuncts(outline, (struct range){where + 1, end - 1}, &count);

    for (size_t i = 0; i < count; i++)
        copy_conjunct(&reader, request, parts[i].first, parts[i].last + 1, &copies);
    return arena_keep(outline->arena, &copies);
}
