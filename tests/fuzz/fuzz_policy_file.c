/* A policy file. It is rejected with a reason, or every rule in it is usable. */
#include "fuzz.h"

#include "policy/hiding.h"

/* A filter that is accepted only reads, in every dialect that can hide. */
static void check_hiding(const struct policy_rule *rule, struct arena *arena)
{
    static const struct qualified_name people = {"public", "people"};
    static const struct schema_column columns[] = {
        {"email", .kind = COLUMN_TEXT},
        {"born", .kind = COLUMN_DATE},
        {"loud", .generated = true, .generation = "upper(email)"}};

    for (enum dialect dialect = 0; dialect < DIALECT_COUNT; dialect++) {
        if (!hiding_supports(dialect))
            continue;
        const struct host_facts facts = {dialect, "public", "public"};
        const struct twin *twin = hiding_twin(rule, dialect, (struct lineage){&people, 1}, columns,
                                              COUNT_OF(columns), arena);

        for (size_t i = 0; i < twin->filters.count; i++) {
            struct span condition;
            const struct statement *query =
                hiding_read_filter(&facts, "people", twin->filters.items[i], &condition, arena);

            REQUIRE(query->kind == STATEMENT_REFUSED ||
                    (query->verbs == VERB_SELECT && span_end(condition) <= query->length));
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct policy_notes notes = {0};
    struct arena arena = {0};
    const struct policy *policy = policy_load((const char *)data, size, &arena, &notes);

    REQUIRE(policy || notes.count);
    for (size_t i = 0; policy && i < policy->rule_count; i++) {
        const struct policy_rule *rule = policy_find_rule(policy, policy->rules[i].alias, &arena);

        if (!rule)
            continue;
        REQUIRE(policy_valid_alias(rule->alias) && rule->host_dsn && rule->max_rows > 0);
        REQUIRE(rule->query_timeout_ms > 0 && rule->max_connections > 0);
        REQUIRE(!rule->read_only || !(rule->verbs & VERBS_WRITING));
        check_hiding(rule, &arena);
    }
    arena_free(&arena);
    return 0;
}
