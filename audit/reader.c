/* Reads the trail line by line: the archives, then the live file, following it as it rotates. */
#include "audit/files.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct audit_reader {
    int folder;
    struct files_archives archives;
    size_t next_archive;
    uint64_t passed; /* archives up to this seq are behind us */

    FILE *file;
    struct files_name name;
    bool live;   /* it was opened as the live file */
    bool closed; /* nothing more will be written to it */
    uint64_t line_number;
    bool unfinished;
    int error;

    char *line;
    size_t capacity;
};

static FILE *open_file(struct audit_reader *reader, struct files_name name)
{
    int descriptor = openat(reader->folder, name.text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "r");

    reader->name = name;
    reader->line_number = 0;
    if (!file && errno != ENOENT)
        reader->error = errno;
    if (!file && descriptor >= 0)
        close(descriptor);
    return file;
}

static bool has_unread_archive(struct audit_reader *reader)
{
    const struct files_archives *archives = &reader->archives;

    while (reader->next_archive < archives->count &&
           archives->last_seqs[reader->next_archive] <= reader->passed)
        reader->next_archive++;
    return reader->next_archive < archives->count;
}

/* The live file is opened before the folder is listed, so that a rotation cannot slip between. */
static bool open_next(struct audit_reader *reader)
{
    while (!reader->file && !reader->error) {
        reader->live = !has_unread_archive(reader);
        reader->closed = !reader->live;
        if (!reader->live) {
            reader->passed = reader->archives.last_seqs[reader->next_archive];
            reader->file = open_file(reader, files_archive_name(reader->passed));
            continue;
        }
        FILE *file = open_file(reader, (struct files_name){FILES_LIVE});
        if (!files_list_archives(reader->folder, &reader->archives))
            reader->error = errno;
        reader->next_archive = 0;
        if (!has_unread_archive(reader)) {
            reader->file = file;
            break;
        }
        if (file)
            fclose(file);
    }
    return reader->file != NULL;
}

static bool read_tail(struct audit_reader *reader, struct files_tail *tail)
{
    struct stat status;

    return !fstat(fileno(reader->file), &status) &&
           files_read_tail(fileno(reader->file), status.st_size, tail);
}

static void close_file(struct audit_reader *reader)
{
    struct files_tail tail;

    /* By now it may be an archive, which must not be read again. */
    if (reader->live && read_tail(reader, &tail) && tail.has_record)
        reader->passed = tail.last.seq;
    fclose(reader->file);
    reader->file = NULL;
}

/* At the end of the live file: whether reading should go on, because the file was moved or cut. */
static bool live_file_changed(struct audit_reader *reader)
{
    struct stat named, opened;

    if (fstat(fileno(reader->file), &opened) || fstatat(reader->folder, FILES_LIVE, &named, 0))
        return false;
    reader->closed = named.st_ino != opened.st_ino;
    if (!reader->closed && opened.st_size < ftello(reader->file)) {
        rewind(reader->file);
        reader->line_number = 0;
        return true;
    }
    return reader->closed;
}

const char *audit_reader_next(struct audit_reader *reader, size_t *length)
{
    reader->error = 0;
    while (open_next(reader)) {
        ssize_t got = getline(&reader->line, &reader->capacity, reader->file);
        bool whole = got > 0 && reader->line[got - 1] == '\n';

        reader->unfinished = false;
        if (whole || (got > 0 && reader->closed)) {
            *length = (size_t)got - whole;
            reader->line[*length] = '\0';
            reader->line_number++;
            return reader->line;
        }
        if (!feof(reader->file))
            reader->error = errno;
        clearerr(reader->file);
        if (got > 0) {
            reader->unfinished = true;
            fseeko(reader->file, -got, SEEK_CUR);
        }
        if (reader->error)
            break;
        if (reader->closed)
            close_file(reader);
        else if (!live_file_changed(reader))
            break;
    }
    return NULL;
}

static void skip_to_end(struct audit_reader *reader)
{
    struct files_tail tail;

    if (reader->archives.count)
        reader->passed = reader->archives.last_seqs[reader->archives.count - 1];
    if (open_next(reader) &&
        (!read_tail(reader, &tail) || fseeko(reader->file, tail.lines_end, SEEK_SET)))
        reader->error = errno;
}

/* A file that rotation has just taken away counts as empty. */
static off_t size_of(const struct audit_reader *reader, struct files_name name)
{
    struct stat status;

    return fstatat(reader->folder, name.text, &status, 0) ? 0 : status.st_size;
}

static void skip_to_recent(struct audit_reader *reader)
{
    const struct files_archives *archives = &reader->archives;
    off_t excess = size_of(reader, (struct files_name){FILES_LIVE}) - AUDIT_RECENT_BYTES;
    size_t skipped = archives->count, length;

    for (; excess < 0 && skipped > 0; skipped--)
        excess += size_of(reader, files_archive_name(archives->last_seqs[skipped - 1]));
    if (skipped > 0)
        reader->passed = archives->last_seqs[skipped - 1];
    if (excess <= 0)
        return;
    if (!open_next(reader))
        return;
    if (fseeko(reader->file, excess - 1, SEEK_SET))
        reader->error = errno;
    else
        audit_reader_next(reader, &length); /* This drops the rest of the line that was cut. */
}

struct audit_reader *audit_reader_open(const char *folder, enum audit_start start,
                                       struct fault *fault)
{
    struct audit_reader *reader = memory_alloc(sizeof *reader);

    reader->folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (reader->folder < 0 || !files_list_archives(reader->folder, &reader->archives) ||
        (!reader->archives.count && faccessat(reader->folder, FILES_LIVE, F_OK, 0))) {
        fault_set(fault, "58030",
                  "cannot read an audit trail in %s: %s; --state names the gateway's folder, "
                  "which only its user may read",
                  folder, strerror(errno));
    } else {
        if (start == AUDIT_FROM_RECENT)
            skip_to_recent(reader);
        if (start == AUDIT_FROM_END)
            skip_to_end(reader);
        if (!audit_reader_failed(reader, fault))
            return reader;
    }
    audit_reader_close(reader);
    return NULL;
}

bool audit_reader_failed(const struct audit_reader *reader, struct fault *fault)
{
    if (reader->error)
        fault_set(fault, "58030", "cannot read %s: %s", reader->name.text, strerror(reader->error));
    return reader->error != 0;
}

bool audit_reader_unfinished(const struct audit_reader *reader)
{
    return reader->unfinished;
}

const char *audit_reader_position(const struct audit_reader *reader, uint64_t *line)
{
    *line = reader->line_number;
    return reader->name.text;
}

void audit_reader_close(struct audit_reader *reader)
{
    if (!reader)
        return;
    if (reader->file)
        fclose(reader->file);
    if (reader->folder >= 0)
        close(reader->folder);
    free(reader->archives.last_seqs);
    free(reader->line);
    free(reader);
}
