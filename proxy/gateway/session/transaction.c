/* Transaction control, savepoints and the idle clock. */
#include "proxy/gateway/session/transaction.h"

#include "base/bounds.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* What a rollback goes back to. */
struct restore_point {
    char name[VARIABLE_SIZE];
    struct variable_values variables;
    bool read_only;
    size_t write_count;
    unsigned committed_ddl;
    uint64_t portals;
};

struct transaction {
    const struct grant *grant;
    struct upstream *upstream;
    struct variables *variables;
    struct portals *portals;
    struct outcome *outcome;
    struct ledger *ledger;

    enum transaction_state state;
    enum isolation isolation; /* as the client stated it */
    bool read_only;
    bool on_host, holds_batch;
    bool has_queried, has_written, changed_schema;
    unsigned committed_ddl; /* statements that the engine committed by itself */

    struct restore_point start;
    struct restore_point *savepoints; /* a savepoint's number is its place here, from 1 */
    size_t savepoint_count, savepoints_on_host;
};

struct transaction *transaction_new(const struct grant *grant, struct upstream *upstream,
                                    struct variables *variables, struct portals *portals,
                                    struct outcome *outcome, struct ledger *ledger,
                                    struct arena *lifetime)
{
    struct transaction *transaction = arena_alloc(lifetime, sizeof *transaction);

    *transaction = (struct transaction){grant, upstream, variables, portals, outcome, ledger};
    return transaction;
}

enum transaction_state transaction_state(const struct transaction *transaction)
{
    return transaction->state;
}

bool transaction_is_block(const struct transaction *transaction)
{
    return transaction->state == TRANSACTION_OPEN || transaction->holds_batch;
}

bool transaction_has_written(const struct transaction *transaction)
{
    return transaction->has_written;
}

char transaction_status(const struct transaction *transaction)
{
    if (transaction->state == TRANSACTION_FAILED)
        return 'E';
    return transaction->state == TRANSACTION_OPEN ? 'T' : 'I';
}

static enum isolation isolation_of(const struct transaction *transaction)
{
    enum isolation stated = transaction->isolation;

    return stated ? stated : variables_isolation(transaction->variables);
}

enum isolation transaction_host_isolation(const struct transaction *transaction)
{
    return transaction->on_host ? isolation_of(transaction) : ISOLATION_UNSTATED;
}

unsigned transaction_spare_savepoint(const struct transaction *transaction)
{
    return transaction->on_host ? (unsigned)transaction->savepoint_count + 1 : 0;
}

static bool is_read_only(const struct transaction *transaction)
{
    if (transaction->state != TRANSACTION_IDLE)
        return transaction->read_only;

    const char *chosen = variables_chosen(transaction->variables, SETTING_DEFAULT_READ_ONLY);
    return chosen && strcmp(chosen, "on") == 0;
}

static bool may_write(const struct transaction *transaction)
{
    const struct policy_rule *rule = transaction->grant->rule;

    return rule && (rule->verbs & VERBS_WRITING);
}

bool transaction_show(struct transaction *transaction, enum setting setting, const char **value)
{
    if (setting == SETTING_ISOLATION)
        *value = settings_isolation_name(isolation_of(transaction));
    else if (setting == SETTING_READ_ONLY)
        *value = is_read_only(transaction) || !may_write(transaction) ? "on" : "off";
    else
        return variables_get(transaction->variables, setting, value);
    return true;
}

static void mark(const struct transaction *transaction, struct restore_point *point)
{
    point->variables = *variables_values(transaction->variables);
    point->read_only = transaction->read_only;
    point->write_count = ledger_count(transaction->ledger);
    point->committed_ddl = transaction->committed_ddl;
    point->portals = portals_mark(transaction->portals);
}

static void begin(struct transaction *transaction, enum transaction_state state)
{
    transaction->read_only = is_read_only(transaction);
    transaction->isolation = variables_stated_isolation(transaction->variables);
    transaction->state = state;
    variables_begin_transaction(transaction->variables);
    mark(transaction, &transaction->start);
}

static bool step(struct transaction *transaction, enum transaction_step step, size_t savepoint)
{
    return host_step(upstream_host(transaction->upstream), step, (unsigned)savepoint,
                     &transaction->outcome->error);
}

/* Ends the host's transaction, whatever becomes of the client's. */
static bool leave_host(struct transaction *transaction, enum transaction_step how)
{
    bool was_on_host = transaction->on_host;

    transaction->on_host = transaction->has_written = false;
    transaction->savepoints_on_host = 0;
    return was_on_host ? step(transaction, how, 0) : true;
}

/* The session's side of a rollback. Fails if the engine has kept something all the same. */
static bool go_back(struct transaction *transaction, const struct restore_point *point)
{
    bool kept_ddl = transaction->committed_ddl > point->committed_ddl;

    variables_go_back(transaction->variables, &point->variables);
    transaction->read_only = point->read_only;
    ledger_go_back(transaction->ledger, point->write_count);
    if (transaction->changed_schema)
        upstream_invalidate(transaction->upstream);
    if (!kept_ddl)
        return true;
    return outcome_fail(transaction->outcome, "2D000",
                        "the rollback is incomplete: this database commits DDL at once, so the "
                        "schema change stays; everything else is undone");
}

void transaction_clear(struct transaction *transaction)
{
    free(transaction->savepoints);
    ledger_close(transaction->ledger, FATE_ROLLED_BACK);
    *transaction =
        (struct transaction){transaction->grant,   transaction->upstream, transaction->variables,
                             transaction->portals, transaction->outcome,  transaction->ledger};
}

static bool finish(struct transaction *transaction, enum transaction_step how)
{
    struct host_error *error = &transaction->outcome->error;
    bool ok = leave_host(transaction, how);
    struct host_error first_error = *error;

    if (how == TRANSACTION_COMMIT)
        ledger_close(transaction->ledger, ok ? FATE_RAN : error->lost ? FATE_UNKNOWN : FATE_FAILED);
    if (!ok) {
        go_back(transaction, &transaction->start);
    } else if (how == TRANSACTION_ROLLBACK) {
        ok = go_back(transaction, &transaction->start);
        first_error = *error;
    }
    transaction_clear(transaction);
    portals_end_transaction(transaction->portals, ok && how == TRANSACTION_COMMIT);
    if (!variables_end_transaction(transaction->variables))
        return false;
    *error = first_error;
    return ok;
}

static bool set_modes(struct transaction *transaction, const struct session_command *command)
{
    bool changes_level = command->isolation && command->isolation != isolation_of(transaction);
    bool allows_writes = command->access == ACCESS_MODE_READ_WRITE && transaction->read_only;

    if ((changes_level || allows_writes) &&
        (transaction->has_queried || transaction->savepoint_count))
        return outcome_fail(transaction->outcome, "25001", "%s must be set before any query",
                            changes_level ? "the isolation level" : "read-write mode");
    if (command->isolation)
        transaction->isolation = command->isolation;
    if (command->access)
        transaction->read_only = command->access == ACCESS_MODE_READ_ONLY;
    return true;
}

static bool in_block(const struct transaction *transaction)
{
    return transaction_status(transaction) != 'I';
}

static bool needs_block(struct transaction *transaction, const char *what)
{
    if (in_block(transaction))
        return true;
    return outcome_fail(transaction->outcome, "25P01", "%s can only be used in transaction blocks",
                        what);
}

static bool run_begin(struct transaction *transaction, const struct session_command *command)
{
    if (in_block(transaction))
        variables_warn(transaction->variables, "25001",
                       "there is already a transaction in progress");
    else if (transaction->state == TRANSACTION_IDLE)
        begin(transaction, TRANSACTION_OPEN);
    transaction->state = TRANSACTION_OPEN;
    return set_modes(transaction, command);
}

static bool run_end(struct transaction *transaction, const struct session_command *command,
                    const char **tag)
{
    enum isolation isolation = transaction->isolation;
    bool read_only = transaction->read_only;
    bool commits = command->kind == COMMAND_COMMIT && transaction->state != TRANSACTION_FAILED;

    if (command->chain && !needs_block(transaction, "AND CHAIN"))
        return false;
    if (!in_block(transaction))
        variables_warn(transaction->variables, "25P01", "there is no transaction in progress");
    *tag = commits ? "COMMIT" : "ROLLBACK";
    if (transaction->state != TRANSACTION_IDLE &&
        !finish(transaction, commits ? TRANSACTION_COMMIT : TRANSACTION_ROLLBACK))
        return false;
    if (command->chain) {
        begin(transaction, TRANSACTION_OPEN);
        transaction->isolation = isolation;
        transaction->read_only = read_only;
    }
    return true;
}

static bool add_savepoint(struct transaction *transaction, const char *name)
{
    if (!needs_block(transaction, "SAVEPOINT"))
        return false;
    if (transaction->savepoint_count == MAX_PREPARED)
        return outcome_fail(transaction->outcome, "54000",
                            "a transaction holds at most %d savepoints; RELEASE some",
                            MAX_PREPARED);
    transaction->savepoints = memory_resize(
        transaction->savepoints, transaction->savepoint_count + 1, sizeof *transaction->savepoints);
    struct restore_point *point = &transaction->savepoints[transaction->savepoint_count++];
    snprintf(point->name, sizeof point->name, "%s", name);
    mark(transaction, point);
    return true;
}

static bool leave_savepoint(struct transaction *transaction, const char *name,
                            enum transaction_step how)
{
    size_t number = transaction->savepoint_count;

    if (!needs_block(transaction,
                     how == TRANSACTION_RELEASE ? "RELEASE SAVEPOINT" : "ROLLBACK TO SAVEPOINT"))
        return false;
    while (number &&
           strncmp(transaction->savepoints[number - 1].name, name, VARIABLE_SIZE - 1) != 0)
        number--;
    if (!number)
        return outcome_fail(transaction->outcome, "3B001", "savepoint \"%.64s\" does not exist",
                            name);
    /* If it never reached the host, nothing has since. */
    if (number <= transaction->savepoints_on_host && !step(transaction, how, number))
        return false;
    transaction->savepoint_count = how == TRANSACTION_RELEASE ? number - 1 : number;
    if (transaction->savepoints_on_host > transaction->savepoint_count)
        transaction->savepoints_on_host = transaction->savepoint_count;
    if (how == TRANSACTION_RELEASE)
        return true;
    transaction->state = TRANSACTION_OPEN;
    portals_expire_since(transaction->portals, transaction->savepoints[number - 1].portals);
    if (!go_back(transaction, &transaction->savepoints[number - 1]))
        return false;
    return variables_restore_host(transaction->variables);
}

bool transaction_command(struct transaction *transaction, const struct session_command *command,
                         const char **tag)
{
    switch (command->kind) {
    case COMMAND_BEGIN:
        return run_begin(transaction, command);
    case COMMAND_COMMIT:
    case COMMAND_ROLLBACK:
        return run_end(transaction, command, tag);
    case COMMAND_SAVEPOINT:
        return add_savepoint(transaction, command->name);
    case COMMAND_RELEASE:
        return leave_savepoint(transaction, command->name, TRANSACTION_RELEASE);
    case COMMAND_ROLLBACK_TO:
        return leave_savepoint(transaction, command->name, TRANSACTION_ROLLBACK_TO);
    default:
        if (transaction_is_block(transaction))
            return set_modes(transaction, command);
        variables_warn(transaction->variables, "25P01",
                       "SET TRANSACTION can only be used in transaction blocks");
        return true;
    }
}

bool transaction_protect(struct transaction *transaction)
{
    while (transaction->on_host && transaction->savepoints_on_host < transaction->savepoint_count) {
        if (!step(transaction, TRANSACTION_SAVEPOINT, transaction->savepoints_on_host + 1))
            return false;
        transaction->savepoints_on_host++;
    }
    return true;
}

static bool commits_by_itself(const struct transaction *transaction,
                              const struct statement *statement)
{
    return upstream_info(transaction->upstream)->ddl_commits && !statement->explain &&
           (statement->verbs & (VERBS_STRUCTURE | VERB_GRANT | VERB_REVOKE | VERB_DENY));
}

/* Outside a block, a statement commits alone unless the client has asked for more than that. */
static bool needs_implicit(const struct transaction *transaction, const struct statement *statement,
                           bool pipelined)
{
    if (statement->verbs & VERBS_STRUCTURE)
        return pipelined;
    return (pipelined && (statement->verbs & VERBS_WRITING)) ||
           variables_stated_isolation(transaction->variables) > ISOLATION_READ_COMMITTED;
}

bool transaction_enter(struct transaction *transaction, const struct statement *statement,
                       bool pipelined)
{
    /* Such DDL runs between two host transactions; the first has written nothing. */
    if (commits_by_itself(transaction, statement))
        return leave_host(transaction, TRANSACTION_COMMIT);
    if (transaction->state == TRANSACTION_IDLE && needs_implicit(transaction, statement, pipelined))
        begin(transaction, TRANSACTION_IMPLICIT);
    if (transaction->state == TRANSACTION_IDLE)
        return true;

    /* The host's mode is fixed for good, so not by one that a ROLLBACK TO could lift. */
    bool read_only = transaction->savepoint_count ? transaction->savepoints[0].read_only
                                                  : transaction->read_only;
    if (!transaction->on_host &&
        !host_begin(upstream_host(transaction->upstream), transaction->isolation,
                    read_only || !(transaction->grant->rule->verbs & VERBS_WRITING),
                    &transaction->outcome->error))
        return false;
    transaction->on_host = transaction->has_queried = true;
    transaction->has_written |= (statement->verbs & VERBS_WRITING) != 0;
    transaction->changed_schema |= (statement->verbs & (VERBS_STRUCTURE | VERBS_CODE)) != 0;
    return transaction_protect(transaction);
}

bool transaction_hold(struct transaction *transaction)
{
    if (transaction->state != TRANSACTION_IDLE)
        return true;
    transaction->on_host = host_begin(upstream_host(transaction->upstream), ISOLATION_UNSTATED,
                                      false, &transaction->outcome->error);
    return transaction->on_host;
}

/* A failed transaction can only go back to its last savepoint or further, so a held write needs no
 * savepoint of its own. Going back now frees its locks without waiting for the client. */
static bool undo_held(struct transaction *transaction)
{
    if (transaction->savepoint_count)
        return step(transaction, TRANSACTION_ROLLBACK_TO, transaction->savepoint_count);
    return leave_host(transaction, TRANSACTION_ROLLBACK);
}

bool transaction_end_hold(struct transaction *transaction, bool keep)
{
    struct outcome *outcome = transaction->outcome;
    bool is_alone = transaction->state == TRANSACTION_IDLE;

    if (keep)
        return is_alone ? leave_host(transaction, TRANSACTION_COMMIT) : true;
    /* The host's own error has undone the write. */
    if (!is_alone && !outcome->reason)
        return false;

    const struct host_error cause = outcome->error;
    if (undo_held(transaction) || cause.lost)
        outcome->error = cause;
    else
        outcome->reason = NULL;
    return false;
}

bool transaction_note_write(struct transaction *transaction, const struct statement *statement)
{
    if (transaction->state == TRANSACTION_IDLE)
        return false;
    if (!commits_by_itself(transaction, statement))
        return true;
    transaction->committed_ddl++;
    variables_warn(transaction->variables, "01000",
                   "this database commits DDL at once; a rollback will not undo it");
    return false;
}

void transaction_doom(struct transaction *transaction)
{
    transaction->state = TRANSACTION_IMPLICIT;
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

bool transaction_admits(struct transaction *transaction, const struct statement *statement)
{
    if (transaction->state == TRANSACTION_FAILED && !ends_failure(statement))
        return outcome_refuse(
            transaction->outcome, "transaction_failed", "25P02",
            "current transaction is aborted, commands ignored until end of transaction block");
    if ((statement->verbs & VERBS_WRITING) && is_read_only(transaction))
        return outcome_refuse(transaction->outcome, "read_only_transaction", "25006",
                              "cannot execute %s in a read-only transaction",
                              verb_name(statement->verbs & VERBS_WRITING));
    if (transaction->has_written && commits_by_itself(transaction, statement))
        return outcome_refuse(
            transaction->outcome, "implicit_commit", "25001",
            "this database would commit the transaction's writes before running %s; COMMIT or "
            "ROLLBACK first",
            statement->tag);
    return true;
}

static bool finish_unasked(struct transaction *transaction, enum transaction_step how)
{
    upstream_begin(transaction->upstream, transaction->grant->query_timeout_ms);
    bool ok = finish(transaction, how);
    return upstream_end_own(transaction->upstream, ok);
}

bool transaction_fail(struct transaction *transaction)
{
    if (transaction->state == TRANSACTION_OPEN)
        transaction->state = TRANSACTION_FAILED;
    if (transaction->state != TRANSACTION_IMPLICIT)
        return true;
    return finish_unasked(transaction, TRANSACTION_ROLLBACK);
}

void transaction_join_batch(struct transaction *transaction)
{
    if (transaction->state == TRANSACTION_IDLE)
        begin(transaction, TRANSACTION_IMPLICIT);
    transaction->holds_batch = true;
}

bool transaction_settle(struct transaction *transaction)
{
    if (transaction->state != TRANSACTION_IMPLICIT)
        return true;
    return finish_unasked(transaction, TRANSACTION_COMMIT);
}

int64_t transaction_idle_deadline(const struct transaction *transaction, int64_t since_ms)
{
    if (!transaction->on_host)
        return 0;
    return since_ms + variables_timeout_ms(transaction->variables, SETTING_IDLE_TIMEOUT);
}

bool transaction_check_idle(struct transaction *transaction, int64_t since_ms)
{
    int64_t deadline_ms = transaction_idle_deadline(transaction, since_ms);

    if (!deadline_ms || clock_ms() < deadline_ms)
        return true;
    if (transaction->has_written || isolation_of(transaction) > ISOLATION_READ_COMMITTED)
        return outcome_fatal(transaction->outcome, "25P03",
                             "terminating connection due to idle-in-transaction timeout: it was "
                             "idle for %g s (idleTransactionSeconds), and is rolled back",
                             (double)(deadline_ms - since_ms) / 1000);

    /* Each of its reads had a snapshot of its own, so the client cannot tell. */
    upstream_begin(transaction->upstream, transaction->grant->query_timeout_ms);
    bool ok = leave_host(transaction, TRANSACTION_ROLLBACK);
    if (ok)
        ok = variables_restore_host(transaction->variables);
    if (upstream_end_own(transaction->upstream, ok))
        return true;
    transaction->outcome->ends_session = true;
    return false;
}
