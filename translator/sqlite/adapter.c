/* The SQLite adapter's connection: taking it over, transactions, time limits and cancelling. */
#include "base/clock.h"
#include "translator/copy/inserts.h"
#include "translator/sqlite/sqlite.h"

enum {
    STEPS_BETWEEN_CHECKS = 2000,
    LOCK_POLL_MS = 5,
    /* For commits and Levee's own queries, which have no timeout of their own. */
    OWN_LOCK_WAIT_MS = 5000,
};

bool sqlite_must_stop(const struct sqlite_host *sqlite)
{
    return sqlite->deadline_ms && (sqlite->cancelled || clock_ms() >= sqlite->deadline_ms);
}

static int must_stop(void *context)
{
    return sqlite_must_stop(context);
}

/* The driver's own handler waits 100 s, and sqlite3_interrupt does not end that. */
static int wait_for_lock(void *context, int attempts)
{
    struct sqlite_host *sqlite = context;

    if (attempts == 0)
        sqlite->busy_since_ms = clock_ms();
    if (sqlite_must_stop(sqlite) ||
        (!sqlite->deadline_ms && clock_ms() - sqlite->busy_since_ms >= OWN_LOCK_WAIT_MS))
        return 0;
    sqlite->waiting = true;
    sqlite3_sleep(LOCK_POLL_MS);
    return atomic_exchange(&sqlite->waiting, false);
}

void sqlite_enter(struct sqlite_host *sqlite, const struct host_request *request)
{
    arena_reset(&sqlite->odbc.scratch);
    sqlite->deadline_ms = request->timeout_ms > 0 ? clock_ms() + request->timeout_ms : INT64_MAX;
    sqlite->cancelled = false;
    sqlite->interruptible = true;
}

void sqlite_leave(struct sqlite_host *sqlite)
{
    sqlite->interruptible = false;
    sqlite->cancelled = false;
    sqlite->deadline_ms = 0;
    sqlite->request = NULL;
    /* An interrupted write, a full disk or ON CONFLICT ROLLBACK end the whole transaction. */
    if (sqlite->odbc.transaction.started && sqlite3_get_autocommit(sqlite->database))
        sqlite->odbc.transaction.undone = true;
}

static void cancel(struct host *host)
{
    struct sqlite_host *sqlite = (struct sqlite_host *)host;

    sqlite->waiting = false;
    if (sqlite->interruptible) {
        sqlite->cancelled = true;
        sqlite3_interrupt(sqlite->database);
    }
}

bool sqlite_execute(struct sqlite_host *sqlite, const char *sql, struct host_error *error)
{
    struct host_rows none;

    return sqlite_query(&sqlite->odbc.host, sql, NULL, &sqlite->odbc.scratch, &none, error);
}

/* SQLite's transactions are serializable, which satisfies every level. */
static bool start_transaction(struct host *host, bool for_write, struct host_error *error)
{
    return sqlite_execute((struct sqlite_host *)host, for_write ? "BEGIN IMMEDIATE" : "BEGIN",
                          error);
}

static bool step_transaction(struct host *host, enum transaction_step step, const char *savepoint,
                             struct host_error *error)
{
    struct sqlite_host *sqlite = (struct sqlite_host *)host;

    if (step == TRANSACTION_ROLLBACK && sqlite3_get_autocommit(sqlite->database))
        return true;
    if (sqlite_execute(sqlite, odbc_step_sql(step, savepoint, &sqlite->odbc.scratch), error))
        return true;
    /* Closing the connection is the one other way to undo. */
    error->lost = step == TRANSACTION_ROLLBACK;
    return false;
}

static void close_host(struct host *host)
{
    struct sqlite_host *sqlite = (struct sqlite_host *)host;

    /* Without a link, no driver owns the handle. */
    if (!sqlite->odbc.link.connection)
        sqlite3_close_v2(sqlite->database);
    odbc_host_close(host);
}

static const struct odbc_transaction_steps transaction_steps = {start_transaction,
                                                                step_transaction};

static const struct host_adapter adapter = {
    .close = close_host,
    .resolve = odbc_resolve,
    .columns = odbc_columns,
    .invalidate = odbc_invalidate,
    .edit = sqlite_edit,
    .describe = sqlite_describe,
    .estimate = sqlite_estimate,
    .run = sqlite_run,
    .load = copy_by_inserts,
    .cancel = cancel,
    .begin = odbc_begin,
    .step = odbc_step,
    .query = sqlite_query,
    .list_tables = sqlite_list_tables,
    .list_details = sqlite_list_details,
};

static bool take_over(struct sqlite_host *sqlite, struct host_error *error)
{
    if (!sqlite->database)
        return host_refuse(
            error, "08006",
            "this SQLite driver does not use the system's libsqlite3, so Levee "
            "cannot guard it; use a sqlite: URL as hostDsn, or Debian's libsqliteodbc");
    /* Without a name, SQLite makes up an empty database. */
    const char *file = sqlite3_db_filename(sqlite->database, "main");
    if (!file || !*file)
        return host_refuse(error, "08006",
                           "the SQLite data source names no file; set Database= in it");
    if (!sqlite_confine(sqlite->database))
        return host_refuse(
            error, "08006",
            "Levee cannot close this SQLite's ways to other files; use the system's libsqlite3");
    sqlite_raise_wall(sqlite);
    sqlite_add_hash(sqlite->database);
    sqlite3_busy_handler(sqlite->database, wait_for_lock, sqlite);
    sqlite3_progress_handler(sqlite->database, STEPS_BETWEEN_CHECKS, must_stop, sqlite);
    /* The driver turns these on, which would name a column of a join "t.id". */
    return sqlite_execute(sqlite, "PRAGMA full_column_names = OFF", error) &&
           sqlite_execute(sqlite, "PRAGMA short_column_names = ON", error) &&
           sqlite_execute(sqlite, "PRAGMA count_changes = OFF", error);
}

struct host *sqlite_adopt(const struct odbc_offer *offer, struct host_error *error)
{
    struct sqlite_host *sqlite = odbc_host_new(sizeof *sqlite, &adapter, offer);
    struct host *host = &sqlite->odbc.host;

    sqlite->database = offer->sqlite;
    sqlite->odbc.names.lookups = &sqlite_lookups;
    sqlite->odbc.transaction.steps = &transaction_steps;
    /* The driver reports the version that it was built with. */
    host->info.product = arena_printf(&sqlite->odbc.arena, "SQLite %s", sqlite3_libversion());
    host->info.facts.default_schema = host->info.facts.search_path = "main";
    if (!sqlite_programs_are_known(&sqlite->odbc.scratch))
        host->info.lacks[PROTECTION_COST_GUARD] = "Levee cannot read this SQLite's programs";
    if (take_over(sqlite, error))
        return host;
    close_host(host);
    return NULL;
}
