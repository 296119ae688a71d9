/*
 * Finds the executions that a client has sent ahead, so that they can share a flight (flight.h).
 * Nothing is consumed or changed: each message is still served in its turn, so those after a
 * failure have no effect.
 */
#pragma once

#include "proxy/gateway/session/call.h"
#include "proxy/gateway/session/parts.h"

/* Before an Execute is served: gives the rest of its pipeline a moment to arrive. Pointers into the
 * input die here. */
void pipeline_await(const struct session *session);
/* Starts a flight with `call` and what follows it, if at least two can share one. `result` has the
 * formats of `call`. It fails only if the trail does. */
MUST_CHECK bool pipeline_start_flight(const struct session *session, const struct call *call,
                                      const struct result *result);
