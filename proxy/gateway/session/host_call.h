/* Brackets every use of the host, so that the timeout, a cancel and the supervisor cover it. */
#pragma once

#include "proxy/gateway/session/watchdog.h"

struct session;

/* Calls between these two report into session.host_error. */
void host_call_begin(struct session *session, int64_t timeout_ms);
/* Turns their outcome into the session's. With `discardable`, an interrupt spoils a success too,
 * since an engine may answer an interrupted read with a short result. */
MUST_CHECK bool host_call_end(struct session *session, bool ok, bool discardable);

/* Sets the fault that `why` means to the client, and returns false. */
bool host_call_interrupted(struct session *session, enum interrupt why);
/* For watchdog_new: tells the client, records it and exits. */
void host_call_give_up(void *session, enum interrupt why);
