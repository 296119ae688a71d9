/*
 * The supervisor's long-lived children. Each does something that the supervisor must not: wait for
 * a disk or a log collector, or parse HTTP. One that dies is started again.
 *
 * A helper sends one message once it is ready, and exits when its line to the supervisor closes.
 */
#include "proxy/gateway/supervisor/helpers.h"

#include "base/clock.h"
#include "proxy/common/exchange.h"
#include "proxy/common/log.h"
#include "proxy/gateway/http/http.h"
#include "proxy/gateway/supervisor/channel.h"
#include "proxy/gateway/supervisor/child.h"
#include "proxy/gateway/supervisor/gateway.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SYNC_INTERVAL_MS = 100, RESTART_INTERVAL_MS = 1000, STOP_PATIENCE_MS = 2000 };

enum helper_message {
    HELPER_READY = 'R',
    HELPER_SYNC_NOW = 'S', /* an approval's id; answer: the id, u8 on disk */
};

enum helper_kind { HELPER_SYNC, HELPER_COPY, HELPER_PAGE, HELPER_METRICS, HELPER_COUNT };

static struct helper {
    bool wanted;
    pid_t pid; /* 0 while it does not run */
    int64_t started_ms;
    struct channel channel;
    struct endpoints endpoints;
} helpers[HELPER_COUNT];
static sync_listener *tell_synced;

/* What a helper's process is given. */
struct helper_setup {
    int line;
    const int *listeners;
    size_t listener_count;
};

static void say_ready(const struct helper_setup *setup)
{
    struct buf message = {0};

    wire_put_empty(&message, HELPER_READY);
    exchange_send(setup->line, &message);
}

static bool line_speaks(const struct helper_setup *setup, int within_ms)
{
    return poll(&(struct pollfd){.fd = setup->line, .events = POLLIN}, 1, within_ms) > 0;
}

static bool maintain(struct audit *audit)
{
    static bool was_healthy = true;
    bool synced = audit_maintain(audit), healthy = synced && audit_healthy(audit);

    if (healthy && !was_healthy)
        log_line(LOG_LEVEL_INFO, "the audit trail can be written again");
    if (!healthy && was_healthy)
        log_line(LOG_LEVEL_ERROR, "the audit trail cannot be written, so requests are refused: %s",
                 audit_trouble(audit));
    was_healthy = healthy;
    return synced;
}

static bool run_sync(const struct helper_setup *setup)
{
    struct audit *audit = gateway.audit;
    struct buf storage = {0}, answer = {0};
    struct wire_message request;

    say_ready(setup);
    for (;;) {
        while (!line_speaks(setup, SYNC_INTERVAL_MS))
            maintain(audit);
        if (!exchange_receive(setup->line, &storage, &request))
            break;
        size_t begun = wire_begin(&answer, HELPER_SYNC_NOW);
        wire_put_string(&answer, wire_get_string(&request.body));
        buf_putc(&answer, maintain(audit) ? 1 : 0);
        wire_end(&answer, begun);
        exchange_send(setup->line, &answer);
    }
    buf_free(&storage);
    return maintain(audit);
}

/* Copies from the file, so a collector that stalls loses nothing and holds up nobody else. */
static bool run_copy(const struct helper_setup *setup)
{
    struct fault fault;
    struct audit_reader *reader = audit_reader_open(gateway.options->state, AUDIT_FROM_END, &fault);
    size_t length;

    if (!reader) {
        log_line(LOG_LEVEL_ERROR, "%s", fault.message);
        return false;
    }
    say_ready(setup);
    for (bool last = false; !last;) {
        last = line_speaks(setup, SYNC_INTERVAL_MS);
        for (const char *line; (line = audit_reader_next(reader, &length));) {
            fwrite(line, 1, length, stdout);
            putchar('\n');
            /* A record at a time, so that the log on a shared pipe does not land inside one. */
            fflush(stdout);
        }
    }
    audit_reader_close(reader);
    return true;
}

static bool run_site(const struct helper_setup *setup, const struct http_site *site,
                     const char *address)
{
    struct fault fault;
    struct http_server *server = http_start(site, address, gateway.options->state, setup->listeners,
                                            setup->listener_count, &fault);

    if (!server) {
        log_line(LOG_LEVEL_ERROR, "%s", fault.message);
        return false;
    }
    say_ready(setup);
    while (!line_speaks(setup, -1))
        continue;
    http_stop(server);
    return true;
}

static bool run_page(const struct helper_setup *setup)
{
    return run_site(setup, &http_page, gateway.options->page_address);
}

static bool run_metrics(const struct helper_setup *setup)
{
    return run_site(setup, &http_monitoring, gateway.options->metrics_address);
}

static const struct {
    const char *name;
    bool (*run)(const struct helper_setup *setup);
} jobs[HELPER_COUNT] = {
    [HELPER_SYNC] = {"levee-sync", run_sync},
    [HELPER_COPY] = {"levee-copy", run_copy},
    [HELPER_PAGE] = {"levee-page", run_page},
    [HELPER_METRICS] = {"levee-metrics", run_metrics},
};

static bool on_message(void *owner, struct wire_message *message)
{
    if (owner == &helpers[HELPER_SYNC] && message->type == HELPER_SYNC_NOW) {
        const char *id = wire_get_string(&message->body);
        tell_synced(id, wire_get_u8(&message->body));
    }
    return true;
}

static void on_closed(void *owner)
{
    if (owner == &helpers[HELPER_SYNC])
        tell_synced(NULL, false);
}

/* The supervisor's end of the new helper's line, or -1. */
static int fork_helper(enum helper_kind kind)
{
    struct helper *helper = &helpers[kind];
    int ends[2], kept[CHILD_MAX_KEPT];
    size_t count = 0;

    helper->started_ms = clock_ms();
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    kept[count++] = ends[1];
    for (; count < CHILD_MAX_KEPT && count <= helper->endpoints.count; count++)
        kept[count] = helper->endpoints.items[count - 1].fd;
    pid_t pid =
        child_fork(jobs[kind].name, kind == HELPER_SYNC ? gateway.audit : NULL, kept, count);
    if (pid == 0) {
        const struct helper_setup setup = {kept[0], kept + 1, count - 1};
        child_exit(jobs[kind].run(&setup) ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return -1;
    }
    helper->pid = pid;
    helper->channel =
        (struct channel){.on_message = on_message, .on_closed = on_closed, .owner = helper};
    channel_open(&helper->channel, gateway.loop, ends[0]);
    return ends[0];
}

static bool start_and_wait(enum helper_kind kind, struct fault *fault)
{
    struct wire_message ready;
    struct buf storage = {0};

    helpers[kind].wanted = true;
    int line = fork_helper(kind);
    if (line < 0)
        return fault_set(fault, "53000", "cannot start %s: %s", jobs[kind].name, strerror(errno));
    bool started = exchange_receive(line, &storage, &ready);
    buf_free(&storage);
    return started || fault_set(fault, "58000", "%s did not start", jobs[kind].name);
}

static bool start_site(enum helper_kind kind, const char *address, struct fault *fault)
{
    struct endpoints *endpoints = &helpers[kind].endpoints;

    if (!address)
        return true;
    if (!sockets_listen_tcp(address, &gateway.arena, endpoints, fault) ||
        !start_and_wait(kind, fault))
        return false;
    const struct endpoint *first = &endpoints->items[0];
    if (kind == HELPER_METRICS) {
        log_line(LOG_LEVEL_INFO, "metrics are at http://%s/metrics", first->name);
        return true;
    }
    log_line(LOG_LEVEL_INFO,
             "the approval page is at http://%s/; `levee approvals --page` prints the link with "
             "its token",
             first->name);
    if (!first->is_local)
        log_line(LOG_LEVEL_WARNING, "the approval page is plain HTTP, and whoever sees its traffic "
                                    "can approve; prefer loopback and a tunnel");
    return true;
}

bool helpers_start(sync_listener *on_synced, struct fault *fault)
{
    const struct supervisor_options *options = gateway.options;

    tell_synced = on_synced;
    return start_and_wait(HELPER_SYNC, fault) &&
           (!options->audit_stdout || start_and_wait(HELPER_COPY, fault)) &&
           start_site(HELPER_PAGE, options->page_address, fault) &&
           start_site(HELPER_METRICS, options->metrics_address, fault);
}

bool helpers_sync(const char *approval_id)
{
    struct helper *helper = &helpers[HELPER_SYNC];
    struct buf id = {0};

    wire_put_string(&id, approval_id);
    channel_send(&helper->channel, HELPER_SYNC_NOW, &id, NULL);
    return helper->channel.loop;
}

bool helpers_reap(pid_t pid, int status)
{
    for (size_t kind = 0; kind < HELPER_COUNT; kind++) {
        struct helper *helper = &helpers[kind];
        if (helper->pid != pid)
            continue;
        log_line(LOG_LEVEL_ERROR, "%s %s, and is started again", jobs[kind].name,
                 child_describe_end(status));
        helper->pid = 0;
        channel_close(&helper->channel);
        on_closed(helper);
        return true;
    }
    return false;
}

void helpers_tick(int64_t now_ms)
{
    for (enum helper_kind kind = 0; kind < HELPER_COUNT; kind++) {
        const struct helper *helper = &helpers[kind];
        if (helper->wanted && !helper->pid && now_ms - helper->started_ms >= RESTART_INTERVAL_MS)
            fork_helper(kind);
    }
}

static void wait_or_kill(pid_t pid, int64_t until_ms)
{
    const struct timespec pause = {.tv_nsec = SYNC_INTERVAL_MS * 1000000L};
    sigset_t child;

    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    while (waitpid(pid, NULL, WNOHANG) == 0) {
        if (clock_ms() >= until_ms)
            kill(pid, SIGKILL);
        sigtimedwait(&child, NULL, &pause);
    }
}

void helpers_stop(void)
{
    int64_t until_ms = clock_ms() + STOP_PATIENCE_MS;

    for (size_t kind = 0; kind < HELPER_COUNT; kind++) {
        channel_close(&helpers[kind].channel);
        sockets_close(&helpers[kind].endpoints);
    }
    for (size_t kind = 0; kind < HELPER_COUNT; kind++)
        if (helpers[kind].pid)
            wait_or_kill(helpers[kind].pid, until_ms);
}

bool helpers_is_page(pid_t pid)
{
    return pid && pid == helpers[HELPER_PAGE].pid;
}

const char *helpers_page_address(void)
{
    const struct endpoints *page = &helpers[HELPER_PAGE].endpoints;

    return page->count ? page->items[0].name : NULL;
}
