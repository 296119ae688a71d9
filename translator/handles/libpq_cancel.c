/*
 * Cancel requests. One holds the key with which anybody can stop the connection's statements, and
 * before version 17 libpq sends it in plain text whatever `sslmode` says.
 */
#include "translator/handles/libpq.h"

#include "wire/frontend.h"

#include <arpa/inet.h>
#include <dlfcn.h>
#include <openssl/ssl.h>
#include <unistd.h>

enum { FIRST_LIBPQ_WITH_TLS_CANCEL = 170000, CANCEL_TIMEOUT_SECONDS = 10 };

/* How a PGcancel begins in the older versions, which have no call that gives the key. */
struct old_cancel {
    struct {
        struct sockaddr_storage bytes;
        socklen_t length;
    } address;
    uint32_t pid, key;
};

/* False if it is laid out otherwise, which the process id shows. */
static bool read_old_cancel(PGconn *connection, struct old_cancel *target)
{
    PGcancel *cancel = PQgetCancel(connection);

    *target = cancel ? *(const struct old_cancel *)cancel : (struct old_cancel){0};
    PQfreeCancel(cancel);
    return target->pid == (uint32_t)PQbackendPID(connection);
}

static bool server_accepts_tls(int server, const struct old_cancel *target)
{
    const struct timeval timeout = {CANCEL_TIMEOUT_SECONDS};
    const uint32_t request[2] = {htonl(sizeof request), htonl(WIRE_SSL_REQUEST)};
    char answer;

    setsockopt(server, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    setsockopt(server, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    if (connect(server, (const struct sockaddr *)&target->address, target->address.length) != 0 ||
        send(server, request, sizeof request, MSG_NOSIGNAL) != sizeof request)
        return false;
    return recv(server, &answer, 1, 0) == 1 && answer == 'S';
}

/* Where libpq has verified the server, the key goes only to one with that same certificate. */
static bool shake_hands(SSL *tls, int server, const SSL *verified)
{
    SSL_set_tlsext_host_name(tls, SSL_get_servername(verified, TLSEXT_NAMETYPE_host_name));
    if (SSL_set_fd(tls, server) != 1 || SSL_connect(tls) != 1)
        return false;
    return SSL_get_verify_mode(verified) == SSL_VERIFY_NONE ||
           X509_cmp(SSL_get0_peer_certificate(tls), SSL_get0_peer_certificate(verified)) == 0;
}

static void cancel_over_own_tls(PGconn *connection, const SSL *verified)
{
    struct old_cancel target;
    char end;

    if (!read_old_cancel(connection, &target))
        return;
    const uint32_t request[4] = {htonl(sizeof request), htonl(WIRE_CANCEL_REQUEST),
                                 htonl(target.pid), htonl(target.key)};
    int server = socket(target.address.bytes.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (server < 0)
        return;
    SSL *tls = SSL_new(SSL_get_SSL_CTX(verified));
    /* The server hangs up once it has acted. Until then the request could hit a later statement. */
    if (tls && server_accepts_tls(server, &target) && shake_hands(tls, server, verified) &&
        SSL_write(tls, request, sizeof request) > 0)
        SSL_read(tls, &end, 1);
    SSL_free(tls);
    close(server);
}

/* By name, because the library may be newer than the headers of this build. */
static void cancel_over_libpq_tls(PGconn *connection)
{
    void *(*create)(PGconn *);
    int (*send_and_wait)(void *);
    void (*finish)(void *);

    *(void **)&create = dlsym(RTLD_DEFAULT, "PQcancelCreate");
    *(void **)&send_and_wait = dlsym(RTLD_DEFAULT, "PQcancelBlocking");
    *(void **)&finish = dlsym(RTLD_DEFAULT, "PQcancelFinish");
    void *cancel = create(connection);
    send_and_wait(cancel);
    finish(cancel);
}

void libpq_cancel(PGconn *connection)
{
    const SSL *tls = PQsslStruct(connection, "OpenSSL");
    char ignored[256];

    if (!tls) {
        PGcancel *cancel = PQgetCancel(connection);
        PQcancel(cancel, ignored, sizeof ignored);
        PQfreeCancel(cancel);
    } else if (PQlibVersion() >= FIRST_LIBPQ_WITH_TLS_CANCEL) {
        cancel_over_libpq_tls(connection);
    } else {
        cancel_over_own_tls(connection, tls);
    }
}

bool libpq_can_cancel(PGconn *connection)
{
    struct old_cancel target;

    return !PQsslInUse(connection) || PQlibVersion() >= FIRST_LIBPQ_WITH_TLS_CANCEL ||
           read_old_cancel(connection, &target);
}
