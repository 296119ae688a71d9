/* The parts of the ODBC adapters that need no server: strings for drivers, and markers. */
#include "translator/odbc/connection_string.h"
#include "translator/odbc/link.h"
#include "translator/odbc/markers.h"
#include "unit.h"

#include <string.h>

static struct arena arena;

static const char *connection_string(const char *host_dsn, const char *library,
                                     const char *password)
{
    struct odbc_source source;
    struct buf out = {0};
    const char *why;

    assert_true(odbc_source_parse(host_dsn, &arena, &source, &why));
    odbc_connection_string(&source, library, password, &out);
    const char *copy = arena_strdup(&arena, buf_text(&out));
    buf_wipe(&out);
    return copy;
}

TEST(a_password_is_escaped_as_its_driver_reads_it)
{
    assert_string_equal(connection_string("Sales", "libother.so", "a;b}c=d"),
                        "DSN=Sales;PWD={a;b}}c=d};");
    assert_string_equal(connection_string("DSN=s;CommLog=1", "/lib/psqlodbcw.so", "a;}= +%"),
                        "DSN=s;Debug=0;CommLog=0;PWD=a%3B%7D%3D%20%2B%25;");
    assert_null(strstr(connection_string("s", "libsqlite3odbc.so", "x;Database=y"), "Database"));
}

TEST(the_rules_password_replaces_the_strings_own)
{
    const char *written = " driver = {A B} ; Password={x;}}y};UID=me;DSN=ignored";

    assert_string_equal(connection_string(written, "", "new"), "driver={A B};UID=me;PWD={new};");
    assert_string_equal(connection_string(written, "", NULL),
                        "driver={A B};Password={x;}}y};UID=me;");
}

TEST(a_malformed_string_is_refused_without_quoting_it)
{
    static const char *const malformed[] = {"DSN=s;PWD=hidden;rest", "DSN=s;PWD={hidden",
                                            "DSN=s;PWD={hidden}x", "PWD=hidden", "DSN=s;PWD={"};
    struct odbc_source source;
    const char *why;

    for (size_t i = 0; i < COUNT_OF(malformed); i++) {
        assert_false(odbc_source_parse(malformed[i], &arena, &source, &why));
        assert_null(strstr(why, "hidden"));
    }
}

TEST(any_password_reads_back_as_one_value)
{
    uint32_t seed = 1;

    for (int round = 0; round < 2000; round++) {
        char password[9] = "";
        struct odbc_source source;
        const char *why;

        for (int i = 0; i < round % 9; i++)
            password[i] = "{};= a"[((seed = seed * 1103515245 + 12345) >> 16) % 6];
        assert_true(odbc_source_parse(connection_string("s", "", password), &arena, &source, &why));
        assert_int_equal(source.count, 2);
        assert_string_equal(source.password, password);
    }
}

TEST(accounts_are_blotted_out_of_a_message)
{
    char message[] = "denied to 'me'@'10.0.0.1' and ''@'' on 't', or 'cut'@'sho";

    odbc_hide_accounts(message);
    assert_string_equal(message, "denied to '*' and '*' on 't', or '*");
}

static struct odbc_sql rewrite(const char *sql)
{
    static const struct odbc_argument arguments[] = {{ARGUMENT_INTEGER, .integer = 1},
                                                     {ARGUMENT_INTEGER, .integer = 200}};
    const struct statement *statement = statement_analyse(DIALECT_MYSQL, sql, strlen(sql), &arena);

    assert_int_equal(statement->kind, STATEMENT_HOST);
    struct editor editor = statement_editor(statement, &arena);
    struct host_request request = {
        .binding = odbc_edit(&statement->tokens, &statement->limit, arguments,
                             (struct odbc_editing){.limit = 4, .adds_limit = true}, &editor)};
    assert_true(editor_apply(&editor, &request.sql));
    return odbc_final_sql(&request);
}

TEST(markers_follow_the_tokens_in_any_order)
{
    struct odbc_sql sql = rewrite("SELECT $2, '$1', $1, $2 LIMIT $2");

    assert_string_equal(sql.text, "SELECT ?, '$1', ?, ? LIMIT ?");
    assert_int_equal(sql.count, 4);
    for (size_t i = 0; i < sql.count; i++)
        assert_int_equal(sql.arguments[i].integer, ((int[]){200, 1, 200, 4})[i]);
}

TEST(only_the_outermost_limit_is_lowered)
{
    assert_string_equal(rewrite("SELECT (SELECT 1 LIMIT 9) LIMIT 7, 9").text,
                        "SELECT (SELECT 1 LIMIT 9) LIMIT 7, 4");
    assert_string_equal(rewrite("SELECT 1 LIMIT 3").text, "SELECT 1 LIMIT 3");
    assert_string_equal(rewrite("select(1)").text, "select (1) LIMIT 4 ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_password_is_escaped_as_its_driver_reads_it),
        cmocka_unit_test(the_rules_password_replaces_the_strings_own),
        cmocka_unit_test(a_malformed_string_is_refused_without_quoting_it),
        cmocka_unit_test(any_password_reads_back_as_one_value),
        cmocka_unit_test(accounts_are_blotted_out_of_a_message),
        cmocka_unit_test(markers_follow_the_tokens_in_any_order),
        cmocka_unit_test(only_the_outermost_limit_is_lowered),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);

    arena_free(&arena);
    return failed;
}
