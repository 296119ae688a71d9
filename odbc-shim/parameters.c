/* Walks the bound parameters, row by row, and stops wherever SQLPutData is to give a value. */
#include "odbc-shim/parameters.h"

#include "odbc-shim/descriptors.h"
#include "odbc-shim/diagnostics.h"
#include "odbc-shim/encode.h"
#include "odbc-shim/statement.h"
#include "wire/types.h"

#include <limits.h>

struct binding {
    const struct odbc_c_type *from; /* NULL if the parameter is not bound */
    const struct odbc_sql_type *to;
    struct odbc_target memory;
};

static struct binding binding_of(const struct statement *statement, int index, SQLULEN row)
{
    const struct descriptor *bound = &statement->descriptors[APP_PARAMETER];
    const struct descriptor *declared = &statement->descriptors[IMP_PARAMETER];
    struct binding binding = {0};

    if (index >= bound->count)
        return binding;
    const struct record *record = &bound->records[index];
    if (index < declared->count)
        binding.to = odbc_sql_type(declared->records[index].type);
    if (!binding.to)
        binding.to = odbc_sql_type(SQL_VARCHAR);
    if (record->type == SQL_C_DEFAULT)
        binding.from = odbc_c_type(binding.to->c_type);
    else
        binding.from = odbc_c_type(record->type);
    if (binding.from)
        binding.memory = odbc_bound_target(bound, record, binding.from, row);
    return binding;
}

static Oid oid_of(struct binding binding)
{
    if (!binding.from)
        return OID_UNSPECIFIED;
    enum odbc_family from = binding.from->family, to = binding.to->family;

    /* Text may hold an offset, which a type without a time zone would drop in silence. */
    if (from == FAMILY_TEXT && (to == FAMILY_TIME || to == FAMILY_TIMESTAMP))
        return OID_UNSPECIFIED;
    /* The host rounds these where they meet an integer; as integers, their text would be refused.
     */
    if (to == FAMILY_INTEGER && (from == FAMILY_FLOAT || from == FAMILY_DECIMAL))
        return OID_NUMERIC;
    if (to == FAMILY_INTEGER && binding.from->id == SQL_C_UBIGINT)
        return OID_NUMERIC;
    return binding.to->oid;
}

SQLRETURN odbc_batch_set_types(struct statement *statement)
{
    struct buf *types = &statement->batch.types;

    buf_clear(types);
    for (int index = 0; index < statement->sql.marker_count; index++)
        buf_put(types, &(Oid){oid_of(binding_of(statement, index, 0))}, sizeof(Oid));
    return types->failed ? odbc_no_memory(&statement->handle) : (SQLRETURN)SQL_SUCCESS;
}

static enum odbc_width width_of(const struct odbc_c_type *type)
{
    return type->id == SQL_C_WCHAR ? WIDE : NARROW;
}

/* The bytes that `data` and an indicator or length stand for. */
static SQLRETURN measure(struct handle *handle, const struct odbc_c_type *type, const void *data,
                         SQLLEN length, struct wire_value *value)
{
    *value = (struct wire_value){0};
    if (length == SQL_NULL_DATA)
        return SQL_SUCCESS;
    if (length == SQL_DEFAULT_PARAM)
        return odbc_error(handle, "07S01", "a parameter has no default; write DEFAULT in the SQL");
    if (!data && (length || type->size))
        return odbc_null_pointer(handle);
    if (type->size)
        length = (SQLLEN)type->size;
    else if (length == SQL_NTS)
        length = (SQLLEN)(odbc_terminated_length(data, width_of(type)) * width_of(type));
    if (length < 0)
        return odbc_bad_length(handle);
    *value = (struct wire_value){data ? data : "", (size_t)length};
    return SQL_SUCCESS;
}

static SQLRETURN add_value(struct statement *statement, struct binding binding,
                           struct wire_value value)
{
    struct odbc_batch *batch = &statement->batch;
    size_t start = batch->bytes.length;
    int length = -1;

    if (value.data) {
        if (odbc_encode(&statement->handle, binding.from, binding.to, value, &batch->bytes))
            return SQL_ERROR;
        if (batch->bytes.length - start > INT_MAX)
            return odbc_error(&statement->handle, "22001", "a parameter is longer than 2 GiB");
        length = (int)(batch->bytes.length - start);
        buf_putc(&batch->bytes, '\0');
    }
    buf_put(&batch->lengths, &length, sizeof length);
    if (batch->bytes.failed || batch->lengths.failed)
        return odbc_no_memory(&statement->handle);
    batch->index++;
    return SQL_SUCCESS;
}

static SQLLEN length_of(struct binding binding)
{
    const struct odbc_target *memory = &binding.memory;

    if (memory->indicator && odbc_load(memory->indicator, sizeof(SQLLEN), true) == SQL_NULL_DATA)
        return SQL_NULL_DATA;
    if (memory->octet_length)
        return odbc_load(memory->octet_length, sizeof(SQLLEN), true);
    return binding.from->family == FAMILY_BINARY && memory->capacity ? memory->capacity : SQL_NTS;
}

static SQLRETURN gather_value(struct statement *statement)
{
    struct odbc_batch *batch = &statement->batch;
    struct binding binding = binding_of(statement, batch->index, batch->row);
    struct wire_value value;

    if (!binding.from)
        return odbc_error(&statement->handle, "07002",
                          "parameter %d of %d is not bound (write ?? for the operator ?)",
                          batch->index + 1, statement->sql.marker_count);
    SQLLEN length = length_of(binding);
    if (length == SQL_DATA_AT_EXEC || length <= SQL_LEN_DATA_AT_EXEC_OFFSET) {
        batch->piece_type = binding.from;
        buf_clear(&batch->pieces);
        batch->has_piece = batch->is_null = false;
        return SQL_NEED_DATA;
    }
    if (measure(&statement->handle, binding.from, binding.memory.data, length, &value))
        return SQL_ERROR;
    return add_value(statement, binding, value);
}

SQLULEN odbc_batch_rows(const struct statement *statement)
{
    /* An array size that is left over from an earlier statement must not repeat this one. */
    return statement->sql.marker_count ? statement->descriptors[APP_PARAMETER].array_size : 1;
}

bool odbc_batch_ignores(const struct statement *statement, SQLULEN row)
{
    const SQLUSMALLINT *operations = statement->descriptors[APP_PARAMETER].statuses;

    return statement->sql.marker_count && operations && operations[row] == SQL_PARAM_IGNORE;
}

static SQLRETURN gather(struct statement *statement)
{
    struct odbc_batch *batch = &statement->batch;
    SQLULEN rows = odbc_batch_rows(statement);

    for (; batch->row < rows; batch->row++, batch->index = 0) {
        if (odbc_batch_ignores(statement, batch->row))
            continue;
        while (batch->index < statement->sql.marker_count) {
            SQLRETURN outcome = gather_value(statement);
            if (outcome != SQL_SUCCESS)
                return outcome;
        }
        batch->row_count++;
    }
    return SQL_SUCCESS;
}

SQLRETURN odbc_batch_begin(struct statement *statement)
{
    struct odbc_batch *batch = &statement->batch;

    buf_clear(&batch->lengths);
    buf_clear(&batch->bytes);
    batch->row_count = batch->row = 0;
    batch->index = 0;
    if (odbc_batch_set_types(statement))
        return SQL_ERROR;
    return gather(statement);
}

SQLRETURN odbc_batch_resume(struct statement *statement)
{
    struct odbc_batch *batch = &statement->batch;
    struct binding binding = binding_of(statement, batch->index, batch->row);
    struct wire_value value = {buf_text(&batch->pieces), batch->pieces.length};

    if (batch->is_null || (batch->piece_type->size && !batch->has_piece))
        value.data = NULL;
    if (add_value(statement, binding, value))
        return SQL_ERROR;
    return gather(statement);
}

SQLPOINTER odbc_batch_token(const struct statement *statement)
{
    return binding_of(statement, statement->batch.index, statement->batch.row).memory.data;
}

SQLRETURN odbc_batch_put_piece(struct statement *statement, const void *data, SQLLEN length)
{
    struct odbc_batch *batch = &statement->batch;
    struct handle *handle = &statement->handle;
    const struct odbc_c_type *type = batch->piece_type;
    struct wire_value piece;

    if (measure(handle, type, data, length, &piece))
        return SQL_ERROR;
    if (batch->has_piece && (batch->is_null || !piece.data))
        return odbc_error(handle, "HY020", "NULL cannot be one piece of a value");
    if (batch->has_piece && type->size)
        return odbc_error(handle, "HY019", "only text and binary values can come in pieces");
    batch->has_piece = true;
    batch->is_null = !piece.data;
    buf_put(&batch->pieces, piece.data, piece.length);
    return batch->pieces.failed ? odbc_no_memory(handle) : (SQLRETURN)SQL_SUCCESS;
}

void odbc_batch_free(struct odbc_batch *batch)
{
    buf_free(&batch->lengths);
    buf_free(&batch->bytes);
    buf_free(&batch->types);
    buf_free(&batch->pieces);
}
