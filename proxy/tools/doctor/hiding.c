/* Holds a rule's masks and filters against the host's real tables. */
#include "policy/pattern.h"
#include "proxy/common/password.h"
#include "proxy/tools/doctor/suggest.h"
#include "translator/twin/twins.h"

#include <string.h>

bool doctor_list_columns(struct survey *survey)
{
    for (size_t i = 0; i < survey->table_count; i++) {
        struct surveyed_table *table = &survey->tables[i];

        if (!table->fact || !table->lineage.names[0].schema)
            continue;
        struct schema_table listed = {table->lineage.names[0],
                                      .is_view = table->fact->kind == RELATION_VIEW};

        /* A view whose table is gone has no columns, and must not stop the other checks. */
        if (!host_list_columns(survey->host, &listed, survey->arena, &survey->error) &&
            survey->error.lost)
            return false;
        table->twin = hiding_twin(survey->rule, survey->facts.dialect, table->lineage,
                                  listed.columns, listed.column_count, survey->arena);
    }
    return true;
}

static bool matches_column(const struct survey *survey, const char *table_pattern,
                           const char *column_pattern)
{
    for (size_t i = 0; i < survey->table_count; i++) {
        const struct twin *twin = survey->tables[i].twin;

        if (!twin || !hiding_covers(table_pattern, survey->tables[i].lineage))
            continue;
        for (size_t j = 0; j < twin->column_count; j++) {
            const struct qualified_name column = {NULL, twin->columns[j].column->name};

            if (hiding_covers(column_pattern, (struct lineage){&column, 1}))
                return true;
        }
    }
    return false;
}

bool doctor_names_column(const struct survey *survey, const char *pattern)
{
    struct piece parts[NAME_MAX_PARTS];

    if (pattern_split(pattern, parts) < 2 || parts[0].bytes[0] == '*')
        return false;
    return matches_column(
        survey, arena_printf(survey->arena, "[%.*s]", (int)parts[1].length, parts[1].bytes),
        arena_printf(survey->arena, "[%.*s]", (int)parts[0].length, parts[0].bytes));
}

/* A pattern with a star may be there for tables yet to come, but a plain name is misspelt. */
static void report_idle(struct survey *survey, const char *pattern, const char *key,
                        const char *what)
{
    doctor_report(survey, strchr(pattern, '*') ? FINDING_NOTE : FINDING_PROBLEM,
                  "correct its spelling, or remove it",
                  "\"%s\" in %s matches no %s that the login can list, so it hides nothing",
                  pattern, key, what);
}

static void report_idle_rules(struct survey *survey)
{
    const struct policy_rule *rule = survey->rule;

    for (size_t i = 0; i < rule->column_rule_count; i++)
        if (!matches_column(survey, rule->column_rules[i].table, rule->column_rules[i].column))
            report_idle(survey, rule->column_rules[i].key, "tables.columns", "column");
    for (size_t i = 0; i < rule->row_rule_count; i++)
        if (!matches_column(survey, rule->row_rules[i].table, "*"))
            report_idle(survey, rule->row_rules[i].table, "tables.rows", "table");
}

static void report_misfits(struct survey *survey)
{
    struct listing misfits = {0};

    for (size_t i = 0; i < survey->table_count; i++) {
        const struct twin *twin = survey->tables[i].twin;

        for (size_t j = 0; twin && survey->tables[i].permitted && j < twin->column_count; j++) {
            const struct twin_column *column = &twin->columns[j];

            if (column->rule && column->mask != column->rule->mask)
                doctor_list(survey, &misfits,
                            arena_printf(survey->arena, "%s.%s (%s on %s)", twin->name.name,
                                         column->column->name, mask_name(column->rule->mask),
                                         column->column->host_type));
        }
    }
    if (misfits.count)
        doctor_report(survey, FINDING_NOTE, "choose a mask for that type, or \"null\" to say so",
                      "these masks do not fit their column's type, and give NULL: %s",
                      doctor_listed(survey, &misfits));
}

/* No mask is computed here, so any key will do. */
static bool give_any_key(UNUSED void *context, struct buf *key, UNUSED struct host_error *error)
{
    buf_puts(key, "unused");
    return true;
}

static void report_mask_key(struct survey *survey)
{
    struct buf key = {0};
    struct fault fault;

    if (!password_fetch(&survey->rule->mask_key, &key, &fault))
        doctor_report(survey, FINDING_PROBLEM, NULL, "maskKey gives no key: %s", fault.message);
    buf_wipe(&key);
}

/* Makes the twin as a session would, which has the host read its filters. */
static bool try_twin(struct survey *survey, struct twins *twins, const struct surveyed_table *table)
{
    const struct twin *twin;
    const struct lineage children = {table->fact->children, table->fact->child_count};

    if (!hiding_concerns(survey->rule, table->lineage) && !hiding_concerns(survey->rule, children))
        return true;
    if (twins_find(twins, survey->rule, table->lineage, table->fact, &survey->facts, &twin,
                   &survey->error)) {
        if (twin && twin->fault)
            doctor_report(survey, FINDING_PROBLEM, NULL,
                          "statements on %s are refused: it has hidden columns or rows %.*s",
                          table->name.name, (int)strcspn(twin->fault, ";"), twin->fault);
        return true;
    }
    if (survey->error.lost)
        return false;
    bool is_filtered = table->twin->filters.count > 0;

    doctor_report(survey, FINDING_PROBLEM,
                  is_filtered
                      ? "correct it in tables.rows; until then every statement on that table fails"
                      : NULL,
                  "the host rejects the %s on %s: %s", is_filtered ? "filter" : "masks",
                  table->name.name, survey->error.fault.message);
    return true;
}

static bool report_twins(struct survey *survey)
{
    struct twins *twins = twins_new(survey->host, give_any_key, NULL);
    bool ok = true;

    for (size_t i = 0; ok && i < survey->table_count; i++)
        if (survey->tables[i].permitted && survey->tables[i].twin)
            ok = try_twin(survey, twins, &survey->tables[i]);
    twins_free(twins);
    return ok;
}

static bool report_open_columns(struct survey *survey)
{
    struct suggestions found;
    struct listing open = {0}, unread = {0};

    if (!suggest_columns(survey, &found))
        return false;
    for (size_t i = 0; i < found.count; i++)
        doctor_list(survey, &open,
                    arena_printf(survey->arena, "%s (%s)", found.items[i].key,
                                 sensitive_words(found.items[i].verdict.kind)));
    for (size_t i = 0; i < found.unread.count; i++)
        doctor_list(survey, &unread, found.unread.items[i]);
    if (open.count)
        doctor_report(
            survey, FINDING_NOTE,
            arena_printf(survey->arena,
                         "'levee scan %s' shows the evidence, and with --write masks them",
                         survey->rule->alias),
            "no rule covers these sensitive-looking columns: %s", doctor_listed(survey, &open));
    if (unread.count)
        doctor_report(survey, FINDING_NOTE, NULL, "no values could be sampled in: %s",
                      doctor_listed(survey, &unread));
    return true;
}

bool doctor_examine_hiding(struct survey *survey)
{
    if (!hiding_supports(survey->facts.dialect)) {
        if (policy_hides(survey->rule))
            doctor_report(survey, FINDING_PROBLEM, "deny the tables instead",
                          "tables.columns and tables.rows do not work with the dialect %s",
                          dialect_name(survey->facts.dialect));
        return true;
    }
    if (!doctor_list_columns(survey))
        return false;
    report_idle_rules(survey);
    report_misfits(survey);
    report_mask_key(survey);
    return report_twins(survey) && report_open_columns(survey);
}
