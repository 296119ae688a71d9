/* `levee mcp`: the options of the MCP server. */
#include "proxy/tools/commands/commands.h"
#include "proxy/tools/mcp/server.h"

#include <getopt.h>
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

static const struct option options[] = {
    {"tls-ca", required_argument, NULL, 'a'},
    {"tls-cert", required_argument, NULL, 'c'},
    {"tls-key", required_argument, NULL, 'k'},
    {"identity", required_argument, NULL, 'i'},
    {"password-file", required_argument, NULL, 'p'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

int command_mcp(int argc, char **argv)
{
    struct client_settings settings = {.application = "levee mcp"};

    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        switch (option) {
        case 'a':
            settings.tls_ca = optarg;
            break;
        case 'c':
            settings.tls_cert = optarg;
            break;
        case 'k':
            settings.tls_key = optarg;
            break;
        case 'i':
            settings.identity = optarg;
            break;
        case 'p':
            settings.password_file = optarg;
            break;
        case 'h':
            fputs(help, stdout);
            return EXIT_SUCCESS;
        default:
            fputs("Try 'levee mcp --help'.\n", stderr);
            return EXIT_USAGE;
        }
    }
    if (optind < argc) {
        fputs("levee mcp: it takes no arguments; see 'levee mcp --help'\n", stderr);
        return EXIT_USAGE;
    }
    if (isatty(STDIN_FILENO))
        fputs("levee mcp: waiting for an MCP client on standard input; Ctrl-D ends it\n", stderr);
    /* A client that stops reading must take its waiting writes with it. */
    signal(SIGPIPE, SIG_DFL);
    mcp_serve(&settings);
    return EXIT_SUCCESS;
}
