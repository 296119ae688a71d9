/* Finds the twins of a statement's tables: from memory, or by asking the host for their columns. */
#include "translator/twin/twins.h"

#include "base/bounds.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "policy/name_counts.h"
#include "translator/adapter.h"
#include "translator/twin/sql.h"
#include "translator/twin/storage.h"
#include "translator/twin/uses.h"
#include "translator/twin/writes.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* A table as the host last described it. */
struct known_table {
    const struct schema_column *columns;
    size_t column_count;
    const struct twin *twin; /* NULL if nothing is hidden */
};

struct twins {
    struct host *host;
    mask_key_source *key_source;
    void *context;
    struct buf key; /* in hex; empty until a mask needs it */
    bool key_is_current;

    struct arena arena;
    int64_t emptied_ms;
    struct name_counts places; /* by quoted name: its index in `tables`, from 1 */
    struct known_table *tables;
    size_t table_count;
    struct write_memory writes;
};

struct twins *twins_new(struct host *host, mask_key_source *key, void *context)
{
    struct twins *twins = memory_alloc(sizeof *twins);

    *twins = (struct twins){host, key, context};
    return twins;
}

static void forget_tables(struct twins *twins)
{
    arena_reset(&twins->arena);
    twins->places = (struct name_counts){0};
    twins->tables = NULL;
    twins->table_count = 0;
    twins->writes = (struct write_memory){0};
    twins->emptied_ms = clock_ms();
}

void twins_invalidate(struct twins *twins)
{
    /* The statement in progress may still point at its twins. */
    twins->emptied_ms = 0;
    twins->key_is_current = false;
}

void twins_free(struct twins *twins)
{
    if (!twins)
        return;
    buf_wipe(&twins->key);
    arena_free(&twins->arena);
    free(twins);
}

static bool fetch_key(struct twins *twins, struct host_error *error)
{
    struct buf key = {0};

    if (twins->key_is_current)
        return true;
    bool ok = twins->key_is_current = twins->key_source(twins->context, &key, error);

    if (ok) {
        buf_wipe(&twins->key);
        if (!buf_reserve(&twins->key, 2 * key.length + 1))
            memory_exhausted();
        text_hex(twins->key.data, key.data, key.length);
        twins->key.length = 2 * key.length;
    }
    buf_wipe(&key);
    return ok;
}

/* An engine may quote only the start or the end of a long constant, and in either case. */
void twins_scrub(const struct twins *twins, char *text)
{
    enum { TELLING_DIGITS = 8 };

    for (char *at = text; twins && twins->key.length && *at;) {
        size_t length = strspn(at, "0123456789abcdefABCDEF");
        bool is_constant =
            at - text >= 2 && (!strncasecmp(at - 2, "0x", 2) || !strncasecmp(at - 2, "x'", 2));
        char after = at[length];

        at[length] = '\0';
        if ((is_constant || length >= TELLING_DIGITS) && strcasestr(twins->key.data, at))
            memset(at, '*', length);
        at[length] = after;
        at += length ? length : 1;
    }
}

static const char *quoted_name(struct qualified_name name, enum dialect dialect,
                               struct arena *arena)
{
    char quote = twin_sql_of(dialect)->quote;

    return arena_printf(arena, "%s.%s", arena_quote(arena, name.schema, quote),
                        arena_quote(arena, name.name, quote));
}

static bool write_items(struct twins *twins, struct twin *twin, enum dialect dialect,
                        struct host_error *error)
{
    struct arena *arena = &twins->arena;

    for (size_t i = 0; i < twin->column_count; i++) {
        struct twin_column *column = &twin->columns[i];
        const char *name = arena_quote(arena, column->column->name, twin_sql_of(dialect)->quote);

        if (column->mask == MASK_HASH && !fetch_key(twins, error))
            return false;
        if (column->mask == MASK_NONE)
            column->item = name;
        else if (column->mask != MASK_DENY)
            column->item =
                arena_printf(arena, "%s AS %s",
                             twin_sql_value(dialect, column, name, twins->key.data, arena), name);
    }
    return true;
}

/* SQLite takes TRUE for a column, if the client's query around the filter has one of that name. */
static void spell_truths(const struct tokens *tokens, struct editor *editor)
{
    for (size_t at = 0; at < tokens->count; at++) {
        bool is_true = token_is(tokens, at, "TRUE"), is_negated = token_is(tokens, at - 1, "NOT");
        size_t is = at - 1 - is_negated;

        if (!token_in(tokens, at, "TRUE FALSE") || token_is(tokens, at - 1, "."))
            continue;
        if (token_is(tokens, is, "IS"))
            editor_replace(editor, token_span(tokens, is, at + 1),
                           arena_printf(editor->arena, "%s 0 IS %s1", is_true ? "<>" : "=",
                                        is_negated ? "NOT " : ""));
        else
            editor_replace(editor, token_span(tokens, at, at + 1), is_true ? "1" : "0");
    }
}

/* A filter's bare table names mean the filtered table's schema. So neither the client's search path
 * nor a CTE or temporary table of the client's can take their place. NULL if it cannot be read. */
static const char *qualified_filter(struct twin *twin, const char *filter,
                                    const struct host_facts *facts, struct arena *arena)
{
    char quote = twin_sql_of(facts->dialect)->quote;
    const char *schema = arena_printf(arena, "%s.", arena_quote(arena, twin->name.schema, quote));
    struct span condition;
    const struct statement *read = hiding_read_filter(
        facts, quoted_name(twin->name, facts->dialect, arena), filter, &condition, arena);

    if (read->kind == STATEMENT_REFUSED)
        return NULL;
    const struct tokens *tokens = &read->tokens;
    struct editor editor = statement_editor(read, arena);
    struct sql_text text;

    twin->filter_calls |= read->function_count > 0;
    editor_replace(&editor, (struct span){0, condition.start}, "");
    for (size_t i = 0; i < read->table_count; i++) {
        const struct table_ref *table = &read->tables[i];

        if (table->role != TABLE_NAMED)
            continue;
        if (table->name.parts == 1)
            editor_insert(&editor, table->name.span.start, schema);
        *ARENA_PUSH(arena, twin->filter_tables.items, twin->filter_tables.count) = table->name.name;
    }
    /* To SQLite a "name" that matches no column is a string, but inside a query it may match one.
     */
    for (size_t at = token_at(tokens, condition.start); at < tokens->count; at++)
        if (tokens->items[at].kind == TOKEN_QUOTED_NAME && facts->dialect == DIALECT_SQLITE)
            editor_replace(&editor, token_span(tokens, at, at + 1),
                           arena_quote(arena, token_value(tokens, at, arena), quote));
    if (facts->dialect == DIALECT_SQLITE)
        spell_truths(tokens, &editor);
    if (!editor_apply(&editor, &text))
        return NULL;
    /* As a join, a filter's subquery could be tested later than the client's expressions. */
    return read->table_count > 1
               ? arena_printf(arena, "CASE WHEN %s THEN 1 = 1 ELSE 0 = 1 END", text.text)
               : text.text;
}

/* A column that the table lacks would bind to the client's outer query, so the host must accept
 * the condition by itself first. */
static bool write_condition(struct twins *twins, struct twin *twin, const struct host_facts *facts,
                            struct host_error *error)
{
    struct arena *arena = &twins->arena;
    struct host_rows rows;

    for (size_t i = 0; i < twin->filters.count; i++) {
        const char *filter = qualified_filter(twin, twin->filters.items[i], facts, arena);

        if (!filter) {
            twin->fault = "and its filter cannot be read; ask the operator to run levee doctor";
            return true;
        }
        twin->condition =
            twin->condition ? arena_printf(arena, "%s AND %s", twin->condition, filter) : filter;
    }
    return !twin->condition ||
           host_query(twins->host,
                      arena_printf(arena, "SELECT 1 FROM %s WHERE %s LIMIT 0",
                                   quoted_name(twin->name, facts->dialect, arena), twin->condition),
                      NULL, arena, &rows, error);
}

/* Reading a table reads its partitions and children, whose own rules one subquery cannot apply. */
static bool has_ruled_child(const struct policy_rule *rule, const struct relation_fact *fact,
                            struct lineage lineage, const struct twin *twin)
{
    struct lineage children = {fact->children, fact->child_count};

    for (size_t i = 0; i < rule->row_rule_count; i++)
        if (hiding_covers(rule->row_rules[i].table, children) &&
            !hiding_covers(rule->row_rules[i].table, lineage))
            return true;
    for (size_t i = 0; i < twin->column_count; i++) {
        const struct column_rule *own =
            hiding_column_rule(rule, children, twin->columns[i].column->name);

        if (own && (!twin->columns[i].rule || own->mask != twin->columns[i].rule->mask))
            return true;
    }
    return false;
}

static bool learn_table(struct twins *twins, const struct policy_rule *rule, struct lineage lineage,
                        const struct relation_fact *fact, const struct host_facts *facts,
                        struct known_table *known, struct host_error *error)
{
    struct arena *arena = &twins->arena;
    struct schema_table table = {
        {arena_strdup(arena, lineage.names[0].schema), arena_strdup(arena, lineage.names[0].name)},
        .is_view = fact->kind == RELATION_VIEW};

    if (!host_announce_lookup(twins->host) || !host_list_columns(twins->host, &table, arena, error))
        return false;
    struct twin *twin =
        hiding_twin(rule, facts->dialect, lineage, table.columns, table.column_count, arena);

    twin->name = table.name;
    if (has_ruled_child(rule, fact, lineage, twin))
        twin->fault = "in one of its partitions or children; read those by their own names";
    else if (!table.column_count && hiding_concerns(rule, lineage))
        twin->fault =
            "and the host does not tell which it has; ask the operator to run levee doctor";
    *known = (struct known_table){table.columns, table.column_count,
                                  twin->rules.count || twin->fault ? twin : NULL};
    if (!known->twin || twin->fault)
        return true;
    if (!write_items(twins, twin, facts->dialect, error) ||
        !write_condition(twins, twin, facts, error))
        return false;
    return storage_read(twins->host, quoted_name(twin->name, facts->dialect, arena), twin, arena,
                        error);
}

/* NULL after an error. It is valid until the next call. */
static const struct known_table *find_table(struct twins *twins, const struct policy_rule *rule,
                                            struct lineage lineage,
                                            const struct relation_fact *fact,
                                            const struct host_facts *facts,
                                            struct host_error *error)
{
    const char *name = quoted_name(lineage.names[0], facts->dialect, &twins->arena);
    unsigned place = *name_counter(&twins->places, name, &twins->arena);
    struct known_table known;

    if (place)
        return &twins->tables[place - 1];
    if (!learn_table(twins, rule, lineage, fact, facts, &known, error))
        return NULL;
    *ARENA_PUSH(&twins->arena, twins->tables, twins->table_count) = known;
    *name_counter(&twins->places, name, &twins->arena) = (unsigned)twins->table_count;
    return &twins->tables[twins->table_count - 1];
}

bool twins_find(struct twins *twins, const struct policy_rule *rule, struct lineage lineage,
                const struct relation_fact *fact, const struct host_facts *facts,
                const struct twin **twin, struct host_error *error)
{
    const struct known_table *known = find_table(twins, rule, lineage, fact, facts, error);

    *twin = known ? known->twin : NULL;
    return known != NULL;
}

static bool stands_for_table(const struct relation_fact *fact)
{
    return fact->kind == RELATION_TABLE || fact->kind == RELATION_VIEW ||
           (fact->kind == RELATION_INDEX && fact->owner_count);
}

static bool is_concerned(const struct policy_rule *rule, const struct statement *statement,
                         const struct host_facts *facts, struct arena *arena)
{
    for (size_t i = 0; i < statement->table_count; i++) {
        const struct relation_fact *fact = &facts->relations[i];

        if (hiding_concerns(rule, hiding_lineage(&statement->tables[i], fact, NULL, arena)) ||
            hiding_concerns(rule, (struct lineage){fact->children, fact->child_count}))
            return true;
    }
    return twin_writes_may_cascade(rule, statement);
}

bool twins_resolve(struct twins *twins, const struct policy_rule *rule,
                   const struct statement *statement, struct arena *arena, struct host_facts *facts,
                   struct host_error *error)
{
    /* The decision refuses a host that cannot be asked. */
    if (!facts->relations || !is_concerned(rule, statement, facts, arena))
        return true;
    struct relation_fact *relations = arena_array(arena, statement->table_count, sizeof *relations);

    memcpy(relations, facts->relations, statement->table_count * sizeof *relations);
    facts->relations = relations;
    if (!twins->emptied_ms || clock_ms() - twins->emptied_ms >= HOST_FACTS_MAX_AGE_MS)
        forget_tables(twins);
    for (size_t i = 0; i < statement->table_count; i++) {
        struct relation_fact *fact = &relations[i];
        struct lineage lineage = hiding_lineage(&statement->tables[i], fact, NULL, arena);

        if (!stands_for_table(fact))
            continue;
        const struct known_table *known = find_table(twins, rule, lineage, fact, facts, error);

        if (!known)
            return false;
        fact->columns = known->columns;
        fact->column_count = known->column_count;
        fact->twin = known->twin;
    }
    const struct write_resolver resolver = {
        twins, twins->host, rule, facts, &twins->writes, &twins->arena, arena, &twins->key, error};

    if (!twin_writes_resolve(&resolver, statement, relations))
        return false;
    uses_read(statement, relations, arena);
    return true;
}
