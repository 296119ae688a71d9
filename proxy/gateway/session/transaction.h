/*
 * The client's transaction, as PostgreSQL clients expect it on every engine. The host's own begins
 * only when a statement needs it, and so does each savepoint.
 */
#pragma once

#include "proxy/gateway/session/ledger.h"
#include "proxy/gateway/session/portals.h"
#include "proxy/gateway/session/variables.h"

enum transaction_state {
    TRANSACTION_IDLE,
    TRANSACTION_IMPLICIT, /* around a batch, or a pipeline's writes until its Sync */
    TRANSACTION_OPEN,
    TRANSACTION_FAILED,
};

struct transaction *transaction_new(const struct grant *grant, struct upstream *upstream,
                                    struct variables *variables, struct portals *portals,
                                    struct outcome *outcome, struct ledger *ledger,
                                    struct arena *lifetime);
/* Forgets the transaction and frees what it holds, without a word to the host. */
void transaction_clear(struct transaction *transaction);

/* These may use the host, so they belong inside a host call. */
MUST_CHECK bool transaction_command(struct transaction *transaction,
                                    const struct session_command *command, const char **tag);
/* As variables_get, with the settings that are the transaction's own. */
MUST_CHECK bool transaction_show(struct transaction *transaction, enum setting setting,
                                 const char **value);
/* Makes the savepoints real, before anything that could fail on the host. */
MUST_CHECK bool transaction_protect(struct transaction *transaction);
/* Has the host's transaction open, if `statement` is to run in one. `pipelined` says that more may
 * follow before the Sync. */
MUST_CHECK bool transaction_enter(struct transaction *transaction,
                                  const struct statement *statement, bool pipelined);
/* A write between these two, which follow transaction_enter, stays only if `keep` is set. Else it
 * is undone at once, and the outcome's error, which the caller has set, fails the transaction. */
MUST_CHECK bool transaction_hold(struct transaction *transaction);
MUST_CHECK bool transaction_end_hold(struct transaction *transaction, bool keep);

/* Refuses `statement` if the transaction's state forbids it. */
MUST_CHECK bool transaction_admits(struct transaction *transaction,
                                   const struct statement *statement);
/* Whether the statement, now that it has run, is still subject to the transaction's end. */
bool transaction_note_write(struct transaction *transaction, const struct statement *statement);
/* Has the error that follows roll the whole transaction back, as a failed COMMIT does. */
void transaction_doom(struct transaction *transaction);
/* While the host has it open: its level, and the number after its last savepoint's. Else 0. */
enum isolation transaction_host_isolation(const struct transaction *transaction);
unsigned transaction_spare_savepoint(const struct transaction *transaction);
bool transaction_has_written(const struct transaction *transaction);
enum transaction_state transaction_state(const struct transaction *transaction);
/* Whether it spans statements at the client's wish: after BEGIN, or in a batch. */
bool transaction_is_block(const struct transaction *transaction);
/* 'I', 'T' or 'E'. */
char transaction_status(const struct transaction *transaction);

/* The rest come between messages. After any error or refusal; false if a rollback failed too. */
MUST_CHECK bool transaction_fail(struct transaction *transaction);
/* Before each statement of a batch: opens an implicit transaction, unless one is open. */
void transaction_join_batch(struct transaction *transaction);
/* At a Sync or the end of a simple query: ends an implicit transaction. */
MUST_CHECK bool transaction_settle(struct transaction *transaction);
/* For a client that has been quiet since `since_ms`. The deadline is 0 if there is none. */
int64_t transaction_idle_deadline(const struct transaction *transaction, int64_t since_ms);
MUST_CHECK bool transaction_check_idle(struct transaction *transaction, int64_t since_ms);
