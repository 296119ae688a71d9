/* Unix sockets by folder and name, however long the folder's path is. */
#pragma once

enum unix_socket_use { UNIX_SOCKET_BIND, UNIX_SOCKET_CONNECT };

/* A stream socket that is bound or connected, or -1 with errno. `flags` are those of socket(). */
int unix_socket_open(const char *folder, const char *name, enum unix_socket_use use, int flags);
