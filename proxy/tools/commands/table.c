/* Lays out text in columns for a terminal. */
#include "proxy/tools/commands/table.h"

#include "base/text.h"
#include "proxy/tools/commands/command_line.h"

#include <string.h>

struct table table_start(const char *const *headings, size_t column_count, size_t text_column_count)
{
    struct table table = {column_count, text_column_count};

    for (size_t i = 0; i < column_count; i++)
        table_add(&table, headings[i]);
    return table;
}

void table_add(struct table *table, const char *text)
{
    struct buf visible = {0};

    text_put_visible(&visible, text, strlen(text), TEXT_ONE_LINE);
    const char *cell = arena_keep(command_arena(), &visible);
    *ARENA_PUSH(command_arena(), table->cells.items, table->cells.count) = cell;
}

void table_add_agent(struct table *table, const char *name, bool is_proven)
{
    table_add(table, is_proven ? name : arena_printf(command_arena(), "~%s", name));
}

static int width_of(const char *cell)
{
    return (int)text_count_characters(cell, strlen(cell));
}

void table_put(struct buf *out, const struct table *table)
{
    int *widths = arena_array(command_arena(), table->column_count, sizeof *widths);

    for (size_t i = 0; i < table->cells.count; i++)
        if (width_of(table->cells.items[i]) > widths[i % table->column_count])
            widths[i % table->column_count] = width_of(table->cells.items[i]);
    for (size_t i = 0; i < table->cells.count; i++) {
        const char *cell = table->cells.items[i];
        size_t column = i % table->column_count;
        int padding = widths[column] - width_of(cell);
        bool is_last = column + 1 == table->column_count;

        if (column >= table->text_column_count)
            buf_printf(out, "%*s%s", padding, "", cell);
        else
            buf_printf(out, "%s%*s", cell, is_last ? 0 : padding, "");
        buf_puts(out, is_last ? "\n" : "  ");
    }
}
