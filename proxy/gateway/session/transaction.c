/* Transaction control, savepoints and the idle clock. */
#include "proxy/gateway/session/transaction.h"

#include "base/bounds.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "proxy/gateway/session/host_call.h"
#include "proxy/gateway/session/record.h"
#include "proxy/gateway/session/reply.h"
#include "proxy/gateway/session/state.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LISTED_WRITES = 50, LISTED_SQL_CHARACTERS = 300 };

char transaction_status(const struct transaction *transaction)
{
    if (transaction->state == TRANSACTION_FAILED)
        return 'E';
    return transaction->state == TRANSACTION_OPEN ? 'T' : 'I';
}

static enum isolation stated_default_isolation(const struct session *session)
{
    const char *chosen = variables_chosen(session, SETTING_DEFAULT_ISOLATION);

    return chosen ? settings_isolation(chosen) : ISOLATION_UNSTATED;
}

enum isolation transaction_default_isolation(const struct session *session)
{
    enum isolation stated = stated_default_isolation(session);

    if (stated)
        return stated;
    return session->info->default_isolation ? session->info->default_isolation
                                            : ISOLATION_READ_COMMITTED;
}

enum isolation transaction_isolation(const struct session *session)
{
    enum isolation stated = session->transaction.isolation;

    return stated ? stated : transaction_default_isolation(session);
}

bool transaction_is_read_only(const struct session *session)
{
    if (session->transaction.state != TRANSACTION_IDLE)
        return session->transaction.read_only;

    const char *chosen = variables_chosen(session, SETTING_DEFAULT_READ_ONLY);
    return chosen && strcmp(chosen, "on") == 0;
}

static void mark(const struct session *session, struct restore_point *point)
{
    point->variables = session->variables.now;
    point->read_only = session->transaction.read_only;
    point->write_count = session->transaction.write_count;
    point->committed_ddl = session->transaction.committed_ddl;
}

static void begin(struct session *session, enum transaction_state state)
{
    struct transaction *transaction = &session->transaction;

    transaction->read_only = transaction_is_read_only(session);
    transaction->isolation = stated_default_isolation(session);
    transaction->state = state;
    session->variables.sent_to_host = 0;
    mark(session, &transaction->start);
}

static bool step(struct session *session, enum transaction_step step, size_t savepoint)
{
    return host_step(session->host, step, (unsigned)savepoint, &session->host_error);
}

/* Ends the host's transaction, whatever becomes of the client's. */
static bool leave_host(struct session *session, enum transaction_step how)
{
    struct transaction *transaction = &session->transaction;
    bool was_on_host = transaction->on_host;

    transaction->on_host = transaction->has_written = false;
    transaction->savepoints_on_host = 0;
    return !was_on_host || step(session, how, 0);
}

/* The session's side of a rollback. Fails if the engine has kept something all the same. */
static bool go_back(struct session *session, const struct restore_point *point)
{
    struct transaction *transaction = &session->transaction;
    bool kept_ddl = transaction->committed_ddl > point->committed_ddl;

    session->variables.now = point->variables;
    session->variables.changed = true;
    transaction->read_only = point->read_only;
    transaction->write_count = point->write_count;
    if (transaction->writes.count > point->write_count)
        transaction->writes.count = point->write_count;
    if (transaction->changed_schema) {
        host_invalidate(session->host);
        catalog_invalidate(session->catalog);
    }
    return !kept_ddl ||
           host_refuse(&session->host_error, "2D000",
                       "the rollback is incomplete: this database commits DDL at once, so the "
                       "schema change stays; everything else is undone");
}

void transaction_free(struct transaction *transaction)
{
    free(transaction->savepoints);
    arena_free(&transaction->arena);
    *transaction = (struct transaction){0};
}

static bool finish(struct session *session, enum transaction_step how)
{
    struct variables *variables = &session->variables;
    bool ok = leave_host(session, how);
    struct host_error cause;

    if (!ok)
        cause = session->host_error;
    if ((!ok || how == TRANSACTION_ROLLBACK) && !go_back(session, &session->transaction.start) &&
        ok) {
        ok = false;
        cause = session->host_error;
    }
    for (enum setting setting = 0; setting < SETTINGS_KEPT; setting++) {
        variables->changed |= variables->now.local[setting].is_set;
        variables->now.local[setting].is_set = false;
    }
    transaction_free(&session->transaction);
    portals_expire(&session->portals);
    if (!variables_restore_host(session))
        return false;
    if (!ok)
        session->host_error = cause;
    return ok;
}

static bool set_modes(struct session *session, const struct session_command *command)
{
    struct transaction *transaction = &session->transaction;
    bool changes_level = command->isolation && command->isolation != transaction_isolation(session);
    bool allows_writes = command->access == ACCESS_MODE_READ_WRITE && transaction->read_only;

    if ((changes_level || allows_writes) &&
        (transaction->has_queried || transaction->savepoint_count))
        return host_refuse(&session->host_error, "25001", "%s must be set before any query",
                           changes_level ? "the isolation level" : "read-write mode");
    if (command->isolation)
        transaction->isolation = command->isolation;
    if (command->access)
        transaction->read_only = command->access == ACCESS_MODE_READ_ONLY;
    return true;
}

static bool in_block(const struct session *session)
{
    return transaction_status(&session->transaction) != 'I';
}

static bool needs_block(struct session *session, const char *what)
{
    return in_block(session) || host_refuse(&session->host_error, "25P01",
                                            "%s can only be used in transaction blocks", what);
}

static bool run_begin(struct session *session, const struct session_command *command)
{
    if (in_block(session))
        reply_warning(session, "25001", "there is already a transaction in progress");
    else if (session->transaction.state == TRANSACTION_IDLE)
        begin(session, TRANSACTION_OPEN);
    session->transaction.state = TRANSACTION_OPEN;
    return set_modes(session, command);
}

static bool run_end(struct session *session, const struct session_command *command,
                    const char **tag)
{
    struct transaction *transaction = &session->transaction;
    enum isolation isolation = transaction->isolation;
    bool read_only = transaction->read_only;
    bool commits = command->kind == COMMAND_COMMIT && transaction->state != TRANSACTION_FAILED;

    if (command->chain && !needs_block(session, "AND CHAIN"))
        return false;
    if (!in_block(session))
        reply_warning(session, "25P01", "there is no transaction in progress");
    *tag = commits ? "COMMIT" : "ROLLBACK";
    if (transaction->state != TRANSACTION_IDLE &&
        !finish(session, commits ? TRANSACTION_COMMIT : TRANSACTION_ROLLBACK))
        return false;
    if (command->chain) {
        begin(session, TRANSACTION_OPEN);
        transaction->isolation = isolation;
        transaction->read_only = read_only;
    }
    return true;
}

static bool add_savepoint(struct session *session, const char *name)
{
    struct transaction *transaction = &session->transaction;

    if (transaction->savepoint_count == MAX_PREPARED)
        return host_refuse(&session->host_error, "54000",
                           "a transaction holds at most %d savepoints; RELEASE some", MAX_PREPARED);
    transaction->savepoints = memory_resize(
        transaction->savepoints, transaction->savepoint_count + 1, sizeof *transaction->savepoints);
    struct restore_point *point = &transaction->savepoints[transaction->savepoint_count++];
    snprintf(point->name, sizeof point->name, "%s", name);
    mark(session, point);
    return true;
}

static bool leave_savepoint(struct session *session, const char *name, enum transaction_step how)
{
    struct transaction *transaction = &session->transaction;
    size_t number = transaction->savepoint_count;

    while (number &&
           strncmp(transaction->savepoints[number - 1].name, name, VARIABLE_SIZE - 1) != 0)
        number--;
    if (!number)
        return host_refuse(&session->host_error, "3B001", "savepoint \"%.64s\" does not exist",
                           name);
    /* If it never reached the host, nothing has since. */
    if (number <= transaction->savepoints_on_host && !step(session, how, number))
        return false;
    transaction->savepoint_count = how == TRANSACTION_RELEASE ? number - 1 : number;
    if (transaction->savepoints_on_host > transaction->savepoint_count)
        transaction->savepoints_on_host = transaction->savepoint_count;
    if (how == TRANSACTION_RELEASE)
        return true;
    transaction->state = TRANSACTION_OPEN;
    return go_back(session, &transaction->savepoints[number - 1]) &&
           variables_restore_host(session);
}

bool transaction_command(struct session *session, const struct session_command *command,
                         const char **tag)
{
    switch (command->kind) {
    case COMMAND_BEGIN:
        return run_begin(session, command);
    case COMMAND_COMMIT:
    case COMMAND_ROLLBACK:
        return run_end(session, command, tag);
    case COMMAND_SAVEPOINT:
        return needs_block(session, "SAVEPOINT") && add_savepoint(session, command->name);
    case COMMAND_RELEASE:
        return needs_block(session, "RELEASE SAVEPOINT") &&
               leave_savepoint(session, command->name, TRANSACTION_RELEASE);
    case COMMAND_ROLLBACK_TO:
        return needs_block(session, "ROLLBACK TO SAVEPOINT") &&
               leave_savepoint(session, command->name, TRANSACTION_ROLLBACK_TO);
    default:
        if (in_block(session))
            return set_modes(session, command);
        reply_warning(session, "25P01", "SET TRANSACTION can only be used in transaction blocks");
        return true;
    }
}

bool transaction_protect(struct session *session)
{
    struct transaction *transaction = &session->transaction;

    while (transaction->on_host && transaction->savepoints_on_host < transaction->savepoint_count) {
        if (!step(session, TRANSACTION_SAVEPOINT, transaction->savepoints_on_host + 1))
            return false;
        transaction->savepoints_on_host++;
    }
    return true;
}

static bool commits_by_itself(const struct session *session, const struct statement *statement)
{
    return session->info->ddl_commits && !statement->explain &&
           (statement->verbs & (VERBS_STRUCTURE | VERB_GRANT | VERB_REVOKE | VERB_DENY));
}

/* Outside a block, a statement commits alone unless the client has asked for more than that. */
static bool needs_implicit(const struct session *session, const struct statement *statement,
                           bool pipelined)
{
    if (statement->verbs & VERBS_STRUCTURE)
        return pipelined;
    return (pipelined && (statement->verbs & VERBS_WRITING)) ||
           stated_default_isolation(session) > ISOLATION_READ_COMMITTED;
}

bool transaction_enter(struct session *session, const struct statement *statement, bool pipelined)
{
    struct transaction *transaction = &session->transaction;

    /* Such DDL runs between two host transactions; the first has written nothing. */
    if (commits_by_itself(session, statement))
        return leave_host(session, TRANSACTION_COMMIT);
    if (transaction->state == TRANSACTION_IDLE && needs_implicit(session, statement, pipelined))
        begin(session, TRANSACTION_IMPLICIT);
    if (transaction->state == TRANSACTION_IDLE)
        return true;

    /* The host's mode is fixed for good, so not by one that a ROLLBACK TO could lift. */
    bool read_only = transaction->savepoint_count ? transaction->savepoints[0].read_only
                                                  : transaction->read_only;
    if (!transaction->on_host &&
        !host_begin(session->host, transaction->isolation,
                    read_only || !(session->grant.rule->verbs & VERBS_WRITING),
                    &session->host_error))
        return false;
    transaction->on_host = transaction->has_queried = true;
    transaction->has_written |= (statement->verbs & VERBS_WRITING) != 0;
    transaction->changed_schema |= (statement->verbs & (VERBS_STRUCTURE | VERBS_CODE)) != 0;
    return transaction_protect(session);
}

void transaction_note_write(struct session *session, const struct statement *statement,
                            uint64_t rows)
{
    struct transaction *transaction = &session->transaction;

    if (transaction->state == TRANSACTION_IDLE)
        return;
    if (commits_by_itself(session, statement)) {
        transaction->committed_ddl++;
        reply_warning(session, "01000",
                      "this database commits DDL at once; a rollback will not undo it");
    }
    if (transaction->write_count++ >= MAX_LISTED_WRITES)
        return;

    size_t shown =
        text_prefix_bytes(statement->source, statement->source_length, LISTED_SQL_CHARACTERS);
    const char *count =
        statement->lead & VERBS_DATA
            ? arena_printf(&session->arena, " (%" PRIu64 " row%s)", rows, rows == 1 ? "" : "s")
            : "";
    *ARENA_PUSH(&transaction->arena, transaction->writes.items, transaction->writes.count) =
        arena_printf(&transaction->arena, "%.*s%s%s", (int)shown, statement->source,
                     shown < statement->source_length ? "..." : "", count);
}

static bool ends_failure(const struct statement *statement)
{
    if (statement->kind != STATEMENT_SESSION)
        return false;
    if (statement->command_count == 0)
        return true;

    enum command_kind kind = statement->commands[0].kind;
    return kind == COMMAND_COMMIT || kind == COMMAND_ROLLBACK || kind == COMMAND_ROLLBACK_TO;
}

const char *transaction_refusal(struct session *session, const struct statement *statement)
{
    if (session->transaction.state == TRANSACTION_FAILED && !ends_failure(statement)) {
        fault_set(
            &session->fault, "25P02",
            "current transaction is aborted, commands ignored until end of transaction block");
        return "transaction_failed";
    }
    if ((statement->verbs & VERBS_WRITING) && transaction_is_read_only(session)) {
        fault_set(&session->fault, "25006", "cannot execute %s in a read-only transaction",
                  verb_name(statement->verbs & VERBS_WRITING));
        return "read_only_transaction";
    }
    if (session->transaction.has_written && commits_by_itself(session, statement)) {
        fault_set(
            &session->fault, "25001",
            "this database would commit the transaction's writes before running %s; COMMIT or "
            "ROLLBACK first",
            statement->tag);
        return "implicit_commit";
    }
    return NULL;
}

static bool finish_unasked(struct session *session, enum transaction_step how)
{
    host_call_begin(session, session->grant.query_timeout_ms);
    if (host_call_end(session, finish(session, how), false))
        return true;
    record_failure(session, NULL);
    return false;
}

void transaction_fail(struct session *session)
{
    if (session->transaction.state == TRANSACTION_OPEN)
        session->transaction.state = TRANSACTION_FAILED;
    if (session->transaction.state == TRANSACTION_IMPLICIT &&
        !finish_unasked(session, TRANSACTION_ROLLBACK) && !session->ending)
        wire_put_fault(&session->client.out, WIRE_WARNING, &session->fault);
}

bool transaction_settle(struct session *session)
{
    return session->transaction.state != TRANSACTION_IMPLICIT ||
           finish_unasked(session, TRANSACTION_COMMIT);
}

int64_t transaction_idle_deadline(const struct session *session, int64_t since_ms)
{
    if (!session->transaction.on_host)
        return 0;
    return since_ms + variables_timeout_ms(session, SETTING_IDLE_TIMEOUT);
}

bool transaction_check_idle(struct session *session, int64_t since_ms)
{
    int64_t deadline_ms = transaction_idle_deadline(session, since_ms);

    if (!deadline_ms || clock_ms() < deadline_ms)
        return true;
    if (session->transaction.has_written ||
        transaction_isolation(session) > ISOLATION_READ_COMMITTED)
        return session_fatal(session, "25P03",
                             "terminating connection due to idle-in-transaction timeout: it was "
                             "idle for %g s (idleTransactionSeconds), and is rolled back",
                             (double)(deadline_ms - since_ms) / 1000);

    /* Each of its reads had a snapshot of its own, so the client cannot tell. */
    host_call_begin(session, session->grant.query_timeout_ms);
    bool ok = leave_host(session, TRANSACTION_ROLLBACK) && variables_restore_host(session);
    if (host_call_end(session, ok, false))
        return true;
    record_failure(session, NULL);
    session->ending = true;
    return false;
}
