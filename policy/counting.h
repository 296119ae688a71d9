/* When the rows that a statement writes can be counted, so that a limit on them can be kept. */
#pragma once

#include "policy/facts.h"
#include "policy/host_facts.h"

enum counting_time {
    COUNTED_NEVER,  /* it writes no rows, or else see `obstacle` */
    COUNTED_AFTER,  /* the engine tells them, and can still undo the write */
    COUNTED_BEFORE, /* only a query beforehand can help */
};

struct counting {
    enum counting_time time;
    /* Why the write could get past a limit, and what to do instead; else NULL. */
    const char *obstacle;
};

struct counting counting_of(const struct statement *statement, const struct host_facts *facts,
                            struct arena *arena);
