/* Sorts statements by how their rows can be counted. Triggers' and foreign keys' work never is. */
#include "policy/counting.h"

#include <string.h>

static struct counting never(const char *obstacle)
{
    return (struct counting){COUNTED_NEVER, obstacle};
}

/* MySQL's outermost write may have several targets. */
static bool has_inner_write(const struct statement *statement)
{
    struct span outer = statement->write.target;

    for (size_t i = 0; i < statement->table_count; i++) {
        const struct table_ref *table = &statement->tables[i];

        if (table->place == PLACE_TARGET &&
            (table->extent.start < outer.start || table->extent.start >= span_end(outer)))
            return true;
    }
    return false;
}

static bool fills_new_table(const struct statement *statement)
{
    return statement->filling_query ||
           (statement->lead == VERB_SELECT && (statement->verbs & VERB_CREATE));
}

static bool has_tag(const struct statement *statement, const char *tag)
{
    return statement->tag && strcmp(statement->tag, tag) == 0;
}

/* MySQL's ALTER IGNORE drops the rows that break a new key. */
static bool alters_rows_away(const struct tokens *tokens)
{
    for (size_t at = 1; at < tokens->count; at++)
        if ((token_in(tokens, at, "DROP TRUNCATE EXCHANGE") &&
             token_is(tokens, at + 1, "PARTITION")) ||
            (token_is(tokens, at, "DISCARD") && token_in(tokens, at + 1, "TABLESPACE PARTITION")) ||
            (token_is(tokens, at, "IGNORE") && token_in(tokens, at + 1, "TABLE ONLINE")))
            return true;
    return false;
}

static struct counting of_definition(const struct statement *statement)
{
    bool truncates = statement->lead == VERB_TRUNCATE;

    if (statement->reaches_unnamed && (truncates || has_tag(statement, "DROP SCHEMA")))
        return never("CASCADE removes the rows of tables that it does not name; name each table");
    if (truncates || has_tag(statement, "DROP TABLE"))
        return (struct counting){COUNTED_BEFORE};
    if (has_tag(statement, "CREATE TABLE") && (statement->verbs & VERB_DROP))
        return never("CREATE OR REPLACE TABLE does not count the rows it drops; use DROP TABLE");
    if (statement->tokens.dialect == DIALECT_MYSQL && has_tag(statement, "ALTER TABLE") &&
        alters_rows_away(&statement->tokens))
        return never("this ALTER TABLE does not count the rows that it removes; use DELETE");
    return never(NULL);
}

/* SQLite counts no row of a view, and MySQL does not say which engine is behind one. */
static struct counting of_targets(const struct statement *statement, const struct host_facts *facts,
                                  struct arena *arena)
{
    for (size_t i = 0; facts->relations && i < statement->table_count; i++) {
        const char *name = statement->tables[i].name.name;

        if (!statement->tables[i].written)
            continue;
        if (facts->relations[i].cannot_undo)
            return (struct counting){
                COUNTED_BEFORE,
                arena_printf(arena,
                             "table \"%.200s\" has an engine without transactions, such as MyISAM, "
                             "so a larger write could not be undone; ask the operator",
                             name)};
        if (facts->relations[i].kind == RELATION_VIEW && facts->dialect != DIALECT_POSTGRES)
            return (struct counting){
                COUNTED_BEFORE, arena_printf(arena,
                                             "a write through view \"%.200s\" cannot be counted "
                                             "and undone on this database; write to its table",
                                             name)};
    }
    return (struct counting){COUNTED_AFTER};
}

struct counting counting_of(const struct statement *statement, const struct host_facts *facts,
                            struct arena *arena)
{
    bool fills = fills_new_table(statement);

    if (statement->kind != STATEMENT_HOST || !(statement->verbs & VERBS_WRITING) ||
        (statement->explain && !statement->explain_runs))
        return never(NULL);
    if (statement->lead == VERB_EXEC)
        return never("a procedure or block does not count the rows that it changes; send its "
                     "statements one by one");
    if (!(statement->lead & (VERB_SELECT | VERBS_DATA)) && !fills)
        return of_definition(statement);
    if (has_inner_write(statement))
        return never("a write inside WITH does not count its rows; send it on its own");
    if (statement->lead == VERB_SELECT && !fills)
        return never(NULL);
    if (statement->explain)
        return never("EXPLAIN ANALYZE runs a write without counting its rows; leave out ANALYZE");
    if (facts->dialect == DIALECT_GENERIC || facts->dialect == DIALECT_TSQL)
        return never("Levee cannot count and undo a write on this kind of database; ask the "
                     "operator");
    if (fills && facts->dialect != DIALECT_POSTGRES)
        return never("CREATE TABLE ... AS cannot be counted and undone on this database; create "
                     "the table, then INSERT ... SELECT");
    return of_targets(statement, facts, arena);
}
