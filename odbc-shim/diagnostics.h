/* The diagnostic records of a handle. Each function that adds an error returns SQL_ERROR. */
#pragma once

#include "base/macros.h"
#include "odbc-shim/odbc.h"

#include <libpq-fe.h>
#include <stdbool.h>
#include <stddef.h>

struct handle;

/* False if there was no room for the record. */
PRINTF_LIKE(3, 4)
bool odbc_diagnose(struct handle *handle, const char *sqlstate, const char *format, ...);

/* Inline, so that the static analyser sees the result. */
static inline SQLRETURN odbc_failure(UNUSED bool recorded)
{
    return SQL_ERROR;
}

#define odbc_error(...) odbc_failure(odbc_diagnose(__VA_ARGS__))
#define odbc_no_memory(handle) odbc_error(handle, "HY001", "out of memory")
#define odbc_null_pointer(handle) odbc_error(handle, "HY009", "a required pointer is null")
#define odbc_bad_length(handle) odbc_error(handle, "HY090", "a string or buffer length is invalid")
#define odbc_not_connected(handle) odbc_error(handle, "08003", "the connection is not open")
#define odbc_unsupported(handle, what) odbc_error(handle, "HYC00", "%s is not supported", what)

/* The error in `result`, or that of `proxy` if the link failed, under ODBC's SQLSTATE. */
SQLRETURN odbc_proxy_error(struct handle *handle, const PGconn *proxy, const PGresult *result,
                           bool cancelled);

/* A mark, and a way to say which row and column the records added after it are about. */
size_t odbc_diagnostic_count(const struct handle *handle);
void odbc_locate_diagnostics(struct handle *handle, size_t mark, SQLLEN row, SQLINTEGER column);
