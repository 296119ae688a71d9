/* Loads the columns, indexes and keys of permitted tables into the snapshot. */
#include "translator/catalog/snapshot.h"

#include "base/clock.h"
#include "translator/catalog/inserter.h"

#include <string.h>

struct detail_inserters {
    struct inserter table, hidden, columns, indexes, foreign_keys;
};

static const char *unless_revealing(const struct snapshot *snapshot, const char *text)
{
    return hidden_names_occur(&snapshot->hidden, text) ? NULL : text;
}

/* A default or a view can name a table in PostgreSQL, and a sequence in MariaDB. */
static const char *shown_source(struct snapshot *snapshot, const char *schema, const char *text)
{
    if (snapshot->facts.dialect == DIALECT_POSTGRES)
        return unless_revealing(snapshot, text);
    if (snapshot->facts.dialect == DIALECT_MYSQL &&
        snapshot_names_hidden_sequence(snapshot, schema, text, &snapshot->arena))
        return NULL;
    return text;
}

/* The one place that chooses a table's columns, indexes and keys. Every listing of the snapshot,
 * SHOW CREATE TABLE too, has only those that are stored here. */
static void insert_details(struct snapshot *snapshot, const struct schema_table *table,
                           const struct twin *twin, struct detail_inserters *to)
{
    const char *schema = snapshot_schema_of(snapshot, table->name);
    const char *definition = unless_revealing(snapshot, table->definition);
    int64_t oid = inserter_put(&to->table, "sss", shown_source(snapshot, schema, definition),
                               schema, table->name.name);

    for (size_t i = 0; twin && i < twin->column_count; i++)
        if (twin->columns[i].mask != MASK_NONE)
            inserter_put(&to->hidden, "iss", oid, twin->columns[i].column->name,
                         mask_name(twin->columns[i].mask));
    for (size_t i = 0; i < table->column_count; i++) {
        const struct schema_column *column = &table->columns[i];
        /* In PostgreSQL a column's type can be a table. */
        bool refers = snapshot->facts.dialect == DIALECT_POSTGRES;

        inserter_put(&to->columns, "iissiiiss", oid, (int64_t)i + 1, column->name,
                     refers && !wire_type_by_oid(column->type)
                         ? unless_revealing(snapshot, column->host_type)
                         : column->host_type,
                     (int64_t)column->type, (int64_t)column->modifier, (int64_t)column->nullable,
                     shown_source(snapshot, schema, column->default_value),
                     column->comment && *column->comment ? column->comment : NULL);
    }
    for (size_t i = 0; i < table->index_count; i++) {
        const struct schema_index *index = &table->indexes[i];

        for (size_t k = 0; k < index->columns.count; k++)
            inserter_put(&to->indexes, "isiiis", oid, index->name, (int64_t)index->unique,
                         (int64_t)index->primary, (int64_t)k + 1, index->columns.items[k]);
    }
    for (size_t i = 0; i < table->foreign_key_count; i++) {
        const struct schema_foreign_key *key = &table->foreign_keys[i];

        for (size_t k = 0; k < key->columns.count; k++)
            inserter_put(&to->foreign_keys, "ississsss", oid, key->name, key->columns.items[k],
                         (int64_t)k + 1, key->target.schema ? key->target.schema : schema,
                         key->target.name,
                         k < key->target_columns.count ? key->target_columns.items[k] : NULL,
                         key->on_update, key->on_delete);
    }
}

/* A foreign key's target is looked up among the permitted tables, so one to any other is lost. */
static bool store_details(struct snapshot *snapshot, struct schema_table *const *tables,
                          const struct twin *const *twins, size_t count)
{
    struct detail_inserters to = {
        inserter_begin(snapshot->database, "UPDATE raw_tables SET definition = ?"
                                           " WHERE schema = ? AND name = ? RETURNING oid"),
        inserter_begin(snapshot->database, "INSERT INTO raw_hidden VALUES (?,?,?)"),
        inserter_begin(snapshot->database, "INSERT INTO raw_columns VALUES (?,?,?,?,?,?,?,?,?)"),
        inserter_begin(snapshot->database,
                       "INSERT INTO raw_indexes"
                       " VALUES (levee_oid('index', ?1, ?2), ?1, ?2, ?3, ?4, ?5, ?6)"),
        inserter_begin(snapshot->database,
                       "INSERT INTO raw_foreign_keys SELECT levee_oid('key', ?1, ?2), ?1, ?2, ?4,"
                       " ?3, oid, ?7, ?8, ?9 FROM raw_tables WHERE schema = ?5"
                       " AND name = ?6 COLLATE NOCASE ORDER BY name <> ?6 LIMIT 1"),
    };

    for (size_t i = 0; i < count; i++)
        insert_details(snapshot, tables[i], twins[i], &to);
    return inserter_end(&to.table) + inserter_end(&to.hidden) + inserter_end(&to.columns) +
               inserter_end(&to.indexes) + inserter_end(&to.foreign_keys) ==
           5;
}

static bool is_needed(const struct snapshot_need *need, const char *name)
{
    return !need->no_details && (!need->name || strcmp(need->name, name) == 0) &&
           (!need->pattern || sqlite3_strlike(need->pattern, name, '\\') == 0);
}

bool snapshot_load_details(struct snapshot *snapshot, const struct snapshot_need *need,
                           struct host_error *error)
{
    struct schema_table **wanted = NULL;
    int64_t began = clock_ms();
    size_t count = 0;

    for (size_t i = 0; i < snapshot->table_count; i++) {
        if (snapshot->tables[i] && is_needed(need, snapshot->tables[i]->name.name)) {
            *ARENA_PUSH(&snapshot->arena, wanted, count) = snapshot->tables[i];
            snapshot->tables[i] = NULL;
        }
    }
    if (count == 0)
        return true;
    snapshot_unfill(snapshot, SOURCE_DETAILS);
    const struct twin **twins = arena_array(&snapshot->arena, count, sizeof *twins);
    bool listed = host_list_details(snapshot->host, wanted, count, &snapshot->arena, error);

    for (size_t i = 0; listed && i < count; i++)
        listed = snapshot_shape_table(snapshot, wanted[i], &twins[i], error);
    if (!listed) {
        snapshot->loaded_at = 0;
        return false;
    }
    if (!store_details(snapshot, wanted, twins, count))
        return snapshot_fail(snapshot, error);
    /* Or a schema that takes a second to load would be loaded for each of psql's queries. */
    if (!need->name && !need->pattern)
        snapshot->loaded_at += clock_ms() - began;
    return true;
}
