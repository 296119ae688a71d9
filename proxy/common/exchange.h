/* Blocking exchange of framed messages with the supervisor, for sessions and for commands. */
#pragma once

#include "wire/codec.h"

/* Sends all of `message`, and frees it. */
bool exchange_send(int fd, struct buf *message);
/* Reads one message and no byte more. It lives in `storage`, whose content it replaces. */
MUST_CHECK bool exchange_receive(int fd, struct buf *storage, struct wire_message *message);
