/*
 * Puts records on disk. Linux reports a failed write-back once, and then counts those pages as
 * clean, so a second sync succeeds without saving them. Two rules follow. Syncs take turns, so that
 * none can succeed between another's failure and its being known. And after a failure, all that was
 * not yet safe is written again before a sync counts.
 */
#include "audit/writer.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Far longer than a slow disk takes, so the holder of the lock is frozen. */
enum { SYNC_WAIT_MS = 30000, BLOCK_BYTES = 16384 };

/* Makes the pages from `offset` on dirty again. A record holds no NUL, so one that is read back
 * means that the kernel has dropped a page which it could not write. */
static bool write_again(int file, off_t offset)
{
    char block[BLOCK_BYTES];
    off_t end = lseek(file, 0, SEEK_END);

    while (offset < end) {
        ssize_t got = pread(file, block, sizeof block, offset);

        if (got < 0)
            return false;
        if (got == 0 || memchr(block, '\0', (size_t)got)) {
            errno = ENODATA;
            return false;
        }
        ssize_t done = pwrite(file, block, (size_t)got, offset);
        if (done <= 0)
            return false;
        offset += done;
    }
    return end >= 0;
}

/* The file is opened anew because a descriptor with O_APPEND cannot write in place. */
static bool sync_named(struct audit *audit, const char *name, bool repair, off_t safe_size)
{
    int file = openat(audit->folder, name, (repair ? O_RDWR : O_RDONLY) | O_CLOEXEC);

    if (file < 0)
        return false;
    bool ok = !repair || write_again(file, safe_size);
    if (ok)
        ok = fdatasync(file) == 0;
    close(file);
    return ok;
}

/* A record in a new file is not safe before the file's name and the records before it are. */
static bool sync_surroundings(struct audit *audit, unsigned generation, bool repair)
{
    const struct writer_shared *shared = audit->shared;
    struct files_name archive = files_archive_name(shared->newest_archive);
    off_t safe_size = shared->settled + 1 == generation ? shared->safe_size : 0;

    if (!sync_named(audit, archive.text, repair, safe_size) && errno != ENOENT)
        return false;
    return fsync(audit->folder) == 0;
}

static bool repair_live(struct audit *audit, unsigned generation)
{
    const struct writer_shared *shared = audit->shared;

    if (!sync_named(audit, FILES_LIVE, true, shared->settled == generation ? shared->safe_size : 0))
        return false;
    /* A rotation that began before the failure was known may have given the name to a new file. */
    errno = EAGAIN;
    return shared->inode && shared->generation == generation;
}

static bool is_safe(const struct writer_shared *shared, uint64_t seq)
{
    return !shared->sync_failing && shared->settled == shared->generation && shared->synced >= seq;
}

/* Under the sync lock. */
static bool sync_files(struct audit *audit, uint64_t seq)
{
    struct writer_shared *shared = audit->shared;
    unsigned generation = shared->generation;
    uint64_t written = shared->written;
    bool repair = shared->sync_failing, settled = shared->settled == generation;
    /* Only a descriptor of the live file answers for what others wrote. */
    off_t live_size = audit->inode == shared->inode ? lseek(audit->file, 0, SEEK_END) : -1;

    if (!settled && !sync_surroundings(audit, generation, repair))
        return false;
    if (repair && !repair_live(audit, generation))
        return false;
    if (fdatasync(audit->file))
        return false;
    if (live_size >= 0) {
        shared->safe_size = live_size;
        seq = written;
    } else if (!settled) {
        shared->safe_size = 0;
    }
    shared->settled = generation;
    if (shared->synced < seq)
        shared->synced = seq;
    return true;
}

/* As writer_take, or EALREADY once another's sync has saved `seq`. In the lock's own queue, such a
 * writer could be overtaken and sit through further syncs just to learn that. */
static int await_turn(struct writer_shared *shared, uint64_t seq)
{
    /* A holder that dies wakes nobody. */
    static const struct timespec look_again = {.tv_nsec = 50000000};
    int64_t give_up_ms = clock_ms() + SYNC_WAIT_MS;

    for (;;) {
        uint32_t seen = shared->syncs_ended;

        if (is_safe(shared, seq))
            return EALREADY;
        int status = writer_take(&shared->sync_lock, 0);
        if (status != ETIMEDOUT || clock_ms() >= give_up_ms)
            return status;
        syscall(SYS_futex, &shared->syncs_ended, FUTEX_WAIT, seen, &look_again);
    }
}

static void end_turn(struct writer_shared *shared)
{
    pthread_mutex_unlock(&shared->sync_lock);
    shared->syncs_ended++;
    syscall(SYS_futex, &shared->syncs_ended, FUTEX_WAKE, INT_MAX);
}

bool writer_sync(struct audit *audit, uint64_t seq)
{
    struct writer_shared *shared = audit->shared;
    int status = await_turn(shared, seq);

    if (status == EALREADY)
        return true;
    /* A holder that died or froze may have been told of a failure. */
    if (status)
        shared->sync_failing = true;
    if (status && status != EOWNERDEAD) {
        shared->error = status;
        return false;
    }
    bool ok = is_safe(shared, seq) || sync_files(audit, seq);
    if (!ok)
        shared->error = errno;
    shared->sync_failing = !ok;
    end_turn(shared);
    return ok;
}
