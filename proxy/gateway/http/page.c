/* The approval page: its files, which hold no secret, and an API that needs the token. */
#include "base/text.h"
#include "proxy/common/control.h"
#include "proxy/gateway/http/api.h"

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
EMBED(page_icon, "icon.svg");
EMBED(activity_js, "activity.js");
EMBED(api_js, "api.js");
EMBED(cards_js, "cards.js");
EMBED(dom_js, "dom.js");
EMBED(history_js, "history.js");
EMBED(impact_js, "impact.js");
EMBED(keys_js, "keys.js");
EMBED(message_js, "message.js");
EMBED(page_js, "page.js");
EMBED(sessions_js, "sessions.js");
EMBED(statement_js, "statement.js");
EMBED(steady_js, "steady.js");

#define SCRIPT "text/javascript; charset=utf-8"

static const struct {
    const char *path, *content_type, *text;
} assets[] = {
    {"/", "text/html; charset=utf-8", page_html},
    {"/page.css", "text/css; charset=utf-8", page_css},
    {"/icon.svg", "image/svg+xml", page_icon},
    {"/activity.js", SCRIPT, activity_js},
    {"/api.js", SCRIPT, api_js},
    {"/cards.js", SCRIPT, cards_js},
    {"/dom.js", SCRIPT, dom_js},
    {"/history.js", SCRIPT, history_js},
    {"/impact.js", SCRIPT, impact_js},
    {"/keys.js", SCRIPT, keys_js},
    {"/message.js", SCRIPT, message_js},
    {"/page.js", SCRIPT, page_js},
    {"/sessions.js", SCRIPT, sessions_js},
    {"/statement.js", SCRIPT, statement_js},
    {"/steady.js", SCRIPT, steady_js},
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

static void answer(const struct http_request *request, struct http_response *response)
{
    if (!is_same_site(request)) {
        http_say(response, MHD_HTTP_FORBIDDEN,
                 "the Host or Origin is not this page's; open it by its address, as localhost, or "
                 "by the name given to --http");
        return;
    }
    if (!strncmp(request->path, "/api/", strlen("/api/"))) {
        if (has_token(request))
            api_answer(request, response);
        else
            http_say(response, MHD_HTTP_UNAUTHORIZED,
                     "this needs the token; `levee approvals --page` prints a link that has it");
        return;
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
