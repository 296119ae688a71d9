/* A catalog query through the PostgreSQL filter or the snapshot, as the first byte picks the
 * dialect. The host gives every look-up the same row. */
#include "fuzz.h"

#include "policy/decide.h"
#include "translator/adapter.h"
#include "translator/catalog/catalog.h"

#include <string.h>

static const char policy_text[] =
    "{\"proxies\": {\"odbc\": {\"rules\": [{\"alias\": \"a\", \"hostDsn\": \"a\", "
    "\"tables\": {\"deny\": [\"secret\"]}}]}}}";

static bool query(struct host *host, const char *sql, const char *const *arguments,
                  struct arena *arena, struct host_rows *rows, struct host_error *error)
{
    static const char *object[] = {"16384", "16384", "1", "f", "1", "t"};
    static const char *column[] = {"relname", "name", "SELECT oid::regclass FROM pg_class"};

    (void)host, (void)arguments, (void)arena, (void)error;
    *rows = strstr(sql, "attname") ? (struct host_rows){column, 1, COUNT_OF(column)}
                                   : (struct host_rows){object, 1, COUNT_OF(object)};
    return true;
}

static const char *setting(void *context, const char *name)
{
    (void)context;
    return strcmp(name, "search_path") == 0 ? "it's" : NULL;
}

/* Whatever the filter accepts, its edits apply and leave text whose brackets pair up. */
static void filter(struct catalog *catalog, const struct catalog_viewer *viewer,
                   struct host_request *request, struct arena *arena)
{
    struct editor editor = statement_editor(request->statement, arena);
    struct host_error error = {0};
    struct lex_error why;
    struct sql_text edited;
    struct tokens tokens;

    if (!catalog_edit(catalog, viewer, request, &editor, &error)) {
        REQUIRE(error.fault.sqlstate[0] && strcmp(error.fault.sqlstate, "XX000") != 0);
        return;
    }
    REQUIRE(editor_apply(&editor, &edited));
    if (!lex(DIALECT_POSTGRES, edited.text, edited.length, arena, &tokens, &why)) {
        REQUIRE(why.reason == REASON_LIMIT_EXCEEDED);
        return;
    }
    for (size_t at = 0; at < tokens.count; at++)
        REQUIRE(!token_in(&tokens, at, "( ) [ ]") || tokens.items[at].partner != at);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct host_adapter adapter = {.query = query};
    static const struct catalog_viewer viewer = {"a", .setting = setting};
    static const struct parameter parameters[4];
    static struct arena kept;
    static const struct policy *policy;
    struct arena arena = {0};

    if (!policy)
        policy = policy_load(policy_text, strlen(policy_text), &kept, &(struct policy_notes){0});
    if (!size)
        return 0;

    struct host host = {&adapter, {{data[0] % DIALECT_COUNT, "public", "public"}, "Fuzz"}};
    const struct host_facts *facts = &host.info.facts;
    const struct statement *statement =
        statement_analyse(facts->dialect, (const char *)data + 1, size - 1, &arena);
    struct verdict verdict = policy_decide(policy, &policy->rules[0], statement, facts, &arena);
    struct host_request request = {
        &policy->rules[0],    statement,         facts,         parameters,
        COUNT_OF(parameters), .timeout_ms = 100, .max_rows = 10};
    struct catalog *catalog = catalog_new(&host);
    struct description description = {0};
    struct host_error error = {0};

    if (verdict.decision == DECISION_ALLOW && statement->kind == STATEMENT_SNAPSHOT)
        REQUIRE(catalog_describe(catalog, &viewer, &request, &arena, &description, &error) ||
                error.fault.sqlstate[0]);
    else if (verdict.decision == DECISION_ALLOW && verdict.uses_catalog)
        filter(catalog, &viewer, &request, &arena);
    catalog_free(catalog);
    arena_free(&arena);
    return 0;
}
