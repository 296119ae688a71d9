/*
 * Waiting for the client, while still answering to shutdown, policy and the idle clock. A wait may
 * change the grant and end the host's transaction, so it comes only between messages, or where a
 * write waits for approval and is decided afresh.
 */
#pragma once

#include "proxy/gateway/session/parts.h"

/* The type and size of the message that starts `offset` bytes into the unread input, and then its
 * body. Neither consumes. Waiting for input ends the life of every earlier message's body. */
MUST_CHECK bool input_peek_header(const struct session *session, size_t offset,
                                  struct wire_message *message);
MUST_CHECK bool input_peek_body(const struct session *session, size_t offset,
                                struct wire_message *message);
/* Consumes `length` bytes as they arrive, without holding them. */
MUST_CHECK bool input_discard(const struct session *session, size_t length);
/* Waits until at least `length` bytes are unread. */
MUST_CHECK bool input_await(const struct session *session, size_t length);
/* Without waiting: ends the session at a shutdown, and takes up a new policy. */
MUST_CHECK bool input_keep_current(const struct session *session);
/* Both end the session, and return false. */
bool input_client_left(const struct session *session);
bool input_malformed(const struct session *session, const char *what);
