/* The session's host and its catalog, and the deadline around every use of them. */
#pragma once

#include "proxy/gateway/session/record.h"
#include "proxy/gateway/session/watchdog.h"
#include "translator/twin/twins.h"

struct upstream *upstream_new(const struct session_setup *setup, struct client *client,
                              const struct grant *grant, struct recorder *recorder,
                              struct outcome *outcome, struct arena *lifetime);
/* Connects to the grant's host. */
MUST_CHECK bool upstream_open(struct upstream *upstream);
void upstream_close(struct upstream *upstream);

/* NULL if it could not be started. The caller frees it. */
struct watchdog *upstream_watchdog(const struct upstream *upstream);
/* NULL on the reserved database. */
struct host *upstream_host(const struct upstream *upstream);
const struct host_info *upstream_info(const struct upstream *upstream);
struct catalog *upstream_catalog(const struct upstream *upstream);
struct twins *upstream_twins(const struct upstream *upstream);
/* The policy has changed, or the schema may have. */
void upstream_invalidate(struct upstream *upstream);

/* Those of the client's last statement, which the gate keeps up to date. */
struct counters *upstream_counters(struct upstream *upstream);

/* A statement may take locks that outlast its transaction. */
void upstream_note_locks(struct upstream *upstream);
/* Releases them, inside a host call. It costs nothing if there have been none. */
MUST_CHECK bool upstream_unlock_all(struct upstream *upstream, struct arena *arena);

/* A host call lies between these two, so that the timeout, a cancel and the supervisor cover it.
 * With `discardable`, an interrupt spoils a success too, since an engine may answer an interrupted
 * read with a short result. */
void upstream_begin(struct upstream *upstream, int64_t timeout_ms);
MUST_CHECK bool upstream_end(struct upstream *upstream, bool ok, bool discardable);
/* Ends a call that the statement can do without, so that its timeout alone is no failure. */
MUST_CHECK bool upstream_end_optional(struct upstream *upstream, bool ok);
/* Ends a call that belongs to no statement, and records its failure. */
MUST_CHECK bool upstream_end_own(struct upstream *upstream, bool ok);

/* Puts what `why` means to the client in `outcome`, and returns false. */
bool upstream_interrupted(struct upstream *upstream, enum interrupt why, struct outcome *outcome);
