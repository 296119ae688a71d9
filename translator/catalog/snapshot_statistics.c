/*
 * What graphical tools read of PostgreSQL beside the schema. The snapshot has no figures, so those
 * of a table or index are NULL, and the views of sessions and of the server have no rows.
 */
#include "translator/catalog/snapshot.h"

#define TABLE "relid oid, schemaname name, relname name, "
#define INDEX "relid oid, indexrelid oid, schemaname name, relname name, indexrelname name, "
#define TABLE_USE                                                                                  \
    TABLE "seq_scan int8, seq_tup_read int8, idx_scan int8, idx_tup_fetch int8, n_tup_ins int8,"   \
          " n_tup_upd int8, n_tup_del int8, n_tup_hot_upd int8, n_live_tup int8, n_dead_tup int8," \
          " n_mod_since_analyze int8, n_ins_since_vacuum int8, last_vacuum timestamptz,"           \
          " last_autovacuum timestamptz, last_analyze timestamptz, last_autoanalyze timestamptz,"  \
          " vacuum_count int8, autovacuum_count int8, analyze_count int8, autoanalyze_count int8"
#define TABLE_IO                                                                                   \
    TABLE "heap_blks_read int8, heap_blks_hit int8, idx_blks_read int8, idx_blks_hit int8,"        \
          " toast_blks_read int8, toast_blks_hit int8, tidx_blks_read int8, tidx_blks_hit int8"
#define INDEX_USE INDEX "idx_scan int8, idx_tup_read int8, idx_tup_fetch int8"
#define INDEX_IO INDEX "idx_blks_read int8, idx_blks_hit int8"

#define FOUR_NULLS ", NULL, NULL, NULL, NULL"
#define EACH_TABLE(figures)                                                                        \
    "SELECT oid, schema, name" figures " FROM raw_tables WHERE NOT is_view ORDER BY 2, 3"
#define EACH_INDEX(figures)                                                                        \
    "SELECT owner, oid, schema, table_name, own_name" figures " FROM raw_keys ORDER BY 3, 4, 5"
#define TABLE_USE_ROWS EACH_TABLE(FOUR_NULLS FOUR_NULLS FOUR_NULLS FOUR_NULLS FOUR_NULLS)
#define TABLE_IO_ROWS EACH_TABLE(FOUR_NULLS FOUR_NULLS)
#define INDEX_USE_ROWS EACH_INDEX(", NULL, NULL, NULL")
#define INDEX_IO_ROWS EACH_INDEX(", NULL, NULL")

/* clang-format off */
#define LISTING(name, source, columns, rows) {"pg_catalog", name, source, columns, rows, true}
#define EMPTY(name, columns) LISTING(name, SOURCE_CONSTANT, columns, NULL)

const struct snapshot_table snapshot_statistics[] = {
    LISTING("pg_stat_all_tables", SOURCE_TABLES, TABLE_USE, TABLE_USE_ROWS),
    LISTING("pg_stat_user_tables", SOURCE_TABLES, TABLE_USE, TABLE_USE_ROWS),
    LISTING("pg_statio_all_tables", SOURCE_TABLES, TABLE_IO, TABLE_IO_ROWS),
    LISTING("pg_statio_user_tables", SOURCE_TABLES, TABLE_IO, TABLE_IO_ROWS),
    LISTING("pg_stat_all_indexes", SOURCE_DETAILS, INDEX_USE, INDEX_USE_ROWS),
    LISTING("pg_stat_user_indexes", SOURCE_DETAILS, INDEX_USE, INDEX_USE_ROWS),
    LISTING("pg_statio_all_indexes", SOURCE_DETAILS, INDEX_IO, INDEX_IO_ROWS),
    LISTING("pg_statio_user_indexes", SOURCE_DETAILS, INDEX_IO, INDEX_IO_ROWS),
    LISTING("pg_show_all_settings", SOURCE_VIEWER, "name text, setting text",
            "SELECT name, current_setting(name, 1) AS value FROM raw_settings"
            " WHERE value NOT NULL"),

    EMPTY("pg_statio_all_sequences", TABLE "blks_read int8, blks_hit int8"),
    EMPTY("pg_statio_user_sequences", TABLE "blks_read int8, blks_hit int8"),
    EMPTY("pg_stat_user_functions",
          "funcid oid, schemaname name, funcname name, calls int8, total_time float8,"
          " self_time float8"),
    EMPTY("pg_stat_activity",
          "datid oid, datname name, pid int4, leader_pid int4, usesysid oid, usename name,"
          " application_name text, client_addr text, client_hostname text, client_port int4,"
          " backend_start timestamptz, xact_start timestamptz, query_start timestamptz,"
          " state_change timestamptz, wait_event_type text, wait_event text, state text,"
          " backend_xid text, backend_xmin text, query_id int8, query text, backend_type text"),
    EMPTY("pg_stat_database",
          "datid oid, datname name, numbackends int4, xact_commit int8, xact_rollback int8,"
          " blks_read int8, blks_hit int8, tup_returned int8, tup_fetched int8, tup_inserted int8,"
          " tup_updated int8, tup_deleted int8, conflicts int8, temp_files int8, temp_bytes int8,"
          " deadlocks int8, blk_read_time float8, blk_write_time float8, stats_reset timestamptz"),
    EMPTY("pg_stat_gssapi", "pid int4, gss_authenticated bool, principal text, encrypted bool"),
    EMPTY("pg_stat_ssl", "pid int4, ssl bool, version text, cipher text, bits int4"),
    EMPTY("pg_stat_replication",
          "pid int4, usesysid oid, usename name, application_name text, client_addr text,"
          " state text, sync_state text"),
    EMPTY("pg_replication_slots",
          "slot_name name, plugin name, slot_type text, database name, active bool"),
    EMPTY("pg_locks",
          "locktype text, database oid, relation oid, page int4, tuple int2, virtualxid text,"
          " transactionid text, classid oid, objid oid, objsubid int2, virtualtransaction text,"
          " pid int4, mode text, granted bool, fastpath bool, waitstart timestamptz"),
    EMPTY("pg_prepared_xacts", "gid text, prepared timestamptz, owner name, database name"),
    EMPTY("pg_user_mapping", "oid oid, umuser oid, umserver oid, umoptions text"),
    EMPTY("pg_user_mappings",
          "umid oid, srvid oid, srvname name, umuser oid, usename name, umoptions text"),
    EMPTY("pg_db_role_setting", "setdatabase oid, setrole oid, setconfig text"),
    EMPTY("pg_shdescription", "objoid oid, classoid oid, description text"),
    EMPTY("pg_event_trigger",
          "oid oid, evtname name, evtevent name, evtowner oid, evtfoid oid, evtenabled text,"
          " evttags text"),
    EMPTY("pg_extension",
          "oid oid, extname name, extowner oid, extnamespace oid, extrelocatable bool,"
          " extversion text, extconfig text, extcondition text"),
    EMPTY("pg_available_extensions",
          "name name, default_version text, installed_version text, comment text"),
    EMPTY("pg_get_keywords",
          "word text, catcode text, barelabel bool, catdesc text, baredesc text"),
    {0},
};
/* clang-format on */
