/*
 * Transactions, and the second wall. The session is read-only by default, which is all that a
 * harmless read needs. Code that Levee has not seen can lift that, so it is rolled back too.
 */
#include "translator/postgres/postgres.h"

#include <stdio.h>

const char *const postgres_isolation_names[ISOLATION_SERIALIZABLE + 1] = {
    [ISOLATION_READ_UNCOMMITTED] = "read uncommitted",
    [ISOLATION_READ_COMMITTED] = "read committed",
    [ISOLATION_REPEATABLE_READ] = "repeatable read",
    [ISOLATION_SERIALIZABLE] = "serializable",
};

static const char *const savepoint_commands[] = {
    [TRANSACTION_SAVEPOINT] = "SAVEPOINT",
    [TRANSACTION_RELEASE] = "RELEASE",
    [TRANSACTION_ROLLBACK_TO] = "ROLLBACK TO",
};

bool postgres_begin(struct host *host, enum isolation isolation, bool read_only,
                    struct host_error *error)
{
    struct postgres *pg = postgres_of(host);

    (void)error;
    pg->transaction.open = true;
    pg->transaction.read_only = read_only || pg->login_read_only;
    pg->transaction.isolation = isolation ? isolation : host->info.default_isolation;
    return true;
}

void postgres_put_begin(struct postgres *pg)
{
    char command[64];

    if (!pg->transaction.open || pg->transaction.begun)
        return;
    pg->transaction.begun = true;
    if (pg->host.info.shares_backend) {
        pool_put_begin(pg, pg->transaction.isolation, pg->transaction.read_only);
        return;
    }
    snprintf(command, sizeof command, "BEGIN ISOLATION LEVEL %s READ %s",
             postgres_isolation_names[pg->transaction.isolation],
             pg->transaction.read_only ? "ONLY" : "WRITE");
    postgres_put_command(pg, command);
}

bool postgres_snapshot_is_old(const struct postgres *pg)
{
    return pg->transaction.begun && pg->transaction.isolation >= ISOLATION_REPEATABLE_READ;
}

/* A view can call anything, and is judged by its name alone. */
static bool runs_unseen_code(const struct host_request *request)
{
    return request->calls_trusted || postgres_names_view(request);
}

/* Behind a pooler, a batch outside the client's transaction is read-only and rolled back anyway. */
static bool has_wall_already(const struct postgres *pg)
{
    return pg->host.info.shares_backend && !pg->transaction.begun;
}

void postgres_put_wall(struct postgres *pg, const struct host_request *request)
{
    if (has_wall_already(pg))
        return;
    if (!pg->transaction.begun) {
        if (runs_unseen_code(request))
            postgres_put_command(pg, "BEGIN READ ONLY");
    } else if (!pg->transaction.read_only) {
        /* A transaction whose snapshot is taken while it is read-only gets no serialization checks
         * for its later writes. So the snapshot is taken first. */
        if (pg->transaction.isolation == ISOLATION_SERIALIZABLE)
            postgres_put_command(pg, "SELECT");
        postgres_put_command(pg, "SAVEPOINT levee_read");
        postgres_put_command(pg, "SET LOCAL transaction_read_only = on");
    } else if (runs_unseen_code(request)) {
        postgres_put_command(pg, "SAVEPOINT levee_read");
    }
}

void postgres_put_wall_end(struct postgres *pg, const struct host_request *request)
{
    bool undo = runs_unseen_code(request);

    if (has_wall_already(pg))
        return;
    if (undo)
        postgres_put_command(pg, pg->transaction.begun ? "ROLLBACK TO levee_read" : "ROLLBACK");
    /* This ends the read-only mode too, and keeps the locks that the read took. */
    if (pg->transaction.begun && (undo || !pg->transaction.read_only))
        postgres_put_command(pg, "RELEASE levee_read");
}

void postgres_settle(struct postgres *pg)
{
    if (pg->transaction.begun || pg->status == 'I')
        return;
    postgres_put_command(pg, "ROLLBACK");
    postgres_send(pg);
    if (!postgres_skip(pg))
        pg_channel_break(&pg->channel);
}

static bool end_transaction(struct postgres *pg, bool commit, struct host_error *error)
{
    bool begun = pg->transaction.begun, intact = pg->status == 'T';

    pg->transaction.open = pg->transaction.begun = pg->transaction.set_timeout = false;
    pg->transaction.has_written = false;
    if (!begun)
        return true;
    if (commit && intact && pg->host.info.shares_backend)
        pool_put_commit(pg);
    else
        postgres_put_command(pg, commit ? "COMMIT" : "ROLLBACK");
    bool ended = postgres_fetch(pg, NULL, NULL, 0, error);
    postgres_settle(pg);
    if (ended && commit && !intact)
        return host_refuse(error, "25P02",
                           "the transaction had failed and was rolled back; run it again");
    return ended;
}

bool postgres_step(struct host *host, enum transaction_step step, unsigned savepoint,
                   struct host_error *error)
{
    struct postgres *pg = postgres_of(host);
    char command[64];

    if (pg->transaction.set_timeout && step != TRANSACTION_SAVEPOINT && step != TRANSACTION_RELEASE)
        pg->timeout_ms = 0;
    if (step == TRANSACTION_COMMIT || step == TRANSACTION_ROLLBACK)
        return end_transaction(pg, step == TRANSACTION_COMMIT, error);
    snprintf(command, sizeof command, "%s levee_%u", savepoint_commands[step], savepoint);
    postgres_put_begin(pg);
    postgres_put_command(pg, command);
    return postgres_fetch(pg, NULL, NULL, 0, error);
}
