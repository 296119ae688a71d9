/*
 * A session's second thread. It takes the session's signals, and stops the host's work on a
 * timeout, a CancelRequest, a shutdown or the client's hang-up, while the first thread is blocked
 * in a driver. A statement that ends in time never wakes it.
 */
#pragma once

#include "proxy/gateway/session/client.h"
#include "proxy/gateway/session/outcome.h"
#include "translator/catalog/catalog.h"

#include <poll.h>

enum interrupt {
    INTERRUPT_NONE,
    INTERRUPT_TIMEOUT,
    INTERRUPT_CANCEL,
    INTERRUPT_HANG_UP,
    INTERRUPT_SHUTDOWN,
    INTERRUPT_WITHDRAWN,
};

struct watchdog;

/* `give_up` runs on the watchdog's thread when the host has ignored a cancel for CANCEL_GRACE_MS,
 * with the first thread kept out of watchdog_disarm. It must not return. NULL on failure. */
struct watchdog *watchdog_new(struct client *client,
                              void (*give_up)(void *context, enum interrupt why), void *context);
void watchdog_free(struct watchdog *watchdog);

/* `host` may be NULL. Without a catalog either, nothing can be cancelled and it gives up at once.
 */
void watchdog_arm(struct watchdog *watchdog, struct host *host, struct catalog *catalog,
                  int64_t deadline_ms);
/* Has the watchdog's thread ask `may_go_on` at each tick and signal, until this is called with
 * NULL, which waits for an answer in progress. False interrupts the work, for the cause that it
 * gave. */
void watchdog_supervise(struct watchdog *watchdog,
                        bool (*may_go_on)(void *context, struct outcome *cause), void *context);
/* That cause, after INTERRUPT_WITHDRAWN. */
const struct outcome *watchdog_withdrawal(const struct watchdog *watchdog);
/* Why the work was interrupted. No cancel is still on its way once this returns. */
enum interrupt watchdog_disarm(struct watchdog *watchdog);
/* Whether the armed work should stop, for a look between two of its steps. */
bool watchdog_interrupted(const struct watchdog *watchdog);

bool watchdog_shutting_down(const struct watchdog *watchdog);
/* Whether a CancelRequest came since the last call. */
bool watchdog_take_cancel(struct watchdog *watchdog);
/* Waits for `fds`, a signal or `deadline_ms` (0 for none). The first of `fds` is the watchdog's. */
void watchdog_wait(struct watchdog *watchdog, struct pollfd *fds, size_t count,
                   int64_t deadline_ms);
