/* Binds, executes and streams one statement through the server's binary protocol. */
#include "base/memory.h"
#include "translator/mysql/mysql_host.h"
#include "translator/odbc/rows.h"

#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BINARY_CHARACTER_SET = 63, BYTES_PER_CHARACTER = 4, SHORT_VALUE_BYTES = 255 };

struct mysql_cell {
    union {
        int64_t integer;
        double real;
        float single;
        char text[SHORT_VALUE_BYTES + 1];
    };
    unsigned long length;
    my_bool is_null, is_cut;
};

/* Every other type is text or bytes, by its character set. */
static const struct field_type {
    enum enum_field_types type, fetched_as;
    uint32_t oid, unsigned_oid;
} field_types[] = {
    {MYSQL_TYPE_TINY, MYSQL_TYPE_LONGLONG, OID_INT2, OID_INT2},
    {MYSQL_TYPE_YEAR, MYSQL_TYPE_LONGLONG, OID_INT2, OID_INT2},
    {MYSQL_TYPE_SHORT, MYSQL_TYPE_LONGLONG, OID_INT2, OID_INT4},
    {MYSQL_TYPE_INT24, MYSQL_TYPE_LONGLONG, OID_INT4, OID_INT4},
    {MYSQL_TYPE_LONG, MYSQL_TYPE_LONGLONG, OID_INT4, OID_INT8},
    {MYSQL_TYPE_LONGLONG, MYSQL_TYPE_LONGLONG, OID_INT8, OID_NUMERIC},
    {MYSQL_TYPE_FLOAT, MYSQL_TYPE_FLOAT, OID_FLOAT4, OID_FLOAT4},
    {MYSQL_TYPE_DOUBLE, MYSQL_TYPE_DOUBLE, OID_FLOAT8, OID_FLOAT8},
    {MYSQL_TYPE_NEWDECIMAL, MYSQL_TYPE_STRING, OID_NUMERIC, OID_NUMERIC},
    {MYSQL_TYPE_DATE, MYSQL_TYPE_STRING, OID_DATE, OID_DATE},
    {MYSQL_TYPE_TIME, MYSQL_TYPE_STRING, OID_TIME, OID_TIME},
    {MYSQL_TYPE_DATETIME, MYSQL_TYPE_STRING, OID_TIMESTAMP, OID_TIMESTAMP},
    {MYSQL_TYPE_TIMESTAMP, MYSQL_TYPE_STRING, OID_TIMESTAMP, OID_TIMESTAMP},
    {MYSQL_TYPE_JSON, MYSQL_TYPE_STRING, OID_TEXT, OID_TEXT},
    {MYSQL_TYPE_NULL, MYSQL_TYPE_STRING, OID_TEXT, OID_TEXT},
};

static const struct field_type *find_type(const MYSQL_FIELD *field)
{
    for (size_t i = 0; i < COUNT_OF(field_types); i++)
        if (field_types[i].type == field->type)
            return &field_types[i];
    return NULL;
}

static struct odbc_type type_of(const MYSQL_FIELD *field)
{
    const struct field_type *known = find_type(field);
    bool is_unsigned = field->flags & UNSIGNED_FLAG;
    long length = (long)field->length;

    /* A decimal's length counts its sign and its point. */
    if (field->type == MYSQL_TYPE_NEWDECIMAL)
        return odbc_type_sized(OID_NUMERIC, length - !is_unsigned - (field->decimals > 0),
                               field->decimals);
    if (known)
        return (struct odbc_type){is_unsigned ? known->unsigned_oid : known->oid, -1};
    if (field->type == MYSQL_TYPE_BIT)
        return odbc_type_of_bits(length);
    if (field->charsetnr == BINARY_CHARACTER_SET)
        return (struct odbc_type){OID_BYTEA, -1};
    if ((field->type == MYSQL_TYPE_VAR_STRING || field->type == MYSQL_TYPE_STRING) &&
        !(field->flags & (ENUM_FLAG | SET_FLAG)) && (*field->table || *field->org_table))
        return odbc_type_sized(OID_VARCHAR, length / BYTES_PER_CHARACTER, 0);
    return (struct odbc_type){OID_TEXT, -1};
}

struct wire_column *mysql_cursor_columns(const struct mysql_cursor *cursor, struct arena *arena)
{
    struct wire_column *columns = arena_array(arena, cursor->count, sizeof *columns);

    for (size_t i = 0; i < cursor->count; i++)
        columns[i] =
            odbc_column(odbc_copy_name(arena, cursor->fields[i].name), type_of(&cursor->fields[i]));
    return columns;
}

static bool prepare(struct mysql_host *mysql, const struct odbc_sql *sql,
                    struct mysql_cursor *cursor, struct host_error *error)
{
    *cursor = (struct mysql_cursor){.mysql = mysql};
    if (mysql->odbc.link.lost)
        return odbc_abandon(&mysql->odbc.link, "the connection to the host is lost", error);
    cursor->statement = mysql->client.mysql_stmt_init(mysql->client.connection);
    if (!cursor->statement)
        memory_exhausted();
    return mysql->client.mysql_stmt_prepare(cursor->statement, sql->text, sql->length) == 0 ||
           mysql_fail(mysql, cursor->statement, error);
}

static void read_fields(struct mysql_cursor *cursor)
{
    const struct mysql_client *client = &cursor->mysql->client;

    cursor->count = client->mysql_stmt_field_count(cursor->statement);
    if (cursor->count == 0)
        return;
    cursor->metadata = client->mysql_stmt_result_metadata(cursor->statement);
    if (!cursor->metadata)
        memory_exhausted();
    cursor->fields = client->mysql_fetch_fields(cursor->metadata);
}

bool mysql_prepare_only(struct mysql_host *mysql, const struct odbc_sql *sql, struct arena *arena,
                        struct wire_column **columns, size_t *count, struct host_error *error)
{
    struct mysql_cursor cursor;
    bool prepared = prepare(mysql, sql, &cursor, error);

    if (prepared && columns) {
        read_fields(&cursor);
        *columns = mysql_cursor_columns(&cursor, arena);
        *count = cursor.count;
    }
    mysql_cursor_close(&cursor);
    return prepared;
}

static MYSQL_BIND bind_argument(struct odbc_argument *argument)
{
    MYSQL_BIND bind = {.buffer = (char *)argument->bytes.data,
                       .buffer_length = argument->bytes.length};

    switch (argument->kind) {
    case ARGUMENT_NULL:
        return (MYSQL_BIND){.buffer_type = MYSQL_TYPE_NULL};
    case ARGUMENT_BOOLEAN:
    case ARGUMENT_INTEGER:
        return (MYSQL_BIND){.buffer_type = MYSQL_TYPE_LONGLONG, .buffer = &argument->integer};
    case ARGUMENT_REAL:
        return (MYSQL_BIND){.buffer_type = MYSQL_TYPE_DOUBLE, .buffer = &argument->real};
    case ARGUMENT_DECIMAL:
        bind.buffer_type = MYSQL_TYPE_NEWDECIMAL;
        return bind;
    case ARGUMENT_BYTES:
        bind.buffer_type = MYSQL_TYPE_LONG_BLOB;
        return bind;
    default:
        bind.buffer_type = MYSQL_TYPE_STRING;
        return bind;
    }
}

static bool bind_arguments(struct mysql_cursor *cursor, const struct odbc_sql *sql,
                           struct arena *arena)
{
    const struct mysql_client *client = &cursor->mysql->client;
    MYSQL_BIND *binds = arena_array(arena, sql->count, sizeof *binds);

    for (size_t i = 0; i < sql->count; i++)
        binds[i] = bind_argument(&sql->arguments[i]);
    return sql->count == 0 || !client->mysql_stmt_bind_param(cursor->statement, binds);
}

static bool bind_cells(struct mysql_cursor *cursor, struct arena *arena)
{
    cursor->binds = arena_array(arena, cursor->count, sizeof *cursor->binds);
    cursor->cells = arena_array(arena, cursor->count, sizeof *cursor->cells);
    for (size_t i = 0; i < cursor->count; i++) {
        const struct field_type *known = find_type(&cursor->fields[i]);
        struct mysql_cell *cell = &cursor->cells[i];

        cursor->binds[i] = (MYSQL_BIND){
            .buffer_type = known ? known->fetched_as : MYSQL_TYPE_STRING,
            .buffer = cell->text,
            .buffer_length = SHORT_VALUE_BYTES,
            .is_unsigned = (cursor->fields[i].flags & UNSIGNED_FLAG) != 0,
            .length = &cell->length,
            .is_null = &cell->is_null,
            .error = &cell->is_cut,
        };
    }
    return cursor->count == 0 ||
           !cursor->mysql->client.mysql_stmt_bind_result(cursor->statement, cursor->binds);
}

/* If a table changes between preparing and executing, libmariadb updates the statement's types but
 * keeps its old names. The connection has what the server last sent, until its next reply. */
static void take_newest_fields(struct mysql_cursor *cursor)
{
    const MYSQL *connection = cursor->mysql->client.connection;

    if (connection->fields && connection->field_count == cursor->count)
        cursor->fields = connection->fields;
}

bool mysql_cursor_execute(struct mysql_host *mysql, const struct odbc_sql *sql, struct arena *arena,
                          struct mysql_cursor *cursor, struct host_error *error)
{
    /* mariadb_stmt_execute_direct would save a round trip, but it passes the server's error, which
     * quotes the client's text, to printf as a format. */
    if (!prepare(mysql, sql, cursor, error))
        return false;
    if (mysql->client.mysql_stmt_param_count(cursor->statement) != sql->count)
        return host_refuse(error, "42601", "the host finds other parameters here than $1, $2, ...");
    if (!bind_arguments(cursor, sql, arena) || mysql->client.mysql_stmt_execute(cursor->statement))
        return mysql_fail(mysql, cursor->statement, error);
    read_fields(cursor);
    take_newest_fields(cursor);
    return bind_cells(cursor, arena) || mysql_fail(mysql, cursor->statement, error);
}

enum mysql_fetch mysql_cursor_fetch(struct mysql_cursor *cursor, struct host_error *error)
{
    int outcome =
        cursor->count ? cursor->mysql->client.mysql_stmt_fetch(cursor->statement) : MYSQL_NO_DATA;

    if (outcome == 0 || outcome == MYSQL_DATA_TRUNCATED)
        return MYSQL_FETCHED;
    if (outcome == MYSQL_NO_DATA) {
        const struct mysql_client *client = &cursor->mysql->client;

        cursor->mysql->warnings = cursor->count ? mysql_final_warnings(client)
                                                : client->mysql_warning_count(client->connection);
        return MYSQL_ENDED;
    }
    mysql_fail(cursor->mysql, cursor->statement, error);
    return MYSQL_FAILED;
}

/* A value that was fetched as a string, with a NUL after it. Valid until the next call. */
static struct wire_value cell_bytes(struct mysql_cursor *cursor, size_t column)
{
    struct mysql_cell *cell = &cursor->cells[column];
    unsigned long length = cell->length;
    char *bytes = cell->text;

    if (length > SHORT_VALUE_BYTES) {
        bytes = buf_reserve(&cursor->long_value, length + 1);
        MYSQL_BIND whole = {
            .buffer_type = MYSQL_TYPE_STRING, .buffer = bytes, .buffer_length = length};
        if (!bytes || cursor->mysql->client.mysql_stmt_fetch_column(cursor->statement, &whole,
                                                                    (unsigned)column, 0))
            memory_exhausted();
    }
    bytes[length] = '\0';
    return (struct wire_value){bytes, length};
}

/* An integer or BIT value in decimal digits, written over the cell. */
static struct wire_value cell_digits(struct mysql_cursor *cursor, size_t column)
{
    struct mysql_cell *cell = &cursor->cells[column];
    bool is_bits = cursor->fields[column].type == MYSQL_TYPE_BIT;
    uint64_t value = is_bits ? 0 : (uint64_t)cell->integer;

    for (size_t i = 0; is_bits && i < cell->length && i < sizeof value; i++)
        value = value << 8 | (unsigned char)cell->text[i];
    int length = is_bits || cursor->binds[column].is_unsigned
                     ? snprintf(cell->text, sizeof cell->text, "%" PRIu64, value)
                     : snprintf(cell->text, sizeof cell->text, "%" PRId64, (int64_t)value);
    return (struct wire_value){cell->text, (size_t)length};
}

/* Where a column has a fixed number of decimals, MariaDB's own client shows no more than those. */
static double cell_real(const struct mysql_cell *cell, const MYSQL_FIELD *field)
{
    enum { DECIMALS_NOT_FIXED = 31 };
    char text[DBL_MAX_10_EXP + DECIMALS_NOT_FIXED + sizeof "-0."];

    if (field->type == MYSQL_TYPE_FLOAT)
        return cell->single;
    if (field->decimals >= DECIMALS_NOT_FIXED)
        return cell->real;
    snprintf(text, sizeof text, "%.*f", (int)field->decimals, cell->real);
    return strtod(text, NULL);
}

static void put_cell(struct mysql_cursor *cursor, size_t column, struct odbc_rows *rows)
{
    const struct mysql_cell *cell = &cursor->cells[column];
    const MYSQL_FIELD *field = &cursor->fields[column];
    enum enum_field_types fetched_as = cursor->binds[column].buffer_type;

    if (cell->is_null)
        odbc_rows_put(rows, VALUE_NULL, (struct wire_value){0});
    else if (fetched_as == MYSQL_TYPE_LONGLONG || field->type == MYSQL_TYPE_BIT)
        odbc_rows_put(rows, VALUE_INTEGER, cell_digits(cursor, column));
    else if (fetched_as != MYSQL_TYPE_STRING)
        odbc_rows_put_real(rows, cell_real(cell, field));
    else if (field->type == MYSQL_TYPE_NEWDECIMAL)
        odbc_rows_put(rows, VALUE_DECIMAL, cell_bytes(cursor, column));
    else
        odbc_rows_put(rows,
                      field->charsetnr == BINARY_CHARACTER_SET && !find_type(field) ? VALUE_BYTES
                                                                                    : VALUE_TEXT,
                      cell_bytes(cursor, column));
}

void mysql_cursor_put_row(struct mysql_cursor *cursor, struct odbc_rows *rows)
{
    for (size_t i = 0; i < rows->column_count; i++)
        put_cell(cursor, i, rows);
}

bool mysql_cursor_finish(struct mysql_cursor *cursor, bool *skipped_rows, struct host_error *error)
{
    const struct mysql_client *client = &cursor->mysql->client;

    while (mysql_has_status(cursor->mysql, SERVER_MORE_RESULTS_EXIST)) {
        if (client->mysql_stmt_next_result(cursor->statement) > 0)
            return mysql_fail(cursor->mysql, cursor->statement, error);
        if (client->mysql_stmt_field_count(cursor->statement) == 0)
            continue;
        *skipped_rows = true;
        cursor->count = client->mysql_stmt_field_count(cursor->statement);
        MYSQL_BIND *nowhere =
            arena_array(&cursor->mysql->odbc.scratch, cursor->count, sizeof *nowhere);
        for (size_t i = 0; i < cursor->count; i++)
            nowhere[i].buffer_type = MYSQL_TYPE_NULL;
        if (client->mysql_stmt_bind_result(cursor->statement, nowhere))
            return mysql_fail(cursor->mysql, cursor->statement, error);
        enum mysql_fetch fetched;
        while ((fetched = mysql_cursor_fetch(cursor, error)) == MYSQL_FETCHED)
            continue;
        if (fetched == MYSQL_FAILED)
            return false;
    }
    return true;
}

void mysql_cursor_close(struct mysql_cursor *cursor)
{
    if (cursor->metadata)
        cursor->mysql->client.mysql_free_result(cursor->metadata);
    if (cursor->statement)
        cursor->mysql->client.mysql_stmt_close(cursor->statement);
    buf_free(&cursor->long_value);
}

static const char *cell_text(struct mysql_cursor *cursor, size_t column, struct arena *arena)
{
    const struct mysql_cell *cell = &cursor->cells[column];

    if (cell->is_null)
        return NULL;
    switch (cursor->binds[column].buffer_type) {
    case MYSQL_TYPE_LONGLONG:
        return arena_strdup(arena, cell_digits(cursor, column).data);
    case MYSQL_TYPE_FLOAT:
        return arena_printf(arena, "%.9g", cell->single);
    case MYSQL_TYPE_DOUBLE:
        return arena_printf(arena, "%.17g", cell->real);
    default:
        return odbc_copy_name(arena, cell_bytes(cursor, column).data);
    }
}

bool mysql_collect(struct mysql_host *mysql, const struct odbc_sql *sql, struct arena *arena,
                   struct host_rows *rows, struct wire_column **columns, struct host_error *error)
{
    enum mysql_fetch fetched = MYSQL_FAILED;
    struct mysql_cursor cursor;
    size_t cell_count = 0;

    *rows = (struct host_rows){0};
    if (mysql_cursor_execute(mysql, sql, arena, &cursor, error)) {
        rows->columns = cursor.count;
        if (columns)
            *columns = mysql_cursor_columns(&cursor, arena);
        for (; (fetched = mysql_cursor_fetch(&cursor, error)) == MYSQL_FETCHED; rows->count++)
            for (size_t i = 0; i < cursor.count; i++)
                *ARENA_PUSH(arena, rows->cells, cell_count) = cell_text(&cursor, i, arena);
    }
    mysql_cursor_close(&cursor);
    return fetched == MYSQL_ENDED;
}
