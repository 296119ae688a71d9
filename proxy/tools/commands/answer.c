/* `levee approve`, `levee reject` and `levee revoke`. */
#include "proxy/common/control.h"
#include "proxy/common/paths.h"
#include "proxy/tools/commands/command_line.h"
#include "proxy/tools/commands/commands.h"

#include <stdio.h>
#include <stdlib.h>

static const char approve_help[] =
    "Usage: levee approve [--transaction | --for TIME] [--state DIR] ID\n"
    "Let one waiting write run. `levee approvals` shows the ids.\n"
    "\n"
    "  --transaction  let the rest of its transaction run too, and ask again at COMMIT\n"
    "  --for TIME     for that long (90s, 10m, 2h), also approve this client's further\n"
    "                 writes with the same verbs on the same tables\n"
    "  --state DIR    the gateway's state folder\n"
    "\n"
    "Examples:\n"
    "  levee approve 3f9c27a1d4\n"
    "  levee approve 3f9c27a1d4 --for 10m\n";

static const char reject_help[] = "Usage: levee reject [--reason TEXT] [--state DIR] ID\n"
                                  "Refuse one waiting write. `levee approvals` shows the ids.\n"
                                  "\n"
                                  "  --reason TEXT  tell the agent why\n"
                                  "  --state DIR    the gateway's state folder\n"
                                  "\n"
                                  "Example:\n"
                                  "  levee reject 3f9c27a1d4 --reason 'only the orders of 2019'\n";

static const char revoke_help[] =
    "Usage: levee revoke [--state DIR] ID\n"
    "End an approval that was given with --for. `levee approvals` shows the ids.\n"
    "\n"
    "  --state DIR  the gateway's state folder\n"
    "\n"
    "Example:\n"
    "  levee revoke 3f9c27a1d4\n";

static const char *parse_id(int argc, char **argv, const char *help, const struct flag *flags,
                            const char *expected)
{
    struct string_list operands = command_parse(argc, argv, help, flags, OPERANDS_ANYWHERE);

    if (operands.count != 1)
        command_refuse(expected);
    return operands.items[0];
}

/* Without an answer, it revokes. Returns the exit status. */
static int send_answer(const char *command, const char *state, const char *id,
                       const struct answer *answer)
{
    struct control control = {0};
    struct control_result result = {0};
    struct fault fault;
    bool is_heard = control_connect(&control, paths_state(state, command_arena()), &fault);

    if (is_heard)
        is_heard = answer ? control_decide(&control, id, answer, &result, &fault)
                          : control_revoke(&control, id, &result, &fault);
    if (!result.succeeded)
        fprintf(stderr, "%s: %s\n", command, is_heard ? result.text : fault.message);
    else if (answer)
        printf("%s %s\n", id, result.text);
    else
        puts(result.text);
    control_close(&control);
    return result.succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}

int command_approve(int argc, char **argv)
{
    struct answer answer = {ANSWER_ONCE};
    const char *state = NULL;
    bool whole_transaction = false;
    const struct flag flags[] = {
        {"state", &state},
        {"transaction", .is_given = &whole_transaction},
        {"for", .parse = answer_parse_duration, &answer.for_ms},
        {0},
    };
    const char *id = parse_id(argc, argv, approve_help, flags, "takes the ID of one waiting write");

    if (whole_transaction && answer.for_ms)
        command_refuse("takes --transaction or --for, not both");
    if (whole_transaction)
        answer.kind = ANSWER_TRANSACTION;
    if (answer.for_ms)
        answer.kind = ANSWER_STANDING;
    return send_answer(argv[0], state, id, &answer);
}

int command_reject(int argc, char **argv)
{
    struct answer answer = {ANSWER_NO};
    const char *state = NULL;
    const struct flag flags[] = {{"state", &state}, {"reason", &answer.reason}, {0}};
    const char *id = parse_id(argc, argv, reject_help, flags, "takes the ID of one waiting write");

    return send_answer(argv[0], state, id, &answer);
}

int command_revoke(int argc, char **argv)
{
    const char *state = NULL;
    const struct flag flags[] = {{"state", &state}, {0}};
    const char *id =
        parse_id(argc, argv, revoke_help, flags, "takes the ID of one standing approval");

    return send_answer(argv[0], state, id, NULL);
}
