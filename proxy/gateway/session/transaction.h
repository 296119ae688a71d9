/*
 * The client's transaction, as PostgreSQL clients expect it on every engine. The host's own begins
 * only when a statement needs it, and so does each savepoint.
 */
#pragma once

#include "policy/decide.h"
#include "proxy/gateway/session/variables.h"

enum transaction_state {
    TRANSACTION_IDLE,
    TRANSACTION_IMPLICIT, /* around a pipeline's writes, until its Sync */
    TRANSACTION_OPEN,
    TRANSACTION_FAILED,
};

/* What a rollback goes back to. */
struct restore_point {
    char name[VARIABLE_SIZE];
    struct variable_values variables;
    bool read_only;
    size_t write_count;
    unsigned committed_ddl;
};

struct transaction {
    enum transaction_state state;
    enum isolation isolation; /* as the client stated it */
    bool read_only;
    bool on_host;
    bool has_queried, has_written, changed_schema;
    unsigned committed_ddl; /* statements that the engine committed by itself */

    struct restore_point start;
    struct restore_point *savepoints; /* a savepoint's number is its place here, from 1 */
    size_t savepoint_count, savepoints_on_host;

    /* For approval cards: how many writes it has made, and a line for each of the first few. */
    size_t write_count;
    struct string_list writes;
    struct arena arena;
};

/* These may use the host, so they belong inside a host call and fail into session.host_error. */
MUST_CHECK bool transaction_command(struct session *session, const struct session_command *command,
                                    const char **tag);
/* Makes the savepoints real, before anything that could fail on the host. */
MUST_CHECK bool transaction_protect(struct session *session);
/* Has the host's transaction open, if `statement` is to run in one. `pipelined` says that more may
 * follow before the Sync. */
MUST_CHECK bool transaction_enter(struct session *session, const struct statement *statement,
                                  bool pipelined);

void transaction_note_write(struct session *session, const struct statement *statement,
                            uint64_t rows);
/* The reason code, with the fault set, if the transaction's state forbids `statement`. */
const char *transaction_refusal(struct session *session, const struct statement *statement);
/* After any error or refusal. */
void transaction_fail(struct session *session);
/* At a Sync or the end of a simple query: ends an implicit transaction. */
MUST_CHECK bool transaction_settle(struct session *session);

/* For a client that has been quiet since `since_ms`. The deadline is 0 if there is none. */
int64_t transaction_idle_deadline(const struct session *session, int64_t since_ms);
MUST_CHECK bool transaction_check_idle(struct session *session, int64_t since_ms);

enum isolation transaction_default_isolation(const struct session *session);
enum isolation transaction_isolation(const struct session *session);
bool transaction_is_read_only(const struct session *session);
/* 'I', 'T' or 'E'. */
char transaction_status(const struct transaction *transaction);
void transaction_free(struct transaction *transaction);
