/* Asks MariaDB what a name is, and lists its tables with their columns, indexes and keys. */
#include "translator/mysql/mysql_host.h"
#include "translator/odbc/listing.h"

#include <mysqld_error.h>
#include <stdlib.h>
#include <string.h>

/* Overrides the session's sql_select_limit, which is the client's row cap. */
#define ALL_ROWS " LIMIT 18446744073709551615"
/* With both given, the server opens that one table and no other. */
#define ONE_TABLE " WHERE TABLE_SCHEMA = $1 AND TABLE_NAME = $2 "

/* MariaDB gives a column's default as SQL. MySQL leaves the quotes off a constant. */
#define DEFAULT_AS_SQL                                                                             \
    "IF(VERSION() LIKE '%MariaDB%' OR NUMERIC_PRECISION IS NOT NULL OR "                           \
    "EXTRA LIKE '%DEFAULT_GENERATED%', COLUMN_DEFAULT, QUOTE(COLUMN_DEFAULT))"

static const char *quoted_table(const char *schema, const char *name, struct arena *arena)
{
    return arena_printf(arena, "%s.%s", arena_quote(arena, schema, '`'),
                        arena_quote(arena, name, '`'));
}

/* Prepares a query that executes nothing, and returns the server's error number for it. */
static unsigned probe(struct mysql_host *mysql, const char *sql, struct host_error *error)
{
    mysql->last_error = 0;
    if (mysql_set_session(mysql, mysql->session, error) &&
        mysql_prepare_only(mysql, &(struct odbc_sql){sql, strlen(sql)}, NULL, NULL, NULL, error))
        return 0;
    return mysql->last_error;
}

static bool find_relation(struct host *host, const struct table_ref *table, struct arena *arena,
                          struct relation_fact *fact, struct host_error *error)
{
    struct mysql_host *mysql = (struct mysql_host *)host;
    struct host_rows rows;

    /* A statement that names an index names its table too. */
    if (table->role != TABLE_NAMED)
        return true;
    if (!mysql_own_query(
            host,
            "SELECT TABLE_TYPE, TABLE_ROWS, (SELECT e.TRANSACTIONS FROM information_schema.ENGINES "
            "e WHERE e.ENGINE = t.ENGINE) FROM information_schema.TABLES t" ONE_TABLE "LIMIT 1",
            (const char *[]){fact->schema, table->name.name, NULL}, arena, &rows, error))
        return false;
    if (rows.count == 0) {
        /* Temporary tables are not listed. */
        if (probe(mysql,
                  arena_printf(arena, "SELECT 1 FROM %s",
                               quoted_table(fact->schema, table->name.name, arena)),
                  error) == 0)
            fact->kind = RELATION_TABLE;
        return !mysql->odbc.link.lost;
    }
    fact->kind = strstr(rows.cells[0], "VIEW")       ? RELATION_VIEW
                 : strstr(rows.cells[0], "SEQUENCE") ? RELATION_SEQUENCE
                                                     : RELATION_TABLE;
    fact->cannot_undo =
        fact->kind == RELATION_TABLE && (!rows.cells[2] || strcmp(rows.cells[2], "YES") != 0);
    /* InnoDB's figure is a sample, and the plan's may be another. */
    if (rows.cells[1])
        fact->rows = 2 * strtoll(rows.cells[1], NULL, 10);
    return true;
}

/* An ordinary login cannot read the list of loadable functions. But only these take a named
 * argument, and the parser says whether it was a built-in or a stored function that did not. */
static bool find_function(struct host *host, const struct object_name *name, bool is_bare,
                          struct arena *arena, struct function_fact *fact, struct host_error *error)
{
    struct mysql_host *mysql = (struct mysql_host *)host;
    const char *schema = name->schema ? name->schema : host->info.facts.default_schema;
    struct host_rows stored;

    if (!mysql_own_query(host,
                         "SELECT 1 FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA = $1 AND "
                         "ROUTINE_NAME = $2 AND ROUTINE_TYPE = 'FUNCTION' LIMIT 1",
                         (const char *[]){schema, name->name, NULL}, arena, &stored, error))
        return false;
    if (stored.count > 0 || name->schema) {
        *fact = (struct function_fact){FUNCTION_USER_DEFINED, arena_strdup(arena, schema),
                                       .is_volatile = true};
        return true;
    }
    unsigned number =
        probe(mysql,
              arena_printf(arena, "DO %s(no_column AS named)", arena_quote(arena, name->name, '`')),
              error);
    if (number == ER_WRONG_PARAMETERS_TO_NATIVE_FCT || number == ER_WRONG_PARAMCOUNT_TO_NATIVE_FCT)
        fact->origin = FUNCTION_BUILT_IN;
    else if (number != ER_WRONG_PARAMETERS_TO_STORED_FCT && number != ER_SP_DOES_NOT_EXIST)
        fact->origin = FUNCTION_USER_DEFINED;
    /* Some, such as count, are words of the grammar. Only quoted or spaced can they be stored. */
    else if (is_bare && probe(mysql, arena_printf(arena, "DO %s(no_column AS named)", name->name),
                              error) == ER_PARSE_ERROR)
        fact->origin = FUNCTION_BUILT_IN;
    if (fact->origin != FUNCTION_NOT_LISTED)
        fact->schema = host->info.facts.default_schema;
    return !mysql->odbc.link.lost;
}

static void add_column(struct schema_table *table, const char *const *row, struct arena *arena)
{
    struct odbc_type type = odbc_type_named(DIALECT_MYSQL, row[1]);
    const char *default_value = row[3] && strcmp(row[3], "NULL") != 0 ? row[3] : NULL;

    *ARENA_PUSH(arena, table->columns, table->column_count) = (struct schema_column){
        .name = row[0],
        .host_type = row[1],
        .type = type.oid ? type.oid : OID_TEXT,
        .modifier = type.modifier,
        .nullable = strcmp(row[2], "YES") == 0,
        .kind = strncmp(row[1], "enum(", strlen("enum(")) == 0 ? COLUMN_PLAIN
                                                               : odbc_column_kind(type.oid),
        .max_characters =
            type.oid == OID_VARCHAR && type.modifier > 0 ? type.modifier - MODIFIER_HEADER : 0,
        .is_invisible = row[5] && strstr(row[5], "INVISIBLE"),
        .generated = row[5] && strstr(row[5], " GENERATED"),
        .default_value =
            row[5] && strstr(row[5], "auto_increment") ? "auto_increment" : default_value,
        .comment = odbc_unless_empty(row[4]),
    };
}

/* MySQL lists an expression with a backslash before each quote and backslash. */
static const char *unescaped(const char *text, struct arena *arena)
{
    struct buf plain = {0};

    for (const char *at = text; *at; at++) {
        at += at[0] == '\\' && at[1];
        buf_putc(&plain, *at);
    }
    return arena_keep(arena, &plain);
}

/* A temporary table is not listed, so its expressions stay unknown. */
static bool find_generations(struct host *host, struct schema_table *table, struct arena *arena,
                             struct host_error *error)
{
    struct host_rows rows;

    if (!mysql_own_query(
            host,
            "SELECT COLUMN_NAME, GENERATION_EXPRESSION FROM information_schema.COLUMNS" ONE_TABLE
            "AND GENERATION_EXPRESSION <> ''" ALL_ROWS,
            (const char *[]){table->name.schema, table->name.name, NULL}, arena, &rows, error))
        return false;
    for (size_t row = 0; row < rows.count; row++) {
        const char *const *cells = odbc_row(&rows, row);

        for (size_t i = 0; i < table->column_count; i++)
            if (strcmp(table->columns[i].name, cells[0]) == 0)
                table->columns[i].generation =
                    ((struct mysql_host *)host)->is_mariadb ? cells[1] : unescaped(cells[1], arena);
    }
    return true;
}

/* Unlike information_schema, SHOW knows temporary tables. */
static bool find_columns(struct host *host, struct schema_table *table, struct arena *arena,
                         struct host_error *error)
{
    enum { NAME, TYPE, COLLATION, NULLABLE, KEY, DEFAULT, EXTRA };
    const char *name = quoted_table(table->name.schema, table->name.name, arena);
    bool has_generated = false;
    struct host_rows rows;

    if (!mysql_own_query(host, arena_printf(arena, "SHOW FULL COLUMNS FROM %s", name), NULL, arena,
                         &rows, error))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        const char *const *row = odbc_row(&rows, i);

        add_column(
            table,
            (const char *[]){row[NAME], row[TYPE], row[NULLABLE], row[DEFAULT], NULL, row[EXTRA]},
            arena);
        struct schema_column *column = &table->columns[table->column_count - 1];

        column->collation = row[COLLATION];
        column->in_key = strcmp(row[KEY], "PRI") == 0;
        has_generated |= column->generated;
    }
    return has_generated ? find_generations(host, table, arena, error) : true;
}

const struct odbc_lookups mysql_lookups = {find_relation, find_function, find_columns};

bool mysql_schema_tables(struct host *host, struct arena *arena, struct schema *schema,
                         struct host_error *error)
{
    struct host_rows rows;

    if (!mysql_own_query(
            host,
            "SELECT TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE, TABLE_COMMENT FROM "
            "information_schema.TABLES WHERE TABLE_TYPE <> 'SEQUENCE' AND TABLE_SCHEMA "
            "NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys') "
            "ORDER BY 1, 2" ALL_ROWS,
            NULL, arena, &rows, error))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        const char *const *row = odbc_row(&rows, i);
        bool is_view = strstr(row[2], "VIEW") != NULL;

        /* A view's comment is the word VIEW, or an error that names its tables. */
        *ARENA_PUSH(arena, schema->tables, schema->table_count) =
            (struct schema_table){.name = {row[0], row[1]},
                                  .is_view = is_view,
                                  .comment = is_view ? NULL : odbc_unless_empty(row[3])};
    }
    return true;
}

static void set_definition(struct schema_table *table, const char *const *row, struct arena *arena)
{
    (void)arena;
    table->definition = odbc_unless_empty(row[0]);
}

static const struct detail {
    bool of_tables, of_views;
    void (*add)(struct schema_table *, const char *const *row, struct arena *);
    const char *sql;
} details[] = {
    {true, true, add_column,
     "SELECT COLUMN_NAME, COLUMN_TYPE, IS_NULLABLE, " DEFAULT_AS_SQL ", COLUMN_COMMENT, EXTRA FROM "
     "information_schema.COLUMNS" ONE_TABLE "ORDER BY ORDINAL_POSITION" ALL_ROWS},
    {false, true, set_definition,
     "SELECT VIEW_DEFINITION FROM information_schema.VIEWS" ONE_TABLE ALL_ROWS},
    {true, false, odbc_add_index_column,
     "SELECT INDEX_NAME, NON_UNIQUE = 0, INDEX_NAME = 'PRIMARY', COLUMN_NAME FROM "
     "information_schema.STATISTICS" ONE_TABLE "ORDER BY 3 DESC, 1, SEQ_IN_INDEX" ALL_ROWS},
    {true, false, odbc_add_key_column,
     "SELECT k.CONSTRAINT_NAME, k.REFERENCED_TABLE_SCHEMA, k.REFERENCED_TABLE_NAME, k.COLUMN_NAME, "
     "k.REFERENCED_COLUMN_NAME, IFNULL(r.UPDATE_RULE, 'NO ACTION'), "
     "IFNULL(r.DELETE_RULE, 'NO ACTION') FROM information_schema.KEY_COLUMN_USAGE k LEFT JOIN "
     "(SELECT DISTINCT CONSTRAINT_NAME, UPDATE_RULE, DELETE_RULE FROM "
     "information_schema.REFERENTIAL_CONSTRAINTS WHERE CONSTRAINT_SCHEMA = $1 AND TABLE_NAME = $2) "
     "r USING (CONSTRAINT_NAME)" ONE_TABLE
     "AND k.REFERENCED_TABLE_NAME IS NOT NULL ORDER BY 1, k.ORDINAL_POSITION" ALL_ROWS},
};

bool mysql_schema_details(struct host *host, struct schema_table *const *tables, size_t count,
                          struct arena *arena, struct host_error *error)
{
    for (size_t i = 0; i < count; i++) {
        struct schema_table *table = tables[i];
        const char *const name[] = {table->name.schema, table->name.name, NULL};

        for (const struct detail *detail = details; detail < details + COUNT_OF(details);
             detail++) {
            struct host_rows rows = {0};

            if ((table->is_view ? detail->of_views : detail->of_tables) &&
                !mysql_own_query(host, detail->sql, name, arena, &rows, error))
                return false;
            for (size_t row = 0; row < rows.count; row++)
                detail->add(table, odbc_row(&rows, row), arena);
        }
    }
    return true;
}
