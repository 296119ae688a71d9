/* The `levee` binary: picks the subcommand. */
#include "base/macros.h"
#include "base/memory.h"
#include "proxy/tools/commands/commands.h"

#include <cJSON.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct command {
    const char *heading; /* starts a group in the help */
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"The gateway", "serve", command_serve, "run the gateway"},
    {NULL, "verifier", command_verifier, "hash a client's password for --clients"},
    {"Policy", "check", command_check, "validate a policy, or dry-run a statement against it"},
    {NULL, "add", command_add, "add a database to the policy"},
    {NULL, "doctor", command_doctor, "test each alias and its host login's rights"},
    {NULL, "scan", command_scan, "suggest masks for an alias's sensitive columns"},
    {NULL, "push", command_push, "feed a policy to a running gateway"},
    {"Operating", "status", command_status, "show the policy's age, connections and approvals"},
    {NULL, "approvals", command_approvals, "list or answer the writes that wait"},
    {NULL, "approve", command_approve, "let one waiting write run"},
    {NULL, "reject", command_reject, "refuse one waiting write"},
    {NULL, "revoke", command_revoke, "end an approval that was given for a time"},
    {NULL, "sessions", command_sessions, "list the connections and their running statements"},
    {NULL, "kill", command_kill, "end one connection and its query"},
    {NULL, "pause", command_pause, "stop serving an alias"},
    {NULL, "resume", command_resume, "serve a paused alias again"},
    {NULL, "audit", command_audit, "read, sum up or verify the audit trail"},
    {NULL, "console", command_console, "open psql on an alias as the operator"},
    {"In the sandbox", "mcp", command_mcp, "serve the granted aliases as MCP tools"},
    {NULL, "odbc-setup", command_odbc_setup, "register the ODBC driver and its data sources"},
    {NULL, "guard", command_guard, "block shell commands that start a database client"},
};

static void print_help(FILE *out)
{
    fputs("Usage: levee COMMAND [OPTION]...\n"
          "A database gateway for sandboxed AI agents.\n",
          out);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (commands[i].heading)
            fprintf(out, "\n%s:\n", commands[i].heading);
        fprintf(out, "  %-12s%s\n", commands[i].name, commands[i].summary);
    }
    fputs("\nExamples:\n"
          "  levee add sales postgresql://agent@db/sales\n"
          "  levee serve\n"
          "  psql -h 127.0.0.1 -p 5544 sales\n"
          "\n'levee COMMAND --help' lists a command's options; 'levee --version' the version.\n",
          out);
}

/* cJSON would leave out the member that it has no memory for, and give a short answer. */
static void *allocate_json(size_t size)
{
    return memory_resize(NULL, 1, size);
}

static int run(const struct command *command, int argc, char **argv)
{
    static char name[32];

    snprintf(name, sizeof name, "levee %s", command->name);
    argv[0] = name;
    cJSON_InitHooks(&(cJSON_Hooks){allocate_json, free});
    int status = command->run(argc, argv);
    if (status != EXIT_SUCCESS || (fflush(stdout) == 0 && !ferror(stdout)))
        return status;
    fprintf(stderr, "%s: cannot write its output\n", name);
    return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
        print_help(stdout);
        return EXIT_SUCCESS;
    }
    if (!strcmp(argv[1], "--version")) {
        puts("levee " LEVEE_VERSION);
        return EXIT_SUCCESS;
    }
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (!strcmp(argv[1], commands[i].name))
            return run(&commands[i], argc - 1, argv + 1);
    fputs("levee: unknown command; 'levee --help' lists them\n", stderr);
    return EXIT_USAGE;
}
