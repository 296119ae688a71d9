/*
 * The cards of writes that wait for a person. A card is pending, then decided, and reaches its
 * session only once that decision is on disk.
 */
#include "proxy/gateway/supervisor/approvals.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "proxy/common/card.h"
#include "proxy/common/control.h"
#include "proxy/common/log.h"
#include "proxy/gateway/supervisor/gateway.h"
#include "proxy/gateway/supervisor/helpers.h"
#include "proxy/gateway/supervisor/unshared.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Random, so that neither a typing slip nor an id from before a restart names another card. */
    ID_BYTES = 5,
    /* All cards together, which bounds the memory that agents can make the supervisor hold. */
    MAX_CARDS_BYTES = 16 * MAX_PARAMETER_BYTES,
    RECENT_DECISIONS = 20,
    EXCERPT_CHARACTERS = 120,
};

struct decision {
    char id[APPROVAL_ID_SIZE];
    char alias[MAX_ALIAS_BYTES + 1];
    enum approval_outcome outcome;
    char by[96];
    time_t time;
    char excerpt[4 * EXCERPT_CHARACTERS + sizeof "…"];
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
    enum approval_outcome outcome;
    struct channel *decider; /* waits for its result; may be NULL */
};

static struct {
    TAILQ_HEAD(, approval) open; /* oldest first */
    size_t bytes;
    struct decision *recent; /* a ring, in unshared memory */
    uint64_t decision_count;
} approvals = {TAILQ_HEAD_INITIALIZER(approvals.open)};
static struct approval_counts counts;

const struct approval_counts *approvals_counts(void)
{
    return &counts;
}

const char *approvals_outcome_name(enum approval_outcome outcome)
{
    static const char *const names[] = {
        [APPROVAL_FAILED] = "failed",       [APPROVAL_PENDING] = "pending",
        [APPROVAL_APPROVED] = "approved",   [APPROVAL_REJECTED] = "rejected",
        [APPROVAL_EXPIRED] = "expired",     [APPROVAL_UNATTENDED] = "unattended",
        [APPROVAL_WITHDRAWN] = "withdrawn",
    };

    return names[outcome];
}

static void remember(const struct approval *approval, const char *decided_by)
{
    const char *sql = approval->card.sql;
    size_t shown = text_prefix_bytes(sql, strlen(sql), EXCERPT_CHARACTERS);

    if (!approvals.recent)
        approvals.recent = unshared_alloc(RECENT_DECISIONS * sizeof *approvals.recent);
    if (!approvals.recent)
        return;
    struct decision *entry = &approvals.recent[approvals.decision_count++ % RECENT_DECISIONS];
    *entry = (struct decision){.outcome = approval->outcome, .time = time(NULL)};
    memcpy(entry->id, approval->id, sizeof entry->id);
    memcpy(entry->alias, approval->session->alias, sizeof entry->alias);
    snprintf(entry->by, sizeof entry->by, "%s", decided_by ? decided_by : "");
    snprintf(entry->excerpt, sizeof entry->excerpt, "%.*s%s", (int)shown, sql,
             sql[shown] ? "…" : "");
}

static bool record(const struct approval *approval, const char *decided_by, const char *detail)
{
    const struct asker *session = approval->session;
    const struct approval_card *card = &approval->card;
    const char *verbs[VERB_COUNT];
    const struct audit_record decision = {
        .event = AUDIT_APPROVAL,
        .alias = session->alias,
        .session = session->id,
        .client = session->client,
        .decision = approvals_outcome_name(approval->outcome),
        .verbs = verbs,
        .verb_count = verb_names(card->verbs, verbs),
        .tables = card->tables.items,
        .table_count = card->tables.count,
        .sql = card->sql,
        .sql_length = strlen(card->sql),
        .statement = card->statement,
        .detail = detail,
        .approval_id = approval->id,
        .decided_by = decided_by,
        .parameters_json = card->parameters_json,
    };

    return audit_append(gateway.audit, &decision, AUDIT_WRITTEN) != 0;
}

/* False if the trail did not take the record. */
static bool decide(struct approval *approval, enum approval_outcome outcome, const char *decided_by,
                   const char *detail)
{
    counts.pending -= approval->outcome == APPROVAL_PENDING;
    approval->outcome = outcome;
    bool recorded = record(approval, decided_by, detail);
    if (!recorded && outcome == APPROVAL_APPROVED)
        approval->outcome = APPROVAL_FAILED;
    remember(approval, decided_by);
    log_line(LOG_LEVEL_INFO, "session %s: approval %s: %s", approval->session->id, approval->id,
             approvals_outcome_name(approval->outcome));
    gateway.revision++;
    return recorded;
}

static void free_approval(struct approval *approval)
{
    TAILQ_REMOVE(&approvals.open, approval, in_list);
    approvals.bytes -= approval->length;
    unshared_free(approval->bytes, approval->length);
    arena_free(&approval->arena);
    free(approval);
}

static void tell_decider(const struct approval *approval)
{
    if (approval->outcome == APPROVAL_FAILED)
        channel_send_result(approval->decider, false,
                            "the audit trail cannot be written, so the statement was refused; "
                            "see the gateway's log");
    else if (approval->outcome == APPROVAL_WITHDRAWN)
        channel_send_result(approval->decider, false,
                            "the statement was withdrawn just now, and has not run");
    else
        channel_send_result(approval->decider, true, approvals_outcome_name(approval->outcome));
}

/* Gives the outcome to the session and to whoever decided, and frees the card. */
static void conclude(struct approval *approval)
{
    const struct asker *session = approval->session;

    counts.outcomes[approval->outcome]++;
    session->page->approval = approval->outcome;
    channel_send(session->channel, LINK_WAKE, NULL, NULL);
    if (approval->decider)
        tell_decider(approval);
    free_approval(approval);
}

/* A yes that is not on disk is no yes. A no stands either way. */
static void conclude_unsynced(struct approval *approval)
{
    if (approval->outcome == APPROVAL_APPROVED)
        decide(approval, APPROVAL_FAILED, NULL, "the approval could not be put on disk");
    conclude(approval);
}

static void decide_on_disk(struct approval *approval, enum approval_outcome outcome,
                           const char *decided_by)
{
    if (!decide(approval, outcome, decided_by, NULL) || !helpers_sync(approval->id))
        conclude_unsynced(approval);
}

void approvals_synced(const char *id, bool on_disk)
{
    for (struct approval *at = TAILQ_FIRST(&approvals.open), *next; at; at = next) {
        next = TAILQ_NEXT(at, in_list);
        if (at->outcome != APPROVAL_PENDING && (!id || !strcmp(at->id, id)))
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
                                  .asked_ms = clock_ms(),
                                  .outcome = APPROVAL_PENDING};
    arc4random_buf(random, sizeof random);
    text_hex(approval->id, random, sizeof random);
    TAILQ_INSERT_TAIL(&approvals.open, approval, in_list);
    approvals.bytes += card.left;
    return approval;
}

static void answer_ask(const struct asker *session, enum approval_outcome outcome, const char *id)
{
    struct buf head = {0};

    session->page->approval = outcome;
    buf_putc(&head, (char)outcome);
    wire_put_string(&head, id);
    channel_send(session->channel, LINK_ASK, &head, NULL);
}

bool approvals_ask(const struct asker *session, struct wire_reader card)
{
    approvals_withdraw(session, "its session went on to another statement");
    struct approval *approval = new_approval(session, card);
    if (!approval) {
        log_line(LOG_LEVEL_WARNING, "session %s: no further approval can be taken now",
                 session->id);
        answer_ask(session, APPROVAL_FAILED, "");
        return true;
    }
    card.at = approval->bytes;
    if (!card_get(&card, &approval->arena, &approval->card) ||
        strcasecmp(approval->card.alias, session->alias) != 0) {
        free_approval(approval);
        return false;
    }
    counts.pending++;
    gateway.revision++;
    if (gateway.options->unattended) {
        decide(approval, APPROVAL_UNATTENDED, NULL, NULL);
        counts.outcomes[APPROVAL_UNATTENDED]++;
        answer_ask(session, APPROVAL_UNATTENDED, approval->id);
        free_approval(approval);
        return true;
    }
    log_line(LOG_LEVEL_INFO, "session %s: a write on %s waits for approval %s", session->id,
             session->alias, approval->id);
    answer_ask(session, APPROVAL_PENDING, approval->id);
    return true;
}

/* How many decisions back `age` counts from the newest; NULL past the oldest that is kept. */
static const struct decision *recent_decision(uint64_t age)
{
    if (age >= RECENT_DECISIONS || age >= approvals.decision_count)
        return NULL;
    return &approvals.recent[(approvals.decision_count - 1 - age) % RECENT_DECISIONS];
}

static void explain_absence(struct channel *client, const char *id)
{
    const struct decision *past;
    struct fault why;

    fault_set(&why, "42704", "no write waits under that id; `levee approvals` lists those that do");
    for (uint64_t age = 0; (past = recent_decision(age)); age++) {
        if (!strcasecmp(past->id, id)) {
            fault_set(&why, "42704", "%s no longer waits: %s%s%s", past->id,
                      approvals_outcome_name(past->outcome), past->by[0] ? " by " : "", past->by);
            break;
        }
    }
    channel_send_result(client, false, why.message);
}

void approvals_answer(struct channel *client, const char *id, bool approve, const char *decided_by)
{
    struct approval *approval;

    if (gateway.stop_by_ms) {
        channel_send_result(client, false, "the gateway is stopping, so no waiting write will run");
        return;
    }
    approvals_tick(clock_ms());
    TAILQ_FOREACH (approval, &approvals.open, in_list) {
        if (approval->outcome == APPROVAL_PENDING && !strcasecmp(approval->id, id)) {
            approval->decider = client;
            decide_on_disk(approval, approve ? APPROVAL_APPROVED : APPROVAL_REJECTED, decided_by);
            return;
        }
    }
    explain_absence(client, id);
}

void approvals_withdraw(const struct asker *session, const char *why)
{
    struct approval *approval = TAILQ_FIRST(&approvals.open);

    while (approval && approval->session != session)
        approval = TAILQ_NEXT(approval, in_list);
    if (!approval)
        return;
    if (approval->outcome == APPROVAL_PENDING || approval->outcome == APPROVAL_APPROVED)
        decide(approval, APPROVAL_WITHDRAWN, NULL,
               gateway.stop_by_ms ? "the gateway stopped" : why);
    conclude(approval);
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
    const struct decision *past;
    struct buf head = {0};

    TAILQ_FOREACH (approval, &approvals.open, in_list) {
        if (approval->outcome != APPROVAL_PENDING)
            continue;
        wire_put_string(&head, approval->id);
        wire_put_string(&head, approval->session->id);
        wire_put_string(&head, approval->session->client);
        wire_put_u64(&head, (uint64_t)(clock_ms() - approval->asked_ms));
        channel_send(client, CONTROL_CARD, &head,
                     &(struct wire_value){approval->bytes, approval->length});
    }
    for (uint64_t age = 0; (past = recent_decision(age)); age++) {
        wire_put_string(&head, past->id);
        wire_put_string(&head, past->alias);
        wire_put_string(&head, approvals_outcome_name(past->outcome));
        wire_put_string(&head, past->by);
        wire_put_u64(&head, (uint64_t)past->time);
        channel_send(client, CONTROL_DECISION, &head,
                     &(struct wire_value){past->excerpt, strlen(past->excerpt) + 1});
    }
}

void approvals_tick(int64_t now_ms)
{
    for (struct approval *at = TAILQ_FIRST(&approvals.open), *next; at; at = next) {
        next = TAILQ_NEXT(at, in_list);
        if (at->outcome == APPROVAL_PENDING && now_ms - at->asked_ms >= at->card.timeout_ms)
            decide_on_disk(at, APPROVAL_EXPIRED, NULL);
    }
}

void approvals_free(void)
{
    unshared_free(approvals.recent, RECENT_DECISIONS * sizeof *approvals.recent);
}
