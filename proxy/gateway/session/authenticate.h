/* Has the client prove who it is, where its listener asks for that. */
#pragma once

#include "base/macros.h"

#include <stdbool.h>

struct session;

/* Sets session.identity. On failure `*reason` is the audit trail's word for it, or NULL if the
 * client only left, as psql does to ask its user for the password. */
MUST_CHECK bool authenticate(struct session *session, const char *user, const char **reason);
