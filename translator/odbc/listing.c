/* Groups rows of catalog queries into indexes and foreign keys. */
#include "translator/odbc/listing.h"

#include <string.h>

const char *const *odbc_row(const struct host_rows *rows, size_t row)
{
    return rows->cells + row * rows->columns;
}

const char *odbc_unless_empty(const char *text)
{
    return text && *text ? text : NULL;
}

static void add_name(struct string_list *list, const char *name, struct arena *arena)
{
    *ARENA_PUSH(arena, list->items, list->count) = name;
}

void odbc_add_index_column(struct schema_table *table, const char *const *row, struct arena *arena)
{
    if (table->index_count == 0 || strcmp(table->indexes[table->index_count - 1].name, row[0]) != 0)
        *ARENA_PUSH(arena, table->indexes, table->index_count) = (struct schema_index){
            .name = row[0], .unique = *row[1] == '1', .primary = *row[2] == '1'};
    add_name(&table->indexes[table->index_count - 1].columns, row[3] ? row[3] : "(expression)",
             arena);
}

void odbc_add_key_column(struct schema_table *table, const char *const *row, struct arena *arena)
{
    size_t count = table->foreign_key_count;

    if (count == 0 || strcmp(table->foreign_keys[count - 1].name, row[0]) != 0)
        *ARENA_PUSH(arena, table->foreign_keys, table->foreign_key_count) =
            (struct schema_foreign_key){
                .name = row[0],
                .target = {row[1], row[2]},
                .on_update = row[5],
                .on_delete = row[6],
            };
    struct schema_foreign_key *key = &table->foreign_keys[table->foreign_key_count - 1];
    add_name(&key->columns, row[3], arena);
    add_name(&key->target_columns, row[4], arena);
}
