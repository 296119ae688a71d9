/* Names and lists the trail's files, and reads the end of one. */
#include "audit/files.h"

#include "base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ARCHIVE_PREFIX "audit-"

enum { BLOCK_BYTES = 4096 };

struct files_name files_archive_name(uint64_t last_seq)
{
    struct files_name name;

    snprintf(name.text, sizeof name.text, ARCHIVE_PREFIX "%015" PRIu64 ".jsonl", last_seq);
    return name;
}

static uint64_t archive_seq(const struct dirent *entry)
{
    return strtoull(entry->d_name + strlen(ARCHIVE_PREFIX), NULL, 10);
}

static int is_archive(const struct dirent *entry)
{
    return !strncmp(entry->d_name, ARCHIVE_PREFIX, strlen(ARCHIVE_PREFIX)) &&
           !strcmp(entry->d_name, files_archive_name(archive_seq(entry)).text);
}

static int by_seq(const struct dirent **left, const struct dirent **right)
{
    uint64_t first = archive_seq(*left), second = archive_seq(*right);

    return (first > second) - (first < second);
}

bool files_list_archives(int folder, struct files_archives *archives)
{
    struct dirent **entries;
    int count = scandirat(folder, ".", &entries, is_archive, by_seq);

    if (count < 0)
        return false;
    archives->count = (size_t)count;
    archives->last_seqs = memory_resize(archives->last_seqs, archives->count + 1, sizeof(uint64_t));
    for (int i = 0; i < count; i++) {
        archives->last_seqs[i] = archive_seq(entries[i]);
        free(entries[i]);
    }
    free(entries);
    return true;
}

static bool read_exactly(int file, char *bytes, size_t length, off_t offset)
{
    ssize_t got = pread(file, bytes, length, offset);

    if (got >= 0 && (size_t)got < length)
        errno = EIO;
    return got == (ssize_t)length;
}

static size_t at_most(off_t length, size_t limit)
{
    return length < (off_t)limit ? (size_t)length : limit;
}

/* The offset after the last newline before `end`, or 0; -1 on failure. */
static off_t find_line_start(int file, off_t end)
{
    char block[BLOCK_BYTES];

    while (end > 0) {
        size_t length = at_most(end, sizeof block);
        end -= (off_t)length;
        if (!read_exactly(file, block, length, end))
            return -1;
        const char *newline = memrchr(block, '\n', length);
        if (newline)
            return end + (newline - block) + 1;
    }
    return 0;
}

bool files_read_tail(int file, off_t size, struct files_tail *tail)
{
    off_t next = find_line_start(file, size);

    *tail = (struct files_tail){.torn_start = next, .lines_end = next};
    while (next > 0 && !tail->has_record) {
        off_t end = next - 1, start = find_line_start(file, end);
        char first[LINE_START_BYTES], last[LINE_END_BYTES];
        size_t first_length = at_most(end - start, sizeof first);
        size_t last_length = at_most(end - start, sizeof last);

        if (start < 0 || !read_exactly(file, first, first_length, start) ||
            !read_exactly(file, last, last_length, end - (off_t)last_length))
            return false;
        if (tail->torn_start == next && line_is_torn(last, last_length))
            tail->torn_start = start;
        tail->has_record = line_parse_frame(first, first_length, last, last_length, &tail->last);
        next = start;
    }
    return next >= 0;
}

bool files_hash_range(int file, off_t start, off_t end, struct digest *digest, char *hex)
{
    char block[BLOCK_BYTES];

    if (!digest_begin(digest))
        return false;
    for (size_t length; start < end; start += (off_t)length) {
        length = at_most(end - start, sizeof block);
        if (!read_exactly(file, block, length, start) || !digest_add(digest, block, length))
            return false;
    }
    return digest_end(digest, hex);
}
