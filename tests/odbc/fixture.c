#include "fixture.h"

SQLHANDLE environment, connection, statement;

int open_handles(void **state)
{
    (void)state;
    OK(SQLAllocHandle(SQL_HANDLE_ENV, NULL, &environment));
    OK(SQLAllocHandle(SQL_HANDLE_DBC, environment, &connection));
    OK(SQLConnect(connection, SQL_TEXT("levee-libpq"), NULL, 0, NULL, 0));
    OK(SQLAllocHandle(SQL_HANDLE_STMT, connection, &statement));
    return 0;
}

/* The statement is left to SQLDisconnect, in whatever state it is. */
int close_handles(void **state)
{
    (void)state;
    OK(SQLDisconnect(connection));
    OK(SQLFreeHandle(SQL_HANDLE_DBC, connection));
    OK(SQLFreeHandle(SQL_HANDLE_ENV, environment));
    environment = connection = statement = NULL;
    return 0;
}

const char *sqlstate_of(SQLSMALLINT type, SQLHANDLE handle)
{
    static SQLCHAR sqlstate[SQL_SQLSTATE_SIZE + 1];

    sqlstate[0] = '\0';
    SQLGetDiagRec(type, handle, 1, sqlstate, NULL, NULL, 0, NULL);
    return (const char *)sqlstate;
}

void fetch_row(const char *sql)
{
    OK(SQLFreeStmt(statement, SQL_CLOSE));
    OK(SQLExecDirect(statement, SQL_TEXT(sql)));
    OK(SQLFetch(statement));
}

const char *text_of(SQLUSMALLINT column)
{
    static char text[256];
    SQLLEN length;

    OK(SQLGetData(statement, column, SQL_C_CHAR, text, sizeof text, &length));
    return length == SQL_NULL_DATA ? "NULL" : text;
}
