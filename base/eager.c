/* Polls, or sleeps, by how the last waits went. */
#include "base/eager.h"

#include "base/clock.h"

#include <errno.h>
#include <sched.h>
#include <stdbool.h>
#include <sys/socket.h>

enum {
    QUICK_US = 400,
    /* Yielding to a busy process loses a whole time slice, so that is rarely risked again. */
    SLEEPS_WHEN_CROWDED = 256,
};

static bool is_enabled;

void eager_enable(void)
{
    is_enabled = true;
}

ssize_t eager_receive(struct eager *eager, int socket, void *room, size_t size)
{
    if (!is_enabled)
        return recv(socket, room, size, 0);
    int64_t now = clock_us(), deadline = now + QUICK_US;
    ssize_t count;

    while (!eager->sleeps_due && now < deadline) {
        int64_t before = now;

        sched_yield();
        now = clock_us();
        if (now - before > QUICK_US)
            eager->sleeps_due = SLEEPS_WHEN_CROWDED;
        count = recv(socket, room, size, MSG_DONTWAIT);
        if (count >= 0 || errno != EAGAIN)
            return count;
    }
    count = recv(socket, room, size, 0);
    if (eager->sleeps_due > 0)
        eager->sleeps_due--;
    if (eager->sleeps_due == 0 && clock_us() >= deadline)
        eager->sleeps_due = 1;
    return count;
}
