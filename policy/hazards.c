/*
 * What is dangerous on each engine. A pattern that could also be someone's column ends in "(", or
 * starts with "^" for the start of the statement. A ' stands for any string.
 */
#include "policy/hazards.h"

#include <stddef.h>

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})
#define NONE ((const char *const[]){NULL})

/* The lists are grouped by reason, which the formatter would undo. */
/* clang-format off */

const char *const hazards_everywhere[] = {
    "xp_cmdshell", "OPENROWSET", "OPENDATASOURCE", "xp_regread", "sp_oacreate", "BULK INSERT", NULL,
};

const struct hazards hazards_by_dialect[DIALECT_COUNT] = {
    [DIALECT_POSTGRES] = {
        .patterns = LIST(
            "pg_read_file", "pg_read_file_old", "pg_read_binary_file", "pg_stat_file", "pg_ls_*",
            "pg_logdir_ls", "pg_file_write", "pg_file_rename", "pg_file_unlink", "pg_file_sync",
            "lo_import", "lo_export", "dblink (", "dblink_* (", "TO PROGRAM '", "FROM PROGRAM '"),
        .bypassing_functions = LIST(
            /* They run query text, or read a table that is named in a string. */
            "*_to_xml", "*_to_xmlschema", "*_to_xml_and_xmlschema", "ts_stat", "ts_rewrite",
            "crosstab*", "connectby", "xpath_table", "get_raw_page", "pg_logical_slot_*",
            /* It changes the role, the search path, the lexical rules and the second wall. */
            "set_config",
            /* They reach files or other servers. */
            "xslt_process", "dblink*", "http", "http_*"),
        .refused_functions = LIST(
            /* Administration, locks and statistics. A newer release's additions fall here too,
             * as do all volatile functions; those that show hidden objects are in catalogs.c. */
            "pg_*", "txid_status",
            /* Large objects, sequences and settings. */
            "lo_*", "loread", "lowrite", "nextval", "currval", "lastval", "setval", "setseed",
            "current_setting",
            /* The host's address and login, and the text that Levee really sent. */
            "inet_client_*", "inet_server_*", "getpgusername", "current_query", "ssl_client_*",
            /* PostGIS and TimescaleDB tell of any table that they are given the name of. */
            "st_estimatedextent", "st_estimated_extent", "_postgis_*", "show_chunks"),
        .harmless_functions = LIST(
            "random", "random_normal", "gen_random_uuid", "uuidv4", "uuidv7", "array_shuffle",
            "array_sample", "clock_timestamp", "timeofday", "pg_sleep", "pg_sleep_for",
            "pg_sleep_until", "pg_typeof", "pg_collation_for", "pg_column_size",
            "pg_column_compression", "pg_size_pretty", "pg_size_bytes", "pg_backend_pid",
            "pg_client_encoding", "pg_encoding_to_char", "pg_char_to_encoding",
            "pg_encoding_max_length", "pg_get_keywords", "pg_options_to_table", "pg_lsn",
            "pg_is_in_recovery", "pg_postmaster_start_time", "pg_jit_available", "pg_trigger_depth",
            "pg_indexam_has_property", "pg_is_other_temp_schema", "pg_my_temp_schema"),
        .writers_reads = LIST(
            "currval", "lastval", "pg_advisory_unlock", "pg_advisory_unlock_shared",
            "pg_advisory_unlock_all"),
        /* A transaction that has only read may be ended unasked, which would drop its locks. */
        .writers_writes = LIST(
            "nextval", "setval", "pg_advisory_xact_lock", "pg_advisory_xact_lock_shared",
            "pg_try_advisory_xact_lock", "pg_try_advisory_xact_lock_shared"),
        .session_locks = LIST(
            "pg_advisory_lock", "pg_advisory_lock_shared", "pg_try_advisory_lock",
            "pg_try_advisory_lock_shared"),
        /* Not uuid_generate_v1, which holds the host's MAC address, nor pg_trgm's set_limit. */
        .harmless_in_extensions = LIST(
            "uuid-ossp.uuid_generate_v1mc", "uuid-ossp.uuid_generate_v4",
            "pgcrypto.gen_random_bytes", "pgcrypto.gen_salt", "pgcrypto.pgp_sym_encrypt",
            "pgcrypto.pgp_sym_encrypt_bytea", "pgcrypto.pgp_pub_encrypt",
            "pgcrypto.pgp_pub_encrypt_bytea"),
        .unlock_all = "SELECT pg_catalog.pg_advisory_unlock_all()",
        .builtin_schemas = LIST("pg_catalog", "information_schema"),
        .temporary_schema = "pg_temp",
    },
    [DIALECT_MYSQL] = {
        .patterns = LIST(
            "INTO OUTFILE", "INTO DUMPFILE", "load_file (", "^ LOAD DATA", "^ LOAD XML",
            "^ INSTALL PLUGIN", "^ INSTALL SONAME", "sys_exec (", "sys_eval (",
            "spider_*direct_sql (", "DATA DIRECTORY =", "INDEX DIRECTORY =", "ENGINE = FEDERATED*",
            "ENGINE = CONNECT", "ENGINE = SPIDER", "ENGINE = SPHINX", "ENGINE = S3"),
        .bypassing_functions = NONE,
        .refused_functions = LIST(
            "get_lock", "release_lock", "release_all_locks", "is_free_lock", "is_used_lock",
            "service_*_locks", "nextval", "lastval", "setval", "master_pos_wait",
            "master_gtid_wait", "source_pos_wait", "wait_for_executed_gtid_set", "binlog_gtid_pos",
            "wsrep_*", "spider_*", "group_replication_*", "sys_get", "sys_set", "des_encrypt",
            "des_decrypt", "user", "current_user", "session_user", "system_user", "current_role",
            "roles_graphml", "@@*"),
        .harmless_functions = LIST(
            "@@version", "@@version_comment", "@@time_zone", "@@system_time_zone", "@@sql_mode",
            "@@autocommit", "@@in_transaction", "@@character_set_client", "@@character_set_results",
            "@@character_set_connection", "@@character_set_database", "@@character_set_server",
            "@@collation_*", "@@tx_isolation", "@@tx_read_only", "@@transaction_isolation",
            "@@transaction_read_only", "@@lower_case_table_names", "@@max_allowed_packet",
            "@@group_concat_max_len", "@@auto_increment_*", "@@div_precision_increment",
            "@@default_week_format", "@@lc_time_names", "@@identity", "@@last_insert_id",
            "@@warning_count", "@@error_count", "@@foreign_key_checks", "@@timestamp"),
        .writers_reads = LIST("release_lock", "release_all_locks", "is_free_lock", "is_used_lock"),
        .session_locks = LIST("get_lock"),
        .unlock_all = "SELECT RELEASE_ALL_LOCKS()",
        .builtin_schemas = NONE,
    },
    [DIALECT_SQLITE] = {
        .patterns = LIST(
            "^ ATTACH", "^ VACUUM INTO", "load_extension (", "blob_import (", "blob_export (",
            "readfile (", "writefile (", "fsdir (", "zipfile ("),
        .bypassing_functions = LIST("eval", "sha3_query", "fts3_tokenizer", "edit"),
        .refused_functions = LIST(
            "pragma_*", "dbstat", "sqlite_dbpage", "sqlite_stmt", "sqlite_log", "bytecode",
            "tables_used", "rtreecheck", "optimize", "import_*", "export_*"),
        .harmless_functions = NONE,
        .builtin_schemas = NONE,
        .temporary_schema = "temp",
    },
    [DIALECT_TSQL] = {
        .patterns = LIST(
            "OPENQUERY", "xp_dirtree", "xp_subdirs", "xp_fileexist", "xp_fixeddrives",
            "xp_create_subdir", "xp_delete_file*", "xp_copy_file*", "xp_readerrorlog",
            "xp_regwrite", "xp_regdelete*", "xp_regenum*", "xp_reg*multistring",
            "xp_instance_reg*", "xp_servicecontrol", "xp_sendmail", "sp_oamethod",
            "sp_oagetproperty", "sp_oasetproperty", "sp_addlinkedserver", "sp_addextendedproc",
            "sp_execute_external_script", "sp_execute_remote", "sp_invoke_external_rest_endpoint",
            "sp_send_dbmail", "sp_add_jobstep", "fn_xe_file_target_read_file", "fn_get_audit_file*",
            "fn_trace_gettable", "fn_dump_dblog"),
        .bypassing_functions = LIST("fn_dblog"),
        .refused_functions = LIST(
            "user", "current_user", "session_user", "system_user", "suser_*", "user_name",
            "original_login", "host_name", "host_id", "serverproperty", "connectionproperty",
            "loginproperty", "db_name", "file_name", "object_id", "object_name",
            "object_schema_name", "object_definition", "objectproperty*", "col_name", "col_length",
            "columnproperty", "index_col", "indexproperty", "ident_current", "ident_seed",
            "ident_incr", "has_perms_by_name", "has_dbaccess", "applock_*", "fn_my_permissions",
            "fn_listextendedproperty", "fn_virtualfilestats", "dm_*", "nextval", "@@*"),
        .harmless_functions = LIST(
            "@@version", "@@rowcount", "@@identity", "@@trancount", "@@error", "@@datefirst",
            "@@language", "@@langid", "@@spid", "@@max_precision", "@@nestlevel", "@@textsize",
            "@@lock_timeout", "@@options", "@@dbts", "@@fetch_status"),
        .builtin_schemas = NONE,
        .fallback_schema = "dbo",
        .constants_table = "master.*.spt_values",
    },
    /* Oracle, Snowflake, DuckDB, ClickHouse and Virtuoso. */
    [DIALECT_GENERIC] = {
        .patterns = LIST(
            "utl_file .", "utl_http .", "utl_tcp .", "utl_smtp .", "utl_mail .", "utl_inaddr .",
            "dbms_ldap .", "dbms_java .", "dbms_scheduler .", "dbms_cloud .", "httpuritype (",
            "bfilename (", "ORGANIZATION EXTERNAL", "read_csv* (", "read_json* (", "read_parquet (",
            "read_text (", "read_blob (", "file_to_string* (", "string_to_file (", "file_open (",
            "file_delete (", "file_unlink (", "file_dirlist (", "sys_dirlist (", "sys_unlink (",
            "gz_file_open (", "run_executable (", "http_get (", "http_client* (", "smtp_send (",
            "ses_connect (", "xml_uri_get (", "rexecute (", "^ SPARQL",
            "SPARQL DESCRIBE", "SPARQL DEFINE", "SPARQL PREFIX"),
        .bypassing_functions = LIST(
            "identifier", "result_scan", "to_query", "query", "query_table", "dburitype",
            "xdburitype", "xmlquery", "xmltable", "xmlexists", "file", "url", "s3", "remote",
            "remotesecure", "executable", "exec", "exec_*", "call", "system", "xpath_eval",
            "xpath_contains", "xquery_eval", "xslt"),
        .refused_functions = LIST(
            "sys_context", "userenv", "system$*", "get_ddl", "current_account*",
            "current_ip_address", "get_presigned_url", "getenv", "duckdb_*"),
        .harmless_functions = NONE,
        .builtin_schemas = NONE,
    },
};

/* clang-format on */
