/* Binds and connects Unix sockets. */
#include "proxy/common/unix_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static int open_at(const struct sockaddr_un *address, enum unix_socket_use use, int flags)
{
    const struct sockaddr *target = (const struct sockaddr *)address;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);

    if (fd < 0)
        return -1;
    if (use == UNIX_SOCKET_BIND ? bind(fd, target, sizeof *address)
                                : connect(fd, target, sizeof *address)) {
        int error = errno;
        close(fd);
        errno = error;
        return -1;
    }
    return fd;
}

int unix_socket_open(const char *folder, const char *name, enum unix_socket_use use, int flags)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const size_t room = sizeof address.sun_path;

    if ((size_t)snprintf(address.sun_path, room, "%s/%s", folder, name) < room)
        return open_at(&address, use, flags);

    /* An address holds 107 bytes, so a longer path goes through the folder's descriptor. */
    int folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder_fd < 0)
        return -1;
    snprintf(address.sun_path, room, "/proc/self/fd/%d/%s", folder_fd, name);
    int fd = open_at(&address, use, flags), error = errno;
    close(folder_fd);
    errno = error;
    return fd;
}
