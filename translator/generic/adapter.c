/* The generic adapter's connection: what it knows of engines, transactions, cancelling. */
#include "translator/generic/generic.h"
#include "translator/handles/sqlite.h"
#include "translator/mysql/error_numbers.h"

#include <string.h>

/* By the dialect that the engine itself reads. */
static const struct generic_engine engines[DIALECT_COUNT] = {
    [DIALECT_GENERIC] =
        {
            .schema_sql = {"SELECT CURRENT_SCHEMA()", "SELECT CURRENT_SCHEMA",
                           "SELECT SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA') FROM DUAL",
                           "VALUES TRIM(CURRENT SCHEMA)"},
            .cancels_while_fetching = true,
            /* Oracle has none, and a savepoint that stays does no harm. */
            .lacks_release = true,
        },
    [DIALECT_TSQL] =
        {
            .setup_sql = "SET QUOTED_IDENTIFIER ON",
            .schema_sql = {"SELECT SCHEMA_NAME()"},
            .savepoint_sql =
                "IF @@TRANCOUNT = 0 SELECT TOP 0 1 FROM sys.objects; SAVE TRANSACTION ",
            .rollback_to_sql = "ROLLBACK TRANSACTION ",
            .cancels_while_fetching = true,
            .lacks_release = true,
        },
    [DIALECT_POSTGRES] =
        {
            .setup_sql = "SET standard_conforming_strings = on",
            .schema_sql = {"SELECT current_schema()"},
            .read_only_sql = "SET TRANSACTION READ ONLY",
            .limits_by_clause = true,
            .cancels_while_fetching = true,
        },
    [DIALECT_MYSQL] =
        {
            /* The standard's reading of quotes, which is the one that was checked. A function may
             * have left a row limit or a character set behind. */
            .setup_sql = "SET sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES,STRICT_TRANS_TABLES', "
                         "sql_select_limit = DEFAULT, NAMES utf8mb4",
            .schema_sql = {"SELECT DATABASE()"},
            .read_only_sql = "SET SESSION TRANSACTION READ ONLY",
            .read_write_sql = "SET SESSION TRANSACTION READ WRITE",
            .limits_by_clause = true,
            .must_prepare = true,
            .loses_returning = true,
            .lacks_schemas = true,
        },
    [DIALECT_SQLITE] =
        {
            .schema_sql = {"SELECT 'main'"},
            .read_only_sql = "PRAGMA query_only = ON",
            .read_write_sql = "PRAGMA query_only = OFF",
            .loses_returning = true,
            .lacks_schemas = true,
        },
};

/* ODBC cannot tell how the host resolves a name. */
static const struct odbc_lookups columns_alone = {.columns = generic_find_columns};

bool generic_command(struct generic_host *generic, const char *sql, struct host_error *error)
{
    struct host_rows ignored;

    return !sql ||
           generic_query(&generic->odbc.host, sql, NULL, &generic->odbc.scratch, &ignored, error);
}

bool generic_watch(struct generic_host *generic, SQLHSTMT statement, bool fetching)
{
    pthread_mutex_lock(&generic->cancel_lock);
    bool cancelled = generic->cancelled;
    generic->running = statement;
    generic->fetching = fetching;
    generic->cancelled = cancelled && statement;
    pthread_mutex_unlock(&generic->cancel_lock);
    return cancelled;
}

static void cancel(struct host *host)
{
    struct generic_host *generic = (struct generic_host *)host;

    pthread_mutex_lock(&generic->cancel_lock);
    generic->cancelled = generic->running != NULL;
    /* The SQLite driver's SQLCancel crashes, or cuts the result short without an error. */
    if (generic->running && generic->sqlite)
        sqlite3_interrupt(generic->sqlite);
    else if (generic->running && !generic->engine->cancel_crashes &&
             (!generic->fetching || generic->engine->cancels_while_fetching))
        SQLCancel(generic->running);
    pthread_mutex_unlock(&generic->cancel_lock);
}

static bool set_attribute(struct generic_host *generic, SQLINTEGER attribute, uintptr_t value,
                          struct host_error *error)
{
    return generic_check(
        generic, NULL,
        SQLSetConnectAttr(generic->odbc.link.connection, attribute, odbc_integer(value), 0), error);
}

/* With autocommit off, ODBC starts a transaction by itself. */
static bool set_mode(struct generic_host *generic, bool autocommit, bool read_only,
                     struct host_error *error)
{
    const struct generic_engine *engine = generic->engine;
    struct host_error unsupported;

    if (generic->read_only != read_only)
        (void)set_attribute(generic, SQL_ATTR_ACCESS_MODE,
                            read_only ? SQL_MODE_READ_ONLY : SQL_MODE_READ_WRITE, &unsupported);
    if (generic->read_only && !read_only &&
        !generic_command(generic, engine->read_write_sql, error))
        return false;
    generic->read_only = read_only;
    if (generic->autocommit != autocommit &&
        !set_attribute(generic, SQL_ATTR_AUTOCOMMIT,
                       autocommit ? SQL_AUTOCOMMIT_ON : SQL_AUTOCOMMIT_OFF, error))
        return false;
    generic->autocommit = autocommit;
    return !read_only || generic_command(generic, engine->read_only_sql, error);
}

/* Goes back to autocommit, so that Levee's own queries leave no transaction open. */
static bool end_transaction(struct generic_host *generic, SQLSMALLINT how, struct host_error *error)
{
    struct odbc_link *link = &generic->odbc.link;

    if (generic->autocommit)
        return true;
    if (!generic_check(generic, NULL, SQLEndTran(SQL_HANDLE_DBC, link->connection, how), error)) {
        error->lost = link->lost |= how == SQL_ROLLBACK;
        return false;
    }
    generic->autocommit = true;
    return set_attribute(generic, SQL_ATTR_AUTOCOMMIT, SQL_AUTOCOMMIT_ON, error) ||
           odbc_abandon(link, "the driver would not leave its transaction", error);
}

static bool run(struct host *host, const struct host_request *request, struct result *result,
                struct host_error *error)
{
    struct generic_host *generic = (struct generic_host *)host;
    struct host_error failure;

    if (!odbc_transaction_enter(host, !request->read_only, error))
        return false;
    if (generic->odbc.transaction.started)
        return generic_execute(generic, request, result, error);
    /* A driver without transactions can still read. A write that the driver may give up on while
     * the engine goes on is committed only once it has ended in time. */
    bool autocommit =
        !generic->has_transactions || (!request->read_only && !generic->engine->timeout_sql);
    bool done = set_mode(generic, autocommit, request->read_only, error) &&
                generic_execute(generic, request, result, error);
    if (done && !request->read_only)
        done = end_transaction(generic, SQL_COMMIT, error);
    done = end_transaction(generic, SQL_ROLLBACK, done ? error : &failure) && done;
    error->lost = generic->odbc.link.lost;
    return done;
}

static bool start_transaction(struct host *host, bool for_write, struct host_error *error)
{
    static const uintptr_t levels[] = {
        [ISOLATION_READ_UNCOMMITTED] = SQL_TXN_READ_UNCOMMITTED,
        [ISOLATION_READ_COMMITTED] = SQL_TXN_READ_COMMITTED,
        [ISOLATION_REPEATABLE_READ] = SQL_TXN_REPEATABLE_READ,
        [ISOLATION_SERIALIZABLE] = SQL_TXN_SERIALIZABLE,
    };
    struct generic_host *generic = (struct generic_host *)host;
    const struct odbc_transaction *transaction = &generic->odbc.transaction;
    uintptr_t level =
        transaction->isolation ? levels[transaction->isolation] : generic->usual_level;
    struct host_error failure;

    (void)for_write;
    if (!generic->has_transactions)
        return host_refuse(error, "0A000",
                           "this host has no transactions; send the statement outside of one");
    /* A stricter level satisfies a weaker one, for a driver that lacks that. */
    while (level && level < SQL_TXN_SERIALIZABLE && !(generic->levels & level))
        level <<= 1;
    if (level != generic->level && !set_attribute(generic, SQL_ATTR_TXN_ISOLATION, level, error))
        return false;
    generic->level = (SQLUINTEGER)level;
    if (set_mode(generic, false, transaction->read_only, error))
        return true;
    (void)end_transaction(generic, SQL_ROLLBACK, &failure);
    return false;
}

static bool step_transaction(struct host *host, enum transaction_step step, const char *savepoint,
                             struct host_error *error)
{
    struct generic_host *generic = (struct generic_host *)host;
    const struct generic_engine *engine = generic->engine;
    struct arena *arena = &generic->odbc.scratch;

    if (step == TRANSACTION_COMMIT || step == TRANSACTION_ROLLBACK)
        return end_transaction(generic, step == TRANSACTION_COMMIT ? SQL_COMMIT : SQL_ROLLBACK,
                               error);
    /* Clients set savepoints in case of an error, so only going back to one is refused. */
    if (engine->lacks_savepoints)
        return step != TRANSACTION_ROLLBACK_TO ||
               host_refuse(error, "0A000",
                           "this host has no savepoints; roll back the whole transaction instead");
    if (step == TRANSACTION_RELEASE && engine->lacks_release)
        return true;
    const char *own =
        step == TRANSACTION_SAVEPOINT ? engine->savepoint_sql : engine->rollback_to_sql;
    return generic_command(generic,
                           own ? arena_printf(arena, "%s%s", own, savepoint)
                               : odbc_step_sql(step, savepoint, arena),
                           error);
}

static void close_host(struct host *host)
{
    struct generic_host *generic = (struct generic_host *)host;
    struct host_error ignored;

    /* SQLDisconnect refuses to end a transaction, and Oracle's would commit it. */
    (void)end_transaction(generic, SQL_ROLLBACK, &ignored);
    buf_free(&generic->value);
    pthread_mutex_destroy(&generic->cancel_lock);
    odbc_host_close(host);
}

static const struct odbc_transaction_steps transaction_steps = {start_transaction,
                                                                step_transaction};

static const struct host_adapter adapter = {
    .close = close_host,
    .resolve = odbc_resolve,
    .columns = odbc_columns,
    .invalidate = odbc_invalidate,
    .edit = generic_edit,
    .describe = generic_describe,
    .run = run,
    .cancel = cancel,
    .begin = odbc_begin,
    .step = odbc_step,
    .query = generic_query,
    .list_tables = generic_list_tables,
    .list_details = generic_list_details,
};

static void ask_about_transactions(struct generic_host *generic)
{
    SQLHDBC connection = generic->odbc.link.connection;
    SQLUSMALLINT capable = SQL_TC_ALL;

    SQLGetInfo(connection, SQL_TXN_CAPABLE, &capable, sizeof capable, NULL);
    SQLGetInfo(connection, SQL_TXN_ISOLATION_OPTION, &generic->levels, sizeof generic->levels,
               NULL);
    SQLGetConnectAttr(connection, SQL_ATTR_TXN_ISOLATION, &generic->level, 0, NULL);
    generic->usual_level = generic->level;
    generic->has_transactions = capable != SQL_TC_NONE;
    generic->odbc.host.info.ddl_commits = capable != SQL_TC_ALL;
}

static const char *ask_default_schema(struct generic_host *generic)
{
    const char *const *queries = generic->engine->schema_sql;

    for (size_t i = 0; i < COUNT_OF(generic->engine->schema_sql) && queries[i]; i++) {
        struct host_error unsupported;
        struct host_rows rows;

        if (generic_query(&generic->odbc.host, queries[i], NULL, &generic->odbc.arena, &rows,
                          &unsupported) &&
            rows.count == 1 && rows.cells[0])
            return rows.cells[0];
    }
    return "public";
}

static void tell_what_is_lacking(struct generic_host *generic, bool has_wall)
{
    const struct generic_engine *engine = generic->engine;
    const char **lacks = generic->odbc.host.info.lacks;

    if (!has_wall)
        lacks[PROTECTION_SECOND_WALL] = "this engine is not told to run reads read-only";
    lacks[PROTECTION_COST_GUARD] = "this engine gives no plan";
    if (engine->cancel_crashes)
        lacks[PROTECTION_CANCEL] =
            "this driver crashes on a cancel, and the engine times only reads";
    if (!engine->streams_rows)
        lacks[PROTECTION_ROW_CAP] = "this driver may fetch a whole result at once";
    if (generic->engine_dialect != DIALECT_SQLITE)
        lacks[PROTECTION_CLEAN_UP] = "ODBC cannot end another connection";
    if (!engine->lookups)
        lacks[PROTECTION_NAME_CHECK] = "ODBC cannot tell what a name stands for";
}

struct host *generic_adopt(const struct odbc_offer *offer, struct host_error *error)
{
    struct generic_host *generic = odbc_host_new(sizeof *generic, &adapter, offer);
    struct host *host = &generic->odbc.host;

    pthread_mutex_init(&generic->cancel_lock, NULL);
    generic->engine = strstr(offer->dbms, "Virtuoso") ? &generic_virtuoso : &engines[offer->engine];
    generic->engine_dialect = offer->engine;
    generic->autocommit = true;
    generic->odbc.names.lookups =
        generic->engine->lookups ? generic->engine->lookups : &columns_alone;
    generic->odbc.transaction.steps = &transaction_steps;
    if (offer->engine == DIALECT_MYSQL)
        generic->odbc.link.sqlstate_of = mysql_postgres_sqlstate;
    bool has_wall = generic->engine->read_only_sql != NULL;
    /* Unconfined, SQLite reaches files from a plain SELECT. */
    if (offer->engine == DIALECT_SQLITE) {
        generic->sqlite = offer->sqlite;
        has_wall = offer->sqlite && sqlite_confine(offer->sqlite);
    }
    tell_what_is_lacking(generic, has_wall);
    if (generic->engine == &generic_virtuoso && offer->dialect != DIALECT_GENERIC) {
        close_host(host);
        host_refuse(error, "08006",
                    "the rule's dialect is %s, which Virtuoso does not read; remove `dialect` from "
                    "the rule",
                    dialect_name(offer->dialect));
        return NULL;
    }
    if (!generic_command(generic, generic->engine->setup_sql, error)) {
        close_host(host);
        return NULL;
    }
    ask_about_transactions(generic);
    host->info.facts.default_schema = host->info.facts.search_path = ask_default_schema(generic);
    return host;
}
