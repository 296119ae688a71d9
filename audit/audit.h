/*
 * Appending to the audit trail, from the supervisor and from every process that it forks, and
 * reading it back. Within one process, one thread at a time may use a struct audit.
 */
#pragma once

#include "base/fault.h"

#include <stddef.h>

enum audit_event {
    AUDIT_CONNECT,
    AUDIT_DISCONNECT,
    AUDIT_STATEMENT,
    AUDIT_RESULT,
    AUDIT_METADATA,
    AUDIT_APPROVAL,
    AUDIT_POLICY,
    AUDIT_TRAIL, /* the trail's own notes: a torn line, a changed file, pruning */
    AUDIT_LOOKUP,
    AUDIT_OPERATOR, /* a kill, a pause or a resume */
};

/* What a `result` record adds. */
struct audit_result {
    uint64_t rows, bytes;
    bool truncated;
    int64_t duration_us;
    const char *sqlstate;
};

/* NULL and 0 stand for "none". Text may hold any bytes. */
struct audit_record {
    enum audit_event event;
    const char *alias;
    const char *session;
    const char *client;             /* the peer's address, or uid and pid */
    const char *identity;           /* an authenticated client's name, or "operator" */
    const char *user, *application; /* as the client gave them */
    const char *decision, *reason;
    const char *const *verbs;
    size_t verb_count;
    const char *const *tables;
    size_t table_count;
    const char *const *resolved_tables; /* each with its schema */
    size_t resolved_table_count;
    const char *const *hiding; /* the masks and filters that apply */
    size_t hiding_count;
    const char *sql;
    size_t sql_length;
    uint64_t statement; /* seq of the record that this result or approval belongs to */
    const struct audit_result *result;
    const char *detail;      /* a host's full error or warning, or why a connection ended */
    const char *approval_id; /* approvals only, as are the next two */
    const char *decided_by;
    const char *parameters_json; /* a JSON array: for each execution, an array of strings or null */
    const char *policy_sha256;
};

struct audit_options {
    const char *folder;
    const char *key_file;  /* NULL chains by plain SHA-256 */
    uint64_t rotate_bytes; /* 0 never rotates */
    unsigned keep_files;   /* rotated files to keep; 0 keeps all */
};

enum audit_wait { AUDIT_WRITTEN, AUDIT_ON_DISK };

struct audit;

/* Takes the folder for this gateway alone and recovers the chain's head. Call it before forking.
 * It ignores SIGXFSZ, so that a file size limit fails a write as a full disk does. */
struct audit *audit_open(const struct audit_options *options, struct fault *fault);
void audit_close(struct audit *audit);

enum { AUDIT_MAX_DESCRIPTORS = 2 };
/* The descriptors that a forked process must keep open, and how many. They also keep the next
 * gateway out of the folder until the last such process is gone. */
size_t audit_descriptors(const struct audit *audit, int descriptors[AUDIT_MAX_DESCRIPTORS]);

/* The record's seq, or 0 if it was not accepted: the caller must then refuse the request. */
MUST_CHECK uint64_t audit_append(struct audit *audit, const struct audit_record *record,
                                 enum audit_wait wait);

/* For one of the processes, every 100 ms: syncs, rotates, prunes, and after a failure tries whether
 * the trail can be written again. True means that every earlier record is on disk. */
bool audit_maintain(struct audit *audit);
/* False from a failed append, in any process, until the next one that succeeds, and from a failed
 * sync until its records have been written again and are on disk. */
bool audit_healthy(const struct audit *audit);
/* Why it last failed, for the log. */
const char *audit_trouble(const struct audit *audit);

/* Reads records in order, across rotations, in constant memory. */
struct audit_reader;
/* AUDIT_FROM_RECENT starts at the first whole line of the trail's last AUDIT_RECENT_BYTES. */
enum audit_start { AUDIT_FROM_FIRST, AUDIT_FROM_RECENT, AUDIT_FROM_END };
enum { AUDIT_RECENT_BYTES = 8 * 1024 * 1024 };
struct audit_reader *audit_reader_open(const char *folder, enum audit_start start,
                                       struct fault *fault);
/* The next whole line without its newline, valid until the next call; NULL if none is there yet. */
const char *audit_reader_next(struct audit_reader *reader, size_t *length);
/* After a NULL from audit_reader_next: true, with `fault` set, if a file could not be read. */
bool audit_reader_failed(const struct audit_reader *reader, struct fault *fault);
/* Whether the trail ends, for now, in a line without a newline. */
bool audit_reader_unfinished(const struct audit_reader *reader);
/* The file of the last line, and that line's number among those read from it. */
const char *audit_reader_position(const struct audit_reader *reader, uint64_t *line);
void audit_reader_close(struct audit_reader *reader);
