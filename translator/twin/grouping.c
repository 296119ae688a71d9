/* Finds out whether a GROUP BY has all of a twin's key, and adds the columns that depend on it. */
#include "translator/twin/grouping.h"

#include <stdlib.h>
#include <string.h>

struct grouping {
    const struct outline *outline;
    const struct tokens *tokens;
    const struct twin *twin;
    const char *label;
    size_t query;
    bool *grouped; /* for each of twin.columns */
};

/* json, xml, the geometric types and arrays of the first two have no equality. */
static bool can_group(const struct schema_column *column)
{
    static const uint32_t types[] = {114, 142, 143, 199, 600, 601, 602, 603, 604, 628, 718};

    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i] == column->type)
            return false;
    return true;
}

/* The twin's column that `range` is, as [[schema.]label.]column, or NULL. */
static const struct twin_column *column_in(const struct grouping *grouping, struct range range)
{
    const struct tokens *tokens = grouping->tokens;
    struct arena *arena = grouping->outline->arena;

    if (!outline_is_name(tokens, range.first) ||
        outline_name_end(grouping->outline, range.first) != range.last ||
        (range.first < range.last &&
         strcmp(token_value(tokens, range.last - 2, arena), grouping->label) != 0))
        return NULL;
    const char *name = token_value(tokens, range.last, arena);
    const struct twin_column *column = twin_column(grouping->twin, name);

    return column && column->mask != MASK_DENY && !strcmp(column->column->name, name) ? column
                                                                                      : NULL;
}

/* The select item that token `at` gives the number or the alias of. */
static const struct twin_column *selected_column(const struct grouping *grouping, size_t at)
{
    const struct tokens *tokens = grouping->tokens;
    const char *wanted = token_value(tokens, at, grouping->outline->arena);
    long left = tokens->items[at].kind == TOKEN_NUMBER ? strtol(wanted, NULL, 10) : -1;
    struct range item = outline_first_item(grouping->outline, grouping->query);

    do {
        struct range expression = item;
        size_t alias = outline_take_alias(grouping->outline, &expression);

        if (left > 0 && token_is(tokens, item.last, "*"))
            return NULL;
        if (--left == 0 ||
            (left < 0 && alias &&
             strcmp(token_value(tokens, alias, grouping->outline->arena), wanted) == 0))
            return column_in(grouping, expression);
    } while (outline_next_item(grouping->outline, &item));
    return NULL;
}

/* Returns the last token of the list that starts at `first`. */
static size_t read_list(struct grouping *grouping, size_t first)
{
    struct range item = outline_item(grouping->outline, first);

    do {
        const struct twin_column *column = column_in(grouping, item);

        if (!column && item.first == item.last)
            column = selected_column(grouping, item.first);
        if (column)
            grouping->grouped[column - grouping->twin->columns] = true;
        if (token_is(grouping->tokens, item.first, "(") &&
            outline_next(grouping->outline, item.first) == item.last + 1)
            read_list(grouping, item.first + 1);
    } while (outline_next_item(grouping->outline, &item));
    return item.last;
}

/* Of the masks, only the hash keeps a key unique. */
static bool has_whole_key(const struct grouping *grouping)
{
    bool has_key = false;

    for (size_t i = 0; i < grouping->twin->column_count; i++) {
        const struct twin_column *column = &grouping->twin->columns[i];

        if (!column->column->in_key)
            continue;
        if (!grouping->grouped[i] || (column->mask != MASK_NONE && column->mask != MASK_HASH))
            return false;
        has_key = true;
    }
    return has_key;
}

/* A selected column that cannot be grouped by is taken from the first row of its group. */
static void pick_first_values(const struct grouping *grouping, struct editor *editor)
{
    struct range item = outline_first_item(grouping->outline, grouping->query);
    struct arena *arena = editor->arena;

    do {
        struct range expression = item;
        size_t alias = outline_take_alias(grouping->outline, &expression);
        const struct twin_column *column = column_in(grouping, expression);

        if (!column || can_group(column->column) || strchr(column->column->value_type, '['))
            continue;
        const char *name = arena_quote(arena, column->column->name, '"');

        editor_wrap(editor, token_span(grouping->tokens, expression.first, expression.last + 1),
                    "(pg_catalog.array_agg(",
                    alias ? "))[1]" : arena_printf(arena, "))[1] AS %s", name));
    } while (outline_next_item(grouping->outline, &item));
}

static const char *dependent_columns(const struct grouping *grouping, const struct twin_use *use)
{
    struct arena *arena = grouping->outline->arena;
    const char *label = arena_quote(arena, grouping->label, '"');
    bool groups_row = use->takes_row;
    struct buf list = {0};

    for (size_t i = 0; i < grouping->twin->column_count; i++) {
        const struct schema_column *column = grouping->twin->columns[i].column;

        if (!use->needed[i] || grouping->grouped[i])
            continue;
        groups_row &= can_group(column);
        if (can_group(column))
            buf_printf(&list, ", %s.%s", label, arena_quote(arena, column->name, '"'));
    }
    if (groups_row)
        buf_printf(&list, ", %s.*", label);
    return arena_keep(arena, &list);
}

void grouping_edit(const struct table_ref *table, const struct relation_fact *fact,
                   const struct outline *outline, struct editor *editor)
{
    const struct tokens *tokens = outline->tokens;
    size_t at = fact->use->query;
    struct grouping grouping = {outline, tokens, fact->twin, uses_label(table), at};

    if (at == NO_TOKEN || table->place != PLACE_FROM || uses_rename_columns(tokens, table))
        return;
    do {
        at = outline_next(outline, at);
        if (at >= tokens->count || token_in(tokens, at, ") UNION INTERSECT EXCEPT"))
            return;
    } while (outline->nodes[at].clause != at || !token_is(tokens, at, "GROUP"));
    grouping.grouped = arena_array(editor->arena, fact->twin->column_count, sizeof(bool));
    size_t last = read_list(&grouping, at + 2 + token_in(tokens, at + 2, "ALL DISTINCT"));

    if (!has_whole_key(&grouping))
        return;
    editor_insert(editor, span_end(token_span(tokens, last, last + 1)),
                  dependent_columns(&grouping, fact->use));
    pick_first_values(&grouping, editor);
}
