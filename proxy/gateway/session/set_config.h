/* Runs the calls of set_config that policy/setting_call.h recognises, as SET runs. */
#pragma once

#include "proxy/gateway/session/call.h"
#include "proxy/gateway/session/parts.h"

bool set_config_is_called(const struct statement *statement, struct arena *arena);
/* Puts its answer in the place of each call. `runs` is false if it is only described. */
MUST_CHECK bool set_config_edit(const struct session *session, const struct statement *statement,
                                const struct call *call, bool runs, struct editor *editor);
/* Changes the settings, once the statement has given a row. Any earlier, a new search path would
 * change the meaning of names that are already decided. */
MUST_CHECK bool set_config_apply(const struct session *session, const struct statement *statement,
                                 const struct call *call);
