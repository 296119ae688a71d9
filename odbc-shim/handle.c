/* Locks and unlocks a handle for one call. */
#include "odbc-shim/handle.h"

bool odbc_lock(struct handle *handle, SQLSMALLINT type)
{
    if (!handle || handle->type != type)
        return false;
    pthread_mutex_lock(handle->lock);
    return true;
}

bool odbc_enter(struct handle *handle, SQLSMALLINT type)
{
    if (!odbc_lock(handle, type))
        return false;
    if (handle->diagnostics.length || handle->diagnostics.failed)
        buf_clear(&handle->diagnostics);
    return true;
}

SQLRETURN odbc_leave(struct handle *handle, SQLRETURN outcome)
{
    /* A warning that found no memory may have told of a cut result. */
    if (outcome == SQL_SUCCESS && (handle->diagnostics.length || handle->diagnostics.failed))
        outcome = SQL_SUCCESS_WITH_INFO;
    handle->outcome = outcome;
    pthread_mutex_unlock(handle->lock);
    return outcome;
}
