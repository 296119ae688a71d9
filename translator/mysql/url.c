/* Connects to the server of a mysql:// or mariadb:// URL through libmariadb, without ODBC. */
#include "translator/url.h"
#include "base/memory.h"
#include "translator/mysql/mysql_host.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { CONNECT_TIMEOUT_SECONDS = 8 };

enum tls { TLS_DISABLED, TLS_PREFERRED, TLS_REQUIRED, TLS_VERIFIED };

/* MySQL's names, then PostgreSQL's. libmariadb cannot check a certificate without the name in it,
 * so VERIFY_CA gets more than it asks for. */
static const struct {
    const char *name;
    enum tls tls;
} tls_modes[] = {
    {"DISABLED", TLS_DISABLED},    {"PREFERRED", TLS_PREFERRED},      {"REQUIRED", TLS_REQUIRED},
    {"VERIFY_CA", TLS_VERIFIED},   {"VERIFY_IDENTITY", TLS_VERIFIED}, {"disable", TLS_DISABLED},
    {"prefer", TLS_PREFERRED},     {"require", TLS_REQUIRED},         {"verify-ca", TLS_VERIFIED},
    {"verify-full", TLS_VERIFIED},
};

/* Each of these would do nothing with less TLS than it names here. */
static const struct {
    const char *key;
    enum mysql_option option;
    enum tls needs;
} tls_options[] = {
    {"ssl-ca", MYSQL_OPT_SSL_CA, TLS_VERIFIED},
    {"ssl-capath", MYSQL_OPT_SSL_CAPATH, TLS_VERIFIED},
    {"ssl-cert", MYSQL_OPT_SSL_CERT, TLS_REQUIRED},
    {"ssl-key", MYSQL_OPT_SSL_KEY, TLS_REQUIRED},
};

static const char known_options[] =
    "ssl-mode, sslmode, ssl-ca, ssl-capath, ssl-cert, ssl-key, socket, charset";

struct server {
    struct url url;
    const char *socket;
    unsigned port;
    enum tls tls;
};

static bool read_tls(struct server *server, struct host_error *error)
{
    const char *mode = url_option(&server->url, "ssl-mode");
    const char *synonym = url_option(&server->url, "sslmode");
    size_t row = 0;

    if (mode && synonym)
        return host_refuse(error, "08006", "the rule's hostDsn gives the option ssl-mode twice");
    mode = mode ? mode : synonym;
    while (mode && row < COUNT_OF(tls_modes) && strcasecmp(mode, tls_modes[row].name) != 0)
        row++;
    if (row == COUNT_OF(tls_modes))
        return host_refuse(error, "08006",
                           "ssl-mode in the rule's hostDsn takes DISABLED, PREFERRED, REQUIRED, "
                           "VERIFY_CA or VERIFY_IDENTITY");
    server->tls = mode ? tls_modes[row].tls : server->socket ? TLS_DISABLED : TLS_PREFERRED;
    for (size_t i = 0; i < COUNT_OF(tls_options); i++) {
        if (!url_option(&server->url, tls_options[i].key))
            continue;
        if (mode && server->tls == TLS_DISABLED)
            return host_refuse(error, "08006", "the rule's hostDsn has %s, but turns TLS off",
                               tls_options[i].key);
        if (server->tls < tls_options[i].needs)
            server->tls = tls_options[i].needs;
    }
    return true;
}

static bool read_url(const char *text, struct arena *arena, struct server *server,
                     struct host_error *error)
{
    const struct url *url = &server->url;

    if (!url_read_server(text, arena, &server->url, error) ||
        !url_check_options(url, known_options, arena, error))
        return false;
    const char *charset = url_option(url, "charset"), *port = url->port ? url->port : "3306";
    unsigned long number = port[strspn(port, "0123456789")] ? 0 : strtoul(port, NULL, 10);

    server->socket = url_option(url, "socket");
    server->port = (unsigned)number;
    if (!url->user || !url->host == !server->socket || (url->host && strchr(url->host, ',')))
        return host_refuse(error, "08006",
                           "the rule's hostDsn needs a user, and one host or socket, as in "
                           "mysql://user@host/database or mysql://user@/database?socket=/path");
    if (number == 0 || number > UINT16_MAX)
        return host_refuse(error, "08006", "the port in the rule's hostDsn takes 1 to 65535");
    if (charset && strcasecmp(charset, "utf8mb4") != 0)
        return host_refuse(error, "08006", "charset in the rule's hostDsn takes only utf8mb4");
    return read_tls(server, error);
}

bool mysql_check_url(const char *text, struct arena *arena, struct host_error *error)
{
    struct server server;

    return read_url(text, arena, &server, error);
}

static bool set_options(const struct mysql_client *client, const struct server *server)
{
    const unsigned timeout = CONNECT_TIMEOUT_SECONDS, no_local_files = 0;
    /* Left to itself, the library takes the host localhost for its default socket. */
    const unsigned protocol = server->socket ? MYSQL_PROTOCOL_SOCKET : MYSQL_PROTOCOL_TCP;
    const my_bool encrypts = server->tls > TLS_DISABLED, verifies = server->tls == TLS_VERIFIED;
    const struct {
        enum mysql_option option;
        const void *value;
    } options[] = {
        {MYSQL_OPT_CONNECT_TIMEOUT, &timeout}, {MYSQL_OPT_LOCAL_INFILE, &no_local_files},
        {MYSQL_OPT_PROTOCOL, &protocol},       {MYSQL_SET_CHARSET_NAME, "utf8mb4"},
        {MYSQL_OPT_SSL_ENFORCE, &encrypts},    {MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verifies},
    };
    int failed = 0;

    for (size_t i = 0; i < COUNT_OF(options); i++)
        failed |= client->mysql_optionsv(client->connection, options[i].option, options[i].value);
    for (size_t i = 0; i < COUNT_OF(tls_options); i++) {
        const char *value = url_option(&server->url, tls_options[i].key);

        if (value)
            failed |= client->mysql_optionsv(client->connection, tls_options[i].option, value);
    }
    return !failed;
}

static bool log_in(struct mysql_client *client, const struct server *server, const char *password,
                   struct host_error *error)
{
    struct mysql_greeting greeting = {client, .requires_tls = server->tls >= TLS_REQUIRED};
    const struct url *url = &server->url;

    /* Without a password, the library would take one from the environment. */
    if (!password)
        password = url->password ? url->password : "";
    bool connected = set_options(client, server);
    if (connected && server->tls > TLS_DISABLED)
        connected = mysql_expect_greeting(&greeting);
    if (connected)
        connected = client->mysql_real_connect(client->connection, url->host, url->user, password,
                                               url->path, server->port, server->socket,
                                               CLIENT_FOUND_ROWS | CLIENT_MULTI_RESULTS) != NULL;
    mysql_forget_greeting();
    /* The library skips the plugin for a server that says it has none. */
    if (connected)
        greeting.lacks_tls = !client->mysql_get_ssl_cipher(client->connection);
    if (greeting.requires_tls && greeting.lacks_tls)
        return host_refuse(error, "08006", MYSQL_OFFERS_NO_TLS);
    if (connected)
        return true;
    host_fail(error, "08006", client->mysql_error(client->connection));
    error->lost = true;
    return false;
}

bool mysql_connect_url(const char *text, const char *password, struct mysql_client *client,
                       struct host_error *error)
{
    struct arena arena = {0};
    struct server server;

    if (!mysql_load_library(client))
        return host_refuse(error, "08006",
                           "a mysql:// or mariadb:// hostDsn needs libmariadb.so.3 on the "
                           "gateway's machine; install Debian's package libmariadb3");
    client->connection = client->mysql_init(NULL);
    if (!client->connection)
        memory_exhausted();
    bool connected = read_url(text, &arena, &server, error);
    if (connected)
        connected = log_in(client, &server, password, error);
    if (!connected)
        client->mysql_close(client->connection);
    arena_free(&arena);
    return connected;
}

struct host *mysql_open(const struct policy_rule *rule, const char *password,
                        struct host_error *error)
{
    struct mysql_client client;
    const struct odbc_offer offer = {.source = rule->host_dsn,
                                     .dbms = "MySQL",
                                     .version = "",
                                     .dialect = DIALECT_MYSQL,
                                     .mysql = &client};

    if (!mysql_connect_url(rule->host_dsn, password, &client, error))
        return NULL;
    return mysql_adopt(&offer, error);
}
