/* /healthz, /readyz and /metrics. Each asks the supervisor, so a hung one shows as unhealthy. */
#include "proxy/common/control.h"
#include "proxy/gateway/http/site.h"

#include <string.h>

static void answer(const struct http_request *request, struct http_response *response)
{
    bool wants_health = !strcmp(request->path, "/healthz");
    bool wants_metrics = !strcmp(request->path, "/metrics");
    struct control control = {0};
    struct control_result result;
    struct fault fault;

    if (!wants_health && !wants_metrics && strcmp(request->path, "/readyz") != 0) {
        http_say(response, MHD_HTTP_NOT_FOUND, "this listener has /healthz, /readyz and /metrics");
        return;
    }
    if (!http_expect_method(request, MHD_HTTP_METHOD_GET, response))
        return;
    if (!control_connect(&control, request->state, &fault) ||
        !control_call(&control, wants_metrics ? CONTROL_METRICS : CONTROL_READY, NULL, &result,
                      &fault)) {
        /* The fault names the state folder, which is not for everyone. */
        http_say(response, MHD_HTTP_SERVICE_UNAVAILABLE, "the supervisor does not answer");
    } else if (wants_metrics) {
        response->content_type = "text/plain; version=0.0.4; charset=utf-8";
        buf_puts(&response->body, result.text);
    } else if (wants_health) {
        http_say(response, MHD_HTTP_OK, "ok");
    } else {
        http_say(response, result.succeeded ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE,
                 result.text);
    }
    control_close(&control);
}

const struct http_site http_monitoring = {.answer = answer};
