/* The MariaDB adapter's connection: taking it over, the second wall, transactions, cancelling. */
#include "base/clock.h"
#include "translator/mysql/mysql_host.h"

#include <inttypes.h>
#include <mysqld_error.h>
#include <stdio.h>
#include <string.h>

/* The server's timer is set in these steps, so that it seldom needs setting again. */
enum { TIMER_STEP_MS = 250 };

static void kill_from(const struct mysql_client *client, const char *what, uint64_t id)
{
    char sql[64];
    int length = snprintf(sql, sizeof sql, "KILL %s %" PRIu64, what, id);

    client->mysql_real_query(client->connection, sql, (unsigned long)length);
}

static void kill_by_url(struct mysql_host *mysql)
{
    struct host_error ignored;
    struct mysql_client second;

    if (!mysql_connect_url(mysql->source, mysql_kept_password(&mysql->client), &second, &ignored))
        return;
    kill_from(&second, "QUERY", mysql->odbc.host.info.backend_id);
    second.mysql_close(second.connection);
}

static void kill_by_driver(struct mysql_host *mysql)
{
    struct host_error ignored;
    struct mysql_client second;
    struct odbc_link link;

    mysql_capture_begin(&second, mysql_kept_password(&mysql->client));
    bool connected = odbc_link_open(&link, mysql->source, NULL, &ignored);
    if (mysql_capture_end() && connected && !mysql_lacks_tls(&second))
        kill_from(&second, "QUERY", mysql->odbc.host.info.backend_id);
    odbc_link_close(&link);
}

/* The library keeps the first connection's password, so Levee need not. If no second connection can
 * be had, the server's own timer still ends the statement. */
void mysql_kill_query(struct mysql_host *mysql)
{
    if (mysql->is_direct)
        kill_by_url(mysql);
    else
        kill_by_driver(mysql);
}

/* The lock keeps a late KILL from hitting the ROLLBACK or the statement that comes next. */
static void cancel(struct host *host)
{
    struct mysql_host *mysql = (struct mysql_host *)host;

    pthread_mutex_lock(&mysql->cancel_lock);
    if (mysql->running) {
        mysql->cancelled = true;
        mysql_kill_query(mysql);
    }
    pthread_mutex_unlock(&mysql->cancel_lock);
}

static void end_backend(struct host *host, uint64_t backend_id)
{
    kill_from(&((struct mysql_host *)host)->client, "CONNECTION", backend_id);
}

static void set_running(struct mysql_host *mysql, bool running)
{
    pthread_mutex_lock(&mysql->cancel_lock);
    mysql->running = running;
    mysql->cancelled = false;
    pthread_mutex_unlock(&mysql->cancel_lock);
}

static bool query(struct host *host, const char *sql, const char *const *arguments,
                  struct arena *arena, struct host_rows *rows, struct host_error *error)
{
    set_running((struct mysql_host *)host, true);
    bool done = mysql_own_query(host, sql, arguments, arena, rows, error);
    set_running((struct mysql_host *)host, false);
    return done;
}

bool mysql_check_in_time(struct mysql_host *mysql, struct host_error *error)
{
    pthread_mutex_lock(&mysql->cancel_lock);
    bool stopped = mysql->cancelled || clock_ms() >= mysql->deadline_ms;
    pthread_mutex_unlock(&mysql->cancel_lock);
    return !stopped || host_fail(error, "57014", "the statement was interrupted");
}

/* Stored functions, also those behind views, and procedures can change session variables. */
static bool may_run_stored_code(const struct host_request *request)
{
    const struct statement *statement = request->statement;

    for (size_t i = 0; request->facts->relations && i < statement->table_count; i++)
        if (request->facts->relations[i].kind == RELATION_VIEW)
            return true;
    return request->calls_trusted || statement->verbs & VERB_EXEC;
}

static bool only_reads(const struct mysql_job *job)
{
    return job->explains || job->request->read_only;
}

/* The server explains a write only where it would run it. */
static bool needs_write_mode(const struct mysql_job *job)
{
    const struct statement *statement = job->request->statement;

    return !only_reads(job) || statement->verbs & VERBS_DATA;
}

/* What comes before and after a statement to keep it within bounds. */
struct fence {
    const char *before, *after_success, *after_failure;
};

static struct fence choose_fence(struct mysql_host *mysql, const struct mysql_job *job)
{
    const struct odbc_transaction *transaction = &mysql->odbc.transaction;
    const struct host_request *request = job->request;
    const struct statement *statement = request->statement;

    if (!transaction->started && !needs_write_mode(job))
        return (struct fence){"START TRANSACTION READ ONLY", "ROLLBACK", "ROLLBACK"};
    if (!transaction->started && only_reads(job))
        return (struct fence){"START TRANSACTION", "ROLLBACK", "ROLLBACK"};
    /* Rows that cannot be delivered make an error, so their write must not commit. */
    if (!transaction->started && statement->lead & VERBS_DATA && request->described &&
        request->described->count > 0)
        return (struct fence){"START TRANSACTION", "COMMIT", "ROLLBACK"};
    /* A transaction that may write cannot turn read-only. Undoing is what is left. */
    if (only_reads(job) && !transaction->read_only && may_run_stored_code(request))
        return (struct fence){"SAVEPOINT levee_read", "ROLLBACK TO levee_read", NULL};
    if (transaction->started && !only_reads(job) &&
        statement->verbs & ~(unsigned)(VERB_SELECT | VERBS_DATA))
        return (struct fence){.before = "SAVEPOINT levee_call"};
    return (struct fence){0};
}

/* A deadlock rolls the whole transaction back, and a procedure or DDL may commit it. */
static void check_transaction(struct mysql_host *mysql, bool may_commit, struct host_error *error)
{
    struct odbc_transaction *transaction = &mysql->odbc.transaction;
    bool deadlocked = mysql->last_error == ER_LOCK_DEADLOCK;
    struct host_error failure;

    /* An error carries no status, so some statement has to fetch it. */
    bool answered =
        mysql_command(mysql, may_commit ? "RELEASE SAVEPOINT levee_call" : "DO 0", &failure);
    if (!answered && !failure.lost && !deadlocked) {
        mysql->committed_early = true;
        answered = mysql_command(mysql, "DO 0", &failure) &&
                   (mysql_has_status(mysql, SERVER_STATUS_IN_TRANS) ||
                    mysql_command(mysql, "START TRANSACTION", &failure));
    }
    transaction->undone =
        deadlocked || !answered || !mysql_has_status(mysql, SERVER_STATUS_IN_TRANS);
    error->lost |= mysql->odbc.link.lost;
}

static bool close_fence(struct mysql_host *mysql, struct fence fence, bool done,
                        struct host_error *error)
{
    const char *after = done ? fence.after_success : fence.after_failure;
    struct host_error failure;

    if (after && !mysql_command(mysql, after, done ? error : &failure)) {
        done = false;
        error->lost = mysql->odbc.link.lost |= !mysql->odbc.transaction.started;
    }
    bool may_commit = fence.before && !fence.after_success;
    if (mysql->odbc.transaction.started && (!done || may_commit))
        check_transaction(mysql, may_commit, error);
    /* A procedure may leave a transaction of its own open. */
    if (!mysql->odbc.transaction.started && !fence.before &&
        (!done || mysql_has_status(mysql, SERVER_STATUS_IN_TRANS)))
        return mysql_command(mysql, done ? "COMMIT" : "ROLLBACK", done ? error : &failure) && done;
    return done;
}

bool mysql_guard(struct mysql_host *mysql, const struct mysql_job *job, struct host_error *error)
{
    const struct host_request *request = job->request;
    int64_t timeout_ms = request->timeout_ms > 0 ? request->timeout_ms : 0;
    struct mysql_session wanted = {
        .read_only = !needs_write_mode(job),
        .select_limit = job->select_limit,
        .timeout_ms = (timeout_ms + TIMER_STEP_MS - 1) / TIMER_STEP_MS * TIMER_STEP_MS,
    };

    mysql->deadline_ms = timeout_ms ? clock_ms() + timeout_ms : INT64_MAX;
    if (!odbc_transaction_enter(&mysql->odbc.host, !wanted.read_only, error) ||
        !mysql_set_session(mysql, wanted, error))
        return false;
    struct fence fence = choose_fence(mysql, job);
    if (fence.before && !mysql_command(mysql, fence.before, error))
        return false;

    mysql->last_error = 0;
    set_running(mysql, true);
    bool done = job->work(mysql, job, error);
    set_running(mysql, false);
    /* Any write may fire a trigger. */
    if (may_run_stored_code(request) || !only_reads(job))
        mysql->session.pinned = false;
    return close_fence(mysql, fence, done, error);
}

static bool start_transaction(struct host *host, bool for_write, struct host_error *error)
{
    static const char *const levels[] = {
        [ISOLATION_READ_UNCOMMITTED] = "SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED",
        [ISOLATION_READ_COMMITTED] = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED",
        [ISOLATION_REPEATABLE_READ] = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ",
        [ISOLATION_SERIALIZABLE] = "SET TRANSACTION ISOLATION LEVEL SERIALIZABLE",
    };
    struct mysql_host *mysql = (struct mysql_host *)host;
    const struct odbc_transaction *transaction = &mysql->odbc.transaction;
    const char *level = levels[transaction->isolation];
    struct mysql_session wanted = mysql->session;

    (void)for_write;
    wanted.read_only = transaction->read_only;
    mysql->committed_early = false;
    return mysql_set_session(mysql, wanted, error) &&
           (!level || mysql_command(mysql, level, error)) &&
           mysql_command(mysql,
                         transaction->read_only ? "START TRANSACTION READ ONLY"
                                                : "START TRANSACTION READ WRITE",
                         error);
}

static bool step_transaction(struct host *host, enum transaction_step step, const char *savepoint,
                             struct host_error *error)
{
    struct mysql_host *mysql = (struct mysql_host *)host;

    if (!mysql_command(mysql, odbc_step_sql(step, savepoint, &mysql->odbc.scratch), error)) {
        error->lost = mysql->odbc.link.lost |= step == TRANSACTION_ROLLBACK;
        return false;
    }
    if (step == TRANSACTION_ROLLBACK && mysql->committed_early)
        return host_refuse(error, "2D000",
                           "the rollback is incomplete: a procedure or DDL in this transaction has "
                           "committed a part of it; check the data");
    /* The one warning of a rollback is that it left such changes. */
    if ((step == TRANSACTION_ROLLBACK || step == TRANSACTION_ROLLBACK_TO) &&
        mysql->client.mysql_warning_count(mysql->client.connection) > 0)
        return host_refuse(error, "0A000",
                           "the rollback is incomplete: changes to tables without transactions, "
                           "such as MyISAM's, remain; check the data");
    return true;
}

static void close_host(struct host *host)
{
    struct mysql_host *mysql = (struct mysql_host *)host;

    pthread_mutex_destroy(&mysql->cancel_lock);
    if (mysql->is_direct)
        mysql->client.mysql_close(mysql->client.connection);
    odbc_host_close(host);
}

static const struct odbc_transaction_steps transaction_steps = {start_transaction,
                                                                step_transaction};

static const struct host_adapter adapter = {
    .close = close_host,
    .resolve = odbc_resolve,
    .columns = odbc_columns,
    .invalidate = odbc_invalidate,
    .edit = mysql_edit,
    .describe = mysql_describe,
    .estimate = mysql_estimate,
    .run = mysql_run,
    .load = mysql_load,
    .cancel = cancel,
    .end_backend = end_backend,
    .begin = odbc_begin,
    .step = odbc_step,
    .query = query,
    .list_tables = mysql_schema_tables,
    .list_details = mysql_schema_details,
};

static bool take_over(struct mysql_host *mysql, const struct odbc_offer *offer,
                      struct host_error *error)
{
    const my_bool off = 0;

    if (!offer->mysql)
        return host_refuse(error, "08006",
                           "this driver does not use libmariadb, so Levee cannot guard it; use "
                           "a mysql:// URL as hostDsn, or Debian's odbc-mariadb, which serves "
                           "MySQL too. " GENERIC_DIALECT_ADVICE);
    mysql->client = *offer->mysql;
    mysql->is_direct = !offer->link.connection;
    mysql->source = arena_strdup(&mysql->odbc.arena, offer->source);
    MYSQL *connection = mysql->client.connection;
    /* A new connection would have none of the session's guards, and no transaction. */
    if (!mysql_layout_is_known(&mysql->client) ||
        mysql->client.mysql_optionsv(connection, MYSQL_OPT_RECONNECT, &off) != 0)
        return host_refuse(error, "08006", MYSQL_OTHER_LIBRARY);
    if (mysql->client.mysql_set_server_option(connection, MYSQL_OPTION_MULTI_STATEMENTS_OFF) != 0)
        return mysql_fail(mysql, NULL, error);
    return mysql_pin_session(mysql, error);
}

struct host *mysql_adopt(const struct odbc_offer *offer, struct host_error *error)
{
    struct mysql_host *mysql = odbc_host_new(sizeof *mysql, &adapter, offer);
    struct host *host = &mysql->odbc.host;

    pthread_mutex_init(&mysql->cancel_lock, NULL);
    mysql->odbc.names.lookups = &mysql_lookups;
    mysql->odbc.transaction.steps = &transaction_steps;
    host->info.ddl_commits = true;
    if (take_over(mysql, offer, error))
        return host;
    close_host(host);
    return NULL;
}
