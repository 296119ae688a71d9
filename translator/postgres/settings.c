/*
 * The session's settings on the server. Some are pinned, because the checks assume them. They are
 * set by statement and not at start-up, which would hide the login's own read-only default and
 * timeout: those are a ceiling. Behind a pooler none is set for longer than a transaction (pool.h).
 */
#include "translator/postgres/postgres.h"

#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum pin { PIN_ENCODING, PIN_STRINGS, PIN_READ_ONLY, PIN_COUNT };

static const struct {
    const char *name, *value;
} pins[PIN_COUNT] = {
    [PIN_ENCODING] = {"client_encoding", "UTF8"},
    [PIN_STRINGS] = {"standard_conforming_strings", "on"},
    [PIN_READ_ONLY] = {"default_transaction_read_only", "on"},
};

/* What every version reports. libpq has taken their first values, and cannot list them. */
static const char *const reported_names[] = {
    "server_version",   "server_encoding",   "client_encoding",
    "DateStyle",        "IntervalStyle",     "TimeZone",
    "application_name", "integer_datetimes", "standard_conforming_strings",
};

/* The server looks this often, in milliseconds, whether the client of a running query is gone. */
static const char connection_check[] = "client_connection_check_interval", check_ms[] = "250";

/* The server's timer only backs up the session's cancel, so it may be late by this much. */
enum { TIMEOUT_SLACK_MS = 250 };

static const char set_config[] = "SELECT pg_catalog.set_config($1, $2, false)";

static struct postgres_setting *find_reported(const struct postgres *pg, const char *name)
{
    for (size_t i = 0; i < pg->reported_count; i++)
        if (strcasecmp(pg->reported[i].name, name) == 0)
            return &pg->reported[i];
    return NULL;
}

static void keep_reported(struct postgres *pg, const char *name, const char *value)
{
    struct postgres_setting *setting = find_reported(pg, name);

    if (!setting) {
        setting = ARENA_PUSH(&pg->arena, pg->reported, pg->reported_count);
        setting->name = arena_strdup(&pg->arena, name);
    }
    free(setting->value);
    setting->value = memory_strdup(value);
}

void postgres_note_setting(struct postgres *pg, const char *name, const char *value)
{
    /* When a pooled transaction ends, the server reports the values that other clients left. */
    if (!pg->host.info.shares_backend)
        keep_reported(pg, name, value);
    for (unsigned i = 0; i < PIN_COUNT; i++) {
        if (strcmp(name, pins[i].name) != 0)
            continue;
        pg->unpinned &= ~(1U << i);
        pg->unpinned |= (unsigned)(strcmp(value, pins[i].value) != 0) << i;
    }
}

/* Both are Levee's own words. Unlike set_config, SET takes no snapshot. */
static void put_set(struct postgres *pg, const char *name, const char *value)
{
    char command[96];

    snprintf(command, sizeof command, "SET %s %s = '%s'",
             pg->host.info.shares_backend ? "LOCAL" : "SESSION", name, value);
    postgres_put_command(pg, command);
}

static void put_pins(struct postgres *pg)
{
    for (unsigned i = 0; i < PIN_COUNT; i++)
        if (pg->unpinned & 1U << i)
            put_set(pg, pins[i].name, pins[i].value);
}

void postgres_put_reading_pins(struct postgres *pg)
{
    put_set(pg, pins[PIN_ENCODING].name, pins[PIN_ENCODING].value);
    put_set(pg, pins[PIN_STRINGS].name, pins[PIN_STRINGS].value);
}

static int64_t engine_timeout(const struct postgres *pg, int64_t wanted_ms)
{
    int64_t ceiling = pg->login_timeout_ms ? pg->login_timeout_ms : INT32_MAX;

    if (wanted_ms <= 0 || wanted_ms >= ceiling - TIMEOUT_SLACK_MS / 2)
        return ceiling;
    if (pg->timeout_ms >= wanted_ms && pg->timeout_ms <= wanted_ms + TIMEOUT_SLACK_MS)
        return pg->timeout_ms;
    return wanted_ms + TIMEOUT_SLACK_MS / 2;
}

static void put_timeout(struct postgres *pg, int64_t timeout_ms)
{
    char value[24];

    snprintf(value, sizeof value, "%lld", (long long)timeout_ms);
    put_set(pg, "statement_timeout", value);
}

bool postgres_pin(struct postgres *pg, int64_t timeout_ms, struct host_error *error)
{
    int64_t wanted = engine_timeout(pg, timeout_ms);

    if (!pg->unpinned && wanted == pg->timeout_ms)
        return true;
    /* A round trip of its own: with the statement it would be rolled back when that is. Behind a
     * pooler, the next transaction's prelude does it. */
    if (pg->transaction.begun || !pg->host.info.shares_backend) {
        put_pins(pg);
        put_timeout(pg, wanted);
        if (!postgres_fetch(pg, NULL, NULL, 0, error))
            return false;
    }
    pg->unpinned = 0;
    pg->timeout_ms = wanted;
    pg->transaction.set_timeout = pg->transaction.begun;
    return true;
}

/* SHOW gives a duration in the largest unit that divides it. */
static int64_t parse_duration(const char *text)
{
    static const struct {
        const char *unit;
        int64_t ms;
    } units[] = {{"s", 1000}, {"min", 60000}, {"h", 3600000}, {"d", 86400000}};
    char *unit;
    int64_t count = strtoll(text, &unit, 10);

    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (strcmp(unit, units[i].unit) == 0)
            return count * units[i].ms;
    return count;
}

enum { LOGIN_SCHEMA, LOGIN_PATH, LOGIN_ISOLATION, LOGIN_READ_ONLY, LOGIN_TIMEOUT, LOGIN_COUNT };

/* SHOW needs no catalog, and a new backend has none of them cached. */
static const char *const login_questions[LOGIN_COUNT] = {
    [LOGIN_SCHEMA] = "SELECT pg_catalog.current_schema()",
    [LOGIN_PATH] = "SHOW search_path",
    [LOGIN_ISOLATION] = "SHOW default_transaction_isolation",
    [LOGIN_READ_ONLY] = "SHOW transaction_read_only",
    [LOGIN_TIMEOUT] = "SHOW statement_timeout",
};

static void take_login(struct postgres *pg, const struct host_rows *answers)
{
    struct host_info *info = &pg->host.info;

    info->facts.default_schema = postgres_cell(&answers[LOGIN_SCHEMA], 0, 0);
    info->facts.search_path = postgres_cell(&answers[LOGIN_PATH], 0, 0);
    info->default_isolation = ISOLATION_READ_COMMITTED;
    for (unsigned i = ISOLATION_READ_UNCOMMITTED; i < COUNT_OF(postgres_isolation_names); i++)
        if (strcmp(postgres_cell(&answers[LOGIN_ISOLATION], 0, 0), postgres_isolation_names[i]) ==
            0)
            info->default_isolation = i;
    pg->login_read_only = strcmp(postgres_cell(&answers[LOGIN_READ_ONLY], 0, 0), "off") != 0;
    pg->login_timeout_ms = parse_duration(postgres_cell(&answers[LOGIN_TIMEOUT], 0, 0));
}

static void note_first_reports(struct postgres *pg)
{
    pg->unpinned = (1U << PIN_COUNT) - 1;
    for (size_t i = 0; i < COUNT_OF(reported_names); i++) {
        const char *value = PQparameterStatus(pg->connection, reported_names[i]);
        if (value)
            postgres_note_setting(pg, reported_names[i], value);
    }
    const struct postgres_setting *encoding = find_reported(pg, "server_encoding");
    pg->recodes = !encoding || strcmp(encoding->value, "UTF8") != 0;
}

/* The process id that a pooler gives is made up, and the true one may come to serve others. */
static void go_without_connection_check(struct postgres *pg)
{
    if (pg->behind_pooler)
        pg->host.info.lacks[PROTECTION_CLEAN_UP] =
            "behind a pooler it takes PostgreSQL 14 or later, and not on Windows";
    else
        pg->host.info.backend_id = (uint64_t)PQbackendPID(pg->connection);
}

/* A pooler reports the values of some backend, which other clients may have changed. */
static bool start_pooled_session(struct postgres *pg, struct host_error *error)
{
    static const char read_only[] =
        "SELECT CASE WHEN pg_catalog.pg_is_in_recovery() THEN 'on'"
        " ELSE pg_catalog.current_setting('default_transaction_read_only') END";
    struct host_rows answers[LOGIN_COUNT + COUNT_OF(reported_names)];
    const char *name = PQparameterStatus(pg->connection, "application_name");

    pool_remember(pg, pins[PIN_ENCODING].name, pins[PIN_ENCODING].value);
    pool_remember(pg, pins[PIN_STRINGS].name, pins[PIN_STRINGS].value);
    pool_remember(pg, "application_name", name ? name : "");
    pg->host.info.default_isolation = ISOLATION_READ_COMMITTED;
    for (size_t i = 0; i < LOGIN_COUNT; i++)
        postgres_put_command(pg, i == LOGIN_READ_ONLY ? read_only : login_questions[i]);
    postgres_put_sql(pg, "SELECT pg_catalog.current_setting($1)");
    for (size_t i = 0; i < COUNT_OF(reported_names); i++)
        postgres_put_call(pg, (const char *[]){reported_names[i], NULL});
    if (!postgres_fetch(pg, &pg->arena, answers, COUNT_OF(answers), error))
        return false;
    take_login(pg, answers);
    for (size_t i = 0; i < COUNT_OF(reported_names); i++)
        keep_reported(pg, reported_names[i], postgres_cell(&answers[LOGIN_COUNT + i], 0, 0));
    pg->recodes = strcmp(find_reported(pg, "server_encoding")->value, "UTF8") != 0;

    put_set(pg, connection_check, check_ms);
    postgres_send(pg);
    if (postgres_skip(pg))
        pool_remember(pg, connection_check, check_ms);
    else
        go_without_connection_check(pg);
    return true;
}

static bool start_own_session(struct postgres *pg, const struct policy_rule *rule,
                              struct host_error *error)
{
    struct host_rows answers[LOGIN_COUNT];
    struct postgres_replies replies = {.error = error};
    int64_t timeout_ms = engine_timeout(pg, rule->query_timeout_ms);

    note_first_reports(pg);
    for (size_t i = 0; i < LOGIN_COUNT; i++)
        postgres_put_command(pg, login_questions[i]);
    if (pg->driver) {
        /* psqlODBC has set these for its own conversions. */
        postgres_put_command(pg, "RESET DateStyle");
        postgres_put_command(pg, "RESET extra_float_digits");
    }
    put_pins(pg);
    put_timeout(pg, timeout_ms);
    postgres_put_sync(pg);
    /* Apart, because it fails before version 14 and on Windows. */
    put_set(pg, connection_check, check_ms);
    postgres_send(pg);
    if (!postgres_collect(pg, &replies, &pg->arena, answers, LOGIN_COUNT))
        return false;
    take_login(pg, answers);
    pg->unpinned = 0;
    pg->timeout_ms = timeout_ms;
    /* Without the connection check, the query of a session that died is ended from outside. */
    if (!postgres_skip(pg))
        go_without_connection_check(pg);
    if (pg->login_timeout_ms && pg->login_timeout_ms < timeout_ms)
        pg->timeout_ms = 0;
    return true;
}

bool postgres_start_session(struct postgres *pg, const struct policy_rule *rule,
                            struct host_error *error)
{
    bool started = pg->host.info.shares_backend ? start_pooled_session(pg, error)
                                                : start_own_session(pg, rule, error);

    if (!started)
        return false;
    return postgres_pin(pg, rule->query_timeout_ms, error);
}

void postgres_put_writable(struct postgres *pg)
{
    put_set(pg, pins[PIN_READ_ONLY].name, pg->login_read_only ? "on" : "off");
    postgres_put_sync(pg);
}

void postgres_put_read_only(struct postgres *pg)
{
    postgres_put_sync(pg);
    put_set(pg, pins[PIN_READ_ONLY].name, pins[PIN_READ_ONLY].value);
}

void postgres_end_writable(struct postgres *pg)
{
    if (!postgres_skip(pg))
        pg->unpinned |= 1U << PIN_READ_ONLY;
}

bool postgres_save_settings(struct postgres *pg, struct arena *arena, struct host_rows *saved,
                            struct host_error *error)
{
    return postgres_query(&pg->host, POSTGRES_SESSION_SETTINGS, NULL, arena, saved, error);
}

void postgres_restore_settings(struct postgres *pg, struct arena *arena,
                               const struct host_rows *saved)
{
    struct host_error ignored;

    /* The rollback that has to follow restores them. */
    if (pg->status == 'E')
        return;
    put_pins(pg);
    postgres_put_command(pg,
                         "SELECT pg_catalog.set_config(name, NULL, false)" POSTGRES_SET_IN_SESSION);
    postgres_put_sql(pg, set_config);
    for (size_t i = 0; i < saved->count; i++) {
        const char *arguments[] = {postgres_cell(saved, i, 0), postgres_cell(saved, i, 1), NULL};
        postgres_put_call(pg, arguments);
    }
    if (pg->host.info.shares_backend)
        pool_put_state(pg);
    if (!postgres_fetch(pg, arena, NULL, 0, &ignored))
        pg_channel_break(&pg->channel);
}

bool postgres_setting(struct host *host, const char *name, const char *value, struct arena *arena,
                      const char **current, struct host_error *error)
{
    struct postgres *pg = postgres_of(host);
    const struct postgres_setting *reported = find_reported(pg, name);
    const char *arguments[] = {name, value, NULL};
    bool pooled = host->info.shares_backend;
    const char *set = pooled ? POSTGRES_SET_LOCAL : set_config;
    struct host_rows answers[2];

    if (reported && (!value || strcmp(value, reported->value) == 0)) {
        *current = arena_strdup(arena, reported->value);
        return true;
    }
    /* As in PostgreSQL, a rollback undoes what its transaction has set. */
    if (value)
        postgres_put_begin(pg);
    /* The server keeps a statement's plan when a setting changes. */
    if (value)
        shapes_close(pg);
    const struct host_rows *answer = &answers[pg->steps];
    postgres_put_sql(pg, value ? set : "SELECT pg_catalog.current_setting($1, true)");
    postgres_put_call(pg, arguments);
    if (!postgres_fetch(pg, arena, answers, COUNT_OF(answers), error))
        return false;
    *current = answer->count && answer->columns ? answer->cells[0] : NULL;
    if (pooled && value && *current) {
        pool_remember(pg, name, *current);
        if (reported)
            keep_reported(pg, name, *current);
    }
    return true;
}
