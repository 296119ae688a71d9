/*
 * One connection to a host data source, behind one interface for every engine. Nothing here
 * decides: the gate calls it with statements that are already checked and audited. A function that
 * returns false has filled in `error`, with the SQLSTATE that PostgreSQL would give.
 */
#pragma once

#include "policy/host_facts.h"
#include "policy/policy.h"
#include "policy/statement.h"
#include "translator/protection.h"
#include "translator/result.h"
#include "translator/schema.h"

struct host_info {
    struct host_facts facts; /* the static part */
    const char *product;     /* "MariaDB 10.11.6" */
    uint64_t backend_id;     /* for host_end_backend; 0 if the engine stops a query by itself */
    enum isolation default_isolation;
    /* Why this host goes without a protection, or NULL. Operators are told, so a reason names no
     * login or address. An adapter gives every reason when it opens the connection. */
    const char *lacks[PROTECTION_COUNT];
    bool shares_backend; /* a pooler may run each transaction in another session of the host */
    bool ddl_commits;    /* DDL commits the open transaction */
};

struct parameter {
    uint32_t type; /* OID_UNSPECIFIED leaves it to the host */
    enum wire_format format;
    struct wire_value value;
};

/* What an adapter keeps for a client's prepared statement. */
struct host_plan;

/* An edit repeats the client's parameter `number`, with a marker of its own. */
struct parameter_copy {
    uint32_t offset; /* in statement.text */
    unsigned number;
};

struct host_request {
    const struct policy_rule *rule;
    const struct statement *statement;
    const struct host_facts *facts;     /* from host_resolve */
    const struct parameter *parameters; /* host_describe reads their types alone */
    size_t parameter_count;
    /* What the client was told to expect, or NULL. Rows take these types, or the run fails. */
    const struct columns *described;
    /* NULL for a one-off. Else where the adapter may keep a plan, until host_forget. */
    struct host_plan **plan;
    bool read_only;     /* it only reads, so it runs behind the second wall */
    bool calls_trusted; /* it calls more than the harmless functions */
    int64_t timeout_ms; /* for the engine's own timer; the session calls host_cancel on time too */
    uint64_t max_rows;  /* the row cap; 0 when the statement is only described */
    bool catalog_only;  /* set by catalog_edit: it reads no table, so its cost is not guarded */
    struct counters counters; /* of the client's last statement */
    /* The data of a COPY FROM STDIN, which runs only inside a transaction; else NULL. */
    struct copy_source *source;

    struct parameter_copy *copies; /* in the order of the text */
    size_t copy_count;
    /* How many of the edits put in twins, if those stay the same whatever the constants are. */
    size_t steady_edits;
    /* The last column of a write's result is Levee's check of the row, which no client gets. On
     * PostgreSQL it is then the only one. */
    bool has_check_column;

    bool in_flight; /* it goes to the host by host_send */
    struct {
        size_t step, step_count;
    } seat; /* the adapter's own: where its replies are among the flight's */

    /* Set by host_finish_text. */
    struct sql_text sql;      /* the final text: the only one that the engine gets */
    struct host_shape *shape; /* the adapter's own: what it knows of such queries, or NULL */
    const struct host_binding *binding; /* the adapter's own: what goes with its markers */
};

/* A request, and the formats of its rows as in struct result. */
struct host_order {
    struct host_request request;
    const uint16_t *formats;
    size_t format_count;
};

struct description {
    uint32_t *parameter_types; /* request.parameter_count of them, none unspecified */
    struct columns columns;
};

/* The largest scan under a sort, aggregate, join or DISTINCT. */
struct scan_estimate {
    uint64_t rows;     /* 0 if there is none, or no estimate */
    const char *table; /* never a denied one: a table behind a view is named as the view */
};

enum transaction_step {
    TRANSACTION_COMMIT,
    TRANSACTION_ROLLBACK, /* fails rather than claim to have undone what it has not */
    TRANSACTION_SAVEPOINT,
    TRANSACTION_RELEASE,
    TRANSACTION_ROLLBACK_TO,
};

/* Rows of Levee's own query, as text. cells[row * columns + column] is NULL for NULL. */
struct host_rows {
    const char **cells;
    size_t count, columns;
};

struct host;

/* `password` is NULL to use the DSN's own. Nothing keeps it, or `rule`. NULL on failure. */
struct host *host_open(const struct policy_rule *rule, const char *password,
                       struct host_error *error);
/* Rolls back what is open. */
void host_close(struct host *host);
const struct host_info *host_info(const struct host *host);
/* The dialect of a hostDsn that is a URL; DIALECT_GENERIC for one that goes through ODBC. */
enum dialect host_url_dialect(const char *host_dsn);
/* Fails for a MySQL, MariaDB or SQLite URL that host_open could not read. It connects to nothing.
 */
MUST_CHECK bool host_check_url(const struct policy_rule *rule, struct host_error *error);
/* Whether unixODBC has a data source of exactly this name that is not its [DEFAULT]. */
bool host_dsn_exists(const char *name);

/* Looks up the names of a STATEMENT_HOST. Answers are cached for HOST_FACTS_MAX_AGE_MS, but for
 * missing names. They are valid until the next host_resolve, host_invalidate or reset of `arena`.
 */
MUST_CHECK bool host_resolve(struct host *host, const struct statement *statement,
                             struct arena *arena, struct host_facts *facts,
                             struct host_error *error);
/* The same for a text of Levee's own reading, such as a view's. Earlier facts stay valid. */
MUST_CHECK bool host_resolve_more(struct host *host, const struct statement *statement,
                                  struct arena *arena, struct host_facts *facts,
                                  struct host_error *error);
/* Adds the columns of each table and view to facts.relations, which host_resolve has filled in. */
MUST_CHECK bool host_resolve_columns(struct host *host, const struct statement *statement,
                                     struct arena *arena, struct host_facts *facts,
                                     struct host_error *error);
/* Has `announce` called before host_resolve sends anything to the host, perhaps several times. If
 * it returns false, nothing is sent and host_resolve fails with its `error` untouched. */
void host_on_lookup(struct host *host, bool (*announce)(void *context), void *context);
/* While this is set, host_resolve may give older answers and set facts.are_recalled. They are then
 * confirmed with the statement, whose call fails as `outdated` if they no longer hold. */
void host_allow_recall(struct host *host, bool allowed);
/* Fills in the columns of `table`, in `arena`. It gets none if the host does not tell them. */
MUST_CHECK bool host_list_columns(struct host *host, struct schema_table *table,
                                  struct arena *arena, struct host_error *error);
/* The schema may have changed: after DDL or EXEC, and after rolling that back. */
void host_invalidate(struct host *host);

/* Adds the engine's own edits (the row cap, its markers) to those in `editor`, which is one of
 * request.statement, and applies them all. It comes before each of the next three calls, whose
 * errors have as their position a character of statement.source, from 1. */
MUST_CHECK bool host_finish_text(struct host *host, struct host_request *request,
                                 struct editor *editor, struct host_error *error);
/* Executes nothing. */
MUST_CHECK bool host_describe(struct host *host, const struct host_request *request,
                              struct arena *arena, struct description *description,
                              struct host_error *error);
/* Asks for a plan only if the statement could scan more than rule.max_scan_rows that way. */
MUST_CHECK bool host_estimate(struct host *host, const struct host_request *request,
                              uint64_t max_rows, struct arena *arena,
                              struct scan_estimate *estimate, struct host_error *error);
/* Runs it once, pushing result.max_rows into the engine. A write runs to its end whatever is cut,
 * and commits unless a transaction is open. */
MUST_CHECK bool host_run(struct host *host, const struct host_request *request,
                         struct result *result, struct host_error *error);
void host_forget(struct host *host, struct host_plan *plan);

/* A flight is several requests that go to the host in one round trip. The next four calls are only
 * for a host that takes flights. */
bool host_takes_flights(const struct host *host);
/* As host_resolve_more, but it asks the host nothing: false if it would have to. */
MUST_CHECK bool host_resolve_at_hand(struct host *host, const struct statement *statement,
                                     struct arena *arena, struct host_facts *facts);
/* Whether a request with its final text needs no estimate, nor any other round trip of its own. */
bool host_may_send(const struct host *host, const struct host_request *request);
/* Any write must be in a transaction. Then host_run takes each one's result in turn, and no other
 * call may come before the last has, or host_abandon. The host skips those after one that fails. */
MUST_CHECK bool host_send(struct host *host, struct host_order *const *orders, size_t count,
                          struct host_error *error);
/* Ends a flight that has failed, dropping the results that are left. Returns whether any of those
 * requests may have run. */
bool host_abandon(struct host *host);

/* The only call that another thread may make: stops what the engine is running, so that the call
 * in progress fails. Harmless if nothing is. */
void host_cancel(struct host *host);
/* From a new connection, ends that of a session that died. */
void host_end_backend(struct host *host, uint64_t backend_id);

/* `read_only` is set too when the rule permits no write. */
MUST_CHECK bool host_begin(struct host *host, enum isolation isolation, bool read_only,
                           struct host_error *error);
/* Savepoints go by number. After an error in a transaction, a rollback comes next. After COMMIT or
 * ROLLBACK none is open, even if it failed. */
MUST_CHECK bool host_step(struct host *host, enum transaction_step step, unsigned savepoint,
                          struct host_error *error);

/* Reads a PostgreSQL setting, first setting it for the session unless `value` is NULL. Those that
 * the server reports are read without a round trip. `*current` is NULL on a host without it. */
MUST_CHECK bool host_setting(struct host *host, const char *name, const char *value,
                             struct arena *arena, const char **current, struct host_error *error);

/* Runs Levee's own read-only SQL, never a client's. `arguments` are text for $1, $2, ..., and end
 * with NULL; the list may be NULL itself. */
MUST_CHECK bool host_query(struct host *host, const char *sql, const char *const *arguments,
                           struct arena *arena, struct host_rows *rows, struct host_error *error);

/* Lists the tables and views that the host login sees, without the host's own catalogs. */
MUST_CHECK bool host_list_tables(struct host *host, struct arena *arena, struct schema *schema,
                                 struct host_error *error);
/* Fills in the columns, indexes and foreign keys of these listed tables. */
MUST_CHECK bool host_list_details(struct host *host, struct schema_table *const *tables,
                                  size_t count, struct arena *arena, struct host_error *error);
