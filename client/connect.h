/*
 * How the sandbox's programs reach the proxy. It is found by LEVEE_HOST and LEVEE_PORT, else by the
 * settings, else at 127.0.0.1:5544. PG* variables, .pgpass and ~/.postgresql have no effect.
 */
#pragma once

#include "base/fault.h"

#include <libpq-fe.h>

/* The reserved database, which has no host and lists the granted aliases. */
#define CLIENT_RESERVED_DATABASE "levee"

/* Every member may be left NULL, empty or 0. */
struct client_settings {
    const char *host, *port;
    const char *tls_mode; /* libpq's sslmode; verify-full if there is a tls_ca, else prefer */
    const char *tls_ca, *tls_cert, *tls_key;
    const char *identity, *password_file; /* for SCRAM; the password is the file's first line */
    const char *application;
    unsigned timeout_seconds;
};

/* 1 to 64 letters, digits, '_' and '-'. */
bool client_alias_is_valid(const char *alias);

/* A blocking UTF-8 connection, which the caller ends with PQfinish. On NULL, `fault` holds the
 * proxy's own SQLSTATE and message if it refused (28000, 53300, 57P03 ...), 28000 for an invalid
 * alias, HYT00 if the time ran out, and otherwise 08001. `settings` may be NULL. Thread-safe. */
MUST_CHECK PGconn *client_connect(const char *alias, const struct client_settings *settings,
                                  struct fault *fault);
