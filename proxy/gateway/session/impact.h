/* Has the host count what a write would do. The write's facts do not outlast either call. */
#pragma once

#include "proxy/gateway/session/executions.h"
#include "proxy/gateway/session/hold.h"
#include "proxy/gateway/session/write_card.h"
#include "translator/preview/impact.h"

/* For its card. It fails only if the client, the connection or the transaction is gone. */
MUST_CHECK bool impact_for_card(const struct session *session, const struct pending_write *write,
                                const struct executions *executions, struct impact *impact);
/* For a write that cannot be counted afterwards: refuses it unless it is within its limits now. */
MUST_CHECK bool impact_check_first(const struct session *session, const struct pending_write *write,
                                   const struct allowance *allowance);
