/* Runs a preview's queries. One that holds a client's text is analysed and decided like any read,
 * so a mistake in deriving it cannot make it write. */
#pragma once

#include "translator/preview/engines.h"
#include "translator/preview/preview.h"

struct preview_query {
    const char *select; /* has the client's text and parameters, and sees what the client sees */
    const struct preview_values *values;
    const char *before, *after; /* Levee's own text around it, which sees all rows; or NULL */
    uint64_t max_rows;
};

/* Around all the queries, on an engine whose errors fail a transaction: a savepoint in the client's
 * transaction, or else in one of the preview's own. */
MUST_CHECK bool reader_set_apart(const struct preview_request *request, struct host_error *error);
MUST_CHECK bool reader_rejoin(const struct preview_request *request, struct host_error *error);

struct reader *reader_new(const struct preview_request *request,
                          const struct preview_engine *engine);
void reader_free(struct reader *reader);

/* The rows last until the next call. */
MUST_CHECK bool reader_select(struct reader *reader, struct preview_query query,
                              struct host_rows *rows);
/* For a query of one number. */
MUST_CHECK bool reader_count(struct reader *reader, struct preview_query query, uint64_t *count);
/* One of the engine's own queries, about `table` unless that is NULL. The rows last, as the columns
 * and details that the next two fill in do. */
MUST_CHECK bool reader_look_up(struct reader *reader, const char *sql,
                               const struct qualified_name *table, struct host_rows *rows);
MUST_CHECK bool reader_list_columns(struct reader *reader, struct schema_table *table);
MUST_CHECK bool reader_list_details(struct reader *reader, struct schema_table *table);
/* Fails if a view of the write, or one behind that, may call something volatile. */
MUST_CHECK bool reader_check_views(struct reader *reader);

/* Notes why something cannot be worked out, and returns false. */
PRINTF_LIKE(2, 3) bool reader_give_up(struct reader *reader, const char *format, ...);
/* The cause of the last failure. */
const char *reader_why(const struct reader *reader);
bool reader_is_late(const struct reader *reader);
/* The error that has cost the connection or the transaction, or NULL. */
const struct host_error *reader_loss(const struct reader *reader);

/* Whether statement.functions[at] may do something, or give another value the next time. */
bool reader_is_volatile(const struct statement *statement, const struct host_facts *facts,
                        size_t at);
