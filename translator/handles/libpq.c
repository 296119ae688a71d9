/* Logs in through libpq, and checks what Levee assumes of the connection before it is used. */
#include "translator/handles/libpq.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

struct option {
    const char *keyword, *value;
};

/* A URI or DSN can override these. With them a vanished server is noticed within a minute. */
static const struct option default_options[] = {
    {"connect_timeout", "10"},
    {"keepalives_idle", "30"},
    {"keepalives_interval", "10"},
    {"keepalives_count", "3"},
    {"fallback_application_name", "levee"},
};

/* Options that ask for protection. psqlODBC ignores them outside its `pqopt`, but for an `sslmode`
 * in lower case, so Levee hands them to libpq, which obeys or refuses each. */
static const char *const protective_keywords[] = {
    "sslmode",
    "requiressl",
    "sslrootcert",
    "sslcert",
    "sslkey",
    "sslpassword",
    "sslcertmode",
    "sslcrl",
    "sslcrldir",
    "sslnegotiation",
    "ssl_min_protocol_version",
    "channel_binding",
    "gssencmode",
    "require_auth",
    "requirepeer",
    "target_session_attrs",
};

/* libpq quotes parts of a connection string, and in a malformed one any part may be the password.
 * So its message is never kept, only the first of these that it holds. */
static const char *const failure_causes[] = {
    "password authentication failed",
    "no password supplied",
    "authentication failed",
    "no pg_hba.conf entry",
    "not permitted to log in",
    "unsupported startup parameter",
    "too many clients",
    "too many connections",
    "remaining connection slots",
    "starting up",
    "shutting down",
    "in recovery mode",
    "certificate verify failed",
    "does not match host name",
    "root certificate file",
    "server does not support SSL",
    "SSL error",
    "invalid sslmode value",
    "channel binding required",
    "Connection refused",
    "timeout expired",
    "could not translate host name",
    "No route to host",
    "Network is unreachable",
    "No such file or directory",
    "server closed the connection",
    "does not exist",
    "permission denied",
    "percent-encoded",
    "invalid URI query parameter",
    "invalid integer value",
};

/* Of two values for one keyword, libpq takes the later. */
struct options {
    struct arena arena;
    const char **keywords, **values;
    size_t count;
};

static struct {
    const struct odbc_source *source; /* NULL unless a driver is connecting */
    const struct policy_rule *rule;
    struct libpq_login login;
    const char *refusal;
} capture;

static void add_option(struct options *options, const char *keyword, const char *value)
{
    size_t count = options->count;

    *ARENA_PUSH(&options->arena, options->keywords, count) = keyword;
    *ARENA_PUSH(&options->arena, options->values, options->count) = value;
}

static void add_protective_options(struct options *options, const struct odbc_source *source)
{
    for (size_t i = 0; i < COUNT_OF(protective_keywords); i++) {
        const char *keyword = protective_keywords[i];
        const char *value = odbc_ini_value(source, keyword, &options->arena);
        /* psqlODBC goes by the first letter of a mode, so this is how it reads these. */
        if (strcmp(keyword, "sslmode") == 0 && strspn(value, "dD") > 0)
            value = "disable";
        if (*value)
            add_option(options, keyword, value);
    }
}

static PGconn *connect_by_libpq(const char *const *keywords, const char *const *values, int expand)
{
    PGconn *(*libpq)(const char *const *, const char *const *, int);

    *(void **)&libpq = dlsym(RTLD_NEXT, "PQconnectdbParams");
    return libpq ? libpq(keywords, values, expand) : NULL;
}

/* With one option more, which outweighs the others for this call alone. */
static PGconn *connect_with(struct options *options, struct option last, int expand)
{
    add_option(options, last.keyword, last.value);
    add_option(options, NULL, NULL);
    options->count -= 2;
    return connect_by_libpq(options->keywords, options->values, expand);
}

/* A URI, the environment and a service file can each ask for it. Given an invalid `sslmode`, libpq
 * gathers the options from all three and stops before it connects. */
static bool asks_for_gss(struct options *options, int expand)
{
    PGconn *unmade = connect_with(options, (struct option){"sslmode", "invalid"}, expand);
    PQconninfoOption *gathered = PQconninfo(unmade);
    bool asks = !gathered;

    for (const PQconninfoOption *option = gathered; option && option->keyword; option++)
        if (strcmp(option->keyword, "gssencmode") == 0 && option->val && *option->val)
            asks = strcmp(option->val, "disable") != 0 && strcmp(option->val, "prefer") != 0;
    PQconninfoFree(gathered);
    PQfinish(unmade);
    return asks;
}

/* A pooler answers a login before it knows which backend will serve it, so it makes up the process
 * id. Nothing tells whether it will lend that backend to others between two transactions. */
static bool has_own_backend(PGconn *connection)
{
    PGresult *answer = PQexec(connection, "SELECT pg_catalog.pg_backend_pid()");
    bool own = PQntuples(answer) == 1 &&
               strtol(PQgetvalue(answer, 0, 0), NULL, 10) == PQbackendPID(connection);

    PQclear(answer);
    return own;
}

static struct libpq_login describe_login(PGconn *connection, const struct policy_rule *rule)
{
    bool pooled = !has_own_backend(connection);

    return (struct libpq_login){connection, pooled, pooled && !rule->pools_by_session};
}

/* Why Levee cannot use a connection that has logged in, or NULL. */
static const char *find_objection(PGconn *connection)
{
    if (PQprotocolVersion(connection) != 3 || PQgssEncInUse(connection) ||
        (PQsslInUse(connection) && !PQsslStruct(connection, "OpenSSL")) ||
        !libpq_can_cancel(connection))
        return "Levee cannot take over the connections of this libpq; use one built with OpenSSL";
    return NULL;
}

/* NULL if `*refusal` is set. Otherwise PQstatus tells whether it has logged in. */
static PGconn *connect_checked(const char *const *keywords, const char *const *values, int expand,
                               const char **refusal)
{
    struct options options = {0};
    PGconn *connection = NULL;

    for (size_t i = 0; i < COUNT_OF(default_options); i++)
        add_option(&options, default_options[i].keyword, default_options[i].value);
    if (capture.source)
        add_protective_options(&options, capture.source);
    /* psqlODBC says sslmode=disable when it is told nothing, and for a mode that it cannot read. */
    for (size_t i = 0; keywords[i]; i++)
        if (strcmp(keywords[i], "sslmode") != 0 || !values[i] || strcmp(values[i], "disable") != 0)
            add_option(&options, keywords[i], values[i]);
    add_option(&options, "client_encoding", "UTF8");

    if (asks_for_gss(&options, expand)) {
        *refusal = "gssencmode asks for GSSAPI encryption, which Levee does not speak; use "
                   "sslmode=verify-full in its place";
    } else {
        connection = connect_with(&options, (struct option){"gssencmode", "disable"}, expand);
        *refusal = PQstatus(connection) == CONNECTION_OK ? find_objection(connection) : NULL;
    }
    arena_free(&options.arena);
    if (*refusal)
        PQfinish(connection);
    return *refusal ? NULL : connection;
}

static void refuse_connection(const char *refusal, struct host_error *error)
{
    host_refuse(error, "08006", "%s", refusal);
    error->lost = true;
}

static void fail_to_connect(const char *message, struct host_error *error)
{
    const char *cause = "try the URI with psql to see why";

    for (size_t i = COUNT_OF(failure_causes); i-- > 0;)
        if (strstr(message, failure_causes[i]))
            cause = failure_causes[i];
    *error = (struct host_error){.lost = true};
    fault_set(&error->fault, "08006", "libpq could not connect: %s", cause);
}

struct libpq_login libpq_connect(const struct policy_rule *rule, const char *password,
                                 struct host_error *error)
{
    const char *const keywords[] = {"dbname", "password", NULL};
    const char *const values[] = {rule->host_dsn, password, NULL};
    const char *refusal;
    PGconn *connection = connect_checked(keywords, values, true, &refusal);

    if (PQstatus(connection) == CONNECTION_OK)
        return describe_login(connection, rule);
    if (refusal)
        refuse_connection(refusal, error);
    else
        fail_to_connect(PQerrorMessage(connection), error);
    PQfinish(connection);
    return (struct libpq_login){0};
}

/* Why the data source needs its driver to set up a session, or NULL. */
static const char *find_need_of_driver(void)
{
    struct arena arena = {0};
    /* A6 is the driver's short name for it. */
    bool has_settings = *odbc_ini_value(capture.source, "ConnSettings", &arena) ||
                        *odbc_ini_value(capture.source, "A6", &arena);

    arena_free(&arena);
    if (capture.rule->has_dialect && capture.rule->dialect != DIALECT_POSTGRES)
        return "only the dialect postgres works behind a connection pooler; remove `dialect` from "
               "the rule. " POOL_MODE_ADVICE;
    if (has_settings)
        return "ConnSettings cannot work behind a connection pooler, which may run each "
               "transaction "
               "in another session; use ALTER ROLE ... SET. " POOL_MODE_ADVICE;
    return NULL;
}

/* The executable exports this, so a driver that it loads calls it in place of libpq's own. */
__attribute__((visibility("default"))) PGconn *
PQconnectdbParams(const char *const *keywords, const char *const *values, int expand_dbname)
{
    if (!capture.source)
        return connect_by_libpq(keywords, values, expand_dbname);
    PGconn *connection = connect_checked(keywords, values, expand_dbname, &capture.refusal);
    if (PQstatus(connection) != CONNECTION_OK)
        return connection;
    capture.login = describe_login(connection, capture.rule);
    if (!capture.login.shares_backend)
        return connection;
    capture.refusal = find_need_of_driver();
    if (capture.refusal) {
        PQfinish(connection);
        capture.login = (struct libpq_login){0};
    }
    return NULL;
}

void libpq_capture_begin(const struct policy_rule *rule, const struct odbc_source *source)
{
    capture.source = source;
    capture.rule = rule;
    capture.login = (struct libpq_login){0};
    capture.refusal = NULL;
}

struct libpq_login libpq_capture_end(struct host_error *error)
{
    capture.source = NULL;
    if (capture.refusal)
        refuse_connection(capture.refusal, error);
    return capture.login;
}
