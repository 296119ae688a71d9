/* Has the client prove who it is, where its listener asks for that. */
#pragma once

#include "proxy/gateway/security.h"
#include "proxy/gateway/session/parts.h"

/* `*identity` stays NULL where nobody has to authenticate. A failure has no reason code if the
 * client only left, as psql does to ask its user for the password. */
MUST_CHECK bool authenticate(const struct session *session, const char *user,
                             const struct identity **identity);
