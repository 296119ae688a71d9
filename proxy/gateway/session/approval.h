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
void approval_note_write(const struct session *session, uint64_t rows);
/* A yes does not outlive its pipeline. */
void approval_forget(struct approved_batch *batch);
