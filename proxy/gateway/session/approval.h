/* Holds a write until a person has said yes. */
#pragma once

#include "proxy/gateway/session/write_card.h"

struct approved_batch *approval_new(struct arena *lifetime);
/* True if this very execution is approved. */
MUST_CHECK bool approval_obtain(const struct session *session, const struct pending_write *write);
/* The binding count that was on the card when the person answered, for its whole batch; else -1. */
int64_t approval_rows(const struct approved_batch *batch);
/* What the earlier executions of that batch have written. */
uint64_t approval_rows_written(const struct approved_batch *batch);
/* The id of the card that let this write run with the rest of its transaction, or NULL. */
const char *approval_covering(const struct session *session, const struct pending_write *write);
/* After any write that ran, approved or not. */
void approval_note_write(const struct session *session, const struct pending_write *write,
                         uint64_t rows);
/* After any statement that failed, with the error that the client gets in the outcome. */
void approval_note_failure(const struct session *session, enum write_fate fate);

/* Whether a commit now has to be put to a person, because the transaction was approved as one. */
bool approval_awaits_commit(const struct session *session);
/* Asks for that. Any answer but yes dooms the transaction. */
MUST_CHECK bool approval_obtain_commit(const struct session *session);
/* transaction_settle, after asking if that is needed. */
MUST_CHECK bool approval_settle(const struct session *session);
/* A yes does not outlive its pipeline. */
void approval_forget(struct approved_batch *batch);
