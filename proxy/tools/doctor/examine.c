/* The checks of one alias that are the same on every engine. */
#include "policy/judge.h"
#include "policy/pattern.h"
#include "policy/postgres/grammar.h"
#include "proxy/common/password.h"
#include "proxy/tools/doctor/doctor.h"
#include "translator/catalog/views.h"

#include <string.h>

static void list_table(struct survey *survey, struct listing *listing,
                       const struct surveyed_table *table, const char *detail)
{
    const char *schema = table->name.schema;

    doctor_list(survey, listing,
                arena_printf(survey->arena, "%s%s%s%s", schema ? schema : "", schema ? "." : "",
                             table->name.name, detail));
}

static const char *connection_fix(const struct survey *survey)
{
    /* Drivers give most of these the same SQLSTATE, so their words have to tell them apart. */
    static const char driver[] =
        "install the ODBC driver that hostDsn names; 'odbcinst -q -d' lists those installed";
    static const char login[] = "check the user in hostDsn and the rule's password";
    static const char database[] = "check the database's name or path in hostDsn";
    static const struct {
        const char *clue, *fix;
    } fixes[] = {
        {"Can't open lib", driver},
        {"Data source name not found", driver},
        {"no ODBC data source", "add the DSN to odbc.ini, or correct its name in hostDsn"},
        {"Debian's package", "install that package on this machine"},
        {"the rule's hostDsn", "correct hostDsn in the policy"},
        {"cannot read the password file",
         "see that the file is there, and that the gateway's user may read it"},
        {"unable to open database",
         "check the path in hostDsn, and that the gateway's user may open the file"},
        {"password", login},
        {"Access denied", login},
        {"authentication failed", login},
        {"role ", login},
        {"pg_hba", "allow this login and address in the server's pg_hba.conf"},
        {"database", database},
    };

    for (size_t i = 0; i < COUNT_OF(fixes); i++)
        if (strcasestr(survey->error.fault.message, fixes[i].clue))
            return fixes[i].fix;
    return "check the address in hostDsn, and that the server is up and can be reached from here";
}

static void report_host(struct survey *survey)
{
    const struct host_info *info = host_info(survey->host);
    const struct policy_rule *rule = survey->rule;

    doctor_report(survey, FINDING_OK, NULL, "connects to %s, dialect %s", info->product,
                  dialect_name(info->facts.dialect));
    for (enum protection i = 0; i < PROTECTION_COUNT; i++)
        if (info->lacks[i])
            doctor_report(survey, FINDING_NOTE, protections[i].advice, "no %s (%s): %s",
                          protections[i].name, info->lacks[i], protections[i].consequence);
    if (!info->lacks[PROTECTION_COST_GUARD] && !rule->max_scan_rows)
        doctor_report(
            survey, FINDING_NOTE, NULL,
            "no cost guard (maxScanRows is false): only the timeout of %g s bounds a heavy query",
            (double)rule->query_timeout_ms / 1000);
    if (info->facts.major_version > postgres_grammar_version())
        doctor_report(survey, FINDING_NOTE, "upgrade Levee",
                      "the host runs PostgreSQL %u, which is newer than Levee's grammar (%u), so "
                      "newer syntax is refused",
                      info->facts.major_version, postgres_grammar_version());
}

static bool resolve_views(struct survey *survey, const struct statement *statement)
{
    if (!policy_hides(survey->rule) || !hiding_supports(survey->facts.dialect))
        return true;
    struct views *views = views_new(survey->host);

    views_begin(views, survey->rule);
    bool ok = views_resolve(views, statement, survey->arena, &survey->facts, &survey->error);

    views_free(views);
    return ok;
}

/* Asks about all tables as if one query named them, so that the answer is the gate's own. */
static bool judge_tables(struct survey *survey)
{
    struct statement statement = {
        .kind = STATEMENT_HOST,
        .text = "",
        .verbs = VERB_SELECT,
        .tables = arena_array(survey->arena, survey->table_count, sizeof *statement.tables),
        .table_count = survey->table_count,
    };
    struct host_facts *facts = &survey->facts;

    for (size_t i = 0; i < survey->table_count; i++) {
        const struct qualified_name *name = &survey->tables[i].name;

        statement.tables[i].name = (struct object_name){
            .schema = name->schema, .name = name->name, .parts = name->schema ? 2 : 1};
    }
    if (!host_resolve(survey->host, &statement, survey->arena, facts, &survey->error) ||
        !resolve_views(survey, &statement))
        return false;
    for (size_t i = 0; i < survey->table_count; i++) {
        struct surveyed_table *table = &survey->tables[i];

        table->permitted = !judge_table(survey->rule, &statement, facts, i).refusal;
        table->fact = facts->relations ? &facts->relations[i] : NULL;
        table->rows = table->fact ? table->fact->rows : -1;
        table->lineage =
            hiding_lineage(&statement.tables[i], table->fact, facts->default_schema, survey->arena);
    }
    return true;
}

/* " (INSERT, UPDATE)" */
static const char *right_names(const struct survey *survey, unsigned rights)
{
    const char *list = NULL;

    for (size_t i = 0; i < survey->engine->right_count; i++)
        if (rights & (1U << i))
            list = arena_printf(survey->arena, "%s%s%s", list ? list : "", list ? ", " : "",
                                survey->engine->rights[i].name);
    return arena_printf(survey->arena, " (%s)", list ? list : "");
}

static void report_rights(struct survey *survey)
{
    struct listing denied = {0}, surplus = {0}, lacking = {0};
    unsigned useful = 0, needed = 0;

    for (size_t i = 0; i < survey->engine->right_count; i++) {
        const struct table_right *right = &survey->engine->rights[i];

        useful |= right->verbs & survey->rule->verbs ? 1U << i : 0;
        needed |= verb_from_name(right->name) & survey->rule->verbs ? 1U << i : 0;
    }
    for (size_t i = 0; i < survey->table_count; i++) {
        const struct surveyed_table *table = &survey->tables[i];

        if (!table->permitted && table->held)
            list_table(survey, &denied, table, "");
        if (table->permitted && (table->held & ~useful))
            list_table(survey, &surplus, table, right_names(survey, table->held & ~useful));
        if (table->permitted && (needed & ~table->held))
            list_table(survey, &lacking, table, right_names(survey, needed & ~table->held));
    }
    if (surplus.count)
        doctor_report_excess(
            survey, arena_printf(survey->arena, "has write rights beyond the rule's %s: %s",
                                 policy_verb_list(survey->rule->verbs, survey->arena),
                                 doctor_listed(survey, &surplus)));
    if (denied.count)
        doctor_report_excess(survey, arena_printf(survey->arena, "has rights on denied tables: %s",
                                                  doctor_listed(survey, &denied)));
    if (lacking.count)
        doctor_report(survey, FINDING_NOTE, "grant them, or narrow the rule",
                      "the login lacks rights that the rule would allow: %s",
                      doctor_listed(survey, &lacking));
    if (survey->engine->right_count && !survey->login_has_excess)
        doctor_report(survey, FINDING_OK, NULL, "the login can do no more than the rule allows");
}

/* `*table` is the first one in the view's text that the rule refuses, or NULL. */
static bool find_denied_table(struct survey *survey, const struct statement *view,
                              const char **table)
{
    struct host_facts facts;

    *table = NULL;
    if (!host_resolve(survey->host, view, survey->arena, &facts, &survey->error))
        return false;
    for (size_t i = 0; i < view->table_count && !*table; i++)
        if (judge_table(survey->rule, view, &facts, i).refusal)
            *table = view->tables[i].name.name;
    return true;
}

static bool report_views(struct survey *survey)
{
    enum dialect dialect = host_info(survey->host)->facts.dialect;
    struct listing exposing = {0}, unread = {0};

    for (size_t i = 0; i < survey->table_count; i++) {
        const struct surveyed_table *table = &survey->tables[i];
        const char *denied;

        if (!table->permitted || !table->definition)
            continue;
        /* Hosts print some views with a leading parenthesis or VALUES, which no statement has. */
        const char *sql =
            arena_printf(survey->arena, "SELECT * FROM (%s\n) AS v", table->definition);
        const struct statement *view = statement_analyse(dialect, sql, strlen(sql), survey->arena);

        if (!*table->definition || view->kind != STATEMENT_HOST)
            list_table(survey, &unread, table, "");
        else if (!find_denied_table(survey, view, &denied))
            return false;
        else if (denied)
            list_table(survey, &exposing, table,
                       arena_printf(survey->arena, " (reads %s)", denied));
    }
    if (exposing.count)
        doctor_report(survey, FINDING_NOTE, "if that is not meant, add the view to tables.deny",
                      "permitted views show denied tables: %s", doctor_listed(survey, &exposing));
    if (unread.count)
        doctor_report(survey, FINDING_NOTE, "see for yourself that they show nothing denied",
                      "cannot tell what these views read: %s", doctor_listed(survey, &unread));
    return true;
}

static void report_sizes(struct survey *survey)
{
    uint64_t most = survey->rule->max_scan_rows;
    struct listing large = {0};
    size_t permitted = 0;

    for (size_t i = 0; i < survey->table_count; i++) {
        const struct surveyed_table *table = &survey->tables[i];

        permitted += table->permitted;
        if (table->permitted && most && table->rows > (int64_t)most)
            list_table(survey, &large, table,
                       arena_printf(survey->arena, " (about %jd rows)", (intmax_t)table->rows));
    }
    doctor_report(survey, permitted ? FINDING_OK : FINDING_NOTE, NULL,
                  "the rule permits %zu of the %zu tables and views that the login can list",
                  permitted, survey->table_count);
    if (large.count && !host_info(survey->host)->lacks[PROTECTION_COST_GUARD])
        doctor_report(survey, FINDING_NOTE, "filter them by an index, or raise maxScanRows",
                      "larger than maxScanRows (%ju), so a sort, aggregate or join over all their "
                      "rows is refused: %s",
                      (uintmax_t)most, doctor_listed(survey, &large));
}

/* A misspelt pattern denies nothing, and nothing else would show that. */
static void report_idle_patterns(struct survey *survey, const struct string_list *patterns,
                                 const char *key)
{
    for (size_t i = 0; i < patterns->count; i++) {
        struct string_list one = {&patterns->items[i], 1};
        bool matches = false;

        for (size_t j = 0; j < survey->table_count && !matches; j++) {
            const struct qualified_name *name = &survey->tables[j].name;

            matches = patterns_cover(&one, &(struct dotted_name){{name->name, name->schema}});
        }
        if (!matches && doctor_names_column(survey, patterns->items[i]))
            doctor_report(
                survey, patterns == &survey->rule->tables_deny ? FINDING_PROBLEM : FINDING_NOTE,
                "columns are hidden by tables.columns, as in {\"people.ssn\": \"deny\"}",
                "\"%s\" in %s matches no table: it names a column", patterns->items[i], key);
        else if (!matches)
            doctor_report(survey, FINDING_NOTE, NULL,
                          "\"%s\" in %s matches no table that the login can list",
                          patterns->items[i], key);
    }
}

bool doctor_list_tables(struct survey *survey)
{
    enum dialect dialect = host_info(survey->host)->facts.dialect;

    survey->engine = dialect == DIALECT_POSTGRES ? &doctor_postgres
                     : dialect == DIALECT_MYSQL  ? &doctor_mariadb
                                                 : &doctor_other;
    return survey->engine->survey(survey) && judge_tables(survey);
}

static bool examine_connected(struct survey *survey)
{
    report_host(survey);
    if (!doctor_list_tables(survey))
        return false;
    report_rights(survey);
    report_sizes(survey);
    if (!survey->for_grants && !doctor_examine_hiding(survey))
        return false;
    report_idle_patterns(survey, &survey->rule->tables_allow, "tables.allow");
    report_idle_patterns(survey, &survey->rule->tables_deny, "tables.deny");
    report_idle_patterns(survey, &survey->rule->trusted_views, "tables.trustViews");
    return !policy_has_table_rules(survey->rule) || report_views(survey);
}

bool doctor_examine(struct survey *survey)
{
    survey->host = password_open_host(survey->rule, &survey->error);
    if (!survey->host) {
        doctor_report(survey, FINDING_PROBLEM, connection_fix(survey), "cannot connect: %s",
                      survey->error.fault.message);
        return false;
    }
    if (examine_connected(survey))
        return true;
    doctor_report(survey, FINDING_PROBLEM, "see that the login may read the host's catalog",
                  "cannot finish the checks: %s", survey->error.fault.message);
    return false;
}
