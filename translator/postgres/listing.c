/* Lists a PostgreSQL host's tables and views, with their columns, indexes and foreign keys. */
#include "translator/postgres/lookup.h"

#include <string.h>

/* One row for each table, and again for each further table that it is a partition or child of. */
static const char tables_sql[] =
    "WITH RECURSIVE up (child, parent) AS (SELECT inhrelid, inhparent FROM pg_catalog.pg_inherits"
    "  UNION SELECT up.child, i.inhparent FROM up"
    "  JOIN pg_catalog.pg_inherits i ON i.inhrelid = up.parent)"
    " SELECT n.nspname, c.relname, c.relkind IN ('v', 'm'), d.description, pn.nspname, p.relname"
    " FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace"
    " LEFT JOIN pg_catalog.pg_description d ON d.objoid = c.oid AND d.classoid = c.tableoid"
    "  AND d.objsubid = 0"
    " LEFT JOIN up ON up.child = c.oid LEFT JOIN pg_catalog.pg_class p ON p.oid = up.parent"
    " LEFT JOIN pg_catalog.pg_namespace pn ON pn.oid = p.relnamespace"
    " WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname <> 'information_schema'"
    " AND n.nspname !~ '^pg_' AND pg_catalog.has_schema_privilege(n.oid, 'USAGE')"
    " AND (pg_catalog.has_any_column_privilege(c.oid, 'SELECT, INSERT, UPDATE')"
    "  OR pg_catalog.has_table_privilege(c.oid, 'DELETE, TRUNCATE'))"
    " ORDER BY 1, 2";

/* A value of a domain arrives as the type beneath it. */
static const char columns_sql[] =
    "SELECT a.attname, pg_catalog.format_type(a.atttypid, a.atttypmod),"
    " CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.oid END,"
    " CASE t.typtype WHEN 'd' THEN t.typtypmod ELSE a.atttypmod END,"
    " a.attnotnull OR t.typnotnull, pg_catalog.pg_get_expr(d.adbin, d.adrelid),"
    " pg_catalog.col_description(a.attrelid, a.attnum), a.attgenerated <> '',"
    " t.typcategory = 'S' AND t.oid <> 18, pg_catalog.format_type(CASE t.typtype WHEN 'd' THEN "
    "t.typbasetype ELSE t.oid END,"
    " CASE t.typtype WHEN 'd' THEN t.typtypmod ELSE a.atttypmod END),"
    " (SELECT c.collnamespace::pg_catalog.regnamespace || '.' || pg_catalog.quote_ident(c.collname)"
    "  FROM pg_catalog.pg_collation c WHERE c.oid = a.attcollation),"
    " t.typtype = 'e', EXISTS (SELECT FROM pg_catalog.pg_constraint k WHERE k.conrelid = a.attrelid"
    "  AND k.contype = 'p' AND NOT k.condeferrable AND a.attnum = ANY (k.conkey))"
    " FROM pg_catalog.pg_attribute a JOIN pg_catalog.pg_type t ON t.oid = a.atttypid"
    " LEFT JOIN pg_catalog.pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum"
    " WHERE a.attrelid = " THE_TABLE " AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum";

static const char indexes_sql[] =
    "SELECT c.relname, i.indisunique, i.indisprimary,"
    " COALESCE(a.attname::pg_catalog.text, pg_catalog.pg_get_indexdef(c.oid, place, true)),"
    " CASE WHEN i.indexprs IS NOT NULL OR i.indpred IS NOT NULL OR i.indnatts > i.indnkeyatts"
    " THEN substring(pg_catalog.pg_get_indexdef(c.oid) FROM '[(].*') END"
    " FROM pg_catalog.pg_index i JOIN pg_catalog.pg_class c ON c.oid = i.indexrelid"
    " CROSS JOIN pg_catalog.generate_series(1, i.indnkeyatts::pg_catalog.int4) AS place"
    " LEFT JOIN pg_catalog.pg_attribute a ON a.attrelid = i.indrelid"
    "  AND a.attnum = i.indkey[place - 1]"
    " WHERE i.indrelid = " THE_TABLE " ORDER BY 1, place";

/* A key to a partitioned table has a hidden copy for each partition. */
static const char foreign_keys_sql[] =
    "SELECT k.conname, tn.nspname, t.relname, k.confupdtype, k.confdeltype, a.attname, ta.attname"
    " FROM pg_catalog.pg_constraint k JOIN pg_catalog.pg_class t ON t.oid = k.confrelid"
    " JOIN pg_catalog.pg_namespace tn ON tn.oid = t.relnamespace"
    " CROSS JOIN pg_catalog.generate_subscripts(k.conkey, 1) AS place"
    " JOIN pg_catalog.pg_attribute a ON a.attrelid = k.conrelid AND a.attnum = k.conkey[place]"
    " JOIN pg_catalog.pg_attribute ta ON ta.attrelid = t.oid AND ta.attnum = k.confkey[place]"
    " WHERE k.contype = 'f' AND k.conrelid = " THE_TABLE " AND NOT EXISTS (SELECT"
    "  FROM pg_catalog.pg_constraint WHERE oid = k.conparentid AND conrelid = k.conrelid)"
    " ORDER BY 1, place";

static const char definition_sql[] = "SELECT pg_catalog.pg_get_viewdef(" THE_TABLE ", true)";

/* NULL for NULL. */
static const char *optional_cell(const struct host_rows *rows, size_t row, size_t column)
{
    const char *text = postgres_cell(rows, row, column);

    return *text ? text : NULL;
}

/* Whether the first `columns` cells differ from those of the row before. */
static bool starts_group(const struct host_rows *rows, size_t row, size_t columns)
{
    for (size_t i = 0; row > 0 && i < columns; i++)
        if (strcmp(postgres_cell(rows, row, i), postgres_cell(rows, row - 1, i)) != 0)
            return true;
    return row == 0;
}

static void add_name(struct string_list *list, const char *name, struct arena *arena)
{
    *ARENA_PUSH(arena, list->items, list->count) = name;
}

bool postgres_list_tables(struct host *host, struct arena *arena, struct schema *schema,
                          struct host_error *error)
{
    enum { SCHEMA, NAME, IS_VIEW, COMMENT, OWNER_SCHEMA, OWNER_NAME };
    struct schema_table *table = NULL;
    struct host_rows rows;

    if (!postgres_query_without_jit(host, tables_sql, NULL, arena, &rows, error))
        return false;
    for (size_t row = 0; row < rows.count; row++) {
        if (starts_group(&rows, row, NAME + 1)) {
            table = ARENA_PUSH(arena, schema->tables, schema->table_count);
            table->name.schema = postgres_cell(&rows, row, SCHEMA);
            table->name.name = postgres_cell(&rows, row, NAME);
            table->is_view = postgres_cell_flag(&rows, row, IS_VIEW);
            table->comment = optional_cell(&rows, row, COMMENT);
        }
        if (optional_cell(&rows, row, OWNER_NAME))
            *ARENA_PUSH(arena, table->owners, table->owner_count) = (struct qualified_name){
                postgres_cell(&rows, row, OWNER_SCHEMA), postgres_cell(&rows, row, OWNER_NAME)};
    }
    return true;
}

static void classify(struct schema_column *column, bool is_text)
{
    enum { MODIFIER_HEADER = 4 };
    static const struct {
        uint32_t type;
        enum column_kind kind;
    } kinds[] = {
        {OID_INT2, COLUMN_INTEGER},
        {OID_INT4, COLUMN_INTEGER},
        {OID_INT8, COLUMN_INTEGER},
        {OID_NUMERIC, COLUMN_NUMBER},
        {OID_FLOAT4, COLUMN_NUMBER},
        {OID_FLOAT8, COLUMN_NUMBER},
        {OID_DATE, COLUMN_DATE},
        {OID_TIMESTAMP, COLUMN_TIMESTAMP},
        {OID_TIMESTAMPTZ, COLUMN_TIMESTAMP},
        {OID_BOOL, COLUMN_PLAIN},
        {OID_UUID, COLUMN_PLAIN},
        {OID_TIME, COLUMN_PLAIN},
    };

    column->kind = is_text ? COLUMN_TEXT : COLUMN_OTHER;
    if (is_text && column->modifier > MODIFIER_HEADER)
        column->max_characters = column->modifier - MODIFIER_HEADER;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (kinds[i].type == column->type)
            column->kind = kinds[i].kind;
}

static void take_columns(struct schema_table *table, const struct host_rows *rows,
                         struct arena *arena)
{
    enum {
        NAME,
        HOST_TYPE,
        TYPE,
        MODIFIER,
        NOT_NULL,
        DEFAULT,
        COMMENT,
        GENERATED,
        IS_TEXT,
        VALUE_TYPE,
        COLLATION,
        IS_ENUM,
        IN_KEY
    };

    table->column_count = rows->count;
    table->columns = arena_array(arena, rows->count, sizeof *table->columns);
    for (size_t row = 0; row < rows->count; row++) {
        table->columns[row] = (struct schema_column){
            .name = postgres_cell(rows, row, NAME),
            .host_type = postgres_cell(rows, row, HOST_TYPE),
            .type = (uint32_t)postgres_cell_number(rows, row, TYPE),
            .modifier = (int32_t)postgres_cell_number(rows, row, MODIFIER),
            .nullable = !postgres_cell_flag(rows, row, NOT_NULL),
            .generated = postgres_cell_flag(rows, row, GENERATED),
            .default_value = optional_cell(rows, row, DEFAULT),
            .comment = optional_cell(rows, row, COMMENT),
            .in_key = postgres_cell_flag(rows, row, IN_KEY),
            .value_type = postgres_cell(rows, row, VALUE_TYPE),
            .collation = optional_cell(rows, row, COLLATION),
            .generation = optional_cell(rows, row, DEFAULT),
        };
        classify(&table->columns[row], postgres_cell_flag(rows, row, IS_TEXT));
        if (postgres_cell_flag(rows, row, IS_ENUM))
            table->columns[row].kind = COLUMN_PLAIN;
    }
}

static void take_indexes(struct schema_table *table, const struct host_rows *rows,
                         struct arena *arena)
{
    enum { NAME, UNIQUE, PRIMARY, COLUMN, DEFINITION };
    struct schema_index *index = NULL;

    for (size_t row = 0; row < rows->count; row++) {
        if (starts_group(rows, row, NAME + 1)) {
            index = ARENA_PUSH(arena, table->indexes, table->index_count);
            index->name = postgres_cell(rows, row, NAME);
            index->unique = postgres_cell_flag(rows, row, UNIQUE);
            index->primary = postgres_cell_flag(rows, row, PRIMARY);
            index->definition = optional_cell(rows, row, DEFINITION);
        }
        add_name(&index->columns, postgres_cell(rows, row, COLUMN), arena);
    }
}

static const char *action_name(const char *code)
{
    switch (*code) {
    case 'r':
        return "RESTRICT";
    case 'c':
        return "CASCADE";
    case 'n':
        return "SET NULL";
    case 'd':
        return "SET DEFAULT";
    default:
        return "NO ACTION";
    }
}

static void take_foreign_keys(struct schema_table *table, const struct host_rows *rows,
                              struct arena *arena)
{
    enum { NAME, TARGET_SCHEMA, TARGET_NAME, ON_UPDATE, ON_DELETE, COLUMN, TARGET_COLUMN };
    struct schema_foreign_key *key = NULL;

    for (size_t row = 0; row < rows->count; row++) {
        if (starts_group(rows, row, NAME + 1)) {
            key = ARENA_PUSH(arena, table->foreign_keys, table->foreign_key_count);
            key->name = postgres_cell(rows, row, NAME);
            key->target.schema = postgres_cell(rows, row, TARGET_SCHEMA);
            key->target.name = postgres_cell(rows, row, TARGET_NAME);
            key->on_update = action_name(postgres_cell(rows, row, ON_UPDATE));
            key->on_delete = action_name(postgres_cell(rows, row, ON_DELETE));
        }
        add_name(&key->columns, postgres_cell(rows, row, COLUMN), arena);
        add_name(&key->target_columns, postgres_cell(rows, row, TARGET_COLUMN), arena);
    }
}

static void take_definition(struct schema_table *table, const struct host_rows *rows,
                            struct arena *arena)
{
    (void)arena;
    table->definition = table->is_view ? optional_cell(rows, 0, 0) : NULL;
}

static const struct {
    const char *sql;
    void (*take)(struct schema_table *, const struct host_rows *, struct arena *);
} details[] = {
    {columns_sql, take_columns},
    {indexes_sql, take_indexes},
    {foreign_keys_sql, take_foreign_keys},
    {definition_sql, take_definition},
};

/* One round trip for the first `kinds` rows of `details`. */
static bool list_some(struct postgres *pg, size_t kinds, struct schema_table *const *tables,
                      size_t count, struct arena *arena, struct host_error *error)
{
    size_t steps = kinds * count;
    struct host_rows *answers = arena_array(arena, steps, sizeof *answers);

    for (size_t step = 0; step < steps; step++) {
        const struct qualified_name *name = &tables[step % count]->name;
        if (step % count == 0)
            postgres_put_sql(pg, details[step / count].sql);
        postgres_put_call(pg, (const char *[]){name->schema, name->name, NULL});
    }
    if (!postgres_fetch(pg, arena, answers, steps, error))
        return false;
    for (size_t step = 0; step < steps; step++)
        details[step / count].take(tables[step % count], &answers[step], arena);
    return true;
}

bool postgres_list_columns(struct host *host, struct schema_table *const *tables, size_t count,
                           struct arena *arena, struct host_error *error)
{
    return list_some(postgres_of(host), 1, tables, count, arena, error);
}

bool postgres_list_details(struct host *host, struct schema_table *const *tables, size_t count,
                           struct arena *arena, struct host_error *error)
{
    return list_some(postgres_of(host), COUNT_OF(details), tables, count, arena, error);
}
