/* The client's side of a COPY: its rows go out as data, or its data comes in. */
#pragma once

#include "proxy/gateway/session/parts.h"
#include "translator/host.h"

struct transfer;

/* Comes just before the run of a statement with `copy`, inside its host call. Joins the request and
 * the result to the client. NULL on failure. */
struct transfer *copy_begin(const struct session *session, struct host_request *request,
                            struct result *result);
/* Comes after that run, whose success is `ok`. Unless it is cut, the result is left as that of a
 * statement without rows, and `affected` counts those that were copied. */
MUST_CHECK bool copy_end(struct transfer *transfer, bool ok);
