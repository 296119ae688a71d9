/* Loading the policy file: defaults, validation, and the notes that say what is wrong. */
#include "unit.h"

#include "policy/policy.h"

#include <string.h>

static struct arena arena;
static struct policy_notes notes;

static const struct policy *load(const char *text)
{
    return policy_load(text, strlen(text), &arena, &notes);
}

/* In the arguments, ' stands for ". */
static const struct policy *load_section(const char *section)
{
    char *text = arena_printf(&arena, "{'other': [1], 'proxies': {'odbc': {%s}}}", section);

    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    return load(text);
}

static const struct policy *load_keys(const char *fallback, const char *keys)
{
    return load_section(arena_printf(&arena,
                                     "'default': '%s', 'rules': [{'alias': 'ok', 'hostDsn': 'Ok'}, "
                                     "{'alias': 'a', 'hostDsn': 'DSN=Db;PWD=hunter2'%s%s}]",
                                     fallback, *keys ? ", " : "", keys));
}

static const struct policy_rule *rule_with(const char *keys)
{
    return policy_find_rule(load_keys("deny", keys), "A", &arena);
}

static const struct policy_note *assert_note(enum policy_note_kind kind, const char *words)
{
    for (size_t i = 0; i < notes.count; i++) {
        assert_null(strstr(notes.items[i].message, "hunter2"));
        if (notes.items[i].kind == kind && strstr(notes.items[i].message, words))
            return &notes.items[i];
    }
    fail_msg("no note says \"%s\"; the first is \"%s\"", words,
             notes.count ? notes.items[0].message : "");
    return &notes.items[0];
}

TEST(a_rule_of_two_keys_has_the_defaults)
{
    const struct policy_rule *rule = rule_with("");

    assert_int_equal(notes.count, 0);
    assert_int_equal(rule->verbs, VERB_SELECT);
    assert_int_equal(rule->max_rows, 100);
    assert_int_equal(rule->query_timeout_ms, 45000);
    assert_int_equal(rule->max_result_bytes, 64 << 20);
    assert_int_equal(rule->max_connections, 20);
    assert_int_equal(rule->max_scan_rows, 2000000);
    assert_int_equal(rule->approval_timeout_ms, 300000);
    assert_int_equal(rule->idle_transaction_ms, 60000);
}

TEST(every_key_is_read)
{
    const struct policy_rule *rule = rule_with(
        "'explain': true, 'maxRowsPerQuery': '5000', 'onRowLimit': 'error', 'dialect': 'TSQL', "
        "'queryTimeoutSeconds': 0.5, 'maxResultBytes': 1e3, 'maxConnections': 2, 'maxScanRows': "
        "false, 'hostErrors': 'verbatim', 'password': {'command': ['pass', 'db']}");

    assert_int_equal(notes.count, 0);
    assert_true(rule->explain && rule->error_on_row_limit && rule->verbatim_errors);
    assert_int_equal(rule->max_rows, 5000);
    assert_int_equal(rule->dialect, DIALECT_TSQL);
    assert_int_equal(rule->query_timeout_ms, 500);
    assert_int_equal(rule->max_result_bytes, 1000);
    assert_int_equal(rule->max_connections, 2);
    assert_int_equal(rule->max_scan_rows, 0);
    assert_int_equal(rule->password.source, PASSWORD_COMMAND);
    assert_string_equal(rule->password.words.items[1], "db");
    assert_int_equal(rule_with("'password': {'keychain': 'k'}")->password.source,
                     PASSWORD_KEYCHAIN);
}

TEST(level_and_lists_narrow_each_other)
{
    static const struct {
        const char *keys;
        unsigned verbs;
    } examples[] = {
        {"'allowedVerbs': []", 0},
        {"'allowedVerbs': ['select', 'Execute']", VERB_SELECT | VERB_EXEC},
        {"'deniedVerbs': ['DROP']", VERBS_ALL & ~VERB_DROP},
        {"'allowedVerbs': ['SELECT', 'DROP'], 'deniedVerbs': ['DROP']", VERB_SELECT},
        {"'access': 'queries', 'allowedVerbs': ['SELECT', 'DROP']", VERB_SELECT},
        {"'access': 'queries', 'deniedVerbs': ['DROP']", VERB_SELECT},
        {"'access': 'super'", VERB_SELECT},
        {"'access': 'super', 'permissions': ['structure', 'code'], 'deniedVerbs': ['DROP']",
         VERB_SELECT | VERB_CREATE | VERB_ALTER | VERB_TRUNCATE | VERB_EXEC},
        {"'permissions': ['data']", VERB_SELECT},
        {"'deniedVerbs': [], 'readOnly': true", VERB_SELECT},
        {"'denyVerbs': ['DROP']", VERB_SELECT},
    };

    for (size_t i = 0; i < COUNT_OF(examples); i++)
        assert_int_equal(rule_with(examples[i].keys)->verbs, examples[i].verbs);
    assert_note(POLICY_WARNING, "did you mean \"deniedVerbs\"");
    assert_null(rule_with("'access': 'none'"));
}

TEST(a_bad_number_falls_back_with_a_warning)
{
    static const char *const values[] = {"0",    "-5",   "2.5",  "'1.000'", "'many'",
                                         "null", "true", "[10]", "1e999",   "''"};

    for (size_t i = 0; i < COUNT_OF(values); i++) {
        assert_int_equal(
            rule_with(arena_printf(&arena, "'maxRowsPerQuery': %s", values[i]))->max_rows, 100);
        assert_note(POLICY_WARNING, "using 100");
    }
    assert_int_equal(rule_with("'maxRowsPerQuery': 1001, 'access': 'queries'")->max_rows, 1000);
    assert_note(POLICY_WARNING, "clamped");
}

TEST(a_malformed_rule_denies_its_alias_and_its_dsn_under_either_default)
{
    static const char *const examples[][2] = {
        {"'allowedVerbs': ['SELCT']", "did you mean \"SELECT\""},
        {"'allowedVerbs': 'SELECT'", "takes a list"},
        {"'access': 'admin'", "none, queries or super"},
        {"'permissions': ['all']", "data, structure or code"},
        {"'readOnly': 'true'", "without quotes"},
        {"'tables': ['t']", "takes an object"},
        {"'tables': {'Deny': ['t']}", "did you mean \"deny\""},
        {"'tables': {'deny': ['t'], 'deny': []}", "duplicate key tables.deny"},
        {"'tables': {'deny': [7]}", "takes text"},
        {"'tables': {'deny': ['hr.']}", "takes patterns"},
        {"'functions': {'deny': ['f']}", "no key \"deny\""},
        {"'password': 'hunter2'", "takes an object"},
        {"'password': {'env': 'A', 'file': 'b'}", "one of"},
        {"'password': {'command': 'pass db'}", "a program and its arguments"},
        {"'explain': false, 'explain': true", "duplicate key \"explain\""},
        {"'dialect': 'oracle'", "dialect takes"},
        {"'explain': true}, {'alias': 'A', 'hostDsn': 'Other'", "duplicate alias"},
    };

    for (size_t i = 0; i < 2 * COUNT_OF(examples); i++) {
        const struct policy *policy = load_keys(i % 2 ? "allow" : "deny", examples[i / 2][0]);

        assert_note(POLICY_MALFORMED, examples[i / 2][1]);
        assert_null(policy_find_rule(policy, "a", &arena));
        assert_null(policy_find_rule(policy, "db", &arena));
        assert_non_null(policy_find_rule(policy, "ok", &arena));
    }
}

TEST(default_allow_reaches_only_data_sources_that_no_rule_names)
{
    static const char *const closed[] = {"bare", "BRACED", "typo", "off", "default", "x;DSN=bare"};
    const struct policy *policy = load_section(
        "'default': 'allow', 'rules': [{'alias': 'a', 'hostDsn': ' Bare '}, {'alias': 'b', "
        "'hostDsn': 'UID=u; dsn = {Braced};'}, {'alias': 'c', 'hostdsn': 'DSN=Typo'}, {'alias': "
        "'off', 'hostDsn': 'Elsewhere', 'access': 'none'}]");
    const struct policy_rule *open = policy_find_rule(policy, "Open", &arena);

    assert_true(open->implied);
    assert_string_equal(open->host_dsn, "Open");
    assert_int_equal(open->verbs, VERB_SELECT);
    for (size_t i = 0; i < COUNT_OF(closed); i++)
        assert_null(policy_find_rule(policy, closed[i], &arena));
}

TEST(what_could_leave_access_open_rejects_the_update)
{
    static const char *const sections[] = {
        "'default': 'allow'",
        "'default': 'allow', 'rules': [{'hostDsn': 'A'}]",
        "'default': 'allow', 'rules': [{'alias': 'a b', 'hostDsn': 'A'}]",
        "'default': 'allow', 'rules': [{'alias': 'a', 'alias': 'b', 'hostDsn': 'A'}]",
        "'default': 'allow', 'rules': ['a']",
        "'default': 'allow', 'default': 'deny', 'rules': []",
        "'rules': {}",
        "'rules': [], 'dangerousPatterns': 'sp_configure'",
    };

    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        assert_null(load_section(sections[i]));
        assert_note(POLICY_REJECTED, "");
    }
    assert_int_equal(load_section("'rules': [{'hostDsn': 'A'}, 7]")->rule_count, 0);
    assert_false(load_section("'default': 'alow', 'rules': []")->default_allow);
    assert_int_equal(load("{\"proxies\": {}}")->rule_count, 0);
    assert_note(POLICY_MALFORMED, "\"odbc\" is missing");
}

TEST(a_syntax_error_has_its_line_column_and_cause)
{
    static const struct {
        const char *text, *cause;
        unsigned line, column;
    } examples[] = {
        {"{\r\n \"ä\": [1, 2,\r\n]}", "trailing comma", 2, 12},
        {"\xEF\xBB\xBF{ // mine\n}", "no comments", 1, 3},
        {"{\r“a”: 1}", "typographic", 2, 1},
        {"{'a': 1}", "double quotes", 1, 2},
        {"{a: 1}", "double quotes", 1, 2},
        {"{\"a\": True}", "lower case", 1, 7},
        {"{\"a\": 1\n \"b\": 2}", "comma", 2, 2},
        {"{\"a\": \"C:\\db\"}", "backslash", 1, 10},
        {"{\"a\": \"t\\u0000x\"}", "\\u0000", 1, 9},
        {"{\"a\": \"\\u12g4\"}", "backslash", 1, 8},
        {"{\"a\": \"\\ud800\"}", "\\u", 1, 8},
        {"{\"a\": \"open\n}", "not closed", 1, 7},
        {"{\"a\": \"\xE4\"}", "UTF-8", 1, 8},
        {"{\"a\": [1}", "bracket", 1, 9},
        {"{\"a\": {}", "ends too early", 1, 9},
        {"{} {}", "left over", 1, 4},
        {"", "empty", 1, 1},
    };

    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        assert_null(load(examples[i].text));
        const struct policy_note *note = assert_note(POLICY_REJECTED, examples[i].cause);

        assert_int_equal(note->line * 100 + note->column,
                         examples[i].line * 100 + examples[i].column);
    }
    assert_null(policy_load("\xFF\xFE{\0}\0", 6, &arena, &notes));
    assert_note(POLICY_REJECTED, "UTF-16");
}

TEST(a_note_points_at_its_key_and_cannot_drive_a_terminal)
{
    load("{\"x\": [[], {}, \"[,\"], \"proxies\": {\"odbc\": {\"rules\": [\n"
         "  {\"alias\": \"a\", \"hostDsn\": \"é\", \"\\u001b[2J\": 1}]}}}");
    const struct policy_note *note = assert_note(POLICY_WARNING, "<U+001B>");

    assert_int_equal(note->line, 2);
    assert_int_equal(note->column, 34);
}

TEST(a_table_pattern_that_would_deny_nothing_gets_a_warning)
{
    static const char *const patterns[] = {"card%", "cards, keys", "cards\\u200b", "cards\\u00a0"};

    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        rule_with(arena_printf(&arena, "'tables': {'deny': ['%s']}", patterns[i]));
        assert_note(POLICY_WARNING, "of that very name");
    }
}

TEST(risky_rules_are_noted)
{
    rule_with("'allowedVerbs': ['DELETE', 'EXEC'], 'tables': {'deny': ['t']}");
    assert_note(POLICY_RISK, "without approval (DELETE, EXEC)");
    assert_note(POLICY_RISK, "EXEC is allowed beside table rules");
    rule_with("'access': 'super', 'permissions': ['data']");
    assert_int_equal(notes.count, 0);
}

TEST(the_console_is_bound_by_read_only_alone)
{
    const struct policy_rule *rule = policy_operator_rule(
        load_keys("deny", "'access': 'none', 'tables': {'deny': ['t']}"), "a", &arena);

    assert_int_equal(rule->verbs, VERBS_ALL);
    assert_true(policy_table_allowed(rule, "s", "t"));
    rule = policy_operator_rule(load_keys("deny", "'readOnly': true"), "a", &arena);
    assert_int_equal(rule->verbs, VERB_SELECT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rule_of_two_keys_has_the_defaults),
        cmocka_unit_test(every_key_is_read),
        cmocka_unit_test(level_and_lists_narrow_each_other),
        cmocka_unit_test(a_bad_number_falls_back_with_a_warning),
        cmocka_unit_test(a_malformed_rule_denies_its_alias_and_its_dsn_under_either_default),
        cmocka_unit_test(default_allow_reaches_only_data_sources_that_no_rule_names),
        cmocka_unit_test(what_could_leave_access_open_rejects_the_update),
        cmocka_unit_test(a_syntax_error_has_its_line_column_and_cause),
        cmocka_unit_test(a_note_points_at_its_key_and_cannot_drive_a_terminal),
        cmocka_unit_test(a_table_pattern_that_would_deny_nothing_gets_a_warning),
        cmocka_unit_test(risky_rules_are_noted),
        cmocka_unit_test(the_console_is_bound_by_read_only_alone),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);

    arena_free(&arena);
    return failed;
}
