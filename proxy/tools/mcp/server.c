/*
 * Reads the client's messages and answers them. Each tool call gets a thread, so that a write
 * that waits for approval holds up neither pings, nor queries, nor its own cancellation.
 */
#include "proxy/tools/mcp/server.h"

#include "base/bounds.h"
#include "base/buf.h"
#include "base/memory.h"
#include "proxy/tools/mcp/pool.h"
#include "proxy/tools/mcp/tools.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    /* The largest statement with its parameters, and room for JSON's escapes. */
    MAX_MESSAGE_BYTES = 2 * (MAX_STATEMENT_BYTES + MAX_PARAMETER_BYTES),
    READ_BYTES = 64 * 1024,
    /* Of reads, and again of writes: together within an alias's default of 20 connections. */
    MAX_RUNNING = 8,
    /* Each holds a thread and a descriptor. */
    MAX_PENDING = 500,
    TIDY_MS = 5000,
    DRAIN_MS = 10,
};

struct task {
    struct task *next;
    cJSON *request; /* owns what `call` points to */
    const struct tool *tool;
    sem_t *turn;
    struct call call;
    pthread_t thread;
    atomic_bool finished;
};

/* Only the main thread touches this, apart from the semaphores. */
struct server {
    const struct client_settings *settings;
    struct task *tasks;
    size_t task_count;
    sem_t reads, writes;
    struct buf line;
};

/* Newest first. They differ in nothing that matters here, since clients ignore unknown fields. */
static const char *const versions[] = {"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"};

static cJSON *initialize(const cJSON *params)
{
    const char *wanted = rpc_text(params, "protocolVersion"), *version = versions[0];
    cJSON *result = cJSON_CreateObject();

    for (size_t i = 0; wanted && i < COUNT_OF(versions); i++)
        if (!strcmp(wanted, versions[i]))
            version = wanted;
    cJSON_AddStringToObject(result, "protocolVersion", version);
    cJSON_AddObjectToObject(cJSON_AddObjectToObject(result, "capabilities"), "tools");
    cJSON *info = cJSON_AddObjectToObject(result, "serverInfo");
    cJSON_AddStringToObject(info, "name", "levee");
    cJSON_AddStringToObject(info, "version", LEVEE_VERSION);
    cJSON_AddStringToObject(result, "instructions",
                            "These tools reach databases through a gateway that checks and records "
                            "every statement. Call db_list, then db_schema, and write SQL in the "
                            "dialect that it names. A refusal is the operator's policy: follow its "
                            "advice or tell the user, and do not look for a way round it.");
    return result;
}

static void *run_task(void *context)
{
    struct task *task = context;

    TEMP_FAILURE_RETRY(sem_wait(task->turn));
    cJSON *result = task->call.stop == CALL_CANCELLED ? NULL : tools_call(task->tool, &task->call);
    sem_post(task->turn);
    if (task->call.stop == CALL_CANCELLED)
        cJSON_Delete(result);
    else
        rpc_send_result(rpc_member(task->request, "id"), result);
    task->finished = true;
    return NULL;
}

static void free_task(struct task *task)
{
    if (task->call.wake >= 0)
        close(task->call.wake);
    arena_free(&task->call.arena);
    cJSON_Delete(task->request);
    free(task);
}

static void reap_tasks(struct server *server)
{
    for (struct task **link = &server->tasks, *task; (task = *link);) {
        if (!task->finished) {
            link = &task->next;
            continue;
        }
        pthread_join(task->thread, NULL);
        *link = task->next;
        server->task_count--;
        free_task(task);
    }
}

static void start_task(struct server *server, const cJSON *request, const struct tool *tool)
{
    struct task *task = memory_alloc(sizeof *task);

    task->request = cJSON_Duplicate(request, true);
    task->tool = tool;
    task->turn = tool->read_only ? &server->reads : &server->writes;
    const cJSON *params = rpc_member(task->request, "params");
    task->call.settings = server->settings;
    task->call.arguments = rpc_member(params, "arguments");
    task->call.progress_token = rpc_member(rpc_member(params, "_meta"), "progressToken");
    task->call.wake = eventfd(0, EFD_CLOEXEC);

    reap_tasks(server);
    if (server->task_count >= MAX_PENDING || task->call.wake < 0 ||
        pthread_create(&task->thread, NULL, run_task, task)) {
        rpc_send_error(rpc_member(request, "id"), RPC_INTERNAL_ERROR,
                       "too many calls are in progress; wait for their answers");
        free_task(task);
        return;
    }
    task->next = server->tasks;
    server->tasks = task;
    server->task_count++;
}

static void call_tool(struct server *server, const cJSON *request)
{
    const cJSON *id = rpc_member(request, "id"), *params = rpc_member(request, "params");
    const cJSON *arguments = rpc_member(params, "arguments");
    const struct tool *tool = tools_find(rpc_text(params, "name"));

    if (!tool)
        rpc_send_error(id, RPC_INVALID_PARAMS, "unknown tool; tools/list names them");
    else if (arguments && !cJSON_IsObject(arguments))
        rpc_send_error(id, RPC_INVALID_PARAMS, "`arguments` must be an object");
    else
        start_task(server, request, tool);
}

static void stop_task(struct task *task, enum call_stop why)
{
    if (task->call.stop < why)
        task->call.stop = why;
    eventfd_write(task->call.wake, 1);
}

static void cancel(struct server *server, const cJSON *id)
{
    for (struct task *task = server->tasks; task; task = task->next)
        if (cJSON_Compare(rpc_member(task->request, "id"), id, true))
            stop_task(task, CALL_CANCELLED);
}

static void dispatch(struct server *server, const cJSON *message, bool cut)
{
    const cJSON *id = rpc_member(message, "id"), *params = rpc_member(message, "params");
    const char *method = rpc_text(message, "method");

    if (id && !id->valuestring) {
        rpc_send_error(NULL, RPC_INVALID_REQUEST, "`id` must be a string or a number");
    } else if (!method) {
        if (!rpc_member(message, "result") && !rpc_member(message, "error"))
            rpc_send_error(id, RPC_INVALID_REQUEST, "send one object with a `method` on each line");
    } else if (!id) {
        if (!strcmp(method, "notifications/cancelled"))
            cancel(server, rpc_member(params, "requestId"));
    } else if (cut) {
        rpc_send_error(
            id, RPC_INVALID_PARAMS,
            "a string holds \\u0000 or a bad \\u escape; binary values go as \\x and hex");
    } else if (!strcmp(method, "initialize")) {
        rpc_send_result(id, initialize(params));
    } else if (!strcmp(method, "ping")) {
        rpc_send_result(id, cJSON_CreateObject());
    } else if (!strcmp(method, "tools/list")) {
        rpc_send_result(id, tools_list());
    } else if (!strcmp(method, "tools/call")) {
        call_tool(server, message);
    } else {
        rpc_send_error(id, RPC_METHOD_NOT_FOUND, "this server offers tools only");
    }
}

static void end_line(struct server *server)
{
    const char *line = buf_text(&server->line);
    bool cut;

    if (server->line.failed) {
        rpc_send_error(NULL, RPC_INVALID_REQUEST, "the message is longer than 34 MiB");
    } else if (strspn(line, " \t\r") < server->line.length) {
        cJSON *message = rpc_parse(line, server->line.length, &cut);
        if (message)
            dispatch(server, message, cut);
        else
            rpc_send_error(NULL, RPC_PARSE_ERROR, "the line is not JSON in UTF-8");
        cJSON_Delete(message);
    }
    buf_clear(&server->line);
}

/* False at the end of the input. */
static bool read_lines(struct server *server)
{
    char block[READ_BYTES];
    ssize_t got = read(STDIN_FILENO, block, sizeof block);

    if (got <= 0)
        return got < 0 && (errno == EINTR || errno == EAGAIN);
    for (const char *at = block, *end = block + got; at < end;) {
        const char *newline = memchr(at, '\n', (size_t)(end - at));
        buf_put(&server->line, at, (size_t)((newline ? newline : end) - at));
        if (!newline)
            break;
        end_line(server);
        at = newline + 1;
    }
    return true;
}

/* A script closes our input and still reads the answers; a client that is gone reads nothing. */
static void drain(struct server *server)
{
    enum call_stop why = CALL_INPUT_ENDED;

    for (; server->tasks; reap_tasks(server)) {
        for (struct task *task = server->tasks; task; task = task->next)
            stop_task(task, why);
        struct pollfd output = {.fd = why == CALL_CANCELLED ? -1 : STDOUT_FILENO};
        if (poll(&output, 1, DRAIN_MS) > 0)
            why = CALL_CANCELLED;
    }
}

void mcp_serve(const struct client_settings *settings)
{
    struct server server = {.settings = settings, .line.limit = MAX_MESSAGE_BYTES};
    struct pollfd input = {STDIN_FILENO, POLLIN};

    sem_init(&server.reads, 0, MAX_RUNNING);
    sem_init(&server.writes, 0, MAX_RUNNING);
    while (poll(&input, 1, TIDY_MS) <= 0 || read_lines(&server)) {
        reap_tasks(&server);
        pool_expire();
    }
    end_line(&server);
    drain(&server);
    pool_close_all();
    buf_free(&server.line);
}
