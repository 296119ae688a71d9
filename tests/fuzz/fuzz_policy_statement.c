/* A statement, in the dialect that the first byte picks, through the lexer, the scanner or
 * PostgreSQL's grammar, and the decision. */
#include "fuzz.h"

#include "policy/decide.h"
#include "policy/plain_query.h"

#include <string.h>

static const char policy_text[] =
    "{\"proxies\": {\"odbc\": {\"dangerousPatterns\": [\"sp_configure\"], \"rules\": [{\"alias\": "
    "\"a\", \"hostDsn\": \"a\", \"explain\": true, \"allowedVerbs\": [\"SELECT\", \"INSERT\", "
    "\"CREATE\"], \"tables\": {\"deny\": [\"secret\", \"payroll.*\"]}}]}}}";

static void check_span(const struct statement *statement, struct span span)
{
    REQUIRE(span.start <= statement->length && span.length <= statement->length - span.start);
}

/* An edit of a part that is not whole brackets would change what stands around it. */
static void check_part(const struct statement *statement, struct span span)
{
    const struct tokens *tokens = &statement->tokens;
    size_t first = token_at(tokens, span.start), end = token_at(tokens, span_end(span));

    check_span(statement, span);
    for (size_t at = first; at < end; at++)
        REQUIRE(tokens->items[at].partner >= first && tokens->items[at].partner < end);
}

static void check_parts(const struct statement *statement)
{
    const struct write_clauses *write = &statement->write;
    const struct span clauses[] = {write->target,          write->columns,  write->rows,
                                   write->assignments,     write->sources,  write->where,
                                   write->order_and_limit, write->returning};

    for (size_t i = 0; i < statement->table_count; i++) {
        const struct table_ref *table = &statement->tables[i];

        check_part(statement, table->extent);
        check_part(statement, table->alias_span);
        REQUIRE(table->extent.start <= table->name.span.start &&
                span_end(table->name.span) <= span_end(table->extent));
    }
    for (size_t i = 0; i < COUNT_OF(clauses); i++)
        check_part(statement, clauses[i]);
    for (size_t i = 0; i < statement->result_count; i++) {
        for (size_t at = 0; at < statement->results[i].count; at++) {
            REQUIRE(statement->results[i].items[at].expression.length);
            check_part(statement, statement->results[i].items[at].expression);
        }
    }
}

/* A plain query only reads, and its equalities name its own tokens, tables and keys. */
static void check_plain(const struct statement *statement, struct arena *arena)
{
    static const struct unique_column keys[] = {{1, "id"}, {2, "a"}, {2, "b"}};
    struct relation_fact *relations = arena_array(arena, statement->table_count, sizeof *relations);

    for (size_t i = 0; i < statement->table_count; i++)
        relations[i] = (struct relation_fact){RELATION_TABLE, .key_columns = keys,
                                              .key_column_count = COUNT_OF(keys)};

    const struct unique_column **used =
        plain_query_keys(statement, &(struct host_facts){.relations = relations}, arena);
    REQUIRE(statement->verbs == VERB_SELECT);
    for (size_t i = 0; i < statement->plain->count; i++) {
        const struct equality *equality = &statement->plain->equalities[i];

        REQUIRE(equality->value < statement->tokens.count);
        REQUIRE(equality->table < statement->table_count || equality->table == PLAIN_ANY_TABLE);
        REQUIRE(!used || !used[i] || strcmp(used[i]->name, equality->column) == 0);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct arena kept;
    static const struct policy *policy;
    struct arena arena = {0};

    if (!policy)
        policy = policy_load(policy_text, strlen(policy_text), &kept, &(struct policy_notes){0});
    if (!size)
        return 0;

    const struct host_facts facts = {data[0] % DIALECT_COUNT, "public", "public"};
    const struct statement *statement =
        statement_analyse(facts.dialect, (const char *)data + 1, size - 1, &arena);
    struct verdict verdict = policy_decide(policy, &policy->rules[0], statement, &facts, &arena);

    REQUIRE(verdict.decision == DECISION_DENY ? verdict.message != NULL
                                              : statement->kind != STATEMENT_REFUSED);
    if (statement->kind == STATEMENT_HOST) {
        REQUIRE(statement->verbs && statement->tag && strlen(statement->text) == statement->length);
        for (size_t i = 0; i < statement->table_count; i++)
            check_span(statement, statement->tables[i].name.span);
        for (size_t i = 0; i < statement->function_count; i++)
            check_span(statement, statement->functions[i].name.span);
        check_span(statement, statement->limit.span);
        check_parts(statement);
        if (statement->plain)
            check_plain(statement, &arena);
    }
    arena_free(&arena);
    return 0;
}
