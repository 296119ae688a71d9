/* The catalogs that the snapshot has, each as a query of the raw tables. */
#include "translator/catalog/snapshot.h"

#include <string.h>
#include <strings.h>

/* An OID lasts as long as the session, since psql carries it from one query to the next. The last
 * statement connects json_each, which the authorizer would take for a write. */
const char snapshot_raw_tables[] =
    "PRAGMA temp_store = MEMORY; PRAGMA journal_mode = OFF;"
    "ATTACH ':memory:' AS pg_catalog; ATTACH ':memory:' AS information_schema;"
    "ATTACH ':memory:' AS levee_catalog;"
    "CREATE TABLE raw_oids (oid integer PRIMARY KEY, kind, owner, name, UNIQUE (kind, owner, "
    "name));"
    "INSERT INTO raw_oids (oid) VALUES (16383);"
    "CREATE TABLE raw_host (alias, schema, dialect, product);"
    "CREATE TABLE raw_types (oid integer PRIMARY KEY, array_oid, size, name, sql_name);"
    "CREATE TABLE raw_aliases (name, verbs, approved, max_rows);"
    "CREATE TABLE raw_settings (name);"
    "CREATE TABLE raw_tables (oid integer PRIMARY KEY, schema_oid int, schema text, name text,"
    " is_view, comment, definition, is_filtered, may_hide, UNIQUE (name, schema) ON CONFLICT "
    "IGNORE);"
    "CREATE INDEX raw_tables_folded ON raw_tables (name COLLATE NOCASE);"
    "CREATE TABLE raw_columns (owner int, position int, name text, host_type, type int, modifier,"
    " nullable, default_value, comment, PRIMARY KEY (owner, position) ON CONFLICT IGNORE)"
    " WITHOUT ROWID;"
    "CREATE TABLE raw_hidden (owner int, name text, mask, PRIMARY KEY (owner, name) ON CONFLICT "
    "IGNORE);"
    "CREATE TABLE raw_indexes (oid int, owner int, name, is_unique, is_primary, position int,"
    " column_name text, PRIMARY KEY (oid, position) ON CONFLICT IGNORE) WITHOUT ROWID;"
    "CREATE INDEX raw_indexes_owner ON raw_indexes (owner);"
    "CREATE TABLE raw_foreign_keys (oid int, owner int, name, position int, column_name text,"
    " target int, target_column text, on_update, on_delete,"
    " PRIMARY KEY (oid, position) ON CONFLICT IGNORE) WITHOUT ROWID;"
    "CREATE VIEW raw_schemas AS SELECT schema_oid AS oid, schema AS name FROM raw_tables"
    " UNION SELECT levee_oid('schema', schema, ''), schema FROM raw_host WHERE product NOT NULL;"
    /* One row for each index. MySQL calls every primary key PRIMARY. */
    "CREATE VIEW raw_keys AS SELECT i.oid, i.owner, i.name, is_unique, is_primary, t.schema_oid,"
    " t.schema, t.name AS table_name, iif(is_primary, t.name || '_pkey', i.name) AS own_name"
    " FROM raw_indexes i JOIN raw_tables t ON t.oid = i.owner WHERE position = 1;"
    "SELECT * FROM json_each('[]')";

#define EACH_COLUMN " FROM raw_tables t JOIN raw_columns c ON c.owner = t.oid"
#define EACH_INDEX_COLUMN " FROM raw_tables t JOIN raw_indexes i ON i.owner = t.oid"
#define EACH_KEY_COLUMN                                                                            \
    " FROM raw_foreign_keys f JOIN raw_tables t ON t.oid = f.owner"                                \
    " JOIN raw_tables r ON r.oid = f.target"
#define TARGET_INDEX                                                                               \
    " FROM raw_indexes i WHERE i.owner = r.oid AND i.position = 1"                                 \
    " AND i.column_name = target_column ORDER BY NOT is_primary, NOT is_unique"
#define ON_MYSQL "(SELECT dialect = 'mysql' FROM raw_host)"
#define ALIAS "(SELECT alias FROM raw_host)"

/* Role 10 is `levee`, schema 11 pg_catalog, and access methods 2 and 403 are heap and btree. */
const struct snapshot_table snapshot_tables[] = {
    {"levee_catalog", "aliases", SOURCE_VIEWER,
     "alias text, verbs text, writes_need_approval bool, max_rows int8",
     "SELECT * FROM raw_aliases"},
    {"levee_catalog", "tables", SOURCE_TABLES,
     "table_schema text, table_name text, table_type text, remarks text",
     "SELECT schema, name, iif(is_view, 'VIEW', 'TABLE'), comment FROM raw_tables ORDER BY 1, 2"},
    {"levee_catalog", "columns", SOURCE_DETAILS,
     "table_schema text, table_name text, column_name text, ordinal_position int4, type_name text,"
     " type_oid int4, type_modifier int4, is_nullable bool, column_default text, remarks text, "
     "mask text",
     "SELECT schema, t.name, c.name, position, host_type, type, modifier, nullable, default_value,"
     " c.comment, (SELECT mask FROM raw_hidden x WHERE x.owner = t.oid AND x.name = "
     "c.name)" EACH_COLUMN " ORDER BY 1, 2, 4"},
    {"levee_catalog", "indexes", SOURCE_DETAILS,
     "table_schema text, table_name text, index_name text, is_unique bool, is_primary bool,"
     " ordinal_position int4, column_name text",
     "SELECT schema, t.name, i.name, is_unique, is_primary, position, column_name" EACH_INDEX_COLUMN
     " ORDER BY 1, 2, 3, 6"},
    {"levee_catalog", "foreign_keys", SOURCE_DETAILS,
     "table_schema text, table_name text, constraint_name text, ordinal_position int4,"
     " column_name text, target_schema text, target_table text, target_column text,"
     " update_rule text, delete_rule text",
     "SELECT t.schema, t.name, f.name, position, column_name, r.schema, r.name, target_column,"
     " on_update, on_delete" EACH_KEY_COLUMN " ORDER BY 1, 2, 3, 4"},

    /* With the columns of both PostgreSQL's and MySQL's. */
    {"information_schema", "schemata", SOURCE_TABLES,
     "catalog_name text, schema_name text, schema_owner text",
     "SELECT " ALIAS ", name, 'levee' FROM raw_schemas ORDER BY 2"},
    {"information_schema", "tables", SOURCE_TABLES,
     "table_catalog text, table_schema text, table_name text, table_type text, table_comment text",
     "SELECT " ALIAS ", schema, name, iif(is_view, 'VIEW', 'BASE TABLE'), coalesce(comment, '')"
     " FROM raw_tables ORDER BY 2, 3"},
    {"information_schema", "views", SOURCE_DETAILS,
     "table_catalog text, table_schema text, table_name text, view_definition text",
     "SELECT " ALIAS ", schema, name, definition FROM raw_tables WHERE is_view ORDER BY 2, 3"},
    {"information_schema", "columns", SOURCE_DETAILS,
     "table_catalog text, table_schema text, table_name text, column_name text,"
     " ordinal_position int4, column_default text, is_nullable text, data_type text,"
     " character_maximum_length int4, numeric_precision int4, numeric_scale int4,"
     " datetime_precision int4, udt_schema text, udt_name text, column_type text, column_key text,"
     " extra text, column_comment text",
     "SELECT " ALIAS ", schema, t.name, c.name, position, default_value,"
     " iif(nullable, 'YES', 'NO'), iif(" ON_MYSQL ", substr(host_type, 1,"
     " instr(replace(host_type, '(', ' ') || ' ', ' ') - 1), y.sql_name),"
     " iif(y.name IN ('varchar', 'bpchar') AND modifier >= 4, modifier - 4, NULL),"
     " CASE y.name WHEN 'int2' THEN 16 WHEN 'int4' THEN 32 WHEN 'int8' THEN 64"
     " WHEN 'float4' THEN 24 WHEN 'float8' THEN 53"
     " WHEN 'numeric' THEN iif(modifier >= 4, (modifier - 4) >> 16, NULL) END,"
     " CASE WHEN y.name IN ('int2', 'int4', 'int8') THEN 0"
     " WHEN y.name = 'numeric' AND modifier >= 4 THEN (modifier - 4) & 65535 END,"
     " iif(y.name LIKE 'time%', iif(modifier >= 0, modifier, 6), NULL), 'pg_catalog', y.name,"
     " host_type, " SNAPSHOT_COLUMN_KEY ", NULL, coalesce(c.comment, '')" EACH_COLUMN
     " LEFT JOIN raw_types y ON y.oid = type ORDER BY 2, 3, 5"},
    {"information_schema", "statistics", SOURCE_DETAILS,
     "table_catalog text, table_schema text, table_name text, non_unique int4, index_schema text,"
     " index_name text, seq_in_index int4, column_name text",
     "SELECT " ALIAS ", schema, t.name, NOT is_unique, schema, i.name, position,"
     " column_name" EACH_INDEX_COLUMN " ORDER BY 2, 3, NOT is_primary, 6, 7"},
    {"information_schema", "table_constraints", SOURCE_DETAILS,
     "constraint_catalog text, constraint_schema text, constraint_name text, table_catalog text,"
     " table_schema text, table_name text, constraint_type text",
     "SELECT " ALIAS ", schema, name, " ALIAS ", schema, table_name,"
     " iif(is_primary, 'PRIMARY KEY', 'UNIQUE') FROM raw_keys WHERE is_unique UNION ALL"
     " SELECT " ALIAS ", t.schema, f.name, " ALIAS
     ", t.schema, t.name, 'FOREIGN KEY'" EACH_KEY_COLUMN " WHERE position = 1"},
    {"information_schema", "key_column_usage", SOURCE_DETAILS,
     "constraint_catalog text, constraint_schema text, constraint_name text, table_catalog text,"
     " table_schema text, table_name text, column_name text, ordinal_position int4,"
     " position_in_unique_constraint int4, referenced_table_schema text,"
     " referenced_table_name text, referenced_column_name text",
     "SELECT " ALIAS ", schema, i.name, " ALIAS ", schema, t.name, column_name, position,"
     " NULL, NULL, NULL, NULL" EACH_INDEX_COLUMN " WHERE is_unique UNION ALL"
     " SELECT " ALIAS ", t.schema, f.name, " ALIAS ", t.schema, t.name, column_name, position,"
     " position, r.schema, r.name, target_column" EACH_KEY_COLUMN},
    {"information_schema", "constraint_column_usage", SOURCE_DETAILS,
     "table_catalog text, table_schema text, table_name text, column_name text,"
     " constraint_catalog text, constraint_schema text, constraint_name text",
     "SELECT " ALIAS ", schema, t.name, column_name, " ALIAS ", schema, i.name" EACH_INDEX_COLUMN
     " WHERE is_unique UNION ALL SELECT " ALIAS ", r.schema, r.name, target_column, " ALIAS
     ", t.schema, f.name" EACH_KEY_COLUMN},
    {"information_schema", "referential_constraints", SOURCE_DETAILS,
     "constraint_catalog text, constraint_schema text, constraint_name text,"
     " unique_constraint_catalog text, unique_constraint_schema text, unique_constraint_name text,"
     " match_option text, update_rule text, delete_rule text, table_name text,"
     " referenced_table_name text",
     "SELECT " ALIAS ", t.schema, f.name, " ALIAS ", r.schema, (SELECT i.name" TARGET_INDEX
     "), 'NONE', on_update, on_delete, t.name, r.name" EACH_KEY_COLUMN " WHERE position = 1"},

    {"pg_catalog", "pg_database", SOURCE_VIEWER,
     "oid oid, datname name, datdba oid, encoding int4, datlocprovider text, datistemplate bool,"
     " datallowconn bool, datconnlimit int4, dattablespace oid, datcollate text, datctype text,"
     " daticulocale text, datacl text",
     "SELECT levee_oid('database', name, ''), name, 10, 6, 'c', 0, 1, -1, 1663, 'C', 'C', NULL,"
     " NULL FROM raw_aliases"},
    {"pg_catalog", "pg_settings", SOURCE_VIEWER, "name text, setting text",
     "SELECT name, current_setting(name, 1) AS value FROM raw_settings WHERE value NOT NULL"},
    {"pg_catalog", "pg_roles", SOURCE_CONSTANT,
     "oid oid, rolname name, rolsuper bool, rolinherit bool, rolcreaterole bool, rolcreatedb bool,"
     " rolcanlogin bool, rolreplication bool, rolconnlimit int4, rolvaliduntil text,"
     " rolbypassrls bool",
     "VALUES (10, 'levee', 0, 1, 0, 0, 1, 0, -1, NULL, 0)"},
    {"pg_catalog", "pg_user", SOURCE_CONSTANT,
     "usename name, usesysid oid, usecreatedb bool, usesuper bool", "VALUES ('levee', 10, 0, 0)"},
    {"pg_catalog", "pg_am", SOURCE_CONSTANT, "oid oid, amname name, amtype text",
     "VALUES (2, 'heap', 't'), (403, 'btree', 'i')"},
    {"pg_catalog", "pg_tablespace", SOURCE_CONSTANT, "oid oid, spcname name",
     "VALUES (1663, 'pg_default')"},
    {"pg_catalog", "pg_type", SOURCE_CONSTANT,
     "oid oid, typname name, typnamespace oid, typowner oid, typlen int2, typtype text,"
     " typdelim text, typrelid oid, typelem oid, typarray oid, typinput text, typnotnull bool,"
     " typbasetype oid, typtypmod int4, typcollation oid, typdefault text",
     "SELECT oid, name, 11, 10, size, 'b', ',', 0, 0, array_oid, name || 'in', 0, 0, -1, 0, NULL"
     " FROM raw_types UNION ALL SELECT array_oid, '_' || name, 11, 10, -1, 'b', ',', 0, oid, 0,"
     " 'array_in', 0, 0, -1, 0, NULL FROM raw_types WHERE array_oid"},
    {"pg_catalog", "pg_namespace", SOURCE_TABLES,
     "oid oid, nspname name, nspowner oid, nspacl text",
     "SELECT oid, name, 10, NULL FROM raw_schemas UNION ALL VALUES (11, 'pg_catalog', 10, NULL)"},
    /* psql asks for foreign keys only where a table has triggers. */
    {"pg_catalog", "pg_class", SOURCE_DETAILS,
     "oid oid, relname name, relnamespace oid, reltype oid, reloftype oid, relowner oid,"
     " relam oid, reltablespace oid, reltoastrelid oid, relhasindex bool, relpersistence text,"
     " relkind text, relchecks int2, relhasrules bool, relhastriggers bool, relhassubclass bool,"
     " relrowsecurity bool, relforcerowsecurity bool, relreplident text, relispartition bool,"
     " relacl text, reloptions text, relpartbound text",
     "SELECT oid, name, schema_oid, 0, 0, 10, iif(is_view, 0, 2), 0, 0,"
     " EXISTS (SELECT 1 FROM raw_indexes WHERE owner = t.oid), 'p', iif(is_view, 'v', 'r'), 0, 0,"
     " NOT is_view, 0, 0, 0, 'd', 0, NULL, NULL, NULL FROM raw_tables t UNION ALL"
     " SELECT oid, own_name, schema_oid, 0, 0, 10, 403, 0, 0, 0, 'p', 'i', 0, 0, 0, 0, 0, 0, 'n',"
     " 0, NULL, NULL, NULL FROM raw_keys"},
    {"pg_catalog", "pg_attribute", SOURCE_DETAILS,
     "attrelid oid, attname name, atttypid oid, attlen int2, attnum int2, atttypmod int4,"
     " attnotnull bool, atthasdef bool, attstorage text, attstattarget int4, attcompression text,"
     " attidentity text, attgenerated text, attisdropped bool, attcollation oid, attacl text",
     "SELECT owner, c.name, type, size, position, modifier, NOT nullable, default_value NOT NULL,"
     " iif(size < 0, 'x', 'p'), -1, '', '', '', 0, 0, NULL"
     " FROM raw_columns c LEFT JOIN raw_types y ON y.oid = type UNION ALL"
     " SELECT i.oid, c.name, type, size, i.position, modifier, 0, 0, iif(size < 0, 'x', 'p'), -1,"
     " '', '', '', 0, 0, NULL FROM raw_indexes i JOIN raw_columns c ON c.owner = i.owner"
     " AND c.name = column_name LEFT JOIN raw_types y ON y.oid = type"},
    {"pg_catalog", "pg_attrdef", SOURCE_DETAILS, "adrelid oid, adnum int2, adbin text",
     "SELECT owner, position, default_value FROM raw_columns WHERE default_value NOT NULL"},
    {"pg_catalog", "pg_index", SOURCE_DETAILS,
     "indexrelid oid, indrelid oid, indnatts int2, indnkeyatts int2, indisunique bool,"
     " indnullsnotdistinct bool, indisprimary bool, indimmediate bool, indisclustered bool,"
     " indisvalid bool, indisreplident bool, indkey text, indoption text, indexprs text,"
     " indpred text",
     "SELECT oid, owner, count(*), count(*), is_unique, 0, is_primary, 1, 0, 1, 0,"
     " levee_index_key(oid, ' '), group_concat(0, ' '), NULL, NULL FROM raw_indexes GROUP BY oid"},
    {"pg_catalog", "pg_constraint", SOURCE_DETAILS,
     "oid oid, conname name, connamespace oid, contype text, condeferrable bool, condeferred bool,"
     " convalidated bool, conrelid oid, contypid oid, conindid oid, conparentid oid, confrelid oid,"
     " confupdtype text, confdeltype text, conkey text, confkey text, conislocal bool,"
     " coninhcount int4, connoinherit bool",
     "SELECT oid, own_name, schema_oid, 'p', 0, 0, 1, owner, 0, oid, 0, 0, ' ', ' ',"
     " '{' || levee_index_key(oid, ',') || '}', NULL, 1, 0, 1 FROM raw_keys WHERE is_primary"
     " UNION ALL SELECT f.oid, f.name, t.schema_oid, 'f', 0, 0, 1, f.owner, 0,"
     " (SELECT i.oid" TARGET_INDEX "), 0, target, levee_action(on_update), levee_action(on_delete),"
     " levee_foreign_key(f.oid, 0), levee_foreign_key(f.oid, 1), 1, 0, 1" EACH_KEY_COLUMN
     " WHERE position = 1"},
    {"pg_catalog", "pg_description", SOURCE_DETAILS,
     "objoid oid, classoid oid, objsubid int4, description text",
     "SELECT oid, 1259, 0, comment FROM raw_tables WHERE comment NOT NULL UNION ALL"
     " SELECT owner, 1259, position, comment FROM raw_columns WHERE comment NOT NULL"},
    {"pg_catalog", "pg_tables", SOURCE_TABLES, "schemaname name, tablename name, tableowner name",
     "SELECT schema, name, 'levee' FROM raw_tables WHERE NOT is_view ORDER BY 1, 2"},
    {"pg_catalog", "pg_views", SOURCE_DETAILS,
     "schemaname name, viewname name, viewowner name, definition text",
     "SELECT schema, name, 'levee', definition FROM raw_tables WHERE is_view ORDER BY 1, 2"},
    {"pg_catalog", "pg_indexes", SOURCE_DETAILS,
     "schemaname name, tablename name, indexname name, tablespace name, indexdef text",
     "SELECT schema, table_name, own_name, NULL, pg_get_indexdef(oid) FROM raw_keys"},

    /* PostgreSQL's own kinds of object, which tools ask about for every table. */
    {"pg_catalog", "pg_auth_members", SOURCE_CONSTANT, "roleid oid, member oid"},
    {"pg_catalog", "pg_collation", SOURCE_CONSTANT, "oid oid, collname name"},
    {"pg_catalog", "pg_enum", SOURCE_CONSTANT,
     "oid oid, enumtypid oid, enumsortorder float4, enumlabel name"},
    {"pg_catalog", "pg_inherits", SOURCE_CONSTANT,
     "inhrelid oid, inhparent oid, inhseqno int4, inhdetachpending bool"},
    {"pg_catalog", "pg_policy", SOURCE_CONSTANT,
     "oid oid, polname name, polrelid oid, polcmd text, polpermissive bool, polroles text,"
     " polqual text, polwithcheck text"},
    {"pg_catalog", "pg_publication", SOURCE_CONSTANT, "oid oid, pubname name, puballtables bool"},
    {"pg_catalog", "pg_publication_namespace", SOURCE_CONSTANT, "pnpubid oid, pnnspid oid"},
    {"pg_catalog", "pg_publication_rel", SOURCE_CONSTANT,
     "prpubid oid, prrelid oid, prqual text, prattrs text"},
    {"pg_catalog", "pg_range", SOURCE_CONSTANT, "rngtypid oid, rngsubtype oid, rngmultitypid oid"},
    {"pg_catalog", "pg_sequence", SOURCE_CONSTANT,
     "seqrelid oid, seqstart int8, seqincrement int8, seqmax int8, seqmin int8, seqcache int8,"
     " seqcycle bool"},
    {"pg_catalog", "pg_statistic_ext", SOURCE_CONSTANT,
     "oid oid, stxrelid oid, stxname name, stxnamespace oid, stxstattarget int4, stxkind text"},
    {"pg_catalog", "pg_trigger", SOURCE_CONSTANT,
     "oid oid, tgrelid oid, tgparentid oid, tgname name, tgenabled text, tgisinternal bool"},
    {0},
};

_Static_assert(COUNT_OF(snapshot_tables) <= 64, "snapshot.filled has a bit for each");

const struct snapshot_table *snapshot_find_table(const char *schema, const char *name)
{
    const struct snapshot_table *const lists[] = {snapshot_tables, snapshot_statistics};

    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (const struct snapshot_table *table = lists[i]; table->name; table++)
            if (strcmp(table->schema, schema) == 0 && strcasecmp(table->name, name) == 0)
                return table;
    return NULL;
}

uint32_t snapshot_column_type(const struct snapshot_table *table, const char *name)
{
    size_t length = strlen(name);

    for (const char *at = table->columns; at; at = strchr(at, ',')) {
        char type[16] = "";

        at += strspn(at, ", ");
        if (strncasecmp(at, name, length) != 0 || at[length] != ' ')
            continue;
        at += length + 1;
        memcpy(type, at, strcspn(at, ","));
        return wire_type_by_name(type)->oid;
    }
    return OID_UNSPECIFIED;
}
