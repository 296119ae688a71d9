/* Keeps a connection for a short while after a tool call, since the next call usually follows. */
#pragma once

#include <libpq-fe.h>

/* Any thread may call these. pool_take gives NULL if no live connection to `alias` is kept. */
PGconn *pool_take(const char *alias);
/* Takes over a connection that is idle and in the state in which it began. */
void pool_keep(PGconn *connection);
/* Closes those that have waited too long. */
void pool_expire(void);
void pool_close_all(void);
