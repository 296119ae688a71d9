/* `levee push`: is the source of a gateway's policy for as long as it runs and its file exists. */
#include "proxy/common/control.h"
#include "proxy/common/log.h"
#include "proxy/common/policy_watch.h"
#include "proxy/tools/commands/commands.h"
#include "proxy/tools/commands/operator_flags.h"

#include <poll.h>
#include <signal.h>
#include <string.h>

static const char help[] =
    "Usage: levee push [--state DIR] FILE\n"
    "Feed a policy to a gateway that runs with `--policy push`, and send it again whenever FILE\n"
    "changes or the gateway restarts. It keeps running: once it ends, or FILE is gone, the "
    "gateway\n"
    "drops the policy after --policy-grace. Exits 1 if the first version is rejected.\n"
    "\n"
    "  --state DIR  the gateway's state folder\n"
    "\n"
    "Example:\n"
    "  levee serve --policy push &\n"
    "  levee push policy.json\n";

struct pusher {
    const char *state;
    struct policy_watch watch;
    struct control control;
    struct buf accepted; /* the last version that a gateway took */
    struct buf latest;   /* the file's content */
    bool present;        /* the file exists */
    bool unsent;         /* `latest` has yet to be offered */
    bool told_of_absence;
};

/* False if the file could not be read. */
static bool read_file(struct pusher *pusher, struct fault *fault)
{
    struct buf text = {0};
    enum policy_file outcome = policy_watch_read(&pusher->watch, &text, fault);
    bool read = outcome == POLICY_FILE_READ || outcome == POLICY_FILE_GROUP_WRITABLE;

    pusher->present = outcome != POLICY_FILE_MISSING;
    if (!pusher->present)
        control_close(&pusher->control);
    if (!read || (pusher->latest.data && text.length == pusher->latest.length &&
                  !memcmp(buf_text(&text), pusher->latest.data, text.length))) {
        buf_wipe(&text);
        return read;
    }
    if (outcome == POLICY_FILE_GROUP_WRITABLE)
        log_line(LOG_LEVEL_WARNING, "%s", fault->message);
    buf_wipe(&pusher->latest);
    pusher->latest = text;
    pusher->unsent = true;
    return true;
}

static void log_notes(const char *notes, enum log_level level)
{
    for (const char *end; (end = strchr(notes, '\n')); notes = end + 1)
        log_line(level, "%.*s", (int)(end - notes), notes);
}

enum offer { OFFER_TAKEN, OFFER_REJECTED, OFFER_UNANSWERED };

static enum offer offer(struct pusher *pusher, const struct buf *text)
{
    struct control_result result;
    struct fault fault;

    if (!control_call(&pusher->control, CONTROL_PUSH, text, &result, &fault)) {
        control_close(&pusher->control);
        return OFFER_UNANSWERED;
    }
    log_notes(result.text, result.succeeded ? LOG_LEVEL_WARNING : LOG_LEVEL_ERROR);
    if (result.succeeded)
        log_line(LOG_LEVEL_INFO, "pushed %s", pusher->watch.path);
    return result.succeeded ? OFFER_TAKEN : OFFER_REJECTED;
}

/* False if it was rejected and there is no earlier version to stand on. */
static bool send_latest(struct pusher *pusher, bool reconnected, struct fault *fault)
{
    enum offer outcome = offer(pusher, &pusher->latest);

    pusher->unsent = false;
    if (outcome == OFFER_TAKEN) {
        buf_wipe(&pusher->accepted);
        buf_put(&pusher->accepted, pusher->latest.data, pusher->latest.length);
        if (pusher->accepted.failed)
            return fault_set(fault, "53200", "out of memory");
    }
    if (outcome != OFFER_REJECTED)
        return true;
    if (!pusher->accepted.data ||
        (reconnected && offer(pusher, &pusher->accepted) == OFFER_REJECTED))
        return fault_set(fault, "F0000", "the gateway did not take %s", pusher->watch.path);
    log_line(LOG_LEVEL_ERROR, "the update was rejected, so the previous version stays in force");
    return true;
}

static bool reconnect(struct pusher *pusher)
{
    struct fault fault;
    bool connected = control_connect(&pusher->control, pusher->state, &fault);

    if (!connected && !pusher->told_of_absence)
        log_line(LOG_LEVEL_WARNING, "%s; waiting for it", fault.message);
    pusher->told_of_absence = !connected;
    return connected;
}

/* The gateway speaks unasked only to say that another pusher has taken over. */
static bool pause_and_listen(struct pusher *pusher, struct fault *fault)
{
    struct pollfd gateway = {.fd = pusher->control.connected ? pusher->control.fd : -1,
                             .events = POLLIN};
    struct wire_message message;

    if (poll(&gateway, 1, POLICY_WATCH_INTERVAL_MS) <= 0)
        return true;
    if (control_receive(&pusher->control, &message, fault))
        return fault_set(fault, "08006", "%s", control_get_result(&message).text);
    control_close(&pusher->control);
    return true;
}

static bool step(struct pusher *pusher, struct fault *fault)
{
    bool reconnected = !pusher->control.connected && pusher->present && reconnect(pusher);

    if ((reconnected || (pusher->control.connected && pusher->unsent)) &&
        !send_latest(pusher, reconnected, fault))
        return false;
    if (!pause_and_listen(pusher, fault))
        return false;
    if (policy_watch_changed(&pusher->watch) && !read_file(pusher, fault))
        log_line(LOG_LEVEL_ERROR, "%s; %s", fault->message,
                 pusher->present ? "the previous version stays in force"
                                 : "the gateway drops the policy unless the file returns");
    return true;
}

static volatile sig_atomic_t stopping;

static void on_stop_signal(int signal_number)
{
    (void)signal_number;
    stopping = true;
}

static bool push(const struct operator_request *request, struct fault *fault)
{
    struct pusher pusher = {.state = request->state, .watch.path = request->operand};
    bool going = read_file(&pusher, fault);

    /* As a container's first process it would otherwise ignore them. */
    signal(SIGTERM, on_stop_signal);
    signal(SIGINT, on_stop_signal);
    while (going && !stopping)
        going = step(&pusher, fault);
    control_close(&pusher.control);
    buf_wipe(&pusher.accepted);
    buf_wipe(&pusher.latest);
    return going;
}

int command_push(int argc, char **argv)
{
    return operator_flags_run(
        &(struct operator_command){.help = help, .operand = "one policy FILE", .run = push}, argc,
        argv);
}
