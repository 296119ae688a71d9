/*
 * Reads ahead for executions of this form, which extended.c serves without the host and without
 * fail: [Parse of the unnamed statement] Bind [Describe] Execute, all of the unnamed portal.
 */
#include "proxy/gateway/session/pipeline.h"

#include "base/bounds.h"
#include "base/clock.h"
#include "proxy/gateway/session/flight.h"
#include "proxy/gateway/session/gate.h"
#include "proxy/gateway/session/parameters.h"
#include "proxy/gateway/session/portals.h"

#include <string.h>

struct reading {
    const struct session *session; /* with the flight's arena */
    size_t offset;                 /* in the unread input */
    /* The unnamed statement, once a Parse that was read ahead has replaced it. */
    const struct statement *statement;
    uint32_t *types;
    size_t type_count;
};

static bool peek(const struct session *session, size_t offset, struct wire_message *message)
{
    struct wire_value unread = client_unread(session->client);

    return wire_peek_message(unread.data + offset, unread.length - offset, message) ==
           WIRE_COMPLETE;
}

static bool may_start_flight(const struct session *session)
{
    const struct host *host = upstream_host(session->upstream);

    return host && host_takes_flights(host) && !flight_is_out(session->flight);
}

/* A client expects no answer before its Sync or Flush, so this holds nobody up. */
void pipeline_await(const struct session *session)
{
    struct wire_message message;
    size_t offset = 0, executions = 0;

    if (!may_start_flight(session))
        return;
    int64_t deadline_ms = clock_ms() + FLIGHT_GATHERING_MS;
    while (executions <= MAX_FLIGHT_STATEMENTS) {
        if (peek(session, offset, &message)) {
            if (!message.type || !strchr("PBDE", message.type))
                return;
            executions += message.type == 'E';
            offset += message.size;
            continue;
        }
        if (client_unread(session->client).length > MAX_FLIGHT_BYTES || clock_ms() >= deadline_ms)
            return;
        if (!client_receive(session->client))
            return;
    }
}

/* Passes over the next message if it is of this type. */
static bool take(struct reading *reading, char type, struct wire_reader *body)
{
    struct wire_message message;

    if (!peek(reading->session, reading->offset, &message) || message.type != type ||
        reading->offset + message.size > MAX_FLIGHT_BYTES)
        return false;
    reading->offset += message.size;
    *body = message.body;
    return true;
}

static bool read_parse(struct reading *reading, struct wire_reader body)
{
    const struct session *session = reading->session;
    struct wire_parse parse;

    if (!wire_read_parse(body, &parse) || *parse.name)
        return false;
    if (!reading->statement || strcmp(reading->statement->source, parse.sql) != 0)
        reading->statement = statement_analyse_for(&upstream_info(session->upstream)->facts,
                                                   parse.sql, strlen(parse.sql), session->arena);
    reading->type_count = parameters_declared(reading->statement, &parse);
    reading->types = arena_array(session->arena, reading->type_count, sizeof *reading->types);
    parameters_read_types(&parse, reading->types, reading->type_count);
    return true;
}

static bool read_bind(const struct reading *reading, const struct wire_bind *bind,
                      struct call *call)
{
    const struct session *session = reading->session;
    const uint32_t *types = reading->types;
    struct outcome ignored = {0};

    *call = (struct call){reading->statement, .parameter_count = reading->type_count};
    if (*bind->statement || !reading->statement) {
        struct prepared *prepared = prepared_find(session->portals, bind->statement);

        if (!prepared)
            return false;
        *call = (struct call){prepared->statement, .parameter_count = prepared->type_count,
                              .plan = prepared_plan(prepared)};
        types = prepared->types;
    }
    if (*bind->portal || bind->value_count != call->parameter_count ||
        parameters_lack_types(bind, types))
        return false;
    call->parameters = parameters_read(bind, types, call->parameter_count, session->arena);
    return parameters_check(call->parameters, call->parameter_count, &ignored);
}

static bool read_execute(struct reading *reading)
{
    struct wire_reader body;
    struct wire_target target;
    struct wire_execute execute;
    struct wire_message next;

    if (take(reading, 'D', &body) &&
        (!wire_read_target(body, &target) || !target.is_portal || *target.name))
        return false;
    if (!take(reading, 'E', &body) || !wire_read_execute(body, &execute) || *execute.portal)
        return false;
    /* To serve an Execute takes the next message, and no wait may come while the flight is out. */
    return peek(reading->session, reading->offset, &next);
}

static bool board_next(struct reading *reading)
{
    const struct session *session = reading->session;
    struct call *call = arena_alloc(session->arena, sizeof *call);
    struct wire_reader body;
    struct wire_bind bind;
    bool parses = take(reading, 'P', &body);

    if (parses && !read_parse(reading, body))
        return false;
    if (!take(reading, 'B', &body) || !wire_read_bind(body, &bind))
        return false;
    /* The gate's decision on the execution stands for that on the Parse. */
    if (parses && *bind.statement)
        return false;
    if (!read_bind(reading, &bind, call) || !read_execute(reading))
        return false;
    return gate_board(session, call, parameters_read_formats(&bind, session->arena),
                      bind.result_formats.count);
}

bool pipeline_start_flight(const struct session *session, const struct call *call,
                           const struct result *result)
{
    struct wire_message next;

    if (!may_start_flight(session) || !peek(session, 0, &next) ||
        (next.type != 'P' && next.type != 'B'))
        return true;
    /* Tickets outlast this message, and so the session's own arena. */
    struct session ahead = *session;
    struct reading reading = {&ahead};

    ahead.arena = flight_clear(session->flight);
    bool goes_on = gate_board(&ahead, call, result->formats, result->format_count);
    while (goes_on)
        goes_on = board_next(&reading);
    if (flight_count(session->flight) > 1)
        return gate_record_flight(session);
    flight_clear(session->flight);
    return true;
}
