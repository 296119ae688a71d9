/* The simple query protocol. */
#pragma once

#include "proxy/gateway/session/parts.h"

MUST_CHECK bool simple_query(const struct session *session, struct wire_reader body);
