/* Loading an ODBC driver ahead of its connection. */
#pragma once

#include "base/arena.h"

/* Loads psqlODBC if `host_dsn` names it as its Driver. Other drivers run unknown code as they
 * load, which must not reach a process that may come to serve another alias. */
void preload_driver(const char *host_dsn, struct arena *arena);
