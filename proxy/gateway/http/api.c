/* Each request of the page is one call on the control socket, or a look at the audit trail. */
#include "proxy/gateway/http/api.h"

#include "base/memory.h"
#include "base/text.h"
#include "proxy/common/card_json.h"
#include "proxy/gateway/http/recent.h"

#include <stdlib.h>
#include <string.h>

struct call {
    const struct http_request *request;
    struct http_response *response;
    struct control control;
    struct fault fault; /* why a route returned false */
};

/* NULL if the request does not have it. */
static const char *optional_argument(const struct call *call, const char *name)
{
    return MHD_lookup_connection_value(call->request->connection, MHD_GET_ARGUMENT_KIND, name);
}

static const char *argument(const struct call *call, const char *name)
{
    const char *value = optional_argument(call, name);

    return value ? value : "";
}

/* Spells out the invisible characters of every string in the tree. */
static void make_visible(cJSON *json)
{
    struct buf visible = {0};
    cJSON *member;

    cJSON_ArrayForEach (member, json)
        make_visible(member);
    if (!cJSON_IsString(json))
        return;
    text_put_visible(&visible, json->valuestring, strlen(json->valuestring), TEXT_KEEP_LINES);
    if (visible.failed)
        memory_exhausted();
    cJSON_SetValuestring(json, buf_text(&visible));
    buf_free(&visible);
}

/* Takes `json`, which is NULL after a fault. */
static bool send_json(struct call *call, cJSON *json)
{
    if (!json)
        return false;
    call->response->content_type = "application/json";
    overview_put_json(&call->response->body, json);
    cJSON_Delete(json);
    return true;
}

static bool send_result(struct call *call, struct control_result result)
{
    http_say(call->response, result.succeeded ? MHD_HTTP_OK : MHD_HTTP_CONFLICT, result.text);
    return true;
}

static bool send_bad_request(struct call *call, const char *why)
{
    http_say(call->response, MHD_HTTP_BAD_REQUEST, why);
    return true;
}

static bool get_overview(struct call *call)
{
    uint64_t seen = strtoull(argument(call, "after"), NULL, 10);

    return send_json(call, overview_fetch(&call->control, seen, OVERVIEW_VISIBLE, &call->fault));
}

static bool get_sessions(struct call *call)
{
    struct control_result result;

    if (!control_call(&call->control, CONTROL_SESSIONS, NULL, &result, &call->fault))
        return false;
    cJSON *sessions = card_json_parse(result.text);
    if (!sessions)
        return fault_set(&call->fault, "08P01", "cannot list the sessions: %s", result.text);
    make_visible(sessions);
    return send_json(call, sessions);
}

static bool get_activity(struct call *call)
{
    const struct recent_filter filter = {
        .words = argument(call, "filter"),
        .only_refused = !strcmp(argument(call, "refused"), "1"),
    };
    cJSON *activity = recent_activity(call->request->state, &filter, &call->fault);

    make_visible(activity);
    return send_json(call, activity);
}

static bool decide(struct call *call, const struct answer *answer)
{
    struct control_result result;

    if (!control_decide(&call->control, argument(call, "id"), answer, &result, &call->fault))
        return false;
    return send_result(call, result);
}

static bool post_approve(struct call *call)
{
    const char *transaction = optional_argument(call, "transaction");
    const char *duration = optional_argument(call, "for");
    struct answer answer = {.kind = ANSWER_ONCE};

    if (transaction && (duration || strcmp(transaction, "1") != 0))
        return send_bad_request(call, "give either transaction=1 or for=DURATION");
    if (transaction)
        answer.kind = ANSWER_TRANSACTION;
    if (duration) {
        answer.kind = ANSWER_STANDING;
        const char *wanted = answer_parse_duration(duration, &answer.for_ms);
        if (wanted) {
            fault_set(&call->fault, "22023", "`for` takes %s", wanted);
            return send_bad_request(call, call->fault.message);
        }
    }
    return decide(call, &answer);
}

static bool post_reject(struct call *call)
{
    const char *reason = argument(call, "reason");

    return decide(call, &(struct answer){.kind = ANSWER_NO, .reason = *reason ? reason : NULL});
}

static bool post_revoke(struct call *call)
{
    struct control_result result;

    if (!control_revoke(&call->control, argument(call, "id"), &result, &call->fault))
        return false;
    return send_result(call, result);
}

static bool order(struct call *call, enum control_message type, const char *subject)
{
    struct control_result result;

    if (!control_order(&call->control, type, subject, &result, &call->fault))
        return false;
    return send_result(call, result);
}

static bool post_kill(struct call *call)
{
    return order(call, CONTROL_KILL, argument(call, "session"));
}

static bool post_pause(struct call *call)
{
    return order(call, CONTROL_PAUSE, argument(call, "alias"));
}

static bool post_resume(struct call *call)
{
    return order(call, CONTROL_RESUME, argument(call, "alias"));
}

static const struct route {
    const char *method, *path;
    bool (*answer)(struct call *call);
    bool asks_supervisor;
} routes[] = {
    {MHD_HTTP_METHOD_GET, "/api/overview", get_overview, true},
    {MHD_HTTP_METHOD_GET, "/api/sessions", get_sessions, true},
    {MHD_HTTP_METHOD_GET, "/api/activity", get_activity, false},
    {MHD_HTTP_METHOD_POST, "/api/approve", post_approve, true},
    {MHD_HTTP_METHOD_POST, "/api/reject", post_reject, true},
    {MHD_HTTP_METHOD_POST, "/api/revoke", post_revoke, true},
    {MHD_HTTP_METHOD_POST, "/api/kill", post_kill, true},
    {MHD_HTTP_METHOD_POST, "/api/pause", post_pause, true},
    {MHD_HTTP_METHOD_POST, "/api/resume", post_resume, true},
};

static bool follow(const struct route *route, struct call *call)
{
    if (route->asks_supervisor) {
        if (!control_connect(&call->control, call->request->state, &call->fault))
            return false;
    }
    return route->answer(call);
}

void api_answer(const struct http_request *request, struct http_response *response)
{
    struct call call = {.request = request, .response = response};

    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        if (strcmp(request->path, routes[i].path) != 0)
            continue;
        if (!http_expect_method(request, routes[i].method, response))
            return;
        if (!follow(&routes[i], &call))
            http_say(response, MHD_HTTP_SERVICE_UNAVAILABLE, call.fault.message);
        control_close(&call.control);
        return;
    }
    http_say(response, MHD_HTTP_NOT_FOUND, "there is no such request");
}
