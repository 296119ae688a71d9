/* `levee sessions`, `levee kill`, `levee pause` and `levee resume`. */
#include "proxy/common/overview.h"
#include "proxy/tools/commands/command_line.h"
#include "proxy/tools/commands/commands.h"
#include "proxy/tools/commands/operator_flags.h"
#include "proxy/tools/commands/table.h"

#include <stdio.h>
#include <string.h>

#define STATE_HELP "  --state DIR  the gateway's state folder\n\n"

static const char sessions_help[] =
    "Usage: levee sessions [--json] [--state DIR]\n"
    "List the open connections, and the statement that each is running.\n"
    "\n"
    "  --json       print a JSON array\n" STATE_HELP "Example:\n"
    "  levee sessions --json | jq -r '.[] | select(.alias == \"sales\") | .session'\n";

static const char kill_help[] =
    "Usage: levee kill [--state DIR] SESSION\n"
    "End one connection and its query, and roll back its transaction. `levee sessions`\n"
    "shows the ids. The client may connect again; `levee pause` keeps it out.\n"
    "\n" STATE_HELP "Example:\n"
    "  levee kill 5c1e09ab-17\n";

static const char pause_help[] =
    "Usage: levee pause [--state DIR] ALIAS\n"
    "Stop an alias's running queries, end its connections that are in a transaction, and\n"
    "refuse all else until `levee resume`, also after a restart. The console still works.\n"
    "\n" STATE_HELP "Example:\n"
    "  levee pause sales\n";

static const char resume_help[] = "Usage: levee resume [--state DIR] ALIAS\n"
                                  "Serve a paused alias again.\n"
                                  "\n" STATE_HELP "Example:\n"
                                  "  levee resume sales\n";

static const char *duration(const cJSON *session, const char *key)
{
    struct buf text = {0};

    overview_put_duration(&text, overview_number(session, key));
    return arena_keep(command_arena(), &text);
}

static void add_session(struct table *table, const cJSON *session)
{
    const char *state = overview_string(session, "state"), *sql = overview_string(session, "sql");
    bool is_cut = overview_number(session, "sqlBytes") > (int64_t)strlen(sql);

    table_add(table, overview_string(session, "session"));
    table_add(table, overview_string(session, "alias"));
    table_add_agent(table, overview_string(session, "agent"),
                    *overview_string(session, "identity") != '\0');
    table_add(table, duration(session, "ageSeconds"));
    table_add(table, overview_string(session, "transaction"));
    table_add(table,
              *sql ? arena_printf(command_arena(), "%s %s", state, duration(session, "sqlSeconds"))
                   : state);
    table_add(table, is_cut ? arena_printf(command_arena(), "%s...", sql) : sql);
}

static void put_sessions(struct buf *out, const cJSON *sessions)
{
    static const char *const headings[] = {"SESSION",     "ALIAS", "AGENT", "AGE",
                                           "TRANSACTION", "STATE", "SQL"};
    struct table table = table_start(headings, COUNT_OF(headings), COUNT_OF(headings));
    const cJSON *session;

    cJSON_ArrayForEach (session, sessions)
        add_session(&table, session);
    if (sessions->child)
        table_put(out, &table);
    else
        buf_puts(out, "No connection is open.\n");
}

/* The result's text lives in the command's arena. */
static bool call(const struct operator_request *request, enum control_message type,
                 const char **text, struct fault *fault)
{
    struct control control = {0};
    struct control_result result = {0};

    if (!control_connect(&control, request->state, fault))
        return false;
    bool answered = request->operand
                        ? control_order(&control, type, request->operand, &result, fault)
                        : control_call(&control, type, NULL, &result, fault);
    if (answered && !result.succeeded)
        fault_set(fault, "55000", "%s", result.text);
    if (result.succeeded)
        *text = arena_strdup(command_arena(), result.text);
    control_close(&control);
    return result.succeeded;
}

static bool list(const struct operator_request *request, struct fault *fault)
{
    struct buf out = {0};
    const char *text;

    if (!call(request, CONTROL_SESSIONS, &text, fault))
        return false;
    cJSON *sessions = cJSON_Parse(text);
    if (!sessions)
        return fault_set(fault, "08P01", "the gateway's answer cannot be read");
    (request->json ? overview_put_json : put_sessions)(&out, sessions);
    fputs(arena_keep(command_arena(), &out), stdout);
    cJSON_Delete(sessions);
    return true;
}

static bool order(const struct operator_request *request, enum control_message type,
                  struct fault *fault)
{
    const char *text;

    if (!call(request, type, &text, fault))
        return false;
    puts(text);
    return true;
}

static bool kill_session(const struct operator_request *request, struct fault *fault)
{
    return order(request, CONTROL_KILL, fault);
}

static bool pause_alias(const struct operator_request *request, struct fault *fault)
{
    return order(request, CONTROL_PAUSE, fault);
}

static bool resume_alias(const struct operator_request *request, struct fault *fault)
{
    return order(request, CONTROL_RESUME, fault);
}

int command_sessions(int argc, char **argv)
{
    static const struct operator_command command = {
        .help = sessions_help, .last_flag = FLAG_JSON, .run = list};

    return operator_flags_run(&command, argc, argv);
}

int command_kill(int argc, char **argv)
{
    static const struct operator_command command = {
        .help = kill_help, .operand = "the id of one SESSION", .run = kill_session};

    return operator_flags_run(&command, argc, argv);
}

int command_pause(int argc, char **argv)
{
    static const struct operator_command command = {
        .help = pause_help, .operand = "one ALIAS", .run = pause_alias};

    return operator_flags_run(&command, argc, argv);
}

int command_resume(int argc, char **argv)
{
    static const struct operator_command command = {
        .help = resume_help, .operand = "one ALIAS", .run = resume_alias};

    return operator_flags_run(&command, argc, argv);
}
