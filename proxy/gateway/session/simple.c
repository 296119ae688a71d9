/* Answers a Query message, which holds one statement or a batch of them. */
#include "proxy/gateway/session/simple.h"

#include "policy/batch.h"
#include "policy/memo.h"
#include "proxy/gateway/session/approval.h"
#include "proxy/gateway/session/forms.h"
#include "proxy/gateway/session/input.h"
#include "proxy/gateway/session/reply.h"
#include "proxy/gateway/session/transaction.h"
#include "wire/frontend.h"

/* As on PostgreSQL, a batch or a COPY commits before it is reported as complete. */
static bool answer(const struct session *session, const struct statement *statement, bool commits)
{
    struct row_stream stream = {session->client, .needs_description = true};
    struct result result = {.rows = session->rows, .drain = reply_drain, .context = &stream};
    const struct call call = {.statement = statement};
    const struct fault *cut;

    if (!forms_execute(session, &call, &result, &cut))
        return false;
    reply_rows(&result);
    if (commits && !approval_settle(session))
        return false;
    reply_complete(session->client, result.tag, cut);
    return true;
}

/* Moves the error's position from the statement into the whole request. Returns false. */
static bool fail_at(const struct session *session, const struct batch_item *item)
{
    uint32_t *position = &session->outcome->error.fault.position;

    if (*position)
        *position += item->characters_before;
    return false;
}

static bool decide_all(const struct session *session, const struct batch *batch)
{
    struct foresight foresight = {0};
    struct arena arena = {0};
    bool ok = true;

    for (size_t i = 0; i < batch->count && ok; i++) {
        const struct statement *statement = batch->items[i].statement;

        arena_reset(session->arena);
        if (!forms_foresee(session, statement, &foresight, &arena))
            ok = fail_at(session, &batch->items[i]);
        foresight_note(&foresight, statement, &upstream_info(session->upstream)->facts, &arena);
    }
    arena_free(&arena);
    return ok;
}

/* DISCARD ALL runs in no transaction, so it may share a request with other session statements. */
static bool needs_transaction(const struct batch *batch)
{
    bool discards = false;

    for (size_t i = 0; i < batch->count; i++) {
        const struct statement *statement = batch->items[i].statement;

        if (statement->kind != STATEMENT_SESSION)
            return true;
        discards |= statement->command_count && statement->commands->kind == COMMAND_DISCARD_ALL;
    }
    return !discards;
}

/* The session's arena is reset for each statement, so `batch` lives in another. */
static bool run_batch(const struct session *session, const struct batch *batch)
{
    bool is_atomic = needs_transaction(batch);

    if (!decide_all(session, batch))
        return false;
    for (size_t i = 0; i < batch->count; i++) {
        arena_reset(session->arena);
        portals_sweep(session->portals);
        if (is_atomic)
            transaction_join_batch(session->transaction);
        if (!answer(session, batch->items[i].statement, i + 1 == batch->count))
            return fail_at(session, &batch->items[i]);
    }
    return true;
}

bool simple_query(const struct session *session, struct wire_reader body)
{
    const struct host_facts *facts = &upstream_info(session->upstream)->facts;
    struct arena arena = {0};
    struct batch batch;
    const char *sql;

    if (!wire_read_query(body, &sql))
        return input_malformed(session, "malformed Query message");

    const struct statement *single =
        memo_analyse(session->memo, facts, sql, body.left - 1, session->arena);
    if (batch_split(single, &arena, &batch))
        single = batch_refusal(&batch, single, session->grant->rule, facts, &arena);
    bool ok = single ? answer(session, single, single->copy != NULL) : run_batch(session, &batch);
    arena_free(&arena);
    return ok;
}
