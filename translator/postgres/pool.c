/* The transactions that carry a session's state to whichever backend a pooler lends it. */
#include "translator/postgres/postgres.h"

#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char hide_found_settings[] =
    "SELECT name, value, pg_catalog.set_config(name, NULL, true) FROM (" POSTGRES_SESSION_SETTINGS
    " OFFSET 0) AS found (name, value)";

void pool_close(struct postgres_pool *pool)
{
    for (size_t i = 0; i < pool->setting_count; i++)
        free(pool->settings[i].value);
    arena_free(&pool->arena);
}

void pool_remember(struct postgres *pg, const char *name, const char *value)
{
    struct postgres_pool *pool = &pg->pool;
    size_t at = 0;

    while (at < pool->setting_count && strcasecmp(pool->settings[at].name, name) != 0)
        at++;
    if (at == pool->setting_count)
        ARENA_PUSH(&pg->arena, pool->settings, pool->setting_count)->name =
            arena_strdup(&pg->arena, name);
    free(pool->settings[at].value);
    pool->settings[at].value = memory_strdup(value);
}

static void put_own_settings(struct postgres *pg)
{
    const struct postgres_pool *pool = &pg->pool;
    char timeout[24];

    postgres_put_sql(pg, POSTGRES_SET_LOCAL);
    for (size_t i = 0; i < pool->setting_count; i++)
        postgres_put_call(pg,
                          (const char *[]){pool->settings[i].name, pool->settings[i].value, NULL});
    snprintf(timeout, sizeof timeout, "%lld", (long long)pg->timeout_ms);
    if (pg->timeout_ms)
        postgres_put_call(pg, (const char *[]){"statement_timeout", timeout, NULL});
}

void pool_put_state(struct postgres *pg)
{
    postgres_put_command(pg, hide_found_settings);
    put_own_settings(pg);
}

/*
 * RESET ALL is far quicker than reading pg_settings, but a commit would make it last, and the
 * pooler may have set something for all of its clients. So it serves the transactions that lose
 * nothing by ending in a rollback. A serializable one would lose its checks.
 */
static void put_prelude(struct postgres *pg, bool may_commit)
{
    struct postgres_pool *pool = &pg->pool;
    size_t steps_before = pg->steps;

    if (may_commit) {
        pool_put_state(pg);
    } else {
        postgres_put_command(pg, "RESET ALL");
        postgres_put_command(pg, "RESET SESSION AUTHORIZATION");
        postgres_put_command(pg, "RESET ROLE");
        put_own_settings(pg);
    }
    /* Another client's temporary table would stand in for the table that was checked. */
    postgres_put_command(pg, "DISCARD TEMP");
    pool->must_roll_back = !may_commit;
    pool->finding_step = may_commit ? pg->steps - steps_before : 0;
    pool->found = (struct host_rows){0};
    arena_reset(&pool->arena);
}

void pool_put_begin(struct postgres *pg, enum isolation isolation, bool read_only)
{
    char command[80];

    if (pg->pool.has_begun || pg->steps)
        pg_channel_break(&pg->channel);
    pg->pool.has_begun = true;
    snprintf(command, sizeof command, "BEGIN ISOLATION LEVEL %s READ %s NOT DEFERRABLE",
             postgres_isolation_names[isolation], read_only ? "ONLY" : "WRITE");
    postgres_put_command(pg, command);
    put_prelude(pg, !read_only || (pg->transaction.begun && isolation == ISOLATION_SERIALIZABLE));
    pg->pool.hidden_steps = pg->steps;
    pg->steps = 0;
}

void pool_put_batch_begin(struct postgres *pg)
{
    if (pg->pool.has_begun || pg->status != 'I')
        return;
    pool_put_begin(pg, pg->host.info.default_isolation, true);
    pg->pool.is_for_batch = true;
}

void pool_put_commit(struct postgres *pg)
{
    if (pg->pool.must_roll_back) {
        postgres_put_command(pg, "ROLLBACK");
        return;
    }
    /* A function may have made temporary tables. Deferred triggers still need them. */
    postgres_put_command(pg, "SET CONSTRAINTS ALL IMMEDIATE");
    postgres_put_command(pg, "DISCARD TEMP");
    postgres_put_command(pg, "COMMIT");
}

void pool_put_batch_end(struct postgres *pg)
{
    if (pg->pool.is_for_batch)
        postgres_put_command(pg, "ROLLBACK");
    pg->pool.has_begun = pg->pool.is_for_batch = false;
}

static bool refuse(struct host_error *error, const char *what, const char *instead)
{
    return host_refuse(error, "0A000",
                       "%s cannot work behind a connection pooler, which may run each transaction "
                       "in another session; %s. " POOL_MODE_ADVICE,
                       what, instead);
}

/* As in CREATE [OR REPLACE] [LOCAL] TEMP [RECURSIVE] VIEW [IF NOT EXISTS] v, or INTO TEMP t. */
static bool says_temporary(const struct tokens *tokens, size_t at)
{
    if (!token_in(tokens, at, "TEMP TEMPORARY") || at == 0)
        return false;
    if (token_is(tokens, at - 1, "INTO"))
        return !token_in(tokens, at + 1, "FROM .") && !token_in(tokens, at - 2, "INSERT MERGE");
    return token_in(tokens, at - 1, "CREATE REPLACE LOCAL GLOBAL");
}

static bool creates_lasting_temporary(const struct host_request *request)
{
    const struct statement *statement = request->statement;
    const struct tokens *tokens = &statement->tokens;
    const struct relation_fact *relations = request->facts ? request->facts->relations : NULL;
    bool temporary = false;

    if (!(statement->verbs & VERB_CREATE))
        return false;
    for (size_t i = 0; relations && i < statement->table_count; i++)
        if (statement->tables[i].created && relations[i].schema)
            temporary |= strncmp(relations[i].schema, "pg_temp", strlen("pg_temp")) == 0;
    for (size_t at = 0; at < tokens->count; at++) {
        if (token_is(tokens, at, "ON") && token_is(tokens, at + 1, "COMMIT") &&
            token_is(tokens, at + 2, "DROP"))
            return false;
        temporary |= says_temporary(tokens, at);
    }
    return temporary;
}

static bool calls_any(const struct statement *statement, const char *const *names)
{
    for (; *names; names++)
        for (size_t i = 0; i < statement->function_count; i++)
            if (statement->functions[i].form == CALL_FUNCTION &&
                strcmp(statement->functions[i].name.name, *names) == 0)
                return true;
    return false;
}

bool pool_admits(const struct postgres *pg, const struct host_request *request,
                 struct host_error *error)
{
    static const char *const locks[] = {"pg_advisory_lock",
                                        "pg_advisory_lock_shared",
                                        "pg_try_advisory_lock",
                                        "pg_try_advisory_lock_shared",
                                        "pg_advisory_unlock",
                                        "pg_advisory_unlock_shared",
                                        NULL};
    static const char *const sequence_values[] = {"currval", "lastval", NULL};
    static const char *const seeds[] = {"setseed", NULL};
    const struct statement *statement = request->statement;

    if (calls_any(statement, locks))
        return refuse(error, "a session's advisory lock", "use pg_advisory_xact_lock");
    if (creates_lasting_temporary(request))
        return refuse(error, "a temporary table that outlasts its transaction",
                      "add ON COMMIT DROP");
    /* A statement that is only described gives no value. */
    if (request->max_rows && !pg->transaction.has_written && calls_any(statement, sequence_values))
        return refuse(error, "currval or lastval outside the transaction that drew the value",
                      "use RETURNING");
    if (calls_any(statement, seeds))
        return refuse(error, "setseed", "order by a hash in place of random()");
    return true;
}

void pool_explain_failure(struct host_error *error)
{
    if (strcmp(error->fault.sqlstate, "25001") == 0 || strcmp(error->fault.sqlstate, "2D000") == 0)
        refuse(error, "a statement that commits by itself",
               "leave out CONCURRENTLY, or the procedure's COMMIT");
}
