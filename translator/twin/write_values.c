/*
 * Checks a new row on MySQL, which has no INSERT ... RETURNING. There each value of a row sees the
 * columns that were filled before it, so the check goes into one that comes after the filter's.
 */
#include "policy/write_columns.h"
#include "translator/twin/conditions.h"
#include "translator/twin/write_parts.h"

#include <string.h>

static bool sets(const struct write_site *site)
{
    return token_is(&site->statement->tokens, site->rows.first, "SET");
}

/* Each row without its parentheses, or all of SET's assignments as one. NULL for another form. */
static struct range *rows_of(const struct write_site *site, size_t *count)
{
    const struct tokens *tokens = &site->statement->tokens;
    const struct range list = {site->rows.first + 1, site->rows.last};
    struct range *rows = write_site_items(site, list, count);

    if (!rows)
        return NULL;
    if (sets(site)) {
        *count = 1;
        rows[0] = list;
        return rows;
    }
    for (size_t i = 0; i < *count; i++) {
        if (!token_is(tokens, rows[i].first, "(") || rows[i].last < rows[i].first + 2 ||
            token_next(tokens, rows[i].first) != rows[i].last + 1)
            return NULL;
        rows[i] = outline_inside(site->outline, rows[i].first);
    }
    return token_in(tokens, site->rows.first, "VALUES VALUE") ? rows : NULL;
}

static struct string_list inserted_columns(const struct write_site *site, const struct twin *twin)
{
    struct arena *arena = site->outline->arena;
    struct range list = sets(site)
                            ? (struct range){site->rows.first + 1, site->rows.last}
                            : (struct range){site->columns.first + 1, site->columns.last - 1};
    struct string_list names = {0};
    size_t count;
    const struct range *items = write_site_items(site, list, &count);

    for (size_t i = 0; i < count; i++) {
        const char *name = write_site_name(site, outline_name_end(site->outline, items[i].first));

        *ARENA_PUSH(arena, names.items, names.count) = name ? name : "";
    }
    for (size_t i = 0; !count && i < twin->column_count; i++)
        if (write_fills_unlisted(DIALECT_MYSQL, &twin->columns[i]))
            *ARENA_PUSH(arena, names.items, names.count) = twin->columns[i].column->name;
    return names;
}

/* A column that is left out, and for which NULL means the same. */
static const char *spare_column(const struct write_site *site, const struct twin *twin)
{
    for (size_t i = 0; i < twin->column_count; i++) {
        const struct schema_column *column = twin->columns[i].column;
        bool is_spare = column->default_value ? strcmp(column->default_value, "auto_increment") == 0
                                              : column->nullable && !column->generated;

        for (size_t j = 0; is_spare && j < site->inserted.count; j++)
            is_spare = !write_site_same(site, column->name, site->inserted.items[j]);
        if (is_spare)
            return column->name;
    }
    return NULL;
}

/* The word DEFAULT can only be a whole value, so nothing can be put around it. */
static bool can_wrap(const struct write_site *site, struct range value)
{
    size_t first = sets(site) ? outline_name_end(site->outline, value.first) + 2 : value.first;

    return first <= value.last && !token_is(&site->statement->tokens, value.last, "DEFAULT");
}

static bool is_constant(const struct tokens *tokens, struct range value)
{
    enum token_kind kind = tokens->items[value.first].kind;

    return value.first == value.last &&
           (kind == TOKEN_NUMBER || kind == TOKEN_STRING || kind == TOKEN_PARAMETER ||
            token_is(tokens, value.first, "NULL"));
}

/* Clears `can_carry` for each inserted column whose value in this row cannot be the last. */
static void survey_row(const struct write_site *site, struct range row, bool *can_carry)
{
    size_t width = site->inserted.count, count;
    const struct range *values = write_site_items(site, row, &count);

    for (size_t i = 0; i < width; i++) {
        if (count != width)
            can_carry[i] = false;
        else if (i + 1 == width)
            can_carry[i] &= can_wrap(site, values[i]);
        else
            can_carry[i] &= !sets(site) && is_constant(&site->statement->tokens, values[i]) &&
                            can_wrap(site, values[i + 1]);
    }
}

/* Another value may read the column, and a repeated parameter gets no conversion of its zone. */
static bool can_move(const struct write_site *site, const struct twin *twin, const char *name)
{
    const struct twin_column *column = twin_column(twin, name);

    for (size_t at = site->rows.first; at <= site->rows.last; at++)
        if (write_site_same(site, name, write_site_name(site, at)))
            return false;
    return column && column->column->kind != COLUMN_TIMESTAMP;
}

const char *write_values_plan(struct write_site *site, const struct twin *twin,
                              const struct host_facts *facts)
{
    struct arena *arena = site->outline->arena;
    size_t row_count;
    const struct range *rows = rows_of(site, &row_count);

    if (!rows)
        return "has hidden rows, and this database can check new ones only in INSERT ... VALUES "
               "(...) or INSERT ... SET; read the rows first, and insert their values";
    site->check_place = CHECK_IN_VALUE;
    site->inserted = inserted_columns(site, twin);
    site->carrier = spare_column(site, twin);
    site->carrier_place = site->inserted.count;
    if (site->carrier)
        return NULL;
    bool *can_carry = arena_array(arena, site->inserted.count, sizeof *can_carry);

    memset(can_carry, site->inserted.count <= twin->column_count, site->inserted.count);
    for (size_t i = 0; i < row_count && site->inserted.count <= twin->column_count; i++)
        survey_row(site, rows[i], can_carry);
    while (site->carrier_place-- > 0) {
        bool is_last = site->carrier_place + 1 == site->inserted.count;

        site->carrier = site->inserted.items[site->carrier_place];
        if (can_carry[site->carrier_place] &&
            !write_sql_mentions(facts, twin->condition, site->carrier, arena) &&
            (is_last || can_move(site, twin, site->carrier)))
            return NULL;
    }
    return "has hidden rows, and this database can check a new one only while it reads a later "
           "value; give each column one value, and list another column last";
}

static struct span span_of(const struct write_site *site, size_t first, size_t last)
{
    return token_span(&site->statement->tokens, first, last + 1);
}

/* Repeats the constant at `at` at the end of its row, and returns its text there. The first stays
 * as part of the next value, where it is never read, because every parameter keeps its marker. */
static const char *move_value(struct host_request *request, const struct write_site *site,
                              size_t at, struct range next, struct range row, struct editor *editor)
{
    const struct tokens *tokens = &site->statement->tokens;

    editor_wrap(editor, span_of(site, at, next.last), "IF(0 AND ", ")");
    editor_replace(editor, span_of(site, at + 1, at + 1), " IS NULL, NULL,");
    if (tokens->items[at].kind != TOKEN_PARAMETER)
        return arena_copy(editor->arena, tokens->text + tokens->items[at].start,
                          tokens->items[at].length);
    conditions_note_copy(request, editor->arena,
                         (struct parameter_copy){span_end(span_of(site, row.first, row.last)),
                                                 token_parameter(tokens, at)});
    return "?";
}

static void check_row(struct host_request *request, const struct write_site *site, struct range row,
                      struct editor *editor)
{
    const char *opening = arena_printf(editor->arena, "IF(%s, ", site->check), *value = "NULL";
    size_t count, place = site->carrier_place;
    const struct range *values = write_site_items(site, row, &count);

    if (place + 1 == site->inserted.count) {
        size_t first = values[place].first;

        if (sets(site))
            first = outline_name_end(site->outline, first) + 2;
        editor_wrap(editor, span_of(site, first, row.last), opening, ", NULL)");
        return;
    }
    if (place < site->inserted.count)
        value = move_value(request, site, values[place].first, values[place + 1], row, editor);
    if (sets(site))
        opening = arena_printf(editor->arena, "%s = %s",
                               arena_quote(editor->arena, site->carrier, '`'), opening);
    editor_insert(editor, span_end(span_of(site, row.first, row.last)),
                  arena_printf(editor->arena, ", %s%s, NULL)", opening, value));
}

void write_values_edit(struct host_request *request, const struct write_site *site,
                       struct editor *editor)
{
    size_t count;
    const struct range *rows = rows_of(site, &count);
    struct buf list = {0};

    for (size_t i = 0; i < count; i++)
        check_row(request, site, rows[i], editor);
    if (sets(site))
        return;
    buf_puts(&list, " (");
    for (size_t i = 0; i < site->inserted.count; i++)
        if (i != site->carrier_place)
            buf_printf(&list, "%s, ", arena_quote(editor->arena, site->inserted.items[i], '`'));
    buf_printf(&list, "%s) ", arena_quote(editor->arena, site->carrier, '`'));
    editor_replace(editor, span_of(site, site->columns.first, site->columns.last),
                   arena_keep(editor->arena, &list));
}
