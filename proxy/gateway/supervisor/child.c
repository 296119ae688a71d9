/* Forks children that hold nothing of the supervisor's but what they are given. */
#include "proxy/gateway/supervisor/child.h"

#include "proxy/gateway/link/link.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/wait.h>
#include <unistd.h>

#if defined(__has_feature)
#define HAS_FEATURE(feature) __has_feature(feature)
#else
#define HAS_FEATURE(feature) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || HAS_FEATURE(address_sanitizer)
static const bool sanitized = true;
#else
static const bool sanitized = false;
#endif

static void mask_session_signals(int how)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGNAL_SHUTDOWN);
    sigaddset(&signals, SIGNAL_CANCEL);
    sigaddset(&signals, SIGNAL_NEW_POLICY);
    sigprocmask(how, &signals, NULL);
}

/* Memory holds passwords and rows. A core handler that is a pipe ignores the limit, hence the
 * filter. PR_SET_DUMPABLE would also hide the processes from the operator's own monitoring. */
static void forbid_core_dumps(void)
{
    FILE *filter = fopen("/proc/self/coredump_filter", "we");

    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    if (filter) {
        fputs("0", filter);
        fclose(filter);
    }
}

void child_prepare(void)
{
    struct rlimit files;

    /* Were one of the standard three closed, the log could end up in the trail or a socket. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    /* Blocked here, so that one sent to a child just after the fork waits for it. */
    mask_session_signals(SIG_BLOCK);
    forbid_core_dumps();
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

static int compare_descriptors(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

static void close_others(const struct audit *audit, const int *kept, size_t kept_count)
{
    int open_fds[CHILD_MAX_KEPT + AUDIT_MAX_DESCRIPTORS];
    size_t count = audit ? audit_descriptors(audit, open_fds) : 0;
    int first = STDERR_FILENO + 1;

    for (size_t i = 0; i < kept_count; i++)
        open_fds[count++] = kept[i];
    qsort(open_fds, count, sizeof *open_fds, compare_descriptors);
    for (size_t i = 0; i < count; i++) {
        if (open_fds[i] > first && close_range((unsigned)first, (unsigned)open_fds[i] - 1, 0) != 0)
            /* Before Linux 5.9, and under some seccomp profiles. */
            while (first < open_fds[i])
                close(first++);
        if (open_fds[i] >= first)
            first = open_fds[i] + 1;
    }
    closefrom(first);
}

/* Libraries that use select() fail on a high number. */
static void renumber(int *fd)
{
    int low = *fd >= FD_SETSIZE ? fcntl(*fd, F_DUPFD_CLOEXEC, 0) : -1;

    if (low >= 0) {
        close(*fd);
        *fd = low;
    }
}

pid_t child_fork(const char *name, const struct audit *audit, int *kept, size_t kept_count)
{
    pid_t supervisor = getpid(), pid = fork();

    if (pid != 0)
        return pid;
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != supervisor)
        _exit(EXIT_FAILURE);
    prctl(PR_SET_NAME, name);
    /* A terminal sends these to the whole group; the supervisor decides what follows. */
    signal(SIGINT, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    mask_session_signals(SIG_SETMASK);
    close_others(audit, kept, kept_count);
    for (size_t i = 0; i < kept_count; i++)
        renumber(&kept[i]);
    return 0;
}

void child_limit_memory(uint64_t bytes)
{
    /* The sanitizer maps terabytes of shadow memory. */
    if (!sanitized)
        setrlimit(RLIMIT_DATA, &(struct rlimit){bytes, bytes});
}

void child_exit(int status)
{
    /* Libraries' exit handlers only cost time, but the leak check is one of them. */
    if (sanitized)
        exit(status);
    _exit(status);
}

const char *child_describe_end(int status)
{
    static char text[64];
    const char *name = WIFSIGNALED(status) ? sigabbrev_np(WTERMSIG(status)) : NULL;

    if (name)
        snprintf(text, sizeof text, "was killed by SIG%s", name);
    else if (WIFSIGNALED(status))
        snprintf(text, sizeof text, "was killed by signal %d", WTERMSIG(status));
    else
        snprintf(text, sizeof text, "exited with status %d", WEXITSTATUS(status));
    return text;
}
