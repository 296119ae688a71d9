/*
 * The adapter for MariaDB and MySQL, which works on a connection of libmariadb. For a URL it makes
 * that itself. For a DSN the ODBC driver makes it, so that the DSN's settings hold. The driver
 * itself buffers whole results, reads statements with a parser of its own, hides warnings and
 * crashes on RETURNING.
 */
#pragma once

#include "translator/handles/mariadb.h"
#include "translator/odbc/markers.h"
#include "translator/odbc/odbc_host.h"
#include "translator/odbc/type_names.h"

#include <pthread.h>

#define MYSQL_OTHER_LIBRARY                                                                        \
    "this machine's libmariadb does not work as the one that Levee was built for; build Levee "    \
    "against it"

/* Session variables as they were last set. */
struct mysql_session {
    bool pinned; /* false once stored code may have changed any of them */
    bool read_only;
    uint64_t select_limit;
    int64_t timeout_ms;
};

struct mysql_host {
    struct odbc_host odbc;
    struct mysql_client client;
    bool is_direct; /* the connection is Levee's own, and `source` a URL */
    bool is_mariadb;
    const char *pin_sql;
    struct mysql_session session;
    bool committed_early; /* stored code has committed a part of the open transaction */
    unsigned last_error;  /* the server's number */
    unsigned warnings;    /* of the last statement whose rows have ended */

    const char *source;          /* for the connection that cancels */
    pthread_mutex_t cancel_lock; /* guards the two below */
    bool running, cancelled;
    int64_t deadline_ms;
};

/* A statement that the server has run, and its current row. */
struct mysql_cursor {
    struct mysql_host *mysql;
    MYSQL_STMT *statement;
    MYSQL_RES *metadata;
    const MYSQL_FIELD *fields;
    size_t count;
    MYSQL_BIND *binds;
    struct mysql_cell *cells;
    struct buf long_value;
};

/* url.c */

/* `password` is NULL to use the URL's own. The connection is ended with client.mysql_close. */
MUST_CHECK bool mysql_connect_url(const char *text, const char *password,
                                  struct mysql_client *client, struct host_error *error);

/* session.c */

/* Runs Levee's own SQL, which returns no rows. */
MUST_CHECK bool mysql_command(struct mysql_host *mysql, const char *sql, struct host_error *error);
/* Works out mysql.pin_sql for this server, and applies it. */
MUST_CHECK bool mysql_pin_session(struct mysql_host *mysql, struct host_error *error);
/* Sets the variables that differ from `wanted`, in one round trip. */
MUST_CHECK bool mysql_set_session(struct mysql_host *mysql, struct mysql_session wanted,
                                  struct host_error *error);
/* Whether the server's last answer had this SERVER_STATUS flag. */
bool mysql_has_status(struct mysql_host *mysql, unsigned flag);

/* adapter.c */

/* A client's statement, or its EXPLAIN, ready to be sent. */
struct mysql_job {
    const struct host_request *request;
    struct odbc_sql sql;
    bool explains;
    uint64_t select_limit;
    bool (*work)(struct mysql_host *, const struct mysql_job *, struct host_error *);
    void *context;
};

/* Does the job under its timeout, open to a cancel, and behind the second wall if it only reads. */
MUST_CHECK bool mysql_guard(struct mysql_host *mysql, const struct mysql_job *job,
                            struct host_error *error);
/* Fails if the statement was cancelled or is past its deadline. */
MUST_CHECK bool mysql_check_in_time(struct mysql_host *mysql, struct host_error *error);
/* Stops the running statement from a second connection. */
void mysql_kill_query(struct mysql_host *mysql);

/* errors.c */

/* Fills in `error` from the last failure of `statement`, or of the connection. Returns false. */
bool mysql_fail(struct mysql_host *mysql, MYSQL_STMT *statement, struct host_error *error);

/* cursor.c */

/* Has the server read the statement, and runs nothing. `columns` may be NULL. */
MUST_CHECK bool mysql_prepare_only(struct mysql_host *mysql, const struct odbc_sql *sql,
                                   struct arena *arena, struct wire_column **columns, size_t *count,
                                   struct host_error *error);
/* mysql_cursor_close must follow, also on failure. */
MUST_CHECK bool mysql_cursor_execute(struct mysql_host *mysql, const struct odbc_sql *sql,
                                     struct arena *arena, struct mysql_cursor *cursor,
                                     struct host_error *error);
enum mysql_fetch { MYSQL_FETCHED, MYSQL_ENDED, MYSQL_FAILED };
/* Reads the next row from the network. */
MUST_CHECK enum mysql_fetch mysql_cursor_fetch(struct mysql_cursor *cursor,
                                               struct host_error *error);
struct odbc_rows;
void mysql_cursor_put_row(struct mysql_cursor *cursor, struct odbc_rows *rows);
struct wire_column *mysql_cursor_columns(const struct mysql_cursor *cursor, struct arena *arena);
/* Skips the further results of a procedure, and reports its failure. */
MUST_CHECK bool mysql_cursor_finish(struct mysql_cursor *cursor, bool *skipped_rows,
                                    struct host_error *error);
void mysql_cursor_close(struct mysql_cursor *cursor);
/* All rows as text. `columns` may be NULL. */
MUST_CHECK bool mysql_collect(struct mysql_host *mysql, const struct odbc_sql *sql,
                              struct arena *arena, struct host_rows *rows,
                              struct wire_column **columns, struct host_error *error);

/* counters.c */

/* Fills in result.counters.found. It comes straight after a SELECT and its warnings. */
MUST_CHECK bool mysql_count_found(struct mysql_host *mysql, const struct statement *statement,
                                  struct result *result, struct host_error *error);
/* `runs` is false if the statement is only described. */
MUST_CHECK bool mysql_edit_counters(const struct host_request *request, bool runs,
                                    struct editor *editor, struct host_error *error);

/* run.c */

bool mysql_edit(struct host *host, struct host_request *request, struct editor *editor,
                struct host_error *error);
bool mysql_describe(struct host *host, const struct host_request *request, struct arena *arena,
                    struct description *description, struct host_error *error);
bool mysql_run(struct host *host, const struct host_request *request, struct result *result,
               struct host_error *error);
bool mysql_load(struct host *host, const struct host_request *request, struct result *result,
                struct host_error *error);
bool mysql_own_query(struct host *host, const char *sql, const char *const *arguments,
                     struct arena *arena, struct host_rows *rows, struct host_error *error);

/* schema.c */

extern const struct odbc_lookups mysql_lookups;
bool mysql_schema_tables(struct host *host, struct arena *arena, struct schema *schema,
                         struct host_error *error);
bool mysql_schema_details(struct host *host, struct schema_table *const *tables, size_t count,
                          struct arena *arena, struct host_error *error);

/* cost.c */

bool mysql_estimate(struct host *host, const struct host_request *request, uint64_t max_rows,
                    struct arena *arena, struct scan_estimate *estimate, struct host_error *error);
