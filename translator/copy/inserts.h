/* COPY FROM STDIN on an engine that has none: the rows are bound to INSERTs, many at a time. */
#pragma once

#include "translator/host.h"

/* Fits the adapters' slot `load`. request.facts hold the table's columns. */
bool copy_by_inserts(struct host *host, const struct host_request *request, struct result *result,
                     struct host_error *error);
