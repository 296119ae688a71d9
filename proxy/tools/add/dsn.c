/* Takes the password out of a typed data source, and refuses one in which a secret would remain. */
#include "proxy/tools/add/dsn.h"

#include "translator/host.h"
#include "translator/odbc/connection_string.h"
#include "translator/url.h"

#include <errno.h>
#include <libpq-fe.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* False if the URI cannot be read. */
static bool uri_password(const char *uri, struct arena *arena, const char **password)
{
    if (host_url_dialect(uri) == DIALECT_MYSQL) {
        struct host_error ignored;
        struct url url;
        bool readable = url_read_server(uri, arena, &url, &ignored);

        *password = url.password ? url.password : url_option(&url, "password");
        return readable;
    }
    PQconninfoOption *options = PQconninfoParse(uri, NULL);

    *password = NULL;
    if (!options)
        return false;
    for (const PQconninfoOption *option = options; option->keyword; option++)
        if (!strcmp(option->keyword, "password") && option->val && option->val[0])
            *password = arena_strdup(arena, option->val);
    PQconninfoFree(options);
    return true;
}

static void put_query_without_password(struct buf *out, const char *query)
{
    for (char separator = '?'; *query;) {
        const char *parameter = query + 1;
        query = strchrnul(parameter, '&');
        if (query > parameter && strncmp(parameter, "password=", strlen("password=")) != 0) {
            buf_putc(out, separator);
            buf_put(out, parameter, (size_t)(query - parameter));
            separator = '&';
        }
    }
}

static bool read_uri(const char *uri, struct arena *arena, struct typed_dsn *dsn,
                     struct fault *fault)
{
    const char *user = strstr(uri, "://") + strlen("://"), *host = user + strcspn(user, "@/");
    struct buf out = {0};
    const char *left;

    if (*host != '@')
        host = user;
    const char *query = strchrnul(host, '?'), *colon = memchr(user, ':', (size_t)(host - user));
    buf_put(&out, uri, (size_t)((colon ? colon : host) - uri));
    buf_put(&out, host, (size_t)(query - host));
    put_query_without_password(&out, query);
    dsn->host_dsn = arena_keep(arena, &out);

    /* libpq would take the rest of a password with a bare @ or / for the host or the database. */
    if ((host < query && memchr(host + 1, '@', (size_t)(query - host - 1))) ||
        !uri_password(uri, arena, &dsn->password) || !uri_password(dsn->host_dsn, arena, &left) ||
        left)
        return fault_set(fault, "22023",
                         "the URI is malformed; write @, / and %% in a password as %%40, %%2F and "
                         "%%25, or leave it out and use --ask-password");
    return true;
}

static bool read_connection_string(const char *text, struct arena *arena, struct typed_dsn *dsn,
                                   struct fault *fault)
{
    struct odbc_source source;
    const char *why;

    if (!odbc_source_parse(text, arena, &source, &why))
        return fault_set(fault, "22023", "the connection string %s", why);
    if (!source.password)
        return true;

    struct buf out = {0};
    for (size_t i = 0; i < source.count; i++) {
        const struct odbc_attribute *attribute = &source.attributes[i];
        if (strcasecmp(attribute->key, "PWD") != 0 && strcasecmp(attribute->key, "Password") != 0)
            buf_printf(&out, "%s%s=%s", out.length ? ";" : "", attribute->key, attribute->written);
    }
    dsn->host_dsn = arena_keep(arena, &out);
    dsn->password = source.password[0] ? source.password : NULL;
    return true;
}

static bool is_sqlite_file(const char *path)
{
    static const char magic[] = "SQLite format 3";
    char start[sizeof magic];
    FILE *file = fopen(path, "re");

    if (!file)
        return false;
    bool matches = fread(start, sizeof start, 1, file) == 1 && !memcmp(start, magic, sizeof magic);
    fclose(file);
    return matches;
}

/* The gateway runs in another folder, so the path must be absolute. */
static bool read_sqlite_path(const char *path, struct arena *arena, struct typed_dsn *dsn,
                             struct fault *fault)
{
    char absolute[PATH_MAX];

    if (!realpath(path, absolute) || strchr(absolute, ';'))
        return fault_set(fault, "22023",
                         "the SQLite driver cannot open a path that holds ';'; give a sqlite: URL");
    dsn->host_dsn = arena_printf(arena, "Driver=SQLite3;Database=%s", absolute);
    return true;
}

static bool read_sqlite_url(const char *text, struct arena *arena, struct typed_dsn *dsn,
                            struct fault *fault)
{
    char absolute[PATH_MAX];
    struct host_error error;
    struct buf out = {0};
    struct url url;

    if (!url_read_file(text, arena, &url, &error))
        return fault_set(fault, "22023", "%s", error.fault.message);
    if (!realpath(url.path, absolute))
        return fault_set(fault, "22023", "cannot find the SQLite file: %s", strerror(errno));
    buf_puts(&out, "sqlite:");
    for (const char *at = absolute; *at; at++)
        buf_printf(&out, strchr("%? ", *at) ? "%%%02X" : "%c", *at);
    buf_puts(&out, strchrnul(text, '?'));
    dsn->host_dsn = arena_keep(arena, &out);
    return true;
}

/* Such as sslpassword, a driver's token, or a password nested in another attribute. */
static bool check_no_secret(const char *host_dsn, struct fault *fault)
{
    static const char *const endings[] = {"password", "pwd", "passphrase", "token", "secret"};

    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        for (const char *at = host_dsn; (at = strcasestr(at, endings[i]));) {
            at += strlen(endings[i]);
            if (at[strspn(at, " \t")] == '=')
                return fault_set(fault, "22023",
                                 "the data source holds a secret (...%s=) that would end up in the "
                                 "policy; define it in odbc.ini or pg_service.conf, and add that",
                                 endings[i]);
        }
    }
    return true;
}

bool add_read_dsn(const char *typed, struct arena *arena, struct typed_dsn *dsn,
                  struct fault *fault)
{
    const char *scheme_end = strstr(typed, "://"), *equals = strchr(typed, '=');

    *dsn = (struct typed_dsn){typed, NULL};
    if (is_sqlite_file(typed))
        return read_sqlite_path(typed, arena, dsn, fault);
    if (host_url_dialect(typed) == DIALECT_SQLITE)
        return read_sqlite_url(typed, arena, dsn, fault);
    if (host_url_dialect(typed) != DIALECT_GENERIC)
        return read_uri(typed, arena, dsn, fault) && check_no_secret(dsn->host_dsn, fault);
    if (scheme_end && (!equals || scheme_end < equals))
        return fault_set(
            fault, "22023",
            "only postgresql://, mysql://, mariadb:// and sqlite: URLs are understood; for another "
            "database give an ODBC "
            "connection string, as in 'Driver=...;Server=...;Database=...;UID=...'");
    if (!equals && strpbrk(typed, "/@"))
        return fault_set(
            fault, "22023",
            "the data source is neither an SQLite file, a URI, a connection string nor "
            "a DSN's name");
    return read_connection_string(typed, arena, dsn, fault) &&
           check_no_secret(dsn->host_dsn, fault);
}
