/* Turns what an operator typed as a data source into a hostDsn that is fit to be stored. */
#pragma once

#include "base/arena.h"
#include "base/fault.h"

struct typed_dsn {
    const char *host_dsn;
    const char *password; /* taken out of it, or NULL */
};

/* Takes a URI, a connection string, a DSN's name or an SQLite file. `fault` quotes none of it. */
MUST_CHECK bool add_read_dsn(const char *typed, struct arena *arena, struct typed_dsn *dsn,
                             struct fault *fault);
