/* `levee console`: becomes psql, on the socket in the state folder that only the operator reaches.
 */
#include "policy/policy.h"
#include "proxy/common/paths.h"
#include "proxy/tools/commands/command_line.h"
#include "proxy/tools/commands/commands.h"

#include <errno.h>
#include <fcntl.h>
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

static const char *parse_rows(const char *text, void *target)
{
    long *rows = target;
    char *end;

    *rows = strtol(text, &end, 10);
    return *end || *rows < 1 || *rows > MAX_ROWS ? "a number from 1 to 100000" : NULL;
}

int command_console(int argc, char **argv)
{
    struct arena *arena = command_arena();
    char **words = arena_array(arena, (size_t)argc + 1, sizeof *words), **word = words;
    struct string_list statements = {0};
    const char *state = NULL;
    long rows = DEFAULT_ROWS;
    const struct flag flags[] = {
        {"state", &state},
        {"max-rows", .parse = parse_rows, &rows},
        {"command", .list = &statements, .letter = 'c'},
        {0},
    };
    struct string_list operands = command_parse(argc, argv, help, flags, OPERANDS_ANYWHERE);

    if (!operands.count || !policy_valid_alias(operands.items[0]))
        command_refuse("name an alias of the policy; 'levee check' lists them");
    if (operands.count > 1 && operands.items[1][0] != '-')
        command_refuse("it takes one alias; SQL goes after -c");
    *word++ = arena_strdup(arena, "psql");
    for (size_t i = 0; i < statements.count; i++)
        *word++ = arena_printf(arena, "--command=%s", statements.items[i]);
    for (size_t i = 1; i < operands.count; i++)
        *word++ = arena_strdup(arena, operands.items[i]);
    become_psql(paths_state(state, arena), operands.items[0], rows, words, arena);
    return EXIT_FAILURE;
}
