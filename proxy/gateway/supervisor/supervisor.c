/* Starts the gateway's parts, runs the loop, and stops them again. */
#include "proxy/gateway/supervisor/supervisor.h"

#include "base/clock.h"
#include "proxy/common/log.h"
#include "proxy/common/policy_watch.h"
#include "proxy/gateway/supervisor/approvals.h"
#include "proxy/gateway/supervisor/child.h"
#include "proxy/gateway/supervisor/clients.h"
#include "proxy/gateway/supervisor/gateway.h"
#include "proxy/gateway/supervisor/helpers.h"
#include "proxy/gateway/supervisor/lobby.h"
#include "proxy/gateway/supervisor/operators.h"
#include "proxy/gateway/supervisor/orphans.h"
#include "proxy/gateway/supervisor/pauses.h"
#include "proxy/gateway/supervisor/policies.h"
#include "proxy/gateway/supervisor/sessions.h"
#include "proxy/gateway/supervisor/spares.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Sessions get the time to cancel, and a little more to write their last records. */
enum { STOP_MS = CANCEL_GRACE_MS + 500 };
enum { TICK_MS = POLICY_WATCH_INTERVAL_MS };

struct gateway gateway;

uint64_t gateway_clients_generation(void)
{
    return gateway.security->clients ? identities_generation(gateway.security->clients) : 0;
}

static void stop_when_empty(void)
{
    if (gateway.stop_by_ms && !sessions_totals().running && !orphans_remain())
        ev_break(gateway.loop, EVBREAK_ALL);
}

static void begin_stop(void)
{
    if (gateway.stop_by_ms)
        return;
    log_line(LOG_LEVEL_INFO, "stopping");
    gateway.stop_by_ms = clock_ms() + STOP_MS;
    lobby_close();
    sessions_signal_all(SIGNAL_SHUTDOWN);
    sessions_resume();
}

static void reap_children(void)
{
    int status;

    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
        if (!sessions_reap(pid, status) && !spares_reap(pid) && !orphans_reap(pid, status))
            helpers_reap(pid, status);
}

static void reload(void)
{
    policies_reload();
    clients_reload();
}

static void on_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    (void)loop, (void)events;
    if (watcher->signum == SIGCHLD)
        reap_children();
    else if (watcher->signum == SIGHUP)
        reload();
    else
        begin_stop();
    stop_when_empty();
}

static void on_tick(struct ev_loop *loop, ev_timer *timer, int events)
{
    int64_t now_ms = clock_ms();

    (void)loop, (void)timer, (void)events;
    policies_tick(now_ms);
    clients_tick();
    sessions_resume();
    sessions_tick(now_ms);
    spares_drop_outdated();
    orphans_tick(now_ms);
    approvals_tick(now_ms);
    lobby_tick(now_ms);
    operators_tick(now_ms);
    helpers_tick(now_ms);
    stop_when_empty();
}

/* libev would abort, though a shortage of descriptors or memory passes. */
static void on_loop_error(const char *what)
{
    log_line(LOG_LEVEL_ERROR, "%s: %s", what, strerror(errno));
    sleep(1);
}

static bool open_loop(struct fault *fault)
{
    gateway.loop = ev_loop_new(EVBACKEND_EPOLL | EVFLAG_NOENV | EVFLAG_SIGNALFD);
    if (!gateway.loop)
        return fault_set(fault, "58000", "cannot start the event loop: %s", strerror(errno));
    ev_set_syserr_cb(on_loop_error);
    return true;
}

static bool load_security(struct fault *fault)
{
    const struct endpoints *endpoints = &lobby_state()->endpoints;
    struct security_options options = gateway.options->security;
    const char *exposed = NULL;

    for (size_t i = 0; i < endpoints->count; i++)
        if (!endpoints->items[i].is_local)
            exposed = endpoints->items[i].name;
    options.has_network_listener = exposed;
    gateway.security = security_load(&options, fault);
    if (gateway.security && exposed && !security_covers_network(gateway.security))
        return fault_set(fault, "28000",
                         "%s can be reached from the network, so clients must prove who they are: "
                         "give --tls-cert and --tls-key with --tls-client-ca or --clients, or "
                         "--trust-network if only the sandbox can reach it",
                         exposed);
    return gateway.security;
}

static void announce_policy(void)
{
    sessions_signal_all(SIGNAL_NEW_POLICY);
    sessions_resume();
}

static bool start_parts(struct fault *fault)
{
    if (!sockets_prepare_state(gateway.options->state, fault) || !pauses_load(fault))
        return false;
    gateway.audit = audit_open(&gateway.options->audit, fault);
    if (!gateway.audit || !lobby_open(fault) || !load_security(fault) || !operators_open(fault))
        return false;
    clients_start();
    if (!helpers_start(approvals_synced, fault))
        return false;
    return policies_start(sessions_bind_policy, announce_policy, fault);
}

static void stop_parts(void)
{
    lobby_close();
    spares_stop();
    operators_close();
    helpers_stop();
    approvals_free();
    policies_stop();
    audit_close(gateway.audit);
    if (gateway.security)
        security_free(gateway.security);
}

static void serve(void)
{
    const struct endpoints *endpoints = &lobby_state()->endpoints;
    ev_timer tick;

    for (size_t i = 1; i < endpoints->count; i++)
        log_line(LOG_LEVEL_INFO, "listening on %s", endpoints->items[i].name);
    ev_now_update(gateway.loop);
    ev_timer_init(&tick, on_tick, TICK_MS / 1000.0, TICK_MS / 1000.0);
    ev_timer_start(gateway.loop, &tick);
    ev_run(gateway.loop, 0);
    ev_timer_stop(gateway.loop, &tick);
}

bool supervisor_run(const struct supervisor_options *options, struct fault *fault)
{
    static const int signal_numbers[] = {SIGTERM, SIGINT, SIGHUP, SIGCHLD};
    ev_signal signals[COUNT_OF(signal_numbers)];

    gateway = (struct gateway){.options = options, .started_ms = clock_ms(), .revision = 1};
    sessions_prepare();
    child_prepare();
    if (!open_loop(fault))
        return false;
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        ev_signal_init(&signals[i], on_signal, signal_numbers[i]);
        ev_signal_start(gateway.loop, &signals[i]);
    }
    bool started = start_parts(fault);
    if (started)
        serve();
    stop_parts();
    /* The signal watchers are not stopped: that would unblock a second SIGTERM on the way out. */
    ev_loop_destroy(gateway.loop);
    arena_free(&gateway.arena);
    return started;
}
