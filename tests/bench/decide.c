/* Prints the microseconds that it takes to analyse and decide the statement on standard input. */
#include "policy/decide.h"

#include "base/bounds.h"
#include "base/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RUN_US = 200000 };

static const char policy_text[] =
    "{\"proxies\": {\"odbc\": {\"rules\": [{\"alias\": \"a\", \"hostDsn\": \"a\","
    " \"tables\": {\"allow\": [\"public.*\"], \"deny\": [\"secret\"]}}]}}}";

int main(void)
{
    static char sql[MAX_STATEMENT_BYTES];
    const struct host_facts facts = {DIALECT_POSTGRES, "public", "public"};
    size_t length = fread(sql, 1, sizeof sql, stdin);
    struct arena kept = {0}, arena = {0};
    const struct policy *policy =
        policy_load(policy_text, strlen(policy_text), &kept, &(struct policy_notes){0});
    int64_t started = clock_us(), runs = 0;

    do {
        const struct statement *statement = statement_analyse(facts.dialect, sql, length, &arena);

        if (policy_decide(policy, policy->rules, statement, &facts, &arena).reason)
            return EXIT_FAILURE;
        arena_reset(&arena);
        runs++;
    } while (clock_us() - started < RUN_US);
    printf("%f\n", (double)(clock_us() - started) / (double)runs);
    return EXIT_SUCCESS;
}
