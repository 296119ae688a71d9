/* What the files that write the trail share. Functions that fail leave the cause in errno. */
#pragma once

#include "audit/files.h"

#include <pthread.h>
#include <stdatomic.h>

/* The chain's last record, and the live file's size after it. */
struct writer_head {
    uint64_t seq;
    char hash[DIGEST_DIGITS + 1];
    off_t size;
};

/* In memory that all processes of a gateway share. Any of them may die at any instruction. */
struct writer_shared {
    pthread_mutex_t lock;

    /* Under the lock. The next head is prepared in the spare slot before its line is written, so
     * after a death in between, the file tells which of the two is true. */
    struct writer_head heads[2];
    atomic_uint current;
    _Atomic ino_t inode; /* of the live file; 0 when a new one is due */
    bool suspect;        /* the file must be looked at before the next append */
    bool changed;        /* someone else changed the file, and the trail does not say so yet */

    _Atomic uint64_t written; /* the last seq */
    _Atomic uint64_t refused; /* records since the trail last took one */
    atomic_uint generation;   /* counts new live files */
    _Atomic uint64_t newest_archive;

    /* Changed under the sync lock, which appends do not need. Until `settled` catches up with
     * `generation`, a sync takes in the folder and the newest archive as well. */
    pthread_mutex_t sync_lock;
    _Atomic uint32_t syncs_ended; /* a futex, on which those who wait for sync_lock sleep */
    atomic_uint settled;
    off_t safe_size;         /* how much of the file of generation `settled` is on disk */
    _Atomic uint64_t synced; /* the last seq that is on disk */
    atomic_bool sync_failing;
    atomic_int error;
};

struct audit {
    struct writer_shared *shared;
    int folder, file;
    ino_t inode; /* of `file` */
    struct digest digest;
    struct line line, note;
    uint64_t rotate_bytes;
    unsigned keep_files;
    bool prune_due;
};

static inline struct writer_head *writer_head(struct writer_shared *shared)
{
    return &shared->heads[shared->current];
}

/* The status of pthread_mutex_lock. With EOWNERDEAD the lock is held too. */
MUST_CHECK int writer_take(pthread_mutex_t *lock, int64_t wait_ms);
MUST_CHECK bool writer_lock(struct audit *audit, int64_t wait_ms);
/* As writer_lock, but it waits on for as long as others write records. */
MUST_CHECK bool writer_queue(struct audit *audit, int64_t wait_ms);
void writer_unlock(struct audit *audit);
/* Under the lock: opens the live file anew, brings it and the head into agreement, and puts on
 * record what was amiss. */
MUST_CHECK bool writer_recover(struct audit *audit);
/* Under the lock: writer_recover, unless the file is as the last append left it. */
MUST_CHECK bool writer_prepare(struct audit *audit);
/* Under the lock: seals a begun line and appends it. Its seq, or 0. */
MUST_CHECK uint64_t writer_put(struct audit *audit, struct line *line);
/* Outside the lock: waits until every record up to `seq`, which is in audit->file, is on disk. */
MUST_CHECK bool writer_sync(struct audit *audit, uint64_t seq);
