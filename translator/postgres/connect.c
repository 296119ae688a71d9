/*
 * Opens, cancels and closes a connection to PostgreSQL. libpq logs in, for a URI or inside
 * psqlODBC. That driver rewrites SQL, changes values and buffers whole results, so its connection
 * is taken over as soon as it is made, and both ways to a host behave alike.
 */
#include "translator/postgres/postgres.h"

#include "base/memory.h"
#include "translator/handles/libpq.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

void postgres_cancel(struct host *host)
{
    struct postgres *pg = postgres_of(host);

    pthread_mutex_lock(&pg->cancel_lock);
    if (pg->awaited)
        libpq_cancel(pg->connection);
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
    postgres_path_invalidate(&postgres_of(host)->path);
    postgres_of(host)->plan_generation++;
}

/* The server rolls back when the connection ends. */
static void close_host(struct host *host)
{
    struct postgres *pg = postgres_of(host);

    shapes_close(pg);
    pg_channel_close(&pg->channel);
    if (pg->disconnect)
        pg->disconnect(pg->driver);
    else
        PQfinish(pg->connection);
    for (size_t i = 0; i < pg->reported_count; i++)
        free(pg->reported[i].value);
    pool_close(&pg->pool);
    postgres_drop_cache(pg);
    postgres_path_close(&pg->path);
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
    .load = postgres_run,
    .forget = postgres_forget,
    .may_send = postgres_may_send,
    .send = postgres_send_flight,
    .abandon = postgres_abandon,
    .cancel = postgres_cancel,
    .end_backend = end_backend,
    .begin = postgres_begin,
    .step = postgres_step,
    .setting = postgres_path_setting,
    .query = postgres_path_query,
    .list_tables = postgres_path_list_tables,
    .list_details = postgres_list_details,
};

static bool start_session(struct postgres *pg, const struct policy_rule *rule,
                          struct host_error *error)
{
    if (PQtransactionStatus(pg->connection) != PQTRANS_IDLE)
        return host_refuse(
            error, "08006",
            "the ODBC driver has left a transaction open; take BEGIN out of its ConnSettings");
    if (getrandom(&pg->last_plan, sizeof pg->last_plan, 0) != sizeof pg->last_plan)
        return host_refuse(error, "08006", "the system gives no random numbers");
    return postgres_start_session(pg, rule, error);
}

struct host *postgres_adopt(const struct libpq_login *login, const struct policy_rule *rule,
                            void (*disconnect)(void *), void *driver, struct host_error *error)
{
    PGconn *connection = login->connection;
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
        .shares_backend = login->shares_backend,
    };
    pg->connection = connection;
    pg->behind_pooler = login->behind_pooler;
    pg->status = 'I';
    pg->disconnect = disconnect;
    pg->driver = driver;
    pthread_mutex_init(&pg->cancel_lock, NULL);
    pg_channel_open(&pg->channel, PQsocket(connection), PQsslStruct(connection, "OpenSSL"));
    if (start_session(pg, rule, error))
        return &pg->host;
    memcpy(error->fault.sqlstate, "08006", sizeof error->fault.sqlstate);
    error->fault.position = 0;
    error->lost = true;
    close_host(&pg->host);
    return NULL;
}

struct host *postgres_open(const struct policy_rule *rule, const char *password,
                           struct host_error *error)
{
    struct libpq_login login = libpq_connect(rule, password, error);

    return login.connection ? postgres_adopt(&login, rule, NULL, NULL, error) : NULL;
}
