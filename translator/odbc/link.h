/* One connection through unixODBC, and its diagnostics as PostgreSQL's errors. */
#pragma once

#include "translator/adapter.h"

#include <sql.h>
#include <sqlext.h>

struct odbc_link {
    SQLHENV environment;
    SQLHDBC connection;
    /* The SQLSTATE for an engine's own error number, or NULL. Optional. */
    const char *(*sqlstate_of)(unsigned native);
    bool lost; /* once set, nothing more is sent */
};

/* Connects with a string from odbc_connection_string. Messages are cleared of `password`. */
MUST_CHECK bool odbc_link_open(struct odbc_link *link, const char *connection_string,
                               const char *password, struct host_error *error);
/* Harmless on a link that is closed. */
void odbc_link_close(struct odbc_link *link);
/* A text answer of SQLGetInfo, or "". */
const char *odbc_link_info(struct odbc_link *link, SQLUSMALLINT item, struct arena *arena);

/* Fills in `error` from the diagnostics of `statement`, or of the connection if that is NULL.
 * Returns false. */
bool odbc_fail(struct odbc_link *link, SQLHSTMT statement, struct host_error *error);
/* Gives the connection up, because its state is no longer known. Returns false. */
bool odbc_abandon(struct odbc_link *link, const char *why, struct host_error *error);
/* Passes on the warnings of a call that returned SQL_SUCCESS_WITH_INFO. */
void odbc_add_warnings(SQLHSTMT statement, struct result *result);
/* Blots out each 'user'@'address', which even verbatim errors must not show. */
void odbc_hide_accounts(char *message);
/* PostgreSQL's SQLSTATE for one of ODBC's. */
const char *odbc_postgres_sqlstate(const char *sqlstate);

/* ODBC passes integer attributes in a pointer. */
static inline SQLPOINTER odbc_integer(uintptr_t value)
{
    return (SQLPOINTER)value;
}
