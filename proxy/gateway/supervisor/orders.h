/* What the operator sees of sessions, and orders done to them. */
#pragma once

#include "base/buf.h"
#include "base/fault.h"

/* Appends a JSON array with an object for each connection, oldest first. */
void orders_list_sessions(struct buf *out);

/* Each is recorded as done by `who`. `said` tells the operator what happened, or why not. */
MUST_CHECK bool orders_kill(const char *session, const char *who, struct fault *said);
MUST_CHECK bool orders_pause(const char *alias, const char *who, struct fault *said);
MUST_CHECK bool orders_resume(const char *alias, const char *who, struct fault *said);
