/* Lists any driver's tables, columns, indexes and keys through ODBC's catalog functions. */
#include "translator/generic/generic.h"
#include "translator/odbc/listing.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* The shortest of the engines' limits. */
enum { LONGEST_NAME = 63 };

/* Positions in the catalog functions' results, which all begin with the same three. */
enum { CATALOG, SCHEMA, TABLE };
enum { TABLE_KIND = 3, TABLE_REMARKS, TABLE_FIELDS };
enum {
    COLUMN_NAME = 3,
    COLUMN_SQL_TYPE,
    COLUMN_TYPE_NAME,
    COLUMN_SIZE,
    COLUMN_SCALE = 8,
    COLUMN_NULLABLE = 10,
    COLUMN_REMARKS,
    COLUMN_DEFAULT,
    COLUMN_FIELDS,
};
enum { PRIMARY_COLUMN = 3, PRIMARY_NAME = 5, PRIMARY_FIELDS };
enum { INDEX_NON_UNIQUE = 3, INDEX_NAME = 5, INDEX_COLUMN = 8, INDEX_FIELDS };
enum { KEY_TARGET_COLUMN = 3, KEY_COLUMN = 7, KEY_UPDATE = 9, KEY_DELETE, KEY_NAME, KEY_FIELDS };

static const char *const system_schemas[] = {
    "information_schema",
    "pg_catalog",
    "pg_toast",
    "mysql",
    "performance_schema",
    "sys",
    "system",
    "sysibm",
    "syscat",
};

enum listing { LIST_TABLES, LIST_COLUMNS, LIST_PRIMARY_KEY, LIST_INDEXES, LIST_FOREIGN_KEYS };

static long number_in(const char *text)
{
    return text ? strtol(text, NULL, 10) : 0;
}

static SQLRETURN call(SQLHSTMT statement, enum listing listing, SQLCHAR *schema, SQLCHAR *table)
{
    SQLSMALLINT length = schema ? SQL_NTS : 0;

    switch (listing) {
    case LIST_TABLES:
        return SQLTables(statement, NULL, 0, NULL, 0, NULL, 0, (SQLCHAR *)"TABLE,VIEW", SQL_NTS);
    case LIST_COLUMNS:
        return SQLColumns(statement, NULL, 0, schema, length, table, SQL_NTS, NULL, 0);
    case LIST_PRIMARY_KEY:
        return SQLPrimaryKeys(statement, NULL, 0, schema, length, table, SQL_NTS);
    case LIST_INDEXES:
        return SQLStatistics(statement, NULL, 0, schema, length, table, SQL_NTS, SQL_INDEX_ALL,
                             SQL_QUICK);
    default:
        return SQLForeignKeys(statement, NULL, 0, NULL, 0, NULL, 0, NULL, 0, schema, length, table,
                              SQL_NTS);
    }
}

/* A driver that lacks a function, or the columns of ODBC 3, yields no rows. */
static bool list(struct host *host, enum listing listing, struct qualified_name name,
                 struct arena *arena, struct host_rows *rows, struct host_error *error)
{
    static const size_t fields[] = {TABLE_FIELDS, COLUMN_FIELDS, PRIMARY_FIELDS, INDEX_FIELDS,
                                    KEY_FIELDS};
    struct generic_host *generic = (struct generic_host *)host;
    SQLHSTMT statement = generic_new_statement(generic, error);
    SQLCHAR *schema = generic->engine->lacks_schemas ? NULL : (SQLCHAR *)name.schema;

    if (!statement)
        return false;
    bool done =
        generic_collect(generic, statement, call(statement, listing, schema, (SQLCHAR *)name.name),
                        arena, rows, error);
    if (!done || rows->columns < fields[listing])
        rows->count = 0;
    return done || (listing > LIST_COLUMNS && strcmp(error->fault.sqlstate, "0A000") == 0);
}

static const char *schema_in(struct host *host, const char *const *row)
{
    const char *schema = odbc_unless_empty(row[SCHEMA]);

    /* MariaDB's driver calls a database a catalog. */
    if (!schema && ((struct generic_host *)host)->engine_dialect == DIALECT_MYSQL)
        schema = odbc_unless_empty(row[CATALOG]);
    return schema ? schema : host->info.facts.default_schema;
}

static bool is_system_schema(const char *schema)
{
    for (size_t i = 0; i < COUNT_OF(system_schemas); i++)
        if (strcasecmp(schema, system_schemas[i]) == 0)
            return true;
    return false;
}

bool generic_list_tables(struct host *host, struct arena *arena, struct schema *schema,
                         struct host_error *error)
{
    struct host_rows rows;

    if (!list(host, LIST_TABLES, (struct qualified_name){0}, arena, &rows, error))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        const char *const *row = odbc_row(&rows, i);
        bool is_view = row[TABLE_KIND] && strcasestr(row[TABLE_KIND], "VIEW");

        if (row[TABLE] && !is_system_schema(schema_in(host, row)) &&
            strncmp(row[TABLE], "sqlite_", strlen("sqlite_")) != 0)
            *ARENA_PUSH(arena, schema->tables, schema->table_count) = (struct schema_table){
                .name = {schema_in(host, row), row[TABLE]},
                .is_view = is_view,
                .comment = is_view ? NULL : odbc_unless_empty(row[TABLE_REMARKS]),
            };
    }
    return true;
}

static bool read_columns(struct host *host, struct schema_table *table, struct arena *arena,
                         struct host_error *error)
{
    struct host_rows rows;

    if (!list(host, LIST_COLUMNS, table->name, arena, &rows, error))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        const char *const *row = odbc_row(&rows, i);
        const char *type_name = row[COLUMN_TYPE_NAME] ? row[COLUMN_TYPE_NAME] : "";

        /* The names were taken as patterns, in which _ matches another table's letter. */
        if (!row[TABLE] || !row[COLUMN_NAME] || strcmp(row[TABLE], table->name.name) != 0 ||
            strcmp(schema_in(host, row), table->name.schema) != 0)
            continue;
        struct odbc_type type =
            generic_type((struct generic_host *)host, (int)number_in(row[COLUMN_SQL_TYPE]),
                         type_name, number_in(row[COLUMN_SIZE]), number_in(row[COLUMN_SCALE]));
        const char *default_value = odbc_unless_empty(row[COLUMN_DEFAULT]);
        *ARENA_PUSH(arena, table->columns, table->column_count) = (struct schema_column){
            .name = row[COLUMN_NAME],
            .host_type = type_name,
            .type = type.oid,
            .modifier = type.modifier,
            .nullable = !row[COLUMN_NULLABLE] || number_in(row[COLUMN_NULLABLE]) != SQL_NO_NULLS,
            .default_value = default_value && strcmp(default_value, "NULL") ? default_value : NULL,
            .comment = odbc_unless_empty(row[COLUMN_REMARKS]),
        };
    }
    return true;
}

/* A driver may list the primary key's own index under another name. */
static void drop_key_index(struct schema_table *table)
{
    const struct string_list *key = &table->indexes[0].columns;

    for (size_t i = 1; i < table->index_count; i++) {
        struct schema_index *index = &table->indexes[i];
        bool same = index->unique && index->columns.count == key->count;

        for (size_t j = 0; same && j < key->count; j++)
            same = strcmp(index->columns.items[j], key->items[j]) == 0;
        if (same) {
            *index = table->indexes[--table->index_count];
            return;
        }
    }
}

static bool read_indexes(struct host *host, struct schema_table *table, struct arena *arena,
                         struct host_error *error)
{
    const char *primary = arena_printf(arena, "%s_pkey", table->name.name);
    bool is_mysql = ((struct generic_host *)host)->engine_dialect == DIALECT_MYSQL;
    struct host_rows key, indexes;

    if (!list(host, LIST_PRIMARY_KEY, table->name, arena, &key, error) ||
        !list(host, LIST_INDEXES, table->name, arena, &indexes, error))
        return false;
    if (key.count > 0 && odbc_unless_empty(key.cells[PRIMARY_NAME]))
        primary = key.cells[PRIMARY_NAME];
    for (size_t i = 0; i < key.count; i++)
        odbc_add_index_column(
            table, (const char *[]){primary, "1", "1", odbc_row(&key, i)[PRIMARY_COLUMN]}, arena);
    for (size_t i = 0; i < indexes.count; i++) {
        const char *const *row = odbc_row(&indexes, i);

        /* A row without a name holds the table's statistics. */
        if (!row[INDEX_NAME] || strcmp(row[INDEX_NAME], primary) == 0)
            continue;
        /* MariaDB's driver finds no primary key on MySQL 8, which keeps this name for it. */
        bool is_primary = is_mysql && strcmp(row[INDEX_NAME], "PRIMARY") == 0;

        odbc_add_index_column(table,
                              (const char *[]){row[INDEX_NAME],
                                               number_in(row[INDEX_NON_UNIQUE]) ? "0" : "1",
                                               is_primary ? "1" : "0", row[INDEX_COLUMN]},
                              arena);
    }
    if (key.count > 0)
        drop_key_index(table);
    return true;
}

static const char *rule_in(const char *text)
{
    static const char *const rules[] = {
        [SQL_CASCADE] = "CASCADE",         [SQL_RESTRICT] = "RESTRICT",
        [SQL_SET_NULL] = "SET NULL",       [SQL_NO_ACTION] = "NO ACTION",
        [SQL_SET_DEFAULT] = "SET DEFAULT",
    };
    size_t rule = (size_t)number_in(text);

    return rules[text && rule < COUNT_OF(rules) ? rule : SQL_NO_ACTION];
}

static bool read_foreign_keys(struct host *host, struct schema_table *table, struct arena *arena,
                              struct host_error *error)
{
    struct host_rows rows;

    if (!list(host, LIST_FOREIGN_KEYS, table->name, arena, &rows, error))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        const char *const *row = odbc_row(&rows, i);

        if (!row[TABLE] || !row[KEY_COLUMN] || !row[KEY_TARGET_COLUMN])
            continue;
        const char *name = odbc_unless_empty(row[KEY_NAME])
                               ? row[KEY_NAME]
                               : arena_printf(arena, "%s_%s_fkey", table->name.name, row[TABLE]);
        odbc_add_key_column(table,
                            (const char *[]){name, schema_in(host, row), row[TABLE],
                                             row[KEY_COLUMN], row[KEY_TARGET_COLUMN],
                                             rule_in(row[KEY_UPDATE]), rule_in(row[KEY_DELETE])},
                            arena);
    }
    return true;
}

bool generic_list_details(struct host *host, struct schema_table *const *tables, size_t count,
                          struct arena *arena, struct host_error *error)
{
    for (size_t i = 0; i < count; i++)
        if (!read_columns(host, tables[i], arena, error) ||
            (!tables[i]->is_view && (!read_indexes(host, tables[i], arena, error) ||
                                     !read_foreign_keys(host, tables[i], arena, error))))
            return false;
    return true;
}

/* Drivers paste these names, which a client chose, into queries of their own. */
static bool is_plain(const char *name)
{
    size_t length = 0;

    while (isalnum((unsigned char)name[length]) || name[length] == '_' || name[length] == ' ')
        length++;
    return !name[length] && length <= LONGEST_NAME;
}

/* Engines fold an unquoted name to upper case, to lower case, or not at all. */
bool generic_find_columns(struct host *host, struct schema_table *table, struct arena *arena,
                          struct host_error *error)
{
    int (*const folds[])(int) = {NULL, tolower, toupper};
    const char *written = table->name.name;

    if (!is_plain(written) || !is_plain(table->name.schema))
        return true;
    for (size_t i = 0; i < COUNT_OF(folds) && table->column_count == 0; i++) {
        char *name = arena_strdup(arena, written);

        for (char *at = name; folds[i] && *at; at++)
            *at = (char)folds[i]((unsigned char)*at);
        table->name.name = name;
        if (!read_columns(host, table, arena, error))
            return false;
    }
    table->name.name = written;
    return true;
}
