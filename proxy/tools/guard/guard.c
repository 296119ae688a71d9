/* Follows each command of a script through its wrappers to the program that it starts. */
#include "proxy/tools/guard/guard.h"

#include "proxy/tools/guard/aim.h"
#include "proxy/tools/guard/programs.h"

#include <string.h>

/* Every other `levee` command is the operator's. */
#define SANDBOX_COMMANDS "mcp odbc-setup guard verifier help -h --help --version"
#define DECLARATIONS "export declare typeset local readonly"

enum {
    MAX_WRAPPERS = 32,
    /* Scripts inside scripts are read again, so their total is limited too. */
    MAX_SCRIPT_BYTES = 16 << 20,
    MAX_SUSPECTS = 256,
};

static const char too_complex[] =
    "the command is too long or nests too deeply to check; split it into simpler ones";

/* A variable whose value would be blocked as a command. */
struct suspect {
    const char *name, *reason;
};

struct guard {
    const struct guard_proxy *proxy;
    struct arena *arena;
    size_t bytes_read;
    struct suspect *suspects;
    size_t suspect_count;
};

/* A command from one of its words on, and how it came to be run. */
struct call {
    const struct shell_command *command;
    size_t at;
    unsigned depth;
    bool redirected; /* so where it connects cannot be told */
};

static const char *judge_script(struct guard *guard, const char *script, struct call from);
static const char *judge_call(struct guard *guard, struct call call);

static const char *word_at(const struct call *call, size_t ahead)
{
    return call->at + ahead < call->command->count ? call->command->words[call->at + ahead].text
                                                   : NULL;
}

static const char *join_words(struct guard *guard, const struct call *call)
{
    size_t size = 1;

    for (size_t i = 0; word_at(call, i); i++)
        size += strlen(word_at(call, i)) + 1;
    char *script = arena_alloc(guard->arena, size), *out = script;

    for (size_t i = 0; word_at(call, i); i++)
        out = stpcpy(stpcpy(out, word_at(call, i)), " ");
    return script;
}

/* ---- Programs ---- */

static const char *client_reason(struct guard *guard, const char *client)
{
    if (guard->proxy && strcmp(client, "psql") == 0)
        return arena_printf(guard->arena,
                            "psql is a database client, and is not plainly aimed at Levee; write "
                            "psql -h %s -p %s ALIAS, without \\connect or \\!",
                            guard->proxy->host, guard->proxy->port);
    if (guard->proxy && guard_list_has("isql iusql", client))
        return arena_printf(guard->arena,
                            "%s is a database client, and is not plainly aimed at Levee; write "
                            "%s levee-ALIAS",
                            client, client);
    return arena_printf(guard->arena,
                        "%s is a database client; reach databases through Levee instead, with its "
                        "MCP tools or a driver that connects to it",
                        client);
}

static const char *judge_levee(const struct call *call)
{
    const char *subcommand = word_at(call, 1), *option = word_at(call, 2);

    if (option && strcmp(option, "--help") == 0 && !word_at(call, 3) &&
        !call->command->words[call->at + 1].expands)
        return NULL;
    if (subcommand ? guard_list_has(SANDBOX_COMMANDS, subcommand) : !call->redirected)
        return NULL;
    return "this levee command is the operator's; ask the operator to run it";
}

/* A program named by an expansion: $(which psql), ${CLIENT:-psql}, or $client after client=psql. */
static const char *judge_expansion(struct guard *guard, const struct call *call, const char *text)
{
    static const char delimiters[] = "$`{}()[]/,:=+'\"|;&<> \t\n";
    char *rest = arena_strdup(guard->arena, text);

    for (char *part; (part = strsep(&rest, delimiters));) {
        part += *part == '-';
        const char *client = *part ? guard_find_client(part, false) : NULL;

        if (client)
            return client_reason(guard, client);
        if (strcmp(part, "levee") == 0)
            return judge_levee(call);
        for (size_t i = 0; *part && i < guard->suspect_count; i++)
            if (strcmp(part, guard->suspects[i].name) == 0)
                return guard->suspects[i].reason;
    }
    return NULL;
}

/* The file's own name. A slash inside a substitution that ends the word starts no such name. */
static const char *program_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash && !strpbrk(slash, ")}`") ? slash + 1 : path;
}

/* ---- Variables ---- */

static const char *note_value(struct guard *guard, const struct call *call, const char *name,
                              const char *value)
{
    const char *reason = judge_script(guard, value, *call);

    if (!reason || reason == too_complex || guard->suspect_count == MAX_SUSPECTS)
        return reason ? too_complex : NULL;
    *ARENA_PUSH(guard->arena, guard->suspects, guard->suspect_count) =
        (struct suspect){name, reason};
    return NULL;
}

/* Moves past NAME=value words. */
static const char *note_assignments(struct guard *guard, struct call *call)
{
    const char *reason = NULL;

    for (const char *word; !reason && (word = word_at(call, 0)); call->at++) {
        size_t length = shell_assigned_name(word);

        if (!length)
            break;
        reason =
            note_value(guard, call, arena_copy(guard->arena, word, length), strchr(word, '=') + 1);
    }
    return reason;
}

/* The shell's own commands that give a name a value. */
static const char *judge_definitions(struct guard *guard, struct call call, const char *program)
{
    const char *reason = NULL, *loop_variable = word_at(&call, 1);

    for (call.at++; !reason && word_at(&call, 0); call.at++) {
        const char *word = word_at(&call, 0);

        if (strcmp(program, "for") == 0)
            reason = word == loop_variable ? NULL : note_value(guard, &call, loop_variable, word);
        else if (strcmp(program, "alias") == 0)
            reason = strchr(word, '=') ? judge_script(guard, strchr(word, '=') + 1, call) : NULL;
        else
            reason = note_assignments(guard, &call);
    }
    return reason;
}

/* ---- Wrappers ---- */

static const char *judge_find(struct guard *guard, struct call call)
{
    const char *reason = NULL;

    call.redirected = true;
    while (!reason && word_at(&call, 0)) {
        bool executes = guard_list_has("-exec -execdir -ok -okdir", word_at(&call, 0));
        struct shell_command action = {.words = call.command->words + ++call.at};

        for (; executes && word_at(&call, 0) && !guard_list_has("; +", word_at(&call, 0));
             call.at++)
            action.count++;
        reason = judge_call(guard, (struct call){&action, 0, call.depth, true});
    }
    return reason;
}

/* The script of a shell that was given none: a here-document, or what echo or cat pipes in. */
static const char *judge_input(struct guard *guard, const struct call *call)
{
    const struct shell_command *source = call->command->piped;

    if (call->command->input || !source)
        return call->command->input ? judge_script(guard, call->command->input, *call) : NULL;
    if (source->input || !source->count || !guard_list_has("echo printf", source->words[0].text))
        return source->input ? judge_script(guard, source->input, *call) : NULL;
    struct call printed = {source, 1};

    while (word_at(&printed, 0) && strchr("-%", *word_at(&printed, 0)))
        printed.at++;
    char *script = arena_strdup(guard->arena, join_words(guard, &printed));

    for (char *escape = script; (escape = strstr(escape, "\\n"));)
        escape[0] = escape[1] = '\n';
    return judge_script(guard, script, *call);
}

struct options {
    const char *script;
    bool idle;
    bool takes_script; /* sh -c: the first operand is one */
};

/* Returns whether the option takes a value, which is `attached` or else the next word. */
static bool read_option(const struct wrapper *wrapper, struct call *call, const char *option,
                        const char *attached, struct options *options)
{
    bool is_script = guard_list_has(wrapper->script_options, option);

    options->idle |= guard_list_has(wrapper->idle_options, option);
    if (!is_script && !guard_list_has(wrapper->value_options, option)) {
        options->takes_script |= wrapper->is_shell && strcmp(option, "-c") == 0;
        return false;
    }
    call->at += !attached;
    if (is_script)
        options->script = attached ? attached : word_at(call, 0);
    return true;
}

static void read_options(struct guard *guard, const struct wrapper *wrapper, struct call *call,
                         struct options *options)
{
    const char *word = word_at(call, 0), *equals = strchr(word, '=');

    if (word[1] == '-' || guard_list_has(wrapper->value_options, word)) {
        size_t length = equals ? (size_t)(equals - word) : strlen(word);

        read_option(wrapper, call, arena_copy(guard->arena, word, length),
                    equals ? equals + 1 : NULL, options);
        return;
    }
    for (const char *letter = word + 1; *letter; letter++)
        if (read_option(wrapper, call, (char[]){'-', *letter, '\0'}, letter[1] ? letter + 1 : NULL,
                        options))
            return;
}

/* Moves to the wrapped command. Returns false if there is none to be had. */
static bool read_wrapper(struct guard *guard, const struct wrapper *wrapper, struct call *call,
                         struct options *options)
{
    bool needs_subcommand = wrapper->subcommands;
    unsigned operands = wrapper->operands;

    for (call->at++; word_at(call, 0); call->at++) {
        const char *word = word_at(call, 0);

        if (word[0] == '-' || (wrapper->is_shell && word[0] == '+'))
            read_options(guard, wrapper, call, options);
        else if (needs_subcommand && guard_list_has(wrapper->subcommands, word))
            needs_subcommand = false;
        else if (needs_subcommand && !guard_list_has("compose container tool", word))
            return false;
        else if (!needs_subcommand && operands)
            operands--;
        else if (!needs_subcommand && wrapper->wraps != WRAPS_OPTION)
            break;
    }
    return !options->idle;
}

static const char *judge_wrapper(struct guard *guard, const struct wrapper *wrapper,
                                 struct call call)
{
    struct options options = {0};

    call.redirected |= wrapper->redirects;
    if (!read_wrapper(guard, wrapper, &call, &options))
        return NULL;
    const char *script = options.takes_script ? word_at(&call, 0) : options.script;
    const char *reason = script ? judge_script(guard, script, call) : NULL;

    if (reason || options.takes_script)
        return reason;
    if (!word_at(&call, 0) || strcmp(word_at(&call, 0), "/dev/stdin") == 0)
        return wrapper->is_shell && !script ? judge_input(guard, &call) : NULL;
    if (wrapper->wraps == WRAPS_SCRIPT)
        return judge_script(guard, join_words(guard, &call), call);
    return wrapper->wraps == WRAPS_COMMAND ? judge_call(guard, call) : NULL;
}

/* Moves to the word that names an interpreter's script or module. Returns that name, or NULL. */
static const char *read_interpreter(const struct interpreter *interpreter, struct call *call)
{
    for (call->at++; word_at(call, 0) && word_at(call, 0)[0] == '-'; call->at++) {
        for (const char *letter = word_at(call, 0) + 1; *letter && *letter != '-'; letter++) {
            bool is_module = *letter == interpreter->module_letter;

            if (strchr(interpreter->code_letters, *letter))
                return NULL;
            if (!is_module && !strchr(interpreter->value_letters, *letter))
                continue;
            call->at += !letter[1];
            if (is_module)
                return letter[1] ? letter + 1 : word_at(call, 0);
            break;
        }
    }
    return word_at(call, 0);
}

static const char *judge_interpreter(struct guard *guard, const struct interpreter *interpreter,
                                     struct call call)
{
    const char *script = read_interpreter(interpreter, &call);
    const char *program = script ? guard_find_script(program_name(script)) : NULL;

    if (!program)
        return NULL;
    struct shell_command run = *call.command;
    run.count -= call.at;
    run.words = arena_array(guard->arena, run.count, sizeof *run.words);
    memcpy(run.words, call.command->words + call.at, run.count * sizeof *run.words);
    run.words[0] = (struct shell_word){program};
    return judge_call(guard, (struct call){&run, 0, call.depth, call.redirected});
}

/* ---- Commands ---- */

static const char *judge_call(struct guard *guard, struct call call)
{
    if (++call.depth > MAX_WRAPPERS)
        return too_complex;
    const char *reason = note_assignments(guard, &call);

    if (reason || !word_at(&call, 0))
        return reason;
    const struct shell_word *word = &call.command->words[call.at];
    const char *program = program_name(word->text);
    const char *client = guard_find_client(program, word->globs);
    const struct wrapper *wrapper = guard_find_wrapper(program);
    const struct interpreter *interpreter = guard_find_interpreter(program);
    size_t argument_count = call.command->count - call.at - 1;
    const char *console = guard_find_console(program, word + 1, argument_count);

    if ((client || word->expands) &&
        guard_only_asks(client ? client : "", word + 1, argument_count))
        return NULL;
    if (console)
        return client_reason(guard, arena_printf(guard->arena, "%s %s", program, console));
    if (interpreter)
        return judge_interpreter(guard, interpreter, call);
    if (client && guard->proxy && !call.redirected &&
        guard_aims_at_proxy(client, call.command, call.at, guard->proxy, guard->arena))
        return NULL;
    if (client)
        return client_reason(guard, client);
    if (wrapper)
        return judge_wrapper(guard, wrapper, call);
    if (strcmp(program, "levee") == 0)
        return judge_levee(&call);
    if (strcmp(program, "find") == 0)
        return judge_find(guard, call);
    if (guard_list_has("for alias " DECLARATIONS, program))
        return judge_definitions(guard, call, program);
    return word->expands ? judge_expansion(guard, &call, program) : NULL;
}

static const char *judge_script(struct guard *guard, const char *script, struct call from)
{
    const struct shell_command *command;
    const char *reason = NULL;

    guard->bytes_read += strlen(script);
    if (guard->bytes_read > MAX_SCRIPT_BYTES || !shell_parse(script, guard->arena, &command))
        return too_complex;
    for (; command && !reason; command = command->next)
        reason = judge_call(guard, (struct call){command, 0, from.depth, from.redirected});
    return reason;
}

const char *guard_judge(const char *script, const struct guard_proxy *proxy, struct arena *arena)
{
    /* These would send psql elsewhere, however its own command line reads. */
    static const char *const overrides[] = {"PGHOSTADDR", "PGSERVICE",
                                            "LEVEE_HOST=", "LEVEE_PORT="};
    struct guard guard = {proxy, arena};
    struct call call = {0};

    for (size_t i = 0; i < COUNT_OF(overrides); i++)
        call.redirected |= strstr(script, overrides[i]) != NULL;
    return judge_script(&guard, script, call);
}
