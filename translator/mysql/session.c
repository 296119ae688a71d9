/* Keeps the server's session variables as Levee needs them: lexical modes, limits, read-only. */
#include "translator/mysql/mysql_host.h"

#include <inttypes.h>
#include <mysqld_error.h>
#include <stdlib.h>
#include <string.h>

/* The flags of sql_mode under which Levee reads a statement as the server does. A combination such
 * as ANSI is reported together with its parts. ORACLE is missing because it has a grammar of its
 * own. MSSQL's [name] is refused by the lexer. */
static const char plain_flags[] =
    ",ALLOW_INVALID_DATES,ANSI,DB2,EMPTY_STRING_IS_NULL,ERROR_FOR_DIVISION_BY_ZERO,"
    "HIGH_NOT_PRECEDENCE,IGNORE_BAD_TABLE_OPTIONS,IGNORE_SPACE,MAXDB,MSSQL,MYSQL323,MYSQL40,"
    "NO_AUTO_CREATE_USER,NO_AUTO_VALUE_ON_ZERO,NO_DIR_IN_CREATE,NO_ENGINE_SUBSTITUTION,"
    "NO_FIELD_OPTIONS,NO_KEY_OPTIONS,NO_TABLE_OPTIONS,NO_UNSIGNED_SUBTRACTION,NO_ZERO_DATE,"
    "NO_ZERO_IN_DATE,ONLY_FULL_GROUP_BY,PAD_CHAR_TO_FULL_LENGTH,POSTGRESQL,REAL_AS_FLOAT,"
    "SIMULTANEOUS_ASSIGNMENT,STRICT_ALL_TABLES,STRICT_TRANS_TABLES,TIME_ROUND_FRACTIONAL,"
    "TIME_TRUNCATE_FRACTIONAL,TRADITIONAL,";
static const struct {
    const char *flag;
    enum sql_mode mode;
} lexical_flags[] = {
    {"ANSI_QUOTES", MODE_ANSI_QUOTES},
    {"NO_BACKSLASH_ESCAPES", MODE_NO_BACKSLASH_ESCAPES},
    {"PIPES_AS_CONCAT", MODE_PIPES_AS_CONCAT},
};

/* Names are checked against the default database, and a cancel goes by the connection's id. */
#define IDENTITY "CONCAT_WS('/', CONNECTION_ID(), HEX(DATABASE()))"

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

/* Adds the bits for the server's `sql_mode` to `*modes`. */
static bool read_sql_mode(const char *sql_mode, struct arena *arena, unsigned *modes,
                          struct host_error *error)
{
    char *rest = arena_strdup(arena, sql_mode);

    for (const char *flag; (flag = strsep(&rest, ","));) {
        unsigned mode = 0;

        for (size_t i = 0; i < COUNT_OF(lexical_flags); i++)
            if (strcmp(flag, lexical_flags[i].flag) == 0)
                mode = lexical_flags[i].mode;
        if (*flag && !mode && !strstr(plain_flags, arena_printf(arena, ",%s,", flag)))
            return host_refuse(error, "08006",
                               "the host's sql_mode has %s, under which Levee cannot read "
                               "statements; give the login a mode without it",
                               flag);
        *modes |= mode;
    }
    return true;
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
    info->facts.modes = mysql->is_mariadb ? 0 : MODE_SETTING_HINTS;
    if (!read_sql_mode(facts.cells[0], arena, &info->facts.modes, error))
        return false;
    /* MySQL 8 would report a table's size of up to a day ago, and the cost guard goes by it. */
    bool caches_sizes = !mysql->is_mariadb && strtoul(facts.cells[2], NULL, 10) >= 8;
    const char *fresh_sizes = caches_sizes ? ", information_schema_stats_expiry = 0" : "";

    /* NULL is no sql_mode, so this fails on a session that is no longer the same. */
    mysql->pin_sql =
        arena_printf(arena,
                     "SET NAMES utf8mb4, sql_mode = IF(" IDENTITY " = %s, '%s', NULL), "
                     "completion_type = 'NO_CHAIN'%s",
                     arena_quote(arena, facts.cells[4], '\''), facts.cells[0], fresh_sizes);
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
