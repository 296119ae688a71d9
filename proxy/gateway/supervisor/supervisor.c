/* Starts the gateway's parts, runs the loop, and stops them again. */
#include "base/clock.h"
#include "base/text.h"
#include "proxy/common/log.h"
#include "proxy/gateway/supervisor/child.h"
#include "proxy/gateway/supervisor/gateway.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Sessions get the time to cancel, and a little more to write their last records. */
enum { STOP_MS = CANCEL_GRACE_MS + 500 };

static void stop_when_empty(struct gateway *gateway)
{
    if (gateway->stop_by_ms && TAILQ_EMPTY(&gateway->sessions) && TAILQ_EMPTY(&gateway->orphans))
        ev_break(gateway->loop, EVBREAK_ALL);
}

static void begin_stop(struct gateway *gateway)
{
    if (gateway->stop_by_ms)
        return;
    log_line(LOG_LEVEL_INFO, "stopping");
    gateway->stop_by_ms = clock_ms() + STOP_MS;
    lobby_close(gateway);
    sessions_signal_all(gateway, SIGNAL_SHUTDOWN);
    requests_resume(gateway);
}

static void reap_children(struct gateway *gateway)
{
    int status;

    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
        if (!sessions_reap(gateway, pid, status) && !orphans_reap(gateway, pid, status))
            helpers_reap(gateway, pid, status);
    lobby_admit(gateway);
}

static void on_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    struct gateway *gateway = ev_userdata(loop);

    (void)events;
    if (watcher->signum == SIGCHLD)
        reap_children(gateway);
    else if (watcher->signum == SIGHUP)
        policies_reload(gateway);
    else
        begin_stop(gateway);
    stop_when_empty(gateway);
}

static void on_tick(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct gateway *gateway = ev_userdata(loop);
    int64_t now_ms = clock_ms();

    (void)timer, (void)events;
    policies_tick(gateway, now_ms);
    requests_resume(gateway);
    sessions_tick(gateway, now_ms);
    orphans_tick(gateway, now_ms);
    approvals_tick(gateway, now_ms);
    lobby_tick(gateway, now_ms);
    operators_tick(gateway, now_ms);
    helpers_tick(gateway, now_ms);
    stop_when_empty(gateway);
}

/* libev would abort, though a shortage of descriptors or memory passes. */
static void on_loop_error(const char *what)
{
    log_line(LOG_LEVEL_ERROR, "%s: %s", what, strerror(errno));
    sleep(1);
}

static bool open_loop(struct gateway *gateway, struct fault *fault)
{
    gateway->loop = ev_loop_new(EVBACKEND_EPOLL | EVFLAG_NOENV | EVFLAG_SIGNALFD);
    if (!gateway->loop)
        return fault_set(fault, "58000", "cannot start the event loop: %s", strerror(errno));
    ev_set_userdata(gateway->loop, gateway);
    ev_set_syserr_cb(on_loop_error);
    return true;
}

static bool load_security(struct gateway *gateway, struct fault *fault)
{
    const struct endpoints *endpoints = &gateway->lobby.endpoints;
    struct security_options options = gateway->options->security;
    const char *exposed = NULL;

    for (size_t i = 0; i < endpoints->count; i++)
        if (!endpoints->items[i].is_local)
            exposed = endpoints->items[i].name;
    options.has_network_listener = exposed;
    gateway->security = security_load(&options, fault);
    if (gateway->security && exposed && !security_covers_network(gateway->security))
        return fault_set(fault, "28000",
                         "%s can be reached from the network, so clients must prove who they are: "
                         "give --tls-cert and --tls-key with --tls-client-ca or --clients, or "
                         "--trust-network if only the sandbox can reach it",
                         exposed);
    return gateway->security;
}

static bool start_parts(struct gateway *gateway, struct fault *fault)
{
    const struct supervisor_options *options = gateway->options;

    return sockets_prepare_state(options->state, fault) &&
           (gateway->audit = audit_open(&options->audit, fault)) && lobby_open(gateway, fault) &&
           load_security(gateway, fault) && operators_open(gateway, fault) &&
           helpers_start(gateway, fault) && policies_start(gateway, fault);
}

static void stop_parts(struct gateway *gateway)
{
    lobby_close(gateway);
    operators_close(gateway);
    helpers_stop(gateway);
    approvals_free(gateway);
    policies_hold(&gateway->policies.current, NULL);
    if (gateway->audit)
        audit_close(gateway->audit);
    if (gateway->security)
        security_free(gateway->security);
}

static void serve(struct gateway *gateway)
{
    const struct endpoints *endpoints = &gateway->lobby.endpoints;
    ev_timer tick;

    for (size_t i = 1; i < endpoints->count; i++)
        log_line(LOG_LEVEL_INFO, "listening on %s", endpoints->items[i].name);
    ev_now_update(gateway->loop);
    ev_timer_init(&tick, on_tick, TICK_MS / 1000.0, TICK_MS / 1000.0);
    ev_timer_start(gateway->loop, &tick);
    ev_run(gateway->loop, 0);
    ev_timer_stop(gateway->loop, &tick);
}

bool supervisor_run(const struct supervisor_options *options, struct fault *fault)
{
    static const int signal_numbers[] = {SIGTERM, SIGINT, SIGHUP, SIGCHLD};
    ev_signal signals[COUNT_OF(signal_numbers)];
    struct gateway gateway = {
        .options = options,
        .started_ms = clock_ms(),
        .revision = 1,
        .lobby = {.guests = TAILQ_HEAD_INITIALIZER(gateway.lobby.guests), .spare_fd = -1},
        .approvals.open = TAILQ_HEAD_INITIALIZER(gateway.approvals.open),
        .sessions = TAILQ_HEAD_INITIALIZER(gateway.sessions),
        .orphans = TAILQ_HEAD_INITIALIZER(gateway.orphans),
        .operators = TAILQ_HEAD_INITIALIZER(gateway.operators),
    };

    text_hex(gateway.run_id, &(uint32_t){arc4random()}, sizeof(uint32_t));
    child_prepare();
    if (!open_loop(&gateway, fault))
        return false;
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        ev_signal_init(&signals[i], on_signal, signal_numbers[i]);
        ev_signal_start(gateway.loop, &signals[i]);
    }
    bool started = start_parts(&gateway, fault);
    if (started)
        serve(&gateway);
    stop_parts(&gateway);
    /* The signal watchers are not stopped: that would unblock a second SIGTERM on the way out. */
    ev_loop_destroy(gateway.loop);
    arena_free(&gateway.arena);
    return started;
}
