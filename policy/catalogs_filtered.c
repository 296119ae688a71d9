/* What may be used of PostgreSQL's catalogs, and what is done with each name. */
#include "policy/catalogs_filtered.h"

#include "base/macros.h"

#include <string.h>

/* clang-format off */

static const struct catalog_relation relations[] = {
    /* No row of these tells of a table. */
    {"pg_am pg_available_extension_versions pg_available_extensions pg_collation pg_conversion "
     "pg_extension pg_foreign_data_wrapper pg_foreign_server pg_language pg_opfamily "
     "pg_publication pg_tablespace pg_timezone_abbrevs pg_timezone_names pg_ts_config "
     "pg_ts_config_map pg_ts_dict pg_ts_parser pg_ts_template"},
    {"pg_amop pg_amproc pg_cast pg_class pg_constraint pg_event_trigger pg_namespace pg_opclass "
     "pg_operator pg_policy pg_proc pg_rewrite pg_statistic_ext pg_transform pg_trigger pg_type",
     {{"oid"}}},
    /* These tell of roles, privileges, other servers and objects that no rule can name. */
    {"pg_auth_members pg_db_role_setting pg_default_acl pg_group pg_init_privs "
     "pg_largeobject_metadata pg_parameter_acl pg_replication_slots pg_seclabel pg_seclabels "
     "pg_shdepend pg_shdescription pg_shseclabel pg_subscription pg_subscription_rel "
     "pg_user_mapping pg_user_mappings", .is_empty = true},
    /* These tell of other sessions, and of the server as a whole. */
    {"pg_locks pg_prepared_xacts pg_stat_activity pg_stat_archiver pg_stat_bgwriter "
     "pg_stat_checkpointer pg_stat_database pg_stat_database_conflicts pg_stat_gssapi pg_stat_io "
     "pg_stat_progress_analyze pg_stat_progress_basebackup pg_stat_progress_cluster "
     "pg_stat_progress_copy pg_stat_progress_create_index pg_stat_progress_vacuum "
     "pg_stat_recovery_prefetch pg_stat_replication pg_stat_replication_slots pg_stat_slru "
     "pg_stat_ssl pg_stat_subscription pg_stat_subscription_stats pg_stat_wal "
     "pg_stat_wal_receiver", .is_empty = true},
    {"pg_stat_all_tables pg_stat_sys_tables pg_stat_user_tables pg_stat_xact_all_tables "
     "pg_stat_xact_sys_tables pg_stat_xact_user_tables pg_statio_all_sequences "
     "pg_statio_all_tables pg_statio_sys_sequences pg_statio_sys_tables pg_statio_user_sequences "
     "pg_statio_user_tables", {{"relid", "pg_class"}}},
    {"pg_stat_all_indexes pg_stat_sys_indexes pg_stat_user_indexes pg_statio_all_indexes "
     "pg_statio_sys_indexes pg_statio_user_indexes", {{"indexrelid", "pg_class"}}},
    {"pg_stat_user_functions pg_stat_xact_user_functions", {{"funcid", "pg_proc"}}},
    {"pg_indexes pg_matviews pg_policies pg_publication_tables pg_rules pg_sequences pg_tables "
     "pg_views", .is_view = true},
    {"pg_aggregate", {{"aggfnoid::pg_catalog.oid", "pg_proc"}}},
    {"pg_attrdef", {{"oid"}, {"adrelid", "pg_class"}}},
    {"pg_attribute", {{"attrelid", "pg_class"}}},
    {"pg_database", .where = "r.datname = pg_catalog.current_database()", JOIN_ALIASES},
    {"pg_depend", {{"objid", CLASS_ANY}, {"refobjid", CLASS_ANY}}},
    {"pg_description", {{"objoid", CLASS_ANY}}},
    {"pg_enum", {{"enumtypid", "pg_type"}}},
    {"pg_foreign_table", {{"ftrelid", "pg_class"}}},
    {"pg_index", {{"indexrelid", "pg_class"}}},
    {"pg_inherits", {{"inhrelid", "pg_class"}, {"inhparent", "pg_class"}}},
    {"pg_partitioned_table", {{"partrelid", "pg_class"}}},
    {"pg_publication_namespace", {{"pnnspid", "pg_namespace"}}},
    {"pg_publication_rel", {{"oid"}, {"prrelid", "pg_class"}}},
    {"pg_range", {{"rngtypid", "pg_type"}}},
    {"pg_roles", .where = "r.rolname = CURRENT_USER OR r.oid = " DATABASE_OWNER},
    {"pg_sequence", {{"seqrelid", "pg_class"}}},
    {"pg_settings", .where = "r.name = a.name", JOIN_SETTINGS},
    {"pg_user", .where = "r.usename = CURRENT_USER"},
};

static const struct catalog_relation information_schema = {
    "attributes character_sets check_constraints collations column_domain_usage column_privileges "
    "column_udt_usage columns constraint_column_usage constraint_table_usage domain_constraints "
    "domains element_types information_schema_catalog_name key_column_usage parameters "
    "referential_constraints role_column_grants role_table_grants routines schemata sequences "
    "table_constraints table_privileges tables triggered_update_columns triggers "
    "user_defined_types view_column_usage view_table_usage views", .is_view = true};

static const struct catalog_function functions[] = {
    {"col_description pg_get_indexdef pg_table_is_visible", TREAT_GUARD, "pg_class"},
    {"pg_get_partition_constraintdef pg_get_partkeydef", TREAT_GUARD, CLASS_PARTITIONING},
    {"pg_stat_get_analyze_count pg_stat_get_autoanalyze_count pg_stat_get_autovacuum_count "
     "pg_stat_get_blocks_fetched pg_stat_get_blocks_hit pg_stat_get_dead_tuples "
     "pg_stat_get_last_analyze_time pg_stat_get_last_autoanalyze_time "
     "pg_stat_get_last_autovacuum_time pg_stat_get_last_vacuum_time pg_stat_get_live_tuples "
     "pg_stat_get_numscans pg_stat_get_tuples_deleted pg_stat_get_tuples_fetched "
     "pg_stat_get_tuples_hot_updated pg_stat_get_tuples_inserted pg_stat_get_tuples_returned "
     "pg_stat_get_tuples_updated pg_stat_get_vacuum_count", TREAT_GUARD, CLASS_FIGURES},
    {"pg_column_is_updatable pg_get_sequence_data pg_index_column_has_property "
     "pg_index_has_property pg_relation_is_publishable pg_relation_is_updatable "
     "row_security_active", TREAT_GUARD, "pg_class", "regclass"},
    {"pg_indexes_size pg_relation_size pg_sequence_last_value pg_table_size "
     "pg_total_relation_size", TREAT_GUARD, CLASS_FIGURES, "regclass"},
    {"has_any_column_privilege has_sequence_privilege has_table_privilege",
     TREAT_GUARD, "pg_class", "regclass", .count_without_role = 2},
    {"has_column_privilege", TREAT_GUARD, "pg_class", "regclass", .count_without_role = 3},
    {"has_function_privilege", TREAT_GUARD, "pg_proc", "regprocedure", .count_without_role = 2},
    {"has_schema_privilege", TREAT_GUARD, "pg_namespace", "schema", .count_without_role = 2},
    {"has_type_privilege", TREAT_GUARD, "pg_type", "regtype", .count_without_role = 2},
    {"format_type pg_type_is_visible", TREAT_GUARD, "pg_type"},
    {"obj_description pg_collation_is_visible pg_conversion_is_visible pg_opclass_is_visible "
     "pg_operator_is_visible pg_opfamily_is_visible pg_ts_config_is_visible pg_ts_dict_is_visible "
     "pg_ts_parser_is_visible pg_ts_template_is_visible", TREAT_GUARD, CLASS_ANY},
    {"pg_function_is_visible pg_get_function_arg_default pg_get_function_arguments "
     "pg_get_function_identity_arguments pg_get_function_result", TREAT_GUARD, "pg_proc"},
    {"pg_get_constraintdef", TREAT_GUARD, "pg_constraint"},
    {"pg_get_expr", TREAT_GUARD, "pg_class", .argument = 1},
    {"pg_get_function_sqlbody pg_get_functiondef", TREAT_GUARD, CLASS_SOURCE},
    {"pg_get_ruledef", TREAT_GUARD, "pg_rewrite"},
    {"pg_get_statisticsobjdef pg_get_statisticsobjdef_columns pg_get_statisticsobjdef_expressions "
     "pg_statistics_obj_is_visible", TREAT_GUARD, "pg_statistic_ext"},
    {"pg_get_triggerdef", TREAT_GUARD, "pg_trigger"},
    {"pg_get_viewdef", TREAT_GUARD, CLASS_SOURCE, "regclass"},
    {"pg_get_serial_sequence", TREAT_GUARD_AS_NAME, "pg_class", "regclass"},
    {"to_regclass", TREAT_GUARD_RESULT, "pg_class", "regclass"},
    {"to_regnamespace", TREAT_GUARD_RESULT, "pg_namespace", "regnamespace"},
    {"to_regtype", TREAT_GUARD_RESULT, "pg_type", "regtype"},
    {"pg_partition_root", TREAT_CONFINE, "pg_class", "regclass"},
    {"pg_typeof", TREAT_CONFINE},
    {"pg_partition_ancestors", TREAT_ANCESTORS, "pg_class", "regclass"},
    {"pg_partition_tree", TREAT_TREE, "pg_class", "regclass"},
    {"pg_describe_object", TREAT_DESCRIPTION, CLASS_ANY, .argument = 1},

    {"current_role current_user session_user user",
     TREAT_CONSTANT, .type = "name", .value = "'levee'", .takes_nothing = true},
    {"system_user", TREAT_CONSTANT, .type = "text", .value = "'levee'", .takes_nothing = true},
    {"getpgusername pg_get_userbyid", TREAT_CONSTANT, .type = "name", .value = "'levee'"},
    {"has_database_privilege pg_has_role",
     TREAT_CONSTANT, .type = "bool", .value = "true", .kept_in_views = true},
    {"acldefault", TREAT_CONSTANT, .type = "text[]", .value = "NULL", .kept_in_views = true},
    {"pg_tablespace_location", TREAT_CONSTANT, .type = "text", .value = "''"},
    {"pg_is_wal_replay_paused", TREAT_CONSTANT, .type = "bool", .value = "false"},
    {"pg_tablespace_size", TREAT_CONSTANT, .type = "int8", .value = "NULL"},
    {"shobj_description", TREAT_CONSTANT, .type = "text", .value = "NULL"},
    {"aclexplode", TREAT_REPLACE, .value = "pg_catalog.aclexplode(NULL)", .kept_in_views = true},
    {"current_catalog current_database", TREAT_DATABASE_NAME, .takes_nothing = true},
    {"pg_database_size", TREAT_DATABASE_SIZE},
    {"current_setting", TREAT_SETTING},
    {"pg_show_all_settings", TREAT_RELATION, .value = "pg_settings", .takes_nothing = true},
    {"oidvectortypes", TREAT_TYPE_LIST},
    {"_pg_truetypid _pg_truetypmod", TREAT_TRUE_TYPE},
    {"pg_available_extension_versions pg_available_extensions pg_extension_update_paths",
     TREAT_AS_IT_IS},
};

static const struct catalog_kind kinds[] = {
    {"regclass", "regclass", "pg_class", "pg_catalog.to_regclass(a)", "42P01", "relation"},
    {"regnamespace", "regnamespace", "pg_namespace", "pg_catalog.to_regnamespace(a)", "3F000",
     "schema"},
    {"schema", "regnamespace", "pg_namespace",
     "pg_catalog.to_regnamespace(pg_catalog.quote_ident(a))", "3F000", "schema"},
    /* Only a type that exists would have its modifier rejected. */
    {"regtype", "regtype", "pg_type",
     "pg_catalog.to_regtype(pg_catalog.regexp_replace(a, '[(].*[)]', ''))", "42704", "type"},
    /* A signature's errors tell which of its types exist, so only a literal is looked up. */
    {"regprocedure", "regprocedure", "pg_proc", NULL, "42883", "function"},
    {"regoperator", "regoperator", "pg_operator", NULL, "42883", "operator"},
    /* There is one role, `levee`, so nothing is looked up. */
    {"regrole", "regrole"},
};

/* clang-format on */

bool catalog_has_word(const char *words, const char *word)
{
    size_t length = strlen(word);

    if (length == 0 || strchr(word, ' '))
        return false;
    for (const char *at = words; (at = strstr(at, word)); at++)
        if ((at == words || at[-1] == ' ') && (at[length] == ' ' || at[length] == '\0'))
            return true;
    return false;
}

const struct catalog_relation *catalog_find_relation(const char *schema, const char *name)
{
    if (strcmp(schema, "information_schema") == 0)
        return catalog_has_word(information_schema.names, name) ? &information_schema : NULL;
    for (size_t i = 0; i < COUNT_OF(relations) && strcmp(schema, "pg_catalog") == 0; i++)
        if (catalog_has_word(relations[i].names, name))
            return &relations[i];
    return NULL;
}

const struct catalog_function *catalog_find_function(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (catalog_has_word(functions[i].names, name))
            return &functions[i];
    return NULL;
}

const struct catalog_kind *catalog_find_kind(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcmp(kinds[i].name, name) == 0)
            return &kinds[i];
    return NULL;
}
