/* The attributes of environments, connections and statements. */
#include "odbc-shim/descriptors.h"
#include "odbc-shim/diagnostics.h"
#include "odbc-shim/exchange.h"
#include "odbc-shim/statement.h"

#include <limits.h>
#include <string.h>

static SQLRETURN unknown(struct handle *handle, SQLINTEGER id)
{
    return odbc_error(handle, "HY092", "attribute %d is not known", id);
}

static SQLRETURN invalid(struct handle *handle, SQLINTEGER id)
{
    return odbc_error(handle, "HY024", "the value is not valid for attribute %d", id);
}

/* An attribute that has one value here. Each list ends with a row of size 0. */
struct fixed {
    SQLINTEGER id;
    size_t size;
    SQLULEN value;
    bool substitutes; /* another value is a warning, not an error */
};

static const struct fixed fixed_in_environment[] = {
    {SQL_ATTR_OUTPUT_NTS, sizeof(SQLINTEGER), SQL_TRUE},
    {0},
};

static const struct fixed fixed_in_connection[] = {
    {SQL_ATTR_ASYNC_ENABLE, sizeof(SQLULEN), SQL_ASYNC_ENABLE_OFF},
    {SQL_ATTR_AUTO_IPD, sizeof(SQLUINTEGER), SQL_FALSE},
    {SQL_ATTR_CONNECTION_TIMEOUT, sizeof(SQLUINTEGER), 0, true},
    {SQL_ATTR_METADATA_ID, sizeof(SQLUINTEGER), SQL_FALSE},
    {SQL_ATTR_PACKET_SIZE, sizeof(SQLUINTEGER), 0, true},
    {SQL_ATTR_QUIET_MODE, sizeof(SQLPOINTER), 0, true},
    {0},
};

static const struct fixed fixed_in_statement[] = {
    {SQL_ATTR_ASYNC_ENABLE, sizeof(SQLULEN), SQL_ASYNC_ENABLE_OFF},
    {SQL_ATTR_CONCURRENCY, sizeof(SQLULEN), SQL_CONCUR_READ_ONLY, true},
    {SQL_ATTR_CURSOR_SENSITIVITY, sizeof(SQLULEN), SQL_INSENSITIVE, true},
    {SQL_ATTR_ENABLE_AUTO_IPD, sizeof(SQLULEN), SQL_FALSE},
    {SQL_ATTR_KEYSET_SIZE, sizeof(SQLULEN), 0, true},
    {SQL_ATTR_MAX_LENGTH, sizeof(SQLULEN), 0, true},
    {SQL_ATTR_METADATA_ID, sizeof(SQLULEN), SQL_FALSE},
    {SQL_ATTR_USE_BOOKMARKS, sizeof(SQLULEN), SQL_UB_OFF},
    {0},
};

static const struct fixed *find_fixed(const struct fixed *list, SQLINTEGER id)
{
    while (list->size && list->id != id)
        list++;
    return list->size ? list : NULL;
}

static SQLRETURN get_fixed(struct handle *handle, const struct fixed *list, SQLINTEGER id,
                           struct odbc_output out)
{
    const struct fixed *fixed = find_fixed(list, id);

    return fixed ? odbc_write_number((SQLLEN)fixed->value, fixed->size, out) : unknown(handle, id);
}

static SQLRETURN substituted(struct handle *handle, SQLINTEGER id, SQLULEN value)
{
    odbc_diagnose(handle, "01S02", "attribute %d is %lu instead", id, value);
    return SQL_SUCCESS;
}

static SQLRETURN set_fixed(struct handle *handle, const struct fixed *list, SQLINTEGER id,
                           SQLULEN value)
{
    const struct fixed *fixed = find_fixed(list, id);

    if (!fixed)
        return unknown(handle, id);
    if (value == fixed->value)
        return SQL_SUCCESS;
    if (fixed->substitutes)
        return substituted(handle, id, fixed->value);
    return odbc_error(handle, "HYC00", "attribute %d can only be %lu", id, fixed->value);
}

static SQLRETURN get_of_environment(struct environment *environment, SQLINTEGER id,
                                    struct odbc_output out)
{
    if (id == SQL_ATTR_ODBC_VERSION)
        return odbc_write_number(environment->version, sizeof(SQLINTEGER), out);
    return get_fixed(&environment->handle, fixed_in_environment, id, out);
}

static SQLRETURN set_of_environment(struct environment *environment, SQLINTEGER id, SQLULEN value)
{
    if (id != SQL_ATTR_ODBC_VERSION)
        return set_fixed(&environment->handle, fixed_in_environment, id, value);
    if (value != SQL_OV_ODBC2 && value != SQL_OV_ODBC3 && value != SQL_OV_ODBC3_80)
        return invalid(&environment->handle, id);
    environment->version = (SQLINTEGER)value;
    return SQL_SUCCESS;
}

SQLRETURN SQLGetEnvAttr(SQLHENV handle, SQLINTEGER id, SQLPOINTER value, SQLINTEGER capacity,
                        SQLINTEGER *length)
{
    struct odbc_output out = odbc_attribute_out(value, capacity, length, NARROW);

    return ODBC_CALL(handle, SQL_HANDLE_ENV, get_of_environment(handle, id, out));
}

SQLRETURN SQLSetEnvAttr(SQLHENV handle, SQLINTEGER id, SQLPOINTER value, UNUSED SQLINTEGER length)
{
    return ODBC_CALL(handle, SQL_HANDLE_ENV, set_of_environment(handle, id, (SQLULEN)value));
}

static SQLRETURN get_of_connection(struct connection *connection, SQLINTEGER id,
                                   struct odbc_output out)
{
    const size_t size = sizeof(SQLUINTEGER);

    switch (id) {
    case SQL_ATTR_AUTOCOMMIT:
        return odbc_write_number(!connection->manual_commit, size, out);
    case SQL_ATTR_ACCESS_MODE:
        return odbc_write_number(connection->read_only, size, out);
    case SQL_ATTR_LOGIN_TIMEOUT:
        return odbc_write_number(connection->login_timeout, size, out);
    case SQL_ATTR_TXN_ISOLATION:
        return odbc_write_number(connection->isolation
                                     ? connection->isolation
                                     : odbc_syntaxes[connection->dialect].default_isolation,
                                 size, out);
    case SQL_ATTR_CONNECTION_DEAD:
        return odbc_write_number(PQstatus(connection->proxy) != CONNECTION_OK, size, out);
    case SQL_ATTR_CURRENT_CATALOG:
        return odbc_write(&connection->handle, buf_text(&connection->alias), out);
    default:
        return get_fixed(&connection->handle, fixed_in_connection, id, out);
    }
}

static SQLRETURN set_modes(struct connection *connection, bool read_only, SQLUINTEGER isolation)
{
    if (read_only == connection->read_only && isolation == connection->isolation)
        return SQL_SUCCESS;
    if (connection->proxy && PQtransactionStatus(connection->proxy) != PQTRANS_IDLE)
        return odbc_error(&connection->handle, "HY011", "commit or roll back first");
    connection->read_only = read_only;
    connection->isolation = isolation;
    return connection->proxy ? odbc_send_modes(connection) : (SQLRETURN)SQL_SUCCESS;
}

static SQLRETURN set_of_connection(struct connection *connection, SQLINTEGER id, SQLULEN value)
{
    struct handle *handle = &connection->handle;

    switch (id) {
    case SQL_ATTR_AUTOCOMMIT:
        if (value > SQL_AUTOCOMMIT_ON)
            return invalid(handle, id);
        /* Turning it on commits. */
        if (value && connection->manual_commit && connection->proxy &&
            odbc_end_transaction(connection, true))
            return SQL_ERROR;
        connection->manual_commit = !value;
        return SQL_SUCCESS;
    case SQL_ATTR_ACCESS_MODE:
        if (value > SQL_MODE_READ_ONLY)
            return invalid(handle, id);
        return set_modes(connection, value, connection->isolation);
    case SQL_ATTR_TXN_ISOLATION:
        if (value > SQL_TXN_SERIALIZABLE || __builtin_popcountl(value) != 1)
            return invalid(handle, id);
        return set_modes(connection, connection->read_only, (SQLUINTEGER)value);
    case SQL_ATTR_LOGIN_TIMEOUT:
        connection->login_timeout = (SQLUINTEGER)value;
        return SQL_SUCCESS;
    case SQL_ATTR_CURRENT_CATALOG:
        return odbc_unsupported(handle, "changing the database of a connection");
    default:
        return set_fixed(handle, fixed_in_connection, id, value);
    }
}

SQLRETURN SQLGetConnectAttr(SQLHDBC handle, SQLINTEGER id, SQLPOINTER value, SQLINTEGER capacity,
                            SQLINTEGER *length)
{
    struct odbc_output out = odbc_attribute_out(value, capacity, length, NARROW);

    return ODBC_CALL(handle, SQL_HANDLE_DBC, get_of_connection(handle, id, out));
}

SQLRETURN SQLGetConnectAttrW(SQLHDBC handle, SQLINTEGER id, SQLPOINTER value, SQLINTEGER capacity,
                             SQLINTEGER *length)
{
    struct odbc_output out = odbc_attribute_out(value, capacity, length, WIDE);

    return ODBC_CALL(handle, SQL_HANDLE_DBC, get_of_connection(handle, id, out));
}

SQLRETURN SQLSetConnectAttr(SQLHDBC handle, SQLINTEGER id, SQLPOINTER value,
                            UNUSED SQLINTEGER length)
{
    return ODBC_CALL(handle, SQL_HANDLE_DBC, set_of_connection(handle, id, (SQLULEN)value));
}

SQLRETURN SQLSetConnectAttrW(SQLHDBC handle, SQLINTEGER id, SQLPOINTER value, SQLINTEGER length)
{
    return SQLSetConnectAttr(handle, id, value, length);
}

/* The statement attributes that are header fields of a descriptor. */
static const struct header_attribute {
    SQLINTEGER id;
    enum descriptor_role role;
    SQLSMALLINT field;
} header_attributes[] = {
    {SQL_ATTR_ROW_ARRAY_SIZE, APP_ROW, SQL_DESC_ARRAY_SIZE},
    {SQL_ATTR_ROW_BIND_TYPE, APP_ROW, SQL_DESC_BIND_TYPE},
    {SQL_ATTR_ROW_BIND_OFFSET_PTR, APP_ROW, SQL_DESC_BIND_OFFSET_PTR},
    {SQL_ATTR_ROW_OPERATION_PTR, APP_ROW, SQL_DESC_ARRAY_STATUS_PTR},
    {SQL_ATTR_ROW_STATUS_PTR, IMP_ROW, SQL_DESC_ARRAY_STATUS_PTR},
    {SQL_ATTR_ROWS_FETCHED_PTR, IMP_ROW, SQL_DESC_ROWS_PROCESSED_PTR},
    {SQL_ATTR_PARAMSET_SIZE, APP_PARAMETER, SQL_DESC_ARRAY_SIZE},
    {SQL_ATTR_PARAM_BIND_TYPE, APP_PARAMETER, SQL_DESC_BIND_TYPE},
    {SQL_ATTR_PARAM_BIND_OFFSET_PTR, APP_PARAMETER, SQL_DESC_BIND_OFFSET_PTR},
    {SQL_ATTR_PARAM_OPERATION_PTR, APP_PARAMETER, SQL_DESC_ARRAY_STATUS_PTR},
    {SQL_ATTR_PARAM_STATUS_PTR, IMP_PARAMETER, SQL_DESC_ARRAY_STATUS_PTR},
    {SQL_ATTR_PARAMS_PROCESSED_PTR, IMP_PARAMETER, SQL_DESC_ROWS_PROCESSED_PTR},
};

static const struct header_attribute *find_header_attribute(SQLINTEGER id)
{
    for (size_t i = 0; i < COUNT_OF(header_attributes); i++)
        if (header_attributes[i].id == id)
            return &header_attributes[i];
    return NULL;
}

static struct descriptor *descriptor_for(struct statement *statement, SQLINTEGER id)
{
    bool names_one = id >= SQL_ATTR_APP_ROW_DESC && id <= SQL_ATTR_IMP_PARAM_DESC;

    return names_one ? &statement->descriptors[id - SQL_ATTR_APP_ROW_DESC] : NULL;
}

/* An attribute that is a plain number of the statement's, and its range. */
struct number {
    SQLULEN *value;
    SQLULEN least, most;
};

static struct number number_for(struct statement *statement, SQLINTEGER id)
{
    switch (id) {
    case SQL_ATTR_QUERY_TIMEOUT:
        return (struct number){&statement->timeout, 0, UINT_MAX};
    case SQL_ATTR_MAX_ROWS:
        return (struct number){&statement->max_rows, 0, ULONG_MAX};
    case SQL_ATTR_NOSCAN:
        return (struct number){&statement->no_scan, SQL_NOSCAN_OFF, SQL_NOSCAN_ON};
    case SQL_ATTR_RETRIEVE_DATA:
        return (struct number){&statement->retrieve_data, SQL_RD_OFF, SQL_RD_ON};
    case SQL_ROWSET_SIZE:
        return (struct number){&statement->rowset_size, 1, INT_MAX};
    case SQL_ATTR_CURSOR_TYPE:
        return (struct number){&statement->cursor_type, SQL_CURSOR_FORWARD_ONLY, SQL_CURSOR_STATIC};
    default:
        return (struct number){0};
    }
}

static SQLRETURN get_of_statement(struct statement *statement, SQLINTEGER id,
                                  struct odbc_output out)
{
    const struct header_attribute *header = find_header_attribute(id);
    const struct descriptor *descriptor = descriptor_for(statement, id);
    struct number number = number_for(statement, id);
    bool on_row = statement->result && statement->position < statement->row_count;

    if (header)
        return odbc_get_header(&statement->descriptors[header->role], header->field, out,
                               &statement->handle);
    if (descriptor)
        return odbc_write_number((SQLLEN)descriptor, sizeof descriptor, out);
    if (number.value)
        return odbc_write_number((SQLLEN)*number.value, sizeof(SQLULEN), out);
    if (id == SQL_ATTR_CURSOR_SCROLLABLE)
        return odbc_write_number(statement->cursor_type == SQL_CURSOR_STATIC, sizeof(SQLULEN), out);
    if (id == SQL_ATTR_ROW_NUMBER)
        return odbc_write_number(on_row ? statement->position + 1 : 0, sizeof(SQLULEN), out);
    return get_fixed(&statement->handle, fixed_in_statement, id, out);
}

static SQLRETURN set_of_statement(struct statement *statement, SQLINTEGER id, SQLPOINTER pointer)
{
    const struct header_attribute *header = find_header_attribute(id);
    const struct descriptor *descriptor = descriptor_for(statement, id);
    struct number number = number_for(statement, id);
    struct handle *handle = &statement->handle;
    SQLULEN value = (SQLULEN)pointer;

    if (header)
        return odbc_set_header(&statement->descriptors[header->role], header->field, pointer,
                               handle);
    if (descriptor && pointer && pointer != descriptor)
        return odbc_unsupported(handle, "replacing a descriptor");
    if (descriptor)
        return SQL_SUCCESS;
    if (id == SQL_ATTR_CURSOR_SCROLLABLE) {
        statement->cursor_type = value ? SQL_CURSOR_STATIC : SQL_CURSOR_FORWARD_ONLY;
        return SQL_SUCCESS;
    }
    if (!number.value)
        return set_fixed(handle, fixed_in_statement, id, value);
    if (value < number.least || value > number.most)
        return invalid(handle, id);
    bool is_live_cursor = value == SQL_CURSOR_KEYSET_DRIVEN || value == SQL_CURSOR_DYNAMIC;
    *number.value = id == SQL_ATTR_CURSOR_TYPE && is_live_cursor ? SQL_CURSOR_STATIC : value;
    return *number.value == value ? (SQLRETURN)SQL_SUCCESS : substituted(handle, id, *number.value);
}

SQLRETURN SQLGetStmtAttr(SQLHSTMT handle, SQLINTEGER id, SQLPOINTER value, SQLINTEGER capacity,
                         SQLINTEGER *length)
{
    struct odbc_output out = odbc_attribute_out(value, capacity, length, NARROW);

    return ODBC_STATEMENT_CALL(handle, get_of_statement(handle, id, out));
}

SQLRETURN SQLGetStmtAttrW(SQLHSTMT handle, SQLINTEGER id, SQLPOINTER value, SQLINTEGER capacity,
                          SQLINTEGER *length)
{
    return SQLGetStmtAttr(handle, id, value, capacity, length);
}

SQLRETURN SQLSetStmtAttr(SQLHSTMT handle, SQLINTEGER id, SQLPOINTER value, UNUSED SQLINTEGER length)
{
    return ODBC_STATEMENT_CALL(handle, set_of_statement(handle, id, value));
}

SQLRETURN SQLSetStmtAttrW(SQLHSTMT handle, SQLINTEGER id, SQLPOINTER value, SQLINTEGER length)
{
    return SQLSetStmtAttr(handle, id, value, length);
}
