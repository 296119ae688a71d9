/*
 * The inside of the PostgreSQL adapter. Work goes to the server in batches of extended-protocol
 * messages: a series of puts, one send, then the replies up to ReadyForQuery. Each Execute of a
 * batch is a step. After an error the server skips the remaining steps, so a statement never runs
 * without the guards that were put before it.
 */
#pragma once

#include "translator/adapter.h"
#include "translator/handles/libpq.h"
#include "translator/postgres/channel.h"
#include "translator/postgres/path.h"
#include "translator/postgres/pool.h"
#include "translator/postgres/shapes.h"

#include <libpq-fe.h>
#include <pthread.h>
#include <stdatomic.h>

struct postgres_setting {
    char *name, *value;
};

/* The old answers that the statement in progress rests on. */
struct postgres_doubts {
    struct arena arena;
    struct lookup_check *checks;
    size_t count;
    size_t first_step; /* of the checks in their batch */
    int64_t sent_ms;
};

/* What host_resolve has looked up. It is dropped as a whole. */
struct postgres_cache {
    struct arena arena;
    void *tree; /* of struct postgres_lookup, for tsearch */
    int64_t born_ms;
    size_t answers; /* that the arena holds, also those that were replaced */
    struct postgres_doubts doubts;
    bool is_outdated;    /* it is dropped by the next look-up: until then the facts are in use */
    uint64_t statements; /* resolved so far */
};

struct postgres {
    struct host host;
    struct arena arena; /* lives as long as the connection */
    struct pg_channel channel;
    size_t steps;       /* put since the last Sync */
    bool is_flight_out; /* its batch has replies to come, so no other may be sent */

    PGconn *connection;
    void (*disconnect)(void *); /* with `driver`, if an ODBC driver owns the connection */
    void *driver;
    bool behind_pooler;
    struct postgres_pool pool; /* in use if host.info.shares_backend */

    pthread_mutex_t cancel_lock; /* held during a cancel, so that it cannot hit a later batch */
    atomic_uint awaited;         /* the ReadyForQuery messages that are due */

    struct postgres_setting *reported; /* by ParameterStatus; the values are on the heap */
    size_t reported_count;
    unsigned unpinned;        /* a bit for each pinned setting that has another value */
    int64_t timeout_ms;       /* statement_timeout on the server; 0 if not known */
    int64_t login_timeout_ms; /* the login's own, which is never raised; 0 for none */
    bool login_read_only;     /* likewise */
    bool recodes;             /* the database is not in UTF-8 */

    char status; /* the server's: 'I', 'T' or 'E' */
    struct {
        bool open;  /* for the caller */
        bool begun; /* on the server too: BEGIN waits for the first statement */
        bool read_only;
        bool set_timeout; /* so a rollback may undo that */
        bool has_written;
        enum isolation isolation;
    } transaction;

    struct postgres_cache cache;
    struct postgres_path path;
    struct postgres_shapes shapes;
    /* The number in a plan's name. It starts at random, so that no other session has the name. */
    uint64_t last_plan;
    uint64_t plan_generation;
};

static inline struct postgres *postgres_of(struct host *host)
{
    return (struct postgres *)host;
}

/* batch.c */

/* Parses Levee's own `sql` as the unnamed statement. */
void postgres_put_sql(struct postgres *pg, const char *sql);
/* A step that runs the unnamed statement. `arguments` end with NULL, or are NULL. */
void postgres_put_call(struct postgres *pg, const char *const *arguments);
/* Both of the above, without arguments. */
void postgres_put_command(struct postgres *pg, const char *sql);
/* A step each, around queries of the catalogs. The planner overrates those so far that the server
 * would spend seconds compiling one, and heed no cancel meanwhile. */
void postgres_put_jit_off(struct postgres *pg);
void postgres_put_jit_back(struct postgres *pg);
/* The setting that holds the session's own choice in between. */
#define POSTGRES_SAVED_JIT "'levee.jit'"
/* Parses `text`. `types` may be NULL, or stand in for those that the parameters leave open. */
void postgres_put_parse(struct postgres *pg, const char *name, const char *text,
                        const struct host_request *request, const uint32_t *types);
/* Binds the unnamed portal. `result` has the column formats; NULL for text. */
void postgres_put_bind(struct postgres *pg, const char *name, const struct host_request *request,
                       const struct result *result);
/* Describe ('D') or Close ('C') of a statement ('S') or portal ('P'). */
void postgres_put_target(struct postgres *pg, char type, char kind, const char *name);
/* A step. `max_rows` is 0 for all. */
void postgres_put_execute(struct postgres *pg, uint32_t max_rows);
/* Ends a batch. More may follow it in the same send. */
void postgres_put_sync(struct postgres *pg);
/* Ends the last batch and sends them all. A failure shows in the replies. */
void postgres_send(struct postgres *pg);

/* replies.c */

struct postgres_replies {
    struct host_error *error; /* its position counts characters of what was sent */
    struct result *result;    /* for warnings, or NULL */
    bool loads;               /* for a COPY: every message is yielded, once it is dealt with */
    bool failed;
    size_t step;       /* that `message` belongs to; in the end, the one that failed */
    size_t step_count; /* if set, the replies end after this many steps, though the batch goes on */
    struct wire_message message;
};

/* Yields ParseComplete, descriptions, rows and the ends of steps; false once the batch is over. A
 * row's body is left for channel_load. */
MUST_CHECK bool postgres_next(struct postgres *pg, struct postgres_replies *replies);
/* Reads the batch to its end, and keeps the rows of step i in answers[i] for i below `count`. */
MUST_CHECK bool postgres_collect(struct postgres *pg, struct postgres_replies *replies,
                                 struct arena *arena, struct host_rows *answers, size_t count);
/* Sends the batch and collects it. An error has no position. */
MUST_CHECK bool postgres_fetch(struct postgres *pg, struct arena *arena, struct host_rows *answers,
                               size_t count, struct host_error *error);
/* Reads a batch whose rows and error do not matter. False if it failed. */
bool postgres_skip(struct postgres *pg);
bool postgres_query(struct host *host, const char *sql, const char *const *arguments,
                    struct arena *arena, struct host_rows *rows, struct host_error *error);
bool postgres_query_without_jit(struct host *host, const char *sql, const char *const *arguments,
                                struct arena *arena, struct host_rows *rows,
                                struct host_error *error);

/* A cell as text ("" for NULL), as a boolean, and as a number (0 for NULL). */
const char *postgres_cell(const struct host_rows *rows, size_t row, size_t column);
bool postgres_cell_flag(const struct host_rows *rows, size_t row, size_t column);
double postgres_cell_number(const struct host_rows *rows, size_t row, size_t column);

/* settings.c */

#define POSTGRES_SET_LOCAL "SELECT pg_catalog.set_config($1, $2, true)"
/* The settings that a statement has set; those of the transaction end with it. */
#define POSTGRES_SET_IN_SESSION                                                                    \
    " FROM pg_catalog.pg_settings WHERE source OPERATOR(pg_catalog.=) 'session'"                   \
    " AND name OPERATOR(pg_catalog.<>) ALL"                                                        \
    " ('{transaction_isolation,transaction_read_only,transaction_deferrable}')"
/* Their names and values, in an order in which they can be set. pg_settings hides the first two. */
#define POSTGRES_SESSION_SETTINGS                                                                  \
    "SELECT name, pg_catalog.current_setting(name) FROM"                                           \
    " (VALUES (1, 'session_authorization'), (2, 'role') UNION ALL SELECT 3, "                      \
    "name" POSTGRES_SET_IN_SESSION ") AS changed (rank, name) ORDER BY rank"

/* Learns the login's settings, and pins Levee's. */
MUST_CHECK bool postgres_start_session(struct postgres *pg, const struct policy_rule *rule,
                                       struct host_error *error);
void postgres_note_setting(struct postgres *pg, const char *name, const char *value);
/* Comes before every batch with a client's text. It costs nothing unless something has changed. */
MUST_CHECK bool postgres_pin(struct postgres *pg, int64_t timeout_ms, struct host_error *error);
/* Steps that set anew the pins that decide how the server reads a text. */
void postgres_put_reading_pins(struct postgres *pg);
/* Batches of their own, around a write outside a transaction. The second has to be read by
 * postgres_end_writable. */
void postgres_put_writable(struct postgres *pg);
void postgres_put_read_only(struct postgres *pg);
void postgres_end_writable(struct postgres *pg);
/* Around code that may change any setting. If they cannot be restored, the connection ends. */
MUST_CHECK bool postgres_save_settings(struct postgres *pg, struct arena *arena,
                                       struct host_rows *saved, struct host_error *error);
void postgres_restore_settings(struct postgres *pg, struct arena *arena,
                               const struct host_rows *saved);
bool postgres_setting(struct host *host, const char *name, const char *value, struct arena *arena,
                      const char **current, struct host_error *error);

/* transaction.c */

extern const char *const postgres_isolation_names[ISOLATION_SERIALIZABLE + 1];

/* Puts the BEGIN that is still due, if one is. */
void postgres_put_begin(struct postgres *pg);
/* The steps of the second wall, before and after a statement that must not write. */
void postgres_put_wall(struct postgres *pg, const struct host_request *request);
void postgres_put_wall_end(struct postgres *pg, const struct host_request *request);
/* Rolls back what a failed batch has left open on the server alone. */
void postgres_settle(struct postgres *pg);
/* Whether queries see the catalogs as they were when the transaction began. */
bool postgres_snapshot_is_old(const struct postgres *pg);
bool postgres_begin(struct host *host, enum isolation isolation, bool read_only,
                    struct host_error *error);
bool postgres_step(struct host *host, enum transaction_step step, unsigned savepoint,
                   struct host_error *error);

/* run.c */

bool postgres_edit(struct host *host, struct host_request *request, struct editor *editor,
                   struct host_error *error);
/* The server counts an error's position in characters of `sent`. This makes it count bytes. */
void postgres_count_in_bytes(const struct sql_text *sent, struct host_error *error);
bool postgres_describe(struct host *host, const struct host_request *request, struct arena *arena,
                       struct description *description, struct host_error *error);
bool postgres_run(struct host *host, const struct host_request *request, struct result *result,
                  struct host_error *error);
void postgres_forget(struct host *host, struct host_plan *plan);
/* The step of a statement in a flight. Its plan counts as prepared, until the flight fails. */
void postgres_put_ahead(struct postgres *pg, const struct host_request *request,
                        const struct result *wanted);

/* flight.c */

bool postgres_may_send(const struct host_request *request);
bool postgres_send_flight(struct host *host, struct host_order *const *orders, size_t count,
                          struct host_error *error);
bool postgres_abandon(struct host *host);

/* copy.c */

/* Turns the INSERT that a COPY FROM STDIN was read as back into the COPY. */
void postgres_edit_load(const struct statement *statement, struct editor *editor);
MUST_CHECK bool postgres_load(struct postgres *pg, const struct host_request *request,
                              struct result *result, struct host_error *error);

/* resolve.c */

bool postgres_resolve(struct host *host, const struct statement *statement, struct arena *arena,
                      struct host_facts *facts, struct host_error *error);
void postgres_drop_cache(struct postgres *pg);
bool postgres_names_view(const struct host_request *request);

/* confirm.c */

/* The steps that confirm recalled facts, if there are any. They come before the statement. */
void postgres_put_checks(struct postgres *pg);
/* Once that batch is read: false if it failed in those steps, and then its error says why. */
MUST_CHECK bool postgres_take_checks(struct postgres *pg, const struct postgres_replies *replies);
/* Both, in a round trip of their own. */
MUST_CHECK bool postgres_confirm(struct postgres *pg, struct host_error *error);

/* cost.c */

bool postgres_needs_estimate(const struct host_request *request);
bool postgres_estimate(struct host *host, const struct host_request *request, uint64_t max_rows,
                       struct arena *arena, struct scan_estimate *estimate,
                       struct host_error *error);

/* listing.c */

bool postgres_list_tables(struct host *host, struct arena *arena, struct schema *schema,
                          struct host_error *error);
bool postgres_list_columns(struct host *host, struct schema_table *const *tables, size_t count,
                           struct arena *arena, struct host_error *error);
bool postgres_list_details(struct host *host, struct schema_table *const *tables, size_t count,
                           struct arena *arena, struct host_error *error);

/* connect.c */

/* Asks the server to stop what it is running. */
void postgres_cancel(struct host *host);
