/*
 * The cards of writes that wait for a person. A card is pending, then decided, and reaches its
 * session only once that decision is on disk.
 */
#include "proxy/gateway/supervisor/approvals.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "proxy/common/control.h"
#include "proxy/common/impact.h"
#include "proxy/common/log.h"
#include "proxy/gateway/supervisor/gateway.h"
#include "proxy/gateway/supervisor/helpers.h"
#include "proxy/gateway/supervisor/notify.h"
#include "proxy/gateway/supervisor/policies.h"
#include "proxy/gateway/supervisor/standing.h"
#include "proxy/gateway/supervisor/unshared.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Random, so that neither a typing slip nor an id from before a restart names another card. */
    ID_BYTES = 5,
    /* All cards together, which bounds the memory that agents can make the supervisor hold. */
    MAX_CARDS_BYTES = 16 * MAX_PARAMETER_BYTES,
};

struct approval {
    TAILQ_ENTRY(approval) in_list;
    char id[APPROVAL_ID_SIZE];
    const struct asker *session;
    char *bytes; /* the card as it was sent, in unshared memory */
    size_t length;
    struct arena arena;
    struct approval_card card; /* points into `bytes` */
    int64_t asked_ms;
    char *impact; /* as it was sent, in unshared memory; NULL while it is counted */
    size_t impact_length;
    struct ruling ruling; /* its text is in `arena` */
    int64_t standing_ms;
    uint64_t policy_generation; /* when it was answered */
    struct channel *decider;    /* waits for its result; may be NULL */
};

static struct {
    TAILQ_HEAD(, approval) open; /* oldest first */
    size_t bytes;
} approvals = {TAILQ_HEAD_INITIALIZER(approvals.open)};
static struct approval_counts counts;

const struct approval_counts *approvals_counts(void)
{
    return &counts;
}

/* False if the trail did not take the record. `by` and `cause` may be NULL. */
static bool decide(struct approval *approval, enum approval_outcome outcome, const char *by,
                   const char *cause)
{
    struct ruling *ruling = &approval->ruling;

    counts.pending -= ruling->outcome == APPROVAL_PENDING;
    ruling->outcome = outcome;
    ruling->by = by ? arena_strdup(&approval->arena, by) : NULL;
    ruling->cause = cause ? arena_strdup(&approval->arena, cause) : NULL;
    bool recorded = history_record(ruling, approvals_outcome_name(outcome));
    if (!recorded && outcome == APPROVAL_APPROVED) {
        ruling->outcome = APPROVAL_FAILED;
        ruling->cause = "the audit trail could not be written";
    }
    history_add(ruling);
    log_line(LOG_LEVEL_INFO, "session %s: approval %s: %s", approval->session->id, approval->id,
             approvals_outcome_name(ruling->outcome));
    gateway.revision++;
    return recorded;
}

static void free_approval(struct approval *approval)
{
    TAILQ_REMOVE(&approvals.open, approval, in_list);
    approvals.bytes -= approval->length + approval->impact_length;
    unshared_free(approval->impact, approval->impact_length);
    unshared_free(approval->bytes, approval->length);
    arena_free(&approval->arena);
    free(approval);
}

/* What an answer that is wider than one write allows, for the trail and for whoever gave it. */
static const char *extent_of(struct approval *approval)
{
    const struct approval_card *card = &approval->card;
    struct arena *arena = &approval->arena;

    if (approval->ruling.answer == ANSWER_TRANSACTION)
        return "with the rest of its transaction, whose commit is asked for again";
    if (approval->ruling.answer == ANSWER_COVERED)
        return arena_printf(arena, "under standing approval %s", approval->ruling.standing_id);
    if (approval->ruling.answer != ANSWER_STANDING)
        return NULL;
    return arena_printf(
        arena, "with a standing approval for %g s: the same verbs on the same tables, from %s%s",
        (double)approval->standing_ms / 1000, card->identity ? "identity " : "this connection only",
        card->identity ? card->identity : "");
}

static void tell_decider(struct approval *approval)
{
    const struct ruling *ruling = &approval->ruling;
    const char *text = approvals_outcome_name(ruling->outcome);

    if (ruling->outcome == APPROVAL_FAILED)
        text = "the audit trail cannot be written, so the statement was refused; see the gateway's "
               "log";
    else if (ruling->outcome == APPROVAL_WITHDRAWN)
        text = "the statement was withdrawn just now, and has not run";
    else if (ruling->outcome == APPROVAL_APPROVED && ruling->cause)
        text = arena_printf(&approval->arena, "%s, %s", text, ruling->cause);
    channel_send_result(
        approval->decider,
        ruling->outcome == APPROVAL_APPROVED || ruling->outcome == APPROVAL_REJECTED, text);
}

/* Gives the outcome to the session and to whoever decided, and frees the card. */
static void conclude(struct approval *approval)
{
    const struct ruling *ruling = &approval->ruling;
    struct link_page *page = approval->session->page;
    bool has_reason = ruling->outcome == APPROVAL_REJECTED && ruling->cause;

    if (ruling->outcome == APPROVAL_APPROVED && ruling->answer == ANSWER_STANDING &&
        approval->policy_generation == policies_state()->generation)
        standing_begin(ruling, approval->standing_ms);
    counts.outcomes[ruling->outcome]++;
    page->answer = (struct link_answer){ruling->answer, approval->impact != NULL};
    snprintf(page->answer.reason, sizeof page->answer.reason, "%s",
             has_reason ? ruling->cause : "");
    page->approval = ruling->outcome;
    channel_send(approval->session->channel, LINK_WAKE, NULL, NULL);
    if (approval->decider)
        tell_decider(approval);
    free_approval(approval);
}

/* A yes that is not on disk is no yes. A no stands either way. */
static void conclude_unsynced(struct approval *approval)
{
    if (approval->ruling.outcome == APPROVAL_APPROVED)
        decide(approval, APPROVAL_FAILED, NULL, "the approval could not be put on disk");
    conclude(approval);
}

static void decide_on_disk(struct approval *approval, enum approval_outcome outcome,
                           const char *decided_by, const char *cause)
{
    if (!decide(approval, outcome, decided_by, cause) || !helpers_sync(approval->id))
        conclude_unsynced(approval);
}

void approvals_synced(const char *id, bool on_disk)
{
    for (struct approval *at = TAILQ_FIRST(&approvals.open), *next; at; at = next) {
        next = TAILQ_NEXT(at, in_list);
        if (at->ruling.outcome != APPROVAL_PENDING && (!id || !strcmp(at->id, id)))
            (on_disk ? conclude : conclude_unsynced)(at);
    }
}

/* NULL if there is no room for it. */
static struct approval *new_approval(const struct asker *session, struct wire_reader card)
{
    char *bytes = card.left <= MAX_CARDS_BYTES - approvals.bytes ? unshared_alloc(card.left) : NULL;
    unsigned char random[ID_BYTES];

    if (!bytes)
        return NULL;
    struct approval *approval = memory_alloc(sizeof *approval);
    *approval = (struct approval){.session = session,
                                  .bytes = memcpy(bytes, card.at, card.left),
                                  .length = card.left,
                                  .asked_ms = clock_ms()};
    approval->ruling = (struct ruling){approval->id, session->id, session->client, &approval->card,
                                       APPROVAL_PENDING};
    arc4random_buf(random, sizeof random);
    text_hex(approval->id, random, sizeof random);
    TAILQ_INSERT_TAIL(&approvals.open, approval, in_list);
    approvals.bytes += card.left;
    return approval;
}

static struct approval *card_of(const struct asker *session)
{
    struct approval *approval = TAILQ_FIRST(&approvals.open);

    while (approval && approval->session != session)
        approval = TAILQ_NEXT(approval, in_list);
    return approval;
}

/* Only for a session that no longer waits for its card. */
static void withdraw(const struct asker *session, const char *why)
{
    struct approval *approval = card_of(session);

    if (!approval)
        return;
    if (approval->ruling.outcome == APPROVAL_PENDING ||
        approval->ruling.outcome == APPROVAL_APPROVED)
        decide(approval, APPROVAL_WITHDRAWN, NULL,
               gateway.stop_by_ms ? "the gateway stopped" : why);
    conclude(approval);
}

static void answer_ask(const struct asker *session, enum approval_outcome outcome, const char *id,
                       bool is_shown)
{
    struct buf head = {0};

    session->page->approval = outcome;
    buf_putc(&head, (char)outcome);
    wire_put_string(&head, id);
    buf_putc(&head, is_shown ? 1 : 0);
    channel_send(session->channel, LINK_ASK, &head, NULL);
}

static void admit(struct approval *approval)
{
    const struct asker *session = approval->session;
    struct ruling *ruling = &approval->ruling;

    counts.pending++;
    gateway.revision++;
    if (gateway.options->unattended) {
        decide(approval, APPROVAL_UNATTENDED, NULL, NULL);
        counts.outcomes[APPROVAL_UNATTENDED]++;
        answer_ask(session, APPROVAL_UNATTENDED, approval->id, false);
        free_approval(approval);
    } else if (standing_covers(ruling)) {
        ruling->answer = ANSWER_COVERED;
        ruling->standing_id = arena_strdup(&approval->arena, ruling->standing_id);
        answer_ask(session, APPROVAL_PENDING, approval->id, false);
        decide_on_disk(approval, APPROVAL_APPROVED, ruling->by, extent_of(approval));
    } else {
        log_line(LOG_LEVEL_INFO, "session %s: a write on %s waits for approval %s", session->id,
                 session->alias, approval->id);
        answer_ask(session, APPROVAL_PENDING, approval->id, true);
        notify_card(approval->id, &approval->card);
    }
}

static bool take_card(const struct asker *session, struct wire_reader card)
{
    withdraw(session, "its session went on to another statement");
    struct approval *approval = new_approval(session, card);
    if (!approval) {
        log_line(LOG_LEVEL_WARNING, "session %s: no further approval can be taken now",
                 session->id);
        answer_ask(session, APPROVAL_FAILED, "", false);
        return true;
    }
    card.at = approval->bytes;
    if (!card_get(&card, &approval->arena, &approval->card) ||
        strcasecmp(approval->card.alias, session->alias) != 0) {
        free_approval(approval);
        return false;
    }
    admit(approval);
    return true;
}

/* One that comes after the answer is dropped: the person has not seen it. */
static bool take_impact(const struct asker *session, struct wire_reader sent)
{
    struct approval *approval = card_of(session);
    struct wire_reader reader = sent;
    struct impact impact;

    if (!approval || approval->ruling.outcome != APPROVAL_PENDING)
        return true;
    if (approval->impact || sent.left > MAX_IMPACT_BYTES ||
        !impact_get(&reader, &approval->arena, &impact))
        return false;
    if (sent.left <= MAX_CARDS_BYTES - approvals.bytes)
        approval->impact = unshared_alloc(sent.left);
    if (!approval->impact)
        return true;
    memcpy(approval->impact, sent.at, sent.left);
    approval->impact_length = sent.left;
    approval->ruling.every_row = impact.every_row;
    approvals.bytes += sent.left;
    gateway.revision++;
    return true;
}

/* A yes that crossed the withdrawal is in the history already, and its write will not run. */
static bool take_withdrawal(const struct asker *session, struct wire_reader *in)
{
    const char *id = wire_get_string(in), *why = wire_get_string(in);

    if (!wire_at_end(in))
        return false;
    if (!card_of(session))
        history_report(session->id, id, &(struct write_report){FATE_FAILED, -1, why});
    withdraw(session, why);
    channel_send(session->channel, LINK_WITHDRAW, NULL, NULL);
    return true;
}

static bool take_report(const struct asker *session, struct wire_reader *in)
{
    const char *id = wire_get_string(in);
    struct write_report report = {.fate = wire_get_u8(in)};

    report.rows = (int64_t)wire_get_u64(in);
    report.error = wire_get_string(in);
    if (!wire_at_end(in) || report.fate > FATE_UNKNOWN)
        return false;
    history_report(session->id, id, &report);
    return true;
}

bool approvals_take(const struct asker *session, struct wire_message *message)
{
    if (message->type == LINK_ASK)
        return take_card(session, message->body);
    if (message->type == LINK_IMPACT)
        return take_impact(session, message->body);
    if (message->type == LINK_WITHDRAW)
        return take_withdrawal(session, &message->body);
    return take_report(session, &message->body);
}

void approvals_end_session(const struct asker *session)
{
    withdraw(session, "its session ended");
    history_end_session(session->id);
    standing_end_session(session->id);
}

static void explain_absence(struct channel *client, const char *id)
{
    struct buf why = {0};

    if (!history_explain(id, &why))
        buf_puts(&why, "no write waits under that id; `levee approvals` lists those that do");
    channel_send_result(client, false, buf_text(&why));
    buf_free(&why);
}

/* NULL if the card can be given this answer. */
static const char *objection_to(const struct answer *answer, const struct approval_card *card)
{
    size_t length = answer->reason ? strlen(answer->reason) : 0;

    if (length > MAX_REASON_BYTES)
        return "a reason may have at most 800 bytes; the card still waits";
    if (length && text_valid_prefix(answer->reason, length) != length)
        return "the reason is not UTF-8 text; the card still waits";
    if (answer->kind != ANSWER_STANDING)
        return NULL;
    if (answer->for_ms < 1000 || answer->for_ms > MAX_STANDING_MS)
        return "a standing approval lasts from 1 s to 24 h; the card still waits";
    if (!card->scope)
        return "no standing approval can cover this, because its tables do not tell all that it "
               "can "
               "change; the card still waits, and can be approved once";
    return NULL;
}

static void take_answer(struct approval *approval, const struct answer *answer, const char *by)
{
    struct ruling *ruling = &approval->ruling;

    ruling->answer = answer->kind;
    if (answer->kind == ANSWER_NO) {
        decide_on_disk(approval, APPROVAL_REJECTED, by,
                       answer->reason && *answer->reason ? answer->reason : NULL);
        return;
    }
    /* A write that commits alone is its whole transaction, and nothing follows a commit. */
    if (answer->kind == ANSWER_TRANSACTION && !approval->card.in_transaction)
        ruling->answer = ANSWER_ONCE;
    if (answer->kind == ANSWER_STANDING)
        ruling->standing_id = approval->id;
    approval->standing_ms = answer->for_ms;
    approval->policy_generation = policies_state()->generation;
    decide_on_disk(approval, APPROVAL_APPROVED, by, extent_of(approval));
}

void approvals_answer(struct channel *client, const char *id, const struct answer *answer,
                      const char *decided_by)
{
    struct approval *approval;

    if (gateway.stop_by_ms) {
        channel_send_result(client, false, "the gateway is stopping, so no waiting write will run");
        return;
    }
    approvals_tick(clock_ms());
    TAILQ_FOREACH (approval, &approvals.open, in_list)
        if (approval->ruling.outcome == APPROVAL_PENDING && !strcasecmp(approval->id, id))
            break;
    if (!approval) {
        explain_absence(client, id);
        return;
    }

    const char *objection = objection_to(answer, &approval->card);
    if (objection) {
        channel_send_result(client, false, objection);
        return;
    }
    approval->decider = client;
    take_answer(approval, answer, decided_by);
}

bool approvals_revoke(const char *id, const char *revoked_by, struct fault *said)
{
    if (!standing_revoke(id, revoked_by))
        return fault_set(
            said, "42704",
            "no standing approval has that id; `levee approvals` lists those in force");
    fault_set(said, "00000", "%s revoked", id);
    return true;
}

void approvals_forget_operator(const struct channel *client)
{
    struct approval *approval;

    TAILQ_FOREACH (approval, &approvals.open, in_list)
        if (approval->decider == client)
            approval->decider = NULL;
}

void approvals_send_overview(struct channel *client)
{
    const struct approval *approval;
    struct buf head = {0};

    TAILQ_FOREACH (approval, &approvals.open, in_list) {
        if (approval->ruling.outcome != APPROVAL_PENDING)
            continue;
        wire_put_string(&head, approval->id);
        wire_put_string(&head, approval->session->id);
        wire_put_string(&head, approval->session->client);
        wire_put_u64(&head, (uint64_t)(clock_ms() - approval->asked_ms));
        if (approval->impact)
            buf_reserve(&head, sizeof(uint32_t) + approval->impact_length);
        wire_put_value(&head, (struct wire_value){approval->impact, approval->impact_length});
        channel_send(client, CONTROL_CARD, &head,
                     &(struct wire_value){approval->bytes, approval->length});
    }
    history_send(client);
    standing_send(client);
}

void approvals_tick(int64_t now_ms)
{
    for (struct approval *at = TAILQ_FIRST(&approvals.open), *next; at; at = next) {
        next = TAILQ_NEXT(at, in_list);
        if (at->ruling.outcome == APPROVAL_PENDING && now_ms - at->asked_ms >= at->card.timeout_ms)
            decide_on_disk(at, APPROVAL_EXPIRED, NULL, NULL);
    }
    standing_tick(now_ms);
}

void approvals_free(void)
{
    standing_free();
    history_free();
}
