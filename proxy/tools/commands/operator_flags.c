/* Parses the options that the commands on a running gateway share. */
#include "proxy/tools/commands/operator_flags.h"

#include "proxy/common/paths.h"
#include "proxy/tools/commands/commands.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

static const struct option options[] = {
    {"json", no_argument, NULL, FLAG_JSON}, {"watch", no_argument, NULL, FLAG_WATCH},
    {"page", no_argument, NULL, FLAG_PAGE}, {"state", required_argument, NULL, 's'},
    {"help", no_argument, NULL, 'h'},       {0},
};

static int usage_error(const char *name)
{
    fprintf(stderr, "'%s --help' shows how to call it.\n", name);
    return EXIT_USAGE;
}

static int run(const struct operator_command *command, struct operator_request *request)
{
    struct arena arena = {0};
    struct fault fault;

    request->state = paths_state(request->state, &arena);
    bool succeeded = command->run(request, &fault);
    if (succeeded && (fflush(stdout) != 0 || ferror(stdout)))
        succeeded = fault_set(&fault, "58030", "cannot write its output");
    if (!succeeded)
        fprintf(stderr, "%s: %s\n", request->name, fault.message);
    arena_free(&arena);
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}

int operator_flags_run(const struct operator_command *command, int argc, char **argv)
{
    struct operator_request request = {.name = argv[0]};

    for (int flag, index = 0; (flag = getopt_long(argc, argv, "h", options, &index)) != -1;) {
        if (flag == 'h') {
            fputs(command->help, stdout);
            return EXIT_SUCCESS;
        }
        if (flag == '?')
            return usage_error(request.name);
        if (flag == 's') {
            request.state = optarg;
        } else if (command->flags & (unsigned)flag) {
            request.flags |= (unsigned)flag;
        } else {
            fprintf(stderr, "%s: has no option --%s\n", request.name, options[index].name);
            return usage_error(request.name);
        }
    }
    if (argc - optind != (command->operand ? 1 : 0)) {
        fprintf(stderr, "%s: takes %s\n", request.name,
                command->operand ? command->operand : "options only");
        return usage_error(request.name);
    }
    request.operand = argv[optind];
    return run(command, &request);
}
