/*
 * Receives from a peer that tends to answer at once. Waking a sleeping core can cost more than a
 * short query does, so after one quick answer the next is polled for, briefly. A slow answer ends
 * the polling, and so does a core that has other work.
 */
#pragma once

#include <sys/types.h>

struct eager {
    unsigned sleeps_due; /* answers to sleep for before polling again */
};

/* Polling keeps a core busy, so it is off until this is called. */
void eager_enable(void);
/* As recv without flags. */
ssize_t eager_receive(struct eager *eager, int socket, void *room, size_t size);
