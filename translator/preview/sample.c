/* Selects the old values of a write's rows beside the expressions for their new ones. */
#include "translator/preview/sample.h"

#include "base/text.h"

#include <string.h>

enum {
    SHOWN_CHARACTERS = 200,
    /* A join may give one row many times over. */
    JOINED_ROWS = 100,
};

struct sampling {
    const struct shape *shape;
    struct reader *reader;
    const struct preview_values *values;
    struct impact *impact;
};

static const char *shown(const struct shape *shape, const char *value)
{
    if (!value)
        return NULL;
    size_t length = strlen(value), kept = text_prefix_bytes(value, length, SHOWN_CHARACTERS);

    return kept == length
               ? arena_strdup(shape->arena, value)
               : arena_printf(shape->arena, "%.*s... (%zu bytes)", (int)kept, value, length);
}

static const char *shown_unknown(const struct shape *shape, const struct new_value *value)
{
    return arena_printf(shape->arena, "(known when it runs: %s)", shown(shape, value->sql));
}

static bool differ(const char *one, const char *other)
{
    return one && other ? strcmp(one, other) != 0 : one != other;
}

/* A change must show even if it lies in the part that is cut off. */
static const char *shown_after(const struct shape *shape, const char *before, const char *after)
{
    const char *text = shown(shape, after);

    if (differ(before, after) && !differ(shown(shape, before), text))
        return arena_printf(shape->arena, "%s, changed further on", text);
    return text;
}

static const char **new_side(const struct sampling *sampling)
{
    return arena_array(sampling->shape->arena, sampling->impact->columns.count,
                       sizeof(const char *));
}

static size_t room(const struct sampling *sampling)
{
    return IMPACT_SAMPLE_ROWS - sampling->impact->sample_count;
}

static void add_inserted(const struct sampling *sampling, const struct new_row *row,
                         const char *const *cells, size_t count)
{
    const struct shape *shape = sampling->shape;
    struct impact *impact = sampling->impact;

    for (size_t i = 0; !impact->sample_count && i < count; i++)
        *ARENA_PUSH(shape->arena, impact->columns.items, impact->columns.count) =
            row->values[i].column;
    if (count != impact->columns.count)
        return;

    const char **after = new_side(sampling);
    for (size_t i = 0; i < count; i++)
        after[i] =
            row->values[i].select ? shown(shape, cells[i]) : shown_unknown(shape, &row->values[i]);
    impact->sample[impact->sample_count++].after = after;
}

static bool sample_listed(const struct sampling *sampling, const struct new_row *row)
{
    const struct shape *shape = sampling->shape;
    struct host_rows rows;

    if (!row->count)
        return true;

    const char *select =
        arena_printf(shape->arena, "%s%s", shape->with, shape_select_row(shape, row));
    if (!reader_select(sampling->reader,
                       (struct preview_query){select, sampling->values, .max_rows = 1}, &rows))
        return false;
    if (rows.count && rows.columns == row->count)
        add_inserted(sampling, row, rows.cells, row->count);
    return true;
}

static bool sample_query(const struct sampling *sampling)
{
    const struct shape *shape = sampling->shape;
    const char *select = arena_printf(shape->arena, "%s%s", shape->with, shape->query);
    struct host_rows rows;

    if (!reader_select(sampling->reader,
                       (struct preview_query){select, sampling->values, .max_rows = room(sampling)},
                       &rows))
        return false;
    for (size_t i = 0; i < rows.count && rows.columns <= shape->rows->count; i++)
        add_inserted(sampling, shape->rows, &rows.cells[i * rows.columns], rows.columns);
    return true;
}

/* A generated column's new value is not known, and would pass for unchanged. */
static struct string_list shown_columns(const struct shape *shape)
{
    const struct target *target = shape->targets;
    struct string_list names = {0};

    for (size_t i = 0; i < target->table.column_count; i++)
        if (target->masks[i] != MASK_DENY &&
            !(shape->verb == VERB_UPDATE && target->table.columns[i].generated))
            *ARENA_PUSH(shape->arena, names.items, names.count) = target->table.columns[i].name;
    return names;
}

/* The old values, and then the new ones that can be worked out. */
static const char *old_and_new(const struct shape *shape, struct string_list columns)
{
    struct string_list list = {0};

    for (size_t i = 0; i < columns.count; i++)
        shape_add_item(shape, &list, shape_column(shape, shape->targets, columns.items[i]));
    for (size_t i = 0; i < columns.count; i++) {
        const struct new_value *value = shape_assignment(shape, shape->targets, columns.items[i]);

        if (value && value->select)
            shape_add_item(shape, &list, value->select);
    }
    return shape_select_list(shape, list);
}

/* Whether a join has given this row before, or has made it up of NULLs. */
static bool is_repeat(const struct host_rows *rows, size_t row, size_t count)
{
    const char *const *cells = &rows->cells[row * rows->columns];
    size_t nulls = 0;

    for (size_t earlier = 0; earlier < row; earlier++) {
        size_t same = 0;

        while (same < count && !differ(rows->cells[earlier * rows->columns + same], cells[same]))
            same++;
        if (same == count)
            return true;
    }
    while (nulls < count && !cells[nulls])
        nulls++;
    return nulls == count;
}

static void add_existing(const struct sampling *sampling, const char *const *cells)
{
    const struct shape *shape = sampling->shape;
    struct string_list columns = sampling->impact->columns;
    struct sampled_row *row = &sampling->impact->sample[sampling->impact->sample_count++];
    const char *const *next_new = cells + columns.count;

    row->before = new_side(sampling);
    row->after = shape->verb == VERB_UPDATE ? new_side(sampling) : NULL;
    for (size_t i = 0; i < columns.count; i++) {
        const struct new_value *value = shape_assignment(shape, shape->targets, columns.items[i]);

        row->before[i] = shown(shape, cells[i]);
        if (!row->after)
            continue;
        if (!value)
            row->after[i] = row->before[i];
        else if (value->select)
            row->after[i] = shown_after(shape, cells[i], *next_new++);
        else
            row->after[i] = shown_unknown(shape, value);
    }
}

static bool sample_existing(const struct sampling *sampling)
{
    const struct shape *shape = sampling->shape;
    bool joins = shape->verb == VERB_UPDATE ? shape->joins_twice : shape->picks_twice;
    const char *from = joins ? shape->joined : shape->picked;
    struct host_rows rows;

    if (shape->form == SHAPE_WHOLE)
        from = arena_printf(shape->arena, "FROM %s", shape->targets->source);
    struct string_list columns = shown_columns(shape);
    if (!columns.count)
        return true;

    const struct preview_query query = {arena_printf(shape->arena, "%sSELECT %s %s", shape->with,
                                                     old_and_new(shape, columns), from),
                                        sampling->values,
                                        .max_rows = joins ? JOINED_ROWS : room(sampling)};
    if (!reader_select(sampling->reader, query, &rows))
        return false;
    sampling->impact->columns = columns;
    for (size_t i = 0; i < rows.count && room(sampling); i++)
        if (!joins || !is_repeat(&rows, i, columns.count))
            add_existing(sampling, &rows.cells[i * rows.columns]);
    return true;
}

bool sample_add(const struct shape *shape, struct reader *reader,
                const struct preview_values *values, struct impact *impact)
{
    const struct sampling sampling = {shape, reader, values, impact};

    if (!room(&sampling))
        return true;
    if (shape->form == SHAPE_QUERY)
        return sample_query(&sampling);
    if (shape->form != SHAPE_VALUES)
        return sample_existing(&sampling);
    for (size_t i = 0; i < shape->row_count && i < IMPACT_SAMPLE_ROWS && room(&sampling); i++)
        if (!sample_listed(&sampling, &shape->rows[i]))
            return false;
    return true;
}
