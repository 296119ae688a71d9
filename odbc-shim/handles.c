/* Allocates and frees handles. */
#include "odbc-shim/descriptors.h"
#include "odbc-shim/diagnostics.h"
#include "odbc-shim/results.h"

#include <stdlib.h>

bool odbc_is_idle(struct statement *statement)
{
    if (statement->batch.stage == BATCH_IDLE)
        return true;
    odbc_error(&statement->handle, "HY010",
               "the statement is waiting for data; call SQLParamData, SQLPutData or SQLCancel");
    return false;
}

static SQLRETURN new_environment(SQLHANDLE *out)
{
    struct environment *environment = out ? calloc(1, sizeof *environment) : NULL;

    if (!environment)
        return SQL_ERROR;
    pthread_mutex_init(&environment->lock, NULL);
    environment->handle = (struct handle){.type = SQL_HANDLE_ENV, .lock = &environment->lock};
    environment->version = SQL_OV_ODBC3;
    *out = environment;
    return SQL_SUCCESS;
}

static SQLRETURN new_connection(struct environment *environment, SQLHANDLE *out)
{
    if (!out)
        return odbc_null_pointer(&environment->handle);
    struct connection *connection = calloc(1, sizeof *connection);
    if (!connection)
        return odbc_no_memory(&environment->handle);
    pthread_mutex_init(&connection->lock, NULL);
    pthread_mutex_init(&connection->cancel_lock, NULL);
    connection->handle = (struct handle){.type = SQL_HANDLE_DBC, .lock = &connection->lock};
    connection->environment = environment;
    environment->connection_count++;
    *out = connection;
    return SQL_SUCCESS;
}

static SQLRETURN new_statement(struct connection *connection, SQLHANDLE *out)
{
    if (!out)
        return odbc_null_pointer(&connection->handle);
    if (!connection->proxy)
        return odbc_not_connected(&connection->handle);
    struct statement *statement = calloc(1, sizeof *statement);
    if (!statement)
        return odbc_no_memory(&connection->handle);
    statement->handle = (struct handle){.type = SQL_HANDLE_STMT, .lock = &connection->lock};
    statement->connection = connection;
    statement->rowset_size = 1;
    statement->retrieve_data = SQL_RD_ON;
    for (enum descriptor_role role = 0; role < DESCRIPTOR_ROLES; role++)
        statement->descriptors[role] = (struct descriptor){
            .handle = {.type = SQL_HANDLE_DESC, .lock = &connection->lock},
            .statement = statement,
            .role = role,
            .array_size = 1,
        };
    statement->link = &connection->statements;
    statement->next = connection->statements;
    if (statement->next)
        statement->next->link = &statement->next;
    connection->statements = statement;
    *out = statement;
    return SQL_SUCCESS;
}

SQLRETURN SQLAllocHandle(SQLSMALLINT type, SQLHANDLE parent, SQLHANDLE *out)
{
    if (out)
        *out = SQL_NULL_HANDLE;
    switch (type) {
    case SQL_HANDLE_ENV:
        return new_environment(out);
    case SQL_HANDLE_DBC:
        return ODBC_CALL(parent, SQL_HANDLE_ENV, new_connection(parent, out));
    case SQL_HANDLE_STMT:
        return ODBC_CALL(parent, SQL_HANDLE_DBC, new_statement(parent, out));
    case SQL_HANDLE_DESC:
        return ODBC_CALL(parent, SQL_HANDLE_DBC,
                         odbc_unsupported(parent, "a descriptor apart from a statement"));
    default:
        return SQL_ERROR;
    }
}

static void destroy_statement(struct statement *statement)
{
    odbc_close_cursor(statement);
    PQclear(statement->description);
    odbc_batch_free(&statement->batch);
    for (enum descriptor_role role = 0; role < DESCRIPTOR_ROLES; role++) {
        free(statement->descriptors[role].records);
        buf_free(&statement->descriptors[role].handle.diagnostics);
    }
    buf_free(&statement->sql.text);
    buf_free(&statement->results);
    buf_free(&statement->reading.scratch);
    buf_free(&statement->handle.diagnostics);
    free(statement);
}

void odbc_free_statements(struct connection *connection)
{
    for (struct statement *next, *statement = connection->statements; statement; statement = next) {
        next = statement->next;
        destroy_statement(statement);
    }
    connection->statements = NULL;
}

/* Each of these three is entered with the handle's lock held, and releases it. */
static SQLRETURN free_statement(struct statement *statement)
{
    pthread_mutex_t *lock = statement->handle.lock;

    if (!odbc_is_idle(statement))
        return odbc_leave(&statement->handle, SQL_ERROR);
    *statement->link = statement->next;
    if (statement->next)
        statement->next->link = statement->link;
    destroy_statement(statement);
    pthread_mutex_unlock(lock);
    return SQL_SUCCESS;
}

static SQLRETURN free_connection(struct connection *connection)
{
    struct handle *handle = &connection->handle;

    if (connection->proxy)
        return odbc_leave(handle, odbc_error(handle, "HY010", "call SQLDisconnect first"));
    pthread_mutex_unlock(&connection->lock);
    pthread_mutex_lock(&connection->environment->lock);
    connection->environment->connection_count--;
    pthread_mutex_unlock(&connection->environment->lock);
    pthread_mutex_destroy(&connection->lock);
    pthread_mutex_destroy(&connection->cancel_lock);
    buf_free(&connection->alias);
    buf_free(&connection->source);
    buf_free(&handle->diagnostics);
    free(connection);
    return SQL_SUCCESS;
}

static SQLRETURN free_environment(struct environment *environment)
{
    struct handle *handle = &environment->handle;

    if (environment->connection_count)
        return odbc_leave(handle, odbc_error(handle, "HY010", "free the connections first"));
    pthread_mutex_unlock(&environment->lock);
    pthread_mutex_destroy(&environment->lock);
    buf_free(&handle->diagnostics);
    free(environment);
    return SQL_SUCCESS;
}

SQLRETURN SQLFreeHandle(SQLSMALLINT type, SQLHANDLE handle)
{
    if (!odbc_enter(handle, type))
        return SQL_INVALID_HANDLE;
    switch (type) {
    case SQL_HANDLE_ENV:
        return free_environment(handle);
    case SQL_HANDLE_DBC:
        return free_connection(handle);
    case SQL_HANDLE_STMT:
        return free_statement(handle);
    default:
        return odbc_leave(handle, odbc_error(handle, "HY017", "its statement owns a descriptor"));
    }
}

static SQLRETURN reset_statement(struct statement *statement, SQLUSMALLINT option)
{
    switch (option) {
    case SQL_CLOSE:
        odbc_close_cursor(statement);
        return SQL_SUCCESS;
    case SQL_UNBIND:
        return odbc_set_record_count(&statement->descriptors[APP_ROW], 0, &statement->handle);
    case SQL_RESET_PARAMS:
        odbc_set_record_count(&statement->descriptors[IMP_PARAMETER], 0, &statement->handle);
        return odbc_set_record_count(&statement->descriptors[APP_PARAMETER], 0, &statement->handle);
    default:
        return odbc_error(&statement->handle, "HY092", "%u is no option of SQLFreeStmt", option);
    }
}

SQLRETURN SQLFreeStmt(SQLHSTMT handle, SQLUSMALLINT option)
{
    if (option == SQL_DROP)
        return SQLFreeHandle(SQL_HANDLE_STMT, handle);
    return ODBC_STATEMENT_CALL(handle, reset_statement(handle, option));
}
