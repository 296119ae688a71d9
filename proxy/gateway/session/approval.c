/* Puts a write, or a pipelined batch of it, on one card, and waits for the answer. */
#include "proxy/gateway/session/approval.h"

#include "base/bounds.h"
#include "proxy/gateway/session/executions.h"
#include "proxy/gateway/session/impact.h"
#include "proxy/gateway/session/input.h"
#include "proxy/gateway/session/parameters.h"
#include "proxy/gateway/session/transaction.h"

#include <string.h>

/* The executions that one yes covers, each once and in order. */
struct approved_batch {
    struct executions executions;
    size_t used;
    bool is_running; /* one of them, whose end the history has yet to learn */
    bool covers_transaction;
    char id[APPROVAL_ID_SIZE];
    bool has_count; /* the person saw a count that binds, which is `rows` */
    uint64_t rows, rows_written;
};

struct approved_batch *approval_new(struct arena *lifetime)
{
    return arena_alloc(lifetime, sizeof(struct approved_batch));
}

void approval_forget(struct approved_batch *batch)
{
    arena_free(&batch->executions.arena);
    *batch = (struct approved_batch){0};
}

int64_t approval_rows(const struct approved_batch *batch)
{
    return batch->has_count ? (int64_t)batch->rows : -1;
}

uint64_t approval_rows_written(const struct approved_batch *batch)
{
    return batch->rows_written;
}

static bool still_wanted(const struct session *session)
{
    if (watchdog_take_cancel(session->watchdog))
        return upstream_interrupted(session->upstream, INTERRUPT_CANCEL, session->outcome);
    if (client_failure(session->client) || client_hung_up(session->client))
        return input_client_left(session);
    if (!grant_is_in_force(session->grantor))
        return false;
    return input_keep_current(session);
}

/* Takes the card back, for the cause that the outcome holds. */
static enum approval_outcome withdraw(const struct session *session, const char *id)
{
    link_withdraw_approval(session->setup->link, id, session->outcome->error.fault.message);
    return APPROVAL_WITHDRAWN;
}

static enum approval_outcome await_answer(const struct session *session, const char *id)
{
    struct link *link = session->setup->link;
    enum approval_outcome outcome = APPROVAL_PENDING;

    while (still_wanted(session)) {
        if (outcome != APPROVAL_PENDING)
            return outcome;

        /* A hang-up queues behind unread input, so that is taken in. */
        bool has_room = client_unread(session->client).length < 4 * (size_t)MAX_PARAMETER_BYTES;
        struct pollfd fds[] = {{0},
                               {link_approval_fd(link), POLLIN},
                               {session->setup->fd, has_room ? POLLIN | POLLRDHUP : POLLRDHUP}};
        outcome = link_approval_answer(link);
        if (outcome != APPROVAL_PENDING)
            continue;
        watchdog_wait(session->watchdog, fds, COUNT_OF(fds), 0);
        if (fds[2].revents & POLLIN)
            client_receive(session->client);
    }
    return withdraw(session, id);
}

static bool explain_refusal(const struct session *session, enum approval_outcome outcome,
                            const char *consequence)
{
    static const struct {
        const char *sqlstate, *reason, *advice;
    } refusals[] = {
        [APPROVAL_FAILED] = {"58030", "approval_unavailable",
                             "the request could not be recorded or put to the operator"},
        [APPROVAL_REJECTED] = {"42501", "approval_rejected",
                               "the operator rejected this write; do not send it again unchanged"},
        [APPROVAL_EXPIRED] = {"42501", "approval_expired",
                              "nobody answered in time; ask the operator, then send it again"},
        [APPROVAL_UNATTENDED] = {"42501", "approval_unattended",
                                 "this write needs a person's approval, and the gateway runs "
                                 "unattended"},
    };

    if (outcome == APPROVAL_WITHDRAWN) {
        session->outcome->reason = "approval_withdrawn";
        return false;
    }

    const char *code = refusals[outcome].reason,
               *reason = link_answer(session->setup->link)->reason;
    if (outcome == APPROVAL_REJECTED && *reason)
        return outcome_refuse(session->outcome, code, refusals[outcome].sqlstate,
                              "%s: %s. %s. The operator's reason: %s", code,
                              refusals[outcome].advice, consequence, reason);
    return outcome_refuse(session->outcome, code, refusals[outcome].sqlstate, "%s: %s. %s", code,
                          refusals[outcome].advice, consequence);
}

static void announce(const struct session *session, const char *id,
                     const struct approval_card *card)
{
    struct fault notice;

    fault_set(&notice, "00000", "waiting for approval %s: a person has %g s to answer", id,
              (double)card->timeout_ms / 1000);
    wire_put_fault(client_out(session->client), WIRE_NOTICE, &notice);
    client_flush(session->client);
}

/* The write's facts belong to the policy of `generation`, and are not used under another. */
static bool send_impact(const struct session *session, const struct pending_write *write,
                        uint64_t generation)
{
    struct approved_batch *batch = session->approved;
    struct impact impact = {.state = IMPACT_UNKNOWN, .why = "the policy changed just now"};

    if (generation == session->grant->generation &&
        !impact_for_card(session, write, &batch->executions, &impact))
        return false;
    link_send_impact(session->setup->link, &impact);
    batch->has_count = impact.binds;
    batch->rows = impact.rows;
    return true;
}

/* An implicit transaction begins only when its first write runs, so this is tried again then. */
static void cover_transaction(const struct session *session)
{
    if (session->approved->covers_transaction &&
        transaction_state(session->transaction) != TRANSACTION_IDLE)
        ledger_cover(session->ledger, session->approved->id);
}

static bool put_to_operator(const struct session *session, const struct pending_write *write)
{
    struct approved_batch *batch = session->approved;
    struct link *link = session->setup->link;
    struct approval_card card = write_card(session, write);
    uint64_t generation = session->grant->generation;
    bool is_shown;

    if (!executions_gather(session, write->call, &batch->executions))
        return false;
    if (!session->grant->policy)
        return grant_refuse_no_policy(session->outcome);
    card.parameters_json = executions_json(&batch->executions, session->arena);

    enum approval_outcome outcome = link_ask_approval(link, &card, batch->id, &is_shown);
    if (is_shown) {
        announce(session, batch->id, &card);
        if (!send_impact(session, write, generation))
            outcome = withdraw(session, batch->id);
    }
    if (outcome == APPROVAL_PENDING)
        outcome = await_answer(session, batch->id);
    if (outcome != APPROVAL_APPROVED)
        return explain_refusal(session, outcome, "It did not run");
    batch->has_count &= link_answer(link)->saw_impact;
    batch->covers_transaction = link_answer(link)->kind == ANSWER_TRANSACTION;
    cover_transaction(session);
    return true;
}

static bool is_next_in_batch(const struct session *session, const struct call *call)
{
    const struct approved_batch *batch = session->approved;
    const struct executions *executions = &batch->executions;

    return batch->used < executions->count && !strcmp(executions->sql, call->statement->source) &&
           !strcmp(executions->items[batch->used].json,
                   parameters_json(call->parameters, call->parameter_count, session->arena));
}

/* On a table without transactions, such as MyISAM's, a write stays whatever follows. */
static bool changes_for_good(const struct pending_write *write)
{
    for (size_t i = 0; write->facts->relations && i < write->statement->table_count; i++)
        if (write->statement->tables[i].written && write->facts->relations[i].cannot_undo)
            return true;
    return false;
}

static bool rollback_would_undo(const struct session *session, const struct pending_write *write)
{
    const struct statement *statement = write->statement;
    bool is_postgres = write->facts->dialect == DIALECT_POSTGRES;

    /* A read that counts as a write sets a sequence, or calls what Levee cannot see into. */
    if (write->verdict->as_write)
        return statement->sets_constraints || statement->locks_others_out;
    /* A procedure can commit, except inside PostgreSQL's transaction blocks. */
    if (!is_postgres && (statement->verbs & VERB_EXEC))
        return false;
    if (upstream_info(session->upstream)->ddl_commits &&
        (statement->verbs & VERBS_WRITING & ~(unsigned)VERBS_DATA))
        return false;
    /* MySQL does not say which engine is behind a view. */
    for (size_t i = 0; write->facts->relations && i < statement->table_count; i++)
        if (write->facts->dialect == DIALECT_MYSQL && statement->tables[i].written &&
            write->facts->relations[i].kind == RELATION_VIEW)
            return false;
    return !changes_for_good(write);
}

static const char *values_of(const struct call *call, struct arena *arena)
{
    return call->parameter_count ? parameters_json(call->parameters, call->parameter_count, arena)
                                 : NULL;
}

const char *approval_covering(const struct session *session, const struct pending_write *write)
{
    const char *id = ledger_covering(session->ledger);

    if (!id || write->verdict->decision != DECISION_APPROVE || !rollback_would_undo(session, write))
        return NULL;
    /* What the commit card could not show gets a card of its own. */
    return ledger_has_room(session->ledger, write->statement,
                           values_of(write->call, session->arena))
               ? id
               : NULL;
}

bool approval_obtain(const struct session *session, const struct pending_write *write)
{
    struct approved_batch *batch = session->approved;

    if (!is_next_in_batch(session, write->call)) {
        approval_forget(batch);
        if (approval_covering(session, write))
            return true;
        if (!put_to_operator(session, write)) {
            approval_forget(batch);
            return false;
        }
    }
    batch->used++;
    batch->is_running = true;
    return true;
}

void approval_note_write(const struct session *session, const struct pending_write *write,
                         uint64_t rows)
{
    struct approved_batch *batch = session->approved;
    bool has_rows = write->statement->lead & VERBS_DATA;
    bool is_open = transaction_note_write(session->transaction, write->statement);

    if (batch->is_running)
        cover_transaction(session);
    if (transaction_state(session->transaction) != TRANSACTION_IDLE)
        ledger_add(session->ledger, write->statement,
                   ledger_covering(session->ledger) ? values_of(write->call, session->arena) : NULL,
                   has_rows ? (int64_t)rows : -1);
    if (!batch->is_running)
        return;
    batch->is_running = false;
    batch->rows_written += rows;

    struct write_report report = {FATE_RAN, has_rows ? (int64_t)batch->rows_written : -1, ""};
    if (is_open && !changes_for_good(write)) {
        report.fate = FATE_UNCOMMITTED;
        ledger_track(session->ledger, batch->id, report.rows);
    }
    if (report.fate == FATE_RAN || batch->used == batch->executions.count)
        link_report_write(session->setup->link, batch->id, &report);
}

void approval_note_failure(const struct session *session, enum write_fate fate)
{
    struct approved_batch *batch = session->approved;
    const struct write_report report = {fate, -1, session->outcome->error.fault.message};

    if (!batch->is_running)
        return;
    batch->is_running = false;
    ledger_untrack(session->ledger, batch->id);
    link_report_write(session->setup->link, batch->id, &report);
}

bool approval_awaits_commit(const struct session *session)
{
    return ledger_needs_review(session->ledger) &&
           transaction_state(session->transaction) != TRANSACTION_FAILED;
}

static bool ask_to_commit(const struct session *session)
{
    char id[APPROVAL_ID_SIZE];
    bool is_shown;

    if (!session->grant->rule)
        return grant_refuse_no_policy(session->outcome);

    const struct approval_card card = write_card_for_commit(session);
    enum approval_outcome outcome = link_ask_approval(session->setup->link, &card, id, &is_shown);
    if (is_shown)
        announce(session, id, &card);
    if (outcome == APPROVAL_PENDING)
        outcome = await_answer(session, id);
    if (outcome != APPROVAL_APPROVED)
        return explain_refusal(session, outcome, "The whole transaction is rolled back");
    ledger_track(session->ledger, id, -1);
    return session->grant->policy ? true : grant_refuse_no_policy(session->outcome);
}

bool approval_obtain_commit(const struct session *session)
{
    if (ask_to_commit(session))
        return true;
    transaction_doom(session->transaction);
    return false;
}

bool approval_settle(const struct session *session)
{
    bool asks = transaction_state(session->transaction) == TRANSACTION_IMPLICIT &&
                approval_awaits_commit(session);

    if (asks && !approval_obtain_commit(session)) {
        record_failure(session->recorder, session->outcome, NULL);
        return false;
    }
    return transaction_settle(session->transaction);
}
