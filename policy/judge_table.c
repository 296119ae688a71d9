/*
 * Whether a rule lets a statement name a table. A name that does not exist is judged like one that
 * does, and gets the same words, so that a refusal tells nothing about the host.
 */
#include "policy/catalogs.h"
#include "policy/hazards.h"
#include "policy/hiding.h"
#include "policy/judge.h"
#include "policy/pattern.h"

#include <string.h>

static const struct judgement allowed = {0};

static struct judgement refused_by(const char *key)
{
    return (struct judgement){
        "is not available on this alias; levee_catalog.tables lists the tables that are", key};
}

static struct judgement unless_denied(const struct policy_rule *rule, const char *schema,
                                      const char *name)
{
    struct dotted_name table = {{name, schema}};

    return patterns_cover(&rule->tables_deny, &table) ? refused_by("tables.deny") : allowed;
}

static struct judgement by_both_lists(const struct policy_rule *rule, const char *schema,
                                      const char *name)
{
    if (policy_table_allowed(rule, schema, name))
        return allowed;
    return refused_by(unless_denied(rule, schema, name).refusal ? "tables.deny" : "tables.allow");
}

/* Another database's tables are outside everything that Levee knows of the host. */
static struct judgement by_long_pattern(const struct policy_rule *rule,
                                        const struct object_name *name, const char *schema)
{
    struct dotted_name table = {{name->name, schema, name->database, name->server}};
    struct judgement refusal = {
        "has three or four parts, so it needs a pattern with as many in tables.allow; write "
        "schema.table instead",
        "tables.allow"};

    if (patterns_cover(&rule->tables_deny, &table))
        return refused_by("tables.deny");
    for (size_t i = 0; i < rule->tables_allow.count; i++)
        if (pattern_grants(rule->tables_allow.items[i], &table, name->parts))
            return allowed;
    return rule->is_operator ? allowed : refusal;
}

static bool reads_constants(const struct table_ref *table, enum dialect dialect)
{
    const char *pattern = hazards_by_dialect[dialect].constants_table;
    const struct object_name *name = &table->name;
    struct dotted_name parts = {{name->name, name->schema, name->database}};

    return pattern && !table->written && !table->created &&
           pattern_grants(pattern, &parts, name->parts);
}

static struct judgement by_catalog_use(enum catalog_use use, const struct statement *statement,
                                       const struct table_ref *table)
{
    if (use == CATALOG_REFUSED)
        return (struct judgement){
            "belongs to the host's own catalog, which would show what is hidden; use "
            "information_schema, levee_catalog or psql's \\d commands"};
    bool in_write = table->role != TABLE_TYPE && statement->verbs != VERB_SELECT;

    if (in_write || table->written || statement->explain)
        return (struct judgement){
            "belongs to the catalog, which only a plain SELECT may use; read it in a statement of "
            "its own"};
    return (struct judgement){.uses_catalog = true};
}

/* Its parents must be allowed too, and reading it must not read a denied partition or child. */
static struct judgement by_relatives(const struct policy_rule *rule,
                                     const struct relation_fact *fact)
{
    struct judgement judgement = allowed;

    for (size_t i = 0; i < fact->owner_count && !judgement.refusal; i++)
        judgement = by_both_lists(rule, fact->owners[i].schema, fact->owners[i].name);
    for (size_t i = 0; i < fact->child_count && !judgement.refusal; i++)
        judgement = unless_denied(rule, fact->children[i].schema, fact->children[i].name);
    return judgement;
}

/* As the row type that it would be, unless it is one of a column's shorthands. */
static struct judgement as_missing_type(const struct policy_rule *rule,
                                        const struct table_ref *type,
                                        const struct relation_fact *fact, const char *schema)
{
    static const char *const shorthands[] = {"serial",  "smallserial", "bigserial", "serial2",
                                             "serial4", "serial8",     NULL};
    const struct object_name *name = &type->name;

    if (!name->schema && pattern_find(shorthands, name->name))
        return allowed;
    struct judgement judgement =
        type->tentative ? allowed : by_both_lists(rule, schema, name->name);

    if (!judgement.refusal && !type->tentative && fact->owner_count)
        judgement = by_relatives(rule, fact);
    /* _t is the array of t. */
    return judgement.refusal ? judgement
                             : unless_denied(rule, schema, name->name + strspn(name->name, "_"));
}

static struct judgement as_resolved(const struct policy_rule *rule, const struct table_ref *table,
                                    const struct relation_fact *fact, const char *schema)
{
    if (table->role == TABLE_TYPE && !table->created && fact->kind == RELATION_MISSING)
        return as_missing_type(rule, table, fact, schema);
    bool stands_for_owner =
        fact->owner_count && (fact->kind == RELATION_INDEX || fact->kind == RELATION_SEQUENCE ||
                              table->role == TABLE_TYPE);
    bool is_no_table = table->role != TABLE_NAMED && table->created;
    struct judgement judgement = stands_for_owner || is_no_table
                                     ? unless_denied(rule, schema, table->name.name)
                                     : by_both_lists(rule, schema, table->name.name);

    return judgement.refusal ? judgement : by_relatives(rule, fact);
}

static struct judgement as_written(const struct policy_rule *rule, const struct table_ref *table,
                                   const struct host_facts *facts, const char *schema)
{
    const struct object_name *name = &table->name;
    const char *fallback = hazards_by_dialect[facts->dialect].fallback_schema;

    if (table->role == TABLE_TYPE || (table->role == TABLE_INDEX && table->created))
        return unless_denied(rule, name->schema, name->name);
    if (table->role == TABLE_INDEX)
        return (struct judgement){
            "is an index, which counts as its table, and only the host can tell which that is",
            "tables"};
    struct judgement judgement = by_both_lists(rule, schema, name->name);

    if (!judgement.refusal && !name->schema && fallback)
        return unless_denied(rule, fallback, name->name);
    return judgement;
}

static enum catalog_use catalog_use_of(const struct table_ref *table,
                                       const struct relation_fact *fact, enum dialect dialect,
                                       const char *schema)
{
    const struct object_name *name = &table->name;

    if (table->role != TABLE_TYPE)
        return catalog_relation_use(dialect, fact ? schema : name->schema, name->name);
    if (!name->schema || strcmp(name->schema, "pg_catalog") == 0)
        return catalog_type_use(name->name);
    return CATALOG_UNRELATED;
}

/* CREATE TEMP TABLE t was judged as a table of the default schema, so its later uses are too. */
static bool is_allowed_as_temporary(const struct policy_rule *rule, const struct table_ref *table,
                                    const struct relation_fact *fact,
                                    const struct host_facts *facts)
{
    const char *temporary = hazards_by_dialect[facts->dialect].temporary_schema;

    return temporary && fact->schema && strcmp(fact->schema, temporary) == 0 &&
           !fact->owner_count && !fact->child_count &&
           !unless_denied(rule, temporary, table->name.name).refusal &&
           policy_table_allowed(rule, facts->default_schema, table->name.name);
}

struct judgement judge_table(const struct policy_rule *rule, const struct statement *statement,
                             const struct host_facts *facts, size_t at)
{
    const struct table_ref *table = &statement->tables[at];
    const struct object_name *name = &table->name;
    const struct relation_fact *fact = facts->relations ? &facts->relations[at] : NULL;
    const char *schema = fact && fact->schema ? fact->schema
                         : name->schema       ? name->schema
                                              : facts->default_schema;
    enum catalog_use use =
        rule->is_operator ? CATALOG_UNRELATED : catalog_use_of(table, fact, facts->dialect, schema);

    /* The snapshot is filtered already; only the table of a DESCRIBE is left to judge. */
    if (statement->kind == STATEMENT_SNAPSHOT && (use != CATALOG_UNRELATED || rule->is_operator))
        return allowed;
    if (use == CATALOG_UNRELATED && fact && hiding_is_view(fact) && policy_hides(rule) &&
        !fact->reads_nothing_hidden &&
        !hiding_trusts_view(rule, (struct qualified_name){schema, name->name}))
        return refused_by("tables.trustViews");
    if (name->parts > 2 && !reads_constants(table, facts->dialect)) {
        struct judgement judgement = by_long_pattern(rule, name, fact ? schema : name->schema);

        if (judgement.refusal)
            return judgement;
        if (use == CATALOG_UNRELATED)
            return fact ? by_relatives(rule, fact) : allowed;
    }
    if (use != CATALOG_UNRELATED)
        return by_catalog_use(use, statement, table);
    if (!policy_has_table_rules(rule) || (fact && fact->kind == RELATION_TYPE) ||
        (fact && is_allowed_as_temporary(rule, table, fact, facts)))
        return allowed;
    return fact ? as_resolved(rule, table, fact, schema) : as_written(rule, table, facts, schema);
}

bool judge_permits_reach(const struct policy_rule *rule, const struct reach_fact *reach)
{
    for (size_t i = 0; i < reach->count; i++) {
        const struct reached_table *table = &reach->tables[i];
        struct judgement judgement =
            table->is_dependent ? unless_denied(rule, table->name.schema, table->name.name)
                                : by_both_lists(rule, table->name.schema, table->name.name);

        if (judgement.refusal || hiding_concerns(rule, (struct lineage){&table->name, 1}))
            return false;
    }
    return true;
}
