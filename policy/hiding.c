/* Which of a rule's masks and filters apply to a table, and what its twin holds. */
#include "policy/hiding.h"

#include "policy/outline.h"
#include "policy/pattern.h"
#include "policy/statement.h"

#include <string.h>
#include <strings.h>

static const struct {
    const char *name;
    int32_t characters; /* that a text column must hold; 0 for a mask that is not text */
} masks[MASK_COUNT] = {
    [MASK_DENY] = {"deny"},      [MASK_NULL] = {"null"},      [MASK_REDACT] = {"redact", 3},
    [MASK_LAST4] = {"last4", 3}, [MASK_EMAIL] = {"email", 3}, [MASK_HASH] = {"hash", 16},
    [MASK_YEAR] = {"year"},
};

const char *mask_name(enum mask mask)
{
    return masks[mask].name;
}

bool policy_hides(const struct policy_rule *rule)
{
    return rule->column_rule_count || rule->row_rule_count;
}

bool hiding_supports(enum dialect dialect)
{
    return dialect == DIALECT_POSTGRES || dialect == DIALECT_MYSQL || dialect == DIALECT_SQLITE;
}

bool hiding_trusts_view(const struct policy_rule *rule, struct qualified_name view)
{
    const struct dotted_name name = {{view.name, view.schema}};

    for (size_t i = 0; i < rule->trusted_views.count; i++)
        if (pattern_grants(rule->trusted_views.items[i], &name, 1))
            return true;
    return false;
}

bool hiding_is_view(const struct relation_fact *fact)
{
    return fact->is_derived || (fact->kind == RELATION_VIEW && !fact->is_foreign);
}

struct lineage hiding_lineage(const struct table_ref *table, const struct relation_fact *fact,
                              const char *default_schema, struct arena *arena)
{
    /* A virtual table is judged as a view of its owners, and does not take on their rules. */
    size_t owners =
        fact && !(fact->is_derived && table->role == TABLE_NAMED) ? fact->owner_count : 0;
    struct qualified_name *names = arena_array(arena, owners + 1, sizeof *names);
    const char *schema = fact && fact->schema ? fact->schema : table->name.schema;
    /* An index or a row type stands for its table. */
    bool is_owned = owners && (table->role == TABLE_TYPE || fact->kind == RELATION_INDEX);

    names[0] = (struct qualified_name){schema ? schema : default_schema, table->name.name};
    for (size_t i = 0; i < owners; i++)
        names[i + 1] = fact->owners[i];
    return (struct lineage){names + is_owned, owners + 1 - is_owned};
}

bool hiding_covers(const char *pattern, struct lineage table)
{
    const struct string_list patterns = {&pattern, 1};

    for (size_t i = 0; i < table.count; i++)
        if (patterns_cover(&patterns,
                           &(struct dotted_name){{table.names[i].name, table.names[i].schema}}))
            return true;
    return false;
}

bool hiding_concerns(const struct policy_rule *rule, struct lineage table)
{
    for (size_t i = 0; i < rule->column_rule_count; i++)
        if (hiding_covers(rule->column_rules[i].table, table))
            return true;
    return hiding_filters(rule, table);
}

bool hiding_filters(const struct policy_rule *rule, struct lineage table)
{
    for (size_t i = 0; i < rule->row_rule_count; i++)
        if (hiding_covers(rule->row_rules[i].table, table))
            return true;
    return false;
}

const struct column_rule *hiding_column_rule(const struct policy_rule *rule, struct lineage table,
                                             const char *column)
{
    const struct qualified_name name = {NULL, column};
    const struct column_rule *first = NULL;

    for (size_t i = 0; i < rule->column_rule_count; i++) {
        const struct column_rule *candidate = &rule->column_rules[i];

        if (!hiding_covers(candidate->column, (struct lineage){&name, 1}) ||
            !hiding_covers(candidate->table, table))
            continue;
        if (candidate->mask == MASK_DENY)
            return candidate;
        first = first ? first : candidate;
    }
    return first;
}

bool hiding_mask_fits(enum mask mask, const struct schema_column *column)
{
    int32_t needed = masks[mask].characters;

    if (mask == MASK_YEAR)
        return column->kind == COLUMN_DATE || column->kind == COLUMN_TIMESTAMP;
    return !needed || (column->kind == COLUMN_TEXT &&
                       (!column->max_characters || column->max_characters >= needed));
}

const struct twin_column *twin_column(const struct twin *twin, const char *name)
{
    const struct twin_column *found = NULL;

    for (size_t i = 0; i < twin->column_count; i++) {
        if (strcmp(twin->columns[i].column->name, name) == 0)
            return &twin->columns[i];
        if (pattern_matches((struct piece){twin->columns[i].column->name,
                                           strlen(twin->columns[i].column->name)},
                            (struct piece){name, strlen(name)}))
            found = &twin->columns[i];
    }
    return found;
}

enum mask twin_mask_in(const struct twin *twin, const char *expression, enum dialect dialect,
                       struct arena *arena)
{
    enum mask found = MASK_NONE;
    struct lex_error error;
    struct tokens tokens;

    if (!expression || !lex(dialect, expression, strlen(expression), arena, &tokens, &error))
        return MASK_DENY;
    for (size_t at = 0; at < tokens.count && found != MASK_DENY; at++) {
        const struct twin_column *column = outline_is_name(&tokens, at)
                                               ? twin_column(twin, token_value(&tokens, at, arena))
                                               : NULL;

        if (column && column->mask != MASK_NONE)
            found = column->mask;
    }
    return found;
}

/* One generated column may be computed from another. */
static void hide_generated(struct twin *twin, enum dialect dialect, struct arena *arena)
{
    bool *settled = arena_array(arena, twin->column_count, sizeof *settled);

    for (bool changed = twin->hides_columns; changed;) {
        changed = false;
        for (size_t i = 0; i < twin->column_count; i++) {
            struct twin_column *column = &twin->columns[i];

            if (settled[i] || !column->column->generated || column->mask != MASK_NONE ||
                twin_mask_in(twin, column->column->generation, dialect, arena) == MASK_NONE)
                continue;
            column->mask = MASK_NULL;
            changed = settled[i] = true;
        }
    }
}

static void note_rule(struct twin *twin, const char *words, struct arena *arena)
{
    *ARENA_PUSH(arena, twin->rules.items, twin->rules.count) = words;
}

struct twin *hiding_twin(const struct policy_rule *rule, enum dialect dialect, struct lineage table,
                         const struct schema_column *columns, size_t count, struct arena *arena)
{
    struct twin *twin = arena_alloc(arena, sizeof *twin);

    *twin = (struct twin){table.names[0], arena_array(arena, count, sizeof *twin->columns), count};
    for (size_t i = 0; i < count; i++) {
        const struct column_rule *found = hiding_column_rule(rule, table, columns[i].name);

        twin->columns[i] = (struct twin_column){&columns[i]};
        if (!found)
            continue;
        twin->columns[i].mask =
            hiding_mask_fits(found->mask, &columns[i]) ? found->mask : MASK_NULL;
        twin->columns[i].rule = found;
        twin->hides_columns = true;
        note_rule(twin,
                  arena_printf(arena, "%s.%s: %s", twin->name.name, columns[i].name,
                               mask_name(twin->columns[i].mask)),
                  arena);
    }
    hide_generated(twin, dialect, arena);
    for (size_t i = 0; i < rule->row_rule_count; i++) {
        if (!hiding_covers(rule->row_rules[i].table, table))
            continue;
        *ARENA_PUSH(arena, twin->filters.items, twin->filters.count) = rule->row_rules[i].filter;
        note_rule(twin, arena_printf(arena, "%s: rows", rule->row_rules[i].table), arena);
    }
    return twin;
}

const struct statement *hiding_read_filter(const struct host_facts *facts, const char *table,
                                           const char *filter, struct span *condition,
                                           struct arena *arena)
{
    /* The line feed ends a comment that the filter may end with. */
    const char *start = arena_printf(arena, "SELECT 1 FROM %s WHERE ", table);
    const char *sql = arena_printf(arena, "%s(%s\n)", start, filter);
    const struct statement *read = statement_analyse_for(facts, sql, strlen(sql), arena);
    const struct tokens *tokens = &read->tokens;

    if (read->kind == STATEMENT_REFUSED)
        return read;
    size_t open = token_at(tokens, strlen(start));
    const char *why = read->kind != STATEMENT_HOST ? "a filter cannot read the catalog"
                      : token_next(tokens, open) != tokens->count || open + 2 == tokens->count
                          ? "a filter is one expression, such as org = 7"
                      : read->verbs != VERB_SELECT ? "a filter may only read"
                      : read->parameter_count      ? "a filter takes no parameters"
                                                   : NULL;

    *condition = token_span(tokens, open, tokens->count);
    if (!why)
        return read;
    struct statement *refused = arena_alloc(arena, sizeof *refused);

    statement_refuse(refused, REASON_UNCLASSIFIABLE, 0, why);
    return refused;
}
