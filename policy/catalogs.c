/* The names of each engine's catalogs. Those that catalogs_filtered.c lacks are refused. */
#include "policy/catalogs.h"

#include "policy/catalogs_filtered.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

/* clang-format off */

/* The rest of pg_catalog, for a bare name when the host cannot say where it resolves. */
static const char *const other_postgres_relations[] = {
    "pg_aios", "pg_authid", "pg_available_extension*", "pg_backend_memory_contexts", "pg_config",
    "pg_cursors", "pg_db_role_setting", "pg_event_trigger", "pg_file_settings", "pg_group",
    "pg_hba_file_rules", "pg_ident_file_mappings", "pg_init_privs", "pg_largeobject*", "pg_locks",
    "pg_parameter_acl", "pg_prepared_*", "pg_publication_tables", "pg_replication_*",
    "pg_seclabel*", "pg_shadow", "pg_shdepend", "pg_shmem_*", "pg_shseclabel", "pg_statio_*",
    "pg_statistic*", "pg_stats*", "pg_subscription", "pg_subscription_rel", "pg_toast_*",
    "pg_transform", "pg_user_mapping*", "pg_wait_events", NULL};

/* Extensions put these in ordinary schemas. They show other sessions' SQL or every table's name. */
static const char *const extension_statistics[] = {
    "pg_stat_*", "pg_buffercache", "pg_qualstats*", "pg_store_plans*", "pg_wait_sampling_*", NULL};

/* Of the functions that the next list's patterns match, those that look at no object. */
static const char *const plain_functions[] = {
    "pg_backend_pid", "pg_char_to_encoding", "pg_client_encoding",
    "pg_collation_for",
    "pg_column_compression", "pg_column_size", "pg_encoding_max_length", "pg_encoding_to_char",
    "pg_get_keywords", "pg_indexam_has_property", "pg_is_in_recovery", "pg_is_other_temp_schema",
    "pg_jit_available", "pg_lsn", "pg_my_temp_schema", "pg_options_to_table",
    "pg_postmaster_start_time", "pg_size_bytes", "pg_size_pretty", "pg_sleep", "pg_sleep_for",
    "pg_sleep_until", "pg_trigger_depth", NULL};

/* An input function such as array_in makes a value of any type that it is given the OID of. */
static const char *const refused_functions[] = {
    "pg_*", "_pg_index_position", "aclcontains", "aclinsert", "aclitem*", "aclremove",
    "amvalidate", "array_in", "binary_upgrade_*", "brin_desummarize_range", "brin_summarize_*",
    "currtid*", "domain_in", "enum_in", "fmgr_*", "gin_clean_pending_list",
    "has_foreign_data_wrapper_privilege", "has_language_privilege", "has_largeobject_privilege",
    "has_parameter_privilege", "has_server_privilege", "has_tablespace_privilege", "makeaclitem",
    "multirange_in", "plpgsql_*", "range_in", "record_in", "regclass*", "regnamespace*",
    "regoperator*", "regprocedure*", "regrole*", "regtype*", "satisfies_hash_partition",
    "to_regoperator", "to_regprocedure", "to_regrole", "to_regtypemod", NULL};

static const char *const refused_types[] = {
    "_aclitem", "_regclass", "_regnamespace", "_regoperator", "_regprocedure",
    "_regrole", "_regtype", "aclitem", "regdatabase", "_regdatabase", NULL};

/* Oracle's dictionary is ALL_, USER_, DBA_ or CDB_ before one of these. The prefixes alone would
 * take all_orders and user_accounts too. */
static const char *const oracle_views[] = {
    "all_tables", "arguments", "audit_*", "catalog", "clusters", "col_comments", "col_privs*",
    "coll_types", "cons_columns", "constraints", "db_links", "dependencies", "directories",
    "errors", "extents", "external_*", "free_space", "histograms", "identifiers", "ind_*",
    "indexes", "java_*", "jobs", "libraries", "lob_*", "lobs", "mview*", "nested_table*",
    "object_tables", "objects", "part_col_statistics", "part_histograms", "part_indexes",
    "part_key_columns", "part_tables", "password_limits", "plsql_*", "procedures", "recyclebin",
    "role_privs", "scheduler_*", "segments", "sequences", "source", "source_ae", "statements",
    "stored_settings", "synonyms", "sys_privs", "tab_*", "tables", "tablespaces", "trigger_cols",
    "triggers", "ts_quotas", "type_attrs", "type_methods", "unused_col_tabs",
    "updatable_columns", "users", "views", "xml_*", NULL};

/* SQL Server's compatibility views, which need no schema. */
static const char *const sql_server_views[] = {
    "sysaltfiles", "syscacheobjects", "syscolumns", "syscomments", "sysconfigures",
    "sysconstraints", "syscurconfigs", "sysdatabases", "sysdepends", "sysdevices",
    "sysfilegroups", "sysfiles", "sysforeignkeys", "sysfulltextcatalogs", "sysindexes",
    "sysindexkeys", "syslockinfo", "syslogins", "sysmembers", "sysobjects", "sysoledbusers",
    "sysperfinfo", "syspermissions", "sysprocesses", "sysprotects", "sysreferences",
    "sysremotelogins", "sysservers", "systypes", "sysusers", NULL};

static const char *const sqlite_relations[] = {
    "sqlite_*", "pragma_*", "dbstat", "bytecode", "tables_used", NULL};

/* Oracle, Firebird and Informix; a generic host can be any engine. */
static const char *const generic_relations[] = {
    "dba_*", "cdb_*", "v$*", "gv$*", "v_$*", "gv_$*", "x$*", "all_policies", "all_types", "cat",
    "cols", "dict", "dict_columns", "dictionary", "global_name", "recyclebin", "role_role_privs",
    "role_sys_privs", "role_tab_privs", "session_privs", "session_roles", "tab",
    "table_privileges", "tabs", "rdb$*", "mon$*", "sec$*", "systables", "duckdb_*", NULL};

/* Virtuoso keeps its own tables beside the administrator's, in the schema DBA. */
static const char *const virtuoso_relations[] = {
    "sys_*", "table_cols", "all_col_*", "user_col_*", "sparql_bindings_*", "repl_accounts",
    "tp_item", "dav_dir", NULL};

static const char *const generic_schemas[] = {
    "sys", "system", "mysql", "performance_schema", "syscat", "sysibm", "sysibmadm", "sysstat",
    "qsys2", "dbc", "account_usage", "audsys", "ctxsys", "mdsys", "xdb", "pg_toast", NULL};

/* clang-format on */

static bool name_matches(const char *pattern, const char *name)
{
    size_t length;

    if ((pattern[0] | 0x20) != (name[0] | 0x20))
        return false;
    length = strlen(pattern);
    return pattern[length - 1] == '*' ? strncasecmp(pattern, name, length - 1) == 0
                                      : strcasecmp(pattern, name) == 0;
}

bool catalog_name_in(const char *const *list, const char *name)
{
    for (; name && *list; list++)
        if (name_matches(*list, name))
            return true;
    return false;
}

/* Other engines do not fold names, and their tools ask for PostgreSQL's catalogs too. */
struct folded_name {
    char text[64];
};

static struct folded_name fold(const char *name)
{
    struct folded_name folded = {0};

    for (size_t i = 0; name[i] && i < sizeof folded.text - 1; i++)
        folded.text[i] = (char)tolower((unsigned char)name[i]);
    return folded;
}

static bool is_filtered_function(const char *name)
{
    const struct catalog_function *function = catalog_find_function(fold(name).text);

    return function && function->treatment != TREAT_TRUE_TYPE;
}

static enum catalog_use postgres_relation_use(const char *schema, const char *name)
{
    if (schema && catalog_has_word("information_schema pg_catalog", schema))
        return catalog_find_relation(schema, fold(name).text) ? CATALOG_FILTERED : CATALOG_REFUSED;
    if (catalog_name_in(NAME_LIST("pg_toast*", "levee_catalog"), schema))
        return CATALOG_REFUSED;
    if (strncmp(name, "pg_", 3) != 0)
        return CATALOG_UNRELATED;
    if (!schema && catalog_find_relation("pg_catalog", fold(name).text))
        return CATALOG_FILTERED;
    if (catalog_name_in(extension_statistics, name) ||
        (!schema && catalog_name_in(other_postgres_relations, name)))
        return CATALOG_REFUSED;
    return CATALOG_UNRELATED;
}

static bool is_oracle_view(const char *name)
{
    return catalog_name_in(NAME_LIST("all_*", "user_*"), name) &&
           catalog_name_in(oracle_views, strchr(name, '_') + 1);
}

static bool is_catalog(enum dialect dialect, const char *schema, const char *name)
{
    if (catalog_name_in(NAME_LIST("information_schema", "pg_catalog", "levee_catalog"), schema))
        return true;
    switch (dialect) {
    case DIALECT_SQLITE:
        return catalog_name_in(sqlite_relations, name);
    case DIALECT_MYSQL:
        return catalog_name_in(NAME_LIST("mysql", "sys", "performance_schema"), schema);
    case DIALECT_TSQL:
        return catalog_name_in(NAME_LIST("sys"), schema) || catalog_name_in(sql_server_views, name);
    default:
        return catalog_name_in(generic_schemas, schema) ||
               (catalog_name_in(NAME_LIST("dba"), schema) &&
                catalog_name_in(virtuoso_relations, name)) ||
               catalog_name_in(generic_relations, name) || is_oracle_view(name) ||
               catalog_name_in(sql_server_views, name) || catalog_name_in(sqlite_relations, name) ||
               postgres_relation_use(NULL, name) != CATALOG_UNRELATED;
    }
}

enum catalog_use catalog_relation_use(enum dialect dialect, const char *schema, const char *name)
{
    if (dialect == DIALECT_POSTGRES)
        return postgres_relation_use(schema, name);
    return is_catalog(dialect, schema, name) ? CATALOG_REFUSED : CATALOG_UNRELATED;
}

enum catalog_use catalog_function_use(const char *name)
{
    if (is_filtered_function(name))
        return CATALOG_FILTERED;
    if (catalog_name_in(refused_types, name))
        return CATALOG_REFUSED;
    if (catalog_name_in(refused_functions, name) && !catalog_name_in(plain_functions, name))
        return CATALOG_REFUSED;
    return CATALOG_UNRELATED;
}

enum catalog_use catalog_type_use(const char *name)
{
    const struct catalog_kind *kind = catalog_find_kind(fold(name).text);

    if (kind && strcmp(kind->name, kind->type) == 0)
        return CATALOG_FILTERED;
    /* A catalog's row type can have a field of a reg* type, which would print any name. */
    if (catalog_name_in(refused_types, name) ||
        (postgres_relation_use(NULL, name + (name[0] == '_')) != CATALOG_UNRELATED &&
         !is_filtered_function(name)))
        return CATALOG_REFUSED;
    return CATALOG_UNRELATED;
}
