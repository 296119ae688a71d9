/* Describes and runs a client's statement on MariaDB. */
#include "translator/mysql/mysql_host.h"
#include "translator/odbc/inference.h"
#include "translator/odbc/listing.h"
#include "translator/odbc/rows.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Past the cap, reading this much costs less than a second connection to stop the rest. */
enum { MOST_SURPLUS_ROWS = 8 };

static bool has_returning(const struct statement *statement)
{
    return statement->write.returning.length > 0 && !statement->explain;
}

/* The server tells the columns of RETURNING only once it has written, so a SELECT of that list is
 * described in its place. Returns the list's first token. */
static size_t select_returning(const struct statement *statement, struct editor *editor)
{
    const struct write_clauses *write = &statement->write;
    struct span table = write->table ? write->table->name.span : write->target;

    editor_overrule(editor, (struct span){0, write->returning.start}, "SELECT ");
    editor_insert(editor, statement->length,
                  arena_printf(editor->arena, " FROM %.*s", (int)table.length,
                               statement->text + table.start));
    return token_at(&statement->tokens, write->returning.start);
}

bool mysql_edit(struct host *host, struct host_request *request, struct editor *editor,
                struct host_error *error)
{
    const struct statement *statement = request->statement;
    struct odbc_editing editing = {.instant_marker = "CONVERT_TZ(?, '+00:00', @@time_zone)"};
    struct odbc_argument *arguments;

    if (!odbc_decode_arguments(host, request, editor->arena, &arguments, error))
        return false;
    for (size_t i = 0; arguments && i < request->parameter_count; i++)
        if (arguments[i].kind == ARGUMENT_REAL && !isfinite(arguments[i].real))
            return host_refuse(error, "22003",
                               "parameter $%zu is NaN or infinite, which this host cannot hold",
                               i + 1);
    if (!mysql_edit_counters(request, request->max_rows > 0, editor, error))
        return false;
    if (!arguments && has_returning(statement))
        editing.from = select_returning(statement, editor);
    if (arguments && statement->lead == VERB_SELECT && !statement->explain)
        editing.limit = request->max_rows + 1;
    editing.copies = request->copies;
    editing.copy_count = request->copy_count;
    request->binding = odbc_edit(&statement->tokens, &statement->limit, arguments, editing, editor);
    return true;
}

bool mysql_describe(struct host *host, const struct host_request *request, struct arena *arena,
                    struct description *description, struct host_error *error)
{
    struct mysql_host *mysql = (struct mysql_host *)host;
    const struct statement *statement = request->statement;
    struct arena *scratch = &mysql->odbc.scratch;
    struct mysql_session wanted = mysql->session;
    struct wire_column *columns = NULL;
    size_t count = 0;

    arena_reset(scratch);
    /* A write is left unprepared, which a read-only session would refuse. */
    bool has_columns =
        statement->lead == VERB_SELECT || statement->explain || has_returning(statement);
    struct odbc_sql sql = odbc_final_sql(request);
    wanted.read_only = request->read_only;
    if (has_columns && (!mysql_set_session(mysql, wanted, error) ||
                        !mysql_prepare_only(mysql, &sql, arena, &columns, &count, error)))
        return false;
    odbc_describe_parameters(host, request, arena, description);
    if (count > 0 && statement->parameter_count > 0)
        odbc_infer_columns(host, statement, description->parameter_types, INFER_PARAMETERISED,
                           columns, count, scratch);
    description->columns = (struct columns){columns, count};
    return true;
}

/* Reads the rows that fit, and counts all that a write returns. */
static bool fetch_rows(struct mysql_cursor *cursor, const struct host_request *request,
                       struct odbc_rows *rows, uint64_t *total, struct host_error *error)
{
    enum mysql_fetch fetched;
    bool killed = false;

    for (*total = 0; (fetched = mysql_cursor_fetch(cursor, error)) == MYSQL_FETCHED; ++*total) {
        if (rows->column_count > 0 && odbc_rows_admit(rows)) {
            mysql_cursor_put_row(cursor, rows);
        } else if (request->read_only && *total == rows->count + MOST_SURPLUS_ROWS) {
            mysql_kill_query(cursor->mysql);
            killed = true;
        }
    }
    return fetched == MYSQL_ENDED || (killed && strcmp(error->fault.sqlstate, "57014") == 0);
}

/* MariaDB counts a replaced or updated row of an INSERT twice, and PostgreSQL once. */
static uint64_t affected_rows(struct mysql_cursor *cursor, const struct statement *statement)
{
    const struct mysql_client *client = &cursor->mysql->client;
    uint64_t affected = client->mysql_stmt_affected_rows(cursor->statement);
    const char *summary = client->mysql_info(client->connection);

    if (statement->lead != VERB_INSERT)
        return affected;
    /* The summary starts with the number of rows given, and is left out for a single one. */
    uint64_t given = summary ? strtoull(summary + strcspn(summary, "0123456789"), NULL, 10) : 1;
    return affected < given ? affected : given;
}

static void add_warning(struct mysql_host *mysql, const char *text, struct result *result)
{
    char *message = arena_strdup(&mysql->odbc.scratch, odbc_copy_name(&mysql->odbc.scratch, text));

    odbc_hide_accounts(message);
    result_add_warning(result, "01000", message);
}

static bool add_warnings(struct mysql_host *mysql, unsigned count, struct result *result,
                         struct host_error *error)
{
    const struct mysql_client *client = &mysql->client;

    if (count == 0)
        return true;
    /* MySQL cannot prepare this statement. */
    if (!mysql_command(mysql, "SHOW WARNINGS LIMIT 16", error))
        return !error->lost;
    MYSQL_RES *warnings = client->mysql_store_result(client->connection);
    if (!warnings)
        return mysql_fail(mysql, NULL, error);
    for (MYSQL_ROW row; (row = client->mysql_fetch_row(warnings));)
        add_warning(mysql, row[2], result);
    client->mysql_free_result(warnings);
    return true;
}

/* ALTER TABLE ... CHECK PARTITION and its kin answer with rows of a table, an operation, a kind of
 * message and its text. The client was promised no rows, so it gets an error or warnings. */
static bool read_report(struct mysql_host *mysql, struct result *result, struct host_error *error)
{
    enum { KIND = 2, TEXT = 3 };
    const struct mysql_client *client = &mysql->client;

    if (client->mysql_field_count(client->connection) <= TEXT)
        return odbc_abandon(&mysql->odbc.link, "the host answered a definition with rows", error);
    MYSQL_RES *report = client->mysql_store_result(client->connection);
    bool ok = true;

    if (!report)
        return mysql_fail(mysql, NULL, error);
    for (MYSQL_ROW row; ok && (row = client->mysql_fetch_row(report));) {
        const char *kind = row[KIND] ? row[KIND] : "", *text = row[TEXT] ? row[TEXT] : "";

        if (strcasecmp(kind, "error") == 0)
            ok = host_fail(error, "55000", text);
        else if (strcmp(kind, "status") != 0)
            add_warning(mysql, text, result);
    }
    client->mysql_free_result(report);
    if (!ok)
        odbc_hide_accounts(error->fault.message);
    return ok;
}

static bool read_result(struct mysql_cursor *cursor, const struct host_request *request,
                        struct result *result, struct host_error *error)
{
    const struct statement *statement = request->statement;
    /* Nothing can tell a procedure's columns before it runs. */
    bool unannounced = statement->lead == VERB_EXEC && request->described;
    bool skipped = unannounced && cursor->count > 0;
    struct wire_column *columns = mysql_cursor_columns(cursor, result->arena);
    size_t count = unannounced || !cursor->count ? 0 : cursor->count - request->has_check_column;
    struct odbc_rows rows;
    uint64_t total;

    /* MariaDB tells no columns for a DELETE ... RETURNING whose WHERE can never hold. */
    if (!cursor->count && has_returning(statement) && request->described) {
        count = request->described->count;
        columns = arena_array(result->arena, count, sizeof *columns);
    }
    if (!odbc_rows_start(&rows, request, columns, count, result, error))
        return false;
    bool done = fetch_rows(cursor, request, &rows, &total, error);
    if (done && statement->lead != VERB_SELECT)
        result->affected = cursor->count ? total : affected_rows(cursor, statement);
    /* The rows may be those of a check alone, which the client does not see. */
    if (done)
        result->counters.changed =
            (int64_t)(cursor->count
                          ? total
                          : cursor->mysql->client.mysql_stmt_affected_rows(cursor->statement));
    /* An interrupted BENCHMARK() or SLEEP() reports success. */
    done = done && (statement->lead != VERB_EXEC || mysql_cursor_finish(cursor, &skipped, error)) &&
           (statement->lead != VERB_SELECT || mysql_check_in_time(cursor->mysql, error)) &&
           odbc_rows_deliver(&rows, error);
    odbc_rows_free(&rows);
    if (done && skipped)
        odbc_warn(result, "the procedure returned rows that are not shown: a simple query gets its "
                          "first result, and a prepared statement none");
    return done;
}

static bool run(struct mysql_host *mysql, const struct mysql_job *job, struct host_error *error)
{
    const struct statement *statement = job->request->statement;
    struct result *result = job->context;
    struct mysql_cursor cursor;

    /* MySQL cannot prepare every kind of DDL. */
    if (job->sql.count == 0 && !(statement->lead & (VERB_SELECT | VERBS_DATA | VERB_EXEC))) {
        if (!mysql_command(mysql, job->sql.text, error))
            return false;
        if (mysql->client.mysql_field_count(mysql->client.connection) > 0)
            return read_report(mysql, result, error);
        result->affected = mysql->client.mysql_affected_rows(mysql->client.connection);
        result->counters.changed = (int64_t)result->affected;
        return add_warnings(mysql, mysql->client.mysql_warning_count(mysql->client.connection),
                            result, error);
    }
    bool done = mysql_cursor_execute(mysql, &job->sql, &mysql->odbc.scratch, &cursor, error) &&
                read_result(&cursor, job->request, result, error);
    mysql_cursor_close(&cursor);
    if (!done || !add_warnings(mysql, mysql->warnings, result, error))
        return false;
    return statement->lead == VERB_SELECT ? mysql_count_found(mysql, statement, result, error)
                                          : true;
}

bool mysql_run(struct host *host, const struct host_request *request, struct result *result,
               struct host_error *error)
{
    struct mysql_host *mysql = (struct mysql_host *)host;
    struct mysql_job job = {
        .request = request,
        .sql = odbc_final_sql(request),
        .select_limit = result->max_rows + 1,
        .work = run,
        .context = result,
    };

    /* A limit could cut a procedure's own queries short. */
    if (request->statement->verbs & VERB_EXEC)
        job.select_limit = UINT64_MAX;
    arena_reset(&mysql->odbc.scratch);
    return mysql_guard(mysql, &job, error);
}

bool mysql_own_query(struct host *host, const char *sql, const char *const *arguments,
                     struct arena *arena, struct host_rows *rows, struct host_error *error)
{
    struct mysql_host *mysql = (struct mysql_host *)host;
    struct mysql_session wanted = mysql->session;
    struct odbc_sql rewritten;

    /* The session's limit is a client's row cap, unless the query overrides it. */
    if (!strstr(sql, " LIMIT "))
        wanted.select_limit = UINT64_MAX;
    return mysql_set_session(mysql, wanted, error) &&
           odbc_rewrite_own(DIALECT_MYSQL, sql, arguments, arena, &rewritten, error) &&
           mysql_collect(mysql, &rewritten, arena, rows, NULL, error);
}
