/* FETCH, MOVE and CLOSE. A cursor is a portal, which holds the capped rows of its query. */
#pragma once

#include "policy/session_command.h"
#include "proxy/gateway/session/parts.h"

/* A list of formats that makes every column binary. */
extern const uint16_t cursors_binary;

/* As commands_run. */
MUST_CHECK bool cursors_run(const struct session *session, const struct session_command *command,
                            struct result *result);
