/* The control socket, where the operator's commands and the HTTP helpers make their requests. */
#include "proxy/gateway/supervisor/operators.h"

#include "base/clock.h"
#include "base/memory.h"
#include "proxy/common/control.h"
#include "proxy/gateway/supervisor/approvals.h"
#include "proxy/gateway/supervisor/approver.h"
#include "proxy/gateway/supervisor/gateway.h"
#include "proxy/gateway/supervisor/helpers.h"
#include "proxy/gateway/supervisor/lobby.h"
#include "proxy/gateway/supervisor/orders.h"
#include "proxy/gateway/supervisor/policies.h"
#include "proxy/gateway/supervisor/reports.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

/* How stale a watcher's connection counts may grow, since those do not change the revision. */
enum { OVERVIEW_WAIT_MS = 3000 };

/* A connection to the control socket. */
struct operator_client {
    TAILQ_ENTRY(operator_client) in_list;
    struct channel channel;
    struct ucred peer;
    uint64_t seen_revision;
    int64_t overview_at_ms; /* 0 unless it waits for an overview */
};

static TAILQ_HEAD(, operator_client) operators = TAILQ_HEAD_INITIALIZER(operators);
static struct endpoints control_endpoints;
static ev_io control_listener;

static void reply_with(struct operator_client *client, void (*report)(struct buf *))
{
    struct buf text = {0};

    report(&text);
    channel_send_result(&client->channel, !text.failed,
                        text.failed ? "out of memory" : buf_text(&text));
    buf_free(&text);
}

static void send_overview_if_due(struct operator_client *client, int64_t now_ms)
{
    bool changed = client->seen_revision != gateway.revision;

    if (!client->overview_at_ms || (!changed && now_ms < client->overview_at_ms))
        return;
    client->overview_at_ms = 0;
    if (changed)
        approvals_send_overview(&client->channel);
    reply_with(client, reports_status);
}

/* Whom the trail names for an answer or an order. */
static void name_operator(const struct operator_client *client, char who[APPROVER_NAME_SIZE])
{
    if (helpers_is_page(client->peer.pid))
        snprintf(who, APPROVER_NAME_SIZE, "the approval page");
    else
        approver_name(&client->peer, who);
}

static bool answer_card(struct operator_client *client, struct wire_reader *in)
{
    const char *id = wire_get_string(in);
    struct answer answer = {.kind = wire_get_u8(in)};
    char who[APPROVER_NAME_SIZE];

    answer.for_ms = (int64_t)wire_get_u64(in);
    answer.reason = card_get_optional(in);
    if (!wire_at_end(in) || answer.kind > ANSWER_STANDING)
        return false;
    name_operator(client, who);
    approvals_answer(&client->channel, id, &answer, who);
    return true;
}

static bool take_order(struct operator_client *client, struct wire_reader *in,
                       bool (*obey)(const char *subject, const char *who, struct fault *said))
{
    const char *subject = wire_get_string(in);
    char who[APPROVER_NAME_SIZE];
    struct fault said;

    if (!wire_at_end(in))
        return false;
    name_operator(client, who);
    bool obeyed = obey(subject, who, &said);
    channel_send_result(&client->channel, obeyed, said.message);
    return true;
}

static void take_push(struct operator_client *client, const struct wire_reader *in)
{
    struct buf report = {0};
    bool taken = policies_push(&client->channel, (struct wire_value){in->at, in->left}, &report);

    channel_send_result(&client->channel, taken,
                        report.failed ? "out of memory for the notes\n" : buf_text(&report));
    buf_free(&report);
}

static bool on_request(void *owner, struct wire_message *message)
{
    struct operator_client *client = owner;
    const char *not_ready;

    switch (message->type) {
    case CONTROL_STATUS:
        reply_with(client, reports_status);
        return true;
    case CONTROL_METRICS:
        reply_with(client, reports_metrics);
        return true;
    case CONTROL_READY:
        not_ready = reports_not_ready();
        channel_send_result(&client->channel, !not_ready, not_ready ? not_ready : "ready");
        return true;
    case CONTROL_OVERVIEW:
        client->seen_revision = wire_get_u64(&message->body);
        client->overview_at_ms = clock_ms() + OVERVIEW_WAIT_MS;
        send_overview_if_due(client, clock_ms());
        return true;
    case CONTROL_ANSWER:
        return answer_card(client, &message->body);
    case CONTROL_REVOKE:
        return take_order(client, &message->body, approvals_revoke);
    case CONTROL_PUSH:
        take_push(client, &message->body);
        return true;
    case CONTROL_SESSIONS:
        reply_with(client, orders_list_sessions);
        return true;
    case CONTROL_KILL:
        return take_order(client, &message->body, orders_kill);
    case CONTROL_PAUSE:
        return take_order(client, &message->body, orders_pause);
    case CONTROL_RESUME:
        return take_order(client, &message->body, orders_resume);
    default:
        return false;
    }
}

static void remove_client(void *owner)
{
    struct operator_client *client = owner;

    channel_close(&client->channel);
    policies_forget_operator(&client->channel);
    approvals_forget_operator(&client->channel);
    TAILQ_REMOVE(&operators, client, in_list);
    free(client);
}

static void add_client(struct ev_loop *loop, int fd)
{
    struct ucred peer;
    socklen_t length = sizeof peer;

    /* The folder's mode says the same, but a volume's owner can change that at any time. */
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &length) != 0 ||
        (peer.uid != geteuid() && peer.uid != 0)) {
        close(fd);
        return;
    }
    struct operator_client *client = memory_alloc(sizeof *client);
    *client = (struct operator_client){
        .peer = peer,
        .channel = {.on_message = on_request, .on_closed = remove_client, .owner = client},
    };
    TAILQ_INSERT_TAIL(&operators, client, in_list);
    channel_open(&client->channel, loop, fd);
}

static void on_caller(struct ev_loop *loop, ev_io *listener, int events)
{
    (void)events;
    for (int fd, turn = 0; turn < ACCEPTS_PER_TURN && (fd = lobby_accept(listener)) >= 0; turn++)
        add_client(loop, fd);
}

bool operators_open(struct fault *fault)
{
    if (!sockets_listen_unix(gateway.options->state, CONTROL_SOCKET, 0600, &gateway.arena,
                             &control_endpoints, fault))
        return false;
    ev_io_init(&control_listener, on_caller, control_endpoints.items[0].fd, EV_READ);
    ev_io_start(gateway.loop, &control_listener);
    return true;
}

void operators_tick(int64_t now_ms)
{
    struct operator_client *client;

    ev_io_start(gateway.loop, &control_listener);
    TAILQ_FOREACH (client, &operators, in_list)
        send_overview_if_due(client, now_ms);
}

void operators_close(void)
{
    ev_io_stop(gateway.loop, &control_listener);
    sockets_close(&control_endpoints);
    for (struct operator_client *at = TAILQ_FIRST(&operators), *next; at; at = next) {
        next = TAILQ_NEXT(at, in_list);
        remove_client(at);
    }
}
