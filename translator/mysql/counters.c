/*
 * ROW_COUNT() and FOUND_ROWS() tell of the connection's last statement, which is often one of
 * Levee's own. So the figures of the client's last statement are kept, and stand in for the calls.
 */
#include "policy/hiding.h"
#include "translator/mysql/mysql_host.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

bool mysql_count_found(struct mysql_host *mysql, const struct statement *statement,
                       struct result *result, struct host_error *error)
{
    static const char sql[] = "SELECT FOUND_ROWS()";
    struct host_rows rows;

    if (!tokens_mention(&statement->tokens, "SQL_CALC_FOUND_ROWS")) {
        /* The server would add the rows that an offset has skipped. */
        result->counters.has_found =
            result->cut == RESULT_WHOLE && !tokens_mention(&statement->tokens, "LIMIT OFFSET");
        result->counters.found = (int64_t)result->row_count;
        return true;
    }
    if (!mysql_collect(mysql, &(struct odbc_sql){sql, sizeof sql - 1}, &mysql->odbc.scratch, &rows,
                       NULL, error))
        return false;
    result->counters.has_found = rows.count == 1 && rows.cells[0];
    if (result->counters.has_found)
        result->counters.found = strtoll(rows.cells[0], NULL, 10);
    return true;
}

static bool lies_in(struct span part, struct span whole)
{
    return part.start >= whole.start && span_end(part) <= span_end(whole);
}

/* The span of a call of `name` without arguments, or an empty one. */
static struct span call_of(const struct statement *statement, size_t function, const char *name)
{
    const struct object_name *called = &statement->functions[function].name;
    const struct tokens *tokens = &statement->tokens;

    if (called->schema || strcasecmp(called->name, name) != 0)
        return (struct span){0};
    size_t at = token_at(tokens, called->span.start);

    return token_is(tokens, at + 1, "(") && token_is(tokens, at + 2, ")")
               ? token_span(tokens, at, at + 3)
               : (struct span){0};
}

/* A column without an alias is named after its text. With a table in it, it may have been given
 * that name already, for a twin's sake. */
static void keep_name(const struct host_request *request, struct span item, struct editor *editor)
{
    const struct statement *statement = request->statement;

    for (size_t i = 0; i < statement->table_count; i++)
        if (policy_hides(request->rule) && lies_in(statement->tables[i].name.span, item))
            return;
    const char *name = arena_copy(editor->arena, statement->text + item.start, item.length);

    editor_wrap(editor, item, "",
                arena_printf(editor->arena, " AS %s", arena_quote(editor->arena, name, '`')));
}

static void keep_names(const struct host_request *request, const bool *replaced,
                       struct editor *editor)
{
    const struct statement *statement = request->statement;

    for (size_t i = 0; i < statement->result_count; i++) {
        for (size_t j = 0; j < statement->results[i].count; j++) {
            const struct result_item *item = &statement->results[i].items[j];
            size_t at = token_at(&statement->tokens, item->expression.start);
            size_t end = token_at(&statement->tokens, span_end(item->expression));

            while (at < end && !replaced[at])
                at++;
            if (at < end && !item->alias)
                keep_name(request, item->expression, editor);
        }
    }
}

bool mysql_edit_counters(const struct host_request *request, bool runs, struct editor *editor,
                         struct host_error *error)
{
    const struct statement *statement = request->statement;
    bool *replaced = NULL;

    /* A definition's calls are for later. */
    if (!(statement->lead & (VERB_SELECT | VERBS_DATA | VERB_EXEC)))
        return true;
    for (size_t i = 0; i < statement->function_count; i++) {
        struct span found = call_of(statement, i, "found_rows");
        struct span call = found.length ? found : call_of(statement, i, "row_count");

        if (!call.length)
            continue;
        if (found.length && runs && !request->counters.has_found)
            return host_refuse(error, "0A000",
                               "FOUND_ROWS() is known only right after a SELECT that has "
                               "SQL_CALC_FOUND_ROWS, or no LIMIT; use that, or count(*)");
        /* Twenty digits make it a BIGINT, whatever the value. */
        editor_replace(
            editor, call,
            arena_printf(editor->arena, "CAST('%020" PRId64 "' AS SIGNED)",
                         found.length ? request->counters.found : request->counters.changed));
        if (!replaced)
            replaced = arena_array(editor->arena, statement->tokens.count, sizeof *replaced);
        replaced[token_at(&statement->tokens, call.start)] = true;
    }
    if (replaced)
        keep_names(request, replaced, editor);
    return true;
}
