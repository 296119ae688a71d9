/* Describes and runs a client's statement through ODBC's own calls. */
#include "base/clock.h"
#include "policy/statement.h"
#include "translator/generic/generic.h"
#include "translator/odbc/inference.h"
#include "translator/odbc/rows.h"

#include <inttypes.h>
#include <string.h>

#define GARBLE_ADVICE                                                                              \
    "Virtuoso takes each byte of text beyond ASCII for a character of NVARCHAR; write "            \
    "charset_recode(text, 'UTF-8', '_WIDE_') for such a column"

static size_t next_operand(const struct tokens *tokens, size_t at)
{
    while (at < tokens->count && tokens->items[at].kind == TOKEN_SYMBOL)
        at++;
    return at;
}

/* Whether an engine finds the names and literals where the check found them. Under a rule's `tsql`,
 * PostgreSQL would run what stands inside [a name]. */
static bool reads_alike(const struct statement *statement, enum dialect dialect,
                        struct arena *arena)
{
    const struct tokens *checked = &statement->tokens;
    struct lex_error ignored;
    struct tokens read;

    if (!lex(dialect, statement->text, statement->length, arena, &read, &ignored) ||
        read.had_comments)
        return false;
    for (size_t i = 0, j = 0;; i++, j++) {
        i = next_operand(checked, i);
        j = next_operand(&read, j);
        if (i == checked->count || j == read.count)
            return i == checked->count && j == read.count;
        if (checked->items[i].start != read.items[j].start ||
            checked->items[i].length != read.items[j].length)
            return false;
    }
}

static bool has_with(const struct tokens *tokens)
{
    for (size_t at = 0; at < tokens->count; at++)
        if (token_is(tokens, at, "WITH"))
            return true;
    return false;
}

/* Engines differ on where a CTE's name holds. Where it does not, the name stands for a table that
 * the check has not seen. */
static bool hides_table(const struct statement *checked, enum dialect dialect, struct arena *arena)
{
    if (!has_with(&checked->tokens))
        return false;
    const struct statement *read =
        statement_analyse(dialect, checked->text, checked->length, arena);
    bool *starts_table = arena_alloc(arena, checked->length + 1);

    if (read->kind == STATEMENT_REFUSED)
        return true;
    memset(starts_table, 0, checked->length + 1);
    for (size_t i = 0; i < checked->table_count; i++)
        starts_table[checked->tables[i].name.span.start] = true;
    for (size_t i = 0; i < read->table_count; i++)
        if (read->tables[i].role == TABLE_NAMED && !starts_table[read->tables[i].name.span.start])
            return true;
    return false;
}

static bool check_text(struct generic_host *generic, const struct statement *statement,
                       struct host_error *error)
{
    const struct tokens *tokens = &statement->tokens;
    enum dialect engine = generic->engine_dialect;
    bool is_foreign = engine != DIALECT_GENERIC && engine != tokens->dialect;

    if (is_foreign && !reads_alike(statement, engine, &generic->odbc.scratch))
        return host_refuse(error, "42501",
                           "unclassifiable: the host would not read this statement as the %s "
                           "dialect does; use only standard quoting",
                           dialect_name(tokens->dialect));
    if (is_foreign && hides_table(statement, engine, &generic->odbc.scratch))
        return host_refuse(error, "42501",
                           "unclassifiable: the host may take a name from WITH for a table here; "
                           "write a subquery in its place");
    if (generic->engine->loses_returning && statement->write.returning.length > 0)
        return host_refuse(error, "0A000",
                           "this host's driver returns no rows for RETURNING; select them in "
                           "a statement of their own");
    return !generic->engine->check || generic->engine->check(statement, error);
}

bool generic_edit(struct host *host, struct host_request *request, struct editor *editor,
                  struct host_error *error)
{
    struct generic_host *generic = (struct generic_host *)host;
    const struct statement *statement = request->statement;
    struct odbc_editing editing = {.adds_limit = true};
    struct odbc_argument *arguments;

    arena_reset(&generic->odbc.scratch);
    if (!odbc_decode_arguments(host, request, editor->arena, &arguments, error) ||
        !check_text(generic, statement, error))
        return false;
    if (arguments && generic->engine->limits_by_clause && request->read_only && !statement->explain)
        editing.limit = request->max_rows + 1;
    request->binding = odbc_edit(&statement->tokens, &statement->limit, arguments, editing, editor);
    return true;
}

bool generic_describe(struct host *host, const struct host_request *request, struct arena *arena,
                      struct description *description, struct host_error *error)
{
    struct generic_host *generic = (struct generic_host *)host;
    const struct statement *statement = request->statement;
    struct arena *scratch = &generic->odbc.scratch;
    struct wire_column *columns = NULL;
    size_t count = 0;

    odbc_describe_parameters(host, request, arena, description);
    /* Such a write has no columns, and a read-only session might refuse to prepare it. */
    if (generic->engine->loses_returning && statement->lead != VERB_SELECT)
        return true;
    SQLHSTMT prepared = generic_new_statement(generic, error);
    if (prepared &&
        generic_check(generic, prepared,
                      SQLPrepare(prepared, (SQLCHAR *)request->sql.text, SQL_NTS), error))
        columns = generic_columns(generic, prepared, arena, &count, error);
    generic_free_statement(prepared);
    if (columns && statement->parameter_count > 0)
        odbc_infer_columns(host, statement, description->parameter_types, INFER_PARAMETERISED,
                           columns, count, scratch);
    description->columns = (struct columns){columns, count};
    return columns != NULL;
}

static SQLRETURN execute(const struct generic_host *generic, SQLHSTMT statement, const char *sql)
{
    if (!generic->engine->must_prepare)
        return SQLExecDirect(statement, (SQLCHAR *)sql, SQL_NTS);
    SQLRETURN prepared = SQLPrepare(statement, (SQLCHAR *)sql, SQL_NTS);
    return SQL_SUCCEEDED(prepared) ? SQLExecute(statement) : prepared;
}

struct execution {
    struct generic_host *generic;
    const struct host_request *request;
    struct result *result;
    SQLHSTMT statement;
    int64_t deadline_ms;
};

/* A driver may report success for a statement that it has cut short. */
static bool check_in_time(struct execution *execution, struct host_error *error)
{
    bool stopped = generic_watch(execution->generic, execution->statement, true) ||
                   clock_ms() >= execution->deadline_ms;

    /* A write that has committed by itself must not be called a failure. */
    bool can_be_undone = execution->request->read_only || execution->generic->engine->timeout_sql;

    return !stopped || !can_be_undone || host_fail(error, "57014", "the statement was interrupted");
}

static bool fetch_rows(struct execution *execution, const struct wire_column *columns,
                       struct odbc_rows *rows, struct host_error *error)
{
    SQLHSTMT statement = execution->statement;

    for (SQLRETURN outcome; (outcome = SQLFetch(statement)) != SQL_NO_DATA;) {
        if (!generic_check(execution->generic, statement, outcome, error) ||
            !check_in_time(execution, error))
            return false;
        execution->result->affected++;
        if (odbc_rows_admit(rows)) {
            if (!generic_put_row(execution->generic, statement, columns, rows, error))
                return false;
        } else if (execution->request->read_only) {
            break;
        }
    }
    return check_in_time(execution, error);
}

/* A write is over only when its last result is read, and its error may be in that. */
static bool finish_write(struct execution *execution, struct host_error *error)
{
    bool hides_rows = false;
    SQLRETURN outcome;

    if (execution->request->read_only)
        return true;
    while (SQL_SUCCEEDED(outcome = SQLMoreResults(execution->statement))) {
        SQLSMALLINT columns = 0;

        SQLNumResultCols(execution->statement, &columns);
        hides_rows |= columns > 0;
    }
    if (hides_rows)
        odbc_warn(execution->result, "the statement returned further results, which are not shown");
    return generic_check(execution->generic, execution->statement, outcome, error);
}

static bool read_result(struct execution *execution, struct host_error *error)
{
    struct generic_host *generic = execution->generic;
    struct result *result = execution->result;
    struct odbc_rows rows;
    SQLLEN affected = 0;
    size_t count;

    const struct wire_column *columns =
        generic_columns(generic, execution->statement, result->arena, &count, error);
    if (!columns)
        return false;
    /* The driver has missed a result that the server sent, and would crash on the next call. */
    if (count == 0 && execution->request->read_only)
        return odbc_abandon(&generic->odbc.link, "the driver lost track of this query", error);
    if (count == 0) {
        SQLRowCount(execution->statement, &affected);
        result->affected = affected > 0 ? (uint64_t)affected : 0;
        return finish_write(execution, error);
    }
    struct wire_column *settled = arena_array(result->arena, count, sizeof *settled);
    memcpy(settled, columns, count * sizeof *settled);
    if (!odbc_rows_start(&rows, execution->request, settled, count, result, error))
        return false;
    bool done = fetch_rows(execution, columns, &rows, error) && finish_write(execution, error) &&
                odbc_rows_deliver(&rows, error);
    odbc_rows_free(&rows);
    return done;
}

static bool submit(struct execution *execution, const struct odbc_sql *sql,
                   struct host_error *error)
{
    struct generic_host *generic = execution->generic;
    SQLHSTMT statement = execution->statement;
    int64_t timeout_ms = execution->request->timeout_ms;

    if (timeout_ms > 0) {
        SQLSetStmtAttr(statement, SQL_ATTR_QUERY_TIMEOUT,
                       odbc_integer((uintptr_t)(timeout_ms + 999) / 1000), 0);
        execution->deadline_ms = clock_ms() + timeout_ms;
    }
    /* On SQL Server this attribute would limit a write too. */
    if (execution->request->read_only && !generic->engine->limits_by_clause)
        SQLSetStmtAttr(statement, SQL_ATTR_MAX_ROWS, odbc_integer(execution->result->max_rows + 1),
                       0);
    if (!generic_bind(generic, statement, sql, error))
        return false;
    generic_watch(generic, statement, false);
    SQLRETURN outcome = execute(generic, statement, sql->text);
    if (outcome == SQL_SUCCESS_WITH_INFO)
        odbc_add_warnings(statement, execution->result);
    return generic_check(generic, statement, outcome, error) && check_in_time(execution, error);
}

/* No function is checked on most engines, so any earlier statement may have changed how quotes are
 * read. */
static bool set_up(struct generic_host *generic, const struct host_request *request,
                   struct host_error *error)
{
    const struct generic_engine *engine = generic->engine;

    if (!generic_command(generic, engine->setup_sql, error))
        return false;
    if (!engine->timeout_sql)
        return true;
    return generic_command(generic,
                           arena_printf(&generic->odbc.scratch, "%s%" PRId64, engine->timeout_sql,
                                        request->timeout_ms),
                           error);
}

bool generic_execute(struct generic_host *generic, const struct host_request *request,
                     struct result *result, struct host_error *error)
{
    struct execution execution = {generic, request, result, .deadline_ms = INT64_MAX};
    struct odbc_sql sql = odbc_final_sql(request);

    if (generic_may_garble(generic, request)) {
        if (!request->read_only)
            return host_refuse(error, "0A000", GARBLE_ADVICE);
        odbc_warn(result, GARBLE_ADVICE);
    }
    if (!set_up(generic, request, error))
        return false;
    execution.statement = generic_new_statement(generic, error);
    if (!execution.statement)
        return false;
    bool done = submit(&execution, &sql, error) && read_result(&execution, error);
    if (generic_watch(generic, NULL, false) && !done && !error->lost)
        host_fail(error, "57014", "the statement was interrupted");
    generic_free_statement(execution.statement);
    return done;
}

bool generic_query(struct host *host, const char *sql, const char *const *arguments,
                   struct arena *arena, struct host_rows *rows, struct host_error *error)
{
    struct generic_host *generic = (struct generic_host *)host;
    struct odbc_sql own;

    if (!odbc_rewrite_own(host->info.facts.dialect, sql, arguments, arena, &own, error))
        return false;
    SQLHSTMT statement = generic_new_statement(generic, error);
    if (statement && generic_bind(generic, statement, &own, error))
        return generic_collect(generic, statement, execute(generic, statement, own.text), arena,
                               rows, error);
    generic_free_statement(statement);
    return false;
}
