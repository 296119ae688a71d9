/* The settings that a client may SET, RESET or SHOW. */
#pragma once

#include "base/arena.h"
#include "policy/host_facts.h"
#include "policy/session_command.h"

/* Why `command` is refused (as unclassifiable), or NULL if it may run. */
const char *settings_refusal(const struct session_command *command, const struct host_facts *facts,
                             struct arena *arena);
