/* The writes that wait for a person. A `client` is an operator's channel. */
#pragma once

#include "base/fault.h"
#include "proxy/gateway/link/link_protocol.h"
#include "proxy/gateway/supervisor/history.h"

/* What a card needs of its session, which keeps it in place until the card is withdrawn. */
struct asker {
    const char *id, *alias, *client;
    struct link_page *page;
    struct channel *channel;
};

struct approval_counts {
    size_t pending;
    uint64_t outcomes[APPROVAL_WITHDRAWN + 1];
};

const struct approval_counts *approvals_counts(void);
/* Takes a session's LINK_ASK, LINK_IMPACT, LINK_WITHDRAW or LINK_REPORT. False if it is malformed.
 */
MUST_CHECK bool approvals_take(const struct asker *session, struct wire_message *message);
/* `client` gets its result once the decision is on disk. */
void approvals_answer(struct channel *client, const char *id, const struct answer *answer,
                      const char *decided_by);
/* Ends a standing approval. `said` tells what happened, either way. */
bool approvals_revoke(const char *id, const char *revoked_by, struct fault *said);
/* The sync for card `id` has ended; NULL stands for every card that waits for one. */
void approvals_synced(const char *id, bool on_disk);
/* Withdraws the session's card, and ends what else depends on it. May be called again. */
void approvals_end_session(const struct asker *session);
void approvals_forget_operator(const struct channel *client);
void approvals_send_overview(struct channel *client);
void approvals_tick(int64_t now_ms);
void approvals_free(void);
