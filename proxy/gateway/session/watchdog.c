/* The thread that watches signals, the deadline and the client while the host works. */
#include "proxy/gateway/session/watchdog.h"

#include "base/bounds.h"
#include "base/clock.h"
#include "base/memory.h"
#include "proxy/gateway/link/link.h"

#include <openssl/crypto.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum {
    TICK_MS = 100,
    /* A cancel is lost if it falls between two host calls, so it is repeated. */
    RECANCEL_MS = 250,
    /* Stacks count against the session's memory limit. The canceller may run a whole driver. */
    STACK_BYTES = 1 << 20,
};

struct watchdog {
    struct client *client;
    void (*give_up)(void *context, enum interrupt why);
    void *context;
    pthread_t thread;
    int signals;
    int wake_watchdog, wake_session;
    atomic_bool shutting_down, cancel_requested;
    _Atomic enum interrupt interrupt;

    pthread_mutex_t lock; /* for all below */
    pthread_cond_t cancel_done;
    struct host *host;
    struct catalog *catalog;
    bool armed, cancelling, asleep, quit;
    bool armed_since_tick;
    int64_t deadline_ms, interrupted_at_ms, next_cancel_ms;
    bool (*may_go_on)(void *context, struct outcome *cause);
    void *supervised;
    struct outcome withdrawal;
};

static bool start_thread(pthread_t *thread, void *(*run)(void *), struct watchdog *watchdog)
{
    pthread_attr_t attributes;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int error = pthread_create(thread, &attributes, run, watchdog);
    pthread_attr_destroy(&attributes);
    return error == 0;
}

/* On a thread of its own, since a frozen server blocks a cancel too. */
static void *cancel_at_engine(void *argument)
{
    struct watchdog *watchdog = argument;

    catalog_cancel(watchdog->catalog);
    if (watchdog->host)
        host_cancel(watchdog->host);
    /* Nobody waits for this thread's end, so the process may exit before OpenSSL has tidied up. */
    OPENSSL_thread_stop();
    pthread_mutex_lock(&watchdog->lock);
    watchdog->cancelling = false;
    pthread_cond_signal(&watchdog->cancel_done);
    pthread_mutex_unlock(&watchdog->lock);
    return NULL;
}

static enum interrupt find_interrupt(struct watchdog *watchdog, int64_t now)
{
    if (watchdog->shutting_down)
        return INTERRUPT_SHUTDOWN;
    if (watchdog_take_cancel(watchdog))
        return INTERRUPT_CANCEL;
    if (watchdog->may_go_on && !watchdog->may_go_on(watchdog->supervised, &watchdog->withdrawal))
        return INTERRUPT_WITHDRAWN;
    if (now >= watchdog->deadline_ms)
        return INTERRUPT_TIMEOUT;
    /* Quick work is spared: a client may close its half and still wait for its answers. */
    if (!watchdog->armed_since_tick && client_hung_up(watchdog->client))
        return INTERRUPT_HANG_UP;
    return INTERRUPT_NONE;
}

static void watch_armed_work(struct watchdog *watchdog, int64_t now)
{
    pthread_t canceller;

    if (!watchdog->interrupt) {
        watchdog->interrupt = find_interrupt(watchdog, now);
        watchdog->interrupted_at_ms = watchdog->next_cancel_ms = now;
    }
    if (!watchdog->interrupt)
        return;
    client_hold(watchdog->client, true);
    if (now - watchdog->interrupted_at_ms >= CANCEL_GRACE_MS || !watchdog->catalog)
        watchdog->give_up(watchdog->context, watchdog->interrupt);
    if (!watchdog->cancelling && now >= watchdog->next_cancel_ms &&
        start_thread(&canceller, cancel_at_engine, watchdog)) {
        pthread_detach(canceller);
        watchdog->cancelling = true;
        watchdog->next_cancel_ms = now + RECANCEL_MS;
    }
}

/* Returns how long to sleep: for ever once the session has been idle for a whole tick. */
static int tick(struct watchdog *watchdog)
{
    int64_t now = clock_ms();

    if (watchdog->armed)
        watch_armed_work(watchdog, now);
    watchdog->asleep = !watchdog->armed && !watchdog->armed_since_tick;
    watchdog->armed_since_tick = false;
    if (watchdog->armed && !watchdog->interrupt && watchdog->deadline_ms - now < TICK_MS)
        return (int)(watchdog->deadline_ms - now);
    return watchdog->asleep ? -1 : TICK_MS;
}

static void take_signals(struct watchdog *watchdog)
{
    struct signalfd_siginfo signal;

    while (read(watchdog->signals, &signal, sizeof signal) == sizeof signal) {
        if (signal.ssi_signo == SIGNAL_SHUTDOWN)
            watchdog->shutting_down = true;
        if (signal.ssi_signo == SIGNAL_CANCEL)
            watchdog->cancel_requested = true;
        eventfd_write(watchdog->wake_session, 1);
    }
}

static void *watch(void *argument)
{
    struct watchdog *watchdog = argument;
    struct pollfd fds[] = {{watchdog->signals, POLLIN}, {watchdog->wake_watchdog, POLLIN}};

    pthread_mutex_lock(&watchdog->lock);
    while (!watchdog->quit) {
        int sleep_ms = tick(watchdog);

        pthread_mutex_unlock(&watchdog->lock);
        poll(fds, COUNT_OF(fds), sleep_ms);
        if (fds[0].revents)
            take_signals(watchdog);
        if (fds[1].revents)
            eventfd_read(watchdog->wake_watchdog, &(eventfd_t){0});
        pthread_mutex_lock(&watchdog->lock);
    }
    pthread_mutex_unlock(&watchdog->lock);
    return NULL;
}

static void release(struct watchdog *watchdog)
{
    close(watchdog->signals);
    close(watchdog->wake_watchdog);
    close(watchdog->wake_session);
    free(watchdog);
}

struct watchdog *watchdog_new(struct client *client,
                              void (*give_up)(void *context, enum interrupt why), void *context)
{
    struct watchdog *watchdog = memory_alloc(sizeof *watchdog);
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGNAL_SHUTDOWN);
    sigaddset(&signals, SIGNAL_CANCEL);
    sigaddset(&signals, SIGNAL_NEW_POLICY);
    *watchdog = (struct watchdog){
        .client = client,
        .give_up = give_up,
        .context = context,
        .signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK),
        .wake_watchdog = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .wake_session = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .cancel_done = PTHREAD_COND_INITIALIZER,
    };
    if (watchdog->signals >= 0 && watchdog->wake_watchdog >= 0 && watchdog->wake_session >= 0 &&
        start_thread(&watchdog->thread, watch, watchdog))
        return watchdog;
    release(watchdog);
    return NULL;
}

void watchdog_free(struct watchdog *watchdog)
{
    if (!watchdog)
        return;
    pthread_mutex_lock(&watchdog->lock);
    watchdog->quit = true;
    pthread_mutex_unlock(&watchdog->lock);
    eventfd_write(watchdog->wake_watchdog, 1);
    pthread_join(watchdog->thread, NULL);
    release(watchdog);
}

void watchdog_arm(struct watchdog *watchdog, struct host *host, struct catalog *catalog,
                  int64_t deadline_ms)
{
    pthread_mutex_lock(&watchdog->lock);
    watchdog->host = host;
    watchdog->catalog = catalog;
    watchdog->deadline_ms = deadline_ms;
    watchdog->armed = watchdog->armed_since_tick = true;
    if (watchdog->asleep)
        eventfd_write(watchdog->wake_watchdog, 1);
    watchdog->asleep = false;
    pthread_mutex_unlock(&watchdog->lock);
}

void watchdog_supervise(struct watchdog *watchdog,
                        bool (*may_go_on)(void *context, struct outcome *cause), void *context)
{
    pthread_mutex_lock(&watchdog->lock);
    watchdog->may_go_on = may_go_on;
    watchdog->supervised = context;
    pthread_mutex_unlock(&watchdog->lock);
}

const struct outcome *watchdog_withdrawal(const struct watchdog *watchdog)
{
    return &watchdog->withdrawal;
}

enum interrupt watchdog_disarm(struct watchdog *watchdog)
{
    pthread_mutex_lock(&watchdog->lock);
    watchdog->next_cancel_ms = INT64_MAX;
    while (watchdog->cancelling)
        pthread_cond_wait(&watchdog->cancel_done, &watchdog->lock);
    enum interrupt interrupt = watchdog->interrupt;
    watchdog->interrupt = INTERRUPT_NONE;
    watchdog->armed = false;
    if (interrupt)
        client_hold(watchdog->client, false);
    pthread_mutex_unlock(&watchdog->lock);
    return interrupt;
}

bool watchdog_interrupted(const struct watchdog *watchdog)
{
    return watchdog->interrupt != INTERRUPT_NONE;
}

bool watchdog_shutting_down(const struct watchdog *watchdog)
{
    return watchdog->shutting_down;
}

bool watchdog_take_cancel(struct watchdog *watchdog)
{
    return watchdog->cancel_requested && atomic_exchange(&watchdog->cancel_requested, false);
}

void watchdog_wait(struct watchdog *watchdog, struct pollfd *fds, size_t count, int64_t deadline_ms)
{
    int64_t left = deadline_ms - clock_ms();

    fds[0] = (struct pollfd){watchdog->wake_session, POLLIN};
    poll(fds, count, !deadline_ms ? -1 : left < 0 ? 0 : left > INT32_MAX ? INT32_MAX : (int)left);
    if (fds[0].revents)
        eventfd_read(watchdog->wake_session, &(eventfd_t){0});
}
