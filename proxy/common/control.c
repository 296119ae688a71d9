/* A blocking client of the control socket. */
#include "proxy/common/control.h"

#include "proxy/common/exchange.h"
#include "proxy/common/unix_socket.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

/* Well above the wait of an overview, and a slow disk's sync. */
enum { PATIENCE_SECONDS = 30 };

bool control_connect(struct control *control, const char *state, struct fault *fault)
{
    const struct timeval patience = {.tv_sec = PATIENCE_SECONDS};

    control->fd = unix_socket_open(state, CONTROL_SOCKET, UNIX_SOCKET_CONNECT, 0);
    if (control->fd < 0 && (errno == ENOENT || errno == ECONNREFUSED))
        return fault_set(fault, "08001",
                         "no gateway is running with the state folder %s; start `levee serve`, "
                         "or name its folder with --state",
                         state);
    if (control->fd < 0 && errno == EACCES)
        return fault_set(fault, "08001",
                         "you have no right to look into the state folder %s; run this with sudo, "
                         "or as the gateway's own user",
                         state);
    if (control->fd < 0)
        return fault_set(fault, "08001", "cannot reach the gateway in %s: %s", state,
                         strerror(errno));
    setsockopt(control->fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(control->fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    control->connected = true;
    return true;
}

void control_close(struct control *control)
{
    if (control->connected)
        close(control->fd);
    buf_free(&control->storage);
    control->connected = false;
}

void control_send(struct control *control, enum control_message type, const struct buf *body)
{
    struct buf request = {0};
    size_t begun = wire_begin(&request, (char)type);

    if (body) {
        buf_put(&request, body->data, body->length);
        request.failed |= body->failed;
    }
    wire_end(&request, begun);
    if (!exchange_send(control->fd, &request))
        shutdown(control->fd, SHUT_RDWR);
}

bool control_receive(struct control *control, struct wire_message *message, struct fault *fault)
{
    errno = 0;
    if (exchange_receive(control->fd, &control->storage, message))
        return true;
    if (errno == EAGAIN)
        return fault_set(fault, "08006", "the gateway has not answered for %d s; see its log",
                         PATIENCE_SECONDS);
    return fault_set(fault, "08006", "the gateway closed the connection; it may have stopped");
}

struct control_result control_get_result(struct wire_message *message)
{
    bool succeeded = wire_get_u8(&message->body) && message->type == CONTROL_RESULT;

    return (struct control_result){succeeded, wire_get_string(&message->body)};
}

bool control_call(struct control *control, enum control_message type, const struct buf *body,
                  struct control_result *result, struct fault *fault)
{
    struct wire_message message;

    control_send(control, type, body);
    if (!control_receive(control, &message, fault))
        return false;
    *result = control_get_result(&message);
    return true;
}

bool control_decide(struct control *control, const char *id, const struct answer *answer,
                    struct control_result *result, struct fault *fault)
{
    struct buf body = {0};

    wire_put_string(&body, id);
    buf_putc(&body, (char)answer->kind);
    wire_put_u64(&body, (uint64_t)answer->for_ms);
    card_put_optional(&body, answer->reason);
    bool answered = control_call(control, CONTROL_ANSWER, &body, result, fault);
    buf_free(&body);
    return answered;
}

bool control_revoke(struct control *control, const char *id, struct control_result *result,
                    struct fault *fault)
{
    return control_order(control, CONTROL_REVOKE, id, result, fault);
}

bool control_order(struct control *control, enum control_message type, const char *subject,
                   struct control_result *result, struct fault *fault)
{
    struct buf body = {0};

    wire_put_string(&body, subject);
    bool answered = control_call(control, type, &body, result, fault);
    buf_free(&body);
    return answered;
}
