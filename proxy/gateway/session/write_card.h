/* Puts into words who asks for a write, and what it is. */
#pragma once

#include "policy/decide.h"
#include "proxy/common/card.h"
#include "proxy/gateway/session/call.h"
#include "proxy/gateway/session/parts.h"

/* A write that the gate has decided to put to a person. */
struct pending_write {
    const struct call *call;
    const struct statement *statement; /* the call's, or the verdict's as_write */
    const struct host_facts *facts;
    const struct verdict *verdict;
};

/* Both live in the session's arena, and need a rule. The first is without its values. */
struct approval_card write_card(const struct session *session, const struct pending_write *write);
struct approval_card write_card_for_commit(const struct session *session);
