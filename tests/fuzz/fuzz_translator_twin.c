/* A statement under masks and filters, in the dialect that the first byte picks: its edits, and for
 * a write its preview. The host is made up: every table exists, and all have the same columns. */
#include "fuzz.h"

#include "policy/decide.h"
#include "translator/adapter.h"
#include "translator/preview/preview.h"
#include "translator/twin/writes.h"

#include <string.h>

static const char policy_text[] =
    "{\"proxies\": {\"odbc\": {\"rules\": [{\"alias\": \"a\", \"hostDsn\": \"a\", "
    "\"allowedVerbs\": [\"SELECT\", \"INSERT\", \"UPDATE\", \"DELETE\", \"MERGE\", \"CREATE\", "
    "\"DROP\", \"TRUNCATE\"], \"tables\": {\"columns\": {\"people.ssn\": \"deny\", "
    "\"people.email\": \"email\", \"people.born\": \"year\", \"cards.phone\": \"last4\", "
    "\"sales.token\": \"hash\"}, \"rows\": {\"sales\": \"org = 7\", "
    "\"people\": \"org IN (SELECT org FROM member)\"}}}]}}}";

#define INTEGER_COLUMN(name) name, "integer", OID_INT4, -1, .kind = COLUMN_INTEGER
#define TEXT_COLUMN(name) name, "text", OID_TEXT, -1, true, .kind = COLUMN_TEXT
static struct schema_column columns[] = {
    {INTEGER_COLUMN("id"), .in_key = true, .value_type = "integer"},
    {INTEGER_COLUMN("org"), .value_type = "integer"},
    {INTEGER_COLUMN("person"), .value_type = "integer"},
    {INTEGER_COLUMN("score"), .value_type = "integer"},
    {INTEGER_COLUMN("big"), .value_type = "integer"},
    {TEXT_COLUMN("name"), .value_type = "text"},
    {TEXT_COLUMN("code"), .value_type = "text"},
    {TEXT_COLUMN("ssn"), .value_type = "text"},
    {TEXT_COLUMN("email"), .value_type = "text"},
    {TEXT_COLUMN("phone"), .value_type = "text"},
    {TEXT_COLUMN("token"), .value_type = "text"},
    {"born", "date", OID_DATE, -1, true, .kind = COLUMN_DATE, .value_type = "date"},
};

static bool resolve(struct host *host, const struct statement *statement, struct arena *arena,
                    struct host_facts *facts, struct host_error *error)
{
    struct relation_fact *relations = arena_array(arena, statement->table_count, sizeof *relations);
    struct function_fact *functions =
        arena_array(arena, statement->function_count, sizeof *functions);

    (void)host, (void)error;
    for (size_t i = 0; i < statement->table_count; i++)
        relations[i] = (struct relation_fact){RELATION_TABLE, "public", .rows = 10};
    for (size_t i = 0; i < statement->function_count; i++)
        functions[i] = (struct function_fact){FUNCTION_BUILT_IN, "pg_catalog"};
    facts->relations = relations;
    facts->functions = functions;
    return true;
}

static bool list_columns(struct host *host, struct schema_table *const *tables, size_t count,
                         struct arena *arena, struct host_error *error)
{
    (void)host, (void)arena, (void)error;
    for (size_t i = 0; i < count; i++) {
        tables[i]->columns = columns;
        tables[i]->column_count = COUNT_OF(columns);
    }
    return true;
}

static bool query(struct host *host, const char *sql, const char *const *arguments,
                  struct arena *arena, struct host_rows *rows, struct host_error *error)
{
    (void)host, (void)sql, (void)arguments, (void)arena, (void)rows, (void)error;
    return true;
}

static void check_brackets(enum dialect dialect, struct sql_text sql, struct arena *arena)
{
    char *text = arena_copy(arena, sql.text, sql.length);
    struct lex_error why;
    struct tokens tokens;

    /* The lexer refuses MySQL's hints and markers, which only Levee may write. */
    for (char *hint = text; (hint = strstr(hint, "/*+ NO_SEMIJOIN"));)
        hint[strlen("/*")] = ' ';
    for (char *marker = text; dialect != DIALECT_POSTGRES && (marker = strchr(marker, '?'));)
        *marker = ' ';
    if (!lex(dialect, text, sql.length, arena, &tokens, &why)) {
        REQUIRE(why.reason == REASON_LIMIT_EXCEEDED);
        return;
    }
    for (size_t at = 0; at < tokens.count; at++)
        REQUIRE(!token_in(&tokens, at, "( )") || tokens.items[at].partner != at);
}

/* Only a preview runs anything. A count is 1, and a sample is empty. */
static bool run(struct host *host, const struct host_request *request, struct result *result,
                struct host_error *error)
{
    static const struct wire_column count = {"count", OID_INT8, -1};

    REQUIRE(request->read_only && !(request->statement->verbs & VERBS_WRITING));
    check_brackets(host->info.facts.dialect, request->sql, result->arena);
    result->columns = (struct columns){&count, 1};
    if (request->max_rows != 1)
        return true;
    return result_add_row(result, &(struct wire_value){"1", 1}, error) != RESULT_FAILED;
}

static bool begin(struct host *host, enum isolation isolation, bool read_only,
                  struct host_error *error)
{
    (void)host, (void)isolation, (void)read_only, (void)error;
    return true;
}

static bool step(struct host *host, enum transaction_step which, unsigned savepoint,
                 struct host_error *error)
{
    (void)host, (void)which, (void)savepoint, (void)error;
    return true;
}

static bool give_key(void *context, struct buf *key, struct host_error *error)
{
    (void)context, (void)error;
    buf_put(key, "key", strlen("key"));
    return true;
}

/* Whatever the gate allows, its edits apply and leave text whose brackets pair up. */
static void edit(const struct preview_request *given, struct verdict verdict)
{
    struct host_request request = {given->rule, given->statement, given->facts,
                                   given->executions->parameters, given->executions->count};
    struct editor editor = statement_editor(given->statement, given->arena);

    request.read_only = !(given->statement->verbs & VERBS_WRITING);
    if (!request.read_only)
        twin_writes_edit(&request, &editor);
    if (verdict.hiding.count)
        twins_edit(&request, &editor);
    REQUIRE(editor_apply(&editor, &request.sql));
    check_brackets(given->facts->dialect, request.sql, given->arena);
}

static void pass(struct preview_request request)
{
    const struct statement *statement = request.statement;
    struct host_error error = {0};
    struct impact impact = {0};
    struct host_facts facts;

    REQUIRE(host_resolve(request.host, statement, request.arena, &facts, &error));
    REQUIRE(twins_resolve(request.twins, request.rule, statement, request.arena, &facts, &error));
    request.facts = &facts;

    struct verdict verdict =
        policy_decide(request.policy, request.rule, statement, &facts, request.arena);
    if (verdict.decision != DECISION_ALLOW)
        return;
    edit(&request, verdict);
    if (statement->verbs & VERBS_WRITING) {
        REQUIRE(preview_run(&request, &impact, &error));
        REQUIRE(preview_end(&request, &error));
        REQUIRE(impact.state == IMPACT_EXACT || impact.why);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const enum dialect dialects[] = {DIALECT_POSTGRES, DIALECT_SQLITE, DIALECT_MYSQL};
    static const struct host_adapter adapter = {.resolve = resolve,
                                                .columns = list_columns,
                                                .run = run,
                                                .begin = begin,
                                                .step = step,
                                                .query = query,
                                                .list_details = list_columns};
    static const struct parameter parameters[8];
    static struct arena kept;
    static const struct policy *policy;
    struct arena arena = {0};

    if (!policy)
        policy = policy_load(policy_text, strlen(policy_text), &kept, &(struct policy_notes){0});
    if (!size)
        return 0;

    enum dialect dialect = dialects[data[0] % COUNT_OF(dialects)];
    struct host host = {&adapter, {{dialect, "public", "public"}, "Fuzz"}};
    const struct statement *statement =
        statement_analyse(dialect, (const char *)data + 1, size - 1, &arena);
    const struct preview_values values = {parameters, statement->parameter_count};
    const struct preview_request request = {&host,
                                            twins_new(&host, give_key, NULL),
                                            catalog_new(&host),
                                            policy,
                                            &policy->rules[0],
                                            statement,
                                            .executions = &values,
                                            .execution_count = 1,
                                            .timeout_ms = 60000,
                                            .arena = &arena};

    if (statement->kind == STATEMENT_HOST && values.count <= COUNT_OF(parameters))
        pass(request);
    catalog_free(request.catalog);
    twins_free(request.twins);
    arena_free(&arena);
    return 0;
}
