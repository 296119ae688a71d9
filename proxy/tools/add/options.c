/* What the URL options of libpq, JDBC, Prisma and SQLAlchemy's drivers mean to Levee. */
#include "proxy/tools/add/options.h"

#include <ctype.h>
#include <libpq-fe.h>
#include <string.h>
#include <strings.h>

/* The last is the empty value, as in JDBC's `?ssl`. */
#define YES "true, 1, yes, on, "
#define NO "false, 0, no, off"
#define MYSQL_VERIFY                                                                               \
    "verifyServerCertificate, ssl_verify_cert, ssl_verify_identity, ssl_check_hostname"

enum {
    POSTGRES = 1 << DIALECT_POSTGRES,
    MYSQL = 1 << DIALECT_MYSQL,
    SQLITE = 1 << DIALECT_SQLITE,
    SERVERS = POSTGRES | MYSQL,
};

/* From the least protection to the most. */
enum tls { TLS_UNSAID, TLS_OFF, TLS_ALLOW, TLS_PREFER, TLS_REQUIRE, TLS_VERIFY_CA, TLS_VERIFY };

static const struct {
    const char *postgres, *mysql, *other;
} tls_names[] = {
    [TLS_OFF] = {"disable", "DISABLED"},
    [TLS_ALLOW] = {"allow", "PREFERRED"},
    [TLS_PREFER] = {"prefer", "PREFERRED"},
    [TLS_REQUIRE] = {"require", "REQUIRED", "no-verify, trust, skip-verify"},
    [TLS_VERIFY_CA] = {"verify-ca", "VERIFY_CA"},
    [TLS_VERIFY] = {"verify-full", "VERIFY_IDENTITY"},
};

enum effect {
    KEEP,      /* under the key `key`, with the value `value` if there is one */
    KEEP_PATH, /* the same, made absolute */
    LEAVE_OUT, /* it tunes the other client, or asks for what Levee does anyway */
    USER,
    PASSWORD,
    READ_ONLY,
    SCHEMA,
    SEARCH_PATH,
    SERVER_OPTIONS,
    CERTIFICATE,
    TLS_MODE,
    TLS_ON,
    TLS_VERIFIED,
    TLS_UNVERIFIED,
};

/* The first row that matches counts. Keys and values match in any case, and without - and _. */
static const struct meaning {
    unsigned dialects;
    const char *keys, *values; /* separated by ", "; no values match all */
    enum effect effect;
    const char *key, *value;
} meanings[] = {
    {SERVERS, "user, username", NULL, USER},
    {SERVERS, "password, passwd", NULL, PASSWORD},
    {SERVERS, "readOnly", YES, READ_ONLY},
    {SERVERS, "readOnly", NO, LEAVE_OUT},

    {SERVERS, "ssl, useSSL, requireSSL", YES, TLS_ON},
    {SERVERS, "ssl, useSSL, requireSSL, tls", NO, LEAVE_OUT},
    {MYSQL, "tls, " MYSQL_VERIFY, YES, TLS_VERIFIED},
    {MYSQL, MYSQL_VERIFY, NO, TLS_UNVERIFIED},
    {MYSQL, "trustServerCertificate", YES, TLS_UNVERIFIED},
    {MYSQL, "trustServerCertificate", NO, LEAVE_OUT},
    {SERVERS, "sslmode, ssl, tls", NULL, TLS_MODE},
    {SERVERS, "sslaccept", "strict", TLS_VERIFIED},
    {SERVERS, "sslaccept", "accept_invalid_certs", TLS_UNVERIFIED},
    {POSTGRES, "sslfactory", "org.postgresql.ssl.NonValidatingFactory", TLS_UNVERIFIED},
    {POSTGRES, "sslfactory", "org.postgresql.ssl.LibPQFactory", LEAVE_OUT},
    {SERVERS, "sslcert", NULL, CERTIFICATE},
    {POSTGRES, "sslrootcert", "system", KEEP, "sslrootcert"},
    {POSTGRES, "sslrootcert", NULL, KEEP_PATH, "sslrootcert"},
    {POSTGRES, "sslkey", NULL, KEEP_PATH, "sslkey"},
    {POSTGRES, "sslcrl", NULL, KEEP_PATH, "sslcrl"},
    {POSTGRES, "sslcrldir", NULL, KEEP_PATH, "sslcrldir"},
    {POSTGRES, "passfile", NULL, KEEP_PATH, "passfile"},
    {MYSQL, "ssl-ca, serverSslCert", NULL, KEEP_PATH, "ssl-ca"},
    {MYSQL, "ssl-capath", NULL, KEEP_PATH, "ssl-capath"},
    {MYSQL, "ssl-key", NULL, KEEP_PATH, "ssl-key"},

    {POSTGRES, "schema", NULL, SCHEMA},
    {POSTGRES, "currentSchema, search_path", NULL, SEARCH_PATH},
    {POSTGRES, "options", NULL, SERVER_OPTIONS},
    {POSTGRES, "targetServerType", "master", KEEP, "target_session_attrs", "primary"},
    {POSTGRES, "targetServerType", "secondary, slave", KEEP, "target_session_attrs", "standby"},
    {POSTGRES, "targetServerType", "preferSecondary, preferSlave", KEEP, "target_session_attrs",
     "prefer-standby"},
    {POSTGRES, "targetServerType", "any, primary", KEEP, "target_session_attrs"},
    {MYSQL, "socket, unix_socket, localSocket", NULL, KEEP_PATH, "socket"},
    {SQLITE, "mode", "rwc", KEEP, "mode", "rw"},
    {SQLITE, "mode", NULL, KEEP, "mode"},
    {SQLITE, "foreign_keys", YES, KEEP, "foreign-keys", "on"},
    {SQLITE, "foreign_keys", NO, KEEP, "foreign-keys", "off"},

    {SERVERS | SQLITE,
     "connection_limit, pool_timeout, socket_timeout, statement_cache_size, pool, timeout, "
     "max_connection_lifetime, max_idle_connection_lifetime",
     NULL, LEAVE_OUT},
    {POSTGRES,
     "pgbouncer, supa, uselibpqcompat, loginTimeout, tcpKeepAlive, prepareThreshold, stringtype, "
     "reWriteBatchedInserts, defaultRowFetchSize, assumeMinServerVersion, preferQueryMode, "
     "autosave, binaryTransfer, loggerLevel, charSet, characterEncoding, useUnicode, "
     "preparedStatementCacheQueries, prepared_statement_cache_size, async_fallback, encoding",
     NULL, LEAVE_OUT},
    {MYSQL,
     "charset, characterEncoding, useUnicode, encoding, connect_timeout, read_timeout, "
     "write_timeout, serverTimezone, connectionTimeZone, useLegacyDatetimeCode, parseTime, "
     "useJDBCCompliantTimezoneShift, zeroDateTimeBehavior, autoReconnect, reconnect, "
     "rewriteBatchedStatements, allowMultiQueries, cachePrepStmts, useServerPrepStmts, "
     "prepStmtCacheSize, prepStmtCacheSqlLimit, tinyInt1isBit, createDatabaseIfNotExist, "
     "tcpKeepAlive",
     NULL, LEAVE_OUT},
    {MYSQL, "allowPublicKeyRetrieval", YES, LEAVE_OUT},
    {SQLITE, "uri, check_same_thread, cache, busy_timeout", NULL, LEAVE_OUT},
};

struct translation {
    const struct typed_options *typed;
    struct arena *arena;
    struct url *url;
    struct typed_dsn *dsn;
    struct fault *fault;
    enum tls mode, least;
    bool is_unverified;
    const char *server_options, *search_path;
};

static bool same_name(const char *name, const char *known, size_t known_length)
{
    const char *end = known + known_length;

    for (;; name++, known++) {
        name += strspn(name, "-_");
        known += strspn(known, "-_");
        if (!*name || known >= end)
            return !*name && known >= end;
        if (tolower((unsigned char)*name) != tolower((unsigned char)*known))
            return false;
    }
}

static bool is_listed(const char *name, const char *list)
{
    while (list) {
        const char *comma = strchrnul(list, ',');

        if (same_name(name, list, (size_t)(comma - list)))
            return true;
        list = *comma ? comma + strlen(", ") : NULL;
    }
    return false;
}

static bool has_any(const struct translation *to, const char *keys)
{
    for (size_t i = 0; i < to->typed->count; i++)
        if (is_listed(to->typed->items[i].key, keys))
            return true;
    return false;
}

static const struct meaning *find_meaning(enum dialect dialect, const struct typed_option *option)
{
    static const struct meaning default_schema = {.effect = LEAVE_OUT};

    /* A pooler would refuse the start-up option that sets it. A schema's name must match exactly.
     */
    if (dialect == DIALECT_POSTGRES && is_listed(option->key, "schema, currentSchema") &&
        strcmp(option->value, "public") == 0)
        return &default_schema;
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        if ((meanings[i].dialects & 1U << dialect) && is_listed(option->key, meanings[i].keys) &&
            (!meanings[i].values || is_listed(option->value, meanings[i].values)))
            return &meanings[i];
    return NULL;
}

/* This also finds JDBC's connectTimeout, ApplicationName, channelBinding and gssEncMode. */
static const char *libpq_keyword(const char *key, struct arena *arena)
{
    PQconninfoOption *options = PQconninfoParse("", NULL);
    const char *keyword = NULL;

    for (const PQconninfoOption *option = options; option && option->keyword; option++)
        if (is_listed(key, option->keyword))
            keyword = arena_strdup(arena, option->keyword);
    PQconninfoFree(options);
    return keyword;
}

static bool set_once(struct translation *to, const char **target, const char *value,
                     const char *what)
{
    if (*target && strcmp(*target, value) != 0)
        return fault_set(to->fault, "22023", "the URL gives %s twice", what);
    *target = value;
    return true;
}

static bool keep(struct translation *to, const char *key, const char *value)
{
    const char *earlier = url_option(to->url, key);

    if (earlier)
        return set_once(to, &earlier, value, key);
    *ARENA_PUSH(to->arena, to->url->options, to->url->option_count) =
        (struct url_option){key, value};
    return add_check_no_secret(arena_printf(to->arena, "%s=%s", key, value), to->fault);
}

/* To Prisma, sslcert is the certificate to trust. To the others it is the login's own. */
static const char *certificate_key(const struct translation *to, const char *typed_key)
{
    bool is_prisma = !has_any(to, "sslkey") &&
                     has_any(to, "schema, sslaccept, connection_limit, pool_timeout, pgbouncer");

    if (to->typed->dialect == DIALECT_POSTGRES)
        return is_prisma ? "sslrootcert" : "sslcert";
    return strcmp(typed_key, "sslcert") == 0 && !has_any(to, "sslkey") ? "ssl-ca" : "ssl-cert";
}

static bool set_mode(struct translation *to, const char *value)
{
    for (enum tls mode = TLS_OFF; mode <= TLS_VERIFY; mode++) {
        bool is_mysqls = mode != TLS_ALLOW && is_listed(value, tls_names[mode].mysql);

        if (!is_mysqls && !is_listed(value, tls_names[mode].postgres) &&
            !is_listed(value, tls_names[mode].other))
            continue;
        if (to->mode != TLS_UNSAID && to->mode != mode)
            return fault_set(to->fault, "22023", "the URL gives sslmode twice");
        to->mode = mode;
        return true;
    }
    return fault_set(to->fault, "22023",
                     "the URL asks for TLS in a way that Levee does not know; write sslmode= with "
                     "disable, prefer, require, verify-ca or verify-full");
}

static bool apply(struct translation *to, const struct meaning *meaning,
                  const struct typed_option *option)
{
    const char *value = meaning->value ? meaning->value : option->value;
    struct string_list *left_out = &to->dsn->left_out;

    if (!*option->value && !meaning->values)
        return true;
    switch (meaning->effect) {
    case KEEP:
        return keep(to, meaning->key, value);
    case KEEP_PATH:
        return keep(to, meaning->key, add_absolute_path(value, to->arena));
    case CERTIFICATE:
        return keep(to, certificate_key(to, option->key), add_absolute_path(value, to->arena));
    case USER:
        return set_once(to, &to->url->user, value, "the user");
    case PASSWORD:
        return set_once(to, &to->dsn->password, value, "the password");
    case SCHEMA:
        return set_once(to, &to->search_path, arena_quote(to->arena, value, '"'), "the schema");
    case SEARCH_PATH:
        return set_once(to, &to->search_path, value, "the schema");
    case SERVER_OPTIONS:
        return set_once(to, &to->server_options, value, "options");
    case TLS_MODE:
        return set_mode(to, value);
    case TLS_ON:
        to->least = to->least > TLS_REQUIRE ? to->least : TLS_REQUIRE;
        break;
    case TLS_VERIFIED:
        to->least = TLS_VERIFY;
        break;
    case TLS_UNVERIFIED:
        to->is_unverified = true;
        break;
    case READ_ONLY:
        to->dsn->is_read_only = true;
        break;
    case LEAVE_OUT:
        *ARENA_PUSH(to->arena, left_out->items, left_out->count) = option->key;
        break;
    }
    return true;
}

static bool translate(struct translation *to, size_t index)
{
    const struct typed_option *option = &to->typed->items[index];
    const struct meaning *meaning = find_meaning(to->typed->dialect, option);
    const char *keyword =
        to->typed->dialect == DIALECT_POSTGRES ? libpq_keyword(option->key, to->arena) : NULL;

    if (meaning)
        return apply(to, meaning, option);
    if (keyword)
        return !*option->value || keep(to, keyword, option->value);
    if (!add_check_no_secret(arena_printf(to->arena, "%s=", option->key), to->fault))
        return false;
    return fault_set(to->fault, "22023",
                     "Levee does not know the URL's option %.64s or its value, and it may ask for "
                     "protection; take it out if it does not. In a password, write & as %%26",
                     option->may_be_secret ? arena_printf(to->arena, "number %zu", index + 1)
                                           : option->key);
}

static bool keep_tls(struct translation *to)
{
    enum tls mode = to->mode > to->least ? to->mode : to->least;
    bool is_postgres = to->typed->dialect == DIALECT_POSTGRES;

    if (to->mode == TLS_OFF && to->least != TLS_UNSAID)
        return fault_set(to->fault, "22023", "the URL both asks for TLS and turns it off");
    /* Told only to use TLS, the JDBC drivers of PostgreSQL and MariaDB check the certificate. */
    if (to->typed->is_jdbc && to->mode == TLS_UNSAID && mode == TLS_REQUIRE && !to->is_unverified)
        mode = TLS_VERIFY;
    if (mode == TLS_UNSAID)
        return true;
    return is_postgres ? keep(to, "sslmode", tls_names[mode].postgres)
                       : keep(to, "ssl-mode", tls_names[mode].mysql);
}

/* The server splits `options` at each space that has no backslash before it. */
static bool keep_server_options(struct translation *to)
{
    struct buf options = {0};

    if (!to->server_options && !to->search_path)
        return true;
    if (to->server_options)
        buf_puts(&options, to->server_options);
    if (to->search_path)
        buf_printf(&options, "%s-csearch_path=", to->server_options ? " " : "");
    for (const char *at = to->search_path; at && *at; at++)
        buf_printf(&options, isspace((unsigned char)*at) || *at == '\\' ? "\\%c" : "%c", *at);
    return keep(to, "options", arena_keep(to->arena, &options));
}

bool add_translate_options(const struct typed_options *typed, struct arena *arena, struct url *url,
                           struct typed_dsn *dsn, struct fault *fault)
{
    struct translation to = {typed, arena, url, dsn, fault};

    for (size_t i = 0; i < typed->count; i++)
        if (!translate(&to, i))
            return false;
    if (!keep_tls(&to))
        return false;
    return keep_server_options(&to);
}
