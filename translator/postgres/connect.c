/*
 * Opens, cancels and closes a connection to PostgreSQL. libpq logs in, for a URI or inside
 * psqlODBC. That driver rewrites SQL, changes values and buffers whole results, so its connection
 * is taken over as soon as it is made, and both ways to a host behave alike.
 */
#include "translator/postgres/postgres.h"

#include "base/memory.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct option {
    const char *keyword, *value;
};

/* A URI or DSN can override these. With them a vanished server is noticed within a minute. */
static const struct option default_options[] = {
    {"connect_timeout", "10"},
    {"keepalives_idle", "30"},
    {"keepalives_interval", "10"},
    {"keepalives_count", "3"},
    {"fallback_application_name", "levee"},
};

/* It cannot override these: the channel speaks TLS but not GSS, and UTF-8 alone. */
static const struct option fixed_options[] = {{"gssencmode", "disable"},
                                              {"client_encoding", "UTF8"}};

/* libpq quotes parts of a connection string, and in a malformed one any part may be the password.
 * So its message is never kept, only the first of these that it holds. */
static const char *const failure_causes[] = {
    "password authentication failed",
    "no password supplied",
    "authentication failed",
    "no pg_hba.conf entry",
    "not permitted to log in",
    "too many clients",
    "too many connections",
    "remaining connection slots",
    "starting up",
    "shutting down",
    "in recovery mode",
    "certificate verify failed",
    "does not match host name",
    "root certificate file",
    "server does not support SSL",
    "SSL error",
    "Connection refused",
    "timeout expired",
    "could not translate host name",
    "No route to host",
    "Network is unreachable",
    "No such file or directory",
    "server closed the connection",
    "does not exist",
    "permission denied",
    "percent-encoded",
    "invalid URI query parameter",
    "invalid integer value",
};

static bool watching;
static PGconn *captured;

static PGconn *connect_by_libpq(const char *const *keywords, const char *const *values, int expand)
{
    PGconn *(*libpq)(const char *const *, const char *const *, int);

    *(void **)&libpq = dlsym(RTLD_NEXT, "PQconnectdbParams");
    return libpq ? libpq(keywords, values, expand) : NULL;
}

/* Of two values for one keyword, libpq takes the later. */
static PGconn *connect_with_options(const char *const *keywords, const char *const *values,
                                    int expand)
{
    size_t given = 0, count = 0;

    while (keywords[given])
        given++;
    size_t room = COUNT_OF(default_options) + given + COUNT_OF(fixed_options) + 1;
    const char **all_keywords = memory_alloc(2 * room * sizeof *all_keywords);
    const char **all_values = all_keywords + room;

    for (size_t i = 0; i < COUNT_OF(default_options); i++, count++) {
        all_keywords[count] = default_options[i].keyword;
        all_values[count] = default_options[i].value;
    }
    for (size_t i = 0; i < given; i++, count++) {
        all_keywords[count] = keywords[i];
        all_values[count] = values[i];
    }
    for (size_t i = 0; i < COUNT_OF(fixed_options); i++, count++) {
        all_keywords[count] = fixed_options[i].keyword;
        all_values[count] = fixed_options[i].value;
    }
    PGconn *connection = connect_by_libpq(all_keywords, all_values, expand);
    free(all_keywords);
    return connection;
}

/* The executable exports this, so a driver that it loads calls it in place of libpq's own. */
__attribute__((visibility("default"))) PGconn *
PQconnectdbParams(const char *const *keywords, const char *const *values, int expand_dbname)
{
    if (!watching)
        return connect_by_libpq(keywords, values, expand_dbname);
    PGconn *connection = connect_with_options(keywords, values, expand_dbname);
    captured = PQstatus(connection) == CONNECTION_OK ? connection : NULL;
    return connection;
}

void postgres_watch_driver(void)
{
    watching = true;
    captured = NULL;
}

bool postgres_driver_connected(void)
{
    watching = false;
    return captured != NULL;
}

void postgres_cancel(struct host *host)
{
    struct postgres *pg = postgres_of(host);
    char ignored[256];

    pthread_mutex_lock(&pg->cancel_lock);
    if (pg->awaited)
        PQcancel(pg->cancel, ignored, sizeof ignored);
    pthread_mutex_unlock(&pg->cancel_lock);
}

static void end_backend(struct host *host, uint64_t backend_id)
{
    static const char sql[] = "SELECT pg_catalog.pg_terminate_backend(pid)"
                              " FROM pg_catalog.pg_stat_activity"
                              " WHERE pid = $1 AND usename = SESSION_USER";
    struct postgres *pg = postgres_of(host);
    char pid[24];

    snprintf(pid, sizeof pid, "%llu", (unsigned long long)backend_id);
    postgres_put_sql(pg, sql);
    postgres_put_call(pg, (const char *[]){pid, NULL});
    postgres_send(pg);
    postgres_skip(pg);
}

static void invalidate(struct host *host)
{
    postgres_drop_cache(postgres_of(host));
    postgres_of(host)->plan_generation++;
}

/* The server rolls back when the connection ends. */
static void close_host(struct host *host)
{
    struct postgres *pg = postgres_of(host);

    pg_channel_close(&pg->channel);
    PQfreeCancel(pg->cancel);
    if (pg->disconnect)
        pg->disconnect(pg->driver);
    else
        PQfinish(pg->connection);
    for (size_t i = 0; i < pg->reported_count; i++)
        free(pg->reported[i].value);
    postgres_drop_cache(pg);
    arena_free(&pg->cache.arena);
    arena_free(&pg->arena);
    pthread_mutex_destroy(&pg->cancel_lock);
    free(pg);
}

static const struct host_adapter adapter = {
    .close = close_host,
    .resolve = postgres_resolve,
    .columns = postgres_list_columns,
    .invalidate = invalidate,
    .edit = postgres_edit,
    .describe = postgres_describe,
    .estimate = postgres_estimate,
    .run = postgres_run,
    .forget = postgres_forget,
    .cancel = postgres_cancel,
    .end_backend = end_backend,
    .begin = postgres_begin,
    .step = postgres_step,
    .setting = postgres_setting,
    .query = postgres_query,
    .list_tables = postgres_list_tables,
    .list_details = postgres_list_details,
};

static struct host *take_over(PGconn *connection, const struct policy_rule *rule,
                              void (*disconnect)(void *), void *driver, struct host_error *error)
{
    struct postgres *pg = memory_alloc(sizeof *pg);
    const char *version = PQparameterStatus(connection, "server_version");
    char *password = PQpass(connection);

    if (password)
        explicit_bzero(password, strlen(password));
    pg->host.adapter = &adapter;
    pg->host.info = (struct host_info){
        .facts = {.dialect = DIALECT_POSTGRES,
                  .major_version = (unsigned)PQserverVersion(connection) / 10000},
        .product = arena_printf(&pg->arena, "PostgreSQL %s", version ? version : ""),
        .has_second_wall = true,
        .has_cost_guard = true,
    };
    pg->connection = connection;
    pg->disconnect = disconnect;
    pg->driver = driver;
    pg->cancel = PQgetCancel(connection);
    pthread_mutex_init(&pg->cancel_lock, NULL);
    pg_channel_open(&pg->channel, PQsocket(connection), PQsslStruct(connection, "OpenSSL"));
    if (postgres_start_session(pg, rule, error))
        return &pg->host;
    memcpy(error->fault.sqlstate, "08006", sizeof error->fault.sqlstate);
    error->fault.position = 0;
    error->lost = true;
    close_host(&pg->host);
    return NULL;
}

struct host *postgres_adopt(const struct policy_rule *rule, void (*disconnect)(void *),
                            void *driver, struct host_error *error)
{
    PGconn *connection = captured;

    captured = NULL;
    return take_over(connection, rule, disconnect, driver, error);
}

static void fail_to_connect(const char *message, struct host_error *error)
{
    const char *cause = "try the URI with psql to see why";

    for (size_t i = COUNT_OF(failure_causes); i-- > 0;)
        if (strstr(message, failure_causes[i]))
            cause = failure_causes[i];
    *error = (struct host_error){.lost = true};
    fault_set(&error->fault, "08006", "libpq could not connect: %s", cause);
}

struct host *postgres_open(const struct policy_rule *rule, const char *password,
                           struct host_error *error)
{
    const char *const keywords[] = {"dbname", "password", NULL};
    const char *const values[] = {rule->host_dsn, password, NULL};
    PGconn *connection = connect_with_options(keywords, values, true);

    if (PQstatus(connection) == CONNECTION_OK)
        return take_over(connection, rule, NULL, NULL, error);
    fail_to_connect(PQerrorMessage(connection), error);
    PQfinish(connection);
    return NULL;
}
