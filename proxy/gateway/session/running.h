/* The gate's step at the host, for a statement that is allowed and on the trail. */
#pragma once

#include "proxy/gateway/session/passage.h"

MUST_CHECK bool running_run(struct passage *passage, struct result *result);
MUST_CHECK bool running_describe(struct passage *passage, struct description *description);
/* Makes the request for a flight, without using the host. False if it has to run alone. */
MUST_CHECK bool running_prepare_flight(struct passage *passage, struct host_request *request);
