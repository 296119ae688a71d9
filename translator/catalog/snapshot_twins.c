/* Gives a table's details the shape of its twin, before the snapshot stores them. */
#include "translator/catalog/snapshot.h"

#include <string.h>
#include <strings.h>

static struct lineage lineage_of(struct snapshot *snapshot, const struct schema_table *table)
{
    /* SQLite's owners are the tables that a virtual table reads, which are judged as a view's. */
    size_t owners = snapshot->facts.dialect == DIALECT_SQLITE ? 0 : table->owner_count;
    struct qualified_name *names = arena_array(&snapshot->arena, owners + 1, sizeof *names);

    names[0] = table->name;
    for (size_t i = 0; i < owners; i++)
        names[i + 1] = table->owners[i];
    return (struct lineage){names, owners + 1};
}

bool snapshot_hides_view(struct snapshot *snapshot, const struct schema_table *table, bool *hides,
                         struct host_error *error)
{
    bool is_derived = snapshot->facts.dialect == DIALECT_SQLITE && table->owner_count;
    enum view_exposure exposure = VIEW_SHOWS_NOTHING;

    if (policy_hides(snapshot->rule) && (table->is_view || is_derived) &&
        !hiding_trusts_view(snapshot->rule, table->name) &&
        !views_judge(snapshot->views, table->name, is_derived ? table->owners : NULL, &exposure,
                     error))
        return false;
    *hides = exposure != VIEW_SHOWS_NOTHING;
    return true;
}

static enum mask mask_of(const struct twin *twin, const char *name)
{
    const struct twin_column *column = twin ? twin_column(twin, name) : NULL;

    return column ? column->mask : MASK_NONE;
}

/* A key stays true of the twin only if each of its columns keeps its values apart. */
static bool keeps_index(struct snapshot *snapshot, const struct twin *twin,
                        const struct schema_index *index)
{
    enum dialect dialect = snapshot->facts.dialect;

    for (size_t i = 0; i < index->columns.count; i++) {
        enum mask mask = mask_of(twin, index->columns.items[i]);
        bool is_expression = !twin_column(twin, index->columns.items[i]);

        if (mask == MASK_DENY || (index->unique && mask != MASK_NONE && mask != MASK_HASH) ||
            (is_expression && !index->definition))
            return false;
    }
    return !index->definition ||
           twin_mask_in(twin, index->definition, dialect, &snapshot->arena) == MASK_NONE;
}

static bool find_target(struct snapshot *snapshot, struct qualified_name target,
                        const struct twin **twin, struct host_error *error)
{
    int (*compare)(const char *, const char *) =
        snapshot->facts.dialect == DIALECT_SQLITE ? strcasecmp : strcmp;

    *twin = NULL;
    for (size_t i = 0; i < snapshot->listed.table_count; i++) {
        const struct schema_table *table = &snapshot->listed.tables[i];

        if (compare(table->name.name, target.name) == 0 &&
            compare(table->name.schema, target.schema) == 0)
            return views_find_twin(snapshot->views, lineage_of(snapshot, table), table->is_view,
                                   twin, error);
    }
    return true;
}

/* Its two sides still join only if each pair of columns is shown, or hashed. */
static bool keeps_foreign_key(const struct twin *twin, const struct twin *target,
                              const struct schema_foreign_key *key)
{
    for (size_t i = 0; i < key->columns.count && i < key->target_columns.count; i++) {
        enum mask mask = mask_of(twin, key->columns.items[i]);

        if ((mask != MASK_NONE && mask != MASK_HASH) ||
            mask != mask_of(target, key->target_columns.items[i]))
            return false;
    }
    return true;
}

static void shape_columns(struct snapshot *snapshot, const struct twin *twin,
                          struct schema_table *table)
{
    struct arena *arena = &snapshot->arena;
    size_t kept = 0;

    for (size_t i = 0; i < table->column_count; i++) {
        struct schema_column column = table->columns[i];
        const struct twin_column *known = twin_column(twin, column.name);

        /* A column that is newer than the twin has not been judged. */
        if (!known || known->mask == MASK_DENY)
            continue;
        bool default_names_denied =
            column.default_value &&
            twin_mask_in(twin, column.default_value, snapshot->facts.dialect, arena) == MASK_DENY;

        if (default_names_denied || (column.generated && known->mask != MASK_NONE))
            column.default_value = NULL;
        if (known->mask != MASK_NONE)
            column.comment =
                arena_printf(arena, MASK_NOTE "%s%s", mask_name(known->mask),
                             column.comment ? " " : "", column.comment ? column.comment : "");
        column.nullable |= known->mask == MASK_NULL;
        table->columns[kept++] = column;
    }
    table->column_count = kept;
}

bool snapshot_shape_table(struct snapshot *snapshot, struct schema_table *table,
                          const struct twin **found, struct host_error *error)
{
    enum view_exposure exposure = VIEW_SHOWS_NOTHING;
    const struct twin *twin, *target;
    size_t kept = 0;

    *found = NULL;
    if (!policy_hides(snapshot->rule))
        return true;
    if (!views_find_twin(snapshot->views, lineage_of(snapshot, table), table->is_view, &twin,
                         error) ||
        (table->is_view && !views_judge(snapshot->views, table->name, NULL, &exposure, error)))
        return false;
    *found = twin;
    if (exposure == VIEW_NAMES_DENIED)
        table->definition = NULL;
    for (size_t i = 0; i < table->foreign_key_count; i++) {
        if (!find_target(snapshot, table->foreign_keys[i].target, &target, error))
            return false;
        if (keeps_foreign_key(twin, target, &table->foreign_keys[i]))
            table->foreign_keys[kept++] = table->foreign_keys[i];
    }
    table->foreign_key_count = kept;
    if (!twin || (twin->column_count && !twin->hides_columns))
        return true;
    kept = 0;
    for (size_t i = 0; i < table->index_count; i++)
        if (keeps_index(snapshot, twin, &table->indexes[i]))
            table->indexes[kept++] = table->indexes[i];
    table->index_count = kept;
    shape_columns(snapshot, twin, table);
    return true;
}

bool snapshot_twin_of(struct snapshot *snapshot, struct qualified_name table,
                      const struct twin **twin, struct host_error *error)
{
    *twin = NULL;
    return !policy_hides(snapshot->rule) ||
           views_find_twin(snapshot->views, (struct lineage){&table, 1}, false, twin, error);
}
