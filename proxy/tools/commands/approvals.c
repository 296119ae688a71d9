/* `levee approvals`. */
#include "proxy/tools/commands/approvals_watch.h"
#include "proxy/tools/commands/card_view.h"
#include "proxy/tools/commands/command_line.h"
#include "proxy/tools/commands/commands.h"
#include "proxy/tools/commands/operator_flags.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static const char approvals_help[] =
    "Usage: levee approvals [--json] [--watch] [--page] [--history] [--standing] [--state DIR]\n"
    "Show the writes that wait for a person.\n"
    "\n"
    "  --watch      show each write as it comes, and ask whether it may run\n"
    "  --json       print a JSON array; with --watch, a line for each change\n"
    "  --page       print the link to the approval page (`levee serve --http`), with its token\n"
    "  --history    show the latest decisions, and what became of each write\n"
    "  --standing   show only the approvals that were given with --for\n"
    "  --state DIR  the gateway's state folder\n"
    "\n"
    "Examples:\n"
    "  levee approvals --watch\n"
    "  xdg-open \"$(levee approvals --page)\"\n";

static bool print_cards(struct control *control, struct fault *fault)
{
    cJSON *overview = overview_fetch(control, 0, OVERVIEW_VISIBLE, fault);
    const cJSON *cards = cJSON_GetObjectItem(overview, "cards"), *card;
    bool shown = overview;

    cJSON_ArrayForEach (card, cards) {
        shown = shown && card_view_print(card, fault);
        putchar('\n');
    }
    if (shown)
        puts(cJSON_GetArraySize(cards) ? "Answer with `levee approve ID` or `levee reject ID`."
                                       : "No write is waiting for approval.");
    if (shown)
        shown = card_view_print_standing(cJSON_GetObjectItem(overview, "standing"), fault);
    cJSON_Delete(overview);
    return shown;
}

static bool print_past(struct control *control, const char *key, struct fault *fault)
{
    cJSON *overview = overview_fetch(control, 0, OVERVIEW_VISIBLE, fault);
    const cJSON *items = cJSON_GetObjectItem(overview, key);
    bool shown = overview;

    if (shown && !cJSON_GetArraySize(items))
        puts("There are none.");
    if (shown)
        shown = (strcmp(key, "standing") ? card_view_print_history
                                         : card_view_print_standing)(items, fault);
    cJSON_Delete(overview);
    return shown;
}

static bool print_json(struct control *control, const char *key, bool follow, struct fault *fault)
{
    struct buf line = {0};
    int64_t seen = 0;
    bool going;

    do {
        cJSON *overview = overview_fetch(control, (uint64_t)seen, OVERVIEW_EXACT, fault);
        const cJSON *cards = cJSON_GetObjectItem(overview, key);

        if (cards)
            overview_put_json(&line, cards);
        going = overview;
        if (going && (line.failed || fputs(buf_text(&line), stdout) < 0 || fflush(stdout) != 0))
            going = fault_set(fault, "58030", "cannot write its output");
        seen = overview_number(cJSON_GetObjectItem(overview, "status"), "revision");
        buf_free(&line);
        cJSON_Delete(overview);
    } while (going && follow);
    return going;
}

/* The token stands in the fragment, which a browser sends to no server and no proxy. */
static bool print_link_to(const char *address, const char *state, struct fault *fault)
{
    const char *path = arena_printf(command_arena(), "%s/" PAGE_TOKEN_FILE, state);
    char token[128];

    FILE *file = fopen(path, "re");
    bool read = file && fgets(token, sizeof token, file);
    if (read)
        printf("http://%s/#token=%s", address, token);
    else
        fault_set(fault, "58030", "cannot read %s: %s", path, strerror(errno));
    if (file)
        fclose(file);
    return read;
}

static bool print_link(struct control *control, const char *state, struct fault *fault)
{
    cJSON *status = overview_fetch_status(control, fault);
    const char *address = overview_string(status, "page");
    bool printed = *address && print_link_to(address, state, fault);

    if (status && !*address)
        fault_set(fault, "55000", "this gateway has no page; start it with --http 127.0.0.1:5545");
    cJSON_Delete(status);
    return printed;
}

static bool list(const struct operator_request *request, struct fault *fault)
{
    struct control control = {0};
    const char *key = request->history ? "decisions" : request->standing ? "standing" : "cards";
    bool succeeded;

    if (!control_connect(&control, request->state, fault))
        return false;
    if (request->page)
        succeeded = print_link(&control, request->state, fault);
    else if (request->json)
        succeeded = print_json(&control, key, request->watch, fault);
    else if (request->history || request->standing)
        succeeded = print_past(&control, key, fault);
    else if (request->watch)
        succeeded = approvals_watch(&control, request->state, fault);
    else
        succeeded = print_cards(&control, fault);
    control_close(&control);
    return succeeded;
}

int command_approvals(int argc, char **argv)
{
    static const struct operator_command command = {
        .help = approvals_help, .last_flag = FLAG_STANDING, .run = list};

    return operator_flags_run(&command, argc, argv);
}
