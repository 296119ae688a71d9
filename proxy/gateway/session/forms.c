/* DECLARE, PREPARE and EXECUTE, on the portals and prepared statements that the protocol uses. */
#include "proxy/gateway/session/forms.h"

#include "base/bounds.h"
#include "policy/wrapper.h"
#include "proxy/gateway/session/cursors.h"
#include "proxy/gateway/session/parameters.h"
#include "proxy/gateway/session/transaction.h"

#include <inttypes.h>
#include <string.h>

static enum wrapper_kind form_of(const struct statement *statement)
{
    return statement->kind == STATEMENT_REFUSED ? WRAPPER_NONE : wrapper_kind(statement);
}

/* ---- Cursors ---- */

static bool can_declare(const struct session *session, const struct wrapper *declare)
{
    if (!declare->is_held && !transaction_is_block(session->transaction))
        return outcome_fail(session->outcome, "25P01",
                            "DECLARE CURSOR can only be used in transaction blocks; send BEGIN "
                            "first, or declare it WITH HOLD");
    if (portal_find(session->portals, declare->name))
        return outcome_fail(session->outcome, "42P03", "cursor \"%.64s\" already exists",
                            declare->name);
    if (portals_are_full(session->portals))
        return outcome_fail(session->outcome, "54000",
                            "limit_exceeded: a connection holds at most %d cursors; CLOSE some",
                            MAX_PREPARED);
    return true;
}

/* The query runs at once, so the cursor sees the rows of this moment and holds nothing on the host.
 * A client that asks for binary rows of the DECLARE itself will do so for each FETCH. */
static bool declare(const struct session *session, const struct call *call, struct result *answer)
{
    const struct wrapper *wrapper = call->statement->wrapper;
    bool keeps_binary = wrapper->is_binary || result_format(answer, 0) == WIRE_BINARY;
    struct result result = {
        .rows = session->rows, .formats = &cursors_binary, .format_count = keeps_binary};
    struct call query = *call;
    const struct fault *cut;

    if (!can_declare(session, wrapper))
        return gate_fail(session, call->statement);
    query.described = NULL;
    query.in_parts = true;
    if (!gate_execute(session, &query, &result, &cut))
        return false;

    struct prepared *prepared = prepared_new();
    struct portal *cursor = portal_add(session->portals, wrapper->name, prepared);

    prepared->statement = wrapper_unwrap(call->statement, &prepared->arena);
    prepared_remember_columns(prepared, result.columns);
    cursor->formats = result.formats;
    cursor->format_count = result.format_count;
    cursor->is_binary = wrapper->is_binary;
    cursor->outlives_commit = wrapper->is_held;
    cursor->forbids_scroll = wrapper->forbids_scroll;
    if (!portal_keep(cursor, &result, cut, session->grant))
        return outcome_fatal(session->outcome, "XX000", "a cursor's rows are damaged");
    answer->tag = "DECLARE CURSOR";
    return true;
}

bool forms_check_portal(const struct session *session, struct portal *portal)
{
    if (portal->generation == session->grant->generation)
        return true;
    const struct statement *statement = portal->prepared->statement;
    const struct prepared *executed =
        form_of(statement) == WRAPPER_EXECUTE
            ? prepared_find(session->portals, statement->wrapper->name)
            : NULL;

    if (!gate_readmit(session, executed ? executed->statement : statement, portal->generation))
        return false;

    const struct policy_rule *rule = session->grant->rule;

    portal->generation = session->grant->generation;
    if (!portal->is_capped || portal->row_count <= rule->max_rows)
        return true;

    struct fault *cut = arena_alloc(&portal->arena, sizeof *cut);

    fault_set(cut, rule->error_on_row_limit ? "54000" : "01000",
              "%sresult truncated at %" PRIu64
              " rows (maxRowsPerQuery, which a new policy has lowered)",
              rule->error_on_row_limit ? "result_too_large: " : "", rule->max_rows);
    portal->cut = cut;
    portal->row_count = rule->max_rows;
    if (portal->position > portal->row_count)
        portal->position = portal->row_count + 1;
    return true;
}

/* The cursor that a FETCH or MOVE reads, if it is there. */
static struct portal *cursor_of(const struct session *session, const struct statement *statement)
{
    const struct session_command *command = statement->commands;

    if (statement->kind != STATEMENT_SESSION || !statement->command_count ||
        (command->kind != COMMAND_FETCH && command->kind != COMMAND_MOVE))
        return NULL;
    struct portal *portal = portal_find(session->portals, command->name);

    return portal && portal->has_run ? portal : NULL;
}

/* ---- Prepared statements ---- */

/* Asks the host, and settles the types that are still open. */
static bool describe_prepared(const struct session *session, struct prepared *prepared,
                              struct description *description)
{
    struct parameter *parameters =
        arena_array(session->arena, prepared->type_count, sizeof *parameters);
    const struct call call = {prepared->statement, parameters, prepared->type_count,
                              .plan = &prepared->plan};

    for (size_t i = 0; i < prepared->type_count; i++)
        parameters[i].type = prepared->types[i];
    if (!gate_describe(session, &call, description))
        return false;
    for (size_t i = 0; i < prepared->type_count && description->parameter_types; i++)
        if (prepared->types[i] == OID_UNSPECIFIED)
            prepared->types[i] = description->parameter_types[i];
    return true;
}

static bool can_prepare(const struct session *session, const char *name)
{
    if (prepared_find(session->portals, name))
        return outcome_fail(session->outcome, "42P05",
                            "prepared statement \"%.64s\" already exists", name);
    if (prepared_are_full(session->portals))
        return outcome_fail(session->outcome, "54000",
                            "limit_exceeded: a connection holds at most %d prepared statements; "
                            "DEALLOCATE some",
                            MAX_PREPARED);
    return true;
}

static bool prepare(const struct session *session, const struct statement *statement,
                    struct result *answer)
{
    const struct wrapper *wrapper = statement->wrapper;
    struct description types = {0}, description;

    if (!can_prepare(session, wrapper->name))
        return gate_fail(session, statement);
    /* A type can be a table's row type, so its name passes the gate too. */
    if (wrapper->item_count) {
        const struct call call = {.statement = wrapper_select_types(statement, session->arena)};

        if (!gate_describe(session, &call, &types))
            return false;
    }

    struct prepared *prepared = prepared_add(session->portals, wrapper->name);
    size_t count = statement->parameter_count > types.columns.count ? statement->parameter_count
                                                                    : types.columns.count;

    prepared->statement = wrapper_unwrap(statement, &prepared->arena);
    prepared->types = arena_array(&prepared->arena, count, sizeof *prepared->types);
    prepared->type_count = prepared->type_capacity = count;
    for (size_t i = 0; i < types.columns.count; i++)
        prepared->types[i] = types.columns.items[i].type;
    if (!describe_prepared(session, prepared, &description)) {
        prepared_close(session->portals, wrapper->name);
        return false;
    }
    answer->tag = "PREPARE";
    return true;
}

/* NULL if the EXECUTE does not fit any. */
static struct prepared *find_prepared(const struct session *session, const struct wrapper *execute)
{
    struct prepared *prepared = prepared_find(session->portals, execute->name);

    if (!prepared)
        outcome_fail(session->outcome, "26000", "prepared statement \"%.64s\" does not exist",
                     execute->name);
    else if (!wrapper_can_prepare(prepared->statement))
        outcome_fail(session->outcome, "0A000",
                     "EXECUTE runs a query, INSERT, UPDATE, DELETE or MERGE; send this statement "
                     "itself");
    else if (prepared->type_count != execute->item_count)
        outcome_fail(session->outcome, "42601",
                     "wrong number of parameters for prepared statement \"%.64s\": it takes %zu",
                     execute->name, prepared->type_count);
    else
        return prepared;
    return NULL;
}

/* An error's position in the prepared text means nothing in the EXECUTE. Returns false. */
static bool fail_without_position(const struct session *session)
{
    session->outcome->error.fault.position = 0;
    return false;
}

static bool read_arguments(const struct session *session, const struct result *result,
                           struct parameter *parameters, size_t count)
{
    struct wire_message row;
    const char *bytes = arena_copy(session->arena, buf_text(result->rows), result->rows->length);
    bool is_one_row = result->row_count == 1 && result->cut == RESULT_WHOLE &&
                      wire_peek_message(bytes, result->rows->length, &row) == WIRE_COMPLETE;

    result->rows->length = 0;
    if (!is_one_row || wire_get_u16(&row.body) != count)
        return outcome_fail(session->outcome, "42601",
                            "each argument of EXECUTE must give one value");
    for (size_t i = 0; i < count; i++)
        parameters[i].value = wire_get_value(&row.body);
    return parameters_check(parameters, count, session->outcome);
}

/* The host computes the arguments once, in a SELECT of their own. Strings need no computing. */
static bool compute_arguments(const struct session *session, const struct call *call,
                              struct parameter *parameters)
{
    const struct wrapper *wrapper = call->statement->wrapper;
    const char **casts = arena_array(session->arena, wrapper->item_count, sizeof *casts);
    bool are_constants = true;

    for (size_t i = 0; i < wrapper->item_count; i++) {
        const struct wire_type *type = wire_type_by_oid(parameters[i].type);
        const char *constant = wrapper_constant(wrapper, i, session->arena);

        casts[i] = type ? type->name : NULL;
        parameters[i].value = (struct wire_value){constant, constant ? strlen(constant) : 0};
        are_constants &= constant != NULL;
    }
    if (are_constants)
        return gate_admit(session, call->statement);

    const struct call select = {wrapper_select_arguments(call->statement, casts, session->arena),
                                call->parameters, call->parameter_count};
    struct result result = {.rows = session->rows};
    const struct fault *cut;

    if (!gate_execute(session, &select, &result, &cut))
        return false;
    return read_arguments(session, &result, parameters, wrapper->item_count);
}

static bool execute(const struct session *session, const struct call *call, struct result *result,
                    const struct fault **cut)
{
    struct prepared *prepared = find_prepared(session, call->statement->wrapper);

    if (!prepared)
        return gate_fail(session, call->statement);

    struct parameter *parameters =
        arena_array(session->arena, prepared->type_count, sizeof *parameters);
    struct call run = *call;

    for (size_t i = 0; i < prepared->type_count; i++)
        parameters[i].type = prepared->types[i];
    if (!compute_arguments(session, call, parameters))
        return false;
    run.statement = prepared->statement;
    run.parameters = parameters;
    run.parameter_count = prepared->type_count;
    run.plan = &prepared->plan;
    run.detail = arena_printf(session->arena, "EXECUTE %s", prepared->name);
    return gate_execute(session, &run, result, cut) ? true : fail_without_position(session);
}

/* ---- The interface ---- */

bool forms_foresee(const struct session *session, const struct statement *statement,
                   struct foresight *foresight, struct arena *arena)
{
    if (!gate_foresee(session, statement, foresight, arena))
        return false;
    if (form_of(statement) != WRAPPER_EXECUTE)
        return true;

    const struct prepared *prepared = prepared_find(session->portals, statement->wrapper->name);

    if (prepared && !gate_foresee(session, prepared->statement, foresight, arena))
        return fail_without_position(session);
    return true;
}

bool forms_describe(const struct session *session, const struct call *call,
                    struct description *description)
{
    const struct statement *statement = call->statement;
    enum wrapper_kind form = form_of(statement);
    struct portal *cursor = cursor_of(session, statement);
    struct description executed = {0};

    *description = (struct description){0};
    if (form == WRAPPER_PREPARE)
        return gate_admit(session, statement);
    if (!gate_describe(session, call, description))
        return false;
    if (cursor && statement->commands->kind == COMMAND_FETCH)
        description->columns = cursor->prepared->columns;
    if (form == WRAPPER_NONE)
        return true;

    struct prepared *prepared =
        form == WRAPPER_EXECUTE ? prepared_find(session->portals, statement->wrapper->name) : NULL;

    if (prepared && wrapper_can_prepare(prepared->statement) &&
        !describe_prepared(session, prepared, &executed))
        return fail_without_position(session);
    description->columns = executed.columns;
    return true;
}

bool forms_execute(const struct session *session, const struct call *call, struct result *result,
                   const struct fault **cut)
{
    enum wrapper_kind form = form_of(call->statement);

    *cut = NULL;
    if (form == WRAPPER_DECLARE)
        return declare(session, call, result);
    if (form == WRAPPER_PREPARE)
        return prepare(session, call->statement, result);
    if (form == WRAPPER_EXECUTE)
        return execute(session, call, result, cut);

    struct portal *cursor = cursor_of(session, call->statement);

    if (cursor && !forms_check_portal(session, cursor))
        return fail_without_position(session);
    if (!gate_execute(session, call, result, cut))
        return false;
    if (cursor && cursor->position > cursor->row_count)
        *cut = cursor->cut;
    return true;
}
