/* MariaDB's cost guard: reads EXPLAIN, and the statement for the aggregates that it leaves out. */
#include "translator/mysql/mysql_host.h"
#include "translator/odbc/listing.h"

#include <mysqld_error.h>
#include <stdlib.h>
#include <string.h>

static const char aggregates[] =
    "count sum avg min max group_concat json_arrayagg json_objectagg bit_and bit_or bit_xor std "
    "stddev stddev_pop stddev_samp variance var_pop var_samp";

/* One table of one SELECT. */
struct step {
    unsigned long select; /* 1 is the outermost */
    const char *select_type, *table, *extra;
    uint64_t rows;
};

struct plan {
    struct step *steps;
    size_t count;
    /* From the statement's words, outside and inside its subqueries. */
    bool outer_gathers, inner_gathers, inner_stops;
};

static void read_words(const struct statement *statement, struct plan *plan)
{
    const struct tokens *tokens = &statement->tokens;
    size_t from = token_at(tokens, statement->filling_query);
    size_t subquery_end = 0;

    for (size_t at = from; at < tokens->count; at++) {
        if (at > from && at > subquery_end && token_is(tokens, at, "(") &&
            token_in(tokens, at + 1, "SELECT WITH"))
            subquery_end = tokens->items[at].partner;
        bool subquery = at < subquery_end;
        if (token_in(tokens, at, "GROUP DISTINCT DISTINCTROW OVER SQL_CALC_FOUND_ROWS") ||
            (token_in(tokens, at, aggregates) && token_is(tokens, at + 1, "(")))
            *(subquery ? &plan->inner_gathers : &plan->outer_gathers) = true;
        plan->inner_stops |=
            token_is(tokens, at, "EXISTS") || (subquery && token_is(tokens, at, "LIMIT"));
    }
}

/* The EXPLAIN of the final text. Of CREATE TABLE ... SELECT, only the query has a plan. */
static struct odbc_sql explain_sql(const struct mysql_host *mysql,
                                   const struct host_request *request, struct arena *arena)
{
    const struct statement *statement = request->statement;
    size_t source = text_map_trace(statement->map, statement->filling_query), start = 0;
    struct odbc_sql sql = odbc_final_sql(request);

    while (start < sql.length && text_map_trace(request->sql.map, start) < source)
        start++;
    for (size_t at = 0; statement->tokens.items[at].start < statement->filling_query; at++) {
        if (statement->tokens.items[at].kind == TOKEN_PARAMETER) {
            sql.arguments++;
            sql.count--;
        }
    }
    /* On MySQL a setting chooses the format otherwise. */
    sql.text = arena_printf(arena, "EXPLAIN %s%s", mysql->is_mariadb ? "" : "FORMAT=TRADITIONAL ",
                            sql.text + start);
    sql.length = strlen(sql.text);
    return sql;
}

/* A plan that lacks the column sets `*unreadable`. */
static const char *cell(const struct host_rows *rows, const struct wire_column *columns, size_t row,
                        const char *name, bool *unreadable)
{
    for (size_t i = 0; i < rows->columns; i++)
        if (strcmp(columns[i].name, name) == 0)
            return odbc_row(rows, row)[i] ? odbc_row(rows, row)[i] : "";
    *unreadable = true;
    return "";
}

static bool explain(struct mysql_host *mysql, const struct mysql_job *job, struct host_error *error)
{
    struct arena *arena = &mysql->odbc.scratch;
    struct plan *plan = job->context;
    struct wire_column *columns;
    struct host_rows rows;
    bool unreadable = false;

    /* Without SHOW VIEW a view has no plan, and runs under its timeout. */
    if (!mysql_collect(mysql, &job->sql, arena, &rows, &columns, error))
        return mysql->last_error == ER_VIEW_NO_EXPLAIN;
    for (size_t i = 0; i < rows.count; i++)
        *ARENA_PUSH(arena, plan->steps, plan->count) = (struct step){
            .select = strtoul(cell(&rows, columns, i, "id", &unreadable), NULL, 10),
            .select_type = cell(&rows, columns, i, "select_type", &unreadable),
            .table = cell(&rows, columns, i, "table", &unreadable),
            .extra = cell(&rows, columns, i, "Extra", &unreadable),
            .rows = strtoull(cell(&rows, columns, i, "rows", &unreadable), NULL, 10),
        };
    if (unreadable)
        return host_refuse(
            error, "0A000",
            "the cost guard cannot read this host's plans; the rule needs maxScanRows: false");
    return mysql_check_in_time(mysql, error);
}

static bool is_costly(const struct plan *plan, const struct step *scan)
{
    bool is_outer = strstr("SIMPLE PRIMARY UNION", scan->select_type) != NULL;

    /* MySQL plans EXISTS as a join, which without a condition ends at the first row. */
    if (strcmp(scan->extra, "FirstMatch") == 0 ||
        strcmp(scan->extra, "Using index; FirstMatch") == 0)
        return scan != plan->steps;
    for (const struct step *step = plan->steps; step < plan->steps + plan->count; step++) {
        /* A UNION without ALL, or with ORDER BY, gathers its parts in a table. */
        if (is_outer && strstr(step->select_type, " RESULT"))
            return true;
        if (step->select == scan->select &&
            (step != scan || strstr(step->extra, "filesort") || strstr(step->extra, "temporary")))
            return true;
    }
    /* Any other subquery is run to its end before its first row is used. */
    return is_outer ? plan->outer_gathers : plan->inner_gathers || !plan->inner_stops;
}

bool mysql_estimate(struct host *host, const struct host_request *request, uint64_t max_rows,
                    struct arena *arena, struct scan_estimate *estimate, struct host_error *error)
{
    struct mysql_host *mysql = (struct mysql_host *)host;
    struct plan plan = {0};
    struct mysql_job job = {
        .request = request,
        .explains = true,
        .select_limit = request->statement->lead == VERB_SELECT ? max_rows + 1 : UINT64_MAX,
        .work = explain,
        .context = &plan,
    };

    if (!odbc_may_scan(request))
        return true;
    arena_reset(&mysql->odbc.scratch);
    job.sql = explain_sql(mysql, request, arena);
    if (!mysql_guard(mysql, &job, error))
        return false;
    read_words(request->statement, &plan);
    for (const struct step *step = plan.steps; step < plan.steps + plan.count; step++)
        /* <derived2> and its kin are results, whose own scans have steps of their own. */
        if (step->rows > request->rule->max_scan_rows && step->rows > estimate->rows &&
            *step->table != '<' && is_costly(&plan, step))
            *estimate = (struct scan_estimate){step->rows, odbc_scan_name(request, step->table)};
    return true;
}
