/* `levee guard`: judges one shell command, from the arguments or from a pre-tool hook's JSON. */
#include "proxy/tools/guard/guard.h"
#include "base/buf.h"
#include "proxy/tools/commands/command_line.h"
#include "proxy/tools/commands/commands.h"
#include "proxy/tools/guard/programs.h"

#include <cJSON.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    /* Hooks take this status as "block", and any other failure as "go on". */
    EXIT_BLOCKED = 2,
    /* The request may be for another tool, and hold a whole file. */
    MAX_REQUEST_BYTES = 64 << 20,
};

static const char help[] =
    "Usage: levee guard [--allow-proxy] -- COMMAND\n"
    "       levee guard [--allow-proxy] < HOOK.json\n"
    "Exits 2, with the reason, if a shell command would start a database client or one of the\n"
    "operator's levee commands, and 0 if not. It never runs the command. It is a guard rail:\n"
    "network isolation is the wall.\n"
    "\n"
    "COMMAND is one argument holding shell text, or a program and its arguments. Without it, the\n"
    "command is read from a pre-tool hook's JSON on standard input.\n"
    "\n"
    "  --allow-proxy  let psql and isql through when plainly aimed at Levee\n"
    "                 (LEVEE_HOST and LEVEE_PORT, else 127.0.0.1:5544)\n"
    "  --help         show this text\n"
    "\n"
    "Examples:\n"
    "  levee guard -- 'cat dump.sql | sudo mysql shop'\n"
    "  levee guard --allow-proxy -- psql -h 127.0.0.1 -p 5544 sales\n"
    "  echo '{\"tool_input\": {\"command\": \"grep psql notes.txt\"}}' | levee guard\n";

/* The first word is shell text. The others are one word each, unless they are operators. */
static void put_word(struct buf *script, const char *word)
{
    if (!script->length || guard_list_has("| |& || & && ; ( )", word)) {
        buf_printf(script, "%s ", word);
        return;
    }
    buf_putc(script, '\'');
    for (; *word; word++)
        buf_put(script, *word == '\'' ? "'\\''" : word, *word == '\'' ? strlen("'\\''") : 1);
    buf_puts(script, "' ");
}

/* Returns false if `command` is there, but neither a string nor an array of them. */
static bool put_command(struct buf *script, const cJSON *command)
{
    const cJSON *word;

    if (cJSON_IsString(command))
        buf_puts(script, command->valuestring);
    if (!cJSON_IsArray(command))
        return !command || cJSON_IsString(command) || cJSON_IsNull(command);
    cJSON_ArrayForEach (word, command) {
        if (!cJSON_IsString(word))
            return false;
        put_word(script, word->valuestring);
    }
    return true;
}

/* cJSON would silently end a string at a NUL. */
static cJSON *parse_object(const char *text)
{
    for (const char *at = text; (at = strchr(at, '\\')) && at[1]; at += 2)
        if (strncmp(at, "\\u0000", strlen("\\u0000")) == 0)
            return NULL;
    cJSON *json = cJSON_ParseWithOpts(text, NULL, true);

    if (cJSON_IsObject(json))
        return json;
    cJSON_Delete(json);
    return NULL;
}

static bool put_hook_command(struct buf *script, const cJSON *request)
{
    const cJSON *input = cJSON_GetObjectItem(request, "tool_input");

    input = input ? input : cJSON_GetObjectItem(request, "toolArgs");
    /* Some hooks send the tool's arguments as JSON inside a string. */
    cJSON *inner = cJSON_IsString(input) ? parse_object(input->valuestring) : NULL;
    const cJSON *holder = inner ? inner : input ? input : request;
    const cJSON *command = cJSON_GetObjectItem(holder, "command");
    bool understood = put_command(script, command ? command : cJSON_GetObjectItem(holder, "cmd"));

    cJSON_Delete(inner);
    return understood;
}

static bool read_hook(struct buf *script)
{
    struct buf input = {.limit = MAX_REQUEST_BYTES};
    char block[BUFSIZ];

    for (size_t length; !input.failed && (length = fread(block, 1, sizeof block, stdin));)
        buf_put(&input, block, length);
    const char *text = buf_text(&input);
    cJSON *request = strlen(text) == input.length ? parse_object(text) : NULL;
    bool understood = request && put_hook_command(script, request);

    cJSON_Delete(request);
    buf_free(&input);
    return understood;
}

static const char *variable_or(const char *name, const char *fallback)
{
    const char *value = getenv(name);

    return value && *value ? value : fallback;
}

static int judge(const char *name, const char *const *words, bool allow_proxy)
{
    struct guard_proxy proxy = {variable_or("LEVEE_HOST", "127.0.0.1"),
                                variable_or("LEVEE_PORT", "5544")};
    struct buf script = {0};
    bool understood = *words || read_hook(&script);
    const char *reason;

    for (; *words; words++)
        put_word(&script, *words);
    if (understood && !script.failed)
        reason = guard_judge(buf_text(&script), allow_proxy ? &proxy : NULL, command_arena());
    else
        reason = "standard input is not a hook's JSON; send an object such as "
                 "{\"tool_input\": {\"command\": \"ls\"}}, or give the command after --";
    if (reason)
        fprintf(stderr, "%s: blocked: %s\n", name, reason);
    buf_free(&script);
    return reason ? EXIT_BLOCKED : EXIT_SUCCESS;
}

int command_guard(int argc, char **argv)
{
    bool allow_proxy = false;
    const struct flag flags[] = {{"allow-proxy", .is_given = &allow_proxy}, {0}};
    struct string_list words = command_parse(argc, argv, help, flags, OPERANDS_END_FLAGS);

    if (!words.count && isatty(STDIN_FILENO))
        command_refuse("give a command after --, or a hook's JSON on standard input");
    return judge(argv[0], words.items, allow_proxy);
}
