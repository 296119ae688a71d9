/*
 * The doctor on MariaDB and MySQL. It reads SHOW GRANTS, because information_schema leaves out what
 * a login has through its roles and PUBLIC.
 */
#include "proxy/tools/doctor/doctor.h"

#include <fnmatch.h>
#include <string.h>

/* TRUNCATE needs the DROP right. A write's WHERE needs SELECT. */
static const struct table_right rights[] = {
    {"SELECT", VERBS_ALL, true},
    {"INSERT", VERB_INSERT, true},
    {"UPDATE", VERB_UPDATE, true},
    {"DELETE", VERB_DELETE, true},
    {"ALTER", VERB_ALTER, true},
    {"INDEX", VERB_CREATE | VERB_DROP, true},
    {"DROP", VERB_DROP | VERB_TRUNCATE, true},
    {"TRIGGER", VERB_EXEC, false},
};

static const char tables_sql[] =
    "SELECT t.table_schema, t.table_name,"
    " CASE WHEN t.table_type = 'VIEW' THEN coalesce((SELECT v.view_definition"
    "  FROM information_schema.views v WHERE v.table_schema = t.table_schema"
    "  AND v.table_name = t.table_name LIMIT 1), '') END"
    " FROM information_schema.tables t"
    " WHERE t.table_schema NOT IN ('information_schema', 'performance_schema', 'mysql', 'sys')"
    " ORDER BY 1, 2";

/* One line of SHOW GRANTS. */
struct grant {
    const char *list; /* the privileges, as written */
    unsigned held;
    bool creates, passes_on;
    const char *schema, *table; /* NULL for * */
};

static void add_privilege(struct grant *grant, const struct tokens *tokens, size_t at)
{
    bool all = token_is(tokens, at, "ALL");
    bool alone = token_in(tokens, at + 1, ", ( ON");

    grant->creates |= all || token_is(tokens, at, "CREATE");
    for (size_t i = 0; i < COUNT_OF(rights); i++)
        if (all || (alone && token_is(tokens, at, rights[i].name)))
            grant->held |= 1U << i;
}

static const char *name_at(const struct tokens *tokens, size_t at, struct arena *arena)
{
    return token_is(tokens, at, "*") ? NULL : token_value(tokens, at, arena);
}

/* False for a line that grants no rights on tables: a role, a routine or a proxy. */
static bool parse_grant(const char *line, struct arena *arena, struct grant *grant)
{
    /* The grantee and its password's hash are of no use here, and need not lex. */
    const char *end = strstr(line, " TO ");
    struct tokens tokens;
    struct lex_error error;
    size_t at = 1, depth = 0;

    while (end && !lex(DIALECT_MYSQL, arena_copy(arena, line, (size_t)(end - line)),
                       (size_t)(end - line), arena, &tokens, &error))
        end = strstr(end + 1, " TO "); /* that one was inside a name */
    if (!end || !token_is(&tokens, 0, "GRANT"))
        return false;
    *grant = (struct grant){.passes_on = strstr(end, "WITH GRANT OPTION")};
    for (; at < tokens.count && !token_is(&tokens, at, "ON"); at++) {
        if (!depth && (at == 1 || token_is(&tokens, at - 1, ",")))
            add_privilege(grant, &tokens, at);
        depth += token_is(&tokens, at, "(");
        depth -= token_is(&tokens, at, ")");
    }
    if (at + 4 != tokens.count || !token_is(&tokens, at + 2, "."))
        return false;
    grant->list = arena_copy(arena, line + tokens.items[1].start,
                             tokens.items[at].start - tokens.items[1].start - 1);
    grant->schema = name_at(&tokens, at + 1, arena);
    grant->table = name_at(&tokens, at + 3, arena);
    return true;
}

/* In a grant on a whole database, its name is a LIKE pattern. */
static bool covers_schema(const struct grant *grant, const char *schema, struct arena *arena)
{
    if (!grant->schema || !schema)
        return !grant->schema;
    if (grant->table)
        return strcmp(grant->schema, schema) == 0;
    char *glob = arena_array(arena, strlen(grant->schema) + 1, 2), *out = glob;

    for (const char *at = grant->schema; *at; at++) {
        if (*at == '%' || *at == '_') {
            *out++ = *at == '%' ? '*' : '?';
            continue;
        }
        at += *at == '\\' && at[1];
        *out++ = '\\';
        *out++ = *at;
    }
    return fnmatch(glob, schema, 0) == 0;
}

static void report_powers(struct survey *survey, const struct grant *grant)
{
    const char *database = host_info(survey->host)->facts.default_schema;
    unsigned verbs = survey->rule->verbs;
    struct arena *arena = survey->arena;

    if (!grant->schema && strcmp(grant->list, "USAGE") != 0)
        doctor_report_excess(survey, arena_printf(arena,
                                                  "has rights on the whole server, as a "
                                                  "superuser does: %s",
                                                  grant->list));
    else if (grant->schema && covers_schema(grant, "mysql", arena))
        doctor_report_excess(survey, "has rights on the database mysql, which holds the accounts");
    else if (grant->creates && !(verbs & VERB_CREATE) && covers_schema(grant, database, arena))
        doctor_report_excess(survey, arena_printf(arena, "can create objects in %s", database));
    if (grant->passes_on && !(verbs & (VERB_GRANT | VERB_REVOKE)))
        doctor_report_excess(survey, "can grant its rights to others");
}

static void apply_grant(struct survey *survey, const struct grant *grant)
{
    for (size_t i = 0; i < survey->table_count; i++) {
        struct surveyed_table *table = &survey->tables[i];

        if ((!grant->table || strcmp(grant->table, table->name.name) == 0) &&
            covers_schema(grant, table->name.schema, survey->arena))
            table->held |= grant->held;
    }
}

static bool survey_mariadb(struct survey *survey)
{
    struct host_rows login, tables, lines;
    struct grant grant;

    if (!doctor_query(survey, "SELECT current_user()", NULL, &login) ||
        !doctor_query(survey, tables_sql, NULL, &tables) ||
        !doctor_query(survey, "SHOW GRANTS", NULL, &lines))
        return false;
    survey->login = login.cells[0];
    for (size_t i = 0; i < tables.count; i++) {
        const char **row = &tables.cells[i * tables.columns];

        doctor_add_table(survey, row[0], row[1], row[2]);
    }
    for (size_t i = 0; i < lines.count; i++) {
        if (parse_grant(lines.cells[i], survey->arena, &grant)) {
            report_powers(survey, &grant);
            apply_grant(survey, &grant);
        }
    }
    return true;
}

/* `login` is user, or user@host. */
static const char *quote_account(const struct survey *survey, const char *login)
{
    const char *at = strrchr(login, '@');
    const char *user = at ? arena_copy(survey->arena, login, (size_t)(at - login)) : login;

    return arena_printf(survey->arena, "%s@%s", doctor_quote(survey, user, NULL, '`'),
                        doctor_quote(survey, at ? at + 1 : "%", NULL, '`'));
}

/* `db`.*, with the characters escaped that would make the name a pattern. */
static const char *whole_database(const struct survey *survey, const char *database)
{
    char *escaped = arena_array(survey->arena, strlen(database) + 1, 2), *out = escaped;

    for (; *database; *out++ = *database++)
        if (strchr("_%\\", *database))
            *out++ = '\\';
    return arena_printf(survey->arena, "%s.*", doctor_quote(survey, escaped, NULL, '`'));
}

static bool write_grants(struct survey *survey, const char *login, struct buf *script)
{
    const struct policy_rule *rule = survey->rule;
    const char *database = host_info(survey->host)->facts.default_schema;
    const char *whole = database ? whole_database(survey, database) : NULL;
    const char *account = quote_account(survey, login);
    const char *privileges = doctor_needed_rights(survey);
    bool grants_whole = whole && privileges && !policy_has_table_rules(rule);

    if (strcmp(login, survey->login) != 0)
        buf_printf(script,
                   "-- Afterwards: ALTER USER ... IDENTIFIED BY '...' ACCOUNT UNLOCK\n"
                   "CREATE USER IF NOT EXISTS %s ACCOUNT LOCK;\n",
                   account);
    if (whole && (rule->verbs & VERB_CREATE))
        doctor_put_grant(script, "CREATE, CREATE VIEW, CREATE TEMPORARY TABLES", whole, account);
    if (whole && ((rule->verbs & VERB_EXEC) || rule->functions_allow.count))
        doctor_put_grant(script, "EXECUTE", whole, account);
    if (grants_whole)
        doctor_put_grant(script, arena_printf(survey->arena, "%s, SHOW VIEW", privileges), whole,
                         account);
    for (size_t i = 0; i < survey->table_count && privileges; i++) {
        const struct surveyed_table *table = &survey->tables[i];

        if (table->permitted && !(grants_whole && strcmp(table->name.schema, database) == 0))
            doctor_put_grant(script,
                             arena_printf(survey->arena, "%s%s", privileges,
                                          table->definition ? ", SHOW VIEW" : ""),
                             doctor_quote(survey, table->name.schema, table->name.name, '`'),
                             account);
    }
    buf_puts(script, "-- Only tables that the rule's present login can list are covered.\n");
    return true;
}

const struct doctor_engine doctor_mariadb = {rights, COUNT_OF(rights), survey_mariadb,
                                             write_grants};
