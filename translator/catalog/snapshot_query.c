/* Describes and runs a client's query on the snapshot. */
#include "translator/catalog/snapshot.h"

#include "base/bounds.h"
#include "base/clock.h"
#include "policy/catalogs.h"
#include "translator/catalog/listing.h"
#include "wire/values.h"

#include <stdlib.h>
#include <string.h>

/* For a query's sorts and temporary tables: a million rows of any catalog fit. */
enum { MAX_QUERY_MEMORY = 256 << 20 };

struct job {
    struct snapshot *snapshot;
    const struct host_request *request;
    struct arena *arena;
    struct host_error *error;

    struct snapshot_query query;
    bool is_show;
    struct object_name described; /* the table of a DESCRIBE */
    uint32_t *parameter_types;
    const char **parameters; /* as text; NULL until they are read */
    sqlite3_stmt *prepared;
};

static bool unsupported(struct job *job, const char *why)
{
    return host_refuse(job->error, "0A000",
                       "this catalog query is not supported here (%s); read levee_catalog.%s", why,
                       job->snapshot->host ? "tables, .columns, .indexes or .foreign_keys with a "
                                             "plain SELECT"
                                           : "aliases, or connect to one of those aliases");
}

static bool fail(struct job *job)
{
    const struct fault *raised = &job->snapshot->raised;

    if (raised->sqlstate[0])
        return host_refuse(job->error, raised->sqlstate, "%s", raised->message);
    if (sqlite3_errcode(job->snapshot->database) == SQLITE_NOMEM)
        return snapshot_fail(job->snapshot, job->error);
    return unsupported(job, sqlite3_errmsg(job->snapshot->database));
}

/* The client's statement, or the query that stands for it. */
static const struct statement *statement_to_run(struct job *job)
{
    const struct statement *statement = job->request->statement;
    struct catalog_show show;
    const char *sql = NULL;

    if (catalog_parse_show(&statement->tokens, job->arena, &show)) {
        job->is_show = true;
        job->described = show.of;
        if (!show.of.schema)
            job->described.schema = job->snapshot->facts.default_schema;
        sql = snapshot_show_query(&show, &statement->tokens, job->snapshot, job->arena);
    } else if (statement->table_count > 0 &&
               strcmp(statement->tables[0].name.schema, "pg_catalog") == 0) {
        sql = snapshot_tool_query(&statement->tokens, job->arena);
    }
    return sql ? catalog_recognise(DIALECT_MYSQL, 0, sql, strlen(sql), job->arena) : statement;
}

/* Whether the query follows each trigger up its table's partitions, as psql's \d does. */
static bool traces_triggers(const struct tokens *tokens)
{
    for (size_t at = 0; at < tokens->count; at++)
        if (token_is(tokens, at, "pg_partition_ancestors") && token_is(tokens, at + 1, "(") &&
            token_is(tokens, at + 4, "tgrelid") && token_is(tokens, at + 7, "ordinality"))
            return true;
    return false;
}

static bool add_table(struct job *job, const char *schema, const char *name)
{
    struct snapshot_query *query = &job->query;
    const struct snapshot_table *table =
        snapshot_find_copy(job->snapshot, schema, name, job->is_show);

    if (!table)
        table = snapshot_find_table(schema, name);
    /* psql's \d needs an answer about triggers, but to anyone else "none" could be untrue. */
    if (!table ||
        (!job->snapshot->host && table->source >= SOURCE_TABLES &&
         strcmp(name, "pg_namespace") != 0) ||
        (strcmp(name, "pg_trigger") == 0 && !traces_triggers(query->outline.tokens)))
        return unsupported(job, arena_printf(job->arena, "there is no %s.%s", schema, name));
    for (size_t i = 0; i < query->table_count; i++)
        if (query->tables[i] == table)
            return true;
    *ARENA_PUSH(job->arena, query->tables, query->table_count) = table;
    return snapshot_provide(job->snapshot, table, NULL, job->error);
}

static void infer_parameter_types(struct job *job)
{
    const struct tokens *tokens = job->query.outline.tokens;
    size_t count = job->request->parameter_count;
    uint32_t *types = job->parameter_types = arena_array(job->arena, count + 1, sizeof *types);

    for (size_t i = 0; i < count; i++)
        types[i] = job->request->parameters[i].type;
    for (size_t at = 0; at < tokens->count; at++) {
        size_t i =
            tokens->items[at].kind == TOKEN_PARAMETER ? token_parameter(tokens, at) - 1 : count;

        if (i < count && (types[i] == OID_UNSPECIFIED || types[i] == OID_UNKNOWN))
            types[i] = snapshot_parameter_type(&job->query, at);
    }
    for (size_t i = 0; i < count; i++)
        types[i] = types[i] ? types[i] : OID_TEXT;
}

static bool read_query(struct job *job)
{
    const struct statement *statement;

    job->snapshot->raised = (struct fault){0};
    if (!snapshot_open(job->snapshot, job->error))
        return false;
    if (!(statement = statement_to_run(job))) {
        unsupported(job, "its condition is not understood");
        return false;
    }
    job->query.outline = outline_read(&statement->tokens, job->arena);
    job->query.editor = statement_editor(statement, job->arena);
    if (!rewrite_begin(&job->query.rewrite, job->query.outline, &job->query.editor, job->error))
        return false;
    for (size_t i = 0; i < statement->table_count; i++)
        if (!add_table(job, statement->tables[i].name.schema, statement->tables[i].name.name))
            return false;
    job->query.keeps_case = job->snapshot->facts.dialect != DIALECT_POSTGRES &&
                            job->query.table_count > 0 &&
                            strcmp(job->query.tables[0]->schema, "information_schema") == 0;
    job->query.ignores_case =
        (job->query.keeps_case || job->is_show) && job->snapshot->facts.dialect == DIALECT_MYSQL;
    infer_parameter_types(job);
    return true;
}

/* From here on SQLite works for the client, within the limits. */
static bool prepare(struct job *job)
{
    struct snapshot *snapshot = job->snapshot;
    struct sql_text sql;
    const char *rest;

    snapshot_translate(&job->query);
    if (!editor_apply(&job->query.editor, &sql))
        return unsupported(job, "an expression in it is not understood");
    snapshot->guarded = true;
    snapshot->memory_ceiling = sqlite3_memory_used() + MAX_QUERY_MEMORY;
    if (sqlite3_prepare_v2(snapshot->database, sql.text, -1, &job->prepared, &rest) != SQLITE_OK)
        return fail(job);
    return (job->prepared && !*rest) || unsupported(job, "it is not one query");
}

static void begin(struct job *job)
{
    int64_t timeout = job->request->timeout_ms;

    job->snapshot->cancelled = false;
    job->snapshot->deadline = timeout > 0 ? clock_ms() + timeout : INT64_MAX;
}

static bool finish(struct job *job, bool succeeded)
{
    sqlite3_finalize(job->prepared);
    job->snapshot->guarded = false;
    return succeeded;
}

bool snapshot_describe(struct snapshot *snapshot, const struct host_request *request,
                       struct arena *arena, struct description *description,
                       struct host_error *error)
{
    struct job job = {snapshot, request, arena, error};

    begin(&job);
    if (!read_query(&job) || !prepare(&job))
        return finish(&job, false);
    description->parameter_types = job.parameter_types;
    description->columns = snapshot_result_columns(&job.query, job.prepared);
    return finish(&job, true);
}

static bool put_binary_array(struct wire_value value, struct buf *out)
{
    struct wire_array array;
    bool valid = wire_parse_array(value, &array);

    for (uint32_t i = 0; valid && i < array.count; i++) {
        struct wire_value element = wire_get_value(&array.elements);
        struct buf text = {0};

        valid = !element.data || wire_binary_to_text(array.type, element, &text) == WIRE_CONVERTED;
        snapshot_put_element(out, element.data ? buf_text(&text) : NULL);
        out->failed |= text.failed;
        buf_free(&text);
    }
    buf_puts(out, array.count ? "}" : "{}");
    return valid;
}

static bool read_parameters(struct job *job)
{
    size_t count = job->request->parameter_count;

    job->parameters = arena_array(job->arena, count + 1, sizeof *job->parameters);
    for (size_t i = 0; i < count; i++) {
        const struct parameter *parameter = &job->request->parameters[i];
        uint32_t type = job->parameter_types[i];
        struct buf text = {0};
        bool valid = true;

        if (!parameter->value.data)
            continue;
        if (parameter->format == WIRE_TEXT)
            buf_put(&text, parameter->value.data, parameter->value.length);
        else if (wire_type_by_oid(type))
            valid = wire_binary_to_text(type, parameter->value, &text) == WIRE_CONVERTED;
        else
            valid = put_binary_array(parameter->value, &text);
        job->parameters[i] = arena_keep(job->arena, &text);
        if (!valid)
            return host_refuse(job->error, "22P03",
                               "parameter $%zu is not in its type's binary format; send it as text",
                               i + 1);
    }
    return true;
}

static void bind_parameters(struct job *job)
{
    for (size_t i = 0; i < job->request->parameter_count; i++) {
        const char *text = job->parameters[i];
        uint32_t type = job->parameter_types[i];
        char *end = NULL;
        int64_t number = text ? strtoll(text, &end, 10) : 0;

        if (text && type == OID_BOOL)
            sqlite3_bind_int(job->prepared, (int)i + 1,
                             catalog_name_in(NAME_LIST("t*", "y*", "on", "1"), text));
        else if (text && end != text && !*end &&
                 (type == OID_INT2 || type == OID_INT4 || type == OID_INT8 || type == OID_OID))
            sqlite3_bind_int64(job->prepared, (int)i + 1, number);
        else
            sqlite3_bind_text(job->prepared, (int)i + 1, text, -1, SQLITE_STATIC);
    }
}

/* The token after `column` where that starts a condition that every row must meet, or 0. */
static size_t find_condition(const struct outline *outline, const char *column)
{
    const struct tokens *tokens = outline->tokens;
    struct range all = {0, tokens->count - 1};

    if (outline_find(outline, all, "or between union intersect except"))
        return 0;
    for (size_t at = 0; at < tokens->count; at = outline_next(outline, at))
        if (token_is(tokens, at, column) && token_is(tokens, outline->nodes[at].clause, "where") &&
            token_in(tokens, outline->nodes[at].start - 1, "where and"))
            return at + 1;
    return 0;
}

/* The value of the literal or parameter at `at`, if the condition ends with it. */
static const char *compared_value(const struct job *job, size_t at)
{
    const struct tokens *tokens = job->query.outline.tokens;

    if (at >= tokens->count || (at + 1 < tokens->count && !token_in(tokens, at + 1, "and order")))
        return NULL;
    if (tokens->items[at].kind == TOKEN_PARAMETER &&
        token_parameter(tokens, at) <= job->request->parameter_count)
        return job->parameters[token_parameter(tokens, at) - 1];
    return tokens->items[at].kind == TOKEN_STRING ? token_value(tokens, at, job->arena) : NULL;
}

/* Whether the query reads pg_class once, for tables and views alone, as \dt does. */
static bool lists_only_tables(const struct job *job)
{
    const struct outline *outline = &job->query.outline;
    const struct tokens *tokens = outline->tokens;
    size_t at = find_condition(outline, "relkind"), classes = 0;

    if (!at || !token_is(tokens, at, "in") || !token_is(tokens, at + 1, "(") ||
        tokens_mention(outline->tokens, "relhasindex *"))
        return false;
    for (size_t kind = at + 2; kind < outline->nodes[at + 1].partner; kind += 2)
        if (tokens->items[kind].kind != TOKEN_STRING ||
            strcmp(token_value(tokens, kind, job->arena), "i") == 0)
            return false;
    for (size_t i = 0; i < tokens->count; i++)
        classes += token_is(tokens, i, "pg_class");
    for (size_t i = 0; i < job->query.table_count; i++)
        classes += job->query.tables[i]->source == SOURCE_DETAILS;
    return classes == 2 && !tokens_mention(outline->tokens, "pg_get_viewdef col_description");
}

/* Details are slow to load on a large schema, and the usual queries want one table's or none. */
static struct snapshot_need find_need(const struct job *job)
{
    const struct outline *outline = &job->query.outline;
    const struct statement *statement = job->request->statement;
    size_t at = find_condition(outline, "table_name");

    if (job->described.name)
        return (struct snapshot_need){.name = job->described.name, .schema = job->described.schema};
    if (at && statement->table_count == 1 && job->query.table_count == 1 &&
        !token_is(outline->tokens, 0, "with") &&
        !token_is(outline->tokens, outline_find(outline, (struct range){0, at}, "from") + 1, "(") &&
        catalog_name_in(NAME_LIST("columns", "indexes", "foreign_keys", "statistics", "tables",
                                  "views", "check_constraints"),
                        job->query.tables[0]->name)) {
        if (token_is(outline->tokens, at, "="))
            return (struct snapshot_need){.name = compared_value(job, at + 1)};
        if (token_is(outline->tokens, at, "like"))
            return (struct snapshot_need){.pattern = compared_value(job, at + 1)};
    }
    return (struct snapshot_need){.no_details = lists_only_tables(job)};
}

static bool may_read_figures(const struct job *job)
{
    const struct tokens *tokens = job->query.outline.tokens;
    const char *const *figures = NAME_LIST("table_rows", "avg_row_length", "data_*", "index_length",
                                           "auto_increment", "checksum", "update_time");

    for (size_t at = 0; at < tokens->count; at++)
        if (token_is(tokens, at, "*")
                ? !token_is(tokens, at - 1, "(")
                : catalog_name_in(figures, token_value(tokens, at, job->arena)))
            return true;
    return false;
}

static bool check_described_table(struct job *job)
{
    const char *const name[] = {job->described.schema, job->described.name, NULL};
    bool exists;

    if (!snapshot_has_row(job->snapshot, "SELECT 1 FROM raw_tables WHERE schema = ? AND name = ?",
                          name, &exists, job->error))
        return false;
    return exists || host_refuse(job->error, "42P01",
                                 "relation \"%s\" does not exist; SHOW TABLES lists those that do",
                                 job->described.name);
}

static bool load(struct job *job)
{
    const struct snapshot_query *query = &job->query;
    struct snapshot_need need = find_need(job);
    bool needs_tables =
        tokens_mention(query->outline.tokens, "regclass to_regclass obj_description");

    need.has_figures = may_read_figures(job);
    /* Functions read the raw tables behind the query's back. */
    if (tokens_mention(query->outline.tokens, "pg_get_viewdef col_description") &&
        !add_table(job, "pg_catalog", "pg_views"))
        return false;
    for (size_t i = 0; i < query->table_count; i++)
        needs_tables |= query->tables[i]->source >= SOURCE_TABLES;
    if (needs_tables && !snapshot_refresh(job->snapshot, job->request->rule, job->error))
        return false;
    if (job->described.name && !check_described_table(job))
        return false;
    for (size_t i = 0; i < query->table_count; i++)
        if (!snapshot_provide(job->snapshot, query->tables[i], &need, job->error))
            return false;
    return true;
}

static struct wire_value read_value(sqlite3_stmt *prepared, int column, uint32_t type)
{
    const char *text;

    if (type == OID_BOOL && sqlite3_column_type(prepared, column) == SQLITE_INTEGER)
        return (struct wire_value){sqlite3_column_int64(prepared, column) ? "t" : "f", 1};
    text = (const char *)sqlite3_column_text(prepared, column);
    return (struct wire_value){text, text ? strlen(text) : 0};
}

static bool send_rows(struct job *job, struct result *result)
{
    struct columns columns = result->columns = snapshot_result_columns(&job->query, job->prepared);
    struct wire_value *values = arena_array(job->arena, columns.count, sizeof *values);
    enum result_step step = RESULT_MORE;
    int status = SQLITE_DONE;

    if (job->query.table_count > 0 && listing_is_pure(&job->query.outline))
        result->max_rows = MAX_LISTING_ROWS;
    bind_parameters(job);
    while (step == RESULT_MORE && (status = sqlite3_step(job->prepared)) == SQLITE_ROW) {
        for (size_t i = 0; i < columns.count; i++)
            values[i] = read_value(job->prepared, (int)i, columns.items[i].type);
        if (sqlite3_errcode(job->snapshot->database) == SQLITE_NOMEM)
            return fail(job);
        step = result_add_row(result, values, job->error);
    }
    if (step != RESULT_MORE)
        return step == RESULT_FULL;
    return status == SQLITE_DONE || fail(job);
}

bool snapshot_run(struct snapshot *snapshot, const struct host_request *request,
                  struct result *result, struct host_error *error)
{
    struct job job = {snapshot, request, result->arena, error};

    begin(&job);
    return finish(&job, read_query(&job) && read_parameters(&job) && load(&job) && prepare(&job) &&
                            send_rows(&job, result));
}
