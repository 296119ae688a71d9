/*
 * Decides on TLS between the server's greeting and the client's first packet. Once libmariadb is
 * asked for TLS it takes the connection for encrypted, also with a server that offers none, and
 * caching_sha2_password then sends the password as plain text. An authentication plugin is the only
 * code that the library calls at that moment. This one authenticates nobody, so the server goes on
 * to name the login's real plugin.
 */
#include "translator/handles/mariadb.h"

#include <mysql/plugin_auth.h>
#include <stddef.h>

/* These stand in mysql/client_plugin.h, which includes a header that Debian does not ship. */
enum { AUTHENTICATION_PLUGIN = 2, AUTHENTICATION_INTERFACE = 0x0100 };
struct authentication_plugin {
    struct st_mysql_client_plugin header;
    int (*authenticate_user)(MYSQL_PLUGIN_VIO *, MYSQL *);
};

/* A plugin gets no context. The thread that cancels makes connections too. */
static _Thread_local struct mysql_greeting *expected;

static int read_greeting(MYSQL_PLUGIN_VIO *channel, MYSQL *connection)
{
    /* The library is reconnecting by itself, which would lose the session's settings too. */
    if (!expected)
        return CR_ERROR;
    const struct mysql_client *client = expected->client;
    unsigned long capabilities = 0;
    const my_bool off = 0;
    unsigned char *reply;

    client->mariadb_get_infov(connection, MARIADB_CONNECTION_SERVER_CAPABILITIES, &capabilities);
    expected->lacks_tls = !(capabilities & CLIENT_SSL);
    if (expected->lacks_tls && expected->requires_tls)
        return CR_ERROR;
    if (expected->lacks_tls && client->mysql_optionsv(connection, MYSQL_OPT_SSL_ENFORCE, &off) != 0)
        return CR_ERROR;
    /* The library takes a request for another plugin from here, although the read reports it as a
     * failure. */
    return channel->read_packet(channel, &reply) < 0 ? CR_ERROR : CR_OK_HANDSHAKE_COMPLETE;
}

bool mysql_expect_greeting(struct mysql_greeting *greeting)
{
    static struct authentication_plugin plugin = {
        .header = {AUTHENTICATION_PLUGIN, AUTHENTICATION_INTERFACE, "levee_greeting"},
        .authenticate_user = read_greeting,
    };
    const struct mysql_client *client = greeting->client;

    expected = greeting;
    /* This fails for a plugin that is registered already. Without the plugin, connecting fails. */
    (void)client->mysql_client_register_plugin(client->connection, &plugin.header);
    return client->mysql_optionsv(client->connection, MYSQL_DEFAULT_AUTH, plugin.header.name) == 0;
}

void mysql_forget_greeting(void)
{
    expected = NULL;
}
