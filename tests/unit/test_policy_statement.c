/* What happens to a statement before its grammar is read: limits, sessions, drivers' syntax. */
#include "unit.h"

#include "base/bounds.h"
#include "base/buf.h"
#include "policy/batch.h"
#include "policy/statement.h"

#include <string.h>

static struct arena arena;

static const struct statement *analyse(enum dialect dialect, const char *sql)
{
    return statement_analyse(dialect, sql, strlen(sql), &arena);
}

static void runs_as(enum dialect dialect, const char *sql, const char *text)
{
    const struct statement *statement = analyse(dialect, sql);

    if (statement->kind != STATEMENT_HOST)
        fail_msg("%s is not for the host", sql);
    assert_string_equal(statement->text, text);
    assert_int_equal(statement->length, strlen(text));
}

static void is_refused(enum dialect dialect, const char *sql, enum reason reason)
{
    const struct statement *statement = analyse(dialect, sql);

    if (statement->kind != STATEMENT_REFUSED || statement->refusal.reason != reason)
        fail_msg("%.80s: reason %d", sql, statement->refusal.reason);
}

static const struct session_command *command(enum dialect dialect, const char *sql,
                                             enum command_kind kind)
{
    const struct statement *statement = analyse(dialect, sql);

    if (statement->kind != STATEMENT_SESSION || statement->command_count != 1 ||
        statement->commands->kind != kind)
        fail_msg("%s is not that command in %s", sql, dialect_name(dialect));
    return statement->commands;
}

#define EACH_DIALECT(dialect) for (enum dialect dialect = 0; (dialect) < DIALECT_COUNT; (dialect)++)

TEST(comments_are_blanked_and_outer_semicolons_dropped)
{
    EACH_DIALECT(dialect)
    {
        runs_as(dialect, "SELECT/*'*/1 -- a\n+ '/**/' ;; -- b", "SELECT     1     \n+ '/**/'");
        runs_as(dialect, ";SELECT 1", " SELECT 1");
    }
}

TEST(blanking_cannot_start_a_mysql_comment)
{
    is_refused(DIALECT_MYSQL, "SELECT 5 --/**/ '\n, name FROM secret -- '", REASON_UNCLASSIFIABLE);
    is_refused(DIALECT_MYSQL, "SELECT 5 --;", REASON_UNCLASSIFIABLE);
}

TEST(size_and_encoding_are_checked_first)
{
    char *sql = memset(arena_alloc(&arena, MAX_STATEMENT_BYTES + 2), ' ', MAX_STATEMENT_BYTES);

    assert_int_equal(analyse(DIALECT_SQLITE, sql)->kind, STATEMENT_SESSION);
    sql[MAX_STATEMENT_BYTES] = '\'';
    is_refused(DIALECT_SQLITE, sql, REASON_LIMIT_EXCEEDED);
    is_refused(DIALECT_MYSQL, "SELECT '\xBF\\'", REASON_UNCLASSIFIABLE);
    assert_int_equal(statement_analyse(DIALECT_MYSQL, "SELECT 1\0x", 10, &arena)->refusal.offset,
                     8);
}

TEST(a_second_statement_outranks_other_faults_and_keeps_the_tokens)
{
    EACH_DIALECT(dialect)
    {
        is_refused(dialect, "SELECT 1; SELECT 'open", REASON_MULTIPLE_STATEMENTS);
        is_refused(dialect, "BEGIN; DELETE FROM t; COMMIT", REASON_MULTIPLE_STATEMENTS);
        is_refused(dialect, "SELECT 1; COMMIT", REASON_MULTIPLE_STATEMENTS);
        is_refused(dialect, "BEGIN TRAN DELETE FROM t", REASON_MULTIPLE_STATEMENTS);
        assert_int_equal(analyse(dialect, "EXEC xp_cmdshell 'open")->tokens.count, 2);
    }
}

TEST(transaction_control_is_understood_on_every_host)
{
    EACH_DIALECT(dialect)
    {
        const struct session_command *begin =
            command(dialect, "begin isolation level repeatable read, read only;", COMMAND_BEGIN);

        assert_int_equal(begin->isolation, ISOLATION_REPEATABLE_READ);
        assert_int_equal(begin->access, ACCESS_MODE_READ_ONLY);
        assert_string_equal(command(dialect, "START TRANSACTION", COMMAND_BEGIN)->tag,
                            "START TRANSACTION");
        command(dialect, "BEGIN IMMEDIATE TRANSACTION", COMMAND_BEGIN);
        command(dialect, "BEGIN TRAN", COMMAND_BEGIN);
        command(dialect, "END WORK", COMMAND_COMMIT);
        assert_true(command(dialect, "ABORT AND CHAIN", COMMAND_ROLLBACK)->chain);
        assert_string_equal(command(dialect, "SAVEPOINT \"A b\"", COMMAND_SAVEPOINT)->name, "A b");
        assert_string_equal(command(dialect, "RELEASE Sp", COMMAND_RELEASE)->name, "sp");
        assert_string_equal(command(dialect, "ROLLBACK TO SAVEPOINT a", COMMAND_ROLLBACK_TO)->name,
                            "a");
        command(dialect, "SET TRANSACTION READ WRITE", COMMAND_SET_TRANSACTION);
        command(dialect, "SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY",
                COMMAND_SET_CHARACTERISTICS);
        is_refused(dialect, "COMMIT PREPARED 'a'", REASON_UNCLASSIFIABLE);
    }
    command(DIALECT_TSQL, "ROLLBACK TRAN a", COMMAND_ROLLBACK_TO);
    command(DIALECT_MYSQL, "SET SESSION TRANSACTION READ ONLY", COMMAND_SET_CHARACTERISTICS);
}

TEST(settings_arrive_under_their_own_names)
{
    static const char *const cases[][3] = {
        {"SET DateStyle TO ISO, 'MDY'", "datestyle", "iso, MDY"},
        {"SET SESSION extra_float_digits = -3", "extra_float_digits", "-3"},
        {"SET LOCAL TIME ZONE 'UTC'", "timezone", "UTC"},
        {"SET NAMES 'utf8'", "client_encoding", "utf8"},
        {"SET SCHEMA 'a'", "search_path", "a"},
        {"SET ROLE admin", "role", "admin"},
        {"SET SESSION AUTHORIZATION admin", "session_authorization", "admin"},
        {"SET levee.max_rows = E'\\061'", "levee.max_rows", "1"},
    };

    EACH_DIALECT(dialect)
    {
        for (size_t i = 0; i < COUNT_OF(cases); i++) {
            assert_string_equal(command(dialect, cases[i][0], COMMAND_SET)->name, cases[i][1]);
            assert_string_equal(command(dialect, cases[i][0], COMMAND_SET)->value, cases[i][2]);
        }
        assert_null(command(dialect, "SET a TO DEFAULT", COMMAND_SET)->value);
        assert_string_equal(
            command(dialect, "show transaction isolation level", COMMAND_SHOW)->name,
            "transaction_isolation");
        is_refused(dialect, "SET a = (SELECT name FROM secret)", REASON_UNCLASSIFIABLE);
    }
}

TEST(a_pools_reset_is_one_batch)
{
    EACH_DIALECT(dialect)
    {
        const struct statement *reset =
            analyse(dialect, "SELECT pg_advisory_unlock_all();\nCLOSE ALL;\n"
                             "UNLISTEN *;\nRESET ALL; DEALLOCATE ALL");

        struct batch batch;

        assert_true(batch_split(reset, &arena, &batch));
        assert_int_equal(batch.count, 5);
        for (size_t i = 0; i < batch.count; i++)
            assert_int_equal(batch.items[i].statement->kind, STATEMENT_SESSION);
        assert_int_equal(analyse(dialect, " ; -- nothing")->kind, STATEMENT_SESSION);
        assert_int_equal(analyse(dialect, "SELECT pg_advisory_unlock_all(), 1")->kind,
                         STATEMENT_HOST);
    }
}

TEST(casts_of_parameters_leave_the_text)
{
    const struct statement *statement =
        analyse(DIALECT_MYSQL, "SELECT $3::NUMERIC(9, 2), $2, $1::timestamp with time zone FROM t");

    assert_string_equal(statement->text, "SELECT $3 , $2, $1  FROM t");
    assert_int_equal(statement->parameter_count, 3);
    assert_string_equal(statement->parameter_casts[0], "timestamp with time zone");
    assert_null(statement->parameter_casts[1]);
    assert_string_equal(statement->parameter_casts[2], "numeric");
    is_refused(DIALECT_SQLITE, "SELECT $1::int[]", REASON_UNCLASSIFIABLE);
    is_refused(DIALECT_SQLITE, "SELECT id::text FROM t", REASON_UNCLASSIFIABLE);
    is_refused(DIALECT_MYSQL, "SELECT :name", REASON_UNCLASSIFIABLE);
}

TEST(inlined_values_become_the_hosts_literals)
{
    runs_as(DIALECT_MYSQL, "SELECT E'a\\\\''b'", "SELECT 'a\\\\''b'");
    runs_as(DIALECT_SQLITE, "SELECT E'a\\\\\\'b'", "SELECT 'a\\''b'");
    runs_as(DIALECT_TSQL, "SELECT'2020-01-02'::date", "SELECT CAST('2020-01-02' AS date)");
    runs_as(DIALECT_GENERIC, "SELECT '2020-01-02T03:04:05'::timestamp",
            "SELECT TIMESTAMP '2020-01-02 03:04:05'");
    runs_as(DIALECT_MYSQL, "SELECT '\\x00ff'::bytea, E'\\\\x01'::bytea", "SELECT X'00ff', X'01'");
    runs_as(DIALECT_TSQL, "SELECT 'a\\000\\\\'::bytea", "SELECT 0x61005c ");
    runs_as(DIALECT_SQLITE, "SELECT 1-'-Infinity'::float", "SELECT 1-(-9e999)");
    runs_as(DIALECT_MYSQL, "SELECT a - '-1 days 2.500000 seconds'::interval",
            "SELECT a - INTERVAL -86397.500000 SECOND ");
    runs_as(DIALECT_POSTGRES, "SELECT E'\\n', '1'::date", "SELECT E'\\n', '1'::date");
}

TEST(a_value_that_the_host_cannot_hold_is_refused)
{
    is_refused(DIALECT_SQLITE, "SELECT 'NaN'::float", REASON_UNCLASSIFIABLE);
    is_refused(DIALECT_MYSQL, "SELECT 'Infinity'::float", REASON_UNCLASSIFIABLE);
    is_refused(DIALECT_MYSQL, "SELECT E'\\xff'", REASON_UNCLASSIFIABLE);
    is_refused(DIALECT_MYSQL, "SELECT '1) FROM secret'::numeric", REASON_UNCLASSIFIABLE);
    is_refused(DIALECT_MYSQL, "SELECT '2020-01-02 '' x'::timestamp", REASON_UNCLASSIFIABLE);
    is_refused(DIALECT_SQLITE, "SELECT '1.25'::numeric(9, 1)", REASON_UNCLASSIFIABLE);
}

TEST(the_login_is_replaced_under_the_columns_own_name)
{
    runs_as(DIALECT_MYSQL, "SELECT user(), current_user me FROM t",
            "SELECT ('levee') AS `user()` , ('levee') me FROM t");
    runs_as(DIALECT_MYSQL, "SELECT user, t.current_user FROM t",
            "SELECT user, t.current_user FROM t");
    runs_as(DIALECT_TSQL, "SELECT SYSTEM_USER, suser_sname() FROM t",
            "SELECT ('levee'), ('levee') FROM t");
    is_refused(DIALECT_GENERIC, "SELECT USER FROM t", REASON_UNCLASSIFIABLE);
}

TEST(positions_are_characters_of_the_clients_text)
{
    const char *sql = "SELECT '\u00e9', E'\\x41', user(), $1::int, nope FROM t";
    const struct statement *statement = analyse(DIALECT_MYSQL, sql);

    assert_int_equal(statement_source_position(
                         statement, (size_t)(strstr(statement->text, "nope") - statement->text)),
                     strstr(sql, "nope") - sql);
    assert_int_equal(analyse(DIALECT_MYSQL, "SELECT E'\\x41' FROM ,")->refusal.offset, 20);
}

TEST(engines_that_need_a_final_semicolon_get_one)
{
    runs_as(DIALECT_GENERIC, "BEGIN a; END", "BEGIN a; END;");
    runs_as(DIALECT_TSQL, "MERGE t USING u ON 1=1 WHEN MATCHED THEN DELETE; ",
            "MERGE t USING u ON 1=1 WHEN MATCHED THEN DELETE;");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(comments_are_blanked_and_outer_semicolons_dropped),
        cmocka_unit_test(blanking_cannot_start_a_mysql_comment),
        cmocka_unit_test(size_and_encoding_are_checked_first),
        cmocka_unit_test(a_second_statement_outranks_other_faults_and_keeps_the_tokens),
        cmocka_unit_test(transaction_control_is_understood_on_every_host),
        cmocka_unit_test(settings_arrive_under_their_own_names),
        cmocka_unit_test(a_pools_reset_is_one_batch),
        cmocka_unit_test(casts_of_parameters_leave_the_text),
        cmocka_unit_test(inlined_values_become_the_hosts_literals),
        cmocka_unit_test(a_value_that_the_host_cannot_hold_is_refused),
        cmocka_unit_test(the_login_is_replaced_under_the_columns_own_name),
        cmocka_unit_test(positions_are_characters_of_the_clients_text),
        cmocka_unit_test(engines_that_need_a_final_semicolon_get_one),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
