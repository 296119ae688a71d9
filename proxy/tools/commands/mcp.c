/* `levee mcp`: the options of the MCP server. */
#include "proxy/tools/commands/command_line.h"
#include "proxy/tools/commands/commands.h"
#include "proxy/tools/mcp/server.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char help[] =
    "Usage: levee mcp [OPTION]...\n"
    "Serve the granted aliases to an MCP client on standard input and output, as the tools\n"
    "db_list, db_schema, db_query and db_execute. It finds the gateway by LEVEE_HOST (a host\n"
    "or socket folder; default 127.0.0.1) and LEVEE_PORT (default 5544).\n"
    "\n"
    "For a gateway that asks who its clients are:\n"
    "  --tls-ca FILE         the authority that signed the gateway's certificate\n"
    "  --tls-cert FILE       this client's certificate\n"
    "  --tls-key FILE        and its key\n"
    "  --identity NAME       this client's name, for SCRAM\n"
    "  --password-file FILE  and its password\n"
    "\n"
    "Examples:\n"
    "  {\"mcpServers\": {\"levee\": {\"command\": \"levee\", \"args\": [\"mcp\"]}}}\n"
    "  echo '{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/list\"}' | levee mcp\n";

int command_mcp(int argc, char **argv)
{
    struct client_settings settings = {.application = "levee mcp"};
    const struct flag flags[] = {
        {"tls-ca", &settings.tls_ca},
        {"tls-cert", &settings.tls_cert},
        {"tls-key", &settings.tls_key},
        {"identity", &settings.identity},
        {"password-file", &settings.password_file},
        {0},
    };

    if (command_parse(argc, argv, help, flags, OPERANDS_ANYWHERE).count)
        command_refuse("it takes no arguments");
    if (isatty(STDIN_FILENO))
        fputs("levee mcp: waiting for an MCP client on standard input; Ctrl-D ends it\n", stderr);
    /* A client that stops reading must take its waiting writes with it. */
    signal(SIGPIPE, SIG_DFL);
    mcp_serve(&settings);
    return EXIT_SUCCESS;
}
