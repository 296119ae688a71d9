/* A policy file. It is rejected with a reason, or every rule in it is usable. */
#include "fuzz.h"

#include "policy/policy.h"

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
    }
    arena_free(&arena);
    return 0;
}
