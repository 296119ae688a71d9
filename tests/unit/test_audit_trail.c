/* The trail under concurrent writers, deaths, full disks and other programs' meddling. */
#include "unit.h"

#include "audit/verify.h"
#include "audit/writer.h"

#include <cJSON.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char folder[32];
static struct audit *audit;

static int enter_folder(void **state __attribute__((unused)))
{
    snprintf(folder, sizeof folder, "/tmp/levee-audit-XXXXXX");
    return !mkdtemp(folder) || chdir(folder);
}

static int remove_entry(const char *path, const struct stat *status __attribute__((unused)),
                        int type __attribute__((unused)), struct FTW *at __attribute__((unused)))
{
    return remove(path);
}

static int leave_folder(void **state __attribute__((unused)))
{
    audit_close(audit);
    audit = NULL;
    return chdir("/") || nftw(folder, remove_entry, 4, FTW_DEPTH);
}

static void start(uint64_t rotate_bytes, unsigned keep_files)
{
    struct fault fault = {0};

    audit_close(audit);
    audit = audit_open(&(struct audit_options){".", NULL, rotate_bytes, keep_files}, &fault);
    assert_string_equal(fault.message, "");
}

static uint64_t append_sql(const char *sql, size_t length)
{
    struct audit_record record = {.event = AUDIT_STATEMENT, .sql = sql, .sql_length = length};

    return audit_append(audit, &record, AUDIT_WRITTEN);
}

static uint64_t append(void)
{
    return append_sql("SELECT 1", strlen("SELECT 1"));
}

static struct audit_verdict verify(void)
{
    struct audit_verdict verdict;
    struct fault fault;

    assert_true(audit_verify(".", NULL, NULL, &verdict, &fault));
    return verdict;
}

static struct audit_verdict assert_intact(uint64_t last_seq)
{
    struct audit_verdict verdict = verify();

    assert_string_equal(verdict.problems[0].message, "");
    assert_int_equal(verdict.head.seq, last_seq);
    return verdict;
}

/* The record with this seq, as text that stays valid until the next call. */
static const char *record_text(uint64_t seq)
{
    static char text[8192];
    struct fault fault;
    struct line_frame frame;
    struct audit_reader *reader = audit_reader_open(".", AUDIT_FROM_FIRST, &fault);
    size_t length;

    text[0] = '\0';
    for (const char *line; (line = audit_reader_next(reader, &length));)
        if (line_parse_frame(line, length, line, length, &frame) && frame.seq == seq)
            snprintf(text, sizeof text, "%s", line);
    audit_reader_close(reader);
    return text;
}

static void assert_record_holds(uint64_t seq, const char *part)
{
    if (!strstr(record_text(seq), part))
        fail_msg("%s lacks %s", record_text(seq), part);
}

static off_t live_size(void)
{
    struct stat status;

    assert_int_equal(stat(FILES_LIVE, &status), 0);
    return status.st_size;
}

static void limit_file_size(rlim_t bytes)
{
    struct rlimit limit;

    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = bytes ? bytes : limit.rlim_max;
    setrlimit(RLIMIT_FSIZE, &limit);
}

static void assert_exits_well(pid_t child)
{
    int status;

    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

TEST(the_chain_goes_on_after_a_restart)
{
    start(0, 0);
    assert_int_equal(append(), 1);
    start(0, 0);
    assert_int_equal(append(), 2);
    assert_intact(2);
}

TEST(any_bytes_become_harmless_json)
{
    static const char sql[] = "\"\\\n\t\0\x1b\x7f\xc2\x9b\xe2\x80\xae\xff\xc3(\xf0\x9f\x8c\x8a";

    start(0, 0);
    assert_int_equal(append_sql(sql, sizeof sql - 1), 1);
    assert_record_holds(1, "\"sql\":\"\\\"\\\\\\n\\t\\u0000\\u001b\\u007f\\u009b\\u202e\\ufffd"
                           "\\ufffd(\xf0\x9f\x8c\x8a\"");
}

TEST(sql_is_cut_at_500_characters_of_any_width)
{
    static const char *const units[] = {"a", "\xc3\xa9", "\x80", "\""};
    static const size_t recorded_bytes[] = {500, 1000, 1500, 500};

    start(0, 0);
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        struct buf sql = {0};
        for (int n = 0; n < 501; n++)
            buf_puts(&sql, units[i]);
        cJSON *record = cJSON_Parse(record_text(append_sql(sql.data, sql.length)));
        assert_int_equal(strlen(cJSON_GetObjectItem(record, "sql")->valuestring),
                         recorded_bytes[i]);
        assert_int_equal(cJSON_GetObjectItem(record, "sqlBytes")->valueint, sql.length);
        cJSON_Delete(record);
        buf_free(&sql);
    }
}

TEST(parameters_cannot_break_the_line)
{
    struct audit_record record = {.event = AUDIT_APPROVAL,
                                  .parameters_json = "[\n[\"\xff\",null]]"};

    start(0, 0);
    assert_record_holds(audit_append(audit, &record, AUDIT_ON_DISK),
                        "\"parameters\":[[\"\\ufffd\",null]]");
    record.parameters_json = "[]}\n{";
    assert_record_holds(audit_append(audit, &record, AUDIT_ON_DISK), "\"parameters\":\"[]}\\n{\"");
    assert_intact(2);
}

TEST(a_write_cut_at_any_byte_is_refused_marked_and_survived)
{
    uint64_t seq = 0, torn = 0;

    start(0, 0);
    assert_int_equal(append(), 1);
    for (off_t room = 0, length = live_size(); room < length; room++) {
        limit_file_size((rlim_t)(live_size() + room));
        uint64_t refused = append();
        limit_file_size(0);
        assert_int_equal(refused, 0);
        assert_false(audit_healthy(audit));
        torn += room > 0;
        seq = append();
        assert_true(audit_healthy(audit));
    }
    assert_int_equal(assert_intact(seq).torn_lines, torn);
}

TEST(a_recovery_that_is_cut_short_is_recovered_too)
{
    start(0, 0);
    assert_int_equal(append(), 1);
    for (rlim_t room = 1; room < 40; room += 3) {
        limit_file_size((rlim_t)live_size() + room);
        bool served = append() || audit_maintain(audit);
        limit_file_size(0);
        assert_false(served);
        assert_true(assert_intact(1).torn_end);
    }
    assert_true(audit_maintain(audit));
    assert_record_holds(2, "\"reason\":\"torn_line\",\"refused\":13,\"tornSha256\"");
    assert_false(assert_intact(2).torn_end);
}

TEST(a_line_torn_by_a_crash_is_marked_at_the_next_start)
{
    start(0, 0);
    assert_true(append() && append());
    audit_close(audit);
    audit = NULL;
    assert_int_equal(truncate(FILES_LIVE, live_size() - 1), 0);
    start(0, 0);
    assert_record_holds(2, "torn_line");
    assert_int_equal(assert_intact(2).torn_lines, 1);
}

TEST(a_writer_that_dies_between_its_write_and_the_head_loses_nothing)
{
    start(0, 0);
    assert_int_equal(append(), 1);
    pid_t child = fork();
    if (child == 0) {
        bool ok = append() && writer_lock(audit, 1000);
        audit->shared->current = !audit->shared->current;
        _exit(!ok);
    }
    assert_exits_well(child);
    assert_int_equal(append(), 3);
    assert_record_holds(2, "SELECT 1");
    assert_intact(3);
}

TEST(a_frozen_lock_holder_gets_requests_refused_until_it_is_gone)
{
    int status;

    start(0, 0);
    pid_t child = fork();
    if (child == 0)
        _exit(!writer_lock(audit, 1000) || raise(SIGSTOP));
    assert_int_equal(waitpid(child, &status, WUNTRACED), child);
    uint64_t refused = append();
    kill(child, SIGKILL);
    waitpid(child, &status, 0);
    assert_int_equal(refused, 0);
    assert_non_null(strstr(audit_trouble(audit), "stuck"));
    assert_int_equal(append(), 2);
    assert_record_holds(1, "\"reason\":\"resumed\",\"refused\":1");
}

TEST(a_wait_for_the_lock_goes_on_while_records_are_written)
{
    start(0, 0);
    pid_t child = fork();
    if (child == 0) {
        bool ok = writer_lock(audit, 1000);
        for (int i = 0; i < 150; i++, usleep(10000))
            audit->shared->written++;
        writer_unlock(audit);
        _exit(!ok);
    }
    while (audit->shared->written == 0)
        usleep(1000);
    assert_true(writer_queue(audit, 1000));
    writer_unlock(audit);
    assert_exits_well(child);
}

TEST(writers_and_a_follower_keep_their_order_across_rotations)
{
    enum { WRITERS = 4, EACH = 200, TOTAL = WRITERS * EACH };
    pid_t children[WRITERS];
    struct fault fault;
    struct line_frame frame = {0};
    size_t length;

    start(2000, 0);
    struct audit_reader *reader = audit_reader_open(".", AUDIT_FROM_END, &fault);
    for (int i = 0; i < WRITERS; i++) {
        if ((children[i] = fork()) == 0) {
            for (int n = 0; n < EACH; n++)
                if (!append() || usleep(200))
                    _exit(1);
            _exit(0);
        }
    }
    for (int round = 0; frame.seq < TOTAL && round < 30000; round++, usleep(500)) {
        audit_maintain(audit);
        for (const char *line; round % 3 == 0 && (line = audit_reader_next(reader, &length));) {
            uint64_t expected = frame.seq + 1;
            assert_true(line_parse_frame(line, length, line, length, &frame));
            assert_int_equal(frame.seq, expected);
        }
    }
    audit_reader_close(reader);
    for (int i = 0; i < WRITERS; i++)
        assert_exits_well(children[i]);
    assert_int_equal(frame.seq, TOTAL);
    assert_int_equal(assert_intact(TOTAL).records, TOTAL);
}

static uint64_t fill_and_rotate(void)
{
    while (live_size() < 1024)
        assert_true(append());
    uint64_t last_seq = writer_head(audit->shared)->seq;
    assert_true(audit_maintain(audit));
    assert_int_equal(access(files_archive_name(last_seq).text, F_OK), 0);
    return last_seq;
}

TEST(a_restart_after_a_rotation_finds_the_head_in_the_archive)
{
    start(1024, 0);
    uint64_t last_seq = fill_and_rotate();
    start(1024, 0);
    assert_int_equal(append(), last_seq + 1);
    assert_intact(last_seq + 1);
}

TEST(pruning_verifies_but_deleting_one_more_file_does_not)
{
    uint64_t last_seqs[5];

    start(1024, 2);
    for (size_t i = 0; i < COUNT_OF(last_seqs); i++)
        last_seqs[i] = fill_and_rotate();
    assert_int_equal(assert_intact(last_seqs[4] + 1).first_seq, last_seqs[2] + 1);
    assert_int_equal(unlink(files_archive_name(last_seqs[3]).text), 0);
    assert_int_equal(verify().problems[0].seq, last_seqs[2] + 1);
}

TEST(records_lost_under_a_running_gateway_show_as_a_gap)
{
    start(0, 0);
    assert_int_equal(append(), 1);
    off_t after_first = live_size();
    assert_int_equal(append(), 2);
    assert_int_equal(truncate(FILES_LIVE, after_first), 0);
    assert_int_equal(append(), 4);
    assert_record_holds(3, "file_changed");
    assert_int_equal(verify().problems[0].seq, 2);

    assert_int_equal(unlink(FILES_LIVE), 0);
    assert_int_equal(append(), 6);
    assert_record_holds(5, "file_changed");
    assert_int_equal(verify().problems[0].seq, 1);
}

TEST(a_file_that_is_moved_away_or_replaced_is_noticed_while_idle)
{
    start(0, 0);
    assert_int_equal(append(), 1);
    assert_int_equal(rename(FILES_LIVE, "moved"), 0);
    assert_true(audit_maintain(audit));
    assert_record_holds(2, "file_changed");
    assert_int_equal(rename("moved", FILES_LIVE), 0);
    assert_true(audit_maintain(audit));
    assert_record_holds(3, "file_changed");
    assert_int_equal(verify().problems[0].seq, 2);
}

TEST(the_next_gateway_waits_for_the_last_session_of_a_killed_one)
{
    start(0, 0);
    pid_t session = fork();
    if (session == 0)
        _exit(usleep(100000) || !append());
    start(0, 0);
    assert_int_equal(append(), 2);
    assert_exits_well(session);
    assert_intact(2);
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_folder, leave_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(the_chain_goes_on_after_a_restart),
        IN_FOLDER(any_bytes_become_harmless_json),
        IN_FOLDER(sql_is_cut_at_500_characters_of_any_width),
        IN_FOLDER(parameters_cannot_break_the_line),
        IN_FOLDER(a_write_cut_at_any_byte_is_refused_marked_and_survived),
        IN_FOLDER(a_recovery_that_is_cut_short_is_recovered_too),
        IN_FOLDER(a_line_torn_by_a_crash_is_marked_at_the_next_start),
        IN_FOLDER(a_writer_that_dies_between_its_write_and_the_head_loses_nothing),
        IN_FOLDER(a_frozen_lock_holder_gets_requests_refused_until_it_is_gone),
        IN_FOLDER(a_wait_for_the_lock_goes_on_while_records_are_written),
        IN_FOLDER(writers_and_a_follower_keep_their_order_across_rotations),
        IN_FOLDER(a_restart_after_a_rotation_finds_the_head_in_the_archive),
        IN_FOLDER(pruning_verifies_but_deleting_one_more_file_does_not),
        IN_FOLDER(records_lost_under_a_running_gateway_show_as_a_gap),
        IN_FOLDER(a_file_that_is_moved_away_or_replaced_is_noticed_while_idle),
        IN_FOLDER(the_next_gateway_waits_for_the_last_session_of_a_killed_one),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
