/*
 * The trail on a disk that fails. This program takes the place of libc's writes and syncs, and
 * keeps count as Linux does: what a failed sync did not save, no later sync saves.
 */
#include "unit.h"

#include "audit/verify.h"
#include "audit/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_FILES = 16, MAX_FILE_BYTES = 8192, RECORDS = 14 };
enum byte_state { SAFE, DIRTY, FORGOTTEN };

/* Shared with forked writers. */
static struct disk {
    unsigned calls, first_failing, failing_count;
    bool kills; /* a process dies as it is told of a failed sync */
    struct file {
        ino_t inode;
        char bytes[MAX_FILE_BYTES]; /* enum byte_state */
    } files[MAX_FILES];
} * disk;
static char folder[32];
static struct audit *audit;

static struct file *file_of(int fd)
{
    struct file *file = disk->files;
    struct stat status;

    assert_int_equal(fstat(fd, &status), 0);
    while (file->inode && file->inode != status.st_ino)
        assert_true(++file < disk->files + MAX_FILES);
    file->inode = status.st_ino;
    return file;
}

static bool fails(void)
{
    errno = EIO;
    return disk->calls++ - disk->first_failing < disk->failing_count;
}

ssize_t pwrite(int fd, const void *bytes, size_t length, off_t offset)
{
    if (fails())
        return -1;
    assert_true((size_t)offset + length <= MAX_FILE_BYTES);
    memset(file_of(fd)->bytes + offset, DIRTY, length);
    return syscall(SYS_pwrite64, fd, bytes, length, offset);
}

/* A write takes only part of a record, so that a failure can also fall inside one. */
ssize_t write(int fd, const void *bytes, size_t length)
{
    if (!(fcntl(fd, F_GETFL) & O_APPEND) || fd <= STDERR_FILENO)
        return syscall(SYS_write, fd, bytes, length);
    return pwrite(fd, bytes, length > 200 ? 200 : length, lseek(fd, 0, SEEK_END));
}

int fdatasync(int fd)
{
    struct file *file = file_of(fd);
    bool failed = fails();

    for (size_t i = 0; i < MAX_FILE_BYTES; i++)
        if (file->bytes[i] == DIRTY)
            file->bytes[i] = failed ? FORGOTTEN : SAFE;
    if (failed && disk->kills)
        _exit(0);
    return failed ? -1 : 0;
}

int fsync(int fd)
{
    return fdatasync(fd);
}

static void assert_all_is_on_disk(void)
{
    static const char safe[MAX_FILE_BYTES];

    for (size_t i = 0; i < MAX_FILES; i++)
        if (memcmp(disk->files[i].bytes, safe, sizeof safe) != 0)
            fail_msg("file %zu is not on disk after call %u failed", i, disk->first_failing);
}

static void start(void)
{
    struct fault fault;

    memset(disk, 0, sizeof *disk);
    snprintf(folder, sizeof folder, "/tmp/levee-disk-XXXXXX");
    assert_non_null(mkdtemp(folder));
    audit = audit_open(&(struct audit_options){folder, NULL, 1024}, &fault);
    assert_non_null(audit);
}

static void stop(void)
{
    struct files_archives archives = {0};

    assert_true(files_list_archives(audit->folder, &archives));
    for (size_t i = 0; i < archives.count; i++)
        unlinkat(audit->folder, files_archive_name(archives.last_seqs[i]).text, 0);
    unlinkat(audit->folder, FILES_LIVE, 0);
    free(archives.last_seqs);
    audit_close(audit);
    assert_int_equal(rmdir(folder), 0);
}

static bool append(enum audit_wait wait)
{
    const struct audit_record record = {.event = AUDIT_STATEMENT, .sql = "END", .sql_length = 3};

    return audit_append(audit, &record, wait);
}

static void fail_from_now(unsigned skipped, unsigned count)
{
    disk->first_failing = disk->calls + skipped;
    disk->failing_count = count;
}

/* False once `skipped` is past the last call. */
static bool run_with_failures(unsigned skipped, unsigned count)
{
    struct audit_verdict verdict;
    struct fault fault;
    uint64_t accepted = 0;

    start();
    fail_from_now(skipped, count);
    for (unsigned i = 0; i < RECORDS; i++) {
        enum audit_wait wait = i % 3 == 1 ? AUDIT_ON_DISK : AUDIT_WRITTEN;
        bool ok = append(wait);

        accepted += ok;
        if (ok && wait == AUDIT_ON_DISK)
            assert_all_is_on_disk();
        if (i % 3 == 2 && audit_maintain(audit))
            assert_all_is_on_disk();
    }
    bool reached = disk->calls > disk->first_failing;

    disk->failing_count = 0;
    assert_true(audit_maintain(audit));
    assert_all_is_on_disk();
    assert_true(audit_verify(folder, NULL, NULL, &verdict, &fault));
    assert_string_equal(verdict.problems[0].message, "");
    assert_true(verdict.records >= accepted);
    assert_true(reached || (accepted == RECORDS && audit->shared->newest_archive));
    stop();
    return reached;
}

TEST(whichever_write_or_sync_fails_no_record_is_called_safe_before_it_is)
{
    for (unsigned count = 1; count <= 4; count++) {
        unsigned skipped = 0;

        while (run_with_failures(skipped, count))
            skipped++;
        assert_true(skipped > RECORDS);
    }
}

TEST(a_failure_that_another_process_met_or_died_of_is_not_forgotten)
{
    for (int kills = 0; kills <= 1; kills++) {
        int status;

        start();
        assert_true(append(AUDIT_ON_DISK));
        assert_true(append(AUDIT_WRITTEN));
        fail_from_now(0, 1);
        disk->kills = kills;
        pid_t other = fork();
        if (other == 0)
            _exit(audit_maintain(audit));
        assert_int_equal(waitpid(other, &status, 0), other);
        assert_int_equal(status, 0);
        assert_true(append(AUDIT_ON_DISK));
        assert_all_is_on_disk();
        stop();
    }
}

TEST(records_that_the_kernel_dropped_keep_the_trail_failed)
{
    start();
    assert_true(append(AUDIT_WRITTEN));
    fail_from_now(0, 1);
    assert_false(audit_maintain(audit));
    int file = openat(audit->folder, FILES_LIVE, O_WRONLY);
    assert_int_equal(pwrite(file, "\0\0", 2, 100), 2);
    close(file);
    assert_false(audit_maintain(audit));
    assert_false(append(AUDIT_WRITTEN));
    assert_false(audit_healthy(audit));
    assert_non_null(strstr(audit_trouble(audit), "records were lost"));
    stop();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whichever_write_or_sync_fails_no_record_is_called_safe_before_it_is),
        cmocka_unit_test(a_failure_that_another_process_met_or_died_of_is_not_forgotten),
        cmocka_unit_test(records_that_the_kernel_dropped_keep_the_trail_failed),
    };

    disk = mmap(NULL, sizeof *disk, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
