/* A password command must neither inherit the session's state nor outstay its time. */
#include "unit.h"

#include "proxy/common/program.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { AMPLE_MS = 30000 };

static struct buf output;
static struct fault fault;

static bool run_shell(const char *script, const char *input, int64_t timeout_ms)
{
    buf_free(&output);
    output.limit = 4096;
    return program_run(
        &(struct program){(const char *[]){"sh", "-c", script, NULL}, input, timeout_ms}, &output,
        &fault);
}

TEST(input_goes_in_and_only_stdout_comes_back)
{
    assert_true(run_shell("echo noise >&2; cat", "text", AMPLE_MS));
    assert_string_equal(buf_text(&output), "text");
}

TEST(ignored_and_blocked_signals_are_not_inherited)
{
    sigset_t blocked;

    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    signal(SIGUSR1, SIG_IGN);
    assert_false(run_shell("kill -USR1 $$", NULL, AMPLE_MS));
    assert_non_null(strstr(fault.message, "ended by a signal"));
}

TEST(descriptors_are_not_inherited)
{
    assert_int_equal(dup2(STDOUT_FILENO, 77), 77);
    assert_true(run_shell("test ! -e /proc/self/fd/77", NULL, AMPLE_MS));
    close(77);
}

TEST(a_program_that_hangs_or_floods_is_ended)
{
    assert_false(run_shell("sleep 60", NULL, 50));
    assert_non_null(strstr(fault.message, "did not finish"));
    assert_false(run_shell("exec >&-; sleep 60", NULL, 50));
    assert_non_null(strstr(fault.message, "did not finish"));
    assert_false(run_shell("yes", NULL, AMPLE_MS));
    assert_non_null(strstr(fault.message, "more than 4096 bytes"));
}

TEST(an_agent_that_it_leaves_running_is_not_waited_for)
{
    assert_true(run_shell("sleep 60 & echo $!", NULL, AMPLE_MS));
    assert_int_equal(kill((pid_t)strtol(buf_text(&output), NULL, 10), SIGKILL), 0);
}

TEST(a_missing_program_is_named)
{
    struct program program = {(const char *[]){"/no/such/program", NULL}, NULL, AMPLE_MS};

    assert_false(program_run(&program, &output, &fault));
    assert_non_null(strstr(fault.message, "cannot run /no/such/program"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(input_goes_in_and_only_stdout_comes_back),
        cmocka_unit_test(ignored_and_blocked_signals_are_not_inherited),
        cmocka_unit_test(descriptors_are_not_inherited),
        cmocka_unit_test(a_program_that_hangs_or_floods_is_ended),
        cmocka_unit_test(an_agent_that_it_leaves_running_is_not_waited_for),
        cmocka_unit_test(a_missing_program_is_named),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
