/* `levee status`: the policy's age, connections by alias and pending approvals. */
#include "proxy/common/overview.h"
#include "proxy/tools/commands/command_line.h"
#include "proxy/tools/commands/commands.h"
#include "proxy/tools/commands/operator_flags.h"
#include "translator/protection.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char help[] = "Usage: levee status [--json] [--state DIR]\n"
                           "Show a running gateway's policy, connections and pending approvals.\n"
                           "Exits 1 if no gateway answers.\n"
                           "\n"
                           "  --json       print one JSON object\n"
                           "  --state DIR  the gateway's state folder\n"
                           "\n"
                           "Examples:\n"
                           "  levee status\n"
                           "  levee status --json | jq .connections\n";

static void put_policy(struct buf *out, const cJSON *policy)
{
    const char *state = overview_string(policy, "state"),
               *source = overview_string(policy, "source");
    const char *rejected = overview_string(policy, "rejectedUpdate");

    if (cJSON_HasObjectItem(policy, "sha256")) {
        buf_printf(out, "Policy     %.12s from %s, loaded ", overview_string(policy, "sha256"),
                   source);
        overview_put_duration(out, overview_number(policy, "ageSeconds"));
        buf_puts(out, " ago\n");
    } else {
        buf_printf(out, "Policy     %s; waiting for %s\n",
                   strcmp(state, "dropped") ? "none yet" : "dropped", source);
    }
    if (!strcmp(state, "grace")) {
        buf_puts(out, "           its source is gone, and it is dropped in ");
        overview_put_duration(out, overview_number(policy, "dropInSeconds"));
        buf_putc(out, '\n');
    }
    if (*rejected)
        buf_printf(out, "           the last update was rejected: %s\n", rejected);
}

static void put_warnings(struct buf *out, const cJSON *policy)
{
    const cJSON *warnings = cJSON_GetObjectItem(policy, "warnings"), *item;
    int64_t more = overview_number(policy, "warningCount") - cJSON_GetArraySize(warnings);

    cJSON_ArrayForEach (item, warnings)
        buf_printf(out, "Warning    %s\n", cJSON_IsString(item) ? item->valuestring : "");
    if (more > 0)
        buf_printf(out, "           and %" PRId64 " more; `levee check` lists them all\n", more);
}

static int alias_width(const cJSON *status)
{
    size_t width = strlen("ALIAS");
    const cJSON *item;

    cJSON_ArrayForEach (item, cJSON_GetObjectItem(status, "aliases"))
        if (strlen(overview_string(item, "alias")) > width)
            width = strlen(overview_string(item, "alias"));
    return (int)width;
}

static void put_lacks(struct buf *out, const cJSON *lacks)
{
    for (enum protection i = 0; i < PROTECTION_COUNT; i++)
        if (*overview_string(lacks, protections[i].key))
            buf_printf(out, "  no %s: %s\n", protections[i].name,
                       overview_string(lacks, protections[i].key));
}

/* Takes the listed aliases out of `connections`, which leaves those without a rule. */
static void put_aliases(struct buf *out, cJSON *status)
{
    cJSON *connections = cJSON_GetObjectItem(status, "connections");
    int width = alias_width(status);
    const cJSON *item;

    buf_printf(out, "\n%-*s  CONNECTIONS  MAY\n", width, "ALIAS");
    cJSON_ArrayForEach (item, cJSON_GetObjectItem(status, "aliases")) {
        const cJSON *verbs = cJSON_GetObjectItem(item, "verbs");

        buf_printf(out, "%-*s  %3" PRId64 " of %-4" PRId64 "  %s", width,
                   overview_string(item, "alias"), overview_number(item, "connections"),
                   overview_number(item, "maxConnections"),
                   cJSON_GetArraySize(verbs) ? "" : "nothing");
        overview_put_list(out, verbs);
        if (cJSON_IsTrue(cJSON_GetObjectItem(item, "writesNeedApproval")))
            buf_puts(out, " (writes need approval)");
        buf_putc(out, '\n');
        put_lacks(out, cJSON_GetObjectItem(item, "lacks"));
        cJSON_DeleteItemFromObject(connections, overview_string(item, "alias"));
    }
    cJSON_ArrayForEach (item, connections)
        buf_printf(out, "%-*s  %3d          (has no rule)\n", width, item->string, item->valueint);
}

static void put_status(struct buf *out, cJSON *status)
{
    const char *not_ready = overview_string(status, "notReadyBecause");

    buf_printf(out, "Gateway    %s%s (levee %s, pid %" PRId64 ", up ",
               *not_ready ? "refusing requests: " : "ready", not_ready,
               overview_string(status, "version"), overview_number(status, "pid"));
    overview_put_duration(out, overview_number(status, "uptimeSeconds"));
    buf_puts(out, ")\nListening  ");
    overview_put_list(out, cJSON_GetObjectItem(status, "listening"));
    buf_putc(out, '\n');
    put_policy(out, cJSON_GetObjectItem(status, "policy"));
    put_warnings(out, cJSON_GetObjectItem(status, "policy"));
    if (*overview_string(status, "rejectedClients"))
        buf_printf(out, "Clients    the last update was rejected: %s\n",
                   overview_string(status, "rejectedClients"));
    if (cJSON_IsTrue(cJSON_GetObjectItem(status, "unattended")))
        buf_puts(out, "Approvals  unattended: writes that need one are refused\n");
    else
        buf_printf(out, "Approvals  %" PRId64 " pending\n",
                   overview_number(status, "pendingApprovals"));
    if (*overview_string(status, "page"))
        buf_printf(out, "Page       http://%s/ (`levee approvals --page` prints the full link)\n",
                   overview_string(status, "page"));
    if (cJSON_GetArraySize(cJSON_GetObjectItem(status, "paused"))) {
        buf_puts(out, "Paused     ");
        overview_put_list(out, cJSON_GetObjectItem(status, "paused"));
        buf_puts(out, " (until `levee resume`)\n");
    }
    if (overview_number(status, "consoles"))
        buf_printf(out, "Consoles   %" PRId64 " open\n", overview_number(status, "consoles"));
    put_aliases(out, status);
}

static bool show_status(const struct operator_request *request, struct fault *fault)
{
    struct control control = {0};
    struct buf out = {0};
    cJSON *status = control_connect(&control, request->state, fault)
                        ? overview_fetch_status(&control, fault)
                        : NULL;

    control_close(&control);
    if (!status)
        return false;
    if (request->json)
        overview_put_json(&out, status);
    else
        put_status(&out, status);
    fputs(arena_keep(command_arena(), &out), stdout);
    cJSON_Delete(status);
    return true;
}

int command_status(int argc, char **argv)
{
    return operator_flags_run(
        &(struct operator_command){.help = help, .last_flag = FLAG_JSON, .run = show_status}, argc,
        argv);
}
