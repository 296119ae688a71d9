/* Puts a write, or a pipelined batch of it, on one card, and waits for the answer. */
#include "proxy/gateway/session/approval.h"

#include "base/bounds.h"
#include "proxy/gateway/session/input.h"
#include "proxy/gateway/session/parameters.h"
#include "proxy/gateway/session/transaction.h"

#include <string.h>

/* The executions that one yes covers, each once and in order. */
struct approved_batch {
    struct arena arena;
    const char *sql;
    struct string_list executions; /* each one's parameters, exactly as the operator saw them */
    size_t used;
};

struct approved_batch *approval_new(struct arena *lifetime)
{
    return arena_alloc(lifetime, sizeof(struct approved_batch));
}

void approval_forget(struct approved_batch *batch)
{
    arena_free(&batch->arena);
    *batch = (struct approved_batch){0};
}

static void add_execution(struct approved_batch *batch, const struct parameter *parameters,
                          size_t count)
{
    *ARENA_PUSH(&batch->arena, batch->executions.items, batch->executions.count) =
        parameters_json(parameters, count, &batch->arena);
}

/* What the messages read ahead would have done by now. It only fills the card: each execution is
 * compared with the card again when its turn comes. */
struct lookahead {
    struct arena arena;
    const char *statement; /* the name last parsed with the batch's text */
    const uint32_t *types;
    size_t type_count;
    struct wire_bind bind;
    bool is_bound;
};

static bool follow_parse(const struct session *session, struct lookahead *ahead,
                         struct wire_reader body)
{
    struct wire_parse parse;

    if (!wire_read_parse(body, &parse) || strcmp(parse.sql, session->approved->sql) != 0)
        return false;

    uint32_t *types = arena_array(&ahead->arena, parse.type_count, sizeof *types);
    for (size_t i = 0; i < parse.type_count; i++)
        types[i] = wire_get_u32(&parse.types);
    ahead->statement = arena_strdup(&ahead->arena, parse.name);
    ahead->types = types;
    ahead->type_count = parse.type_count;
    return true;
}

static bool follow_bind(const struct session *session, struct lookahead *ahead,
                        struct wire_reader body)
{
    body.at = arena_copy(&ahead->arena, body.at, body.left);
    if (!wire_read_bind(body, &ahead->bind))
        return false;
    ahead->is_bound = true;
    if (ahead->statement && strcmp(ahead->statement, ahead->bind.statement) == 0)
        return true;

    const struct prepared *prepared = prepared_find(session->portals, ahead->bind.statement);
    if (!prepared || strcmp(prepared->statement->source, session->approved->sql) != 0)
        return false;
    ahead->statement = prepared->name;
    ahead->types = prepared->types;
    ahead->type_count = prepared->type_count;
    return true;
}

/* Whether the batch goes on after this message. */
static bool follow(const struct session *session, struct lookahead *ahead,
                   const struct wire_message *message)
{
    if (message->type == 'P')
        return follow_parse(session, ahead, message->body);
    if (message->type == 'B')
        return follow_bind(session, ahead, message->body);
    if (message->type != 'E')
        return true;
    if (!ahead->is_bound)
        return false;
    ahead->is_bound = false;
    add_execution(session->approved,
                  parameters_read(&ahead->bind, ahead->types, ahead->type_count, &ahead->arena),
                  ahead->bind.value_count);
    return true;
}

/* A client expects no answer before its Sync or Flush, so waiting for those holds nobody up. */
static bool gather_batch(const struct session *session)
{
    struct lookahead ahead = {0};
    struct wire_message message;
    bool ok;

    for (size_t offset = 0; (ok = input_peek_header(session, offset, &message));
         offset += message.size) {
        bool more_is_here = client_unread(session->client).length > offset + message.size;

        if (!(message.type == 'H' ? more_is_here : message.type && strchr("PBDE", message.type)) ||
            offset + message.size > MAX_PARAMETER_BYTES)
            break;
        if (!(ok = input_peek_body(session, offset, &message)) ||
            !follow(session, &ahead, &message))
            break;
    }
    arena_free(&ahead.arena);
    return ok;
}

/* Under a path that the client has set, a name alone does not tell the operator which table it is.
 */
static struct string_list tables_for_card(const struct session *session, struct string_list tables)
{
    const char *path = variables_chosen(session->variables, SETTING_SEARCH_PATH);
    struct string_list shown = {0};

    if (!path || strcmp(path, upstream_info(session->upstream)->facts.search_path) == 0)
        return tables;
    for (size_t i = 0; i < tables.count; i++)
        *ARENA_PUSH(session->arena, shown.items, shown.count) =
            arena_printf(session->arena, "%s (search_path %s)", tables.items[i], path);
    return shown;
}

static enum approval_outcome ask(const struct session *session, const struct call *call,
                                 const struct verdict *verdict, char id[APPROVAL_ID_SIZE])
{
    const struct string_list *executions = &session->approved->executions;
    struct approval_card card = {
        .alias = session->grant->alias,
        .sql = call->statement->source,
        .verbs = call->statement->verbs,
        .tables = tables_for_card(session, verdict->tables),
        .unbounded_write = call->statement->unbounded_write,
        .already_written = transaction_writes(session->transaction, session->arena),
        .statement = record_seq(session->recorder),
        .timeout_ms = session->grant->rule->approval_timeout_ms,
    };
    struct buf parameters = {0};

    for (size_t i = 0; i < executions->count; i++) {
        buf_putc(&parameters, i ? ',' : '[');
        buf_puts(&parameters, executions->items[i]);
    }
    buf_putc(&parameters, ']');
    card.parameters_json = arena_keep(session->arena, &parameters);
    return link_ask_approval(session->setup->link, &card, id);
}

static bool still_wanted(const struct session *session)
{
    if (watchdog_take_cancel(session->watchdog))
        return upstream_interrupted(session->upstream, INTERRUPT_CANCEL, session->outcome);
    if (client_failure(session->client) || client_hung_up(session->client))
        return input_client_left(session);
    return input_keep_current(session);
}

/* APPROVAL_WITHDRAWN comes with its cause in the outcome. */
static enum approval_outcome await_answer(const struct session *session)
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
    if (outcome == APPROVAL_PENDING)
        link_withdraw_approval(link);
    return APPROVAL_WITHDRAWN;
}

static bool explain_refusal(const struct session *session, enum approval_outcome outcome)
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
    return outcome_refuse(session->outcome, refusals[outcome].reason, refusals[outcome].sqlstate,
                          "%s: %s. It did not run", refusals[outcome].reason,
                          refusals[outcome].advice);
}

static bool is_next_in_batch(const struct session *session, const struct call *call)
{
    const struct approved_batch *batch = session->approved;

    return batch->used < batch->executions.count && !strcmp(batch->sql, call->statement->source) &&
           !strcmp(batch->executions.items[batch->used],
                   parameters_json(call->parameters, call->parameter_count, session->arena));
}

static bool put_to_operator(const struct session *session, const struct call *call,
                            const struct verdict *verdict)
{
    char id[APPROVAL_ID_SIZE];
    struct fault notice;

    if (call->pipelined && !gather_batch(session))
        return false;
    if (!session->grant->policy)
        return grant_refuse_no_policy(session->outcome);

    enum approval_outcome outcome = ask(session, call, verdict, id);
    if (outcome == APPROVAL_PENDING) {
        fault_set(&notice, "00000", "waiting for approval %s: a person has %g s to answer", id,
                  (double)session->grant->rule->approval_timeout_ms / 1000);
        wire_put_fault(client_out(session->client), WIRE_NOTICE, &notice);
        client_flush(session->client);
        outcome = await_answer(session);
    }
    return outcome == APPROVAL_APPROVED ? true : explain_refusal(session, outcome);
}

bool approval_obtain(const struct session *session, const struct call *call,
                     const struct verdict *verdict)
{
    struct approved_batch *batch = session->approved;

    if (!is_next_in_batch(session, call)) {
        approval_forget(batch);
        batch->sql = arena_strdup(&batch->arena, call->statement->source);
        add_execution(batch, call->parameters, call->parameter_count);
        if (!put_to_operator(session, call, verdict)) {
            approval_forget(batch);
            return false;
        }
    }
    batch->used++;
    return true;
}
