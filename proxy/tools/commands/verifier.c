/* `levee verifier`: turns a client's password into what the --clients file stores. */
#include "proxy/common/scram.h"
#include "proxy/tools/commands/commands.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char help[] =
    "Usage: levee verifier\n"
    "Reads a password from a prompt or standard input, and prints its SCRAM-SHA-256 verifier for\n"
    "the \"scram\" key of the file that 'levee serve --clients' reads.\n"
    "\n"
    "  --help  show this text\n"
    "\n"
    "Example:\n"
    "  openssl rand -base64 24 | tee agent.password | levee verifier\n";

/* Clients normalise other characters (SASLprep) before they hash, and would then not match. */
static bool is_printable_ascii(const char *text)
{
    while (*text >= ' ' && *text <= '~')
        text++;
    return !*text;
}

int command_verifier(int argc, char **argv)
{
    struct arena arena = {0};
    char line[1024] = "";

    if (argc > 1) {
        bool asked = argc == 2 && strcmp(argv[1], "--help") == 0;
        fputs(help, asked ? stdout : stderr);
        return asked ? EXIT_SUCCESS : EXIT_USAGE;
    }
    char *password = isatty(STDIN_FILENO) ? getpass("Password: ") : fgets(line, sizeof line, stdin);
    if (!password)
        password = line;
    password[strcspn(password, "\r\n")] = '\0';

    size_t length = strlen(password);
    bool usable = length && length < sizeof line - 1 && is_printable_ascii(password);
    const char *verifier = usable ? scram_make_verifier(password, &arena) : NULL;
    explicit_bzero(password, length);
    if (verifier)
        puts(verifier);
    else
        fprintf(stderr, "%s: the password must be 1 to 1,000 printable ASCII characters\n",
                argv[0]);
    arena_free(&arena);
    return verifier ? EXIT_SUCCESS : EXIT_FAILURE;
}
