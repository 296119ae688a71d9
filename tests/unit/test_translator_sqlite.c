/* SQLite's second wall, given statements whose facts are wrong, as a fault in the gate would. */
#include "translator/host.h"
#include "unit.h"

#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct arena arena;
static char folder[] = "/tmp/levee-wall-XXXXXX";
static const char *path;
static struct policy_rule rule = {.tables_deny = {(const char *[]){"secret"}, 1}};
static struct host *host;

static int open_host(void **state)
{
    struct host_error error;
    sqlite3 *database;

    (void)state;
    assert_non_null(mkdtemp(folder));
    path = arena_printf(&arena, "%s/wall.sqlite", folder);
    assert_int_equal(sqlite3_open(path, &database), SQLITE_OK);
    assert_int_equal(sqlite3_exec(database,
                                  "CREATE TABLE t (id); CREATE TABLE secret (id);"
                                  "CREATE VIEW shown AS SELECT id FROM secret;"
                                  "CREATE VIRTUAL TABLE search USING fts5(id, content=secret);"
                                  "CREATE VIRTUAL TABLE words USING fts5vocab(search, row);"
                                  "CREATE VIEW found AS SELECT id FROM search",
                                  NULL, NULL, NULL),
                     SQLITE_OK);
    sqlite3_close(database);
    rule.host_dsn = arena_printf(&arena, "Driver=SQLite3;Database=%s", path);
    host = host_open(&rule, NULL, &error);
    return host == NULL;
}

static int close_host(void **state)
{
    (void)state;
    host_close(host);
    unlink(path);
    arena_free(&arena);
    return rmdir(folder);
}

/* The SQLSTATE of `sql`, passed off as a plain SELECT or INSERT; "" if it ran. */
static const char *run(const char *sql, bool read_only)
{
    enum verb verb = read_only ? VERB_SELECT : VERB_INSERT;
    struct statement statement = {STATEMENT_HOST, .text = sql, .length = strlen(sql), .verbs = verb,
                                  .lead = verb};
    struct host_request request = {&rule, &statement, &host_info(host)->facts,
                                   .read_only = read_only, .sql = {sql, strlen(sql)}};
    struct buf rows = {0};
    struct result result = {&arena, &rows, .max_rows = 10, .max_bytes = 1000};
    struct host_error error;
    bool ran = host_run(host, &request, &result, &error);

    buf_free(&rows);
    return ran ? "" : arena_strdup(&arena, error.fault.sqlstate);
}

TEST(a_read_cannot_write)
{
    assert_string_equal(run("INSERT INTO t VALUES (1)", true), "25006");
    assert_string_equal(run("CREATE TEMP TABLE made (id)", true), "25006");
    assert_string_equal(run("INSERT INTO t VALUES (1)", false), "");
}

TEST(a_denied_table_is_read_only_through_a_view)
{
    assert_string_equal(run("SELECT id FROM 'secret'", true), "42501");
    assert_string_equal(run("SELECT 1 IN secret", true), "42501");
    assert_string_equal(run("SELECT id FROM shown", true), "");
}

TEST(a_virtual_table_counts_as_the_table_that_it_shows)
{
    assert_string_equal(run("SELECT id FROM found", true), "");
    assert_string_equal(run("SELECT id FROM search", true), "42501");
    assert_string_equal(run("SELECT term FROM words", true), "42501");
    assert_string_equal(run("SELECT block FROM search_data", true), "42501");
    assert_string_equal(run("INSERT INTO t SELECT id FROM search", false), "42501");
    assert_string_equal(run("INSERT INTO search (search) VALUES ('rebuild')", false), "42501");
}

TEST(nothing_reaches_a_file)
{
    const char *other = arena_printf(&arena, "%s/other", folder);
    const char *attempts[] = {
        arena_printf(&arena, "SELECT blob_export(x'00', '%s')", other),
        arena_printf(&arena, "SELECT blob_import('%s')", path),
        arena_printf(&arena, "SELECT load_extension('%s')", other),
        arena_printf(&arena, "ATTACH '%s' AS other", other),
        arena_printf(&arena, "VACUUM INTO '%s'", other),
    };

    for (size_t i = 0; i < COUNT_OF(attempts); i++)
        assert_string_not_equal(run(attempts[i], false), "");
    assert_int_equal(access(other, F_OK), -1);
}

TEST(the_connection_stays_as_levee_set_it)
{
    assert_string_equal(run("PRAGMA query_only = OFF", true), "42501");
    assert_string_equal(run("BEGIN", false), "42501");
    assert_string_equal(run("SELECT 1; DELETE FROM t", false), "42501");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_read_cannot_write),
        cmocka_unit_test(a_denied_table_is_read_only_through_a_view),
        cmocka_unit_test(a_virtual_table_counts_as_the_table_that_it_shows),
        cmocka_unit_test(nothing_reaches_a_file),
        cmocka_unit_test(the_connection_stays_as_levee_set_it),
    };

    return cmocka_run_group_tests(tests, open_host, close_host);
}
