/*
 * A client's transaction over an engine whose own one may start late and end early. Under READ
 * COMMITTED the engine's starts with the first write: until then each read runs behind the second
 * wall, and holds no lock afterwards.
 */
#pragma once

#include "base/bounds.h"
#include "translator/host.h"

/* How an engine's own transaction is driven. */
struct odbc_transaction_steps {
    bool (*start)(struct host *, bool for_write, struct host_error *);
    /* `savepoint` is a plain name. */
    bool (*step)(struct host *, enum transaction_step, const char *savepoint, struct host_error *);
};

struct odbc_transaction {
    const struct odbc_transaction_steps *steps;
    bool open;    /* for the client */
    bool started; /* in the engine */
    bool undone;  /* the engine has rolled all of it back by itself; the adapter sets this */
    bool read_only;
    enum isolation isolation;
    unsigned waiting[MAX_PREPARED]; /* savepoints set before it started */
    size_t waiting_count;
};

/* Adapter slots, for a struct odbc_host. */
bool odbc_begin(struct host *host, enum isolation isolation, bool read_only,
                struct host_error *error);
bool odbc_step(struct host *host, enum transaction_step step, unsigned savepoint,
               struct host_error *error);

/* Comes before each statement. Starts the engine's transaction if this one needs it. */
MUST_CHECK bool odbc_transaction_enter(struct host *host, bool writes, struct host_error *error);
/* The step in standard SQL. */
const char *odbc_step_sql(enum transaction_step step, const char *savepoint, struct arena *arena);
