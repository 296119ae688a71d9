/* Keeps the latest decisions in a ring, in memory that no session inherits. */
#include "proxy/gateway/supervisor/history.h"

#include "base/text.h"
#include "proxy/common/control.h"
#include "proxy/gateway/supervisor/gateway.h"
#include "proxy/gateway/supervisor/sockets.h"
#include "proxy/gateway/supervisor/unshared.h"

#include <stdio.h>
#include <string.h>

enum {
    KEPT_DECISIONS = 50,
    /* The whole history is sent to every watcher at each change, so a large card is cut. */
    KEPT_CARD_BYTES = 32 << 10,
    KEPT_SQL_CHARACTERS = 4000,
};

struct decision {
    char id[APPROVAL_ID_SIZE], standing_id[APPROVAL_ID_SIZE];
    char session[32], client[PEER_NAME_SIZE];
    enum approval_outcome outcome;
    enum answer_kind answer;
    char by[160], cause[MAX_REASON_BYTES + 1];
    time_t time;
    bool every_row;
    enum write_fate fate;
    int64_t rows;
    struct fault error;
    size_t card_length;
    char card[KEPT_CARD_BYTES];
};

static struct decision *ring;
static uint64_t decision_count;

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

bool history_record(const struct ruling *ruling, const char *decision)
{
    const struct approval_card *card = ruling->card;
    const char *verbs[VERB_COUNT];
    const struct audit_record record = {
        .event = AUDIT_APPROVAL,
        .alias = card->alias,
        .session = ruling->session,
        .client = ruling->client,
        .identity = card->identity,
        .application = *card->application ? card->application : NULL,
        .decision = decision,
        .verbs = verbs,
        .verb_count = verb_names(card->verbs, verbs),
        .tables = card->tables.items,
        .table_count = card->tables.count,
        .sql = card->sql,
        .sql_length = strlen(card->sql),
        .statement = card->statement,
        .detail = ruling->cause,
        .approval_id = ruling->id,
        .decided_by = ruling->by,
        .parameters_json = card->parameters_json,
    };

    return audit_append(gateway.audit, &record, AUDIT_WRITTEN) != 0;
}

/* `age` counts back from the newest. NULL past the oldest that is kept. */
static struct decision *decision_at(uint64_t age)
{
    if (age >= KEPT_DECISIONS || age >= decision_count)
        return NULL;
    return &ring[(decision_count - 1 - age) % KEPT_DECISIONS];
}

static struct decision *find(const char *id)
{
    struct decision *past;

    for (uint64_t age = 0; (past = decision_at(age)); age++)
        if (!strcasecmp(past->id, id))
            break;
    return past;
}

static bool keep_card(struct decision *entry, const struct approval_card *card)
{
    struct buf bytes = {.limit = sizeof entry->card};

    /* Reserved at once, because growing would leave copies in memory that sessions inherit. */
    buf_reserve(&bytes, sizeof entry->card);
    card_put(&bytes, card);
    bool fits = !bytes.failed;
    if (fits)
        memcpy(entry->card, bytes.data, bytes.length);
    entry->card_length = fits ? bytes.length : 0;
    buf_wipe(&bytes);
    return fits;
}

/* Leaves out the largest parts first, until the rest fits. */
static void keep_what_fits(struct decision *entry, struct approval_card card)
{
    char sql[4 * KEPT_SQL_CHARACTERS + sizeof "…"];
    size_t shown = text_prefix_bytes(card.sql, strlen(card.sql), KEPT_SQL_CHARACTERS);

    if (keep_card(entry, &card))
        return;
    card.is_cut = true;
    card.already_written = (struct string_list){0};
    snprintf(sql, sizeof sql, "%.*s%s", (int)shown, card.sql, card.sql[shown] ? "…" : "");
    card.sql = sql;
    if (!keep_card(entry, &card)) {
        card.parameters_json = NULL;
        if (!keep_card(entry, &card)) {
            card.tables = card.written_tables = (struct string_list){0};
            card.scope = NULL;
            keep_card(entry, &card);
        }
    }
    explicit_bzero(sql, sizeof sql);
}

#define COPY_TEXT(field, text) snprintf(field, sizeof(field), "%s", (text) ? (text) : "")

void history_add(const struct ruling *ruling)
{
    if (!ring)
        ring = unshared_alloc(KEPT_DECISIONS * sizeof *ring);
    if (!ring)
        return;

    struct decision *entry = find(ruling->id);
    if (!entry)
        entry = &ring[decision_count++ % KEPT_DECISIONS];
    COPY_TEXT(entry->id, ruling->id);
    COPY_TEXT(entry->standing_id, ruling->standing_id);
    COPY_TEXT(entry->session, ruling->session);
    COPY_TEXT(entry->client, ruling->client);
    COPY_TEXT(entry->by, ruling->by);
    COPY_TEXT(entry->cause, ruling->cause);
    entry->outcome = ruling->outcome;
    entry->answer = ruling->answer;
    entry->time = time(NULL);
    entry->every_row = ruling->every_row;
    entry->fate = FATE_RUNNING;
    entry->rows = -1;
    entry->error = (struct fault){0};
    keep_what_fits(entry, *ruling->card);
    gateway.revision++;
}

void history_report(const char *session, const char *id, const struct write_report *report)
{
    struct decision *past = find(id);

    if (!past || strcmp(past->session, session) != 0)
        return;
    past->fate = report->fate;
    past->rows = report->rows;
    fault_set(&past->error, "00000", "%s", report->error);
    gateway.revision++;
}

void history_end_session(const char *session)
{
    struct decision *past;

    for (uint64_t age = 0; (past = decision_at(age)); age++) {
        bool is_open = past->outcome == APPROVAL_APPROVED && past->fate <= FATE_UNCOMMITTED;

        if (is_open && !strcmp(past->session, session)) {
            past->fate = FATE_UNKNOWN;
            gateway.revision++;
        }
    }
}

bool history_explain(const char *id, struct buf *text)
{
    const struct decision *past = find(id);

    if (past)
        buf_printf(text, "%s no longer waits: %s%s%s", past->id,
                   approvals_outcome_name(past->outcome), past->by[0] ? " by " : "", past->by);
    return past != NULL;
}

static void send_decision(struct channel *client, const struct decision *past)
{
    static const char *const answers[] = {
        [ANSWER_ONCE] = "once",
        [ANSWER_TRANSACTION] = "transaction",
        [ANSWER_STANDING] = "standing",
        [ANSWER_COVERED] = "covered",
    };
    static const char *const fates[] = {
        [FATE_RUNNING] = "running", [FATE_UNCOMMITTED] = "uncommitted", [FATE_RAN] = "ran",
        [FATE_FAILED] = "failed",   [FATE_ROLLED_BACK] = "rolledBack",  [FATE_REFUSED] = "refused",
        [FATE_UNKNOWN] = "unknown",
    };
    bool is_approved = past->outcome == APPROVAL_APPROVED;
    struct buf head = {0};

    wire_put_string(&head, past->id);
    wire_put_string(&head, past->session);
    wire_put_string(&head, past->client);
    wire_put_string(&head, approvals_outcome_name(past->outcome));
    wire_put_string(&head, past->by);
    wire_put_u64(&head, (uint64_t)past->time);
    card_put_optional(&head, is_approved ? answers[past->answer] : NULL);
    card_put_optional(&head, past->standing_id[0] ? past->standing_id : NULL);
    wire_put_string(&head, is_approved ? "" : past->cause);
    card_put_optional(&head, is_approved ? fates[past->fate] : NULL);
    wire_put_u64(&head, (uint64_t)past->rows);
    wire_put_string(&head, past->error.message);
    buf_putc(&head, past->every_row ? 1 : 0);
    channel_send(client, CONTROL_DECISION, &head,
                 &(struct wire_value){past->card, past->card_length});
}

void history_send(struct channel *client)
{
    const struct decision *past;

    for (uint64_t age = 0; (past = decision_at(age)); age++)
        if (past->card_length)
            send_decision(client, past);
}

void history_free(void)
{
    unshared_free(ring, KEPT_DECISIONS * sizeof *ring);
}
