/* Splits SET and VALUES into expressions, and tells which of those a query may work out. */
#include "translator/preview/values.h"

#include "policy/outline.h"
#include "policy/pattern.h"

#include <string.h>

/* Each name of an expression is compared with this many earlier columns at most. */
enum { MAX_COMPARED_COLUMNS = 256 };

struct splitting {
    const struct statement *statement;
    const struct tokens *tokens;
    struct shape *shape;
    size_t *volatile_before; /* for each token, the volatile calls before it */
};

struct ranges {
    struct range *items;
    size_t count;
};

static struct splitting start(const struct preview_request *request, struct shape *shape)
{
    const struct statement *statement = request->statement;
    const struct tokens *tokens = &statement->tokens;
    size_t *before = arena_array(shape->arena, tokens->count + 2, sizeof *before);

    for (size_t i = 0; i < statement->function_count; i++)
        if (reader_is_volatile(statement, request->facts, i))
            before[token_at(tokens, statement->functions[i].name.span.start) + 1]++;
    for (size_t at = 0; at <= tokens->count; at++)
        before[at + 1] += before[at];
    return (struct splitting){statement, tokens, shape, before};
}

static bool calls_volatile(const struct splitting *splitting, struct range range)
{
    return splitting->volatile_before[range.last + 1] > splitting->volatile_before[range.first];
}

static struct range range_of(const struct tokens *tokens, struct span span)
{
    return (struct range){token_at(tokens, span.start), token_at(tokens, span_end(span)) - 1};
}

static struct range inside(const struct tokens *tokens, size_t open)
{
    return (struct range){open + 1, tokens->items[open].partner - 1};
}

static const char *text_of(const struct splitting *splitting, struct range range)
{
    struct span span = token_span(splitting->tokens, range.first, range.last + 1);

    return arena_copy(splitting->shape->arena, splitting->statement->text + span.start,
                      span.length);
}

/* The first of `words` outside brackets; else the token after the range. */
static size_t find(const struct tokens *tokens, struct range range, const char *words)
{
    size_t at = range.first;

    while (at <= range.last && !token_in(tokens, at, words))
        at = token_next(tokens, at);
    return at <= range.last ? at : range.last + 1;
}

static struct ranges split(const struct splitting *splitting, struct range list)
{
    struct ranges items = {0};

    while (list.first <= list.last) {
        size_t comma = find(splitting->tokens, list, ",");

        *ARENA_PUSH(splitting->shape->arena, items.items, items.count) =
            (struct range){list.first, comma - 1};
        list.first = comma + 1;
    }
    return items;
}

static const struct schema_column *column_of(const struct shape *shape, const struct target *target,
                                             const char *name)
{
    for (size_t i = 0; i < target->table.column_count; i++)
        if (preview_same_name(shape->engine, target->table.columns[i].name, name))
            return &target->table.columns[i];
    return NULL;
}

static bool uses_earlier_value(const struct splitting *splitting, const struct new_row *row,
                               struct range expression)
{
    const struct shape *shape = splitting->shape;

    if (!shape->engine->assigns_in_order)
        return false;
    if (row->count > MAX_COMPARED_COLUMNS)
        return true;
    for (size_t at = expression.first; at <= expression.last; at++) {
        if (!outline_is_name(splitting->tokens, at))
            continue;
        const char *name = token_value(splitting->tokens, at, shape->arena);

        for (size_t i = 0; i < row->count; i++)
            if (preview_same_name(shape->engine, row->values[i].column, name))
                return true;
    }
    return false;
}

/* `is_whole` says that the expression is all of the column's value, and of no other's. */
static void add_value(const struct splitting *splitting, const struct target *target,
                      struct new_row *row, const char *name, struct range expression, bool is_whole)
{
    const struct shape *shape = splitting->shape;
    const struct schema_column *column = column_of(shape, target, name);
    struct new_value value = {column ? column->name : name, text_of(splitting, expression)};

    if (is_whole && !token_is(splitting->tokens, expression.first, "DEFAULT") &&
        !calls_volatile(splitting, expression) && !uses_earlier_value(splitting, row, expression))
        value.select =
            shape->engine->casts_values && column
                ? arena_printf(shape->arena, "CAST((%s) AS %s)", value.sql, column->value_type)
                : arena_printf(shape->arena, "(%s)", value.sql);
    *ARENA_PUSH(shape->arena, row->values, row->count) = value;
}

/* The target of the column at token `at`, which on MySQL may have a table's name before it. */
static struct target *owner_of(const struct splitting *splitting, size_t at)
{
    const struct shape *shape = splitting->shape;
    const char *name = token_value(splitting->tokens, at, shape->arena);
    const char *qualifier =
        token_is(splitting->tokens, at - 1, ".")
            ? shape_quoted(shape, token_value(splitting->tokens, at - 2, shape->arena))
            : NULL;

    for (struct target *target = shape->targets; target < shape->targets + shape->target_count;
         target++)
        if (qualifier ? preview_same_name(shape->engine, target->qualifier, qualifier)
                      : column_of(shape, target, name) != NULL)
            return target;
    return shape->targets;
}

/* On PostgreSQL, a.b and a[1] are parts of the column a. */
static void assign(const struct splitting *splitting, struct range column, struct range expression,
                   bool is_whole)
{
    const struct tokens *tokens = splitting->tokens;
    size_t at = tokens->dialect == DIALECT_POSTGRES ? column.first : column.last;
    struct target *target = owner_of(splitting, at);

    add_value(splitting, target, &target->assignments,
              token_value(tokens, at, splitting->shape->arena), expression,
              is_whole && at == column.last);
}

/* (a, b) = (1, 2), or a query of one row. */
static void assign_row(const struct splitting *splitting, size_t open, struct range row)
{
    const struct tokens *tokens = splitting->tokens;
    struct ranges columns = split(splitting, inside(tokens, open)), values = {0};
    size_t list = row.first + token_is(tokens, row.first, "ROW");

    if (tokens->items[list].partner == row.last &&
        !token_in(tokens, list + 1, "( SELECT WITH VALUES TABLE"))
        values = split(splitting, inside(tokens, list));
    for (size_t i = 0; i < columns.count; i++)
        assign(splitting, columns.items[i], values.count == columns.count ? values.items[i] : row,
               values.count == columns.count);
}

static void read_assignments(const struct splitting *splitting, struct range list)
{
    struct ranges items = split(splitting, list);

    for (const struct range *item = items.items; item < items.items + items.count; item++) {
        size_t equals = find(splitting->tokens, *item, "= == :=");
        struct range expression = {equals + 1, item->last};

        if (equals == item->first || equals >= item->last)
            continue;
        if (token_is(splitting->tokens, item->first, "("))
            assign_row(splitting, item->first, expression);
        else
            assign(splitting, (struct range){item->first, equals - 1}, expression, true);
    }
}

void values_read_assignments(const struct preview_request *request, struct shape *shape)
{
    struct splitting splitting = start(request, shape);

    read_assignments(&splitting, range_of(splitting.tokens, request->statement->write.assignments));
}

static struct string_list inserted_columns(const struct splitting *splitting)
{
    const struct tokens *tokens = splitting->tokens;
    const struct schema_table *table = &splitting->shape->targets->table;
    struct span listed = splitting->statement->write.columns;
    struct arena *arena = splitting->shape->arena;
    struct string_list names = {0};
    struct ranges items = {0};

    if (listed.length)
        items = split(splitting, inside(tokens, token_at(tokens, listed.start)));
    for (size_t i = 0; i < items.count; i++)
        *ARENA_PUSH(arena, names.items, names.count) = token_value(
            tokens,
            tokens->dialect == DIALECT_POSTGRES ? items.items[i].first : items.items[i].last,
            arena);
    /* Without a list, SQLite leaves generated columns out, and MySQL invisible ones. */
    for (size_t i = 0; !items.count && i < table->column_count; i++)
        if (!table->columns[i].is_invisible &&
            !(table->columns[i].generated && tokens->dialect == DIALECT_SQLITE))
            *ARENA_PUSH(arena, names.items, names.count) = table->columns[i].name;
    return names;
}

/* False if more follows the rows, such as a LIMIT, which makes them a query. */
static bool read_listed_rows(const struct splitting *splitting, struct range rows,
                             struct string_list columns)
{
    const struct tokens *tokens = splitting->tokens;
    struct shape *shape = splitting->shape;
    size_t at = rows.first;

    do {
        at += 1 + token_is(tokens, at + 1, "ROW");
        if (!token_is(tokens, at, "("))
            return false;
        if (shape->row_count < IMPACT_SAMPLE_ROWS) {
            struct ranges items = split(splitting, inside(tokens, at));

            for (size_t i = 0; i < items.count && i < columns.count; i++)
                add_value(splitting, shape->targets, &shape->rows[shape->row_count],
                          columns.items[i], items.items[i], true);
        }
        shape->row_count++;
        at = token_next(tokens, at);
    } while (at <= rows.last && token_is(tokens, at, ","));
    return at > rows.last || token_is(tokens, at, "AS");
}

/* Whether the item is one call that makes up a single value, and so has no say in the count. */
static bool makes_up_value(const struct splitting *splitting, struct range item)
{
    static const char *const makers[] = {
        "nextval",         "gen_random_uuid", "uuid*",          "rand",       "random",
        "clock_timestamp", "sysdate",         "last_insert_id", "randomblob", NULL};
    const struct tokens *tokens = splitting->tokens;

    return item.first < item.last && calls_volatile(splitting, item) &&
           tokens->items[item.first + 1].partner == item.last &&
           pattern_find(makers, token_value(tokens, item.first, splitting->shape->arena));
}

/* The items of a plain SELECT that lists its columns one by one; else none. */
static struct ranges plain_items(const struct splitting *splitting, const struct outline *outline,
                                 struct range query)
{
    const struct tokens *tokens = splitting->tokens;
    struct ranges items = {0};

    if (!token_is(tokens, query.first, "SELECT") ||
        find(tokens, query, "DISTINCT DISTINCTROW GROUP HAVING UNION INTERSECT EXCEPT") <=
            query.last)
        return items;
    struct range item = outline_first_item(outline, query.first);

    do {
        if (token_is(tokens, item.last, "*"))
            return (struct ranges){0};
        *ARENA_PUSH(splitting->shape->arena, items.items, items.count) = item;
    } while (outline_next_item(outline, &item));
    return items;
}

static void read_query(const struct splitting *splitting, struct range query,
                       struct string_list columns)
{
    struct shape *shape = splitting->shape;
    struct outline outline = outline_read(splitting->tokens, shape->arena);
    struct ranges items = plain_items(splitting, &outline, query);
    struct span span = token_span(splitting->tokens, query.first, query.last + 1);
    struct editor editor = statement_editor(splitting->statement, shape->arena);
    struct new_row *row = shape->rows;
    struct sql_text edited;

    shape->form = SHAPE_QUERY;
    *row = (struct new_row){0};
    for (size_t i = 0; i < columns.count; i++) {
        struct new_value *value = ARENA_PUSH(shape->arena, row->values, row->count);

        *value = (struct new_value){columns.items[i], "", ""};
        if (i < items.count)
            outline_take_alias(&outline, &items.items[i]);
        if (i >= items.count || !makes_up_value(splitting, items.items[i]))
            continue;
        *value = (struct new_value){columns.items[i], text_of(splitting, items.items[i])};
        editor_replace(&editor,
                       token_span(splitting->tokens, items.items[i].first, items.items[i].last + 1),
                       "NULL");
    }
    editor_replace(&editor, (struct span){0, span.start}, "");
    editor_replace(
        &editor,
        (struct span){span_end(span), (uint32_t)splitting->statement->length - span_end(span)}, "");
    shape->query = editor_apply(&editor, &edited) ? edited.text : text_of(splitting, query);
}

/* On PostgreSQL, one listed row becomes many if it calls a function that returns a set. */
static bool may_multiply(const struct splitting *splitting)
{
    static const char *const set_functions[] = {"generate_s*",         "unnest",
                                                "*_to_table",          "regexp_matches",
                                                "json*_each*",         "json*_elements*",
                                                "json*_object_keys",   "jsonb_path_query",
                                                "jsonb_path_query_tz", NULL};
    const struct statement *statement = splitting->statement;

    if (splitting->tokens->dialect != DIALECT_POSTGRES || splitting->shape->row_count != 1)
        return false;
    for (size_t i = 0; i < statement->function_count; i++)
        if (pattern_find(set_functions, statement->functions[i].name.name))
            return true;
    return false;
}

void values_read_rows(const struct preview_request *request, struct shape *shape)
{
    struct splitting splitting = start(request, shape);
    const struct tokens *tokens = splitting.tokens;
    struct range rows = range_of(tokens, request->statement->write.rows);
    struct string_list columns = inserted_columns(&splitting);

    if (token_is(tokens, rows.first, "SET")) {
        read_assignments(&splitting, (struct range){rows.first + 1, rows.last});
        shape->rows[0] = shape->targets->assignments;
    }
    if (token_in(tokens, rows.first, "SET DEFAULT"))
        shape->row_count = 1;
    else if (!token_in(tokens, rows.first, "VALUES VALUE") ||
             !read_listed_rows(&splitting, rows, columns))
        read_query(&splitting, rows, columns);
    if (shape->form == SHAPE_VALUES && may_multiply(&splitting)) {
        shape->form = SHAPE_QUERY;
        shape->query = shape_select_row(shape, shape->rows);
    }
}
