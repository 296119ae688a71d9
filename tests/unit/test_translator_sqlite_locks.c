/* A WAL database whose index stays locked until SQLite gives up, as after a stall of its holder. */
#include "translator/host.h"
#include "unit.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Where the index file has the readers' locks, and how often SQLite naps before it gives up. */
enum { READ_LOCKS = 123, READ_LOCK_COUNT = 5, NAPS_OF_A_TRY = 95 };

static struct arena arena;
static char folder[] = "/tmp/levee-locks-XXXXXX";
static const char *path;
static struct policy_rule rule;
static struct host *host;
static int index_file, naps_left;
static void (*after_naps)(void);

/* Unlike a classic lock, one on an open file also holds against its own process. */
static void set_lock(short type)
{
    struct flock range = {type, SEEK_SET, READ_LOCKS, READ_LOCK_COUNT};

    assert_int_equal(fcntl(index_file, F_OFD_SETLK, &range), 0);
}

static void release(void)
{
    set_lock(F_UNLCK);
}

static void cancel(void)
{
    host_cancel(host);
}

/* Stands in for SQLite's sleep, which would take ten seconds for each try. */
static int nap(sqlite3_vfs *system, int microseconds)
{
    (void)system;
    if (--naps_left == 0)
        after_naps();
    return microseconds;
}

static void lock_for_tries(int tries, void (*then)(void))
{
    set_lock(F_WRLCK);
    naps_left = tries * NAPS_OF_A_TRY + 1;
    after_naps = then;
}

static const char *look_up(const char *sql)
{
    struct host_error error;
    struct host_rows rows;
    bool ran = host_query(host, sql, NULL, &arena, &rows, &error);

    return ran ? "" : arena_strdup(&arena, error.fault.sqlstate);
}

static const char *run(enum verb verb, const char *sql)
{
    struct statement statement = {STATEMENT_HOST, .text = sql, .length = strlen(sql), .verbs = verb,
                                  .lead = verb};
    struct host_request request = {&rule, &statement, &host_info(host)->facts,
                                   .read_only = verb == VERB_SELECT, .sql = {sql, strlen(sql)}};
    struct buf rows = {0};
    struct result result = {&arena, &rows, .max_rows = 10, .max_bytes = 1000};
    struct host_error error;
    bool ran = host_run(host, &request, &result, &error);

    buf_free(&rows);
    return ran ? "" : arena_strdup(&arena, error.fault.sqlstate);
}

static int open_host(void **state)
{
    struct host_error error;

    (void)state;
    assert_non_null(mkdtemp(folder));
    path = arena_printf(&arena, "%s/wal.sqlite", folder);
    assert_int_equal(close(creat(path, 0600)), 0);
    rule.host_dsn = arena_printf(&arena, "sqlite:%s", path);
    host = host_open(&rule, NULL, &error);
    assert_non_null(host);
    assert_string_equal(look_up("PRAGMA journal_mode = WAL"), "");
    assert_string_equal(look_up("CREATE TABLE t (id)"), "");
    assert_string_equal(run(VERB_SELECT, "SELECT id FROM t"), "");
    index_file = open(arena_printf(&arena, "%s-shm", path), O_RDWR);
    sqlite3_vfs_find(NULL)->xSleep = nap;
    return index_file < 0;
}

static int close_host(void **state)
{
    (void)state;
    close(index_file);
    host_close(host);
    unlink(path);
    arena_free(&arena);
    return rmdir(folder);
}

TEST(a_read_waits_until_the_lock_is_free)
{
    lock_for_tries(3, release);
    assert_string_equal(run(VERB_SELECT, "SELECT id FROM t"), "");
    assert_int_equal(naps_left, 0);
}

TEST(a_cancel_ends_the_wait)
{
    lock_for_tries(1, cancel);
    assert_string_equal(run(VERB_SELECT, "SELECT id FROM t"), "57014");
}

TEST(a_write_and_a_look_up_report_the_lock)
{
    lock_for_tries(3, release);
    assert_string_equal(run(VERB_INSERT, "INSERT INTO t VALUES (1)"), "55P03");
    assert_string_equal(look_up("SELECT id FROM t"), "55P03");
    release();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_read_waits_until_the_lock_is_free),
        cmocka_unit_test(a_cancel_ends_the_wait),
        cmocka_unit_test(a_write_and_a_look_up_report_the_lock),
    };

    return cmocka_run_group_tests(tests, open_host, close_host);
}
