/*
 * One line of the trail, in format version 1:
 *
 *   {"v":1,"seq":N,"time":"...",FIELDS[,"key":"ID"],"prev":"HASH","hash":"HASH"}
 *
 * `hash` covers every byte before `,"hash"`, so checking it needs no canonical form of JSON.
 */
#pragma once

#include "audit/audit.h"
#include "audit/digest.h"
#include "base/buf.h"

enum {
    LINE_VERSION = 1,
    /* How much of a line's start and end hold its frame. */
    LINE_START_BYTES = 96,
    LINE_END_BYTES = 192,
};

/* Ends a line that a crash or a full disk cut short, so that it can never pass for a record. */
#define LINE_TORN_MARK " <torn>"

/* What places a record in the chain. */
struct line_frame {
    uint64_t version, seq;
    char key_id[DIGEST_KEY_ID_DIGITS + 1];
    char prev[DIGEST_DIGITS + 1], hash[DIGEST_DIGITS + 1];
};

/* A record on its way out. Zeroed, it is ready; its memory serves the next one too. */
struct line {
    struct buf text;
    size_t start; /* of the sealed line in `text` */
    int64_t second;
    char second_text[32];
};

/* Writes the record's fields, which needs no lock. line_put_ adds others after it. */
MUST_CHECK bool line_begin(struct line *line, const struct audit_record *record,
                           struct digest *digest);
void line_put_number(struct line *line, const char *key, uint64_t value);
void line_put_text(struct line *line, const char *key, const char *value);
/* Adds the frame and the newline, and gives the record's hash. */
MUST_CHECK bool line_seal(struct line *line, uint64_t seq, const char *prev, struct digest *digest,
                          char *hash);

/* False if it is no record. `start` and `end` may be the whole line, without its newline. */
bool line_parse_frame(const char *start, size_t start_length, const char *end, size_t end_length,
                      struct line_frame *frame);
/* How many leading bytes of a record its hash covers. */
size_t line_hashed_length(size_t length);
bool line_is_torn(const char *end, size_t length);
/* Whether a record's event is AUDIT_TRAIL. */
bool line_is_note(const char *text, size_t length);
