/* Passes each host call to the connection's adapter. */
#include "translator/adapter.h"

#include "base/text.h"
#include "policy/copy.h"

#include <string.h>

static const struct way_in {
    const char *scheme;
    enum dialect dialect;
    struct host *(*open)(const struct policy_rule *, const char *password, struct host_error *);
    bool (*check_url)(const char *text, struct arena *, struct host_error *);
} ways_in[] = {
    {"postgresql://", DIALECT_POSTGRES, postgres_open},
    {"postgres://", DIALECT_POSTGRES, postgres_open},
    {"mysql://", DIALECT_MYSQL, mysql_open, mysql_check_url},
    {"mariadb://", DIALECT_MYSQL, mysql_open, mysql_check_url},
    {"sqlite:", DIALECT_SQLITE, sqlite_open, sqlite_check_url},
    {"", DIALECT_GENERIC, odbc_open},
};

static const struct way_in *way_in(const char *host_dsn)
{
    const struct way_in *way = ways_in;

    while (strncmp(host_dsn, way->scheme, strlen(way->scheme)) != 0)
        way++;
    return way;
}

enum dialect host_url_dialect(const char *host_dsn)
{
    return way_in(host_dsn)->dialect;
}

bool host_check_url(const struct policy_rule *rule, struct host_error *error)
{
    const struct way_in *way = way_in(rule->host_dsn);
    struct arena arena = {0};

    if (!way->check_url)
        return true;
    if (rule->has_dialect && rule->dialect != way->dialect)
        return host_refuse(error, "08006",
                           "the rule's dialect is %s, but the host reads SQL as %s; remove "
                           "`dialect` from the rule",
                           dialect_name(rule->dialect), dialect_name(way->dialect));
    bool readable = way->check_url(rule->host_dsn, &arena, error);
    arena_free(&arena);
    return readable;
}

struct host *host_open(const struct policy_rule *rule, const char *password,
                       struct host_error *error)
{
    if (!host_check_url(rule, error))
        return NULL;
    return way_in(rule->host_dsn)->open(rule, password, error);
}

void host_close(struct host *host)
{
    if (host)
        host->adapter->close(host);
}

const struct host_info *host_info(const struct host *host)
{
    return &host->info;
}

bool host_resolve(struct host *host, const struct statement *statement, struct arena *arena,
                  struct host_facts *facts, struct host_error *error)
{
    *facts = host->info.facts;
    return !host->adapter->resolve || host->adapter->resolve(host, statement, arena, facts, error);
}

bool host_resolve_more(struct host *host, const struct statement *statement, struct arena *arena,
                       struct host_facts *facts, struct host_error *error)
{
    host->keeps_facts = true;
    bool resolved = host_resolve(host, statement, arena, facts, error);

    host->keeps_facts = false;
    return resolved;
}

bool host_resolve_columns(struct host *host, const struct statement *statement, struct arena *arena,
                          struct host_facts *facts, struct host_error *error)
{
    const struct host_adapter *adapter = host->adapter;
    size_t total = facts->relations ? statement->table_count : 0, count = 0;
    struct relation_fact *relations = arena_array(arena, total, sizeof *relations);
    struct schema_table *tables = arena_array(arena, total, sizeof *tables), **asked = NULL;

    for (size_t i = 0; i < total; i++) {
        relations[i] = facts->relations[i];
        tables[i].name =
            (struct qualified_name){relations[i].schema, statement->tables[i].name.name};
        tables[i].is_view = relations[i].kind == RELATION_VIEW;
        if (statement->tables[i].role == TABLE_NAMED &&
            (tables[i].is_view || relations[i].kind == RELATION_TABLE))
            *ARENA_PUSH(arena, asked, count) = &tables[i];
    }
    if (count == 0)
        return true;
    if (!(adapter->columns ? adapter->columns : adapter->list_details)(host, asked, count, arena,
                                                                       error))
        return false;
    for (size_t i = 0; i < total; i++) {
        relations[i].columns = tables[i].columns;
        relations[i].column_count = tables[i].column_count;
    }
    facts->relations = relations;
    return true;
}

static const char *copy_of(const char *text, struct arena *arena)
{
    return text ? arena_strdup(arena, text) : NULL;
}

bool host_list_columns(struct host *host, struct schema_table *table, struct arena *arena,
                       struct host_error *error)
{
    struct schema_table listed = *table, *asked = &listed;

    if (!host->adapter->columns(host, &asked, 1, arena, error))
        return false;
    /* An adapter may answer from its own memory, which is emptied at other times. */
    table->column_count = listed.column_count;
    table->columns = arena_array(arena, listed.column_count, sizeof *table->columns);
    for (size_t i = 0; i < listed.column_count; i++) {
        struct schema_column *column = &table->columns[i];
        const char **texts[] = {&column->name,      &column->host_type,  &column->default_value,
                                &column->comment,   &column->value_type, &column->collation,
                                &column->generation};

        *column = listed.columns[i];
        for (size_t j = 0; j < COUNT_OF(texts); j++)
            *texts[j] = copy_of(*texts[j], arena);
    }
    return true;
}

void host_on_lookup(struct host *host, bool (*announce)(void *context), void *context)
{
    host->announce = announce;
    host->announce_context = context;
}

void host_allow_recall(struct host *host, bool allowed)
{
    host->may_recall = allowed;
}

bool host_announce_lookup(struct host *host)
{
    return host->announce ? host->announce(host->announce_context) : true;
}

void host_invalidate(struct host *host)
{
    if (host->adapter->invalidate)
        host->adapter->invalidate(host);
}

bool host_finish_text(struct host *host, struct host_request *request, struct editor *editor,
                      struct host_error *error)
{
    if (host->adapter->edit && !host->adapter->edit(host, request, editor, error))
        return false;
    return editor_apply(editor, &request->sql) || host_refuse(error, "XX000", EDITOR_FAULT);
}

/* Moves the position of an engine's error from the final text into the client's. Returns false. */
static bool locate_error(const struct host_request *request, struct host_error *error)
{
    const struct statement *statement = request->statement;

    if (error->fault.position == 0)
        return false;
    size_t offset = text_map_trace(request->sql.map, error->fault.position - 1);
    if (offset > statement->source_length)
        offset = statement->source_length;
    error->fault.position = (uint32_t)text_count_characters(statement->source, offset) + 1;
    return false;
}

bool host_describe(struct host *host, const struct host_request *request, struct arena *arena,
                   struct description *description, struct host_error *error)
{
    *description = (struct description){0};
    if (!host->adapter->describe(host, request, arena, description, error))
        return locate_error(request, error);
    return true;
}

bool host_estimate(struct host *host, const struct host_request *request, uint64_t max_rows,
                   struct arena *arena, struct scan_estimate *estimate, struct host_error *error)
{
    *estimate = (struct scan_estimate){0};
    /* A load scans nothing, and has no plan to ask for. */
    if (request->statement->copy && request->statement->copy->loads)
        return true;
    if (host->adapter->estimate &&
        !host->adapter->estimate(host, request, max_rows, arena, estimate, error))
        return locate_error(request, error);
    return true;
}

bool host_run(struct host *host, const struct host_request *request, struct result *result,
              struct host_error *error)
{
    if (request->source && !host->adapter->load)
        return host_refuse(error, "0A000", "this host takes no COPY FROM STDIN; use INSERT");
    if (!(request->source ? host->adapter->load : host->adapter->run)(host, request, result, error))
        return locate_error(request, error);
    return true;
}

void host_forget(struct host *host, struct host_plan *plan)
{
    if (plan)
        host->adapter->forget(host, plan);
}

bool host_takes_flights(const struct host *host)
{
    return host->adapter->send && !host->info.shares_backend;
}

bool host_resolve_at_hand(struct host *host, const struct statement *statement, struct arena *arena,
                          struct host_facts *facts)
{
    struct host_error unused;

    host->asks_nothing = true;
    bool resolved = host_resolve_more(host, statement, arena, facts, &unused);

    host->asks_nothing = false;
    return resolved;
}

bool host_may_send(const struct host *host, const struct host_request *request)
{
    return host->adapter->may_send(request);
}

bool host_send(struct host *host, struct host_order *const *orders, size_t count,
               struct host_error *error)
{
    return host->adapter->send(host, orders, count, error);
}

bool host_abandon(struct host *host)
{
    return host->adapter->abandon(host);
}

void host_cancel(struct host *host)
{
    host->adapter->cancel(host);
}

void host_end_backend(struct host *host, uint64_t backend_id)
{
    if (host->adapter->end_backend)
        host->adapter->end_backend(host, backend_id);
}

bool host_begin(struct host *host, enum isolation isolation, bool read_only,
                struct host_error *error)
{
    return host->adapter->begin(host, isolation, read_only, error);
}

bool host_step(struct host *host, enum transaction_step step, unsigned savepoint,
               struct host_error *error)
{
    return host->adapter->step(host, step, savepoint, error);
}

bool host_setting(struct host *host, const char *name, const char *value, struct arena *arena,
                  const char **current, struct host_error *error)
{
    *current = NULL;
    return !host->adapter->setting ||
           host->adapter->setting(host, name, value, arena, current, error);
}

bool host_query(struct host *host, const char *sql, const char *const *arguments,
                struct arena *arena, struct host_rows *rows, struct host_error *error)
{
    static const char *const none[] = {NULL};

    *rows = (struct host_rows){0};
    return host->adapter->query(host, sql, arguments ? arguments : none, arena, rows, error);
}

bool host_list_tables(struct host *host, struct arena *arena, struct schema *schema,
                      struct host_error *error)
{
    *schema = (struct schema){0};
    return host->adapter->list_tables(host, arena, schema, error);
}

bool host_list_details(struct host *host, struct schema_table *const *tables, size_t count,
                       struct arena *arena, struct host_error *error)
{
    return count == 0 || host->adapter->list_details(host, tables, count, arena, error);
}
