/* A stack of names, indexed by a hash so that thousands of them stay cheap. */
#include "policy/ctes.h"

#include "base/hash.h"

#include <string.h>

/* Only names made to collide fill a bucket so. Past it they count as tables, which is safe. */
enum { MAX_BUCKET_STEPS = 64 };

struct cte {
    const char *name;
    size_t position; /* in the stack */
    struct cte *outer, *next_in_bucket;
};

struct ctes {
    struct arena *arena;
    size_t bucket_count, count, hidden;
    bool ignore_case;
    struct cte *innermost, **buckets; /* NULL before the first */
};

struct ctes *ctes_new(size_t most, bool ignore_case, struct arena *arena)
{
    struct ctes *ctes = arena_alloc(arena, sizeof *ctes);

    *ctes = (struct ctes){arena, most + 1, .ignore_case = ignore_case};
    return ctes;
}

static struct cte **bucket_of(const struct ctes *ctes, const char *name)
{
    return &ctes->buckets[hash_name(HASH_START, name) % ctes->bucket_count];
}

void ctes_declare(struct ctes *ctes, const char *name)
{
    if (!ctes->buckets)
        ctes->buckets = arena_array(ctes->arena, ctes->bucket_count, sizeof *ctes->buckets);
    struct cte *cte = arena_alloc(ctes->arena, sizeof *cte), **bucket = bucket_of(ctes, name);

    *cte = (struct cte){name, ctes->count++, ctes->innermost, *bucket};
    ctes->innermost = *bucket = cte;
}

size_t ctes_count(const struct ctes *ctes)
{
    return ctes->count;
}

void ctes_leave(struct ctes *ctes, size_t count)
{
    for (; ctes->count > count; ctes->count--) {
        *bucket_of(ctes, ctes->innermost->name) = ctes->innermost->next_in_bucket;
        ctes->innermost = ctes->innermost->outer;
    }
}

size_t ctes_hide(struct ctes *ctes, size_t count)
{
    size_t before = ctes->hidden;

    ctes->hidden = count;
    return before;
}

bool ctes_have(const struct ctes *ctes, const char *name)
{
    const struct cte *cte = ctes->count ? *bucket_of(ctes, name) : NULL;

    for (unsigned steps = 0; cte && steps < MAX_BUCKET_STEPS; cte = cte->next_in_bucket, steps++)
        if ((ctes->ignore_case ? strcasecmp : strcmp)(cte->name, name) == 0)
            return cte->position >= ctes->hidden;
    return false;
}
