/* An open-addressing table from names to counters. */
#include "policy/name_counts.h"

#include "base/hash.h"

#include <string.h>

enum { FIRST_CAPACITY = 8 };

struct name_count {
    const char *name;
    unsigned count;
};

static struct name_count *find_slot(const struct name_counts *counts, const char *name)
{
    uint64_t hash = HASH_START;

    /* Not hash_name, under which names that differ only in case would all collide. */
    for (const char *at = name; *at; at++)
        hash = hash_byte(hash, (unsigned char)*at);
    for (size_t i = hash ^ (hash >> 32);; i++) {
        struct name_count *slot = &counts->slots[i & (counts->capacity - 1)];

        if (!slot->name || strcmp(slot->name, name) == 0)
            return slot;
    }
}

static void grow(struct name_counts *counts, struct arena *arena)
{
    struct name_counts old = *counts;

    counts->capacity = old.capacity ? old.capacity * 2 : FIRST_CAPACITY;
    counts->slots = arena_array(arena, counts->capacity, sizeof *counts->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].name)
            *find_slot(counts, old.slots[i].name) = old.slots[i];
}

unsigned *name_counter(struct name_counts *counts, const char *name, struct arena *arena)
{
    if (counts->used * 2 >= counts->capacity)
        grow(counts, arena);
    struct name_count *slot = find_slot(counts, name);

    if (!slot->name) {
        slot->name = name;
        counts->used++;
    }
    return &slot->count;
}
