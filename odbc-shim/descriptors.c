/* Binding columns and parameters, directly or through the fields of descriptors. */
#include "odbc-shim/descriptors.h"

#include "odbc-shim/diagnostics.h"
#include "odbc-shim/results.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

struct field {
    SQLSMALLINT id;
    size_t offset, size;
};

#define FIELD(id, type, member)                                                                    \
    {                                                                                              \
        id, offsetof(struct type, member), sizeof(((struct type *)NULL)->member)                   \
    }

static const struct field header_fields[] = {
    FIELD(SQL_DESC_ARRAY_SIZE, descriptor, array_size),
    FIELD(SQL_DESC_BIND_TYPE, descriptor, bind_type),
    FIELD(SQL_DESC_BIND_OFFSET_PTR, descriptor, bind_offset),
    FIELD(SQL_DESC_ARRAY_STATUS_PTR, descriptor, statuses),
    FIELD(SQL_DESC_ROWS_PROCESSED_PTR, descriptor, processed),
    {0},
};

static const struct field record_fields[] = {
    FIELD(SQL_DESC_CONCISE_TYPE, record, type),
    FIELD(SQL_DESC_TYPE, record, type),
    FIELD(SQL_DESC_PRECISION, record, precision),
    FIELD(SQL_DESC_SCALE, record, scale),
    FIELD(SQL_DESC_PARAMETER_TYPE, record, direction),
    FIELD(SQL_DESC_LENGTH, record, length),
    FIELD(SQL_DESC_OCTET_LENGTH, record, capacity),
    FIELD(SQL_DESC_DATA_PTR, record, data),
    FIELD(SQL_DESC_INDICATOR_PTR, record, indicator),
    FIELD(SQL_DESC_OCTET_LENGTH_PTR, record, octet_length),
    {0},
};

static const struct field *find_field(const struct field *fields, SQLSMALLINT id)
{
    while (fields->id && fields->id != id)
        fields++;
    return fields->id ? fields : NULL;
}

static SQLRETURN unknown_field(struct handle *handle, SQLSMALLINT id)
{
    return odbc_error(handle, "HY091", "descriptor field %d is not supported here", id);
}

SQLRETURN odbc_set_record_count(struct descriptor *descriptor, SQLLEN count, struct handle *handle)
{
    if (count < 0 || count > SHRT_MAX)
        return odbc_error(handle, "07009", "a descriptor has 0 to %d records", SHRT_MAX);
    if (count > descriptor->count) {
        struct record *records = reallocarray(descriptor->records, (size_t)count, sizeof *records);
        if (!records)
            return odbc_no_memory(handle);
        for (SQLLEN i = descriptor->count; i < count; i++)
            records[i] = (struct record){.direction = SQL_PARAM_INPUT};
        descriptor->records = records;
    }
    descriptor->count = (SQLSMALLINT)count;
    return SQL_SUCCESS;
}

struct record *odbc_record(struct descriptor *descriptor, SQLLEN number, struct handle *handle)
{
    if (number < 1) {
        odbc_diagnose(handle, "07009", "columns and parameters count from 1");
        return NULL;
    }
    if (number > descriptor->count &&
        odbc_set_record_count(descriptor, number, handle) != SQL_SUCCESS)
        return NULL;
    return &descriptor->records[number - 1];
}

/* In integers, because with an offset the bound pointer need not point at anything. */
static void *element(const struct descriptor *descriptor, void *first, size_t size, SQLULEN row)
{
    uintptr_t offset = descriptor->bind_offset ? (uintptr_t)*descriptor->bind_offset : 0;
    size_t stride = descriptor->bind_type == SQL_BIND_BY_COLUMN ? size : descriptor->bind_type;

    return first ? (void *)((uintptr_t)first + offset + row * stride) : NULL;
}

struct odbc_target odbc_bound_target(const struct descriptor *descriptor,
                                     const struct record *record, const struct odbc_c_type *type,
                                     SQLULEN row)
{
    size_t size = type->size ? type->size : (size_t)record->capacity;

    return (struct odbc_target){
        .type = type->id,
        .precision = record->precision,
        .scale = record->scale,
        .data = element(descriptor, record->data, size, row),
        .capacity = record->capacity,
        .indicator = element(descriptor, record->indicator, sizeof(SQLLEN), row),
        .octet_length = element(descriptor, record->octet_length, sizeof(SQLLEN), row),
    };
}

static SQLRETURN bind(struct statement *statement, enum descriptor_role role, SQLUSMALLINT number,
                      struct record binding)
{
    const struct odbc_c_type *type = odbc_c_type(binding.type);

    if (!type && binding.type != SQL_C_DEFAULT)
        return odbc_error(&statement->handle, "HY003", "C type %d is not supported", binding.type);
    if (binding.capacity < 0 && role == APP_ROW && !(type && type->size))
        return odbc_bad_length(&statement->handle);
    struct record *record = odbc_record(&statement->descriptors[role], number, &statement->handle);
    if (!record)
        return SQL_ERROR;
    *record = binding;
    return SQL_SUCCESS;
}

static SQLRETURN bind_column(struct statement *statement, SQLUSMALLINT number,
                             struct record binding)
{
    struct descriptor *row = &statement->descriptors[APP_ROW];

    if (binding.data || binding.indicator || number == 0)
        return bind(statement, APP_ROW, number, binding);
    if (number <= row->count)
        row->records[number - 1] = (struct record){0};
    while (row->count && !row->records[row->count - 1].type)
        row->count--;
    return SQL_SUCCESS;
}

SQLRETURN SQLBindCol(SQLHSTMT handle, SQLUSMALLINT number, SQLSMALLINT type, SQLPOINTER data,
                     SQLLEN capacity, SQLLEN *indicator)
{
    struct record binding = {type, .capacity = capacity, .data = data, .indicator = indicator,
                             .octet_length = indicator};

    return ODBC_STATEMENT_CALL(handle, bind_column(handle, number, binding));
}

static SQLRETURN bind_parameter(struct statement *statement, SQLUSMALLINT number,
                                struct record binding, struct record declared)
{
    struct handle *handle = &statement->handle;

    if (declared.direction != SQL_PARAM_INPUT && declared.direction != SQL_PARAM_INPUT_OUTPUT)
        return odbc_unsupported(handle, "an output parameter");
    if (!binding.data && !binding.indicator)
        return odbc_null_pointer(handle);
    if (!odbc_sql_type(declared.type) && declared.type != SQL_UNKNOWN_TYPE)
        return odbc_error(handle, "HY004", "SQL type %d is not supported", declared.type);
    struct record *record = odbc_record(&statement->descriptors[IMP_PARAMETER], number, handle);
    if (!record || bind(statement, APP_PARAMETER, number, binding) != SQL_SUCCESS)
        return SQL_ERROR;
    *record = declared;
    return SQL_SUCCESS;
}

SQLRETURN SQLBindParameter(SQLHSTMT handle, SQLUSMALLINT number, SQLSMALLINT direction,
                           SQLSMALLINT c_type, SQLSMALLINT sql_type, SQLULEN size,
                           SQLSMALLINT digits, SQLPOINTER data, SQLLEN capacity, SQLLEN *indicator)
{
    struct record binding = {c_type, .capacity = capacity, .data = data, .indicator = indicator,
                             .octet_length = indicator};
    struct record declared = {sql_type, (SQLSMALLINT)size, digits, direction, size};

    return ODBC_STATEMENT_CALL(handle, bind_parameter(handle, number, binding, declared));
}

static SQLRETURN get_member(const void *base, const struct field *field, struct odbc_output out)
{
    return odbc_write_number(odbc_load((const char *)base + field->offset, field->size, true),
                             field->size, out);
}

SQLRETURN odbc_get_header(struct descriptor *descriptor, SQLSMALLINT id, struct odbc_output out,
                          struct handle *handle)
{
    const struct field *field = find_field(header_fields, id);

    return field ? get_member(descriptor, field, out) : unknown_field(handle, id);
}

SQLRETURN odbc_set_header(struct descriptor *descriptor, SQLSMALLINT id, SQLPOINTER value,
                          struct handle *handle)
{
    const struct field *field = find_field(header_fields, id);

    if (!field)
        return unknown_field(handle, id);
    if (id == SQL_DESC_ARRAY_SIZE && (SQLLEN)value < 1)
        return odbc_error(handle, "HY024", "an array has at least one row");
    odbc_store((char *)descriptor + field->offset, field->size, (uintptr_t)value);
    return SQL_SUCCESS;
}

static SQLRETURN get_record_field(struct descriptor *descriptor, SQLSMALLINT number, SQLSMALLINT id,
                                  struct odbc_output out)
{
    const struct record *record = &descriptor->records[number - 1];
    const struct field *field = find_field(record_fields, id);

    switch (id) {
    case SQL_DESC_TYPE:
        return odbc_write_number(odbc_verbose_type(record->type), sizeof(SQLSMALLINT), out);
    case SQL_DESC_DATETIME_INTERVAL_CODE:
        return odbc_write_number(odbc_datetime_code(record->type), sizeof(SQLSMALLINT), out);
    case SQL_DESC_NULLABLE:
        return odbc_write_number(SQL_NULLABLE, sizeof(SQLSMALLINT), out);
    case SQL_DESC_UNNAMED:
        return odbc_write_number(SQL_UNNAMED, sizeof(SQLSMALLINT), out);
    case SQL_DESC_NAME:
        return odbc_write(&descriptor->handle, "", out);
    default:
        return field ? get_member(record, field, out) : unknown_field(&descriptor->handle, id);
    }
}

static SQLRETURN get_field(struct descriptor *descriptor, SQLSMALLINT number, SQLSMALLINT id,
                           struct odbc_output out)
{
    struct statement *statement = descriptor->statement;
    struct handle *handle = &descriptor->handle;
    bool of_result = descriptor->role == IMP_ROW;

    if (id == SQL_DESC_ALLOC_TYPE)
        return odbc_write_number(SQL_DESC_ALLOC_AUTO, sizeof(SQLSMALLINT), out);
    if (id == SQL_DESC_BIND_TYPE) /* narrower as a field than as a statement attribute */
        return odbc_write_number((SQLLEN)descriptor->bind_type, sizeof(SQLINTEGER), out);
    if (find_field(header_fields, id))
        return odbc_get_header(descriptor, id, out, handle);
    if (of_result && odbc_need_columns(statement, handle) != SQL_SUCCESS)
        return SQL_ERROR;
    int count = of_result ? statement->column_count : descriptor->count;
    if (id == SQL_DESC_COUNT)
        return odbc_write_number(count, sizeof(SQLSMALLINT), out);
    if (number < 1)
        return odbc_error(handle, "07009", "records count from 1");
    if (number > count)
        return SQL_NO_DATA;
    if (!of_result)
        return get_record_field(descriptor, number, id, out);
    struct odbc_attribute attribute = odbc_column_attribute(statement, number - 1, id);
    if (attribute.text)
        return odbc_write(handle, attribute.text, out);
    return attribute.size ? odbc_write_number(attribute.number, attribute.size, out)
                          : unknown_field(handle, id);
}

SQLRETURN SQLGetDescField(SQLHDESC handle, SQLSMALLINT number, SQLSMALLINT id, SQLPOINTER value,
                          SQLINTEGER capacity, SQLINTEGER *length)
{
    struct odbc_output out = odbc_attribute_out(value, capacity, length, NARROW);

    return ODBC_CALL(handle, SQL_HANDLE_DESC, get_field(handle, number, id, out));
}

SQLRETURN SQLGetDescFieldW(SQLHDESC handle, SQLSMALLINT number, SQLSMALLINT id, SQLPOINTER value,
                           SQLINTEGER capacity, SQLINTEGER *length)
{
    struct odbc_output out = odbc_attribute_out(value, capacity, length, WIDE);

    return ODBC_CALL(handle, SQL_HANDLE_DESC, get_field(handle, number, id, out));
}

static SQLRETURN set_field(struct descriptor *descriptor, SQLSMALLINT number, SQLSMALLINT id,
                           SQLPOINTER value)
{
    struct handle *handle = &descriptor->handle;
    const struct field *field = find_field(record_fields, id);

    if (descriptor->statement->batch.stage != BATCH_IDLE)
        return odbc_error(handle, "HY010", "the descriptor's statement is waiting for data");
    if (descriptor->role == IMP_ROW && id != SQL_DESC_ARRAY_STATUS_PTR &&
        id != SQL_DESC_ROWS_PROCESSED_PTR)
        return odbc_error(handle, "HY016", "the description of a result cannot be changed");
    if (id == SQL_DESC_COUNT)
        return odbc_set_record_count(descriptor, (SQLSMALLINT)(SQLLEN)value, handle);
    if (!field && id != SQL_DESC_DATETIME_INTERVAL_CODE)
        return odbc_set_header(descriptor, id, value, handle);
    struct record *record = odbc_record(descriptor, number, handle);
    if (!record)
        return SQL_ERROR;
    if (field)
        odbc_store((char *)record + field->offset, field->size, (uintptr_t)value);
    else if (odbc_datetime_code(record->type))
        record->type = (SQLSMALLINT)(SQL_TYPE_DATE - SQL_CODE_DATE + (SQLSMALLINT)(SQLLEN)value);
    /* Any change but that of a pointer unbinds the record. */
    if (id != SQL_DESC_DATA_PTR && id != SQL_DESC_INDICATOR_PTR && id != SQL_DESC_OCTET_LENGTH_PTR)
        record->data = NULL;
    return SQL_SUCCESS;
}

SQLRETURN SQLSetDescField(SQLHDESC handle, SQLSMALLINT number, SQLSMALLINT id, SQLPOINTER value,
                          SQLINTEGER length)
{
    (void)length;
    return ODBC_CALL(handle, SQL_HANDLE_DESC, set_field(handle, number, id, value));
}

SQLRETURN SQLSetDescFieldW(SQLHDESC handle, SQLSMALLINT number, SQLSMALLINT id, SQLPOINTER value,
                           SQLINTEGER length)
{
    return SQLSetDescField(handle, number, id, value, length);
}
