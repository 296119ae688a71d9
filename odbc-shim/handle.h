/*
 * What the four kinds of handle begin with. A connection's lock covers its statements and their
 * descriptors, and is held for the whole of each call but SQLCancel.
 */
#pragma once

#include "base/buf.h"
#include "odbc-shim/odbc.h"

#include <pthread.h>

struct handle {
    SQLSMALLINT type;
    SQLRETURN outcome; /* of the last call */
    pthread_mutex_t *lock;
    struct buf diagnostics;
};

/* Lock and unlock. Both entries refuse a handle that is NULL or of another type; odbc_enter also
 * clears the diagnostics, and odbc_leave makes a success that left some SQL_SUCCESS_WITH_INFO. */
MUST_CHECK bool odbc_lock(struct handle *handle, SQLSMALLINT type);
MUST_CHECK bool odbc_enter(struct handle *handle, SQLSMALLINT type);
SQLRETURN odbc_leave(struct handle *handle, SQLRETURN outcome);

/* The body of an entry point: `call` runs under the handle's lock. */
#define ODBC_CALL(handle, type, call)                                                              \
    ((SQLRETURN)(odbc_enter((handle), (type)) ? odbc_leave((handle), (call)) : SQL_INVALID_HANDLE))
