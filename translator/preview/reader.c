/* Checks, edits and runs a preview's queries, within its time. */
#include "translator/preview/reader.h"

#include "base/clock.h"
#include "policy/decide.h"
#include "policy/pattern.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_ROW_BYTES = 16 << 20, /* of all the rows of a sample */
    MAX_VIEW_DEPTH = 8,
};

struct reader {
    const struct preview_request *request;
    const struct preview_engine *engine;
    struct policy_rule rule;
    int64_t deadline_ms;
    struct arena scratch; /* of one query */
    struct buf rows;
    struct host_error error;
    const char *why;
    bool is_late, is_lost;
};

static bool errors_abort(const struct preview_request *request)
{
    const struct preview_engine *engine =
        preview_engine_of(host_info(request->host)->facts.dialect);

    return engine && engine->errors_abort;
}

/* Sets the savepoint, or goes back to it. */
static bool start_afresh(const struct preview_request *request, enum transaction_step step,
                         struct host_error *error)
{
    const char *setup = preview_engine_of(host_info(request->host)->facts.dialect)->setup_sql;
    struct host_rows none;

    if (!host_step(request->host, step, request->savepoint, error))
        return false;
    return host_query(request->host, setup, NULL, request->arena, &none, error);
}

bool reader_set_apart(const struct preview_request *request, struct host_error *error)
{
    if (!errors_abort(request))
        return true;
    if (!request->savepoint && !host_begin(request->host, ISOLATION_READ_COMMITTED, true, error))
        return false;
    return start_afresh(request, TRANSACTION_SAVEPOINT, error);
}

/* Going back also releases the tables that the preview has read. */
bool reader_rejoin(const struct preview_request *request, struct host_error *error)
{
    if (!errors_abort(request))
        return true;
    if (!request->savepoint)
        return host_step(request->host, TRANSACTION_ROLLBACK, 0, error);
    if (!host_step(request->host, TRANSACTION_ROLLBACK_TO, request->savepoint, error))
        return false;
    return host_step(request->host, TRANSACTION_RELEASE, request->savepoint, error);
}

struct reader *reader_new(const struct preview_request *request,
                          const struct preview_engine *engine)
{
    struct reader *reader = arena_alloc(request->arena, sizeof *reader);
    struct policy_rule *rule = &reader->rule;

    *reader = (struct reader){request, engine, *request->rule, clock_ms() + request->timeout_ms};
    /* The write's tables have been allowed, and the approver is told of cascades into any. */
    rule->access = ACCESS_BY_VERBS;
    rule->verbs = VERB_SELECT;
    rule->denied_verbs = 0;
    rule->tables_allow = rule->tables_deny = (struct string_list){0};
    return reader;
}

void reader_free(struct reader *reader)
{
    arena_free(&reader->scratch);
    buf_free(&reader->rows);
}

bool reader_give_up(struct reader *reader, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    reader->why = arena_vprintf(reader->request->arena, format, arguments);
    va_end(arguments);
    return false;
}

const char *reader_why(const struct reader *reader)
{
    return reader->why;
}

bool reader_is_late(const struct reader *reader)
{
    return reader->is_late;
}

const struct host_error *reader_loss(const struct reader *reader)
{
    return reader->is_lost ? &reader->error : NULL;
}

static bool may_go_on(struct reader *reader)
{
    if (reader->is_lost || reader->is_late)
        return false;
    reader->is_late = clock_ms() >= reader->deadline_ms;
    if (!reader->is_late)
        return true;
    return reader_give_up(reader, "counting took more than %g s",
                          (double)reader->request->timeout_ms / 1000);
}

/* The host's words may quote a hidden value or a filter, so only its code is passed on. */
static bool host_failed(struct reader *reader)
{
    const struct preview_request *request = reader->request;
    const char *sqlstate = reader->error.fault.sqlstate;

    reader->is_lost = reader->error.lost;
    if (strcmp(sqlstate, "57014") == 0)
        reader->deadline_ms = 0;
    if (!may_go_on(reader))
        return false;
    reader_give_up(reader, "the database answered the count with error %s, as it may the write",
                   sqlstate);
    if (errors_abort(request) && !start_afresh(request, TRANSACTION_ROLLBACK_TO, &reader->error)) {
        /* A cancel may have hit it. preview_end tries again. */
        reader->is_lost = reader->error.lost;
        reader->is_late = true;
    }
    return false;
}

bool reader_is_volatile(const struct statement *statement, const struct host_facts *facts,
                        size_t at)
{
    const struct function_fact *fact = facts->functions ? &facts->functions[at] : NULL;
    bool reports_volatility = facts->dialect == DIALECT_POSTGRES;

    if (fact && (fact->is_volatile || (!reports_volatility && fact->origin > FUNCTION_BUILT_IN)))
        return true;
    return pattern_find(preview_engine_of(facts->dialect)->volatile_functions,
                        statement->functions[at].name.name) != NULL;
}

/* Analyses `sql`, and fails unless it is a query that does nothing and can be repeated. */
static bool read_query(struct reader *reader, const char *sql, struct arena *arena,
                       const struct statement **query, struct host_facts *facts)
{
    struct host *host = reader->request->host;
    const struct statement *statement =
        statement_analyse_for(&host_info(host)->facts, sql, strlen(sql), arena);

    *query = statement;
    if (statement->kind != STATEMENT_HOST || statement->copy || statement->explain)
        return reader_give_up(reader, "Levee cannot make a query of this form of write");
    if (statement->verbs != VERB_SELECT)
        return reader_give_up(reader, "counting would lock rows");
    if (!host_resolve(host, statement, arena, facts, &reader->error))
        return host_failed(reader);
    for (size_t i = 0; i < statement->function_count; i++)
        if (reader_is_volatile(statement, facts, i))
            return reader_give_up(reader, "its rows depend on %.64s(), which is volatile",
                                  statement->functions[i].name.name);
    for (size_t at = 0; at < statement->tokens.count; at++)
        if (token_is(&statement->tokens, at, "TABLESAMPLE"))
            return reader_give_up(reader, "its rows depend on TABLESAMPLE");
    return true;
}

static bool check_views_of(struct reader *reader, const struct statement *statement,
                           const struct host_facts *facts, unsigned depth)
{
    struct arena *arena = reader->request->arena;
    struct schema_table *views = NULL;
    size_t count = 0;

    /* The facts end with the next look-up. */
    for (size_t i = 0; facts->relations && i < statement->table_count; i++)
        if (facts->relations[i].kind == RELATION_VIEW && statement->tables[i].role == TABLE_NAMED)
            *ARENA_PUSH(arena, views, count) = (struct schema_table){
                {arena_strdup(arena, facts->relations[i].schema), statement->tables[i].name.name},
                .is_view = true};
    for (size_t i = 0; i < count; i++) {
        struct schema_table *view = &views[i];
        const struct statement *definition;
        struct host_facts behind;

        if (!reader_list_details(reader, view))
            return false;
        if (!view->definition || depth == MAX_VIEW_DEPTH)
            return reader_give_up(reader, "Levee cannot tell what reading \"%.200s\" would run",
                                  view->name.name);
        if (!read_query(reader, view->definition, arena, &definition, &behind) ||
            !check_views_of(reader, definition, &behind, depth + 1))
            return false;
    }
    return true;
}

bool reader_check_views(struct reader *reader)
{
    return check_views_of(reader, reader->request->statement, reader->request->facts, 0);
}

/* PostgreSQL can infer no type for a parameter that the query leaves out. */
static const struct parameter *used_parameters(const struct tokens *tokens,
                                               const struct preview_values *values,
                                               struct arena *arena)
{
    struct parameter *used = arena_array(arena, values->count, sizeof *used);

    for (size_t i = 0; i < values->count; i++)
        used[i].type = OID_TEXT;
    for (size_t at = 0; at < tokens->count; at++) {
        size_t number = tokens->items[at].kind == TOKEN_PARAMETER ? token_parameter(tokens, at) : 0;

        if (number && number <= values->count)
            used[number - 1] = values->parameters[number - 1];
    }
    return used;
}

static bool resolve_hiding(struct reader *reader, const struct statement *statement,
                           struct host_facts *facts)
{
    const struct preview_request *request = reader->request;

    if (!twins_resolve(request->twins, request->rule, statement, &reader->scratch, facts,
                       &reader->error))
        return false;
    return catalog_resolve_views(request->catalog, request->rule, statement, &reader->scratch,
                                 facts, &reader->error);
}

static bool prepare(struct reader *reader, struct preview_query query, struct host_request *run)
{
    const struct preview_request *request = reader->request;
    struct arena *arena = &reader->scratch;
    struct host_facts *facts = arena_alloc(arena, sizeof *facts);
    struct statement *statement = arena_alloc(arena, sizeof *statement);
    const struct statement *analysed;

    if (!read_query(reader, query.select, arena, &analysed, facts))
        return false;
    *statement = *analysed;
    if (policy_hides(request->rule) && !resolve_hiding(reader, statement, facts))
        return host_failed(reader);

    struct verdict verdict = policy_decide(request->policy, &reader->rule, statement, facts, arena);
    if (verdict.decision != DECISION_ALLOW || verdict.as_write || verdict.uses_catalog)
        return reader_give_up(reader, "it uses a function or a catalog that a count may not");
    *run = (struct host_request){
        .rule = &reader->rule,
        .statement = statement,
        .facts = facts,
        .parameters = used_parameters(&statement->tokens, query.values, arena),
        .parameter_count = query.values->count,
        .read_only = true,
        .calls_trusted = verdict.calls_trusted,
        .timeout_ms = request->engine_timeout_ms,
        .max_rows = query.max_rows,
    };

    struct editor editor = statement_editor(statement, arena);
    if (query.before) {
        editor_wrap(&editor, (struct span){0, (uint32_t)statement->length}, query.before,
                    query.after);
        statement->limit.form = ROW_LIMIT_UNKNOWN;
    }
    catalog_edit_roles(run, &editor);
    if (verdict.hiding.count)
        twins_edit(run, &editor);
    return host_finish_text(request->host, run, &editor, &reader->error) ? true
                                                                         : host_failed(reader);
}

static bool take_rows(struct reader *reader, const struct result *result, struct host_rows *rows)
{
    struct wire_reader in = {reader->rows.data, reader->rows.length};
    struct arena *arena = &reader->scratch;

    *rows = (struct host_rows){.count = result->row_count, .columns = result->columns.count};
    rows->cells = arena_array(arena, rows->count * rows->columns, sizeof *rows->cells);
    for (size_t i = 0; i < rows->count * rows->columns; i++) {
        if (i % rows->columns == 0)
            wire_get_bytes(&in, WIRE_HEADER_BYTES + sizeof(uint16_t));

        struct wire_value value = wire_get_value(&in);
        rows->cells[i] = value.data ? arena_copy(arena, value.data, value.length) : NULL;
    }
    return in.failed ? reader_give_up(reader, "the database sent a damaged row") : true;
}

bool reader_select(struct reader *reader, struct preview_query query, struct host_rows *rows)
{
    struct result result = {&reader->scratch, &reader->rows, query.max_rows, MAX_ROW_BYTES};
    struct host_request run;

    arena_reset(&reader->scratch);
    buf_clear(&reader->rows);
    if (!may_go_on(reader) || !prepare(reader, query, &run))
        return false;
    if (!host_run(reader->request->host, &run, &result, &reader->error))
        return host_failed(reader);
    return take_rows(reader, &result, rows);
}

bool reader_count(struct reader *reader, struct preview_query query, uint64_t *count)
{
    struct host_rows rows = {0};
    char *end = NULL;

    query.max_rows = 1;
    if (!reader_select(reader, query, &rows))
        return false;
    if (rows.count == 1 && rows.columns == 1 && rows.cells[0])
        *count = strtoull(rows.cells[0], &end, 10);
    return end && !*end ? true : reader_give_up(reader, "the database gave no count");
}

bool reader_look_up(struct reader *reader, const char *sql, const struct qualified_name *table,
                    struct host_rows *rows)
{
    const struct preview_request *request = reader->request;
    const char *const name[] = {table ? table->schema : NULL, table ? table->name : NULL, NULL};

    if (!may_go_on(reader))
        return false;
    if (!host_query(request->host, sql, name, request->arena, rows, &reader->error))
        return host_failed(reader);
    return true;
}

bool reader_list_columns(struct reader *reader, struct schema_table *table)
{
    const struct preview_request *request = reader->request;

    if (!may_go_on(reader))
        return false;
    if (!host_list_columns(request->host, table, request->arena, &reader->error))
        return host_failed(reader);
    return true;
}

bool reader_list_details(struct reader *reader, struct schema_table *table)
{
    const struct preview_request *request = reader->request;

    if (!may_go_on(reader))
        return false;
    if (!host_list_details(request->host, &table, 1, request->arena, &reader->error))
        return host_failed(reader);
    return true;
}
