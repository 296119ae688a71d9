/* Reads a command's flags from a table, with getopt_long. */
#include "proxy/tools/commands/command_line.h"

#include "proxy/tools/commands/commands.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

/* getopt_long returns a flag without a letter as this plus its place in the table. */
enum { FIRST_CODE = 256 };

static struct arena arena;
static const char *command;

struct arena *command_arena(void)
{
    return &arena;
}

void command_refuse(const char *problem)
{
    if (problem)
        fprintf(stderr, "%s: %s\n", command, problem);
    fprintf(stderr, "Try '%s --help'.\n", command);
    exit(EXIT_USAGE);
}

static void take(const struct flag *flag, const char *value)
{
    const char *expected = flag->parse ? flag->parse(value, flag->target) : NULL;

    if (expected)
        command_refuse(arena_printf(&arena, "--%s takes %s", flag->name, expected));
    if (flag->text)
        *flag->text = value;
    if (flag->list)
        *ARENA_PUSH(&arena, flag->list->items, flag->list->count) = value;
    if (flag->is_given)
        *flag->is_given = true;
}

struct string_list command_parse(int argc, char **argv, const char *help, const struct flag *flags,
                                 enum operands operands)
{
    const char *letters = operands == OPERANDS_END_FLAGS ? "+h" : "h";
    struct option *options = NULL;
    size_t count = 0;

    command = argv[0];
    for (const struct flag *flag = flags; flag->name; flag++) {
        bool has_value = flag->text || flag->list || flag->parse;
        int code = flag->letter ? flag->letter : FIRST_CODE + (int)count;

        *ARENA_PUSH(&arena, options, count) = (struct option){flag->name, has_value, NULL, code};
        if (flag->letter)
            letters = arena_printf(&arena, "%s%c%s", letters, code, has_value ? ":" : "");
    }
    *ARENA_PUSH(&arena, options, count) = (struct option){"help", no_argument, NULL, 'h'};
    *ARENA_PUSH(&arena, options, count) = (struct option){0};
    for (int code; (code = getopt_long(argc, argv, letters, options, NULL)) != -1;) {
        if (code == '?')
            command_refuse(NULL);
        if (code == 'h') {
            fputs(help, stdout);
            exit(EXIT_SUCCESS);
        }
        for (size_t i = 0; flags[i].name; i++)
            if (options[i].val == code)
                take(&flags[i], optarg);
    }
    return (struct string_list){(const char **)argv + optind, (size_t)(argc - optind)};
}
