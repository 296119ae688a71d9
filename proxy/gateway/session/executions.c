/* Reads ahead of a pipelined write, to find the executions that one card can show. */
#include "proxy/gateway/session/executions.h"

#include "base/bounds.h"
#include "proxy/gateway/session/input.h"
#include "proxy/gateway/session/parameters.h"
#include "proxy/gateway/session/transaction.h"

#include <string.h>

static void add_execution(struct executions *executions, const struct parameter *parameters,
                          size_t count)
{
    *ARENA_PUSH(&executions->arena, executions->items, executions->count) = (struct execution){
        parameters, count, parameters_json(parameters, count, &executions->arena)};
}

/* What the messages read ahead would have done by now. It only fills the card: each execution is
 * compared with the card again when its turn comes. */
struct lookahead {
    struct executions *executions;
    const char *statement; /* the name last parsed with the batch's text */
    const uint32_t *types;
    size_t type_count;
    struct wire_bind bind;
    bool is_bound;
};

static bool follow_parse(struct lookahead *ahead, struct wire_reader body)
{
    struct wire_parse parse;

    if (!wire_read_parse(body, &parse) || strcmp(parse.sql, ahead->executions->sql) != 0)
        return false;

    uint32_t *types = arena_array(&ahead->executions->arena, parse.type_count, sizeof *types);
    for (size_t i = 0; i < parse.type_count; i++)
        types[i] = wire_get_u32(&parse.types);
    ahead->statement = arena_strdup(&ahead->executions->arena, parse.name);
    ahead->types = types;
    ahead->type_count = parse.type_count;
    return true;
}

static bool follow_bind(const struct session *session, struct lookahead *ahead,
                        struct wire_reader body)
{
    body.at = arena_copy(&ahead->executions->arena, body.at, body.left);
    if (!wire_read_bind(body, &ahead->bind))
        return false;
    ahead->is_bound = true;
    if (ahead->statement && strcmp(ahead->statement, ahead->bind.statement) == 0)
        return true;

    const struct prepared *prepared = prepared_find(session->portals, ahead->bind.statement);
    if (!prepared || strcmp(prepared->statement->source, ahead->executions->sql) != 0)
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
        return follow_parse(ahead, message->body);
    if (message->type == 'B')
        return follow_bind(session, ahead, message->body);
    if (message->type != 'E')
        return true;
    if (!ahead->is_bound)
        return false;
    ahead->is_bound = false;
    add_execution(
        ahead->executions,
        parameters_read(&ahead->bind, ahead->types, ahead->type_count, &ahead->executions->arena),
        ahead->bind.value_count);
    return true;
}

/* A client expects no answer before its Sync or Flush, so waiting for those holds nobody up. */
static bool read_ahead(const struct session *session, struct executions *executions)
{
    struct lookahead ahead = {executions};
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
    return ok;
}

bool executions_gather(const struct session *session, const struct call *call,
                       struct executions *executions)
{
    executions->sql = arena_strdup(&executions->arena, call->statement->source);
    add_execution(executions, call->parameters, call->parameter_count);
    return call->pipelined ? read_ahead(session, executions) : true;
}

const char *executions_json(const struct executions *executions, struct arena *arena)
{
    struct buf json = {0};

    for (size_t i = 0; i < executions->count; i++) {
        buf_putc(&json, i ? ',' : '[');
        buf_puts(&json, executions->items[i].json);
    }
    buf_putc(&json, ']');
    return arena_keep(arena, &json);
}
