/* Describes, binds and steps statements on SQLite's own handle. */
#include "base/memory.h"
#include "translator/odbc/inference.h"
#include "translator/odbc/rows.h"
#include "translator/sqlite/sqlite.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* Whether a double keeps all of a decimal's digits. */
static bool fits_double(const char *decimal)
{
    size_t digits = 0, significant = 0;

    for (const char *at = decimal + strspn(decimal, " +-0."); *at && !strchr("eE", *at); at++) {
        digits += *at != '.';
        if (*at != '0' && *at != '.')
            significant = digits;
    }
    return significant <= DBL_DECIMAL_DIG;
}

static int bind_one(sqlite3_stmt *prepared, int number, const struct odbc_argument *argument,
                    struct arena *arena)
{
    const struct wire_value *bytes = &argument->bytes;

    if (argument->kind == ARGUMENT_NULL)
        return sqlite3_bind_null(prepared, number);
    if (argument->kind == ARGUMENT_INTEGER || argument->kind == ARGUMENT_BOOLEAN)
        return sqlite3_bind_int64(prepared, number, argument->integer);
    if (argument->kind == ARGUMENT_BYTES)
        return sqlite3_bind_blob64(prepared, number, bytes->data, bytes->length, SQLITE_STATIC);
    if (argument->kind == ARGUMENT_INSTANT)
        return sqlite3_bind_text(prepared, number, arena_printf(arena, "%s+00:00", bytes->data), -1,
                                 SQLITE_STATIC);
    /* SQLite would turn NaN into NULL, and round a long decimal. As text, both survive. */
    if (!isnan(argument->real) &&
        (argument->kind == ARGUMENT_REAL ||
         (argument->kind == ARGUMENT_DECIMAL && fits_double(bytes->data))))
        return sqlite3_bind_double(prepared, number, argument->real);
    return sqlite3_bind_text64(prepared, number, bytes->data, bytes->length, SQLITE_STATIC,
                               SQLITE_UTF8);
}

bool sqlite_edit(struct host *host, struct host_request *request, struct editor *editor,
                 struct host_error *error)
{
    const struct tokens *tokens = &request->statement->tokens;
    struct host_binding *binding = arena_alloc(editor->arena, sizeof *binding);

    /* SQLite would take $1 for a name, and look each name up among all the others. */
    for (size_t at = 0; at < tokens->count; at++)
        if (tokens->items[at].kind == TOKEN_PARAMETER)
            editor_replace(editor, (struct span){tokens->items[at].start, 1}, "?");
    request->binding = binding;
    return odbc_decode_arguments(host, request, editor->arena, &binding->arguments, error);
}

bool sqlite_bind(struct sqlite_host *sqlite, const struct host_request *request,
                 sqlite3_stmt *prepared, struct host_error *error)
{
    for (int i = 0; i < sqlite3_bind_parameter_count(prepared); i++)
        if (bind_one(prepared, i + 1, &request->binding->arguments[i], &sqlite->odbc.scratch) !=
            SQLITE_OK)
            return sqlite_fail(sqlite, error);
    return true;
}

static struct wire_column *declared_columns(sqlite3_stmt *prepared, size_t *count,
                                            struct arena *arena)
{
    *count = (size_t)sqlite3_column_count(prepared);
    struct wire_column *columns = arena_array(arena, *count, sizeof *columns);

    for (int i = 0; i < (int)*count; i++) {
        const char *name = sqlite3_column_name(prepared, i);
        const char *declared = sqlite3_column_decltype(prepared, i);
        struct odbc_type type = odbc_type_named(DIALECT_SQLITE, declared ? declared : "");

        if (!name)
            memory_exhausted();
        columns[i] = (struct wire_column){odbc_copy_name(arena, name), type.oid, type.modifier};
    }
    return columns;
}

bool sqlite_describe(struct host *host, const struct host_request *request, struct arena *arena,
                     struct description *description, struct host_error *error)
{
    struct sqlite_host *sqlite = (struct sqlite_host *)host;
    size_t count;

    sqlite_enter(sqlite, request);
    sqlite3_stmt *prepared = sqlite_prepare(sqlite, request, "", error);
    if (prepared) {
        struct wire_column *columns = declared_columns(prepared, &count, arena);

        sqlite3_finalize(prepared);
        odbc_describe_parameters(host, request, arena, description);
        odbc_infer_columns(host, request->statement, description->parameter_types,
                           INFER_UNSPECIFIED, columns, count, &sqlite->odbc.scratch);
        for (size_t i = 0; i < count; i++)
            columns[i] = odbc_column(columns[i].name,
                                     (struct odbc_type){columns[i].type, columns[i].modifier});
        description->columns = (struct columns){columns, count};
    }
    sqlite_leave(sqlite);
    return prepared != NULL;
}

static void put_value(struct odbc_rows *rows, sqlite3_stmt *prepared, int column)
{
    int storage = sqlite3_column_type(prepared, column);

    if (storage == SQLITE_INTEGER) {
        odbc_rows_put_integer(rows, sqlite3_column_int64(prepared, column));
    } else if (storage == SQLITE_FLOAT) {
        odbc_rows_put_real(rows, sqlite3_column_double(prepared, column));
    } else if (storage == SQLITE_NULL) {
        odbc_rows_put(rows, VALUE_NULL, (struct wire_value){0});
    } else {
        const char *data = storage == SQLITE_TEXT
                               ? (const char *)sqlite3_column_text(prepared, column)
                               : sqlite3_column_blob(prepared, column);
        size_t length = (size_t)sqlite3_column_bytes(prepared, column);

        /* An empty blob has no address. */
        if (!data && sqlite3_errcode(sqlite3_db_handle(prepared)) == SQLITE_NOMEM)
            memory_exhausted();
        odbc_rows_put(rows, storage == SQLITE_TEXT ? VALUE_TEXT : VALUE_BYTES,
                      (struct wire_value){data ? data : "", length});
    }
}

/* SQLite does not call the busy handler for the locks of a write-ahead log's index: it gives up
 * after ten seconds. A read has done nothing by then, so it may wait on until its own timeout. */
static int first_step(const struct sqlite_host *sqlite, sqlite3_stmt *prepared)
{
    int code = sqlite3_step(prepared);

    while (code == SQLITE_PROTOCOL && sqlite3_stmt_readonly(prepared) && !sqlite_must_stop(sqlite))
        code = sqlite3_step(prepared);
    return code;
}

static bool step_rows(struct sqlite_host *sqlite, const struct host_request *request,
                      sqlite3_stmt *prepared, struct result *result, struct host_error *error)
{
    /* The first step prepares again if the schema has changed, so the columns come after it. */
    int code = first_step(sqlite, prepared);
    struct odbc_rows rows;
    size_t count;

    if (code != SQLITE_ROW && code != SQLITE_DONE)
        return sqlite_fail(sqlite, error);
    struct wire_column *columns = declared_columns(prepared, &count, result->arena);
    count -= request->has_check_column;
    /* A prepared statement keeps its first run's types, so they should not hang on its values. */
    if (!request->described)
        odbc_infer_columns(&sqlite->odbc.host, request->statement, NULL, INFER_UNSPECIFIED, columns,
                           count, &sqlite->odbc.scratch);
    if (!odbc_rows_start(&rows, request, columns, count, result, error))
        return false;
    for (; code == SQLITE_ROW; code = sqlite3_step(prepared)) {
        if (count > 0 && odbc_rows_admit(&rows))
            for (int i = 0; i < (int)count; i++)
                put_value(&rows, prepared, i);
        else if (request->read_only)
            break;
    }
    bool done = code == SQLITE_ROW || code == SQLITE_DONE || sqlite_fail(sqlite, error);
    /* The lock goes before the rows do, which a slow client could hold up. */
    sqlite3_reset(prepared);
    if (request->statement->lead & VERBS_DATA)
        result->affected = (uint64_t)sqlite3_changes64(sqlite->database);
    done = done && odbc_rows_deliver(&rows, error);
    odbc_rows_free(&rows);
    return done;
}

/* A write whose RETURNING rows cannot be delivered reports an error, so it must not commit. */
static bool step_returning(struct sqlite_host *sqlite, const struct host_request *request,
                           sqlite3_stmt *prepared, struct result *result, struct host_error *error)
{
    struct host_error ignored;

    if (!sqlite_execute(sqlite, "BEGIN IMMEDIATE", error))
        return false;
    if (step_rows(sqlite, request, prepared, result, error) &&
        sqlite_execute(sqlite, "COMMIT", error))
        return true;
    sqlite3_reset(prepared);
    sqlite_leave(sqlite);
    error->lost =
        !sqlite3_get_autocommit(sqlite->database) && !sqlite_execute(sqlite, "ROLLBACK", &ignored);
    return false;
}

static bool set_query_only(struct sqlite_host *sqlite, bool wanted, struct host_error *error)
{
    if (sqlite->query_only != wanted &&
        !sqlite_execute(sqlite, wanted ? "PRAGMA query_only = ON" : "PRAGMA query_only = OFF",
                        error))
        return false;
    sqlite->query_only = wanted;
    return true;
}

bool sqlite_run(struct host *host, const struct host_request *request, struct result *result,
                struct host_error *error)
{
    struct sqlite_host *sqlite = (struct sqlite_host *)host;
    sqlite3_stmt *prepared = NULL;
    bool done = false;

    sqlite_enter(sqlite, request);
    if (set_query_only(sqlite, request->read_only, error) &&
        odbc_transaction_enter(host, !request->read_only, error))
        prepared = sqlite_prepare(sqlite, request, "", error);
    if (prepared && sqlite_bind(sqlite, request, prepared, error)) {
        bool returning = !request->read_only && sqlite3_column_count(prepared) > 0 &&
                         sqlite3_get_autocommit(sqlite->database);

        done = (returning ? step_returning : step_rows)(sqlite, request, prepared, result, error);
    }
    sqlite3_finalize(prepared);
    sqlite_leave(sqlite);
    return done;
}

static int collect(sqlite3_stmt *prepared, struct arena *arena, struct host_rows *rows)
{
    size_t cell_count = 0;
    int code;

    for (; (code = sqlite3_step(prepared)) == SQLITE_ROW; rows->count++) {
        rows->columns = (size_t)sqlite3_column_count(prepared);
        for (int i = 0; i < (int)rows->columns; i++) {
            const char *text = (const char *)sqlite3_column_text(prepared, i);

            if (!text && sqlite3_errcode(sqlite3_db_handle(prepared)) == SQLITE_NOMEM)
                return SQLITE_NOMEM;
            *ARENA_PUSH(arena, rows->cells, cell_count) = text ? odbc_copy_name(arena, text) : NULL;
        }
    }
    return code;
}

bool sqlite_query(struct host *host, const char *sql, const char *const *arguments,
                  struct arena *arena, struct host_rows *rows, struct host_error *error)
{
    struct sqlite_host *sqlite = (struct sqlite_host *)host;
    const struct host_request *request = sqlite->request;
    sqlite3_stmt *prepared;

    *rows = (struct host_rows){0};
    sqlite->request = NULL;
    int code = sqlite3_prepare_v2(sqlite->database, sql, -1, &prepared, NULL);
    for (int i = 0; code == SQLITE_OK && arguments && arguments[i]; i++) {
        int number = sqlite3_bind_parameter_index(prepared, arena_printf(arena, "$%d", i + 1));

        if (number)
            code = sqlite3_bind_text(prepared, number, arguments[i], -1, SQLITE_STATIC);
    }
    bool done = (code == SQLITE_OK && collect(prepared, arena, rows) == SQLITE_DONE) ||
                sqlite_fail(sqlite, error);
    sqlite3_finalize(prepared);
    sqlite->request = request;
    return done;
}
