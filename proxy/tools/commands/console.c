/* `levee console`: becomes psql, on the socket in the state folder that only the operator reaches.
 */
#include "policy/policy.h"
#include "proxy/common/paths.h"
#include "proxy/tools/commands/commands.h"

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#define CONSOLE_PORT "5544"
#define CONSOLE_SOCKET ".s.PGSQL." CONSOLE_PORT

enum { DEFAULT_ROWS = 500, MAX_ROWS = 100000 };

static const char help[] =
    "Usage: levee console ALIAS [OPTION]... [-- PSQL-OPTION...]\n"
    "Open psql on an alias as the operator. The agent's verbs, tables and approvals do not\n"
    "apply, but readOnly does, and every statement is audited.\n"
    "\n"
    "  --state DIR        the gateway's state folder\n"
    "  --max-rows N       rows in a result (default 500, at most 100000)\n"
    "  -c, --command SQL  run SQL and exit; may be repeated\n"
    "\n"
    "Examples:\n"
    "  levee console sales\n"
    "  levee console sales --max-rows 50000 -c 'SELECT * FROM orders' -- --csv\n";

static const struct option options[] = {
    {"state", required_argument, NULL, 's'},
    {"max-rows", required_argument, NULL, 'm'},
    {"command", required_argument, NULL, 'c'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

static int usage_error(const char *problem)
{
    fprintf(stderr, "%sTry 'levee console --help'.\n", problem);
    return EXIT_USAGE;
}

/* The state folder as libpq can take it for a host: absolute, short, and without a comma. */
static const char *socket_folder(const char *state, struct arena *arena)
{
    int folder = open(state, O_PATH | O_DIRECTORY);

    if (folder < 0 || faccessat(folder, CONSOLE_SOCKET, W_OK, 0))
        return NULL;
    if (state[0] != '/' || strchr(state, ',') ||
        strlen(state) + sizeof "/" CONSOLE_SOCKET > sizeof((struct sockaddr_un){0}).sun_path)
        return arena_printf(arena, "/proc/self/fd/%d", folder);
    close(folder);
    return state;
}

/* Returns only if it fails. */
static void become_psql(const char *state, const char *alias, long rows, char **words,
                        struct arena *arena)
{
    /* Each would lead psql somewhere else, or make it ask what the console cannot answer. */
    static const char *const steering[] = {"PGHOSTADDR",           "PGSERVICE",
                                           "PGTARGETSESSIONATTRS", "PGCHANNELBINDING",
                                           "PGGSSENCMODE",         "PGREQUIREAUTH"};
    const char *host = socket_folder(state, arena);

    if (!host) {
        fprintf(stderr,
                "levee console: no gateway can be reached in %s (%s); start 'levee serve', name "
                "its folder with --state, and run this as its user\n",
                state, strerror(errno));
        return;
    }
    for (size_t i = 0; i < COUNT_OF(steering); i++)
        unsetenv(steering[i]);
    setenv("PGHOST", host, true);
    setenv("PGPORT", CONSOLE_PORT, true);
    setenv("PGUSER", "operator", true);
    setenv("PGDATABASE", alias, true);
    setenv("PGOPTIONS", arena_printf(arena, "-c levee.max_rows=%ld", rows), true);
    execvp(words[0], words);
    fprintf(stderr, "levee console: cannot run psql (%s); install postgresql-client\n",
            strerror(errno));
}

static int console(int argc, char **argv, struct arena *arena)
{
    char **words = arena_array(arena, 2 * (size_t)argc + 1, sizeof *words), **word = words, *end;
    const char *state = NULL;
    long rows = DEFAULT_ROWS;

    *word++ = arena_strdup(arena, "psql");
    for (int option; (option = getopt_long(argc, argv, "hc:", options, NULL)) != -1;) {
        switch (option) {
        case 's':
            state = optarg;
            break;
        case 'm':
            rows = strtol(optarg, &end, 10);
            if (*end || rows < 1 || rows > MAX_ROWS)
                return usage_error("levee console: --max-rows takes a number from 1 to 100000\n");
            break;
        case 'c':
            *word++ = arena_printf(arena, "--command=%s", optarg);
            break;
        case 'h':
            fputs(help, stdout);
            return EXIT_SUCCESS;
        default:
            return usage_error("");
        }
    }
    if (optind == argc || !policy_valid_alias(argv[optind]))
        return usage_error(
            "levee console: name an alias of the policy; 'levee check' lists them\n");
    if (optind + 1 < argc && argv[optind + 1][0] != '-')
        return usage_error("levee console: it takes one alias; SQL goes after -c\n");
    for (int i = optind + 1; i < argc; i++)
        *word++ = argv[i];
    become_psql(paths_state(state, arena), argv[optind], rows, words, arena);
    return EXIT_FAILURE;
}

int command_console(int argc, char **argv)
{
    struct arena arena = {0};
    int status = console(argc, argv, &arena);

    arena_free(&arena);
    return status;
}
