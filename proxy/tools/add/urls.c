/* Takes another client's URL apart, and writes it again as a hostDsn without the password. */
#include "proxy/tools/add/urls.h"

#include "proxy/tools/add/options.h"
#include "translator/host.h"

#include <ctype.h>
#include <libpq-fe.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"
#define JDBC "jdbc:"

static const struct scheme {
    const char *typed, *written;
    enum dialect dialect;
} schemes[] = {
    {"postgresql", "postgresql", DIALECT_POSTGRES},
    {"postgres", "postgres", DIALECT_POSTGRES},
    {"postgis", "postgresql", DIALECT_POSTGRES},
    {"pgsql", "postgresql", DIALECT_POSTGRES},
    {"mysql", "mysql", DIALECT_MYSQL},
    {"mysql2", "mysql", DIALECT_MYSQL},
    {"mariadb", "mariadb", DIALECT_MYSQL},
    {"sqlite", "sqlite", DIALECT_SQLITE},
    {"sqlite3", "sqlite", DIALECT_SQLITE},
    {"file", "sqlite", DIALECT_SQLITE},
};

enum escaping { PERCENT, PERCENT_AND_PLUS, UNESCAPED };

struct reading {
    struct arena *arena;
    struct typed_dsn *dsn;
    struct fault *fault;
    const struct scheme *scheme;
    bool has_driver; /* as in SQLAlchemy's postgresql+psycopg2 */
    struct typed_options options;
    struct url url; /* its host, with any port, and a server's path stay escaped */
};

static bool refuse_malformed(struct reading *reading)
{
    return fault_set(reading->fault, "22023",
                     "the URL is malformed; write @, /, & and %% in a password as %%40, %%2F, %%26 "
                     "and %%25, or leave it out and use --ask-password");
}

/* Returns what follows the scheme's colon, or NULL. */
static const char *read_scheme(const char *text, struct reading *reading)
{
    reading->options.is_jdbc = strncasecmp(text, JDBC, strlen(JDBC)) == 0;
    text += reading->options.is_jdbc ? strlen(JDBC) : 0;
    size_t length = strspn(text, LETTERS DIGITS);
    const char *colon = text + length;

    reading->has_driver = *colon == '+';
    if (reading->has_driver)
        colon += strspn(colon, LETTERS DIGITS "+_-");
    for (size_t i = 0; *colon == ':' && i < COUNT_OF(schemes); i++) {
        if (strlen(schemes[i].typed) == length && !strncasecmp(text, schemes[i].typed, length)) {
            reading->scheme = &schemes[i];
            reading->options.dialect = schemes[i].dialect;
            return colon + 1;
        }
    }
    return NULL;
}

bool add_is_url(const char *text)
{
    return read_scheme(text, &(struct reading){0});
}

/* NULL if the text is wrongly escaped. */
static const char *decode(struct reading *reading, const char *start, const char *end,
                          enum escaping escaping)
{
    struct buf escaped = {0};

    if (start == end || escaping == UNESCAPED)
        return arena_copy(reading->arena, start, (size_t)(end - start));
    for (const char *at = start; at < end; at++) {
        int letter = *at == '+' && escaping == PERCENT_AND_PLUS ? ' ' : *at;

        buf_printf(&escaped, strchr("? ", letter) ? "%%%02X" : "%c", letter);
    }
    const char *text = arena_keep(reading->arena, &escaped);
    return url_decode(text, strlen(text), reading->arena);
}

static const char *encode(struct reading *reading, const char *text, const char *plain)
{
    struct buf out = {0};

    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        bool is_plain =
            isalnum(*at) || *at > SCHAR_MAX || strchr("-._~", *at) || strchr(plain, *at);

        buf_printf(&out, is_plain ? "%c" : "%%%02X", *at);
    }
    return arena_keep(reading->arena, &out);
}

/* To libpq a + is itself. Java's and Python's readers take it for a space, but MariaDB's JDBC
 * driver decodes nothing. */
static enum escaping query_escaping(const struct reading *reading)
{
    if (reading->options.is_jdbc && strcmp(reading->scheme->typed, "mariadb") == 0)
        return UNESCAPED;
    return reading->options.is_jdbc || reading->has_driver ? PERCENT_AND_PLUS : PERCENT;
}

/* `query` starts at the question mark, or is empty. */
static bool read_query(struct reading *reading, const char *query)
{
    struct typed_options *options = &reading->options;
    bool follows_password = false;

    for (const char *end = query; *end;) {
        /* A URL that is copied from an XML file has &amp; between its options. */
        const char *start = end + (strncmp(end, "&amp;", strlen("&amp;")) ? 1 : strlen("&amp;"));
        const char *equals = start + strcspn(start, "=&");

        end = strchrnul(start, '&');
        if (start == end)
            continue;
        const struct typed_option option = {
            decode(reading, start, equals, PERCENT),
            decode(reading, equals + (equals < end), end, query_escaping(reading)),
            follows_password || strchr(start, '@'),
        };
        if (!option.key || !option.value)
            return refuse_malformed(reading);
        follows_password |= strcasestr(option.key, "pass") != NULL;
        *ARENA_PUSH(reading->arena, options->items, options->count) = option;
    }
    return true;
}

static bool read_login(struct reading *reading, const char *start, const char *end)
{
    const char *colon = start + strcspn(start, ":@");
    const char *user = decode(reading, start, colon, PERCENT);
    const char *password = decode(reading, colon + (colon < end), end, PERCENT);

    if (!user || !password)
        return refuse_malformed(reading);
    reading->url.user = *user ? user : NULL;
    reading->dsn->password = *password ? password : NULL;
    return add_check_no_secret(user, reading->fault);
}

/* What follows `user:` in a URL that the shell has cut short would be taken for a port. */
static bool has_numeric_ports(const char *hosts, struct arena *arena)
{
    PQconninfoOption *options = PQconninfoParse(arena_printf(arena, "postgres://%s", hosts), NULL);
    bool are_numeric = options;

    for (const PQconninfoOption *option = options; option && option->keyword; option++)
        if (option->val && strcmp(option->keyword, "port") == 0)
            are_numeric = !option->val[strspn(option->val, DIGITS ",")];
    PQconninfoFree(options);
    return are_numeric;
}

static bool read_server(struct reading *reading, const char *rest)
{
    if (reading->options.is_jdbc && strncmp(rest, "//", 2) != 0)
        rest = arena_printf(reading->arena, "//localhost/%s", rest + (*rest == '/'));
    if (strncmp(rest, "//", 2) != 0)
        return fault_set(reading->fault, "22023", "write the URL as %s://user@host/database",
                         reading->scheme->written);
    const char *login = rest + 2;
    const char *login_end = login + strcspn(login, reading->options.is_jdbc ? "@/?" : "@/");
    const char *host = *login_end == '@' ? login_end + 1 : login;
    const char *path = host + strcspn(host, "/?"), *query = strchrnul(path, '?');

    reading->url.host = arena_copy(reading->arena, host, (size_t)(path - host));
    reading->url.path = arena_copy(reading->arena, path, (size_t)(query - path));
    /* The rest of a password with a bare @ or / would be taken for the host or the database. */
    if (memchr(host, '@', (size_t)(query - host)) || !decode(reading, host, query, PERCENT) ||
        !has_numeric_ports(reading->url.host, reading->arena))
        return refuse_malformed(reading);
    if (host > login && !read_login(reading, login, login_end))
        return false;
    return read_query(reading, query);
}

static const char *existing_path(const char *path, struct arena *arena)
{
    char absolute[PATH_MAX];

    return realpath(path, absolute) ? arena_strdup(arena, absolute) : NULL;
}

/* To SQLAlchemy, sqlite:///a is relative and sqlite:////a absolute. To others, both are absolute.
 * Without a +driver nothing tells whose URL it is, so the file that exists decides. */
static bool read_file(struct reading *reading, const char *rest)
{
    const char *query = strchrnul(rest, '?');
    const char *path = decode(reading, rest, query, PERCENT);

    if (!path)
        return fault_set(reading->fault, "22023", "the URL is malformed; write %% as %%25");
    bool has_three_slashes = strspn(path, "/") == 3;
    if (strncmp(path, "///file:", strlen("///file:")) == 0)
        path += strlen("///file:");
    else if (has_three_slashes && reading->has_driver)
        path += 3;
    else if (strncmp(path, "//", 2) == 0)
        path += 2;
    const char *found = existing_path(path, reading->arena);
    const char *relative =
        has_three_slashes && *path == '/' ? existing_path(path + 1, reading->arena) : NULL;

    if (found && relative && strcmp(found, relative) != 0)
        return fault_set(reading->fault, "22023",
                         "sqlite:/// may mean %s or %s; write sqlite: and one of these", found,
                         relative);
    if (!found && !relative)
        return fault_set(reading->fault, "22023",
                         "cannot find the SQLite file; a relative path starts from this folder");
    reading->url.path = encode(reading, found ? found : relative, "/");
    return read_query(reading, query);
}

static const char *write_url(struct reading *reading)
{
    const struct url *url = &reading->url;
    struct buf out = {0};

    buf_printf(&out, "%s:%s", reading->scheme->written, url->host ? "//" : "");
    if (url->user)
        buf_printf(&out, "%s@", encode(reading, url->user, ""));
    /* Other clients ignore the host beside a socket. */
    if (url->host && !url_option(url, "socket"))
        buf_puts(&out, url->host);
    buf_puts(&out, url->path);
    for (size_t i = 0; i < url->option_count; i++)
        buf_printf(&out, "%c%s=%s", i ? '&' : '?', url->options[i].key,
                   encode(reading, url->options[i].value, "/,:"));
    return arena_keep(reading->arena, &out);
}

static bool finish(struct reading *reading)
{
    struct host_error error = {0};

    if (!add_translate_options(&reading->options, reading->arena, &reading->url, reading->dsn,
                               reading->fault))
        return false;
    reading->dsn->host_dsn = write_url(reading);
    if (!add_check_no_secret(reading->dsn->host_dsn, reading->fault))
        return false;
    if (!host_check_url(&(struct policy_rule){.host_dsn = reading->dsn->host_dsn}, &error))
        return fault_set(reading->fault, "22023", "%s", error.fault.message);
    return true;
}

bool add_read_url(const char *text, struct arena *arena, struct typed_dsn *dsn, struct fault *fault)
{
    struct reading reading = {arena, dsn, fault};
    const char *rest = read_scheme(text, &reading);

    if (!rest)
        return refuse_malformed(&reading);
    bool is_read = reading.scheme->dialect == DIALECT_SQLITE ? read_file(&reading, rest)
                                                             : read_server(&reading, rest);
    return is_read ? finish(&reading) : false;
}

/* False for a value that can only be the rest of another kind of string, password and all. */
static bool take_keyword(struct reading *reading, const char *key, const char *value)
{
    struct typed_options *options = &reading->options;
    struct url *url = &reading->url;

    if (strcmp(key, "dbname") == 0)
        url->path = arena_printf(reading->arena, "/%s", encode(reading, value, ""));
    else if (strcmp(key, "host") == 0 && !value[strspn(value, LETTERS DIGITS ".-_")])
        url->host = value;
    else if (strcmp(key, "port") == 0 && *url->host && !value[strspn(value, DIGITS)])
        url->host = arena_printf(reading->arena, "%s:%s", url->host, value);
    else
        *ARENA_PUSH(reading->arena, options->items, options->count) =
            (struct typed_option){key, value};
    return strcmp(key, "password") == 0 || strcmp(key, "options") == 0 ||
           (!strpbrk(value, ";=") && !strstr(value, "://"));
}

bool add_read_keywords(const char *text, struct arena *arena, struct typed_dsn *dsn,
                       struct fault *fault)
{
    struct reading reading = {arena,
                              dsn,
                              fault,
                              schemes,
                              .options.dialect = DIALECT_POSTGRES,
                              .url = {.host = "", .path = "/"}};
    PQconninfoOption *options = PQconninfoParse(text, NULL);
    bool is_read = options;

    for (const PQconninfoOption *option = options; is_read && option->keyword; option++)
        if (option->val && *option->val)
            is_read = take_keyword(&reading, arena_strdup(arena, option->keyword),
                                   arena_strdup(arena, option->val));
    PQconninfoFree(options);
    if (!is_read)
        return fault_set(fault, "22023",
                         "the data source is neither an ODBC connection string, which has DSN= or "
                         "Driver=, nor libpq's, as in \"host=db dbname=app password='a b'\"");
    return finish(&reading);
}
