/* The latest decisions on cards, and what became of each approved write. */
#pragma once

#include "proxy/common/card.h"
#include "proxy/gateway/supervisor/channel.h"

/* How a card ended. Text that is NULL is absent. */
struct ruling {
    const char *id, *session, *client;
    const struct approval_card *card;
    enum approval_outcome outcome;
    enum answer_kind answer;
    const char *by, *standing_id, *cause;
    bool every_row; /* as the card's impact said */
};

const char *approvals_outcome_name(enum approval_outcome outcome);

/* Puts it in the audit trail. False if the trail did not take it. */
bool history_record(const struct ruling *ruling, const char *decision);
/* Copies what it needs, and replaces an earlier ruling on the same card. */
void history_add(const struct ruling *ruling);
/* A session reports on its own approved writes only. */
void history_report(const char *session, const char *id, const struct write_report *report);
/* Settles the writes that the session left open. */
void history_end_session(const char *session);
/* Says how card `id` ended. False if it is not known. */
bool history_explain(const char *id, struct buf *text);
void history_send(struct channel *client);
void history_free(void);
