/*
 * What a session is doing, for `levee sessions`. The session writes it into shared memory and never
 * waits: a reader that meets a change in progress reads again.
 */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

enum { ACTIVITY_SQL_BYTES = 16000, ACTIVITY_NAME_SIZE = 256 };

/* Names are empty where there is none. */
struct activity_view {
    char identity[ACTIVITY_NAME_SIZE], user[ACTIVITY_NAME_SIZE], application[ACTIVITY_NAME_SIZE];
    char transaction;     /* as in ReadyForQuery */
    int64_t sql_since_ms; /* 0 while no statement runs */
    size_t sql_length;    /* of the whole statement */
    char sql[ACTIVITY_SQL_BYTES + 1];
};

struct activity {
    _Atomic unsigned version; /* odd during a change */
    struct activity_view view;
};

/* Any name may be NULL. */
void activity_set_names(struct activity *activity, const char *identity, const char *user,
                        const char *application);
void activity_set_running(struct activity *activity, const char *sql, size_t length,
                          char transaction);
void activity_set_idle(struct activity *activity, char transaction);
/* Every text of `view` is terminated, whatever the session has written. */
void activity_read(const struct activity *activity, struct activity_view *view);
