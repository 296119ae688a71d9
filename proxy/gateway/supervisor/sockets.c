/* Turns the addresses of the command line into listening sockets. */
#include "proxy/gateway/supervisor/sockets.h"

#include "proxy/common/log.h"
#include "proxy/common/unix_socket.h"

#include <errno.h>
#include <limits.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* A peer that vanished holds its slot for two minutes, not the kernel's two hours. */
enum { KEEPALIVE_IDLE_SECONDS = 60, KEEPALIVE_INTERVAL_SECONDS = 10, KEEPALIVE_PROBES = 6 };

static bool make_folders(const char *folder, mode_t mode, struct fault *fault)
{
    char path[PATH_MAX];
    size_t length = strlen(folder);

    if (length >= sizeof path)
        return fault_set(fault, "58030", "a folder's path is longer than %d bytes", PATH_MAX - 1);
    for (size_t end = 1; end <= length; end++) {
        if (folder[end] != '/' && folder[end] != '\0')
            continue;
        snprintf(path, end + 1, "%s", folder);
        if (access(path, F_OK) == 0)
            continue;
        /* The umask must not keep an agent's user from its socket. */
        if (mkdir(path, mode) == 0 ? chmod(path, mode) != 0 : errno != EEXIST)
            return fault_set(fault, "58030", "cannot create the folder %s: %s", path,
                             strerror(errno));
    }
    return true;
}

bool sockets_prepare_state(const char *folder, struct fault *fault)
{
    struct stat state;

    if (!make_folders(folder, 0700, fault))
        return false;
    if (stat(folder, &state) != 0 || !S_ISDIR(state.st_mode))
        return fault_set(fault, "58030", "--state %s is not a folder", folder);
    if (state.st_uid != geteuid() || (state.st_mode & S_IWOTH))
        return fault_set(
            fault, "58030",
            "the state folder %s %s; use a folder beneath it, such as --state %s/levee", folder,
            state.st_uid != geteuid() ? "belongs to another user" : "is writable by everyone",
            folder);
    if (!(state.st_mode & 077))
        return true;
    if (chmod(folder, 0700) != 0)
        return fault_set(fault, "58030", "cannot set the state folder %s to mode 0700: %s", folder,
                         strerror(errno));
    log_line(LOG_LEVEL_INFO, "the state folder %s was open to others, and now has mode 0700",
             folder);
    return true;
}

static bool is_port(const char *text)
{
    size_t digits = strspn(text, "0123456789");

    return digits > 0 && digits <= 5 && !text[digits] && strtol(text, NULL, 10) <= UINT16_MAX;
}

static bool is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> IN_CLASSA_NSHIFT ==
           IN_LOOPBACKNET;
}

static void name_address(const struct sockaddr_storage *address, socklen_t length,
                         char name[PEER_NAME_SIZE])
{
    char host[PEER_NAME_SIZE - sizeof "[]:65535"], port[sizeof "65535"];

    if (getnameinfo((const struct sockaddr *)address, length, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        snprintf(name, PEER_NAME_SIZE, "unknown");
    else if (address->ss_family == AF_INET6)
        snprintf(name, PEER_NAME_SIZE, "[%s]:%s", host, port);
    else
        snprintf(name, PEER_NAME_SIZE, "%s:%s", host, port);
}

void sockets_name_peer(int fd, bool is_unix, char name[PEER_NAME_SIZE])
{
    struct sockaddr_storage address = {0};
    struct ucred peer;
    socklen_t length = is_unix ? sizeof peer : sizeof address;

    if (is_unix && getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0)
        snprintf(name, PEER_NAME_SIZE, "uid=%u pid=%d", peer.uid, peer.pid);
    else if (!is_unix && getpeername(fd, (struct sockaddr *)&address, &length) == 0)
        name_address(&address, length, name);
    else
        snprintf(name, PEER_NAME_SIZE, "unknown");
}

static void set_option(int fd, int level, int option, int value)
{
    setsockopt(fd, level, option, &value, sizeof value);
}

/* 0, or an errno. Accepted sockets inherit the options, which saves each connection the calls. */
static int listen_at(const struct addrinfo *at, struct arena *arena, struct endpoints *endpoints)
{
    struct sockaddr_storage bound = {0};
    socklen_t length = sizeof bound;
    char name[PEER_NAME_SIZE];
    int fd = socket(at->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (fd < 0)
        return errno;
    if (at->ai_family == AF_INET6)
        set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 1);
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_IDLE_SECONDS);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_INTERVAL_SECONDS);
    set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_PROBES);
    if (bind(fd, at->ai_addr, at->ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, (struct sockaddr *)&bound, &length) != 0) {
        int error = errno;
        close(fd);
        return error;
    }
    name_address(&bound, length, name);
    *ARENA_PUSH(arena, endpoints->items, endpoints->count) = (struct endpoint){
        .fd = fd, .name = arena_strdup(arena, name), .is_local = is_loopback(at->ai_addr)};
    return 0;
}

/* A hosts file may list an address twice. */
static bool is_repeated(const struct addrinfo *first, const struct addrinfo *at)
{
    for (; first != at; first = first->ai_next)
        if (first->ai_addrlen == at->ai_addrlen &&
            !memcmp(first->ai_addr, at->ai_addr, at->ai_addrlen))
            return true;
    return false;
}

/* 0, or an errno. A family that the machine lacks is passed over if another works. */
static int listen_at_all(const struct addrinfo *found, struct arena *arena,
                         struct endpoints *endpoints)
{
    size_t before = endpoints->count;
    int error = 0;

    for (const struct addrinfo *at = found; at; at = at->ai_next) {
        if (is_repeated(found, at))
            continue;
        error = listen_at(at, arena, endpoints);
        if (error && error != EADDRNOTAVAIL && error != EAFNOSUPPORT)
            return error;
    }
    return endpoints->count > before ? 0 : error;
}

/* NULL stands for every interface. */
static const char *host_of(const char *address, const char *colon, struct arena *arena)
{
    if (!colon)
        return "127.0.0.1";
    size_t length = (size_t)(colon - address);
    if (length >= 2 && address[0] == '[' && colon[-1] == ']')
        return arena_copy(arena, address + 1, length - 2);
    if (length == 0 || (length == 1 && address[0] == '*'))
        return NULL;
    return arena_copy(arena, address, length);
}

bool sockets_listen_tcp(const char *address, struct arena *arena, struct endpoints *endpoints,
                        struct fault *fault)
{
    const struct addrinfo hints = {.ai_flags = AI_PASSIVE | AI_NUMERICSERV,
                                   .ai_socktype = SOCK_STREAM};
    const char *colon = strrchr(address, ':'), *port = colon ? colon + 1 : address;
    struct addrinfo *found;

    if (!is_port(port) || (address[0] != '[' && strchr(address, ':') != colon))
        return fault_set(fault, "22023",
                         "cannot listen on '%s': write HOST:PORT, such as 127.0.0.1:%s or "
                         "[::1]:%s (--listen also takes a socket folder, written with a slash)",
                         address, DEFAULT_PORT, DEFAULT_PORT);
    int error = getaddrinfo(host_of(address, colon, arena), port, &hints, &found);
    if (error)
        return fault_set(fault, "58000", "cannot listen on %s: %s", address, gai_strerror(error));
    error = listen_at_all(found, arena, endpoints);
    freeaddrinfo(found);
    if (error)
        return fault_set(fault, "58000", "cannot listen on %s: %s%s", address, strerror(error),
                         error == EADDRINUSE ? "; stop what uses it, or choose another port" : "");
    return true;
}

/* A socket that a killed gateway left behind refuses connections. */
static void remove_if_stale(const char *folder, const char *name, const char *path)
{
    struct stat file;

    if (lstat(path, &file) != 0 || !S_ISSOCK(file.st_mode))
        return;
    int fd = unix_socket_open(folder, name, UNIX_SOCKET_CONNECT, SOCK_NONBLOCK);
    if (fd >= 0)
        close(fd);
    else if (errno == ECONNREFUSED)
        unlink(path);
}

bool sockets_listen_unix(const char *folder, const char *name, mode_t mode, struct arena *arena,
                         struct endpoints *endpoints, struct fault *fault)
{
    const char *path = arena_printf(arena, "%s/%s", folder, name);

    remove_if_stale(folder, name, path);
    /* By the umask, since a chmod by name could be led elsewhere in a folder that others share. */
    mode_t mask = umask(~mode & 0777);
    int fd = unix_socket_open(folder, name, UNIX_SOCKET_BIND, SOCK_NONBLOCK);
    umask(mask);
    if (fd >= 0)
        *ARENA_PUSH(arena, endpoints->items, endpoints->count) =
            (struct endpoint){.fd = fd, .name = path, .is_unix = true, .is_local = true};
    if (fd < 0 || listen(fd, SOMAXCONN) != 0)
        return fault_set(fault, "58000", "cannot listen on %s: %s%s", path, strerror(errno),
                         errno == EADDRINUSE ? "; stop what uses it, or choose another folder "
                                               "(the state folder is the operator's alone)"
                                             : "");
    return true;
}

bool sockets_listen(const char *address, struct arena *arena, struct endpoints *endpoints,
                    struct fault *fault)
{
    const char *colon = strrchr(address, ':'), *folder = address, *port = DEFAULT_PORT;
    struct stat file;

    if (!strchr(address, '/') && (stat(address, &file) != 0 || !S_ISDIR(file.st_mode)))
        return sockets_listen_tcp(address, arena, endpoints, fault);
    if (colon && is_port(colon + 1)) {
        folder = arena_copy(arena, address, (size_t)(colon - address));
        port = colon + 1;
    }
    return make_folders(folder, 0755, fault) &&
           sockets_listen_unix(folder, arena_printf(arena, CLIENT_SOCKET_PREFIX "%s", port), 0666,
                               arena, endpoints, fault);
}

void sockets_close(struct endpoints *endpoints)
{
    for (size_t i = 0; i < endpoints->count; i++) {
        if (endpoints->items[i].is_unix)
            unlink(endpoints->items[i].name);
        close(endpoints->items[i].fd);
    }
    *endpoints = (struct endpoints){0};
}
