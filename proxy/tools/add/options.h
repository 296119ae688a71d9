/* Turns the options of another client's URL into those of a hostDsn. */
#pragma once

#include "proxy/tools/add/dsn.h"
#include "translator/url.h"

struct typed_option {
    const char *key, *value; /* decoded; the value may be empty */
    bool may_be_secret;      /* it may be a piece of a password that was not escaped */
};

struct typed_options {
    enum dialect dialect;
    bool is_jdbc;
    struct typed_option *items;
    size_t count;
};

/* Fills the user and options of `url`, and what `dsn` holds beside the hostDsn. An option that is
 * not known is refused, since it may ask for protection. */
MUST_CHECK bool add_translate_options(const struct typed_options *typed, struct arena *arena,
                                      struct url *url, struct typed_dsn *dsn, struct fault *fault);
