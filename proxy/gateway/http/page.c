/* The approval page: its files, which hold no secret, and an API that needs the token. */
#include "base/text.h"
#include "proxy/common/control.h"
#include "proxy/common/overview.h"
#include "proxy/gateway/http/site.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <openssl/crypto.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Compiles assets/`file` in, as the string `name`. */
#define EMBED(name, file)                                                                          \
    __asm__(".pushsection .rodata\n.globl " #name "\n.hidden " #name "\n" #name ":\n"              \
            ".incbin \"" file "\"\n.byte 0\n.popsection");                                         \
    extern const char(name)[]

EMBED(page_html, "index.html");
EMBED(page_css, "page.css");
EMBED(page_js, "page.js");
EMBED(steady_js, "steady.js");
EMBED(page_icon, "icon.svg");

static const struct {
    const char *path, *content_type, *text;
} assets[] = {
    {"/", "text/html; charset=utf-8", page_html},
    {"/page.css", "text/css; charset=utf-8", page_css},
    {"/page.js", "text/javascript; charset=utf-8", page_js},
    {"/steady.js", "text/javascript; charset=utf-8", steady_js},
    {"/icon.svg", "image/svg+xml", page_icon},
};

enum { TOKEN_BYTES = 24 };

#define BEARER "Bearer "

/* The Authorization header that is let in. */
static char credential[sizeof BEARER + 2 * TOKEN_BYTES] = BEARER;

/* New at each start: while the gateway is down, an agent could take its port, and a page that was
 * left open would hand it the token. */
static bool issue_token(const char *state, struct fault *fault)
{
    char *token = credential + strlen(BEARER);
    unsigned char random[TOKEN_BYTES];
    struct buf path = {0};

    arc4random_buf(random, sizeof random);
    text_hex(token, random, sizeof random);
    buf_printf(&path, "%s/" PAGE_TOKEN_FILE, state);
    unlink(buf_text(&path));
    int fd = open(buf_text(&path), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool written = fd >= 0 && dprintf(fd, "%s\n", token) > 0;
    if (!written)
        fault_set(fault, "58030", "cannot write %s: %s", buf_text(&path), strerror(errno));
    if (fd >= 0)
        close(fd);
    buf_free(&path);
    return written;
}

static const char *header(const struct http_request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

/* Another site can point a name of its own at this address (DNS rebinding). It cannot do that with
 * a number, localhost or the name in --http. Any port will do, for tunnels. */
static bool is_own_host(const struct http_request *request, const char *host)
{
    bool bracketed = host[0] == '[';
    char name[256];
    struct in6_addr number;

    host += bracketed;
    size_t length = strcspn(host, bracketed ? "]" : ":");
    if (length == 0 || length >= sizeof name)
        return false;
    snprintf(name, length + 1, "%s", host);
    return inet_pton(bracketed ? AF_INET6 : AF_INET, name, &number) == 1 ||
           !strcasecmp(name, "localhost") ||
           (!strncasecmp(request->address, name, length) && request->address[length] == ':');
}

static bool is_same_site(const struct http_request *request)
{
    const char *host = header(request, MHD_HTTP_HEADER_HOST);
    const char *origin = header(request, "Origin");
    const char *origin_host = origin ? strstr(origin, "://") : NULL;

    return host && is_own_host(request, host) &&
           (!origin || (origin_host && !strcasecmp(origin_host + strlen("://"), host)));
}

static bool has_token(const struct http_request *request)
{
    const char *given = header(request, MHD_HTTP_HEADER_AUTHORIZATION);

    return given && strlen(given) == strlen(credential) &&
           CRYPTO_memcmp(given, credential, strlen(credential)) == 0;
}

static const char *argument(const struct http_request *request, const char *name)
{
    const char *value =
        MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name);

    return value ? value : "";
}

static bool send_overview(const struct http_request *request, struct control *control,
                          struct http_response *response, struct fault *fault)
{
    uint64_t seen = strtoull(argument(request, "after"), NULL, 10);
    cJSON *overview = overview_fetch(control, seen, OVERVIEW_VISIBLE, fault);

    if (!overview)
        return false;
    response->content_type = "application/json";
    overview_put_json(&response->body, overview);
    cJSON_Delete(overview);
    return true;
}

static bool send_decision(const struct http_request *request, struct control *control,
                          struct http_response *response, struct fault *fault)
{
    bool approve = !strcmp(request->path, "/api/approve");
    struct control_result result;

    if (!control_answer(control, argument(request, "id"), approve, &result, fault))
        return false;
    http_say(response, result.succeeded ? MHD_HTTP_OK : MHD_HTTP_CONFLICT, result.text);
    return true;
}

static const struct route {
    const char *method, *path;
    bool (*answer)(const struct http_request *request, struct control *control,
                   struct http_response *response, struct fault *fault);
} routes[] = {
    {MHD_HTTP_METHOD_GET, "/api/overview", send_overview},
    {MHD_HTTP_METHOD_POST, "/api/approve", send_decision},
    {MHD_HTTP_METHOD_POST, "/api/reject", send_decision},
};

static void follow(const struct route *route, const struct http_request *request,
                   struct http_response *response)
{
    struct control control = {0};
    struct fault fault;

    if (!has_token(request))
        http_say(response, MHD_HTTP_UNAUTHORIZED,
                 "this needs the token; `levee approvals --page` prints a link that has it");
    else if (http_expect_method(request, route->method, response) &&
             (!control_connect(&control, request->state, &fault) ||
              !route->answer(request, &control, response, &fault)))
        http_say(response, MHD_HTTP_SERVICE_UNAVAILABLE, fault.message);
    control_close(&control);
}

static void answer(const struct http_request *request, struct http_response *response)
{
    if (!is_same_site(request)) {
        http_say(response, MHD_HTTP_FORBIDDEN,
                 "the Host or Origin is not this page's; open it by its address, as localhost, or "
                 "by the name given to --http");
        return;
    }
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        if (!strcmp(request->path, routes[i].path)) {
            follow(&routes[i], request, response);
            return;
        }
    }
    for (size_t i = 0; i < COUNT_OF(assets); i++) {
        if (!strcmp(request->path, assets[i].path)) {
            response->content_type = assets[i].content_type;
            if (http_expect_method(request, MHD_HTTP_METHOD_GET, response))
                buf_puts(&response->body, assets[i].text);
            return;
        }
    }
    http_say(response, MHD_HTTP_NOT_FOUND, "there is no such page");
}

const struct http_site http_page = {.prepare = issue_token, .answer = answer};
