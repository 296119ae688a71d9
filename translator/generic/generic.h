/*
 * The adapter for any ODBC driver. It asks for every guard that ODBC has, and adds those that it
 * knows for the engine, because drivers accept attributes and then ignore them.
 */
#pragma once

#include "translator/odbc/markers.h"
#include "translator/odbc/odbc_host.h"
#include "translator/odbc/type_names.h"

#include <pthread.h>

/* What is known of an engine and its driver. Each SQL text may be NULL. */
struct generic_engine {
    const char *setup_sql;
    const char *schema_sql[4];  /* the first that works tells the default schema */
    const char *read_only_sql;  /* comes first in a transaction that only reads */
    const char *read_write_sql; /* takes that back, if it outlasts the transaction */
    const char *savepoint_sql, *rollback_to_sql; /* before the name, where not the standard's */
    bool limits_by_clause;                       /* SQL_ATTR_MAX_ROWS would not reach the engine */
    bool cancels_while_fetching;                 /* safely */
    bool loses_returning;                        /* the driver gives no rows for RETURNING */
    bool must_prepare;  /* SQLExecDirect takes an error text for a printf format */
    bool lacks_release; /* of a savepoint */
    bool lacks_schemas; /* in the catalog functions */

    /* Before a number of milliseconds, after which the engine stops a read. It may then report
     * success for a part of the work. */
    const char *timeout_sql;
    const struct odbc_lookups *lookups; /* NULL if the engine cannot say what a name means */
    /* Refuses what this engine alone would read otherwise than the check did. May be NULL. */
    bool (*check)(const struct statement *, struct host_error *);
    bool streams_rows;   /* the driver is known to hold only a few at a time */
    bool cancel_crashes; /* SQLCancel does, when it comes from another thread */
    bool lacks_savepoints;
    bool misreads_text_dates; /* it takes a text parameter's bytes for its own form of a date */
    bool has_loose_integers;  /* its INTEGER may have 64 bits, and it misreads C integers */
    bool has_utf32_columns;   /* NVARCHAR is exact only as SQL_C_WCHAR, which has 32 bits */
};

struct generic_host {
    struct odbc_host odbc;
    const struct generic_engine *engine;
    enum dialect engine_dialect;
    struct sqlite3 *sqlite; /* the driver's handle, if the engine is SQLite */
    bool has_transactions, autocommit, read_only;
    SQLUINTEGER level, usual_level, levels; /* of isolation: now, at first, and all there are */
    struct buf value;

    pthread_mutex_t cancel_lock; /* guards the three below */
    SQLHSTMT running;
    bool fetching, cancelled;
};

/* adapter.c */

/* Runs Levee's own SQL, and ignores its rows. */
MUST_CHECK bool generic_command(struct generic_host *generic, const char *sql,
                                struct host_error *error);
/* Tells a cancel which statement to stop: none if NULL. Returns whether one has come. */
bool generic_watch(struct generic_host *generic, SQLHSTMT statement, bool fetching);

/* statement.c */

/* NULL on failure. Released with generic_free_statement. */
SQLHSTMT generic_new_statement(struct generic_host *generic, struct host_error *error);
void generic_free_statement(SQLHSTMT statement);
/* Whether the call succeeded or found no data. Else fills in `error`. */
MUST_CHECK bool generic_check(struct generic_host *generic, SQLHSTMT statement, SQLRETURN outcome,
                              struct host_error *error);
MUST_CHECK bool generic_bind(struct generic_host *generic, SQLHSTMT statement,
                             const struct odbc_sql *sql, struct host_error *error);
/* The type that values of an ODBC type arrive as. */
struct odbc_type generic_type(const struct generic_host *generic, int sql_type, const char *name,
                              long size, long scale);
/* NULL on failure. */
struct wire_column *generic_columns(struct generic_host *generic, SQLHSTMT statement,
                                    struct arena *arena, size_t *count, struct host_error *error);
struct odbc_rows;
/* Adds the fetched row, whose columns the driver described as `columns`. */
MUST_CHECK bool generic_put_row(struct generic_host *generic, SQLHSTMT statement,
                                const struct wire_column *columns, struct odbc_rows *rows,
                                struct host_error *error);
/* All rows as text, of the call on `statement` that returned `outcome`. Frees the statement. */
MUST_CHECK bool generic_collect(struct generic_host *generic, SQLHSTMT statement, SQLRETURN outcome,
                                struct arena *arena, struct host_rows *rows,
                                struct host_error *error);

/* run.c */

bool generic_edit(struct host *host, struct host_request *request, struct editor *editor,
                  struct host_error *error);
bool generic_describe(struct host *host, const struct host_request *request, struct arena *arena,
                      struct description *description, struct host_error *error);
/* Runs it in whatever transaction and mode the connection is in. */
MUST_CHECK bool generic_execute(struct generic_host *generic, const struct host_request *request,
                                struct result *result, struct host_error *error);
bool generic_query(struct host *host, const char *sql, const char *const *arguments,
                   struct arena *arena, struct host_rows *rows, struct host_error *error);

/* schema.c */

bool generic_find_columns(struct host *host, struct schema_table *table, struct arena *arena,
                          struct host_error *error);
bool generic_list_tables(struct host *host, struct arena *arena, struct schema *schema,
                         struct host_error *error);
bool generic_list_details(struct host *host, struct schema_table *const *tables, size_t count,
                          struct arena *arena, struct host_error *error);

/* virtuoso.c */

extern const struct generic_engine generic_virtuoso;
/* Whether text beyond ASCII may meet an NVARCHAR column, which would take each of its bytes for a
 * character. */
bool generic_may_garble(struct generic_host *generic, const struct host_request *request);
