/* The writes that wait for a person. A `client` is an operator's channel. */
#pragma once

#include "proxy/gateway/link/link_protocol.h"
#include "proxy/gateway/supervisor/channel.h"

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
MUST_CHECK bool approvals_ask(const struct asker *session, struct wire_reader card);
/* `client` gets its result once the decision is on disk. */
void approvals_answer(struct channel *client, const char *id, bool approve, const char *decided_by);
/* The sync for card `id` has ended; NULL stands for every card that waits for one. */
void approvals_synced(const char *id, bool on_disk);
/* Withdraws the session's card, if it has one. Only for a session that no longer waits for it. */
void approvals_withdraw(const struct asker *session, const char *why);
void approvals_forget_operator(const struct channel *client);
void approvals_send_overview(struct channel *client);
void approvals_tick(int64_t now_ms);
void approvals_free(void);
const char *approvals_outcome_name(enum approval_outcome outcome);
