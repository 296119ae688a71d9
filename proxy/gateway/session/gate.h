/* The one gate. No client's statement reaches a host, or the catalog, by any other way. */
#pragma once

#include "policy/batch.h"
#include "proxy/gateway/session/call.h"
#include "proxy/gateway/session/parts.h"

/* Decides alone, as a Parse needs. Only a refusal is recorded. */
MUST_CHECK bool gate_admit(const struct session *session, const struct statement *statement);
/* The same for a statement whose rows were read under the policy of `generation`, and are held. */
MUST_CHECK bool gate_readmit(const struct session *session, const struct statement *statement,
                             uint64_t generation);
/* The same for a statement of a batch, before the first has run. `arena` is that of `foresight`. */
MUST_CHECK bool gate_foresee(const struct session *session, const struct statement *statement,
                             struct foresight *foresight, struct arena *arena);
/* Records a statement that cannot run, for the cause that the outcome holds. A refusal comes
 * before that cause. Returns false. */
bool gate_fail(const struct session *session, const struct statement *statement);
MUST_CHECK bool gate_describe(const struct session *session, const struct call *call,
                              struct description *description);

/* Adds `call` to the flight that is being made, if it is allowed and needs nothing of its own. Else
 * it leaves no trace. The session's arena must be the flight's. */
MUST_CHECK bool gate_board(const struct session *session, const struct call *call,
                           const uint16_t *formats, size_t format_count);
/* Records all that have boarded. The next calls of gate_execute must be theirs. */
MUST_CHECK bool gate_record_flight(const struct session *session);

/*
 * The caller sets the rows, formats, drain and context of `result`. On success its tag is whole
 * (NULL for the empty statement), and `*cut` says what was cut, or is NULL: as a warning (01000),
 * or for a call in parts as the error that awaits a client who reads to the end. All of it lives
 * in the session's arena.
 */
MUST_CHECK bool gate_execute(const struct session *session, const struct call *call,
                             struct result *result, const struct fault **cut);
