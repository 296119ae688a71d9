/*
 * The trail's files. Records go to audit.jsonl; rotation renames it to an archive that is named
 * after its last record, so that names sort in the order of the chain.
 */
#pragma once

#include "audit/line.h"

#include <sys/types.h>

#define FILES_LIVE "audit.jsonl"

struct files_name {
    char text[40];
};

struct files_name files_archive_name(uint64_t last_seq);

/* The archives' last seqs, oldest first. */
struct files_archives {
    uint64_t *last_seqs;
    size_t count;
};

/* Replaces the content of `archives`, which starts zeroed; the caller frees `last_seqs`. These
 * functions set errno when they fail. */
MUST_CHECK bool files_list_archives(int folder, struct files_archives *archives);

struct files_tail {
    bool has_record;
    struct line_frame last;
    off_t torn_start; /* where the torn lines at the end begin; the file's size if none */
    off_t lines_end;  /* after the last newline */
};

/* Reads backwards from `size` to the last record. */
MUST_CHECK bool files_read_tail(int file, off_t size, struct files_tail *tail);
MUST_CHECK bool files_hash_range(int file, off_t start, off_t end, struct digest *digest,
                                 char *hex);
