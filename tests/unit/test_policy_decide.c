/* The decision: patterns, tables and functions, with and without facts from a host. */
#include "unit.h"

#include "policy/decide.h"

#include <string.h>

static struct arena arena;
static const struct policy *policy;
static struct host_facts facts;

/* In `keys`, ' stands for ". */
static void given(enum dialect dialect, const char *schema, const char *keys)
{
    struct policy_notes notes;
    char *text =
        arena_printf(&arena,
                     "{'proxies': {'odbc': {'dangerousPatterns': ['drop  TABLE', 'zz_', "
                     "'s.f(*)', '*_raw'], 'rules': [{'alias': 'a', 'hostDsn': 'D', %s}]}}}",
                     keys);

    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    policy = policy_load(text, strlen(text), &arena, &notes);
    assert_int_equal(policy->rule_count, 1);
    facts = (struct host_facts){dialect, schema, schema};
}

static struct verdict decide(const char *sql)
{
    const struct statement *statement = statement_analyse(facts.dialect, sql, strlen(sql), &arena);

    return policy_decide(policy, policy->rules, statement, &facts, &arena);
}

static void expect_all(enum reason reason, const char *const *statements)
{
    for (; *statements; statements++) {
        struct verdict verdict = decide(*statements);

        if (verdict.reason != reason || (verdict.decision == DECISION_DENY) != (reason != 0))
            fail_msg("%s: %s", *statements, verdict.message ? verdict.message : "allowed");
    }
}

#define EXPECT(reason, ...) expect_all(reason, (const char *const[]){__VA_ARGS__, NULL})

TEST(dangerous_patterns_match_whole_words_in_any_spacing_and_quotes)
{
    given(DIALECT_POSTGRES, "public", "'deniedVerbs': []");
    EXPECT(REASON_DANGEROUS_PATTERN, "DROP/**/\ntable t", "SELECT ZZ_top()",
           "SELECT s . \"f\"( * )", "SELECT * FROM logs_RAW", "SELECT U&\"xp\\005fcmdshell\"()",
           "SELECT \"a.xp_cmdshell \"", "COPY t TO PROGRAM 'id'", "SELECT dblink_exec('x')",
           "SELECT ('f'::text).pg_read_file", "SELECT openrowset 'unterminated");
    EXPECT(REASON_NONE, "SELECT 'drop table' -- zz_",
           "SELECT fizz_, s.f, count(*), raw, my_openrowset", "SELECT dblink FROM program",
           "SELECT bulk, insert FROM t");
    assert_string_equal(decide("SELECT 'é', zz_a").key, "dangerousPatterns");
    assert_int_equal(decide("SELECT 'é', zz_a").position, 13);
}

TEST(table_patterns_match_part_by_part)
{
    given(DIALECT_POSTGRES, "public",
          "'tables': {'allow': ['public.*', 'sales.q*', 'shared'], 'deny': ['pub*', 'GEHÄLTER', "
          "'[public].[Card Data]', 'a.b', '*_pii']}");
    EXPECT(REASON_NONE, "SELECT 1 FROM t", "SELECT 1 FROM sales.q1", "SELECT 1 FROM hr.shared",
           "SELECT 1 FROM pii_x", "SELECT 1::numeric, 'a'::text");
    EXPECT(REASON_TABLE_DENIED, "SELECT 1 FROM sales.t", "SELECT 1 FROM hr.\"public.t\"",
           "SELECT 1 FROM publishers", "SELECT 1 FROM gehälter", "SELECT 1 FROM \"card data\"",
           "SELECT 1 FROM \"a.b\"", "SELECT 1 FROM x_pii", "SELECT NULL::x_pii",
           "SELECT 1 FROM db.public.t");
    assert_string_equal(decide("SELECT 1 FROM sales.t").key, "tables.allow");
    assert_string_equal(decide("SELECT 1 FROM x_pii").key, "tables.deny");
}

TEST(a_name_that_postgresql_cuts_is_still_denied)
{
    const char *name = arena_printf(&arena, "t%070d", 0);

    given(DIALECT_POSTGRES, "public", arena_printf(&arena, "'tables': {'deny': ['%s']}", name));
    EXPECT(REASON_TABLE_DENIED, arena_printf(&arena, "SELECT 1 FROM %.63s", name));
}

TEST(a_long_name_needs_a_pattern_of_as_many_parts)
{
    given(DIALECT_TSQL, "app",
          "'tables': {'allow': ['*', 'Old.*.*'], 'deny': ['Old.dbo.Cards', 'dbo.Keys']}");
    EXPECT(REASON_NONE, "SELECT 1 FROM Old.dbo.t", "SELECT 1 FROM old..t",
           "SELECT 1 FROM master..spt_values", "SELECT 1 FROM app.Keys");
    EXPECT(REASON_TABLE_DENIED, "SELECT 1 FROM New.dbo.t", "SELECT 1 FROM Link.Old.dbo.t",
           "SELECT 1 FROM Old.dbo.Cards", "SELECT 1 FROM Old..Cards", "SELECT 1 FROM dbo.Cards",
           "SELECT 1 FROM Keys", "SELECT 1 FROM Old.sys.objects");
}

TEST(a_table_of_unknown_schema_is_denied_by_its_name)
{
    given(DIALECT_GENERIC, NULL, "'tables': {'deny': ['hr.salary', 'payroll.*']}");
    EXPECT(REASON_TABLE_DENIED, "SELECT 1 FROM salary");
    EXPECT(REASON_NONE, "SELECT 1 FROM orders");
}

static enum reason with_relation(const char *sql, struct relation_fact fact)
{
    facts.relations = &fact;
    enum reason reason = decide(sql).reason;

    facts.relations = NULL;
    return reason;
}

TEST(a_relation_counts_as_its_owners_and_children)
{
    static const struct qualified_name secret = {"public", "secret"}, orders = {"public", "orders"};
    const struct relation_fact of_secret = {RELATION_INDEX, "public", &secret, 1};
    const struct relation_fact of_orders = {RELATION_INDEX, "public", &orders, 1};
    const struct relation_fact parent = {RELATION_TABLE, "public", NULL, 0, &secret, 1};
    const struct relation_fact type = {RELATION_TYPE, "public"};
    const struct relation_fact missing = {RELATION_MISSING, "public"};

    given(DIALECT_POSTGRES, "public",
          "'deniedVerbs': [], 'tables': {'allow': ['orders'], 'deny': ['secret']}");
    assert_int_equal(with_relation("DROP INDEX i", of_orders), REASON_NONE);
    assert_int_equal(with_relation("DROP INDEX i", of_secret), REASON_TABLE_DENIED);
    assert_int_equal(with_relation("DROP INDEX i", missing), REASON_TABLE_DENIED);
    assert_int_equal(with_relation("SELECT * FROM orders", parent), REASON_TABLE_DENIED);
    assert_int_equal(with_relation("SELECT NULL::mood", type), REASON_NONE);
    assert_int_equal(with_relation("SELECT NULL::mood", missing), REASON_TABLE_DENIED);
    assert_int_equal(with_relation("CREATE TYPE mood AS ENUM ()", missing), REASON_NONE);
    EXPECT(REASON_TABLE_DENIED, "DROP INDEX orders_pkey");
}

static struct verdict with_function(const char *sql, struct function_fact fact)
{
    facts.functions = &fact;
    struct verdict verdict = decide(sql);

    facts.functions = NULL;
    return verdict;
}

TEST(a_function_is_judged_by_its_origin)
{
    static const struct {
        const char *sql;
        struct function_fact fact;
        bool allowed, trusted;
    } examples[] = {
        {"SELECT brand_new()", {FUNCTION_BUILT_IN}, true},
        {"SELECT brand_new()", {FUNCTION_BUILT_IN, .is_volatile = true}, false},
        {"SELECT pg_brand_new()", {FUNCTION_BUILT_IN}, false},
        {"SELECT random()", {FUNCTION_BUILT_IN, .is_volatile = true}, true},
        {"SELECT gen_random_uuid()", {FUNCTION_EXTENSION_C, "public", "pgcrypto", true}, true},
        {"SELECT digest()", {FUNCTION_EXTENSION_C, "public", "pgcrypto"}, true},
        {"SELECT gen_salt()", {FUNCTION_EXTENSION_C, "public", "pgcrypto", true}, true},
        {"SELECT gen_salt()", {FUNCTION_EXTENSION_C, "public", "another", true}, false},
        {"SELECT gen_salt()", {FUNCTION_USER_DEFINED, "public", "pgcrypto", true}, false},
        {"SELECT set_limit()", {FUNCTION_EXTENSION_C, "public", "pg_trgm", true}, false},
        {"SELECT crosstab2()", {FUNCTION_EXTENSION_C, "public", "tablefunc"}, false},
        {"SELECT lower()", {FUNCTION_USER_DEFINED, "public"}, false},
        {"SELECT 1 # 2", {FUNCTION_USER_DEFINED, "public"}, false},
        {"SELECT st_x()", {FUNCTION_USER_DEFINED, "gis", "postgis"}, true, true},
        {"SELECT report()", {FUNCTION_USER_DEFINED, "api"}, true, true},
        {"SELECT nosuch()", {FUNCTION_NOT_LISTED}, true},
        {"SELECT regclass(1)", {FUNCTION_NOT_LISTED}, false},
        {"SELECT _secret('{}')", {FUNCTION_NOT_LISTED}, false},
        {"SELECT (1).regtype", {FUNCTION_NOT_LISTED}, false},
        {"SELECT (x).nextval", {FUNCTION_NOT_LISTED}, true},
    };

    given(DIALECT_POSTGRES, "public", "'functions': {'allow': ['extension:post*', 'api.*']}");
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        struct verdict verdict = with_function(examples[i].sql, examples[i].fact);

        if (verdict.reason != (examples[i].allowed ? REASON_NONE : REASON_FUNCTION_DENIED) ||
            verdict.calls_trusted != examples[i].trusted)
            fail_msg("example %zu: %s", i, examples[i].sql);
    }
}

TEST(a_wildcard_does_not_allow_what_undoes_the_policy)
{
    given(DIALECT_POSTGRES, "public", "'functions': {'allow': ['*', 'ts_stat']}");
    EXPECT(REASON_NONE, "SELECT pg_advisory_lock(1), s.f(), ts_stat('')");
    EXPECT(REASON_FUNCTION_DENIED, "SELECT set_config('role', 'x', true)",
           "SELECT pg_catalog.query_to_xml('', true, true, '')");
}

TEST(set_config_is_harmless_where_it_spells_a_set)
{
    given(DIALECT_POSTGRES, "public", "'explain': false");
    EXPECT(REASON_NONE, "SELECT set_config('jit', $1, false)");
    EXPECT(REASON_FUNCTION_DENIED, "SELECT set_config('jit' || '_provider', 'x', false)",
           "SELECT set_config('jit_provider', 'x', false)", "SELECT set_config($1, 'jit', false)",
           "SELECT set_config('jit', set_config('role', 'x', true), false)",
           "SELECT set_config(new_value => 'jit', setting_name => 'role', is_local => true)",
           "SELECT s.set_config('jit', 'off', false)", "SELECT pg_advisory_lock('jit')");
}

TEST(each_engine_has_its_own_refused_functions)
{
    given(DIALECT_MYSQL, "app", "'explain': false");
    EXPECT(REASON_NONE, "SELECT sleep(1), rand(), @@version, last_insert_id(), load_file FROM t");
    EXPECT(REASON_FUNCTION_DENIED, "SELECT GET_LOCK('a', 1)", "SELECT @@hostname",
           "SELECT app.f()");
    given(DIALECT_TSQL, "dbo", "'explain': false");
    EXPECT(REASON_NONE, "SELECT GETDATE(), @@ROWCOUNT, xp_points FROM t");
    EXPECT(REASON_FUNCTION_DENIED, "SELECT OBJECT_NAME(1)", "SELECT dbo.f()",
           "SELECT @@SERVERNAME");
    given(DIALECT_GENERIC, NULL, "'explain': false");
    EXPECT(REASON_NONE, "SELECT nvl(a, 1), to_char(b) FROM t",
           "SELECT 1 FROM t, u WHERE t.a = u.a(+)");
    EXPECT(REASON_FUNCTION_DENIED, "SELECT sys_context('a', 'b') FROM t",
           "SELECT * FROM xmltable('a')", "SELECT get_lock('a')");
    EXPECT(REASON_DANGEROUS_PATTERN, "SELECT utl_http.request('a') FROM t",
           "SELECT load_file('a')");
}

TEST(the_catalog_is_filtered_in_queries_and_closed_to_writes)
{
    given(DIALECT_POSTGRES, "public", "'deniedVerbs': [], 'explain': true");
    assert_true(decide("SELECT relname FROM pg_class").uses_catalog);
    assert_true(decide("INSERT INTO t VALUES (current_user)").uses_catalog);
    assert_false(decide("SELECT t.user, t.current_setting FROM t").uses_catalog);
    EXPECT(REASON_TABLE_DENIED, "CREATE TABLE t AS TABLE pg_class", "DELETE FROM pg_class",
           "EXPLAIN SELECT * FROM pg_class", "SELECT * FROM pg_authid", "SELECT NULL::pg_class");
}

TEST(a_refusal_names_the_key_behind_it)
{
    static const char *const examples[][2] = {
        {"'explain': false", "access"},
        {"'allowedVerbs': ['SELECT']", "allowedVerbs"},
        {"'access': 'super'", "permissions"},
        {"'access': 'super', 'permissions': ['data'], 'allowedVerbs': []", "allowedVerbs"},
        {"'allowedVerbs': ['DELETE'], 'readOnly': true", "readOnly"},
        {"'deniedVerbs': ['DELETE']", "deniedVerbs"},
    };

    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        given(DIALECT_POSTGRES, "public", examples[i][0]);
        assert_string_equal(decide("DELETE FROM t").key, examples[i][1]);
    }
    assert_string_equal(decide("EXPLAIN SELECT 1").key, "explain");
}

TEST(explain_is_checked_as_its_statement)
{
    given(DIALECT_POSTGRES, "public",
          "'explain': true, 'access': 'super', 'permissions': ['data'], 'tables': {'deny': ['s']}");
    assert_int_equal(decide("EXPLAIN SELECT * FROM t").decision, DECISION_ALLOW);
    assert_int_equal(decide("EXPLAIN ANALYZE DELETE FROM t").decision, DECISION_APPROVE);
    EXPECT(REASON_TABLE_DENIED, "EXPLAIN SELECT * FROM s");
}

TEST(a_syntax_error_names_the_grammar_when_the_host_is_newer)
{
    given(DIALECT_POSTGRES, "public", "'explain': false");
    facts.major_version = 99;
    assert_non_null(strstr(decide("SELECT FROM WHERE").message, "the host runs 99"));
    assert_null(strstr(decide("VACUUM t").message, "grammar"));
    facts.major_version = 15;
    assert_null(strstr(decide("SELECT FROM WHERE").message, "grammar"));
    assert_int_equal(decide("SELECT FROM WHERE").position, 13);
}

TEST(the_verdict_lists_each_table_once_as_written)
{
    given(DIALECT_POSTGRES, "public", "'explain': false");
    struct string_list tables = decide("DELETE FROM b USING s.a, b x, s.A WHERE NULL::c").tables;

    assert_int_equal(tables.count, 2);
    assert_string_equal(tables.items[0], "b");
    assert_string_equal(tables.items[1], "s.a");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dangerous_patterns_match_whole_words_in_any_spacing_and_quotes),
        cmocka_unit_test(table_patterns_match_part_by_part),
        cmocka_unit_test(a_name_that_postgresql_cuts_is_still_denied),
        cmocka_unit_test(a_long_name_needs_a_pattern_of_as_many_parts),
        cmocka_unit_test(a_table_of_unknown_schema_is_denied_by_its_name),
        cmocka_unit_test(a_relation_counts_as_its_owners_and_children),
        cmocka_unit_test(a_function_is_judged_by_its_origin),
        cmocka_unit_test(a_wildcard_does_not_allow_what_undoes_the_policy),
        cmocka_unit_test(set_config_is_harmless_where_it_spells_a_set),
        cmocka_unit_test(each_engine_has_its_own_refused_functions),
        cmocka_unit_test(the_catalog_is_filtered_in_queries_and_closed_to_writes),
        cmocka_unit_test(a_refusal_names_the_key_behind_it),
        cmocka_unit_test(explain_is_checked_as_its_statement),
        cmocka_unit_test(a_syntax_error_names_the_grammar_when_the_host_is_newer),
        cmocka_unit_test(the_verdict_lists_each_table_once_as_written),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);

    arena_free(&arena);
    return failed;
}
