/* Keeps the server's session variables as Levee needs them: lexical modes, limits, read-only. */
#include "translator/mysql/mysql_host.h"

#include <inttypes.h>
#include <mysqld_error.h>
#include <stdlib.h>
#include <string.h>

/* These change what a statement's text means, or switch on one that does. The others are kept. */
static const char lexical_modes[] = ",ANSI_QUOTES,NO_BACKSLASH_ESCAPES,ANSI,DB2,MAXDB,MSSQL,ORACLE,"
                                    "POSTGRESQL,";

/* Names are checked against the default database, and a cancel goes by the connection's id. */
#define IDENTITY "CONCAT(CONNECTION_ID(), '/', HEX(IFNULL(DATABASE(), '')))"

bool mysql_command(struct mysql_host *mysql, const char *sql, struct host_error *error)
{
    if (mysql->odbc.link.lost)
        return odbc_abandon(&mysql->odbc.link, "the connection to the host is lost", error);
    return mysql->client.mysql_real_query(mysql->client.connection, sql, strlen(sql)) == 0 ||
           mysql_fail(mysql, NULL, error);
}

bool mysql_has_status(struct mysql_host *mysql, unsigned flag)
{
    unsigned status = 0;

    mysql->client.mariadb_get_infov(mysql->client.connection, MARIADB_CONNECTION_SERVER_STATUS,
                                    &status);
    return status & flag;
}

/* The sql_mode `current` without the flags that change how SQL is read. */
static const char *plain_sql_mode(const char *current, struct arena *arena)
{
    const char *kept = "";
    char *rest = arena_strdup(arena, current);

    for (const char *mode; (mode = strsep(&rest, ","));)
        if (*mode && !mode[strspn(mode, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789")] &&
            !strstr(lexical_modes, arena_printf(arena, ",%s,", mode)))
            kept = arena_printf(arena, "%s%s%s", kept, *kept ? "," : "", mode);
    return kept;
}

bool mysql_pin_session(struct mysql_host *mysql, struct host_error *error)
{
    /* The cast raises one warning, which shows whether Levee can see warnings. */
    static const char facts_sql[] =
        "SELECT @@sql_mode, DATABASE(), VERSION(), CONNECTION_ID(), " IDENTITY
        ", CAST('x' AS SIGNED) LIMIT 1";
    struct host_info *info = &mysql->odbc.host.info;
    struct arena *arena = &mysql->odbc.arena;
    struct host_rows facts;

    if (!mysql_collect(mysql, &(struct odbc_sql){facts_sql, strlen(facts_sql)}, arena, &facts, NULL,
                       error))
        return false;
    if (facts.count != 1 || !facts.cells[0] || !facts.cells[2] || !facts.cells[3] ||
        !facts.cells[4])
        return host_refuse(error, "08006", "the host does not answer as MariaDB or MySQL would");
    if (mysql->warnings == 0)
        return host_refuse(error, "08006", MYSQL_OTHER_LIBRARY);
    mysql->is_mariadb = strstr(facts.cells[2], "MariaDB") != NULL;
    /* NULL is no sql_mode, so this fails on a session that is no longer the same. */
    mysql->pin_sql = arena_printf(
        arena,
        "SET NAMES utf8mb4, sql_mode = IF(" IDENTITY " = %s, '%s', NULL), "
        "completion_type = 'NO_CHAIN'",
        arena_quote(arena, facts.cells[4], '\''), plain_sql_mode(facts.cells[0], arena));
    info->facts.default_schema = info->facts.search_path = facts.cells[1] ? facts.cells[1] : "";
    info->product = arena_printf(arena, "%s %.*s", mysql->is_mariadb ? "MariaDB" : "MySQL",
                                 (int)strspn(facts.cells[2], "0123456789."), facts.cells[2]);
    info->backend_id = strtoull(facts.cells[3], NULL, 10);
    return mysql_set_session(mysql, (struct mysql_session){.read_only = true, .select_limit = 1},
                             error);
}

bool mysql_set_session(struct mysql_host *mysql, struct mysql_session wanted,
                       struct host_error *error)
{
    const struct mysql_session *now = &mysql->session;
    struct arena *arena = &mysql->odbc.scratch;
    /* The access mode cannot change inside a transaction. */
    bool keeps_mode = mysql->odbc.transaction.started;

    if (keeps_mode)
        wanted.read_only = now->read_only;
    if (now->pinned && now->read_only == wanted.read_only &&
        now->select_limit == wanted.select_limit && now->timeout_ms == wanted.timeout_ms)
        return true;
    const char *timeout =
        mysql->is_mariadb
            ? arena_printf(arena, "max_statement_time = %" PRId64 " / 1000", wanted.timeout_ms)
            : arena_printf(arena, "max_execution_time = %" PRId64, wanted.timeout_ms);
    const char *mode =
        keeps_mode ? ""
                   : arena_printf(arena, ", autocommit = 1, %s = %d",
                                  mysql->is_mariadb ? "tx_read_only" : "transaction_read_only",
                                  wanted.read_only);
    const char *sql = arena_printf(arena, "%s %s, sql_select_limit = %" PRIu64 "%s",
                                   now->pinned ? "SET" : arena_printf(arena, "%s,", mysql->pin_sql),
                                   timeout, wanted.select_limit, mode);

    /* What was left out now is made up for after the transaction. */
    wanted.pinned = now->pinned || !keeps_mode;
    mysql->session.pinned = false;
    if (!mysql_command(mysql, sql, error)) {
        if (mysql->last_error == ER_WRONG_VALUE_FOR_VAR)
            odbc_abandon(&mysql->odbc.link,
                         "stored code or a pooler has changed the host's session", error);
        return false;
    }
    mysql->session = wanted;
    return true;
}
