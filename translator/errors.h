/* Turns a host's error or warning into words that reveal nothing of the host. */
#pragma once

#include "policy/statement.h"
#include "translator/result.h"

/* Keeps the SQLSTATE and the position, and cites audit record `seq`. Under
 * `verbatim` the host's text is kept, but for connection errors. `statement` may be NULL. */
void host_error_for_client(const struct host_error *error, const struct statement *statement,
                           bool verbatim, uint64_t seq, struct fault *shown);
