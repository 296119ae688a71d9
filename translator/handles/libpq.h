/*
 * Gets a connection of libpq's, for a URI or from inside psqlODBC, on whose socket Levee can speak
 * by itself. It has all the protection that was asked for, and a backend that nobody else uses.
 */
#pragma once

#include "translator/odbc/ini.h"
#include "translator/result.h"

#include <libpq-fe.h>

/* `password` is NULL to use the URI's own. NULL on failure. */
PGconn *libpq_connect(const char *uri, const char *password, struct host_error *error);

/* Between these two calls, notes the connection that a driver makes for `source`. The driver keeps
 * owning it. NULL if it made none; `error` is then filled in if Levee refused one. */
void libpq_capture_begin(const struct odbc_source *source);
PGconn *libpq_capture_end(struct host_error *error);

/* Asks the server to stop what the connection runs, over TLS if the connection has it. Any thread
 * may call it. */
void libpq_cancel(PGconn *connection);
/* Whether libpq_cancel can do so with this version of libpq. */
bool libpq_can_cancel(PGconn *connection);
