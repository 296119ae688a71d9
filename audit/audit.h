/* Appending to the audit trail, from the supervisor and from every process that it forks. */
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
};

/* What a `result` record adds. */
struct audit_result {
    uint64_t rows;
    bool truncated;
    int64_t duration_us;
    const char *sqlstate;
};

/* NULL and 0 stand for "none". Text may hold any bytes. */
struct audit_record {
    enum audit_event event;
    const char *alias;
    const char *session;
    const char *client;   /* the peer's address, or uid and pid */
    const char *identity; /* an authenticated client's name, or "operator" */
    const char *decision, *reason;
    const char *const *verbs;
    size_t verb_count;
    const char *const *tables;
    size_t table_count;
    const char *sql;
    size_t sql_length;
    uint64_t statement; /* seq of the record that this result or approval belongs to */
    const struct audit_result *result;
    const char *detail;      /* a host's full error or warning, or why a connection ended */
    const char *approval_id; /* approvals only, as are the next two */
    const char *decided_by;
    const char *parameters_json; /* a JSON array with one array of values for each execution */
    const char *policy_sha256;
};

struct audit_options {
    const char *folder;
    const char *key_file;  /* NULL chains by plain SHA-256 */
    uint64_t rotate_bytes; /* 0 never rotates */
    unsigned keep_files;   /* 0 keeps all */
};

enum audit_wait { AUDIT_WRITTEN, AUDIT_ON_DISK };

struct audit;

/* Takes the folder for this gateway alone and recovers the chain's head. Call it before forking. */
struct audit *audit_open(const struct audit_options *options, struct fault *fault);
void audit_close(struct audit *audit);

/* The record's seq, or 0 if it was not accepted: the caller must then refuse the request. */
MUST_CHECK uint64_t audit_append(struct audit *audit, const struct audit_record *record,
                                 enum audit_wait wait);

/* For the supervisor, every 100 ms: syncs what was written, and rotates. False while it fails. */
bool audit_maintain(struct audit *audit);
/* False from a failed append or sync, in any process, until the next one that succeeds. */
bool audit_healthy(const struct audit *audit);

/* Reads records in order, across rotations, in constant memory. */
struct audit_reader;
enum audit_start { AUDIT_FROM_FIRST, AUDIT_FROM_END };
struct audit_reader *audit_reader_open(const char *folder, enum audit_start start,
                                       struct fault *fault);
/* The next whole line without its newline, valid until the next call; NULL if none is there yet. */
const char *audit_reader_next(struct audit_reader *reader, size_t *length);
void audit_reader_close(struct audit_reader *reader);
