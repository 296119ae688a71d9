/* Which statements may share a flight. Any other waits for it to end, and runs alone. */
#pragma once

#include "proxy/gateway/session/passage.h"

/* Whether it is a SELECT, INSERT, UPDATE or DELETE that leaves the session as it was. */
bool boarding_is_ordinary(const struct statement *statement, struct arena *arena);

/* Before the decision, and after one that is no refusal. */
bool boarding_admits_statement(const struct passage *passage);
bool boarding_admits_verdict(const struct passage *passage);
