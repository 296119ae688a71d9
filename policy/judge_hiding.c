/* Whether a statement uses a table with hidden columns or rows in a way that its twin can serve. */
#include "policy/hiding.h"
#include "policy/judge.h"

#include <string.h>

/* A view or a routine would keep the rewritten text, and with it the filter and the key. */
static bool runs_at_once(const struct statement *statement)
{
    if (!(statement->verbs & ~(unsigned)(VERB_SELECT | VERBS_DATA)))
        return true;
    return statement->lead == VERB_SELECT || strcmp(statement->tag, "CREATE TABLE") == 0;
}

static const char *refusal_of(const struct statement *statement, const struct table_ref *table)
{
    if (statement->explain)
        return "and a plan would show how; send the statement without EXPLAIN";
    if (!runs_at_once(statement) || table->place == PLACE_OTHER)
        return "so it can be read and written, but not defined, altered, emptied or named in a "
               "view, a routine or a type; CREATE TABLE ... AS copies what you can see";
    if (table->written || table->place == PLACE_TARGET)
        return "so this write cannot be kept to what you can see";
    return NULL;
}

/* Without the host's columns, every rule that could be about the table counts. */
static const struct twin *supposed_twin(const struct policy_rule *rule,
                                        const struct statement *statement,
                                        const struct host_facts *facts, size_t at,
                                        struct arena *arena)
{
    const struct table_ref *table = &statement->tables[at];
    struct lineage lineage = hiding_lineage(table, NULL, facts->default_schema, arena);
    struct schema_column *columns = NULL;
    size_t count = 0;

    if (table->created || table->role != TABLE_NAMED)
        return NULL;
    for (size_t i = 0; i < rule->column_rule_count; i++) {
        const struct column_rule *column = &rule->column_rules[i];

        if (hiding_covers(column->table, lineage))
            *ARENA_PUSH(arena, columns, count) = (struct schema_column){
                column->column_name, .kind = column->mask == MASK_YEAR ? COLUMN_DATE : COLUMN_TEXT};
    }
    const struct twin *twin = hiding_twin(rule, facts->dialect, lineage, columns, count, arena);

    return twin->rules.count ? twin : NULL;
}

struct hiding_judgement judge_hiding(const struct policy_rule *rule,
                                     const struct statement *statement,
                                     const struct host_facts *facts, size_t at, struct arena *arena)
{
    const struct twin *twin = facts->relations ? facts->relations[at].twin
                                               : supposed_twin(rule, statement, facts, at, arena);

    if (!twin)
        return (struct hiding_judgement){0};
    bool rows = twin->filters.count > 0;
    const char *why = twin->fault ? twin->fault : refusal_of(statement, &statement->tables[at]);

    return (struct hiding_judgement){
        {why ? arena_printf(arena, "has hidden %s, %s", rows ? "rows" : "columns", why) : NULL,
         rows ? "tables.rows" : "tables.columns"},
        rows ? REASON_ROW_DENIED : REASON_COLUMN_DENIED,
        twin,
    };
}
