/* The doctor on PostgreSQL: the login's rights from the catalog, and the grants that a rule needs.
 */
#include "proxy/tools/doctor/doctor.h"

#include <string.h>

/* In the order of the last columns of tables_sql. A write's WHERE and RETURNING need SELECT. */
static const struct table_right rights[] = {
    {"SELECT", VERBS_ALL, true},       {"INSERT", VERB_INSERT, true},
    {"UPDATE", VERB_UPDATE, true},     {"DELETE", VERB_DELETE, true},
    {"TRUNCATE", VERB_TRUNCATE, true}, {"TRIGGER", VERB_EXEC | VERBS_STRUCTURE, false},
    {"owner", VERBS_STRUCTURE, false},
};

#define OWN_SCHEMA "n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'"
#define IN_NO_EXTENSION(catalog, oid)                                                              \
    "NOT EXISTS (SELECT FROM pg_catalog.pg_depend e WHERE e.deptype = 'e' AND e.objid = " oid      \
    " AND e.classid = 'pg_catalog." catalog "'::regclass)"

/* An extension's own tables are public by design. */
static const char tables_sql[] =
    "SELECT n.nspname, c.relname,"
    " CASE WHEN c.relkind IN ('v', 'm') THEN rtrim(pg_get_viewdef(c.oid), ';') END,"
    " has_any_column_privilege(c.oid, 'SELECT'), has_any_column_privilege(c.oid, 'INSERT'),"
    " has_any_column_privilege(c.oid, 'UPDATE'), has_table_privilege(c.oid, 'DELETE'),"
    " has_table_privilege(c.oid, 'TRUNCATE'), has_table_privilege(c.oid, 'TRIGGER'),"
    " pg_has_role(c.relowner, 'MEMBER')"
    " FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace"
    " WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND " OWN_SCHEMA
    " AND " IN_NO_EXTENSION("pg_class", "c.oid") " ORDER BY 1, 2";

/* A role that the login is a member of counts, since a block or function can SET ROLE to it. */
static const char powers_sql[] =
    "SELECT power FROM pg_catalog.pg_roles r, LATERAL (VALUES"
    " (rolsuper, 'is a superuser'), (rolcreaterole, 'can create roles'),"
    " (rolcreatedb, 'can create databases'), (rolreplication, 'can replicate the whole server'),"
    " (rolbypassrls, 'bypasses row-level security'),"
    " (rolname IN ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program',"
    "  'pg_signal_backend', 'rds_superuser', 'cloudsqlsuperuser', 'azure_pg_admin'),"
    "  'is a member of ' || rolname)) AS p(held, power)"
    " WHERE held AND pg_has_role(r.oid, 'MEMBER')"
    " AND (power = 'is a superuser' OR NOT current_setting('is_superuser')::bool)"
    " GROUP BY 1 ORDER BY 1";

static const char creation_sql[] =
    "SELECT string_agg(place, ', ' ORDER BY place) FROM ("
    " SELECT 'the schema ' || n.nspname FROM pg_catalog.pg_namespace n"
    " WHERE " OWN_SCHEMA " AND has_schema_privilege(n.oid, 'CREATE') UNION ALL"
    " SELECT 'the database' WHERE has_database_privilege(current_database(), 'CREATE')"
    ") AS p(place)";

static const char overloads_sql[] =
    "SELECT string_agg(DISTINCT name, ', ') FROM ("
    " SELECT proname::text FROM pg_catalog.pg_proc p WHERE p.oid >= 16384"
    " AND pg_function_is_visible(p.oid)"
    " AND proname IN (SELECT proname FROM pg_catalog.pg_proc WHERE oid < 16384)"
    " AND " IN_NO_EXTENSION("pg_proc", "p.oid") ") AS o(name)";

/* The sequences that a column's default draws on. */
static const char sequences_sql[] =
    "SELECT DISTINCT n.nspname, t.relname, sn.nspname, s.relname FROM pg_catalog.pg_attrdef a"
    " JOIN pg_catalog.pg_depend d ON d.objid = a.oid"
    "  AND d.classid = 'pg_catalog.pg_attrdef'::regclass"
    "  AND d.refclassid = 'pg_catalog.pg_class'::regclass"
    " JOIN pg_catalog.pg_class s ON s.oid = d.refobjid AND s.relkind = 'S'"
    " JOIN pg_catalog.pg_namespace sn ON sn.oid = s.relnamespace"
    " JOIN pg_catalog.pg_class t ON t.oid = a.adrelid"
    " JOIN pg_catalog.pg_namespace n ON n.oid = t.relnamespace ORDER BY 1, 2, 3, 4";

static bool survey_powers(struct survey *survey)
{
    struct host_rows powers, creation, overloads;

    if (!doctor_query(survey, powers_sql, NULL, &powers) ||
        !doctor_query(survey, creation_sql, NULL, &creation) ||
        !doctor_query(survey, overloads_sql, NULL, &overloads))
        return false;
    for (size_t i = 0; i < powers.count; i++)
        doctor_report_excess(survey, powers.cells[i]);
    if (creation.cells[0] && !(survey->rule->verbs & VERB_CREATE))
        doctor_report_excess(
            survey, arena_printf(survey->arena, "can create objects in %s", creation.cells[0]));
    if (overloads.cells[0])
        doctor_report(survey, FINDING_NOTE, "add those that are safe to functions.allow",
                      "user-defined functions share these built-ins' names, so calls to the "
                      "built-ins need functions.allow too: %s",
                      overloads.cells[0]);
    return true;
}

static bool survey_postgres(struct survey *survey)
{
    enum { FIRST_RIGHT = 3 };
    struct host_rows login, tables;

    if (!doctor_query(survey, "SELECT session_user", NULL, &login) || !survey_powers(survey) ||
        !doctor_query(survey, tables_sql, NULL, &tables))
        return false;
    survey->login = login.cells[0];
    for (size_t i = 0; i < tables.count; i++) {
        const char **row = &tables.cells[i * tables.columns];
        struct surveyed_table *table = doctor_add_table(survey, row[0], row[1], row[2]);

        for (size_t right = 0; right < COUNT_OF(rights); right++)
            if (row[FIRST_RIGHT + right] && *row[FIRST_RIGHT + right] == 't')
                table->held |= 1U << right;
    }
    return true;
}

static void put_grant(const struct survey *survey, struct buf *script, const char *privileges,
                      const char *kind, struct qualified_name name, const char *role)
{
    const char *object = doctor_quote(survey, name.schema, name.name, '"');

    doctor_put_grant(script, privileges, arena_printf(survey->arena, "%s %s", kind, object), role);
}

static void put_table_grants(const struct survey *survey, const char *role, struct buf *script)
{
    const char *default_schema = host_info(survey->host)->facts.default_schema;
    const char *privileges = doctor_needed_rights(survey), *schema = NULL;

    if ((survey->rule->verbs & VERB_CREATE) && default_schema)
        put_grant(survey, script, "USAGE, CREATE", "SCHEMA",
                  (struct qualified_name){default_schema}, role);
    for (size_t i = 0; i < survey->table_count && privileges; i++) {
        const struct surveyed_table *table = &survey->tables[i];

        if (!table->permitted)
            continue;
        if (!schema || strcmp(schema, table->name.schema) != 0)
            put_grant(survey, script, "USAGE", "SCHEMA",
                      (struct qualified_name){table->name.schema}, role);
        schema = table->name.schema;
        put_grant(survey, script, privileges, "TABLE", table->name, role);
    }
}

static bool write_grants(struct survey *survey, const char *login, struct buf *script)
{
    const char *role = doctor_quote(survey, login, NULL, '"');
    struct host_rows target, sequences = {0};

    if (!doctor_query(survey, "SELECT current_database(), to_regrole(quote_ident($1))", login,
                      &target) ||
        ((survey->rule->verbs & VERB_INSERT) &&
         !doctor_query(survey, sequences_sql, NULL, &sequences)))
        return false;
    if (!target.cells[1])
        buf_printf(script,
                   "CREATE ROLE %s LOGIN; -- then set its password with psql's \\password\n", role);
    put_grant(survey, script, "CONNECT", "DATABASE", (struct qualified_name){target.cells[0]},
              role);
    put_table_grants(survey, role, script);
    for (size_t i = 0; i < sequences.count; i++) {
        const char **row = &sequences.cells[i * sequences.columns];

        if (policy_table_allowed(survey->rule, row[0], row[1]))
            put_grant(survey, script, "USAGE", "SEQUENCE", (struct qualified_name){row[2], row[3]},
                      role);
    }
    if (survey->rule->verbs & (VERB_ALTER | VERB_DROP))
        buf_puts(script, "-- ALTER and DROP cannot be granted: they work on the tables that the "
                         "login creates or is made the owner of.\n");
    buf_puts(script, "-- Every login also has what PUBLIC has: revoke from PUBLIC whatever 'levee "
                     "doctor' still finds.\n");
    return true;
}

const struct doctor_engine doctor_postgres = {rights, COUNT_OF(rights), survey_postgres,
                                              write_grants};
