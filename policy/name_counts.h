/* A counter for each distinct name, so that a statement of many names takes linear time. */
#pragma once

#include "base/arena.h"

/* Zeroed, it is empty and ready. */
struct name_counts {
    struct name_count *slots;
    size_t capacity, used;
};

/* The counter of `name`, which starts at 0 and is valid until the next call. `name` is kept. */
unsigned *name_counter(struct name_counts *counts, const char *name, struct arena *arena);
