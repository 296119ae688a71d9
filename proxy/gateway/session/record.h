/*
 * What a session writes to the audit trail. A function that returns false had its record turned
 * down, and has put that in the outcome: nothing may run then.
 */
#pragma once

#include "policy/decide.h"
#include "proxy/gateway/session/grant.h"

struct recorder *recorder_new(const struct session_setup *setup, const struct grant *grant,
                              struct outcome *outcome, struct arena *lifetime);

/* The names that the client gives, for its records and for `levee sessions`. NULL for none. */
void record_set_user(struct recorder *recorder, const char *user);
void record_set_application(struct recorder *recorder, const char *application);
/* The result in progress, or NULL. A failure's record tells how much of it the client has had. */
void record_follow(struct recorder *recorder, const struct result *result);

/* Starts the clock of a request. */
void record_start_clock(struct recorder *recorder);
/* The seq of the request's own record, which its result cites. */
uint64_t record_seq(const struct recorder *recorder);
/* Goes back to a request whose record was written ahead, with those of others. */
void record_resume(struct recorder *recorder, uint64_t seq);

/* Appends `record` as the request's own. `statement` and `verdict` may be NULL. */
MUST_CHECK bool record_request(struct recorder *recorder, struct audit_record record,
                               const struct statement *statement, const struct verdict *verdict,
                               enum audit_wait wait);
/* The same for the refusal that the outcome holds, which stands whether or not it is recorded. */
bool record_refusal(struct recorder *recorder, struct audit_record record,
                    const struct statement *statement, const struct verdict *verdict);
/* Whether the trail is complete: a client that was let in needs a `disconnect` record. */
MUST_CHECK bool record_disconnect(struct recorder *recorder, const char *detail);

/* The `result` record of a statement that ran. Returns its seq. */
uint64_t record_success(struct recorder *recorder, const struct result *result);
/* The `result` record of a failure. A host's error is recorded whole, and then masked in `outcome`.
 * `statement` may be NULL. The watchdog's thread may call this, with an outcome of its own. */
void record_failure(struct recorder *recorder, struct outcome *outcome,
                    const struct statement *statement);
