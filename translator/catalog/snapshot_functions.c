/* PostgreSQL's catalog functions in the snapshot, each as a query of the raw tables. */
#include "translator/catalog/snapshot.h"

#include "base/memory.h"
#include "policy/catalogs.h"

#include <stdlib.h>
#include <strings.h>

/* Arguments are ?1, ?2 and ?3, and NULL where the call has fewer. No row gives NULL. */
static const struct function {
    const char *name;
    uint32_t type;
    const char *query;
} functions[] = {
    {"version", OID_TEXT,
     "SELECT 'PostgreSQL 15.0 (Levee " LEVEE_VERSION "'"
     " || coalesce('; dialect ' || dialect || '; ' || product, '') || ')' FROM raw_host"},
    {"current_database", OID_NAME, "SELECT alias FROM raw_host"},
    {"current_catalog", OID_NAME, "SELECT alias FROM raw_host"},
    {"current_schema", OID_NAME, "SELECT schema FROM raw_host"},
    {"current_schemas", OID_TEXT,
     "SELECT iif(?1, levee_array('pg_catalog', schema), levee_array(schema)) FROM raw_host"},
    {"database", OID_TEXT, "SELECT schema FROM raw_host"},
    {"schema", OID_TEXT, "SELECT schema FROM raw_host"},
    {"current_role", OID_NAME, "SELECT 'levee'"},
    {"current_user", OID_NAME, "SELECT 'levee'"},
    {"session_user", OID_NAME, "SELECT 'levee'"},
    {"system_user", OID_NAME, "SELECT 'levee'"},
    {"user", OID_NAME, "SELECT 'levee'"},
    {"pg_get_userbyid", OID_NAME, "SELECT 'levee'"},
    {"now", OID_TIMESTAMPTZ, "SELECT datetime() || '+00'"},
    /* pgAdmin opens with a call that changes nothing. A query of the snapshot can do no more. */
    {"set_config", OID_TEXT,
     "SELECT iif(?2 = current_setting(?1), ?2, levee_raise('0A000',"
     " 'set_config changes nothing on this kind of host; use SET'))"},
    {"pg_client_encoding", OID_NAME, "SELECT 'UTF8'"},
    {"pg_encoding_to_char", OID_NAME, "SELECT 'UTF8'"},
    {"pg_is_in_recovery", OID_BOOL, "SELECT 0"},
    {"pg_is_other_temp_schema", OID_BOOL, "SELECT 0"},
    {"pg_my_temp_schema", OID_OID, "SELECT 0"},
    {"pg_relation_is_publishable", OID_BOOL, "SELECT 0"},
    {"pg_type_is_visible", OID_BOOL, "SELECT 1"},
    {"has_database_privilege", OID_BOOL, "SELECT 1"},
    {"pg_has_role", OID_BOOL, "SELECT 1"},
    {"has_schema_privilege", OID_BOOL, "SELECT 1"},
    {"pg_table_is_visible", OID_BOOL,
     "SELECT t.schema = h.schema FROM raw_tables t, raw_host h"
     " WHERE t.oid = coalesce((SELECT owner FROM raw_indexes WHERE oid = ?1), ?1)"},
    {"format_type", OID_TEXT,
     "SELECT CASE WHEN coalesce(?2, -1) < 0 THEN sql_name"
     " WHEN name IN ('varchar', 'bpchar') THEN sql_name || '(' || (?2 - 4) || ')'"
     " WHEN name = 'numeric' THEN printf('numeric(%d,%d)', (?2 - 4) >> 16, (?2 - 4) & 65535)"
     " ELSE replace(sql_name, ' with', '(' || ?2 || ') with') END FROM raw_types WHERE oid = ?1"},
    {"obj_description", OID_TEXT, "SELECT comment FROM raw_tables WHERE oid = ?1"},
    {"col_description", OID_TEXT,
     "SELECT comment FROM raw_columns WHERE owner = ?1 AND position = ?2"},
    {"pg_get_expr", OID_TEXT, "SELECT ?1"},
    {"pg_get_viewdef", OID_TEXT,
     "SELECT definition FROM raw_tables WHERE oid = levee_regclass_oid(?1)"},
    {"pg_get_indexdef", OID_TEXT,
     "SELECT iif(?2, (SELECT column_name FROM raw_indexes WHERE oid = ?1 AND position = ?2),"
     " printf('CREATE %sINDEX %s ON %s USING btree (%s)', iif(is_unique, 'UNIQUE ', ''),"
     " quote_ident(own_name), levee_regclass_name(owner), "
     "(SELECT group_concat(quote_ident(column_name), ', ') FROM raw_indexes WHERE oid = ?1)))"
     " FROM raw_keys WHERE oid = ?1"},
    {"pg_get_constraintdef", OID_TEXT,
     "SELECT 'PRIMARY KEY (' || group_concat(quote_ident(column_name), ', ') || ')'"
     " FROM raw_indexes WHERE oid = ?1 GROUP BY oid UNION ALL"
     " SELECT printf('FOREIGN KEY (%s) REFERENCES %s(%s)%s%s',"
     " group_concat(quote_ident(column_name), ', '), levee_regclass_name(target),"
     " group_concat(quote_ident(target_column), ', '),"
     " ' ON UPDATE ' || nullif(on_update, 'NO ACTION'),"
     " ' ON DELETE ' || nullif(on_delete, 'NO ACTION'))"
     " FROM raw_foreign_keys WHERE oid = ?1 GROUP BY oid"},
    {"pg_partition_ancestors", OID_OID, "SELECT CAST(?1 AS integer)"},
    {"quote_ident", OID_TEXT,
     "SELECT iif(?1 REGEXP '^[a-z_][a-z0-9_]*$', ?1, '\"' || replace(?1, '\"', '\"\"') || '\"')"},
    {"to_regclass", OID_TEXT, "SELECT levee_regclass_name(levee_find_table(?1))"},

    /* The snapshot knows no sizes, and has none of the objects that the others describe. */
    {"pg_database_size", OID_INT8, "SELECT NULL"},
    {"pg_relation_size", OID_INT8, "SELECT NULL"},
    {"pg_table_size", OID_INT8, "SELECT NULL"},
    {"pg_total_relation_size", OID_INT8, "SELECT NULL"},
    {"pg_size_pretty", OID_TEXT, "SELECT NULL"},
    {"pg_get_serial_sequence", OID_TEXT, "SELECT NULL"},
    {"pg_get_statisticsobjdef_columns", OID_TEXT, "SELECT NULL"},
    {"pg_get_triggerdef", OID_TEXT, "SELECT NULL"},
    {"shobj_description", OID_TEXT, "SELECT NULL"},

    /* Levee's own. Those of a reg* type go from a name to an OID, or back. */
    {"levee_oid", OID_OID,
     "INSERT INTO raw_oids (kind, owner, name) VALUES (?1, ?2, coalesce(?3, ''))"
     " ON CONFLICT DO UPDATE SET oid = oid RETURNING oid"},
    {"levee_find_table", OID_OID,
     "SELECT t.oid FROM raw_tables t, raw_host h WHERE replace(?1, '\"', '') COLLATE NOCASE"
     " IN (t.schema || '.' || t.name, iif(t.schema = h.schema, t.name, NULL))"
     " ORDER BY instr(?1, t.name) = 0"},
    {"levee_regclass_oid", OID_OID,
     "SELECT CASE WHEN ?1 IS NULL OR ?1 REGEXP '^[0-9]+$' THEN CAST(?1 AS integer)"
     " WHEN ?1 IN ('pg_class', 'pg_catalog.pg_class') THEN 1259 ELSE coalesce(levee_find_table(?1),"
     " levee_raise('42P01', printf('relation \"%s\" does not exist', ?1))) END"},
    {"levee_regclass_name", OID_TEXT,
     "SELECT iif(t.schema = h.schema, '', quote_ident(t.schema) || '.') || quote_ident(name)"
     " FROM (SELECT schema, name FROM raw_tables WHERE oid = ?1 UNION ALL"
     " SELECT schema, own_name FROM raw_keys WHERE oid = ?1) t, raw_host h"},
    {"levee_regnamespace_oid", OID_OID,
     "SELECT coalesce((SELECT schema_oid FROM raw_tables WHERE ?1 IN (schema, "
     "quote_ident(schema))),"
     " levee_raise('3F000', printf('schema \"%s\" does not exist', ?1)))"},
    {"levee_regnamespace_name", OID_TEXT,
     "SELECT quote_ident(schema) FROM raw_tables WHERE schema_oid = ?1"},
    {"levee_regtype_oid", OID_OID, "SELECT oid FROM raw_types WHERE ?1 IN (oid, name, sql_name)"},
    {"levee_regtype_name", OID_TEXT, "SELECT sql_name FROM raw_types WHERE oid = ?1"},
    {"levee_regproc_oid", OID_TEXT, "SELECT replace(?1, 'pg_catalog.', '')"},
    {"levee_index_key", OID_TEXT,
     "SELECT group_concat(coalesce((SELECT position FROM raw_columns c WHERE c.owner = i.owner"
     " AND c.name = column_name), 0), ?2) FROM raw_indexes i WHERE oid = ?1"},
    {"levee_foreign_key", OID_TEXT,
     "SELECT array_agg((SELECT position FROM raw_columns c WHERE c.owner = iif(?2, target, f.owner)"
     " AND c.name = iif(?2, target_column, column_name))) FROM raw_foreign_keys f WHERE oid = ?1"},
    {"levee_action", OID_TEXT,
     "SELECT CASE ?1 WHEN 'CASCADE' THEN 'c' WHEN 'RESTRICT' THEN 'r' WHEN 'SET NULL' THEN 'n'"
     " WHEN 'SET DEFAULT' THEN 'd' ELSE 'a' END"},

    /* Arrays are kept in their text form, and levee_elements turns that into JSON. */
    {"array_length", OID_INT4, "SELECT nullif(json_array_length(levee_elements(?1)), 0)"},
    {"array_upper", OID_INT4, "SELECT nullif(json_array_length(levee_elements(?1)), 0)"},
    {"cardinality", OID_INT4, "SELECT json_array_length(levee_elements(?1))"},
    {"array_remove", OID_TEXT,
     "SELECT iif(?1 IS NULL, NULL, coalesce(array_agg(value), '{}'))"
     " FROM json_each(levee_elements(?1)) WHERE value IS NOT ?2"},
    {"array_to_string", OID_TEXT,
     "SELECT iif(?1 IS NULL, NULL, coalesce(group_concat(value, ?2), ''))"
     " FROM json_each(levee_elements(?1))"},
    /* An int2vector has no braces, and counts from 0. */
    {"levee_element", OID_TEXT,
     "SELECT value FROM json_each(levee_elements(?1)) WHERE key = ?2 - (?1 LIKE '{%')"},
    {"levee_series", OID_TEXT,
     "WITH RECURSIVE s(n) AS (SELECT ?1 + 0 WHERE ?1 + 0 <= ?2 + 0 UNION ALL"
     " SELECT n + coalesce(?3, 1) FROM s WHERE n + coalesce(?3, 1) <= ?2 + 0)"
     " SELECT json_group_array(n) FROM s"},
};

struct snapshot_lookup {
    struct snapshot *snapshot;
    const struct function *function;
    sqlite3_stmt *statement; /* NULL until the first call */
};

static void call(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    struct snapshot_lookup *lookup = sqlite3_user_data(context);
    sqlite3 *database = lookup->snapshot->database;
    int status = SQLITE_OK;

    /* Of these functions only levee_oid writes, and it may be prepared already. */
    if (!lookup->statement)
        status =
            sqlite3_prepare_v2(database, lookup->function->query, -1, &lookup->statement, NULL);
    if (status == SQLITE_NOMEM) {
        sqlite3_result_error_nomem(context);
        return;
    }
    if (status != SQLITE_OK ||
        (lookup->snapshot->guarded && !sqlite3_stmt_readonly(lookup->statement))) {
        sqlite3_result_error(context, status ? sqlite3_errmsg(database) : "not authorized", -1);
        return;
    }
    for (int i = 0; i < count && i < sqlite3_bind_parameter_count(lookup->statement); i++)
        sqlite3_bind_value(lookup->statement, i + 1, arguments[i]);
    status = sqlite3_step(lookup->statement);
    if (status == SQLITE_ROW)
        sqlite3_result_value(context, sqlite3_column_value(lookup->statement, 0));
    else if (status == SQLITE_NOMEM)
        sqlite3_result_error_nomem(context);
    else if (status != SQLITE_DONE)
        sqlite3_result_error(context, sqlite3_errmsg(database), -1);
    sqlite3_reset(lookup->statement);
    sqlite3_clear_bindings(lookup->statement);
}

bool snapshot_add_functions(struct snapshot *snapshot)
{
    snapshot->lookups = memory_alloc(COUNT_OF(functions) * sizeof *snapshot->lookups);
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        snapshot->lookups[i] = (struct snapshot_lookup){snapshot, &functions[i]};
        if (sqlite3_create_function(snapshot->database, functions[i].name, -1, SQLITE_UTF8,
                                    &snapshot->lookups[i], call, NULL, NULL) != SQLITE_OK)
            return false;
    }
    return true;
}

void snapshot_free_functions(struct snapshot *snapshot)
{
    for (size_t i = 0; snapshot->lookups && i < COUNT_OF(functions); i++)
        sqlite3_finalize(snapshot->lookups[i].statement);
    free(snapshot->lookups);
    snapshot->lookups = NULL;
}

uint32_t snapshot_function_type(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (strcasecmp(functions[i].name, name) == 0)
            return functions[i].type;
    if (catalog_name_in(NAME_LIST("count", "sum", "row_number", "rank", "dense_rank"), name))
        return OID_INT8;
    if (catalog_name_in(NAME_LIST("generate_subscripts", "length", "char_length", "instr", "strpos",
                                  "pg_backend_pid"),
                        name))
        return OID_INT4;
    if (catalog_name_in(NAME_LIST("exists", "bool_and", "bool_or"), name))
        return OID_BOOL;
    if (catalog_name_in(NAME_LIST("round"), name))
        return OID_NUMERIC;
    if (catalog_name_in(NAME_LIST("avg"), name))
        return OID_FLOAT8;
    if (catalog_name_in(NAME_LIST("min", "max", "abs", "coalesce", "ifnull", "nullif"), name))
        return OID_UNSPECIFIED;
    return OID_TEXT;
}
