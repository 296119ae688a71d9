/* Connections that have no process yet. */
#pragma once

#include "proxy/gateway/supervisor/sockets.h"

#include <ev.h>

/* A turn of the loop is long on a busy machine, and a cancel or an order may be last in the queue.
 */
enum { ACCEPTS_PER_TURN = 128 };

struct lobby_state {
    struct endpoints endpoints; /* the console's is the first */
    size_t guest_count;
    uint64_t refused;
};

const struct lobby_state *lobby_state(void);
MUST_CHECK bool lobby_open(struct fault *fault);
/* accept(), with the spare descriptor if need be. A lasting failure stops the watcher. */
int lobby_accept(ev_io *listener);
void lobby_tick(int64_t now_ms);
void lobby_close(void);
