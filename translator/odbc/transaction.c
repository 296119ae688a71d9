/* Keeps a client's transaction and the engine's in step. */
#include "translator/odbc/odbc_host.h"

#include <stdio.h>

static struct odbc_transaction *transaction_of(struct host *host)
{
    return &((struct odbc_host *)host)->transaction;
}

const char *odbc_step_sql(enum transaction_step step, const char *savepoint, struct arena *arena)
{
    static const char *const words[] = {
        [TRANSACTION_COMMIT] = "COMMIT",
        [TRANSACTION_ROLLBACK] = "ROLLBACK",
        [TRANSACTION_SAVEPOINT] = "SAVEPOINT ",
        [TRANSACTION_RELEASE] = "RELEASE SAVEPOINT ",
        [TRANSACTION_ROLLBACK_TO] = "ROLLBACK TO SAVEPOINT ",
    };

    return arena_printf(arena, "%s%s", words[step], savepoint);
}

static bool savepoint_step(struct host *host, enum transaction_step step, unsigned savepoint,
                           struct host_error *error)
{
    char name[32];

    snprintf(name, sizeof name, "levee_%u", savepoint);
    return transaction_of(host)->steps->step(host, step, name, error);
}

static bool refuse_undone(struct host_error *error)
{
    return host_refuse(error, "40000",
                       "the host has rolled back the whole transaction, savepoints included; send "
                       "ROLLBACK and start again");
}

bool odbc_begin(struct host *host, enum isolation isolation, bool read_only,
                struct host_error *error)
{
    struct odbc_transaction *transaction = transaction_of(host);

    (void)error;
    transaction->open = true;
    transaction->read_only = read_only;
    transaction->isolation = isolation;
    return true;
}

bool odbc_transaction_enter(struct host *host, bool writes, struct host_error *error)
{
    struct odbc_transaction *transaction = transaction_of(host);

    if (transaction->undone)
        return refuse_undone(error);
    if (transaction->open && transaction->read_only && writes)
        return host_refuse(error, "25006", "cannot write in a read-only transaction");
    if (!transaction->open || transaction->started ||
        (!writes && transaction->isolation <= ISOLATION_READ_COMMITTED))
        return true;
    if (!transaction->steps->start(host, writes, error))
        return false;
    transaction->started = true;
    for (size_t i = 0; i < transaction->waiting_count; i++)
        if (!savepoint_step(host, TRANSACTION_SAVEPOINT, transaction->waiting[i], error))
            return false;
    return true;
}

static bool end(struct host *host, enum transaction_step step, struct host_error *error)
{
    struct odbc_transaction *transaction = transaction_of(host);
    bool undone = transaction->undone;
    bool ended = !transaction->started ||
                 transaction->steps->step(host, undone ? TRANSACTION_ROLLBACK : step, "", error);

    if (!ended && step == TRANSACTION_COMMIT && !error->lost) {
        struct host_error ignored;

        (void)transaction->steps->step(host, TRANSACTION_ROLLBACK, "", &ignored);
    }
    transaction->open = transaction->started = transaction->undone = false;
    transaction->waiting_count = 0;
    return ended && (!undone || step == TRANSACTION_ROLLBACK || refuse_undone(error));
}

static bool step_while_waiting(struct odbc_transaction *transaction, enum transaction_step step,
                               unsigned savepoint, struct host_error *error)
{
    size_t kept = transaction->waiting_count;

    if (step == TRANSACTION_SAVEPOINT) {
        if (kept == COUNT_OF(transaction->waiting))
            return host_refuse(error, "54000", "a transaction may hold %d savepoints; release some",
                               MAX_PREPARED);
        transaction->waiting[transaction->waiting_count++] = savepoint;
        return true;
    }
    while (kept > 0 && transaction->waiting[kept - 1] != savepoint)
        kept--;
    if (kept == 0)
        return host_refuse(error, "3B001", "there is no such savepoint");
    transaction->waiting_count = step == TRANSACTION_RELEASE ? kept - 1 : kept;
    return true;
}

bool odbc_step(struct host *host, enum transaction_step step, unsigned savepoint,
               struct host_error *error)
{
    struct odbc_transaction *transaction = transaction_of(host);

    arena_reset(&((struct odbc_host *)host)->scratch);
    if (step == TRANSACTION_COMMIT || step == TRANSACTION_ROLLBACK)
        return end(host, step, error);
    if (transaction->undone)
        return refuse_undone(error);
    return transaction->started ? savepoint_step(host, step, savepoint, error)
                                : step_while_waiting(transaction, step, savepoint, error);
}
