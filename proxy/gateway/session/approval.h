/* Holds a write until a person has said yes. */
#pragma once

#include "policy/decide.h"
#include "proxy/gateway/session/call.h"
#include "proxy/gateway/session/parts.h"

struct approved_batch *approval_new(struct arena *lifetime);
/* True if this very execution is approved. */
MUST_CHECK bool approval_obtain(const struct session *session, const struct call *call,
                                const struct verdict *verdict);
/* A yes does not outlive its pipeline. */
void approval_forget(struct approved_batch *batch);
