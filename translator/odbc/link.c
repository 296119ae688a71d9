/* Connects through unixODBC, and maps a driver's diagnostics to PostgreSQL's SQLSTATEs. */
#include "translator/odbc/link.h"

#include <string.h>

enum { LOGIN_TIMEOUT_SECONDS = 8, MESSAGE_BYTES = 1024, MOST_RECORDS = 8 };

/* The first row whose `odbc` is a prefix wins. Other states are the SQL standard's in both. */
static const struct {
    const char *odbc, *postgres;
} sqlstates[] = {
    {"07", "08P01"},    {"08", "08006"},    {"21S", "42601"},   {"24", "XX000"},
    {"25S", "25000"},   {"28", "42501"},    {"37000", "42601"}, {"42S01", "42P07"},
    {"42S02", "42P01"}, {"42S11", "42P07"}, {"42S12", "42704"}, {"42S21", "42701"},
    {"42S22", "42703"}, {"70100", "57014"}, {"HY001", "53200"}, {"HY008", "57014"},
    {"HYC00", "0A000"}, {"HYT00", "57014"}, {"HYT01", "08006"}, {"HY", "XX000"},
    {"IM001", "0A000"}, {"IM", "XX000"},    {"S1", "XX000"},    {"00", "XX000"},
    {"01", "XX000"},
};

struct diagnostic {
    char sqlstate[6], message[MESSAGE_BYTES];
    SQLINTEGER native;
};

const char *odbc_postgres_sqlstate(const char *sqlstate)
{
    for (size_t i = 0; i < COUNT_OF(sqlstates); i++)
        if (strncmp(sqlstate, sqlstates[i].odbc, strlen(sqlstates[i].odbc)) == 0)
            return sqlstates[i].postgres;
    return strlen(sqlstate) == 5 ? sqlstate : "XX000";
}

static bool get_diagnostic(SQLSMALLINT type, SQLHANDLE handle, int record, struct diagnostic *out)
{
    SQLSMALLINT length;

    *out = (struct diagnostic){"HY000", "the driver gave no reason", 0};
    return SQL_SUCCEEDED(SQLGetDiagRec(type, handle, (SQLSMALLINT)record, (SQLCHAR *)out->sqlstate,
                                       &out->native, (SQLCHAR *)out->message,
                                       sizeof out->message - 1, &length));
}

/* Warnings may stand before the error. */
static void get_error(SQLSMALLINT type, SQLHANDLE handle, struct diagnostic *out)
{
    for (int record = 1; record <= MOST_RECORDS && get_diagnostic(type, handle, record, out);
         record++)
        if (strncmp(out->sqlstate, "01", 2) != 0)
            return;
    (void)get_diagnostic(type, handle, 1, out);
}

void odbc_hide_accounts(char *message)
{
    for (char *middle = message; (middle = strstr(middle, "'@'")); middle++) {
        char *start = memrchr(message, '\'', (size_t)(middle - message));
        char *end = strchrnul(middle + strlen("'@'"), '\'');

        start = start ? start + 1 : message;
        memmove(start + 1, end, strlen(end) + 1);
        *start = '*';
        middle = start;
    }
}

bool odbc_fail(struct odbc_link *link, SQLHSTMT statement, struct host_error *error)
{
    struct diagnostic found;

    get_error(statement ? SQL_HANDLE_STMT : SQL_HANDLE_DBC,
              statement ? statement : link->connection, &found);
    const char *sqlstate = link->sqlstate_of ? link->sqlstate_of((unsigned)found.native) : NULL;
    if (!sqlstate)
        sqlstate = odbc_postgres_sqlstate(found.sqlstate);
    /* 57P01 and its kin are PostgreSQL's last words. */
    if (strncmp(sqlstate, "57P", 3) == 0)
        sqlstate = "08006";
    odbc_hide_accounts(found.message);
    host_fail(error, sqlstate, found.message);
    link->lost |= strcmp(sqlstate, "08006") == 0;
    error->lost = link->lost;
    return false;
}

bool odbc_abandon(struct odbc_link *link, const char *why, struct host_error *error)
{
    host_refuse(error, "08006", "%s; connect again", why);
    link->lost = error->lost = true;
    return false;
}

void odbc_add_warnings(SQLHSTMT statement, struct result *result)
{
    struct diagnostic found;

    /* Subclass S is the driver's talk about its own options. */
    for (int record = 1;
         record <= MOST_RECORDS && get_diagnostic(SQL_HANDLE_STMT, statement, record, &found);
         record++)
        if (strncmp(found.sqlstate, "01S", 3) != 0)
            result_add_warning(result, "01000", found.message);
}

static void blot_out(char *message, const char *secret)
{
    size_t length = secret ? strlen(secret) : 0;

    for (char *at = message; length && (at = strstr(at, secret)); at += length)
        memset(at, '*', length);
}

static bool fail_to_connect(struct odbc_link *link, const char *password, struct host_error *error)
{
    struct diagnostic found;

    get_error(SQL_HANDLE_DBC, link->connection, &found);
    blot_out(found.message, password);
    /* A driver that quotes its connection string would show the password in escaped form. */
    static const char *const keys[] = {"PWD=", "Password=", "DSN=", "Driver="};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        char *quoted = strcasestr(found.message, keys[i]);

        if (quoted)
            *quoted = '\0';
    }
    host_fail(error, "08006", found.message);
    explicit_bzero(&found, sizeof found);
    error->lost = true;
    odbc_link_close(link);
    return false;
}

bool odbc_link_open(struct odbc_link *link, const char *connection_string, const char *password,
                    struct host_error *error)
{
    *link = (struct odbc_link){0};
    if (!SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_ENV, SQL_NULL_HANDLE, &link->environment)) ||
        !SQL_SUCCEEDED(SQLSetEnvAttr(link->environment, SQL_ATTR_ODBC_VERSION,
                                     odbc_integer(SQL_OV_ODBC3), 0)) ||
        !SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_DBC, link->environment, &link->connection))) {
        odbc_link_close(link);
        return odbc_abandon(link, "the ODBC driver manager could not start", error);
    }
    /* The driver manager's trace would hold every statement. */
    SQLSetConnectAttr(link->connection, SQL_ATTR_TRACE, odbc_integer(SQL_OPT_TRACE_OFF), 0);
    SQLSetConnectAttr(link->connection, SQL_ATTR_LOGIN_TIMEOUT, odbc_integer(LOGIN_TIMEOUT_SECONDS),
                      0);
    return SQL_SUCCEEDED(SQLDriverConnect(link->connection, NULL, (SQLCHAR *)connection_string,
                                          SQL_NTS, NULL, 0, NULL, SQL_DRIVER_NOPROMPT)) ||
           fail_to_connect(link, password, error);
}

void odbc_link_close(struct odbc_link *link)
{
    if (link->connection) {
        SQLDisconnect(link->connection);
        SQLFreeHandle(SQL_HANDLE_DBC, link->connection);
    }
    if (link->environment)
        SQLFreeHandle(SQL_HANDLE_ENV, link->environment);
    *link = (struct odbc_link){.lost = true};
}

const char *odbc_link_info(struct odbc_link *link, SQLUSMALLINT item, struct arena *arena)
{
    char text[256] = "";
    SQLSMALLINT length;

    if (!SQL_SUCCEEDED(SQLGetInfo(link->connection, item, text, sizeof text - 1, &length)))
        return "";
    return arena_strdup(arena, text);
}
