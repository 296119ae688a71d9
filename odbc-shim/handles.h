/*
 * The four kinds of handle. A connection's lock covers its statements and their descriptors, and
 * is held for the whole of each call but SQLCancel.
 */
#pragma once

#include "base/buf.h"
#include "odbc-shim/convert.h"
#include "odbc-shim/escapes.h"
#include "odbc-shim/parameters.h"

#include <libpq-fe.h>
#include <pthread.h>

struct handle {
    SQLSMALLINT type;
    SQLRETURN outcome; /* of the last call */
    pthread_mutex_t *lock;
    struct buf diagnostics;
};

struct environment {
    struct handle handle;
    pthread_mutex_t lock;
    SQLINTEGER version;
    size_t connection_count;
};

struct connection {
    struct handle handle;
    pthread_mutex_t lock;
    struct environment *environment;
    struct statement *statements;

    PGconn *proxy; /* NULL while disconnected */
    struct buf alias, source;
    enum odbc_dialect dialect;
    bool wide;               /* connected by a wide call, so text columns have the wide types */
    struct handle *listener; /* takes the proxy's notices */

    bool manual_commit, read_only;
    SQLUINTEGER isolation; /* 0 for the host's default */
    SQLUINTEGER login_timeout;
    SQLULEN timeout_ms;   /* what the session was last set to; 0 for the policy's */
    bool timeout_touched; /* it was ever set */
    bool timeout_unknown; /* a rollback may have undone that */

    pthread_mutex_t cancel_lock; /* covers the three below */
    PGcancel *canceller;
    struct statement *running;
    bool cancelled;
};

/* One bound column or parameter, or a parameter's SQL type. */
struct record {
    SQLSMALLINT type; /* concise; 0 until set */
    SQLSMALLINT precision, scale, direction;
    SQLULEN length;
    SQLLEN capacity;
    SQLPOINTER data;
    SQLLEN *indicator, *octet_length;
};

/* In the order of their statement attributes, from SQL_ATTR_APP_ROW_DESC. */
enum descriptor_role { APP_ROW, APP_PARAMETER, IMP_ROW, IMP_PARAMETER, DESCRIPTOR_ROLES };

struct descriptor {
    struct handle handle;
    struct statement *statement;
    enum descriptor_role role;
    SQLULEN array_size, bind_type;
    SQLLEN *bind_offset;
    SQLUSMALLINT *statuses;
    SQLULEN *processed;
    SQLSMALLINT count;
    struct record *records; /* number 1 first; IMP_ROW has none, and answers from the columns */
};

struct statement {
    struct handle handle;
    struct connection *connection;
    struct statement *next, **link; /* `link` is what points at this one */
    struct descriptor descriptors[DESCRIPTOR_ROLES];
    SQLULEN timeout, max_rows, cursor_type, no_scan, rowset_size, retrieve_data;

    struct odbc_sql sql;
    bool prepared, executed;
    struct odbc_batch batch;
    PGresult *description; /* of the prepared statement, once someone has asked */

    struct buf results; /* PGresult pointers: one, or one for each row of a parameter array */
    size_t results_taken;
    PGresult *result; /* the open cursor, or NULL */
    SQLLEN affected;
    struct odbc_column *columns; /* of `result`, else of `description` */
    int column_count;

    SQLLEN row_count;
    SQLLEN position; /* of the rowset's first row: -1 before the start, row_count after the end */
    SQLLEN stride;   /* the size of the rowset last asked for */
    SQLUSMALLINT reading_column; /* which SQLGetData is part-way through; 0 for none */
    struct odbc_reading reading;
};

/* Lock and unlock. Both entries refuse a handle that is NULL or of another type; odbc_enter also
 * clears the diagnostics, and odbc_leave makes a success that left some SQL_SUCCESS_WITH_INFO. */
MUST_CHECK bool odbc_lock(struct handle *handle, SQLSMALLINT type);
MUST_CHECK bool odbc_enter(struct handle *handle, SQLSMALLINT type);
SQLRETURN odbc_leave(struct handle *handle, SQLRETURN outcome);

/* The body of an entry point: `call` runs under the handle's lock. */
#define ODBC_CALL(handle, type, call)                                                              \
    ((SQLRETURN)(odbc_enter((handle), (type)) ? odbc_leave((handle), (call)) : SQL_INVALID_HANDLE))
#define ODBC_STATEMENT_CALL(handle, call)                                                          \
    ODBC_CALL(handle, SQL_HANDLE_STMT, odbc_is_idle(handle) ? (call) : (SQLRETURN)SQL_ERROR)

/* False, with HY010, while the statement waits for SQLPutData. */
MUST_CHECK bool odbc_is_idle(struct statement *statement);
void odbc_free_statements(struct connection *connection);
