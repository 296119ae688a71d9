/* Reads the URLs that libpq, JDBC, Prisma and SQLAlchemy take, and libpq's key=value. */
#pragma once

#include "proxy/tools/add/dsn.h"

/* Whether the scheme is one of PostgreSQL's, MySQL's, MariaDB's or SQLite's. */
bool add_is_url(const char *text);
MUST_CHECK bool add_read_url(const char *text, struct arena *arena, struct typed_dsn *dsn,
                             struct fault *fault);
MUST_CHECK bool add_read_keywords(const char *text, struct arena *arena, struct typed_dsn *dsn,
                                  struct fault *fault);
