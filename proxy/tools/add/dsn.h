/* Turns what an operator typed as a data source into a hostDsn that is fit to be stored. */
#pragma once

#include "base/arena.h"
#include "base/fault.h"
#include "policy/policy.h"

struct typed_dsn {
    const char *host_dsn;
    const char *password;        /* taken out of it, or NULL */
    bool is_read_only;           /* it asks for that, and only the rule can say so */
    struct string_list left_out; /* the names of options that only tune another client */
};

/* Takes a URL, a connection string, a DSN's name or an SQLite file. `fault` quotes none of it. */
MUST_CHECK bool add_read_dsn(const char *typed, struct arena *arena, struct typed_dsn *dsn,
                             struct fault *fault);
/* Fails for a key=value whose key names a secret, such as sslpassword or a driver's token. */
MUST_CHECK bool add_check_no_secret(const char *text, struct fault *fault);
/* Not realpath: a secret that is rotated by swapping a link must be read through that link. */
const char *add_absolute_path(const char *path, struct arena *arena);
