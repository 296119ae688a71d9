/* Describes and runs a client's statement. Rows pass through as the server framed them. */
#include "translator/postgres/postgres.h"

#include "base/memory.h"
#include "base/text.h"
#include "policy/copy.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Dropping this much costs more than a cancel does. */
enum { MAX_DROPPED_BYTES = 8 * 1024 * 1024 };

/* A named statement on the server, and what it was prepared for. */
struct host_plan {
    char name[32];
    bool prepared;
    uint64_t generation;
    struct buf key; /* the parts of key_part, each with its NUL */
    size_t type_count;
    uint32_t types[];
};

struct run {
    struct postgres *pg;
    const struct host_request *request;
    struct result *result;
    struct host_plan *plan; /* or NULL */
    size_t step;            /* of the statement in its batch */
    uint64_t dropped_bytes;
    bool changed;   /* the columns are not those that were described */
    bool abandoned; /* Levee cancelled it, having all the rows that it can use */
};

static bool takes_limit(const struct host_request *request)
{
    const struct statement *statement = request->statement;

    return request->read_only && !statement->explain && statement->limit.form != ROW_LIMIT_UNKNOWN;
}

/* The row cap becomes the LIMIT, with one row more to tell that there are more. Unlike a cursor or
 * a row limit on Execute, that keeps parallel plans and lets a sort hold only its first rows. */
bool postgres_edit(struct host *host, struct host_request *request, struct editor *editor,
                   struct host_error *error)
{
    const struct row_limit *limit = &request->statement->limit;
    /* A statement that is only described gets the text that it will run with, to keep its plan. */
    uint64_t cap = request->max_rows ? request->max_rows : request->rule->max_rows;
    unsigned long long rows = cap < INT64_MAX ? cap + 1 : INT64_MAX;

    if (host->info.shares_backend && !pool_admits(postgres_of(host), request, error))
        return false;
    shapes_edit(postgres_of(host), request, editor);
    if (request->statement->copy && request->statement->copy->loads)
        postgres_edit_load(request->statement, editor);
    if (!takes_limit(request))
        return true;
    if (limit->form == ROW_LIMIT_ABSENT)
        editor_insert(editor, limit->span.start, arena_printf(editor->arena, " LIMIT %llu ", rows));
    else if (limit->form == ROW_LIMIT_EXPRESSION)
        /* LEAST passes over NULL, which as a limit means all. The cast keeps $1 a bigint. */
        editor_wrap(editor, limit->span, " LEAST((",
                    arena_printf(editor->arena, ")::pg_catalog.int8, %llu) ", rows));
    else if (limit->count > rows)
        editor_replace(editor, limit->span, arena_printf(editor->arena, " %llu ", rows));
    return true;
}

/*
 * The strings that a plan was made for, in turn, and then NULL. A policy shapes a plan through the
 * final text alone. The schemas that were checked count too, because the server keeps a prepared
 * statement on its tables and functions when new ones come to hide them.
 */
static const char *key_part(const struct host_request *request, size_t part)
{
    const struct host_facts *facts = request->facts;
    size_t tables = request->statement->table_count;

    if (part == 0)
        return request->sql.text;
    if (!facts || !facts->relations || part > tables + request->statement->function_count)
        return NULL;
    const char *schema = part <= tables ? facts->relations[part - 1].schema
                                        : facts->functions[part - 1 - tables].schema;
    return schema ? schema : "";
}

static bool has_key(const struct host_plan *plan, const struct host_request *request)
{
    size_t at = 0;
    const char *text;

    for (size_t part = 0; (text = key_part(request, part)); part++) {
        if (plan->key.failed || at == plan->key.length || strcmp(plan->key.data + at, text) != 0)
            return false;
        at += strlen(text) + 1;
    }
    return at == plan->key.length;
}

static void set_key(struct host_plan *plan, const struct host_request *request)
{
    const char *text;

    buf_free(&plan->key);
    for (size_t part = 0; (text = key_part(request, part)); part++)
        wire_put_string(&plan->key, text);
}

static struct host_plan *find_plan(struct postgres *pg, const struct host_request *request)
{
    if (!request->plan || pg->host.info.shares_backend)
        return NULL;
    if (*request->plan && (*request->plan)->type_count == request->parameter_count)
        return *request->plan;
    host_forget(&pg->host, *request->plan);
    struct host_plan *plan =
        memory_alloc(sizeof *plan + request->parameter_count * sizeof(uint32_t));
    snprintf(plan->name, sizeof plan->name, "levee_%llu", (unsigned long long)++pg->last_plan);
    plan->type_count = request->parameter_count;
    return *request->plan = plan;
}

static bool plan_is_current(const struct postgres *pg, const struct host_plan *plan,
                            const struct host_request *request)
{
    if (!plan || !plan->prepared || plan->generation != pg->plan_generation ||
        !has_key(plan, request))
        return false;
    for (size_t i = 0; i < plan->type_count; i++) {
        uint32_t type = request->parameters[i].type;
        if (type != OID_UNSPECIFIED && type != plan->types[i])
            return false;
    }
    return true;
}

/* Parses the statement unless its plan is current, and returns its name on the server. */
static const char *put_prepare(struct run *run)
{
    const struct host_request *request = run->request;
    struct host_plan *plan = run->plan;

    run->step = run->pg->steps;
    if (plan_is_current(run->pg, plan, request))
        return plan->name;
    if (!plan) {
        postgres_put_parse(run->pg, "", request->sql.text, request, NULL);
        return "";
    }
    postgres_put_target(run->pg, 'C', 'S', plan->name);
    postgres_put_parse(run->pg, plan->name, request->sql.text, request, plan->types);
    plan->prepared = false;
    plan->generation = run->pg->plan_generation;
    set_key(plan, request);
    for (size_t i = 0; i < plan->type_count; i++)
        if (request->parameters[i].type != OID_UNSPECIFIED)
            plan->types[i] = request->parameters[i].type;
    return plan->name;
}

void postgres_forget(struct host *host, struct host_plan *plan)
{
    /* It goes out with the next batch. */
    postgres_put_target(postgres_of(host), 'C', 'S', plan->name);
    buf_free(&plan->key);
    free(plan);
}

static struct columns read_columns(struct postgres *pg, struct wire_reader body,
                                   struct arena *arena)
{
    size_t count = wire_get_u16(&body);
    struct wire_column *columns = arena_array(arena, count, sizeof *columns);

    for (size_t i = 0; i < count; i++) {
        columns[i].name = arena_strdup(arena, wire_get_string(&body));
        wire_get_bytes(&body, sizeof(uint32_t) + sizeof(uint16_t)); /* table and column number */
        columns[i].type = wire_get_u32(&body);
        columns[i].size = (int16_t)wire_get_u16(&body);
        columns[i].modifier = (int32_t)wire_get_u32(&body);
        wire_get_u16(&body); /* format */
    }
    if (!wire_at_end(&body))
        pg_channel_break(&pg->channel);
    return (struct columns){columns, count, count == 0};
}

static bool differs(const struct columns *described, const struct columns *columns)
{
    if (!described)
        return false;
    for (size_t i = 0; i < described->count && i < columns->count; i++)
        if (described->items[i].type != columns->items[i].type)
            return true;
    return described->count != columns->count;
}

static bool refuse_changed(struct host_error *error)
{
    return host_refuse(error, "0A000",
                       "cached plan must not change result type; prepare the statement again");
}

void postgres_count_in_bytes(const struct sql_text *sent, struct host_error *error)
{
    uint32_t *position = &error->fault.position;

    if (*position)
        *position = (uint32_t)text_prefix_bytes(sent->text, sent->length, *position - 1) + 1;
}

/* Returns false. */
static bool locate_error(struct run *run, const struct postgres_replies *replies)
{
    if (replies->step != run->step)
        replies->error->fault.position = 0;
    /* Code that Levee cannot see has deallocated its statements. */
    if (strcmp(replies->error->fault.sqlstate, "26000") == 0)
        run->pg->plan_generation++;
    postgres_count_in_bytes(&run->request->sql, replies->error);
    return false;
}

static void read_parameter_types(struct run *run, struct wire_reader body, uint32_t *types)
{
    wire_get_u16(&body);
    for (size_t i = 0; i < run->request->parameter_count; i++) {
        types[i] = wire_get_u32(&body);
        if (run->plan)
            run->plan->types[i] = types[i];
    }
    if (body.failed)
        pg_channel_break(&run->pg->channel);
}

static bool describe(struct run *run, struct arena *arena, struct description *description,
                     struct host_error *error)
{
    struct postgres *pg = run->pg;
    struct postgres_replies replies = {.error = error};

    description->parameter_types =
        arena_array(arena, run->request->parameter_count, sizeof(uint32_t));
    postgres_put_target(pg, 'D', 'S', put_prepare(run));
    postgres_send(pg);
    while (postgres_next(pg, &replies)) {
        if (replies.message.type == 't')
            read_parameter_types(run, replies.message.body, description->parameter_types);
        else if (replies.message.type == 'T' && !run->request->has_check_column)
            description->columns = read_columns(pg, replies.message.body, arena);
    }
    if (run->plan)
        run->plan->prepared = !replies.failed;
    return replies.failed ? locate_error(run, &replies) : true;
}

bool postgres_describe(struct host *host, const struct host_request *request, struct arena *arena,
                       struct description *description, struct host_error *error)
{
    struct postgres *pg = postgres_of(host);
    struct run run = {.pg = pg, .request = request, .plan = find_plan(pg, request)};

    if (!postgres_pin(pg, request->timeout_ms, error) || !postgres_confirm(pg, error))
        return false;
    return describe(&run, arena, description, error);
}

static void take_row(struct run *run, struct wire_message *message)
{
    struct postgres *pg = run->pg;

    if (!run->changed && result_has_room(run->result, message->size)) {
        if (pg_channel_load(&pg->channel, message, SIZE_MAX))
            result_add_message(run->result, message->body.at - WIRE_HEADER_BYTES, message->size);
        if (pg_channel_runs_dry(&pg->channel))
            result_pause(run->result);
        return;
    }
    /* A cancel would fail an open transaction or the rest of a flight, and a write has to run to
     * its end. */
    run->dropped_bytes += message->size;
    if (run->dropped_bytes > MAX_DROPPED_BYTES && !run->abandoned && run->request->read_only &&
        !pg->transaction.open && !run->request->in_flight) {
        run->abandoned = true;
        postgres_cancel(&pg->host);
    }
}

static void take_tag(struct run *run, struct wire_reader body)
{
    const char *tag = wire_get_string(&body), *count = strrchr(tag, ' ');

    run->result->tag = arena_strdup(run->result->arena, tag);
    run->result->affected = count ? strtoull(count, NULL, 10) : 0;
}

static bool read_result(struct run *run, struct host_error *error)
{
    struct result *result = run->result;
    struct postgres_replies replies = {
        .error = error, .result = result, .step_count = run->request->seat.step_count};

    while (postgres_next(run->pg, &replies)) {
        bool is_rows = replies.message.type == 'D' || replies.message.type == 'T';

        if (replies.step != run->step || (is_rows && run->request->has_check_column))
            continue;
        if (replies.message.type == 'D') {
            take_row(run, &replies.message);
        } else if (replies.message.type == 'T') {
            result->columns = read_columns(run->pg, replies.message.body, result->arena);
            run->changed = differs(run->request->described, &result->columns);
        } else if (replies.message.type == '1' && run->plan) {
            run->plan->prepared = true;
        } else if (replies.message.type == 'C' && !run->request->read_only) {
            take_tag(run, replies.message.body);
        }
    }
    if (!postgres_take_checks(run->pg, &replies))
        return false;
    if (replies.failed && !(run->abandoned && strcmp(error->fault.sqlstate, "57014") == 0))
        return locate_error(run, &replies);
    return run->changed ? refuse_changed(error) : true;
}

static void put_statement(struct run *run)
{
    const struct host_request *request = run->request;
    uint64_t max_rows = run->result->max_rows;
    bool stop_fetching = request->read_only && !takes_limit(request) && max_rows < INT32_MAX;

    postgres_put_bind(run->pg, put_prepare(run), request, run->result);
    postgres_put_target(run->pg, 'D', 'P', "");
    postgres_put_execute(run->pg, stop_fetching ? (uint32_t)max_rows + 1 : 0);
    if (stop_fetching)
        postgres_put_target(run->pg, 'C', 'P', "");
}

void postgres_put_ahead(struct postgres *pg, const struct host_request *request,
                        const struct result *wanted)
{
    struct run run = {.pg = pg, .request = request, .plan = find_plan(pg, request)};

    postgres_put_bind(pg, put_prepare(&run), request, wanted);
    postgres_put_target(pg, 'D', 'P', "");
    postgres_put_execute(pg, 0);
    if (run.plan)
        run.plan->prepared = true;
}

static bool receive(struct postgres *pg, const struct host_request *request, struct result *result,
                    struct host_error *error)
{
    struct run run = {.pg = pg, .request = request, .result = result, .step = request->seat.step};

    return read_result(&run, error);
}

static bool run_read(struct run *run, struct host_error *error)
{
    postgres_put_begin(run->pg);
    postgres_put_checks(run->pg);
    postgres_put_wall(run->pg, run->request);
    put_statement(run);
    postgres_put_wall_end(run->pg, run->request);
    postgres_send(run->pg);
    bool done = read_result(run, error);
    postgres_settle(run->pg);
    shapes_note_run(run->pg, run->request, run->result, done ? NULL : error);
    return done;
}

/* Outside a transaction it is alone in its batch, as CREATE INDEX CONCURRENTLY and a procedure that
 * commits have to be. */
static bool send_write(struct run *run, struct host_error *error)
{
    struct postgres *pg = run->pg;

    if (run->request->source)
        return postgres_load(pg, run->request, run->result, error);
    if (pg->transaction.open) {
        postgres_put_begin(pg);
        postgres_put_checks(pg);
        put_statement(run);
        postgres_send(pg);
        return read_result(run, error);
    }
    postgres_put_writable(pg);
    postgres_put_checks(pg);
    put_statement(run);
    postgres_put_read_only(pg);
    postgres_send(pg);
    postgres_skip(pg); /* if this failed, the write is refused as read-only */
    bool done = read_result(run, error);
    postgres_end_writable(pg);
    postgres_settle(pg);
    return done;
}

/* Found out from its rows, a write with other columns than the client expects has already run. */
static bool check_columns_first(struct run *run, struct host_error *error)
{
    const struct columns *described = run->request->described;
    struct description now = {0};

    if (!described || described->count == 0 || plan_is_current(run->pg, run->plan, run->request))
        return true;
    if (!postgres_confirm(run->pg, error) || !describe(run, run->result->arena, &now, error))
        return false;
    return differs(described, &now.columns) ? refuse_changed(error) : true;
}

static bool may_change_settings(const struct host_request *request)
{
    return (request->statement->verbs & VERB_EXEC) || request->calls_trusted;
}

/* What its code sets has to be undone before the backend goes back to the pool. */
static bool send_pooled_write(struct run *run, struct host_error *error)
{
    struct postgres *pg = run->pg;
    bool alone = !pg->transaction.open;
    struct host_error ignored;

    if (alone && !postgres_begin(&pg->host, ISOLATION_UNSTATED, false, error))
        return false;
    bool done = send_write(run, error);
    pg->transaction.has_written = !alone;
    if (may_change_settings(run->request))
        postgres_restore_settings(pg, run->result->arena, &pg->pool.found);
    if (!alone)
        return done;
    if (done)
        return postgres_step(&pg->host, TRANSACTION_COMMIT, 0, error);
    if (!postgres_step(&pg->host, TRANSACTION_ROLLBACK, 0, &ignored))
        pg_channel_break(&pg->channel);
    pool_explain_failure(error);
    return false;
}

static bool run_write(struct run *run, struct host_error *error)
{
    struct arena *arena = run->result->arena;
    struct host_rows settings;
    /* Only a plain write has old facts confirmed in its own batch. */
    bool is_plain = !run->request->source && !run->pg->host.info.shares_backend &&
                    !may_change_settings(run->request);

    if (!is_plain && !postgres_confirm(run->pg, error))
        return false;
    if (!check_columns_first(run, error))
        return false;
    if (run->pg->host.info.shares_backend)
        return send_pooled_write(run, error);
    if (!may_change_settings(run->request))
        return send_write(run, error);
    if (!postgres_save_settings(run->pg, arena, &settings, error))
        return false;
    bool done = send_write(run, error);
    postgres_restore_settings(run->pg, arena, &settings);
    return done;
}

bool postgres_run(struct host *host, const struct host_request *request, struct result *result,
                  struct host_error *error)
{
    struct postgres *pg = postgres_of(host);

    if (request->in_flight)
        return receive(pg, request, result, error);
    struct run run = {
        .pg = pg, .request = request, .result = result, .plan = find_plan(pg, request)};

    if (!postgres_pin(pg, request->timeout_ms, error))
        return false;
    return request->read_only ? run_read(&run, error) : run_write(&run, error);
}
