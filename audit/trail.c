/* The upkeep of the trail: taking the folder, syncing, rotating and pruning. */
#include "audit/writer.h"

#include "base/clock.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* Time for the sessions of a killed gateway to follow it. */
    FOLDER_WAIT_MS = 2000,
    FOLDER_RETRY_US = 10000,
    /* A stuck writer must not hold up the sync; the rest can wait for the next round. */
    MAINTAIN_WAIT_MS = 20,
    /* More than a note takes: else each pruning would cause the next, and empty an idle trail. */
    LEAST_ROTATE_BYTES = 1024,
};

/* An flock belongs to the open folder, which sessions inherit, so it lasts while any could write.
 */
static bool take_folder(struct audit *audit, const char *path, struct fault *fault)
{
    int64_t deadline = clock_ms() + FOLDER_WAIT_MS;

    audit->folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (audit->folder < 0)
        return fault_set(fault, "58030", "cannot open the state folder %s: %s", path,
                         strerror(errno));
    while (flock(audit->folder, LOCK_EX | LOCK_NB)) {
        if (errno != EWOULDBLOCK)
            return fault_set(fault, "58030", "cannot lock the state folder %s: %s", path,
                             strerror(errno));
        if (clock_ms() >= deadline)
            return fault_set(fault, "58030",
                             "another gateway is already using the state folder %s; stop it, or "
                             "give this one its own with --state",
                             path);
        usleep(FOLDER_RETRY_US);
    }
    return true;
}

static bool share(struct audit *audit, struct fault *fault)
{
    pthread_mutexattr_t attributes;
    void *memory = mmap(NULL, sizeof *audit->shared, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        return fault_set(fault, "58030", "cannot map shared memory: %s", strerror(errno));
    audit->shared = memory;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    int error = pthread_mutex_init(&audit->shared->lock, &attributes);
    if (!error)
        error = pthread_mutex_init(&audit->shared->sync_lock, &attributes);
    pthread_mutexattr_destroy(&attributes);
    return !error || fault_set(fault, "58030", "cannot make a shared lock: %s", strerror(error));
}

/* A missing file is an empty one. */
static bool read_tail(int folder, const char *name, struct files_tail *tail)
{
    int file = openat(folder, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status;

    *tail = (struct files_tail){0};
    if (file < 0)
        return errno == ENOENT;
    bool ok = !fstat(file, &status) && files_read_tail(file, status.st_size, tail);
    close(file);
    return ok;
}

/* The end of the live file, with the last record of an archive if it has none of its own. */
static bool find_last_record(int folder, struct files_tail *tail)
{
    struct files_archives archives = {0};
    bool ok = read_tail(folder, FILES_LIVE, tail) && files_list_archives(folder, &archives);

    for (size_t i = archives.count; ok && !tail->has_record && i-- > 0;) {
        struct files_tail older;
        ok = read_tail(folder, files_archive_name(archives.last_seqs[i]).text, &older);
        tail->has_record = older.has_record;
        tail->last = older.last;
    }
    free(archives.last_seqs);
    return ok;
}

/* One trail has one key. If it could change, a forger would only have to claim that it had. */
static bool can_continue(const struct audit *audit, const struct line_frame *last, const char *path,
                         struct fault *fault)
{
    const char *written = !last->key_id[0]      ? "without a key"
                          : audit->digest.keyed ? "under another key"
                                                : "under a key, which --audit-key-file must name";

    if (last->version != LINE_VERSION)
        return fault_set(fault, "58030",
                         "the audit trail in %s was written by a newer Levee; upgrade this one",
                         path);
    if (strcmp(last->key_id, audit->digest.key_id))
        return fault_set(fault, "58030",
                         "the audit trail in %s was written %s; to start a new trail, move its "
                         "audit*.jsonl files to another folder",
                         path, written);
    return true;
}

static bool load_head(struct audit *audit, const char *path, struct fault *fault)
{
    struct writer_head *head = writer_head(audit->shared);
    struct files_tail tail;

    if (!find_last_record(audit->folder, &tail))
        return fault_set(fault, "58030", "cannot read the audit trail in %s: %s", path,
                         strerror(errno));
    memset(head->hash, '0', DIGEST_DIGITS);
    head->size = tail.torn_start;
    if (tail.has_record) {
        if (!can_continue(audit, &tail.last, path, fault))
            return false;
        audit->shared->written = head->seq = tail.last.seq;
        memcpy(head->hash, tail.last.hash, sizeof head->hash);
    }
    return writer_recover(audit) ||
           fault_set(fault, "58030", "cannot write the audit trail %s/" FILES_LIVE ": %s", path,
                     errno == EINVAL ? "it is not a regular file" : strerror(errno));
}

struct audit *audit_open(const struct audit_options *options, struct fault *fault)
{
    struct audit *audit = memory_alloc(sizeof *audit);

    audit->folder = audit->file = -1;
    audit->rotate_bytes = options->rotate_bytes;
    if (audit->rotate_bytes && audit->rotate_bytes < LEAST_ROTATE_BYTES)
        audit->rotate_bytes = LEAST_ROTATE_BYTES;
    audit->keep_files = options->keep_files;
    audit->prune_due = true;
    signal(SIGXFSZ, SIG_IGN);
    if (digest_open(&audit->digest, options->key_file, fault) &&
        take_folder(audit, options->folder, fault) && share(audit, fault) &&
        load_head(audit, options->folder, fault))
        return audit;
    audit_close(audit);
    return NULL;
}

void audit_close(struct audit *audit)
{
    if (!audit)
        return;
    if (audit->file >= 0) {
        if (audit->shared->synced < audit->shared->written)
            fdatasync(audit->file);
        close(audit->file);
    }
    if (audit->folder >= 0)
        close(audit->folder);
    if (audit->shared)
        munmap(audit->shared, sizeof *audit->shared);
    digest_close(&audit->digest);
    buf_free(&audit->line.text);
    buf_free(&audit->note.text);
    free(audit);
}

size_t audit_descriptors(const struct audit *audit, int descriptors[AUDIT_MAX_DESCRIPTORS])
{
    descriptors[0] = audit->folder;
    descriptors[1] = audit->file;
    return AUDIT_MAX_DESCRIPTORS;
}

/* An append sees only its own descriptor, so a file that was moved away is noticed here. */
static bool check_live_file(struct audit *audit)
{
    struct stat status;

    if (fstatat(audit->folder, FILES_LIVE, &status, 0) || status.st_ino != audit->shared->inode)
        return writer_recover(audit);
    return writer_prepare(audit);
}

/* If the file cannot be renamed it keeps growing, which loses nothing. */
static bool rotate(struct audit *audit)
{
    struct writer_shared *shared = audit->shared;
    struct writer_head *head = writer_head(shared);

    if (!audit->rotate_bytes || (uint64_t)head->size < audit->rotate_bytes)
        return true;
    /* A sync looks after one archive only, so the last one must be safe before there is another. */
    if (shared->sync_failing)
        return true;
    struct files_name name = files_archive_name(head->seq);
    if (!faccessat(audit->folder, name.text, F_OK, 0) ||
        renameat(audit->folder, FILES_LIVE, audit->folder, name.text))
        return true;
    shared->newest_archive = head->seq;
    shared->inode = 0;
    head->size = 0;
    audit->prune_due = true;
    return writer_recover(audit);
}

static bool announce_pruning(struct audit *audit, uint64_t kept_from)
{
    const struct audit_record record = {.event = AUDIT_TRAIL, .reason = "pruned"};
    uint64_t seq = 0;

    if (!line_begin(&audit->line, &record, &audit->digest))
        return false;
    line_put_number(&audit->line, "keptFrom", kept_from);
    if (!writer_lock(audit, MAINTAIN_WAIT_MS))
        return false;
    if (writer_prepare(audit))
        seq = writer_put(audit, &audit->line);
    writer_unlock(audit);
    return seq && writer_sync(audit, seq);
}

/* The note goes to disk before the files go: it is what tells pruning from tampering. */
static bool prune(struct audit *audit)
{
    struct files_archives archives = {0};
    bool ok = files_list_archives(audit->folder, &archives);

    if (ok && archives.count > audit->keep_files) {
        size_t surplus = archives.count - audit->keep_files;
        ok = announce_pruning(audit, archives.last_seqs[surplus - 1] + 1);
        for (size_t i = 0; ok && i < surplus; i++)
            if (unlinkat(audit->folder, files_archive_name(archives.last_seqs[i]).text, 0))
                break; /* the next rotation tries again; going on would leave a hole */
    }
    free(archives.last_seqs);
    return ok;
}

bool audit_maintain(struct audit *audit)
{
    struct writer_shared *shared = audit->shared;
    bool ok = true;

    if (writer_lock(audit, MAINTAIN_WAIT_MS)) {
        ok = check_live_file(audit) && rotate(audit);
        if (!ok)
            shared->error = errno;
        writer_unlock(audit);
    }
    /* Only a descriptor of the live file can answer for what others wrote. */
    uint64_t written = shared->written;
    if (audit->inode != shared->inode || !writer_sync(audit, written))
        return false;
    if (ok && audit->keep_files && audit->prune_due)
        audit->prune_due = !prune(audit);
    return ok && audit_healthy(audit);
}
