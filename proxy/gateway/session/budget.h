/*
 * What one identity has had from one alias in the present window. The counts are a small file in
 * the state folder that each of its sessions maps, so they are shared with no hand-off, and outlast
 * the gateway. Clients without an identity share one budget, whatever names they give.
 */
#pragma once

#include "proxy/gateway/session/grant.h"

struct budget *budget_new(const struct session_setup *setup, const struct grant *grant,
                          struct outcome *outcome, struct arena *lifetime);
void budget_close(struct budget *budget);

/* Whether it is known to return rows of the host's. Others are metered all the same. */
bool budget_expects_rows(const struct statement *statement);
/* Whether it is a write that has to be undone if its rows do not fit the budget. */
bool budget_may_undo(const struct host_request *request);

/* Refuses a statement that would return rows, if nothing is left. True without a budget. */
MUST_CHECK bool budget_admits(struct budget *budget);
/* Has each row of `result` paid for before it is added. A row that cannot be cuts the result. */
MUST_CHECK bool budget_meter(struct budget *budget, const struct host_request *request,
                             struct result *result);
/* Gives back what the result was charged beyond what the client got. */
void budget_settle(struct budget *budget, const struct result *result, bool succeeded);
/* Both say which limit was reached, and when it refills. The warning is for a write that stands. */
bool budget_refuse(const struct budget *budget);
void budget_warn(const struct budget *budget, struct fault *warning);
