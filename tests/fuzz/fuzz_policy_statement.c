/* A statement, in the dialect that the first byte picks, through the lexer, the scanner or
 * PostgreSQL's grammar, and the decision. */
#include "fuzz.h"

#include "policy/decide.h"

#include <string.h>

static const char policy_text[] =
    "{\"proxies\": {\"odbc\": {\"dangerousPatterns\": [\"sp_configure\"], \"rules\": [{\"alias\": "
    "\"a\", \"hostDsn\": \"a\", \"explain\": true, \"allowedVerbs\": [\"SELECT\", \"INSERT\", "
    "\"CREATE\"], \"tables\": {\"deny\": [\"secret\", \"payroll.*\"]}}]}}}";

static void check_span(const struct statement *statement, struct span span)
{
    REQUIRE(span.start <= statement->length && span.length <= statement->length - span.start);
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
    }
    arena_free(&arena);
    return 0;
}
