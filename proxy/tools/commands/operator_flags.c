/* Parses the options that the commands on a running gateway share. */
#include "proxy/tools/commands/operator_flags.h"

#include "proxy/common/paths.h"
#include "proxy/tools/commands/command_line.h"
#include "proxy/tools/commands/commands.h"

#include <stdio.h>
#include <stdlib.h>

int operator_flags_run(const struct operator_command *command, int argc, char **argv)
{
    struct operator_request request = {0};
    struct fault fault;
    const struct flag flags[] = {
        {"state", &request.state},
        {"json", .is_given = &request.json},
        {"watch", .is_given = &request.watch},
        {"page", .is_given = &request.page},
        {"history", .is_given = &request.history},
        {"standing", .is_given = &request.standing},
        {0},
    };

    struct string_list operands =
        command_parse(argc, argv, command->help, flags, OPERANDS_ANYWHERE);
    for (const struct flag *flag = &flags[command->last_flag + 1]; flag->name; flag++)
        if (*flag->is_given)
            command_refuse(arena_printf(command_arena(), "has no option --%s", flag->name));
    if (operands.count != (command->operand ? 1 : 0))
        command_refuse(arena_printf(command_arena(), "takes %s",
                                    command->operand ? command->operand : "options only"));
    request.operand = operands.items[0];
    request.state = paths_state(request.state, command_arena());
    if (command->run(&request, &fault))
        return EXIT_SUCCESS;
    fprintf(stderr, "%s: %s\n", argv[0], fault.message);
    return EXIT_FAILURE;
}
