/* The extended query protocol: one function for each of its messages but Sync. */
#pragma once

#include "proxy/gateway/session/parts.h"

MUST_CHECK bool extended_parse(const struct session *session, struct wire_reader body);
MUST_CHECK bool extended_bind(const struct session *session, struct wire_reader body);
MUST_CHECK bool extended_describe(const struct session *session, struct wire_reader body);
MUST_CHECK bool extended_execute(const struct session *session, struct wire_reader body);
MUST_CHECK bool extended_close(const struct session *session, struct wire_reader body);
MUST_CHECK bool extended_flush(const struct session *session, struct wire_reader body);
