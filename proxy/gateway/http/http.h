/*
 * The gateway's two HTTP sites. Each is served by a process of its own that is a plain client of
 * the control socket, so the supervisor parses no HTTP, and no session is forked from a process
 * that ever held the page's token.
 */
#pragma once

#include "base/fault.h"

#include <stddef.h>

struct http_site;
extern const struct http_site http_page, http_monitoring;

struct http_server;

/* Serves on threads of its own, and takes the listening sockets. `address` is the flag's value. */
struct http_server *http_start(const struct http_site *site, const char *address, const char *state,
                               const int *listeners, size_t listener_count, struct fault *fault);
void http_stop(struct http_server *server);
