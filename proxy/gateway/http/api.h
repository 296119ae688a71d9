/* The requests of the approval page. page.c checks the token before any of them is answered. */
#pragma once

#include "proxy/gateway/http/site.h"

/* Answers a request whose path starts with /api/. */
void api_answer(const struct http_request *request, struct http_response *response);
