/* Chains and appends records, and picks up after a writer that died or was cut short. */
#include "audit/writer.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The lock is held for microseconds, so this long without a record means a frozen holder or disk.
 */
enum { APPEND_WAIT_MS = 5000 };

/* A holder on another core is done sooner than this process could sleep and be woken. */
enum { SPIN_US = 15 };

static int take_soon(pthread_mutex_t *lock)
{
    int64_t until_us = clock_us() + SPIN_US;
    int status = EBUSY;

    while (status == EBUSY && clock_us() < until_us)
        status = pthread_mutex_trylock(lock);
    return status;
}

int writer_take(pthread_mutex_t *lock, int64_t wait_ms)
{
    int status = pthread_mutex_trylock(lock);

    if (status == EBUSY && wait_ms == 0)
        return ETIMEDOUT;
    if (status == EBUSY)
        status = take_soon(lock);
    if (status == EBUSY) {
        struct timespec deadline;
        clock_gettime(CLOCK_MONOTONIC, &deadline);
        int64_t nanoseconds = deadline.tv_nsec + wait_ms * 1000000;
        deadline.tv_sec += nanoseconds / 1000000000;
        deadline.tv_nsec = nanoseconds % 1000000000;
        status = pthread_mutex_clocklock(lock, CLOCK_MONOTONIC, &deadline);
    }
    if (status == EOWNERDEAD)
        pthread_mutex_consistent(lock);
    return status;
}

bool writer_lock(struct audit *audit, int64_t wait_ms)
{
    int status = writer_take(&audit->shared->lock, wait_ms);

    if (status == EOWNERDEAD)
        audit->shared->suspect = true;
    else if (status)
        errno = status;
    return status == 0 || status == EOWNERDEAD;
}

/* On an overloaded machine the queue moves, but slowly. That is no reason to refuse. */
bool writer_queue(struct audit *audit, int64_t wait_ms)
{
    for (;;) {
        uint64_t seen = audit->shared->written;

        if (writer_lock(audit, wait_ms))
            return true;
        if (errno != ETIMEDOUT || audit->shared->written == seen)
            return false;
    }
}

void writer_unlock(struct audit *audit)
{
    pthread_mutex_unlock(&audit->shared->lock);
}

static bool write_whole(int file, const char *bytes, size_t length)
{
    /* A write after a short one either goes on or tells why it cannot. */
    while (length) {
        ssize_t done = TEMP_FAILURE_RETRY(write(file, bytes, length));
        if (done <= 0)
            return false;
        bytes += done;
        length -= (size_t)done;
    }
    return true;
}

static void advance_head(struct writer_shared *shared)
{
    unsigned next = !shared->current;

    atomic_store_explicit(&shared->current, next, memory_order_release);
    atomic_store_explicit(&shared->written, shared->heads[next].seq, memory_order_release);
}

static uint64_t put_at(struct audit *audit, struct line *line, off_t size)
{
    struct writer_shared *shared = audit->shared;
    const struct writer_head *head = writer_head(shared);
    struct writer_head *next = &shared->heads[!shared->current];

    if (!line_seal(line, head->seq + 1, head->hash, &audit->digest, next->hash)) {
        errno = ENOMEM;
        return 0;
    }
    size_t length = line->text.length - line->start;
    next->seq = head->seq + 1;
    next->size = size + (off_t)length;
    if (!write_whole(audit->file, line->text.data + line->start, length)) {
        shared->suspect = true;
        return 0;
    }
    advance_head(shared);
    return next->seq;
}

uint64_t writer_put(struct audit *audit, struct line *line)
{
    return put_at(audit, line, writer_head(audit->shared)->size);
}

static bool reopen(struct audit *audit, struct stat *status)
{
    int file = openat(audit->folder, FILES_LIVE, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0600);

    if (file < 0)
        return false;
    if (fstat(file, status) || !S_ISREG(status->st_mode)) {
        close(file);
        errno = EINVAL;
        return false;
    }
    if (audit->file >= 0)
        close(audit->file);
    audit->file = file;
    audit->inode = status->st_ino;
    return true;
}

/* Appends the one record that accounts for all that was amiss, vouching for the torn lines. */
static bool put_note(struct audit *audit, const struct files_tail *tail, off_t size)
{
    static const char mark[] = LINE_TORN_MARK "\n";
    struct writer_shared *shared = audit->shared;
    uint64_t refused = shared->refused;
    bool torn = tail->torn_start < size;
    struct audit_record record = {.event = AUDIT_TRAIL, .reason = torn ? "torn_line" : "resumed"};

    if (shared->changed) {
        record.reason = "file_changed";
        record.detail = FILES_LIVE " was deleted, replaced, cut or added to by another program";
    }
    if (tail->lines_end < size) {
        if (!write_whole(audit->file, mark, strlen(mark)))
            return false;
        size += (off_t)strlen(mark);
    }
    if (!line_begin(&audit->note, &record, &audit->digest))
        return false;
    if (refused)
        line_put_number(&audit->note, "refused", refused);
    if (torn) {
        char hex[DIGEST_DIGITS + 1];
        if (!files_hash_range(audit->file, tail->torn_start, size, &audit->digest, hex))
            return false;
        line_put_text(&audit->note, "tornSha256", hex);
    }
    if (!put_at(audit, &audit->note, size))
        return false;
    shared->changed = false;
    shared->refused -= refused;
    return true;
}

bool writer_recover(struct audit *audit)
{
    struct writer_shared *shared = audit->shared;
    struct stat status;
    struct files_tail tail;

    shared->suspect = true;
    if (!reopen(audit, &status) || !files_read_tail(audit->file, status.st_size, &tail))
        return false;

    const struct writer_head *spare = &shared->heads[!shared->current];
    if (tail.has_record && spare->seq == writer_head(shared)->seq + 1 &&
        !strcmp(tail.last.hash, spare->hash))
        advance_head(shared);

    /* A file that someone changed does not get to move the head: the chain goes on from the last
     * record that was really written, so that whatever is lost shows as a gap. */
    const struct writer_head *head = writer_head(shared);
    if ((shared->inode && shared->inode != status.st_ino) || tail.torn_start != head->size ||
        (tail.has_record && strcmp(tail.last.hash, head->hash)))
        shared->changed = true;
    if (shared->inode != status.st_ino || shared->changed) {
        shared->generation++;
        shared->inode = status.st_ino;
    }
    if ((shared->changed || shared->refused || tail.torn_start < status.st_size) &&
        !put_note(audit, &tail, status.st_size))
        return false;
    shared->suspect = false;
    return true;
}

static bool all_is_well(const struct audit *audit)
{
    const struct writer_shared *shared = audit->shared;

    return !shared->suspect && !shared->refused && audit->inode == shared->inode;
}

bool writer_prepare(struct audit *audit)
{
    struct statx status;

    /* Nothing may run on a record in a deleted file. fstat would ask for the times too, and that
     * makes newer kernels journal a fresh one with every write. */
    if (all_is_well(audit) &&
        !statx(audit->file, "", AT_EMPTY_PATH, STATX_NLINK | STATX_SIZE, &status) &&
        status.stx_nlink > 0 && (off_t)status.stx_size == writer_head(audit->shared)->size)
        return true;
    return writer_recover(audit);
}

uint64_t audit_append(struct audit *audit, const struct audit_record *record, enum audit_wait wait)
{
    struct writer_shared *shared = audit->shared;
    uint64_t seq = 0;

    if (line_begin(&audit->line, record, &audit->digest) && writer_queue(audit, APPEND_WAIT_MS)) {
        /* A result permits nothing, so it is spared the look at the file, a fifth of the cost. */
        if ((record->event == AUDIT_RESULT && all_is_well(audit)) || writer_prepare(audit))
            seq = writer_put(audit, &audit->line);
        writer_unlock(audit);
    }
    if (!seq) {
        shared->error = errno;
        shared->refused++;
        return 0;
    }
    /* While syncs fail, "written" no longer means "on disk within 100 ms". */
    if ((wait == AUDIT_ON_DISK || shared->sync_failing) && !writer_sync(audit, seq))
        return 0;
    return seq;
}

bool audit_healthy(const struct audit *audit)
{
    return !audit->shared->refused && !audit->shared->sync_failing;
}

const char *audit_trouble(const struct audit *audit)
{
    int error = audit->shared->error;

    if (error == ENODATA)
        return "records were lost when the disk failed; mend it, restart the gateway, and run "
               "`levee audit verify`";
    return error == ETIMEDOUT ? "a process that holds the trail's lock is stuck" : strerror(error);
}
