/* The gateway's folders and listening sockets. */
#pragma once

#include "base/arena.h"
#include "base/fault.h"

#include <sys/types.h>

#define DEFAULT_PORT "5544"
#define CLIENT_SOCKET_PREFIX ".s.PGSQL."

/* A listening socket that does not block. Its text lives in the arena that it was opened with. */
struct endpoint {
    int fd;
    const char *name; /* "127.0.0.1:5544", or the socket's path */
    bool is_unix;
    bool is_local; /* Unix or loopback */
};

struct endpoints {
    struct endpoint *items;
    size_t count;
};

/* Creates the folder with its parents, and sees that nobody else can enter it. */
MUST_CHECK bool sockets_prepare_state(const char *folder, struct fault *fault);

/* Each adds to `endpoints`. A host name adds one for each of its addresses. */
MUST_CHECK bool sockets_listen_tcp(const char *address, struct arena *arena,
                                   struct endpoints *endpoints, struct fault *fault);
MUST_CHECK bool sockets_listen_unix(const char *folder, const char *name, mode_t mode,
                                    struct arena *arena, struct endpoints *endpoints,
                                    struct fault *fault);
/* For --listen: HOST:PORT, FOLDER or FOLDER:PORT. */
MUST_CHECK bool sockets_listen(const char *address, struct arena *arena,
                               struct endpoints *endpoints, struct fault *fault);
/* Closes them all, and removes the Unix sockets' files. */
void sockets_close(struct endpoints *endpoints);

enum { PEER_NAME_SIZE = 80 };
/* The peer's address, or its uid and pid. */
void sockets_name_peer(int fd, bool is_unix, char name[PEER_NAME_SIZE]);
