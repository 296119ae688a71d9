/* What a session writes to the audit trail. */
#pragma once

#include "audit/audit.h"
#include "policy/decide.h"
#include "translator/result.h"

struct session;

/* Appends `record` under the session's names. 0, with the fault set, if it was not accepted. */
MUST_CHECK uint64_t record_append(struct session *session, struct audit_record *record,
                                  enum audit_wait wait);

/* The statement's own record, which becomes session.seq. Nothing may run unless this is true.
 * `record` brings the event, the decision and the reason. */
MUST_CHECK bool record_statement(struct session *session, const struct statement *statement,
                                 const struct verdict *verdict, struct audit_record record,
                                 enum audit_wait wait);

/* The `result` record of a statement that ran. Returns its seq. */
uint64_t record_success(struct session *session, const struct result *result);
/* The `result` record of session.fault. A host's error is recorded whole, and masked into the
 * fault. `statement` may be NULL. */
void record_failure(struct session *session, const struct statement *statement);
