/*
 * Parse, Bind, Describe, Execute, Close and Flush. A client expects no answer before its Sync or
 * Flush, so Parse, Describe and Execute are served once the next message has begun to arrive. A
 * look at it often saves a round trip to the host.
 */
#include "proxy/gateway/session/extended.h"

#include "base/bounds.h"
#include "proxy/gateway/session/forms.h"
#include "proxy/gateway/session/input.h"
#include "proxy/gateway/session/parameters.h"
#include "proxy/gateway/session/pipeline.h"
#include "proxy/gateway/session/reply.h"
#include "proxy/gateway/session/transaction.h"

#include <inttypes.h>
#include <string.h>

/* Both fail the request if they find none. */
static struct prepared *find_statement(const struct session *session, const char *name)
{
    struct prepared *prepared = prepared_find(session->portals, name);

    if (!prepared)
        outcome_fail(session->outcome, "26000", "prepared statement \"%.64s\" does not exist",
                     name);
    return prepared;
}

static struct portal *find_portal(const struct session *session, const char *name)
{
    struct portal *portal = portal_find(session->portals, name);

    if (!portal)
        outcome_fail(session->outcome, "34000", "portal \"%.64s\" does not exist", name);
    return portal;
}

static bool sync_is_next(const struct session *session)
{
    return *client_unread(session->client).data == 'S';
}

static bool refuse_too_many(const struct session *session, const char *what)
{
    return outcome_fail(session->outcome, "54000",
                        "limit_exceeded: a connection holds at most %d %s; close some",
                        MAX_PREPARED, what);
}

static bool describe_statement(const struct session *session, struct prepared *prepared)
{
    struct parameter *parameters =
        arena_array(session->arena, prepared->type_count, sizeof *parameters);
    const struct call call = {prepared->statement, parameters, prepared->type_count,
                              .plan = prepared_plan(prepared)};
    struct description description;

    for (size_t i = 0; i < prepared->type_count; i++)
        parameters[i].type = prepared->types[i];
    if (!forms_describe(session, &call, &description))
        return false;
    for (size_t i = 0; i < prepared->type_count; i++)
        if (prepared->types[i] == OID_UNSPECIFIED)
            prepared->types[i] =
                description.parameter_types ? description.parameter_types[i] : OID_TEXT;
    prepared_remember_columns(prepared, description.columns);
    return true;
}

static void declare_types(struct prepared *prepared, struct wire_parse *parse)
{
    size_t count = parameters_declared(prepared->statement, parse);

    if (count > prepared->type_capacity) {
        prepared->types = arena_array(&prepared->arena, count, sizeof *prepared->types);
        prepared->type_capacity = count;
    }
    prepared->type_count = count;
    prepared->is_described = false;
    parameters_read_types(parse, prepared->types, count);
}

/* Drivers parse the same unnamed text again and again, and its facts do not change. */
static struct prepared *prepare(const struct session *session, const struct wire_parse *parse)
{
    struct prepared *prepared = prepared_find(session->portals, parse->name);

    if (prepared && prepared->users == 1 && strcmp(prepared->statement->source, parse->sql) == 0)
        return prepared;
    prepared = prepared_add(session->portals, parse->name);
    prepared->statement = statement_analyse_for(&upstream_info(session->upstream)->facts,
                                                parse->sql, strlen(parse->sql), &prepared->arena);
    return prepared;
}

bool extended_parse(const struct session *session, struct wire_reader body)
{
    struct portals *table = session->portals;
    struct wire_parse parse;

    if (!wire_read_parse(body, &parse))
        return input_malformed(session, "malformed Parse message");
    if (*parse.name && prepared_find(table, parse.name))
        return outcome_fail(session->outcome, "42P05",
                            "prepared statement \"%.64s\" already exists", parse.name);
    if (*parse.name && prepared_are_full(table))
        return refuse_too_many(session, "prepared statements");

    struct prepared *prepared = prepare(session, &parse);
    declare_types(prepared, &parse);
    /* A Parse by itself is how a client asks whether the host accepts the statement. */
    if (!gate_admit(session, prepared->statement) ||
        (sync_is_next(session) && !describe_statement(session, prepared))) {
        prepared_close(table, prepared->name);
        return false;
    }
    wire_put_empty(client_out(session->client), WIRE_PARSE_COMPLETE);
    return true;
}

bool extended_bind(const struct session *session, struct wire_reader body)
{
    struct portals *table = session->portals;
    struct wire_bind bind;

    if (!wire_read_bind(body, &bind))
        return input_malformed(session, "malformed Bind message");

    struct prepared *prepared = find_statement(session, bind.statement);
    if (!prepared)
        return false;
    if (bind.value_count != prepared->type_count)
        return outcome_fail(session->outcome, "08P01",
                            "bind message supplies %zu parameters, but the statement takes %zu",
                            bind.value_count, prepared->type_count);
    if (*bind.portal && portal_find(table, bind.portal))
        return outcome_fail(session->outcome, "42P03", "portal \"%.64s\" already exists",
                            bind.portal);
    if (*bind.portal && portals_are_full(table))
        return refuse_too_many(session, "portals");
    /* Only its type tells what a binary value means, to the operator and to most hosts. */
    if (parameters_lack_types(&bind, prepared->types) && !describe_statement(session, prepared))
        return false;

    struct portal *portal = portal_add(table, bind.portal, prepared);
    bind.values.at = arena_copy(&portal->arena, bind.values.at, bind.values.left);
    portal->parameters =
        parameters_read(&bind, prepared->types, prepared->type_count, &portal->arena);
    portal->format_count = bind.result_formats.count;
    portal->formats = parameters_read_formats(&bind, &portal->arena);
    if (!parameters_check(portal->parameters, bind.value_count, session->outcome)) {
        portal_close(table, bind.portal);
        return false;
    }
    wire_put_empty(client_out(session->client), WIRE_BIND_COMPLETE);
    return true;
}

static void put_columns(const struct session *session, struct columns columns,
                        const struct portal *portal)
{
    if (!columns_describe_rows(columns))
        wire_put_empty(client_out(session->client), WIRE_NO_DATA);
    else
        wire_put_row_description(client_out(session->client), columns.items, columns.count,
                                 portal ? portal->formats : NULL,
                                 portal ? portal->format_count : 0);
}

static bool execute_is_next(const struct session *session, const struct portal *portal)
{
    struct wire_value unread = client_unread(session->client);
    struct wire_execute execute;
    struct wire_message next;

    return wire_peek_message(unread.data, unread.length, &next) == WIRE_COMPLETE &&
           next.type == 'E' && wire_read_execute(next.body, &execute) &&
           !strcmp(execute.portal, portal->name);
}

static bool describe_portal(const struct session *session, const char *name)
{
    struct portal *portal = find_portal(session, name);

    if (!portal)
        return false;
    /* The run will tell the columns. A COPY has none, which must be said before its data. */
    if (!portal->has_run && !portal->prepared->statement->copy &&
        execute_is_next(session, portal)) {
        portal->owes_description = true;
        return true;
    }
    if (!portal->has_run && !describe_statement(session, portal->prepared))
        return false;
    put_columns(session, portal->prepared->columns, portal);
    return true;
}

bool extended_describe(const struct session *session, struct wire_reader body)
{
    struct wire_target target;

    if (!wire_read_target(body, &target))
        return input_malformed(session, "malformed Describe message");
    if (target.is_portal)
        return describe_portal(session, target.name);

    struct prepared *prepared = find_statement(session, target.name);
    if (!prepared || !describe_statement(session, prepared))
        return false;
    wire_put_parameter_description(client_out(session->client), prepared->types,
                                   prepared->type_count);
    put_columns(session, prepared->columns, NULL);
    return true;
}

/* The types that the client counts on, unless it is about to be told them and can take any. */
static const struct columns *promised_columns(const struct portal *portal)
{
    bool chose_by_type = portal->format_count > 1;

    if (!portal->prepared->is_described || (portal->owes_description && !chose_by_type))
        return NULL;
    return &portal->prepared->columns;
}

/* Without a row limit the rows go straight out; with one they stay in the portal. */
static bool run_portal(const struct session *session, struct portal *portal, bool in_parts)
{
    struct prepared *prepared = portal->prepared;
    struct row_stream stream = {session->client, portal->owes_description};
    struct result result = {
        .rows = session->rows,
        .formats = portal->formats,
        .format_count = portal->format_count,
        .drain = in_parts ? NULL : reply_drain,
        .context = &stream,
    };
    const struct fault *cut;
    const struct call call = {
        .statement = prepared->statement,
        .parameters = portal->parameters,
        .parameter_count = prepared->type_count,
        .described = promised_columns(portal),
        .plan = prepared_plan(prepared),
        .pipelined = !sync_is_next(session),
        .in_parts = in_parts,
    };

    if (call.pipelined && !pipeline_start_flight(session, &call, &result))
        return false;
    if (!forms_execute(session, &call, &result, &cut))
        return false;
    if (!in_parts)
        reply_rows(&result);
    if (!portal_keep(portal, &result, cut, session->grant))
        return outcome_fatal(session->outcome, "XX000", "a portal's rows are damaged");
    /* The description may still be due. */
    reply_rows(&result);
    if (stream.needs_description)
        wire_put_empty(client_out(session->client), WIRE_NO_DATA);
    if (!call.described)
        prepared_remember_columns(prepared, result.columns);
    return true;
}

/* Serves a portal from its capped buffer. */
static bool send_part(const struct session *session, struct portal *portal, uint32_t max_rows)
{
    uint64_t left = portal->position < portal->row_count ? portal->row_count - portal->position : 0;
    /* PostgreSQL finds the end of a query's rows only by reading past it. */
    bool suspends =
        max_rows && max_rows < left + (portal->prepared->statement->kind != STATEMENT_SESSION);
    uint64_t count = suspends ? max_rows : left;

    if (!suspends && portal->cut && strcmp(portal->cut->sqlstate, "01000") != 0)
        return outcome_fail(session->outcome, portal->cut->sqlstate, "%s", portal->cut->message);
    for (uint64_t i = 0; i < count; i++) {
        struct wire_value row = portal_row(portal, ++portal->position);

        reply_bytes(session->client, row.data, row.length);
    }
    if (suspends) {
        wire_put_empty(client_out(session->client), WIRE_PORTAL_SUSPENDED);
        return true;
    }
    /* As PostgreSQL does, a SELECT counts the rows of this last part. */
    bool counts = portal->tag && strncmp(portal->tag, "SELECT ", strlen("SELECT ")) == 0 &&
                  columns_describe_rows(portal->prepared->columns);
    portal->position = portal->row_count + 1;
    reply_complete(session->client,
                   counts ? arena_printf(session->arena, "SELECT %" PRIu64, count) : portal->tag,
                   portal->cut);
    return true;
}

bool extended_execute(const struct session *session, struct wire_reader body)
{
    struct wire_execute execute;

    if (!wire_read_execute(body, &execute))
        return input_malformed(session, "malformed Execute message");

    struct portal *portal = find_portal(session, execute.portal);
    if (!portal)
        return false;
    if (portal->has_run) {
        if (!transaction_admits(session->transaction, portal->prepared->statement))
            return false;
        if (!forms_check_portal(session, portal))
            return false;
        if (!columns_describe_rows(portal->prepared->columns) && portal->tag)
            return outcome_fail(session->outcome, "55000", "portal \"%.64s\" has already run",
                                portal->name);
        return send_part(session, portal, execute.max_rows);
    }
    if (!run_portal(session, portal, execute.max_rows != 0)) {
        /* Its outcome may be unknown, so it must never run a second time. */
        portal_close(session->portals, portal->name);
        return false;
    }
    if (execute.max_rows)
        return send_part(session, portal, execute.max_rows);
    reply_complete(session->client, portal->tag, portal->cut);
    portal->cut = NULL;
    return true;
}

bool extended_close(const struct session *session, struct wire_reader body)
{
    struct wire_target target;

    if (!wire_read_target(body, &target))
        return input_malformed(session, "malformed Close message");
    (target.is_portal ? portal_close : prepared_close)(session->portals, target.name);
    wire_put_empty(client_out(session->client), WIRE_CLOSE_COMPLETE);
    return true;
}

bool extended_flush(const struct session *session, struct wire_reader body)
{
    if (!wire_at_end(&body))
        return input_malformed(session, "malformed Flush message");
    client_flush(session->client);
    return true;
}
