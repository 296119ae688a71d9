/* Writes and reads a session's activity under a sequence lock. */
#include "proxy/gateway/link/activity.h"

#include "base/clock.h"
#include "base/text.h"

#include <string.h>

/* A session that was stopped in the middle of a change must not hold up the supervisor. */
enum { MAX_READS = 100 };

/* Only the session writes, so the count needs no atomic addition. */
static void step(struct activity *activity)
{
    unsigned version = atomic_load_explicit(&activity->version, memory_order_relaxed);

    atomic_store_explicit(&activity->version, version + 1, memory_order_release);
    atomic_thread_fence(memory_order_release);
}

/* A text that is too long is cut between two characters. */
static void copy_text(char *to, size_t size, const char *text, size_t length)
{
    size_t kept = length < size ? length : text_valid_prefix(text, size - 1);

    *(char *)mempcpy(to, text, kept) = '\0';
}

static void copy_name(char to[ACTIVITY_NAME_SIZE], const char *name)
{
    copy_text(to, ACTIVITY_NAME_SIZE, name ? name : "", name ? strlen(name) : 0);
}

void activity_set_names(struct activity *activity, const char *identity, const char *user,
                        const char *application)
{
    step(activity);
    copy_name(activity->view.identity, identity);
    copy_name(activity->view.user, user);
    copy_name(activity->view.application, application);
    step(activity);
}

void activity_set_running(struct activity *activity, const char *sql, size_t length,
                          char transaction)
{
    struct activity_view *view = &activity->view;

    step(activity);
    view->transaction = transaction;
    view->sql_since_ms = clock_ms();
    view->sql_length = length;
    copy_text(view->sql, sizeof view->sql, sql, length);
    step(activity);
}

void activity_set_idle(struct activity *activity, char transaction)
{
    step(activity);
    activity->view.transaction = transaction;
    activity->view.sql_since_ms = 0;
    step(activity);
}

void activity_read(const struct activity *activity, struct activity_view *view)
{
    for (int reads = 0; reads < MAX_READS; reads++) {
        unsigned version = activity->version;

        *view = activity->view;
        atomic_thread_fence(memory_order_acquire);
        if (version % 2 == 0 && version == activity->version)
            break;
    }
    view->identity[ACTIVITY_NAME_SIZE - 1] = '\0';
    view->user[ACTIVITY_NAME_SIZE - 1] = '\0';
    view->application[ACTIVITY_NAME_SIZE - 1] = '\0';
    view->sql[ACTIVITY_SQL_BYTES] = '\0';
}
