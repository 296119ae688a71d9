/* The extended query protocol: one function for each of its messages but Sync. */
#pragma once

#include "wire/codec.h"

struct session;

MUST_CHECK bool extended_parse(struct session *session, struct wire_reader body);
MUST_CHECK bool extended_bind(struct session *session, struct wire_reader body);
MUST_CHECK bool extended_describe(struct session *session, struct wire_reader body);
MUST_CHECK bool extended_execute(struct session *session, struct wire_reader body);
MUST_CHECK bool extended_close(struct session *session, struct wire_reader body);
MUST_CHECK bool extended_flush(struct session *session, struct wire_reader body);
