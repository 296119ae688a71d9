/* Maps MariaDB's error numbers to PostgreSQL's SQLSTATEs. */
#include "translator/mysql/error_numbers.h"
#include "translator/mysql/mysql_host.h"

#include <errmsg.h>
#include <mysqld_error.h>
#include <string.h>

/* MySQL's own numbers, which MariaDB's header lacks. */
enum {
    MYSQL_QUERY_TIMEOUT = 3024,
    MYSQL_LOCK_NOWAIT = 3572,
    MYSQL_FIRST_OF_RECURSION = 3573,
    MYSQL_LAST_OF_RECURSION = 3577,
    MYSQL_FIRST_OF_WINDOWS = 3579,
    MYSQL_LAST_OF_WINDOWS = 3597,
    MYSQL_RECURSION_DEPTH = 3636,
    MYSQL_CHECK_VIOLATED = 3819,
};

static const struct {
    const char *sqlstate;
    unsigned numbers[8];
} errors[] = {
    {"08006", {ER_CONNECTION_KILLED, ER_SERVER_SHUTDOWN, ER_NET_PACKET_TOO_LARGE}},
    {"0A000",
     {ER_NOT_SUPPORTED_YET, ER_UNSUPPORTED_PS, ER_UPDATE_TABLE_USED, ER_DELAYED_NOT_SUPPORTED,
      ER_MULTI_UPDATE_KEY_CONFLICT}},
    {"21000", {ER_SUBQUERY_NO_1_ROW}},
    {"22001", {ER_DATA_TOO_LONG}},
    {"22003", {ER_WARN_DATA_OUT_OF_RANGE, ER_DATA_OUT_OF_RANGE}},
    {"22012", {ER_DIVISION_BY_ZERO}},
    {"22023", {ER_WRONG_ARGUMENTS}},
    {"2201B", {ER_REGEXP_ERROR}},
    {"22P02", {ER_TRUNCATED_WRONG_VALUE_FOR_FIELD, WARN_DATA_TRUNCATED}},
    {"23502", {ER_BAD_NULL_ERROR, ER_NO_DEFAULT_FOR_FIELD, ER_NO_DEFAULT_FOR_VIEW_FIELD}},
    {"23503",
     {ER_NO_REFERENCED_ROW, ER_ROW_IS_REFERENCED, ER_NO_REFERENCED_ROW_2, ER_ROW_IS_REFERENCED_2}},
    {"23505", {ER_DUP_ENTRY, ER_DUP_KEY, ER_DUP_UNIQUE, ER_DUP_ENTRY_WITH_KEY_NAME}},
    {"23514", {ER_CONSTRAINT_FAILED, MYSQL_CHECK_VIOLATED}},
    {"25006", {ER_CANT_EXECUTE_IN_READ_ONLY_TRANSACTION, ER_OPEN_AS_READONLY}},
    {"3F000", {ER_NO_DB_ERROR, ER_BAD_DB_ERROR}},
    {"40001", {ER_CHECKREAD}},
    {"40P01", {ER_LOCK_DEADLOCK}},
    {"42501",
     {ER_DBACCESS_DENIED_ERROR, ER_ACCESS_DENIED_ERROR, ER_TABLEACCESS_DENIED_ERROR,
      ER_COLUMNACCESS_DENIED_ERROR, ER_SPECIFIC_ACCESS_DENIED_ERROR, ER_PROCACCESS_DENIED_ERROR,
      ER_VIEW_NO_EXPLAIN, ER_OPTION_PREVENTS_STATEMENT}},
    {"42601",
     {ER_PARSE_ERROR, ER_SYNTAX_ERROR, ER_WRONG_VALUE_COUNT_ON_ROW, ER_OPERAND_COLUMNS,
      ER_WRONG_NUMBER_OF_COLUMNS_IN_SELECT, ER_NO_TABLES_USED, ER_WRONG_USAGE, ER_VIEW_WRONG_LIST}},
    {"42702", {ER_NON_UNIQ_ERROR}},
    {"42704", {ER_CANT_DROP_FIELD_OR_KEY}},
    {"42712", {ER_NONUNIQ_TABLE}},
    {"42803",
     {ER_WRONG_FIELD_WITH_GROUP, ER_INVALID_GROUP_FUNC_USE, ER_MIX_OF_GROUP_FUNC_AND_FIELDS,
      ER_AGGREGATE_ORDER_FOR_UNION}},
    {"42809",
     {ER_WRONG_OBJECT, ER_NON_UPDATABLE_TABLE, ER_NON_INSERTABLE_TABLE, ER_VIEW_MULTIUPDATE,
      ER_VIEW_NO_INSERT_FIELD_LIST, ER_VIEW_DELETE_MERGE_VIEW}},
    {"42883",
     {ER_SP_DOES_NOT_EXIST, ER_FUNC_INEXISTENT_NAME_COLLISION, ER_SP_WRONG_NO_OF_ARGS,
      ER_WRONG_PARAMCOUNT_TO_NATIVE_FCT}},
    {"42P07", {ER_DUP_KEYNAME}},
    {"42P17", {ER_VIEW_INVALID}},
    {"42P21",
     {ER_CANT_AGGREGATE_2COLLATIONS, ER_CANT_AGGREGATE_3COLLATIONS, ER_CANT_AGGREGATE_NCOLLATIONS}},
    {"53100", {ER_DISK_FULL, ER_RECORD_FILE_FULL}},
    {"53200", {ER_OUTOFMEMORY, ER_OUT_OF_SORTMEMORY}},
    {"54000", {ER_TOO_BIG_SELECT, ER_TOO_MANY_TABLES, ER_PS_MANY_PARAM}},
    {"54001", {ER_STACK_OVERRUN_NEED_MORE, ER_TOO_HIGH_LEVEL_OF_NESTING_FOR_SELECT}},
    {"55P03", {ER_LOCK_WAIT_TIMEOUT, MYSQL_LOCK_NOWAIT}},
    {"57014", {ER_QUERY_INTERRUPTED, ER_STATEMENT_TIMEOUT, ER_FILSORT_ABORT, MYSQL_QUERY_TIMEOUT}},
    {"P0001", {ER_SIGNAL_EXCEPTION}},
};

/* Since the two servers parted, each has given these numbers meanings of its own. */
static const struct {
    bool of_mariadb;
    unsigned first, last;
    const char *sqlstate;
} ranges[] = {
    {true, ER_WITH_COL_WRONG_LIST, ER_WITH_COL_WRONG_LIST, "42601"},
    {true, ER_DUP_QUERY_NAME, ER_DUP_QUERY_NAME, "42712"},
    {true, ER_RECURSIVE_WITHOUT_ANCHORS, ER_NOT_STANDARD_COMPLIANT_RECURSIVE, "42P19"},
    {true, ER_WRONG_WINDOW_SPEC_NAME, ER_WINDOW_FUNCTION_DONT_HAVE_FRAME, "42P20"},
    {true, ER_SUM_FUNC_WITH_WINDOW_FUNC_AS_ARG, ER_SUM_FUNC_WITH_WINDOW_FUNC_AS_ARG, "42P20"},
    {true, ER_ILLEGAL_PARAMETER_DATA_TYPES2_FOR_OPERATION,
     ER_ILLEGAL_PARAMETER_DATA_TYPE_FOR_OPERATION, "42883"},
    {true, ER_WRONG_NUMBER_OF_VALUES_IN_TVC, ER_FIELD_REFERENCE_IN_TVC, "42601"},
    {true, ER_NOT_ALLOWED_IN_THIS_CONTEXT, ER_NOT_ALLOWED_IN_THIS_CONTEXT, "42601"},
    {false, MYSQL_FIRST_OF_RECURSION, MYSQL_LAST_OF_RECURSION, "42P19"},
    {false, MYSQL_FIRST_OF_WINDOWS, MYSQL_LAST_OF_WINDOWS, "42P20"},
    {false, MYSQL_RECURSION_DEPTH, MYSQL_RECURSION_DEPTH, "54001"},
};

static const char *sqlstate_of_server(bool is_mariadb, unsigned number)
{
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        if (ranges[i].of_mariadb == is_mariadb && number >= ranges[i].first &&
            number <= ranges[i].last)
            return ranges[i].sqlstate;
    return mysql_postgres_sqlstate(number);
}

const char *mysql_postgres_sqlstate(unsigned number)
{
    /* After an error of the client library, nothing is known of the connection's state. */
    if (number >= CR_MIN_ERROR && number <= CR_MAX_ERROR)
        return "08006";
    for (size_t i = 0; number && i < COUNT_OF(errors); i++)
        for (size_t j = 0; j < COUNT_OF(errors[i].numbers); j++)
            if (errors[i].numbers[j] == number)
                return errors[i].sqlstate;
    return NULL;
}

bool mysql_fail(struct mysql_host *mysql, MYSQL_STMT *statement, struct host_error *error)
{
    const struct mysql_client *client = &mysql->client;
    MYSQL *connection = client->connection;

    if (statement && !client->mysql_stmt_errno(statement))
        statement = NULL;
    mysql->last_error =
        statement ? client->mysql_stmt_errno(statement) : client->mysql_errno(connection);
    const char *sqlstate = sqlstate_of_server(mysql->is_mariadb, mysql->last_error);
    if (!sqlstate)
        sqlstate = odbc_postgres_sqlstate(statement ? client->mysql_stmt_sqlstate(statement)
                                                    : client->mysql_sqlstate(connection));
    host_fail(error, sqlstate,
              statement ? client->mysql_stmt_error(statement) : client->mysql_error(connection));
    odbc_hide_accounts(error->fault.message);
    error->lost = mysql->odbc.link.lost |= strcmp(sqlstate, "08006") == 0;
    return false;
}
