/* Each engine's habits, and the queries of its catalog that a preview makes. */
#include "translator/preview/engines.h"

#include "translator/postgres/lookup.h"
#include "translator/sqlite/sqlite.h"

#include <string.h>
#include <strings.h>

#define POSTGRES_ACTION(code)                                                                      \
    "CASE " code " WHEN 'c' THEN 'CASCADE' WHEN 'n' THEN 'SET NULL' WHEN 'd' THEN 'SET DEFAULT'"   \
    " ELSE 'NO ACTION' END"

static const struct preview_engine postgres = {
    .quote = '"',
    .count = "pg_catalog.count",
    .volatile_functions = (const char *const[]){NULL},
    .errors_abort = true,
    /* JIT is off while this runs, and so stays off: compiling would outlast a preview's time. */
    .setup_sql = "SELECT pg_catalog.set_config(" POSTGRES_SAVED_JIT ", 'off', true)",
    .casts_values = true,
    .cascades_fire_triggers = true,
    .size_sql = "SELECT reltuples::pg_catalog.int8, pg_catalog.row_security_active(oid)"
                " FROM pg_catalog.pg_class WHERE oid = " THE_TABLE,
    /* A partitioned table's key has a copy on each of its partitions. */
    .keys_sql = "SELECT k.oid, n.nspname, t.relname, a.attname, "
                "ta.attname, " POSTGRES_ACTION("k.confupdtype") ", " POSTGRES_ACTION(
                    "k.confdeltype") " FROM pg_catalog.pg_constraint k"
                                     " JOIN pg_catalog.pg_class t ON t.oid = k.conrelid"
                                     " JOIN pg_catalog.pg_namespace n ON n.oid = "
                                     "t.relnamespace"
                                     " CROSS JOIN pg_catalog.generate_subscripts(k.conkey, "
                                     "1) AS place"
                                     " JOIN pg_catalog.pg_attribute a ON a.attrelid = "
                                     "k.conrelid AND a.attnum = k.conkey[place]"
                                     " JOIN pg_catalog.pg_attribute ta ON ta.attrelid = "
                                     "k.confrelid"
                                     "  AND ta.attnum = k.confkey[place]"
                                     " WHERE k.contype = 'f' AND k.confrelid = " THE_TABLE
                                     " AND NOT EXISTS (SELECT"
                                     "  FROM pg_catalog.pg_constraint WHERE oid = "
                                     "k.conparentid AND confrelid = k.confrelid)"
                                     " ORDER BY 2, 3, 1, place",
    .triggers_sql = "SELECT tgname, pg_catalog.pg_get_triggerdef(oid) FROM pg_catalog.pg_trigger"
                    " WHERE NOT tgisinternal AND tgenabled IN ('O', 'A') AND tgrelid = " THE_TABLE
                    " ORDER BY 1",
};

static const struct preview_engine mysql = {
    .quote = '`',
    .count = "count",
    .volatile_functions =
        (const char *const[]){"rand", "random_bytes", "uuid", "uuid_short", "uuid_v*", "sys_guid",
                              "sysdate", "sleep", "benchmark", "last_insert_id", "row_count",
                              "found_rows", "nextval", "setval", "*_lock", "*_locks", NULL},
    .ignores_case = true,
    .assigns_in_order = true,
    .needs_distinct_names = true,
    .locking_sql = "SHOW VARIABLES WHERE Variable_name IN ('tx_isolation', "
                   "'transaction_isolation') AND Value = 'SERIALIZABLE'",
    .size_sql = "SELECT TABLE_ROWS, 'f' FROM information_schema.TABLES"
                " WHERE TABLE_SCHEMA = $1 AND TABLE_NAME = $2",
    .keys_sql =
        "SELECT CONCAT(k.TABLE_SCHEMA, '.', k.TABLE_NAME, '.', k.CONSTRAINT_NAME), k.TABLE_SCHEMA,"
        " k.TABLE_NAME, k.COLUMN_NAME, k.REFERENCED_COLUMN_NAME, r.UPDATE_RULE, r.DELETE_RULE"
        " FROM information_schema.KEY_COLUMN_USAGE k"
        " JOIN information_schema.REFERENTIAL_CONSTRAINTS r"
        "  ON r.CONSTRAINT_SCHEMA = k.CONSTRAINT_SCHEMA AND r.TABLE_NAME = k.TABLE_NAME"
        "  AND r.CONSTRAINT_NAME = k.CONSTRAINT_NAME"
        " WHERE k.REFERENCED_TABLE_SCHEMA = $1 AND k.REFERENCED_TABLE_NAME = $2"
        " ORDER BY 1, k.ORDINAL_POSITION",
    .triggers_sql = "SELECT TRIGGER_NAME, EVENT_MANIPULATION FROM information_schema.TRIGGERS"
                    " WHERE EVENT_OBJECT_SCHEMA = $1 AND EVENT_OBJECT_TABLE = $2 ORDER BY 1",
};

static const struct preview_engine sqlite = {
    .quote = '"',
    .count = "count",
    .volatile_functions = (const char *const[]){"random", "randomblob", NULL},
    .ignores_case = true,
    .cascades_fire_triggers = true,
    /* A key that names no columns refers to the primary key. */
    .keys_sql = "SELECT t.name || '.' || k.id, t.schema, t.name, k.\"from\", ifnull(k.\"to\","
                "  (SELECT name FROM pragma_table_info($2, $1) WHERE pk = k.seq + 1)),"
                " k.on_update, k.on_delete"
                " FROM pragma_table_list t, pragma_foreign_key_list(t.name, t.schema) k"
                " WHERE t.schema = $1 AND t.type = 'table' AND k.\"table\" = $2 COLLATE NOCASE"
                " AND (SELECT foreign_keys FROM pragma_foreign_keys) ORDER BY 1, k.seq",
    .triggers_sql = "SELECT name, sql FROM " SQLITE_OBJECTS " WHERE type = 'trigger'"
                    " AND schema IN ($1, 'temp') AND tbl_name = $2 COLLATE NOCASE ORDER BY 1",
};

const struct preview_engine *preview_engine_of(enum dialect dialect)
{
    static const struct preview_engine *const engines[DIALECT_COUNT] = {
        [DIALECT_POSTGRES] = &postgres, [DIALECT_MYSQL] = &mysql, [DIALECT_SQLITE] = &sqlite};

    return engines[dialect];
}

bool preview_same_name(const struct preview_engine *engine, const char *one, const char *other)
{
    return (engine->ignores_case ? strcasecmp : strcmp)(one, other) == 0;
}
