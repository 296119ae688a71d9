/*
 * MySQL's own catalogs, as copies of the host's rows. A row is copied only if what it describes is
 * in the raw tables, so those alone decide which tables, columns, indexes and keys are listed.
 */
#include "translator/catalog/snapshot.h"

#include "policy/catalogs.h"

#include <string.h>
#include <strings.h>

/* In these, `h` is the host's row. */
#define OF_SCHEMA " WHERE TABLE_SCHEMA = $1"
#define ITS_TABLE " JOIN raw_tables t ON t.name = h.table_name AND t.schema = :schema"
#define THE_TABLE " JOIN raw_tables t ON t.name = :name AND t.schema = :schema"
#define ITS_COLUMN(name) " JOIN raw_columns c ON c.owner = t.oid AND c.name = h." name
#define ITS_INDEX                                                                                  \
    " WHERE EXISTS (SELECT 1 FROM raw_indexes i WHERE i.owner = t.oid AND i.name = h.index_name)"
#define HIDDEN " FROM raw_hidden x WHERE x.owner = t.oid"
#define NAMES_AS(quote)                                                                            \
    "instr(lower(h.check_clause), lower('" quote "' || replace(x.name, '" quote "', '" quote quote \
    "') || '" quote "'))"
#define ITS_CHECK                                                                                  \
    " WHERE NOT EXISTS (SELECT 1" HIDDEN " AND (" NAMES_AS("`") " OR " NAMES_AS(                   \
        "\"") " OR NOT instr(h.check_clause, '`') AND " NAMES_AS("") "))"
#define OF_MARIADB "(SELECT product LIKE '%MariaDB%' FROM raw_host)"
#define IS_MASKED "EXISTS (SELECT 1" HIDDEN " AND x.name = c.name)"

#define TABLES                                                                                     \
    "table_catalog text, table_schema text, table_name text, table_type text, engine text,"        \
    " version int8, row_format text, table_rows int8, avg_row_length int8, data_length int8,"      \
    " max_data_length numeric, index_length int8, data_free numeric, auto_increment numeric,"      \
    " create_time timestamp, update_time timestamp, check_time timestamp, table_collation text,"   \
    " checksum int8, create_options text, table_comment text"
#define COLUMNS(own)                                                                               \
    "table_catalog text, table_schema text, table_name text, column_name text,"                    \
    " ordinal_position int4, column_default text, is_nullable text, data_type text,"               \
    " character_maximum_length int8, character_octet_length int8, numeric_precision int4,"         \
    " numeric_scale int4, datetime_precision int4, character_set_name text, collation_name text,"  \
    " column_type text, column_key text, extra text, privileges text, column_comment text, " own   \
    ", udt_schema text, udt_name text"
#define STATISTICS                                                                                 \
    "table_catalog text, table_schema text, table_name text, non_unique int4, index_schema text,"  \
    " index_name text, seq_in_index int4, column_name text, collation text, cardinality int8,"     \
    " sub_part int8, packed text, nullable text, index_type text, comment text,"                   \
    " index_comment text"
#define CHECKS "constraint_catalog text, constraint_schema text, constraint_name text, "
#define CONSTRAINTS                                                                                \
    CHECKS "table_catalog text, table_schema text, table_name text, constraint_type text"
#define MYSQL_CHECKS                                                                               \
    "information_schema.CHECK_CONSTRAINTS JOIN information_schema.TABLE_CONSTRAINTS USING"         \
    " (CONSTRAINT_SCHEMA, CONSTRAINT_NAME)" OF_SCHEMA " AND CONSTRAINT_TYPE = 'CHECK'"
#define LISTED(name, source, columns) "information_schema", name, source, columns
#define SHOWN(name, columns) "levee_catalog", name, SOURCE_DETAILS, columns

/* clang-format off */
static const struct copy {
    struct snapshot_table table;
    /* What follows FROM on the host, with the schema as $1; or a SHOW that takes a table. */
    const char *origin;
    const char *kept; /* what follows FROM h in the snapshot */
    enum { ON_BOTH, ON_MARIADB, ON_MYSQL } servers;
    const char *tested; /* one more of the host's columns, which `kept` reads */
} copies[] = {
    {{LISTED("schemata", SOURCE_TABLES,
             "catalog_name text, schema_name text, default_character_set_name text,"
             " default_collation_name text, sql_path text, schema_owner text")},
     "information_schema.SCHEMATA WHERE SCHEMA_NAME = $1", " WHERE h.schema_name = :schema"},
    {{LISTED("tables", SOURCE_TABLES, TABLES ", max_index_length numeric, temporary text")},
     "information_schema.TABLES" OF_SCHEMA " AND TABLE_TYPE <> 'TEMPORARY'", ITS_TABLE, ON_MARIADB},
    {{LISTED("tables", SOURCE_TABLES, TABLES)},
     "information_schema.TABLES" OF_SCHEMA, ITS_TABLE, ON_MYSQL},
    {{LISTED("views", SOURCE_DETAILS,
             "table_catalog text, table_schema text, table_name text, view_definition text,"
             " check_option text, is_updatable text, definer text, security_type text,"
             " character_set_client text, collation_connection text")},
     "information_schema.VIEWS" OF_SCHEMA, ITS_TABLE},
    {{LISTED("columns", SOURCE_DETAILS, COLUMNS("is_generated text, generation_expression text"))},
     "information_schema.COLUMNS" OF_SCHEMA, ITS_TABLE ITS_COLUMN("column_name"), ON_MARIADB},
    {{LISTED("columns", SOURCE_DETAILS, COLUMNS("generation_expression text, srs_id int8"))},
     "information_schema.COLUMNS" OF_SCHEMA, ITS_TABLE ITS_COLUMN("column_name"), ON_MYSQL},
    {{LISTED("statistics", SOURCE_DETAILS, STATISTICS ", ignored text")},
     "information_schema.STATISTICS" OF_SCHEMA, ITS_TABLE ITS_INDEX, ON_MARIADB},
    {{LISTED("statistics", SOURCE_DETAILS, STATISTICS ", is_visible text, expression text")},
     "information_schema.STATISTICS" OF_SCHEMA, ITS_TABLE ITS_INDEX, ON_MYSQL},
    {{LISTED("check_constraints", SOURCE_DETAILS,
             "constraint_catalog text, constraint_schema text, table_name text,"
             " constraint_name text, level text, check_clause text")},
     "information_schema.CHECK_CONSTRAINTS WHERE CONSTRAINT_SCHEMA = $1", ITS_TABLE ITS_CHECK, ON_MARIADB},
    {{LISTED("check_constraints", SOURCE_DETAILS, CHECKS "check_clause text, table_name text")},
     MYSQL_CHECKS, ITS_TABLE ITS_CHECK, ON_MYSQL},
    /* Its keys come from the raw tables, as on other hosts. */
    {{LISTED("table_constraints", SOURCE_DETAILS, CONSTRAINTS)},
     "(SELECT *, 'CHECK' AS CONSTRAINT_TYPE FROM information_schema.CHECK_CONSTRAINTS) k"
     " WHERE CONSTRAINT_SCHEMA = $1", ITS_TABLE ITS_CHECK, ON_MARIADB, "check_clause"},
    {{LISTED("table_constraints", SOURCE_DETAILS, CONSTRAINTS)},
     MYSQL_CHECKS, ITS_TABLE ITS_CHECK, ON_MYSQL, "check_clause"},

    /* These describe the server, and none of its objects. */
    {{LISTED("engines", SOURCE_CONSTANT,
             "engine text, support text, comment text, transactions text, xa text,"
             " savepoints text")},
     "information_schema.ENGINES", ""},
    {{LISTED("character_sets", SOURCE_CONSTANT,
             "character_set_name text, default_collate_name text, description text, maxlen int8")},
     "information_schema.CHARACTER_SETS", ""},
    {{LISTED("collations", SOURCE_CONSTANT,
             "collation_name text, character_set_name text, id int8, is_default text,"
             " is_compiled text, sortlen int8")},
     "information_schema.COLLATIONS", ""},

    /* For snapshot_show.c alone. SHOW spells a default unlike information_schema. */
    {{SHOWN("shown_columns",
            "table_name text, table_schema text, field text, type text, collation text,"
            " nullable text, column_key text, shown_default text, extra text, privileges text,"
            " comment text")},
     "SHOW FULL COLUMNS FROM", THE_TABLE ITS_COLUMN("field")},
    {{SHOWN("shown_tables", "table_name text, table_schema text, name text, create_text text")},
     "SHOW CREATE TABLE", THE_TABLE},
    {{SHOWN("shown_views",
            "table_name text, table_schema text, name text, create_text text, client_set text,"
            " client_collation text")},
     "SHOW CREATE VIEW", THE_TABLE},
};

/* An unsigned number past SQLite's integers would be rounded, and as a blob it is not. */
#define EXACT(column) "iif(CAST(h." column " AS integer) || '' = h." column ","                    \
                      " h." column ", CAST(h." column " AS blob))"
/* A figure would tell how many rows are hidden, or how long or how varied the hidden values are.
 * Until a table's columns are loaded, any of them may be hidden. */
#define FIGURE(column, value)                                                                      \
    {column, "iif(t.is_filtered OR EXISTS (SELECT 1" HIDDEN ") OR t.may_hide AND NOT EXISTS"       \
             " (SELECT 1 FROM raw_columns WHERE owner = t.oid), NULL, " value ")"}
#define NULLABLE(column) "iif(c.nullable, 'YES', h." column ")"
/* A masked column is listed as a plain one, since its expression would not give the mask. */
#define UNLESS_MASKED_GENERATED(plain, column)                                                     \
    {column, "iif(h.extra LIKE '% GENERATED%' AND " IS_MASKED ", " plain ", h." column ")"}

/* The columns whose value is not simply the host's. The host is not asked for an `own` one. */
static const struct change {
    const char *column, *value;
    bool own;
} changes[] = {
    {"table_catalog", "(SELECT alias FROM raw_host)", true},
    {"catalog_name", "(SELECT alias FROM raw_host)", true},
    {"constraint_catalog", "(SELECT alias FROM raw_host)", true},
    {"table_schema", "t.schema", true},
    {"schema_owner", "'levee'", true},
    {"definer", "'levee'", true},
    {"udt_schema", "'pg_catalog'", true},
    {"udt_name", "(SELECT name FROM raw_types WHERE oid = c.type)", true},
    {"view_definition", "t.definition", true},
    /* A broken view's comment is an error that names its tables. */
    {"table_comment", "iif(t.is_view, 'VIEW', coalesce(t.comment, ''))", true},
    {"create_options", "iif(lower(h.engine) IN ('innodb', 'aria', 'myisam', 'memory'),"
                       " h.create_options, substr(h.create_options, 1, 0))"},
    {"column_default", "iif(c.default_value NOT NULL, h.column_default, iif(c.nullable AND"
                       " (h.column_default = 'NULL' OR " IS_MASKED " AND " OF_MARIADB "),"
                       " 'NULL', NULL))"},
    {"shown_default", "iif(c.default_value NOT NULL OR h.shown_default = 'NULL',"
                      " h.shown_default, NULL)"},
    {"max_data_length", EXACT("max_data_length")},
    {"max_index_length", EXACT("max_index_length")},
    FIGURE("auto_increment", EXACT("auto_increment")), FIGURE("data_free", EXACT("data_free")),
    FIGURE("table_rows", "h.table_rows"), FIGURE("avg_row_length", "h.avg_row_length"),
    FIGURE("data_length", "h.data_length"), FIGURE("index_length", "h.index_length"),
    FIGURE("checksum", "h.checksum"), FIGURE("update_time", "h.update_time"),
    FIGURE("cardinality", "h.cardinality"),
    {"ordinal_position", "c.position", true},
    {"is_nullable", NULLABLE("is_nullable")},
    {"column_comment", "coalesce(c.comment, '')", true},
    {"column_key", "iif(EXISTS (SELECT 1" HIDDEN "), " SNAPSHOT_COLUMN_KEY ", h.column_key)"},
    UNLESS_MASKED_GENERATED("''", "extra"), UNLESS_MASKED_GENERATED("'NEVER'", "is_generated"),
    UNLESS_MASKED_GENERATED("iif(" OF_MARIADB ", NULL, '')", "generation_expression"),
};
/* clang-format on */

_Static_assert(COUNT_OF(copies) <= 64, "snapshot.copied has a bit for each");

bool snapshot_is_mariadb(const struct snapshot *snapshot)
{
    return snapshot->host && strstr(host_info(snapshot->host)->product, "MariaDB");
}

static bool is_show(const struct copy *copy)
{
    return strncmp(copy->origin, "SHOW", strlen("SHOW")) == 0;
}

const struct snapshot_table *snapshot_find_copy(const struct snapshot *snapshot, const char *schema,
                                                const char *name, bool for_show)
{
    if (!snapshot->host || snapshot->facts.dialect != DIALECT_MYSQL)
        return NULL;
    for (const struct copy *copy = copies; copy < copies + COUNT_OF(copies); copy++)
        if (strcmp(copy->table.schema, schema) == 0 && strcasecmp(copy->table.name, name) == 0 &&
            copy->servers != (snapshot_is_mariadb(snapshot) ? ON_MYSQL : ON_MARIADB) &&
            (for_show || !is_show(copy)))
            return &copy->table;
    return NULL;
}

static const struct copy *copy_of(const struct snapshot_table *table)
{
    for (size_t i = 0; i < COUNT_OF(copies); i++)
        if (table == &copies[i].table)
            return &copies[i];
    return NULL;
}

bool snapshot_is_copy(const struct snapshot_table *table)
{
    return copy_of(table) != NULL;
}

/* One copy being made. */
struct copying {
    struct snapshot *snapshot;
    const struct copy *copy;
    struct host_error *error;
    struct arena arena;
    const char *asked; /* the select list for the host */
    size_t asked_count;
    sqlite3_stmt *insert;
};

static struct change change_of(const struct copy *copy, const char *column, struct arena *arena)
{
    for (size_t i = 0; i < COUNT_OF(changes); i++)
        if (strcmp(changes[i].column, column) == 0)
            return changes[i];
    if (is_show(copy) && strcmp(column, "table_name") == 0)
        return (struct change){column, "t.name", true};
    /* The catalog of indexes has columns of these names too. */
    if (is_show(copy) && strcmp(column, "nullable") == 0)
        return (struct change){column, NULLABLE("nullable")};
    if (is_show(copy) && strcmp(column, "comment") == 0)
        return (struct change){column, "coalesce(c.comment, '')"};
    return (struct change){column, arena_printf(arena, "h.%s", column)};
}

/* The host's row is bound to the INSERT, so that one that is not kept is never stored. */
static bool prepare_insert(struct copying *job)
{
    const struct snapshot_table *table = &job->copy->table;
    struct buf asked = {0}, bound = {0}, values = {0};
    char *rest = arena_strdup(&job->arena, table->columns);

    for (char *column; (column = strsep(&rest, ","));) {
        column += strspn(column, " ");
        column[strcspn(column, " ")] = '\0';
        struct change change = change_of(job->copy, column, &job->arena);

        buf_printf(&values, "%s%s", values.length ? ", " : "", change.value);
        if (change.own)
            continue;
        buf_printf(&asked, "%s`%s`", asked.length ? ", " : "", column);
        buf_printf(&bound, "%s? AS %s", bound.length ? ", " : "", column);
        job->asked_count++;
    }
    if (job->copy->tested) {
        buf_printf(&asked, ", `%s`", job->copy->tested);
        buf_printf(&bound, ", ? AS %s", job->copy->tested);
        job->asked_count++;
    }
    job->asked = arena_keep(&job->arena, &asked);
    const char *sql = arena_printf(&job->arena, "INSERT INTO %s.%s SELECT %s FROM (SELECT %s) h%s",
                                   table->schema, table->name, arena_keep(&job->arena, &values),
                                   arena_keep(&job->arena, &bound), job->copy->kept);

    return sqlite3_prepare_v2(job->snapshot->database, sql, -1, &job->insert, NULL) == SQLITE_OK ||
           snapshot_fail(job->snapshot, job->error);
}

static bool store_rows(struct copying *job, const struct host_rows *rows,
                       struct qualified_name table)
{
    sqlite3_stmt *insert = job->insert;

    if (rows->count > 0 && rows->columns < job->asked_count)
        return host_refuse(job->error, "0A000",
                           "the host does not answer %s as MariaDB or MySQL would; read "
                           "levee_catalog instead",
                           job->copy->origin);
    for (size_t row = 0; row < rows->count; row++) {
        sqlite3_bind_text(insert, sqlite3_bind_parameter_index(insert, ":schema"), table.schema, -1,
                          SQLITE_STATIC);
        sqlite3_bind_text(insert, sqlite3_bind_parameter_index(insert, ":name"), table.name, -1,
                          SQLITE_STATIC);
        for (size_t i = 0; i < job->asked_count; i++)
            sqlite3_bind_text(insert, (int)i + 1, rows->cells[row * rows->columns + i], -1,
                              SQLITE_STATIC);
        if (sqlite3_step(insert) != SQLITE_DONE)
            return snapshot_fail(job->snapshot, job->error);
        sqlite3_reset(insert);
    }
    return true;
}

/* Without a name, it copies the rows of the whole schema. */
static bool copy_listed(struct copying *job, struct qualified_name table)
{
    bool takes_schema = table.schema != NULL;
    const char *sql = arena_printf(&job->arena, "SELECT %s FROM %s%s", job->asked,
                                   job->copy->origin, table.name ? " AND TABLE_NAME = $2" : "");
    const char *const arguments[] = {table.schema, table.name, NULL};
    struct host_rows rows;

    return host_query(job->snapshot->host, sql, takes_schema ? arguments : NULL, &job->arena, &rows,
                      job->error) &&
           store_rows(job, &rows, table);
}

/* Calls copy_listed for each schema that has a permitted table, or one called `name`. */
static bool copy_schemas(struct copying *job, const char *name)
{
    struct snapshot *snapshot = job->snapshot;
    sqlite3_stmt *schemas;
    bool copied = true;
    int status = sqlite3_prepare_v2(snapshot->database,
                                    name ? "SELECT schema FROM raw_tables WHERE name = ? ORDER BY 1"
                                         : "SELECT name FROM raw_schemas ORDER BY 1",
                                    -1, &schemas, NULL);

    if (status != SQLITE_OK)
        return snapshot_fail(snapshot, job->error);
    if (name)
        sqlite3_bind_text(schemas, 1, name, -1, SQLITE_STATIC);
    while (copied && (status = sqlite3_step(schemas)) == SQLITE_ROW) {
        const char *schema = (const char *)sqlite3_column_text(schemas, 0);

        copied = schema ? copy_listed(job, (struct qualified_name){schema, name})
                        : snapshot_fail(snapshot, job->error);
    }
    if (copied && status != SQLITE_DONE)
        copied = snapshot_fail(snapshot, job->error);
    sqlite3_finalize(schemas);
    return copied;
}

/* The caller has found `table` among the permitted ones. */
static bool copy_shown(struct copying *job, struct qualified_name table)
{
    struct arena *arena = &job->arena;
    const char *sql =
        arena_printf(arena, "%s %s.%s", job->copy->origin, arena_quote(arena, table.schema, '`'),
                     arena_quote(arena, table.name, '`'));
    struct host_rows rows;

    if (!host_query(job->snapshot->host, sql, NULL, arena, &rows, job->error))
        return false;
    if (strstr(job->copy->origin, "CREATE") && rows.columns > 1)
        for (size_t row = 0; row < rows.count; row++)
            if (!snapshot_trim_create(job->snapshot, table, &rows.cells[row * rows.columns + 1],
                                      arena, job->error))
                return false;
    return store_rows(job, &rows, table);
}

static bool copy_rows(struct copying *job, const struct snapshot_need *need)
{
    const struct snapshot_table *table = &job->copy->table;
    const char *sql = arena_printf(&job->arena, "DELETE FROM %s.%s", table->schema, table->name);

    if (strcmp(table->name, "table_constraints") == 0)
        sql = arena_printf(&job->arena, "%s; INSERT INTO %s.%s %s", sql, table->schema, table->name,
                           snapshot_find_table(table->schema, table->name)->rows);
    if (sqlite3_exec(job->snapshot->database, sql, NULL, NULL, NULL) != SQLITE_OK)
        return snapshot_fail(job->snapshot, job->error);
    if (!prepare_insert(job))
        return false;
    if (is_show(job->copy))
        return copy_shown(job, (struct qualified_name){need->schema, need->name});
    if (table->source == SOURCE_CONSTANT)
        return copy_listed(job, (struct qualified_name){0});
    return copy_schemas(job, need->name);
}

bool snapshot_copy(struct snapshot *snapshot, const struct snapshot_table *table,
                   const struct snapshot_need *need, struct host_error *error)
{
    struct copying job = {snapshot, copy_of(table), error};
    uint64_t bit = UINT64_C(1) << (job.copy - copies);
    bool copied = snapshot->copied & bit || copy_rows(&job, need);

    sqlite3_finalize(job.insert);
    arena_free(&job.arena);
    if (copied && !need->name)
        snapshot->copied |= bit;
    return copied;
}
