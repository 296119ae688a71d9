/* Starts a program without a shell, and sees to it that it ends in time. */
#include "proxy/common/program.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_CHECK_MS = 20 };

/* Returns an errno value. A group apart from ours lets us end its children with it. */
static int spawn(const struct program *program, pid_t group, int input, int output, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t all, none;

    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setpgroup(&attributes, group);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK |
                                              POSIX_SPAWN_SETPGROUP);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    int error = posix_spawnp(pid, program->words[0], &actions, &attributes,
                             (char *const *)program->words, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return error;
}

/* The read end of the program's output, or -1 with errno set. */
static int start(const struct program *program, pid_t group, pid_t *pid)
{
    int input[2], output[2] = {-1, -1}, error;

    if (pipe2(input, O_CLOEXEC))
        return -1;
    if ((program->input && write(input[1], program->input, strlen(program->input)) < 0) ||
        pipe2(output, O_CLOEXEC)) {
        error = errno;
    } else {
        error = spawn(program, group, input[0], output[1], pid);
        close(output[1]);
        if (error)
            close(output[0]);
    }
    close(input[0]);
    close(input[1]);
    errno = error;
    return error ? -1 : output[0];
}

/* A process that ends the program's group should we die first. We may be killed outright, and
 * PR_SET_PDEATHSIG would reach the program alone, not its children. The group is the keeper's own,
 * so that it is known before the program starts. A program such as `timeout` founds another. */
struct keeper {
    pid_t pid;
    int line; /* takes the program's pid, and closes when we die */
};

static _Noreturn void keep(int line)
{
    sigset_t all;
    pid_t group;

    /* What is sent to our caller's group, such as Ctrl-C, must not end the keeper too. */
    setpgid(0, 0);
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    prctl(PR_SET_NAME, "levee-keeper");
    dup2(line, STDIN_FILENO);
    closefrom(STDIN_FILENO + 1);
    if (read(STDIN_FILENO, &group, sizeof group) == sizeof group) {
        recv(STDIN_FILENO, &(char){0}, 1, 0);
        kill(-group, SIGKILL);
    }
    kill(-getpid(), SIGKILL);
    _exit(0);
}

static bool start_keeper(struct keeper *keeper)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return false;
    *keeper = (struct keeper){fork(), ends[0]};
    if (keeper->pid == 0) {
        close(ends[0]);
        keep(ends[1]);
    }
    close(ends[1]);
    if (keeper->pid < 0)
        close(ends[0]);
    else
        setpgid(keeper->pid, keeper->pid); /* it may not have run yet */
    return keeper->pid > 0;
}

static void dismiss_keeper(const struct keeper *keeper)
{
    kill(keeper->pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(keeper->pid, NULL, 0));
    close(keeper->line);
}

/* False at the end of the output. */
static bool read_some(int from, struct buf *output)
{
    char block[512];
    ssize_t got = TEMP_FAILURE_RETRY(read(from, block, sizeof block));

    if (got > 0)
        buf_put(output, block, (size_t)got);
    explicit_bzero(block, sizeof block);
    return got > 0;
}

/* Its exit counts, not the end of its output: an agent that it started may hold the pipe. */
static bool collect(pid_t pid, pid_t group, int from, int64_t deadline, struct buf *output,
                    int *status)
{
    struct pollfd watched = {.fd = from, .events = POLLIN};
    bool exited = false;

    while (!output->failed && clock_ms() < deadline) {
        exited = exited || waitpid(pid, status, WNOHANG) == pid;
        int ready = poll(&watched, 1, exited ? 0 : watched.fd < 0 ? 1 : EXIT_CHECK_MS);
        if (ready > 0 && !read_some(from, output))
            watched.fd = -1;
        if (ready == 0 && exited)
            return true;
    }
    kill(-group, SIGKILL);
    kill(-pid, SIGKILL);
    if (!exited)
        TEMP_FAILURE_RETRY(waitpid(pid, status, 0));
    return false;
}

static bool run(const struct program *program, const struct keeper *keeper, struct buf *output,
                struct fault *fault)
{
    const char *name = program->words[0];
    pid_t pid = 0;
    int status = 0, from = start(program, keeper->pid, &pid);

    if (from < 0)
        return fault_set(fault, "58000", "cannot run %s: %s", name, strerror(errno));
    send(keeper->line, &pid, sizeof pid, MSG_NOSIGNAL);
    bool finished =
        collect(pid, keeper->pid, from, clock_ms() + program->timeout_ms, output, &status);
    close(from);
    if (output->failed)
        return fault_set(fault, "58000", "%s printed more than %zu bytes", name, output->limit);
    if (!finished)
        return fault_set(fault, "58000", "%s did not finish within %g s; it must not ask for input",
                         name, (double)program->timeout_ms / 1000);
    if (WIFSIGNALED(status))
        return fault_set(fault, "58000", "%s was ended by a signal: %s", name,
                         strsignal(WTERMSIG(status)));
    if (WEXITSTATUS(status))
        return fault_set(fault, "58000", "%s exited with status %d", name, WEXITSTATUS(status));
    return true;
}

bool program_run(const struct program *program, struct buf *output, struct fault *fault)
{
    struct keeper keeper;

    if (!start_keeper(&keeper))
        return fault_set(fault, "58000", "cannot run %s: %s", program->words[0], strerror(errno));
    bool ok = run(program, &keeper, output, fault);
    dismiss_keeper(&keeper);
    return ok;
}
