/* Reads a hostDsn that is a mysql://, mariadb:// or sqlite: URL. No error quotes a value of it. */
#pragma once

#include "translator/result.h"

struct url_option {
    const char *key; /* in lower case, with - for _ */
    const char *value;
};

/* Every text is decoded, and NULL if the URL lacks it. */
struct url {
    const char *user, *password, *host, *port;
    const char *path; /* after a host, without its first slash */
    struct url_option *options;
    size_t option_count;
};

/* scheme://user:password@host:port/path?key=value */
MUST_CHECK bool url_read_server(const char *text, struct arena *arena, struct url *url,
                                struct host_error *error);
/* scheme:path?key=value, or scheme:///path?key=value */
MUST_CHECK bool url_read_file(const char *text, struct arena *arena, struct url *url,
                              struct host_error *error);
/* Fails unless each option is one of `known`, which are separated by ", ". */
MUST_CHECK bool url_check_options(const struct url *url, const char *known, struct arena *arena,
                                  struct host_error *error);
/* The option's value, or NULL. */
const char *url_option(const struct url *url, const char *key);
/* Undoes percent-escapes. NULL if the text is empty or wrongly escaped. */
const char *url_decode(const char *text, size_t length, struct arena *arena);
