/* Waiting for the client, while still answering to shutdown, policy and the idle clock. */
#pragma once

#include "wire/codec.h"

struct session;

/* The type and size of the message that starts `offset` bytes into the unread input, and then its
 * body. Neither consumes. Waiting for input ends the life of every earlier message's body. */
MUST_CHECK bool input_peek_header(struct session *session, size_t offset,
                                  struct wire_message *message);
MUST_CHECK bool input_peek_body(struct session *session, size_t offset,
                                struct wire_message *message);
/* Consumes `length` bytes as they arrive, without holding them. */
MUST_CHECK bool input_discard(struct session *session, size_t length);
/* Waits until at least `length` bytes are unread. */
MUST_CHECK bool input_await(struct session *session, size_t length);
/* Both end the session, and return false. */
bool input_client_left(struct session *session);
bool input_malformed(struct session *session, const char *what);
/* False if the gateway is shutting down. */
MUST_CHECK bool input_still_serving(struct session *session);
