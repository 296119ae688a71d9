/* An approval card and its answers, and the bytes in which a card travels to whoever answers it. */
#pragma once

#include "policy/policy.h"
#include "wire/codec.h"

/* What the operator is asked. Text is raw: whoever shows it makes it visible. */
struct approval_card {
    const char *alias;
    const char *application; /* the client's own claim; may be empty */
    const char *identity;    /* proven; NULL where nobody has to authenticate */
    const char *sql;
    unsigned verbs;
    struct string_list tables;         /* all that it names */
    struct string_list written_tables; /* the others are only read */
    /* Equal for two writes with the same verbs on the same tables, as the host resolves their
     * names. NULL if the tables do not tell what it can change: no standing approval covers it. */
    const char *scope;
    const char *parameters_json; /* one array of strings and nulls for each execution */
    bool unbounded_write;
    bool in_transaction;
    bool is_commit; /* it asks to commit what is already written */
    bool is_cut;    /* in the history, which keeps only the start of a large one */
    struct string_list already_written; /* by its open transaction, an item each */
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

enum answer_kind {
    ANSWER_NO,
    ANSWER_ONCE,
    ANSWER_TRANSACTION, /* the rest of the transaction may run, and its commit is asked for */
    ANSWER_STANDING,    /* for a while, so may the client's writes of the same scope */
    ANSWER_COVERED,     /* nobody was asked, because a standing approval covers the write */
};

struct answer {
    enum answer_kind kind;
    int64_t for_ms;     /* of ANSWER_STANDING */
    const char *reason; /* of ANSWER_NO, for the agent; may be NULL */
};

/* What became of an approved write. */
enum write_fate {
    FATE_RUNNING,
    FATE_UNCOMMITTED,
    FATE_RAN,
    FATE_FAILED,
    FATE_ROLLED_BACK,
    FATE_REFUSED, /* by Levee, after the yes */
    FATE_UNKNOWN, /* its session died while it ran */
};

struct write_report {
    enum write_fate fate;
    int64_t rows;      /* -1 for no count */
    const char *error; /* what the client was told, or an empty string */
};

enum {
    APPROVAL_ID_SIZE = 16,
    /* A reason has to fit in an error message, beside Levee's own words. */
    MAX_REASON_BYTES = 800,
    /* An approval that is meant to last longer belongs in the policy. */
    MAX_STANDING_MS = 24 * 3600 * 1000,
};

void card_put(struct buf *out, const struct approval_card *card);
/* Consumes the rest of `in`. The card's text stays in the reader's bytes; its lists are in
 * `arena`. */
MUST_CHECK bool card_get(struct wire_reader *in, struct arena *arena, struct approval_card *card);

/* The parts that cards share with what travels beside them. Optional text may be NULL. */
void card_put_list(struct buf *out, const struct string_list *list);
struct string_list card_get_list(struct wire_reader *in, struct arena *arena);
void card_put_optional(struct buf *out, const char *text);
const char *card_get_optional(struct wire_reader *in);

/* Reads "90s", "10m" or "1.5h" into the int64_t at `ms`. Returns NULL, or what it takes. */
const char *answer_parse_duration(const char *text, void *ms);
