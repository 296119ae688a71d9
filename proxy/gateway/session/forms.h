/*
 * Leads each form of statement to the gate. DECLARE, PREPARE and EXECUTE stand for other
 * statements, and those pass the gate in their place. The calls are otherwise those of gate.h.
 */
#pragma once

#include "proxy/gateway/session/gate.h"
#include "proxy/gateway/session/portals.h"

MUST_CHECK bool forms_foresee(const struct session *session, const struct statement *statement,
                              struct foresight *foresight, struct arena *arena);
MUST_CHECK bool forms_describe(const struct session *session, const struct call *call,
                               struct description *description);
MUST_CHECK bool forms_execute(const struct session *session, const struct call *call,
                              struct result *result, const struct fault **cut);

/* Before more of a portal's rows are sent: if the policy has changed since its statement ran,
 * decides that again, and applies a lower row cap. */
MUST_CHECK bool forms_check_portal(const struct session *session, struct portal *portal);
