/* Whether a statement uses a table with hidden columns or rows in a way that its twin can serve. */
#include "policy/copy.h"
#include "policy/judge.h"
#include "policy/write_columns.h"

#include <string.h>

#define UNCLEAR "and Levee cannot tell the parts of this write apart; write it more plainly"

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
    if (strcmp(statement->tag, "LOCK TABLE") == 0)
        return NULL;
    if (!runs_at_once(statement) || table->place == PLACE_OTHER)
        return "so it can be read and written, but not defined, altered, emptied or named in a "
               "view, a routine or a type; CREATE TABLE ... AS copies what you can see";
    if (table->written && table->place != PLACE_TARGET)
        return UNCLEAR;
    return NULL;
}

static const char *refusal_of_form(const struct write_site *site, const struct twin *twin)
{
    const struct copy *copy = site->statement->copy;

    if (!site->is_clear)
        return UNCLEAR;
    if (site->overwrites)
        return "and an upsert, REPLACE or MERGE could overwrite those; send an UPDATE, and an "
               "INSERT if it changed no row";
    if (copy && copy->loads && twin->filters.count)
        return "and COPY FROM cannot check that new ones are visible; use INSERT";
    return NULL;
}

/* The session's arena is not this decision's, which another thread may make. */
static const struct write_site *site_of(const struct statement *statement,
                                        const struct host_facts *facts, size_t at,
                                        struct arena *arena)
{
    if (facts->relations ? !facts->relations[at].write
                         : statement->tables[at].place != PLACE_TARGET)
        return NULL;
    struct outline *outline = arena_alloc(arena, sizeof *outline);

    if (!facts->relations) {
        *outline = outline_read(&statement->tokens, arena);
        return write_site_read(statement, at, NULL, outline);
    }
    struct write_site *site = arena_alloc(arena, sizeof *site);

    *site = *facts->relations[at].write;
    *outline = *site->outline;
    outline->arena = arena;
    site->outline = outline;
    return site;
}

static bool writes_through_view(const struct statement *statement, const struct host_facts *facts,
                                size_t at)
{
    return facts->relations && statement->tables[at].place == PLACE_TARGET &&
           facts->relations[at].kind == RELATION_VIEW && !facts->relations[at].reads_nothing_hidden;
}

static struct hiding_judgement refused(const char *refusal, bool for_rows, const struct twin *twin)
{
    return (struct hiding_judgement){{refusal, for_rows ? "tables.rows" : "tables.columns"},
                                     for_rows ? REASON_ROW_DENIED : REASON_COLUMN_DENIED,
                                     twin};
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
    const struct write_site *site =
        twin || facts->relations ? site_of(statement, facts, at, arena) : NULL;
    bool rows = twin && twin->filters.count > 0;
    const char *why = NULL;

    if (twin)
        why = twin->fault ? twin->fault : refusal_of(statement, &statement->tables[at]);
    if (!why && twin && site)
        why = refusal_of_form(site, twin);
    if (why)
        return refused(arena_printf(arena, "has hidden %s, %s", rows ? "rows" : "columns", why),
                       rows, twin);
    why = twin && site ? write_columns_refusal(site, twin, facts) : NULL;
    if (why)
        return refused(why, false, twin);
    if (writes_through_view(statement, facts, at))
        return refused(
            "is a view of hidden columns or rows, which can only be read; write to its table",
            rule->row_rule_count > 0, twin);
    if (site && site->cascades && statement->explain)
        return refused("is referred to by a table with hidden rows, and a plan would show how they "
                       "are kept; send the statement without EXPLAIN",
                       true, twin);
    return refused(site ? site->refusal : NULL, true, twin);
}

/* A body is a string on PostgreSQL, and may hold SQL in strings of its own. */
enum { DEEPEST_STRING = 2 };

static bool filters(const struct policy_rule *rule, struct lineage table)
{
    for (size_t i = 0; i < rule->row_rule_count; i++)
        if (hiding_covers(rule->row_rules[i].table, table))
            return true;
    return false;
}

static enum reason reason_in_code(const struct policy_rule *rule, const struct tokens *tokens,
                                  unsigned depth, struct arena *arena)
{
    enum reason reason = REASON_NONE;

    for (size_t at = 0; at < tokens->count && !reason; at++) {
        bool is_string = tokens->items[at].kind == TOKEN_STRING;

        if (!is_string && !outline_is_name(tokens, at))
            continue;
        const struct qualified_name name = {NULL, token_value(tokens, at, arena)};
        const struct lineage table = {&name, 1};
        struct lex_error error;
        struct tokens inner;

        if (hiding_concerns(rule, table))
            return filters(rule, table) ? REASON_ROW_DENIED : REASON_COLUMN_DENIED;
        if (!is_string || depth == DEEPEST_STRING)
            continue;
        bool is_read = lex_in_modes(tokens->dialect, tokens->modes, name.name, strlen(name.name),
                                    arena, &inner, &error);

        reason = reason_in_code(rule, &inner, depth + 1, arena);
        if (!reason && !is_read && depth == 0 && tokens->dialect == DIALECT_POSTGRES)
            reason = rule->row_rule_count ? REASON_ROW_DENIED : REASON_COLUMN_DENIED;
    }
    return reason;
}

enum reason judge_hiding_in_code(const struct policy_rule *rule, const struct statement *statement,
                                 struct arena *arena)
{
    if (!(statement->verbs & VERB_EXEC) || token_is(&statement->tokens, 0, "CALL"))
        return REASON_NONE;
    return reason_in_code(rule, &statement->tokens, 0, arena);
}
