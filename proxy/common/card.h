/* An approval card, and the bytes in which it travels from a session to whoever answers it. */
#pragma once

#include "policy/policy.h"
#include "wire/codec.h"

/* What the operator is asked. Text is raw: whoever shows it makes it visible. */
struct approval_card {
    const char *alias;
    const char *sql;
    unsigned verbs;
    struct string_list tables;
    const char *parameters_json; /* one array of strings and nulls for each execution */
    bool unbounded_write;
    struct string_list already_written; /* by its open transaction, a line each */
    uint64_t statement;                 /* seq of the statement's audit record */
    int64_t timeout_ms;
};

enum approval_outcome {
    APPROVAL_FAILED, /* no supervisor, or no audit record */
    APPROVAL_PENDING,
    APPROVAL_APPROVED,
    APPROVAL_REJECTED,
    APPROVAL_EXPIRED,
    APPROVAL_UNATTENDED,
    APPROVAL_WITHDRAWN,
};

enum { APPROVAL_ID_SIZE = 16 };

void card_put(struct buf *out, const struct approval_card *card);
/* Consumes the rest of `in`. The card's text stays in the reader's bytes; its lists are in
 * `arena`. */
MUST_CHECK bool card_get(struct wire_reader *in, struct arena *arena, struct approval_card *card);
