/* Captures a driver's connection by standing between it and mysql_real_connect. */
#include "translator/handles/mariadb.h"

#include <dlfcn.h>
#include <string.h>

/* The thread that cancels makes connections too. */
static _Thread_local struct mysql_client *capturing;
static _Thread_local const char *exact_password;

void mysql_capture_begin(struct mysql_client *client, const char *password)
{
    *client = (struct mysql_client){0};
    capturing = client;
    exact_password = password;
}

bool mysql_capture_end(void)
{
    bool captured = capturing->connection != NULL;

    capturing = NULL;
    exact_password = NULL;
    return captured;
}

static bool find_function(void *library, const char *name, void *slot)
{
    void *function = dlsym(library, name);

    memcpy(slot, &function, sizeof function);
    return function != NULL;
}

/* Fails for MySQL's own client library, whose structures differ: it lacks the mariadb_ names. */
static bool find_functions(void *library, struct mysql_client *client)
{
#define FIND(name) &&find_function(library, #name, &client->name)
    return true MYSQL_CLIENT_FUNCTIONS(FIND);
}

bool mysql_load_library(struct mysql_client *client)
{
    /* It stays loaded, as the connections made with it may last as long as the process. */
    void *library = dlopen("libmariadb.so.3", RTLD_LAZY | RTLD_LOCAL);

    *client = (struct mysql_client){0};
    return library && find_functions(library, client);
}

static bool asks_for_tls(const struct mysql_client *client)
{
    static const enum mysql_option implying[] = {
        MYSQL_OPT_SSL_KEY,    MYSQL_OPT_SSL_CERT,   MYSQL_OPT_SSL_CA,
        MYSQL_OPT_SSL_CAPATH, MYSQL_OPT_SSL_CIPHER,
    };
    my_bool enforced = 1;

    for (size_t i = 0; i < COUNT_OF(implying); i++) {
        const char *value = NULL;

        client->mysql_get_optionv(client->connection, implying[i], &value);
        if (value)
            return true;
    }
    client->mysql_get_optionv(client->connection, MYSQL_OPT_SSL_ENFORCE, &enforced);
    return enforced;
}

/* The executable exports this, so a driver's call comes here first. It goes on to the function
 * that the calling driver was linked with. */
__attribute__((visibility("default"))) MYSQL *
mysql_real_connect(MYSQL *connection, const char *host, const char *user, const char *password,
                   const char *database, unsigned port, const char *socket, unsigned long flags)
{
    __typeof__(mysql_real_connect) *connect;
    MYSQL *connected = NULL;
    Dl_info caller;

    if (!dladdr(__builtin_return_address(0), &caller))
        return NULL;
    void *driver = dlopen(caller.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    if (!driver)
        return NULL;
    struct mysql_client client = {.connection = connection};
    struct mysql_greeting greeting = {&client, .requires_tls = true};
    bool is_captured = capturing && find_functions(driver, &client);
    bool is_ready = find_function(driver, "mysql_real_connect", &connect);

    if (is_ready && is_captured && asks_for_tls(&client))
        is_ready = mysql_expect_greeting(&greeting);
    if (is_ready)
        connected = connect(connection, host, user, exact_password ? exact_password : password,
                            database, port, socket, flags);
    mysql_forget_greeting();
    client.connection = connected;
    client.withheld_login = greeting.lacks_tls;
    if (is_captured)
        *capturing = client;
    dlclose(driver);
    return connected;
}

bool mysql_lacks_tls(const struct mysql_client *client)
{
    return asks_for_tls(client) && !client->mysql_get_ssl_cipher(client->connection);
}

/* These two fields come after `net`, and on either side of `passwd`. */
bool mysql_layout_is_known(const struct mysql_client *client)
{
    MYSQL *connection = client->connection;
    const char *user = NULL, *version = NULL;

    client->mariadb_get_infov(connection, MARIADB_CONNECTION_USER, &user);
    client->mariadb_get_infov(connection, MARIADB_CONNECTION_SERVER_VERSION, &version);
    return version && connection->user == user && connection->server_version == version;
}

const char *mysql_kept_password(const struct mysql_client *client)
{
    return client->connection->passwd;
}

/* libmariadb does not note the count in the packet that ends streamed rows, but keeps the packet.
 */
unsigned mysql_final_warnings(const struct mysql_client *client)
{
    enum { END_OF_ROWS = 0xFE };
    const unsigned char *packet = client->connection->net.read_pos;

    return packet && packet[0] == END_OF_ROWS ? packet[1] | (unsigned)packet[2] << 8 : 0;
}
