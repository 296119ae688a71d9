/* What a site is to the HTTP server. */
#pragma once

#include "base/buf.h"
#include "proxy/gateway/http/http.h"

#include <microhttpd.h>

struct http_request {
    struct MHD_Connection *connection;
    const char *method, *path; /* HEAD counts as GET */
    const char *address, *state;
};

struct http_response {
    unsigned status;
    const char *content_type;
    struct buf body;
};

struct http_site {
    /* Runs once before the first request. May be NULL. */
    bool (*prepare)(const char *state, struct fault *fault);
    /* Runs on the connection's own thread, and may block. */
    void (*answer)(const struct http_request *request, struct http_response *response);
};

/* A line of plain text. */
void http_say(struct http_response *response, unsigned status, const char *text);
/* False, having answered 405, unless the request has this method. */
MUST_CHECK bool http_expect_method(const struct http_request *request, const char *method,
                                   struct http_response *response);
