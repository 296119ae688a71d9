/* Runs session statements, which Levee handles itself. */
#pragma once

#include "policy/statement.h"
#include "proxy/gateway/session/parts.h"

struct columns commands_columns(const struct session_command *command, struct arena *arena);
/* Inside a host call. Sets result.tag. */
MUST_CHECK bool commands_run(const struct session *session, const struct session_command *command,
                             struct result *result);
/* Whether a session statement holds a COMMIT. */
bool commands_commit(const struct statement *statement);
