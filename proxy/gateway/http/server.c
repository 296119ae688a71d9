/* Serves a site with libmicrohttpd, under headers that let a browser load nothing from elsewhere.
 */
#include "base/memory.h"
#include "proxy/gateway/http/site.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_CONNECTIONS = 256, IDLE_SECONDS = 10, THREAD_STACK_BYTES = 512 * 1024 };

struct http_server {
    const struct http_site *site;
    const char *address, *state;
    size_t daemon_count;
    struct MHD_Daemon *daemons[];
};

void http_say(struct http_response *response, unsigned status, const char *text)
{
    response->status = status;
    response->content_type = "text/plain; charset=utf-8";
    buf_clear(&response->body);
    buf_printf(&response->body, "%s\n", text);
}

bool http_expect_method(const struct http_request *request, const char *method,
                        struct http_response *response)
{
    if (!strcmp(request->method, method))
        return true;
    http_say(response, MHD_HTTP_METHOD_NOT_ALLOWED, "this path does not take that method");
    return false;
}

static enum MHD_Result send_response(struct MHD_Connection *connection,
                                     const struct http_response *response)
{
    const char *const headers[][2] = {
        {"Content-Type", response->content_type},
        {"Cache-Control", "no-store"},
        {"Content-Security-Policy",
         "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
         "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
         "require-trusted-types-for 'script'"},
        {"Cross-Origin-Opener-Policy", "same-origin"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"Referrer-Policy", "same-origin"},
        {"X-Content-Type-Options", "nosniff"},
    };
    struct MHD_Response *reply = MHD_create_response_from_buffer(
        response->body.length, response->body.data, MHD_RESPMEM_MUST_COPY);

    if (!reply)
        return MHD_NO;
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        MHD_add_response_header(reply, headers[i][0], headers[i][1]);
    enum MHD_Result queued = MHD_queue_response(connection, response->status, reply);
    MHD_destroy_response(reply);
    return queued;
}

/* Answers as soon as the headers are in. No path takes a body, so none is read, and libmicrohttpd
 * then closes the connection, which leaves no idle ones to fill the limit. */
static enum MHD_Result on_request(void *owner, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_size, void **request_state)
{
    const struct http_server *server = owner;
    const struct http_request request = {
        .connection = connection,
        .method = strcmp(method, MHD_HTTP_METHOD_HEAD) ? method : MHD_HTTP_METHOD_GET,
        .path = path,
        .address = server->address,
        .state = server->state,
    };
    struct http_response response = {.status = MHD_HTTP_OK};

    (void)version, (void)upload, (void)upload_size, (void)request_state;
    server->site->answer(&request, &response);
    enum MHD_Result sent = response.body.failed ? MHD_NO : send_response(connection, &response);
    buf_free(&response.body);
    return sent;
}

struct http_server *http_start(const struct http_site *site, const char *address, const char *state,
                               const int *listeners, size_t listener_count, struct fault *fault)
{
    if (site->prepare && !site->prepare(state, fault))
        return NULL;
    struct http_server *server =
        memory_alloc(sizeof *server + listener_count * sizeof server->daemons[0]);
    server->site = site;
    server->address = address;
    server->state = state;
    while (server->daemon_count < listener_count) {
        struct MHD_Daemon *daemon = MHD_start_daemon(
            MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0, NULL,
            NULL, on_request, server, MHD_OPTION_LISTEN_SOCKET, listeners[server->daemon_count],
            MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT,
            (unsigned)IDLE_SECONDS, MHD_OPTION_THREAD_STACK_SIZE, (size_t)THREAD_STACK_BYTES,
            MHD_OPTION_END);
        if (!daemon) {
            fault_set(fault, "58000", "cannot serve HTTP on %s", address);
            http_stop(server);
            return NULL;
        }
        server->daemons[server->daemon_count++] = daemon;
    }
    return server;
}

void http_stop(struct http_server *server)
{
    for (size_t i = 0; i < server->daemon_count; i++)
        MHD_stop_daemon(server->daemons[i]);
    free(server);
}
